"""A prepared model: text in, a unit vector out."""

import json
import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

# Both are read as the libraries load. More threads would only compete with the user's own work.
os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray

from ...text import well_formed

Vectors = NDArray[np.float32]
_TOKENS = 384
_NEIGHBOURS = 5


class Encoder:
    def __init__(self, folder: Path) -> None:
        onnxruntime.disable_telemetry_events()  # Windows has a second channel
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self._session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._tokenize = _tokenizer(folder)
        self._pools_first = json.loads((folder / "pooling.json").read_bytes()).get("pooling_mode_cls_token")
        self.embed = lru_cache(maxsize=32)(self._embed)  # one text is put to several stores and lanes

    def _embed(self, text: str) -> Vectors:
        """Never in batches: quantisation would make a text's vector depend on the rest of its batch."""
        ids = self._tokenize(well_formed(text))
        row = np.array([ids[:-1][:_TOKENS] + ids[-1:]], np.int64)
        given = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        vector = states if states.ndim == 1 else states[0] if self._pools_first else states.mean(axis=0)
        return np.asarray(vector / np.linalg.norm(vector), np.float32)


class Chance:
    """How near unrelated texts come under one model, which makes closeness comparable between models."""

    def __init__(self, prompts: Vectors) -> None:
        self.prompts = prompts
        self.spread = float((prompts @ prompts.T)[np.triu_indices(len(prompts), 1)].std())

    def of(self, vectors: Vectors) -> Vectors:
        """Half of each text's cosine to unrelated prompts, so that two texts' values add up to their mean."""
        nearest = np.sort(vectors @ self.prompts.T)[..., -_NEIGHBOURS:]
        return np.asarray(nearest.mean(axis=-1) / 2, np.float32)


def load(folder: Path) -> tuple[Encoder, Chance]:
    """The first of the saved vectors is that of the empty text, which shows whether the files are intact."""
    encoder, saved = Encoder(folder), np.load(folder / "chance.npy")
    if not encoder.embed("") @ saved[0] > 0.95:
        raise ValueError(f"the model in {folder} is damaged")
    return encoder, Chance(saved[1:])


def _tokenizer(folder: Path) -> Callable[[str], list[int]]:
    if (pieces := folder / "sentencepiece.bpe.model").exists():
        # XLM-RoBERTa's vocabulary. `tokenizers` gives the same ids, but holds 300 MB more to do so.
        from sentencepiece import SentencePieceProcessor

        processor = SentencePieceProcessor(model_proto=pieces.read_bytes())
        return lambda text: [0, *(piece + 1 if piece else 3 for piece in processor.encode(text)), 2]
    from tokenizers import Tokenizer

    compiled = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    return lambda text: compiled.encode(text, padding=None, truncation=None).ids
