"""Fetches a DeBERTa-v3 entailment model and converts it for ONNX Runtime. CTranslate2 has no such attention."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from voiceplay.cache import announce, cached
from voiceplay.errors import ModelError
from voiceplay.models.hub import download
from voiceplay.models.onnx_graph import Graph, integers

DEFAULT_ENTAILMENT = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
_BLOCK = 128  # a few channels are huge, and with one scale for a whole token the rest would round to nothing
_V3 = {"model_type": "deberta-v2", "share_att_key": True, "position_biased_input": False, "type_vocab_size": 0}


def fetch_entailment(name: str) -> Path:
    """The converted form of a Hugging Face model. The name of a folder that holds one is kept."""
    if (local := Path(name).expanduser()).is_dir():
        for file in ("model.onnx", "model.weights", "config.json", "tokenizer.json"):
            if not (local / file).is_file():
                raise ModelError(f"The judge in {local} has no {file}.", "Copy a judge's folder from the cache, whole.")
        return local

    def build(folder: Path, downloads: Path) -> None:
        download(name, ["config.json"], downloads)
        check_architecture(name, json.loads((downloads / "config.json").read_bytes()))
        download(name, ["tokenizer.json", "model.safetensors"], downloads)
        announce(f"Converting {name} to int8, once.")
        convert(downloads, folder)

    return cached(f"models/judge--{name.replace('/', '--')}", build)


def check_architecture(name: str, config: dict[str, Any]) -> None:
    labels = {label.lower() for label in config.get("id2label", {}).values()}
    if any(config.get(key) != value for key, value in _V3.items()) or config.get("conv_kernel_size"):
        problem = "it is not a DeBERTa-v3 model"
    elif not {"entailment", "contradiction"} <= labels:
        problem = "its labels are not entailment, neutral and contradiction"
    else:
        return
    raise ModelError(
        f"{name} cannot be the embedded judge: {problem}.",
        "Leave the judge's model out, or serve a chat model behind an OpenAI-compatible endpoint (`provider: openai`).",
    )


def convert(source: Path, folder: Path) -> None:
    """The model reads one sequence. `entailment.relative_places` makes its inputs other than the tokens."""
    from voiceplay.models.convert import Checkpoint

    weights = Checkpoint(source)
    config = weights.settings("config.json")
    heads, epsilon = config["num_attention_heads"], config["layer_norm_eps"]
    width = config["hidden_size"] // heads
    graph = Graph(folder / "model.onnx")
    node = graph.node
    tokens, rows, places = (graph.input(name, "int64") for name in ("tokens", "rows", "places"))
    places = node("Expand", places, integers(heads, 1, 1))
    mirrored = node("Transpose", places, perm=[0, 2, 1])

    def linear(state: str, name: str, gain: float = 1) -> str:
        weight = weights[f"{name}.weight"] * np.float32(gain)
        blocks = weight.reshape(len(weight), -1, _BLOCK)
        scales = np.maximum(np.abs(blocks).max(axis=2), 1e-12) / 127
        packed = (np.rint(blocks / scales[..., None]) + 128).astype(np.uint8)
        operands = (state, packed, scales.ravel(), "", "", weights[f"{name}.bias"] * np.float32(gain))
        shape = {"N": weight.shape[0], "K": weight.shape[1]}
        return node("com.microsoft.MatMulNBits", *operands, **shape, bits=8, block_size=_BLOCK, accuracy_level=4)

    def exact(state: str, name: str) -> str:
        return node("Gemm", state, weights[f"{name}.weight"], weights[f"{name}.bias"], transB=1)

    def normed(state: str, name: str) -> str:
        gain, bias = (weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return node("LayerNormalization", state, gain, bias, epsilon=epsilon)

    def by_head(state: str) -> str:
        return node("Transpose", node("Reshape", state, integers(-1, heads, width)), perm=[1, 0, 2])

    def products(left: str, right: str) -> str:
        return node("com.microsoft.FusedMatMul", left, right, transB=1)

    def distances(name: str, gain: float = 1) -> str:
        table = (relative @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]) * np.float32(gain)
        return node("Gather", table.reshape(-1, heads, width).transpose(1, 0, 2), rows, axis=1)

    relative = weights["deberta.encoder.rel_embeddings.weight"]
    relative = (relative - relative.mean(axis=1, keepdims=True)) / np.sqrt(
        relative.var(axis=1, keepdims=True) + epsilon
    )
    relative = relative * weights["deberta.encoder.LayerNorm.weight"] + weights["deberta.encoder.LayerNorm.bias"]

    # Each token's embedding is normalized next, so its scale need not be kept.
    words = weights["deberta.embeddings.word_embeddings.weight"]
    words *= 127 / np.maximum(np.maximum(words.max(axis=1), -words.min(axis=1)), 1e-12)[:, None]
    words += 128.5
    state = normed(node("Cast", node("Gather", words.astype(np.uint8), tokens), to=1), "deberta.embeddings")
    for index in range(config["num_hidden_layers"]):
        layer = f"deberta.encoder.layer.{index}"
        query_name, key_name, value_name = (f"{layer}.attention.self.{p}_proj" for p in ("query", "key", "value"))
        gain = (3 * width) ** -0.5
        query, key = by_head(linear(state, query_name, gain)), by_head(linear(state, key_name))
        to_place = node("GatherElements", products(query, distances(key_name)), places, axis=2)
        from_place = node("GatherElements", products(key, distances(query_name, gain)), mirrored, axis=2)
        scores = node("Add", node("Add", products(query, key), to_place), node("Transpose", from_place, perm=[0, 2, 1]))
        mixed = node("MatMul", node("Softmax", scores), by_head(linear(state, value_name)))
        mixed = node("Reshape", node("Transpose", mixed, perm=[1, 0, 2]), integers(-1, heads * width))
        attended = node("Add", linear(mixed, f"{layer}.attention.output.dense"), state)
        state = normed(attended, f"{layer}.attention.output")
        hidden = node("Gelu", linear(state, f"{layer}.intermediate.dense"))
        state = normed(node("Add", linear(hidden, f"{layer}.output.dense"), state), f"{layer}.output")
    pooled = node("Gelu", exact(node("Gather", state, integers(0)), "pooler.dense"))
    graph.save(node("Softmax", exact(pooled, "classifier")))
    for file in ("config.json", "tokenizer.json"):
        shutil.copyfile(source / file, folder / file)
