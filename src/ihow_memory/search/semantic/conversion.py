"""A BERT or XLM-RoBERTa checkpoint as an int8 ONNX model, since the usual exporters need PyTorch."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx  # also teaches NumPy bfloat16
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_ONNX_RUNTIME = "com.microsoft"
_WEIGHT_RANGE = 63  # one bit short, or products overflow on x86 processors without VNNI


def is_convertible(config: dict[str, Any]) -> bool:
    design = config.get("hidden_act"), config.get("position_embedding_type", "absolute")
    return config.get("model_type") in ("bert", "xlm-roberta") and design == ("gelu", "absolute")


def convert(checkpoint: Path, config: dict[str, Any]) -> onnx.ModelProto:
    """The model takes one text at a time, so it needs no attention mask."""
    weights = {
        name.removeprefix("bert.").removeprefix("roberta."): values.astype(np.float32)
        for name, values in load_file(checkpoint).items()
    }
    graph = onnx.GraphProto(name="encoder")

    def constant(values: Any) -> str:
        graph.initializer.append(numpy_helper.from_array(values, name := f"c{len(graph.initializer)}"))
        return name

    def node(operator: str, *inputs: str, **attributes: Any) -> str:
        graph.node.append(helper.make_node(operator, inputs, [name := f"n{len(graph.node)}"], **attributes))
        return name

    def quantised(rows: Any, limit: int) -> tuple[Any, Any]:
        scales = np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-9) / limit
        return np.rint(rows / scales).astype(np.int8), scales

    def dense(name: str, x: str) -> str:
        rows, scales = quantised(weights[f"{name}.weight"], _WEIGHT_RANGE)
        operands = constant(rows.T), constant(scales.ravel()), "", constant(weights[f"{name}.bias"])
        return node("DynamicQuantizeMatMul", x, *operands, domain=_ONNX_RUNTIME)

    def normalised_sum(name: str, x: str, y: str) -> str:
        operands = (constant(weights[f"{name}.LayerNorm.{part}"]) for part in ("weight", "bias"))
        return node("LayerNormalization", node("Add", x, y), *operands, epsilon=config["layer_norm_eps"])

    words, scales = (
        node("Gather", constant(table), "input_ids")
        for table in quantised(weights["embeddings.word_embeddings.weight"], 127)
    )
    first = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    places = weights["embeddings.position_embeddings.weight"][first:]
    places = places + weights["embeddings.token_type_embeddings.weight"][0]
    state = normalised_sum(
        "embeddings",
        node("Mul", node("Cast", words, to=TensorProto.FLOAT), scales),
        node("Slice", constant(places), constant(np.zeros(1, np.int64)), node("Shape", "input_ids", start=1)),
    )
    head_count = config["num_attention_heads"]
    for layer in (f"encoder.layer.{number}" for number in range(config["num_hidden_layers"])):
        heads = [dense(f"{layer}.attention.self.{part}", state) for part in ("query", "key", "value")]
        mixed = node("MultiHeadAttention", *heads, num_heads=head_count, domain=_ONNX_RUNTIME)
        mixed = dense(f"{layer}.attention.output.dense", mixed)
        state = normalised_sum(f"{layer}.attention.output", state, mixed)
        wide = node("Gelu", dense(f"{layer}.intermediate.dense", state))
        state = normalised_sum(f"{layer}.output", state, dense(f"{layer}.output.dense", wide))
    graph.input.append(helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"]))
    graph.output.append(helper.make_tensor_value_info(state, TensorProto.FLOAT, None))
    versions = [helper.make_opsetid("", 20), helper.make_opsetid(_ONNX_RUNTIME, 1)]
    return helper.make_model(graph, opset_imports=versions, ir_version=9)
