"""Fetching a model and making it ready to load. Only `semantic enable` runs this, and only this downloads."""

import hashlib
import json
import os
import shutil
import tempfile
from pathlib import Path

from ...errors import Refusal
from ..vocabulary import WORDS
from .encoder import Encoder, Vectors  # first, since it configures NumPy and ONNX Runtime

# isort: split
import numpy as np
import onnx

from .conversion import convert, is_convertible

_POOLING, _PIECES, _TOKENIZER = "1_Pooling/config.json", "sentencepiece.bpe.model", "tokenizer.json"
_CHECKPOINT = "model.safetensors"
_WEIGHTS = ("onnx/model_quantized.onnx", _CHECKPOINT, "onnx/model.onnx", "model.onnx")  # quickest first


def prepare(model: str, revision: str | None, models: Path) -> Path:
    """A folder under `models`, named by its content, that has been seen to work."""
    source = Path(model) if os.path.isdir(model) else _download(model, revision)
    with tempfile.TemporaryDirectory(dir=models, prefix=".", ignore_cleanup_errors=True) as scratch:
        (folder := Path(scratch, "model")).mkdir()
        config = _config(source)
        weights = source / _choose([name for name in _WEIGHTS if (source / name).is_file()], config)
        graph = convert(weights, config) if weights.name == _CHECKPOINT else onnx.load(weights)
        # Weights in a file of their own are mapped, so only the words in use are read from disk.
        onnx.save(graph, folder / "model.onnx", save_as_external_data=True, location="weights")
        shutil.copyfile(source / (vocabulary := _vocabulary(source)), folder / vocabulary)
        pooling = source / _POOLING
        (folder / "pooling.json").write_bytes(pooling.read_bytes() if pooling.exists() else b"{}")
        digest = hashlib.sha256()
        for file in sorted(folder.iterdir()):
            digest.update(file.read_bytes())
        np.save(folder / "chance.npy", _ordinary_prompts(Encoder(folder)))
        target = models / digest.hexdigest()[:12]
        shutil.rmtree(target, ignore_errors=True)  # it may be damaged
        return Path(shutil.copytree(folder, target, dirs_exist_ok=True))


def _ordinary_prompts(encoder: Encoder) -> Vectors:
    encoder.embed("a " * 1000)  # a model that cannot take the longest text fails now, not in a search
    lines = (WORDS / "prompts.txt").read_text("utf-8").splitlines()
    return np.array([encoder.embed(line) for line in ["", *lines[1:]]])


def _config(source: Path) -> dict[str, object]:
    return dict(json.loads(file.read_bytes())) if (file := source / "config.json").exists() else {}


def _choose(names: list[str], config: dict[str, object]) -> str:
    for name in _WEIGHTS:
        if name in names and (name != _CHECKPOINT or is_convertible(config)):
            return name
    raise Refusal("invalid_model", f"it has no model.onnx, nor a BERT or XLM-RoBERTa {_CHECKPOINT}.")


def _vocabulary(source: Path) -> str:
    """The SentencePiece file where it is XLM-RoBERTa's, whose ids the encoder knows."""
    if not (source / _PIECES).exists():
        return _TOKENIZER
    pieces = json.loads((source / _TOKENIZER).read_bytes())["model"]["vocab"]
    is_known = isinstance(pieces, list) and [p for p, _ in pieces[:4]] == ["<s>", "<pad>", "</s>", "<unk>"]
    return _PIECES if is_known else _TOKENIZER


def _download(model: str, revision: str | None) -> Path:
    os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
    from huggingface_hub import constants, hf_hub_download, model_info, snapshot_download

    # A huge value, set to mean "never", overflows when the connection is made.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)
    small = ["config.json", _POOLING, _PIECES, _TOKENIZER]
    # Offline, this gives what an earlier download left in the cache.
    folder = Path(snapshot_download(model, revision=revision, allow_patterns=small))
    try:
        names = [file.rfilename for file in model_info(model, revision=folder.name).siblings or ()]
    except Exception:
        if not (names := [name for name in _WEIGHTS if (folder / name).is_file()]):
            raise
    hf_hub_download(model, _choose(names, _config(folder)), revision=folder.name)
    return folder
