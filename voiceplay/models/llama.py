"""Fetches a chat model of the Llama architecture and converts it for CTranslate2."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voiceplay.cache import announce, cached
from voiceplay.errors import ModelError
from voiceplay.models.embedded_llm import ChatFormat
from voiceplay.models.hub import download
from voiceplay.models.protocols import Message

Floats = NDArray[np.float32]

DEFAULT_LLM = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")
_CONVERT_IT_YOURSELF = (
    "Convert it with ct2-transformers-converter, copy tokenizer.json and tokenizer_config.json "
    "beside it and name that folder, or serve it behind an OpenAI-compatible endpoint."
)
_CALIBRATION = (
    Message("system", "Answer briefly, and don't guess."),
    Message("user", "My train left Leeds at 9:45 on March 3rd, 2021; it was 68 minutes late! Can I get $12.50?"),
    Message("assistant", "Yes, Ms. Okafor. Write to help@example.com, and they should pay within a week."),
    Message("user", 'Thanks. What does "off-peak" mean (roughly)?'),
    Message("assistant", "It's any time when few people travel, so tickets cost less. I hope that helps."),
)


def fetch_llm(name: str = DEFAULT_LLM) -> Path:
    """The CTranslate2 folder of a Hugging Face model. The name of a folder that holds one is kept."""
    if (local := Path(name).expanduser()).is_dir():
        for file in ("model.bin", "config.json", *TOKENIZER_FILES):
            if not (local / file).is_file():
                raise ModelError(f"The model in {local} has no {file}.", _CONVERT_IT_YOURSELF)
        return local

    def build(folder: Path, downloads: Path) -> None:
        download(name, ["config.json"], downloads)
        check_architecture(name, json.loads((downloads / "config.json").read_bytes()))
        download(name, [*TOKENIZER_FILES, "model.safetensors"], downloads)
        announce(f"Converting {name} to int8, once. This can take a minute.")
        convert(downloads, folder)

    return cached(f"models/llm--{name.replace('/', '--')}", build)


def check_architecture(name: str, config: dict[str, Any]) -> None:
    """Refuse, before gigabytes are downloaded, a model that `convert` would turn into nonsense."""
    if config.get("model_type") != "llama":
        problem = f"its architecture is {config.get('model_type')!r}, not 'llama'"
    elif any(config.get(key) for key in ("rope_scaling", "quantization_config", "attention_bias", "mlp_bias")):
        problem = "it uses scaled rotary embeddings, biases or quantized weights"
    else:
        return
    raise ModelError(f"Cannot convert {name}: {problem}.", _CONVERT_IT_YOURSELF)


def convert(source: Path, folder: Path) -> None:
    """Write the checkpoint in `source` to `folder` as an int8 CTranslate2 model.

    CTranslate2 rounds each layer's input to int8 too, with one scale a token. A few channels are so large
    that the rest round to nothing, and SmolLM2 then answers some prompts with nonsense. So a sample is run
    through the model, and each channel is shrunk where it is made and grown in the weights that read it,
    as in SmoothQuant (Xiao et al., 2023). In exact arithmetic the model is unchanged.
    """
    from ctranslate2 import specs

    from voiceplay.models.convert import Checkpoint, save

    weights = Checkpoint(source)
    config = weights.settings("config.json")
    spec = specs.TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        num_heads_kv=config.get("num_key_value_heads"),
        head_dim=config.get("head_dim"),
        activation=specs.Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,  # zero rotates the whole head
        rotary_interleave=False,
        rotary_base=config.get("rope_theta", 10000),
    )
    decoder = spec.decoder
    decoder.scale_embeddings = False
    chat = ChatFormat(source)
    ids = chat.tokenizer.get_vocab()
    sample = [ids[token] for token in chat.tokens(_CALIBRATION, reply=True)]
    embeddings = weights["model.embed_tokens.weight"]
    _store(decoder.embeddings, embeddings)
    state = embeddings[sample]
    for index, layer in enumerate(decoder.layer):
        state = _attention(layer.self_attention, state, weights, f"model.layers.{index}", config)
        state = _feed_forward(layer.ffn, state, weights, f"model.layers.{index}", config)
    head = weights["lm_head.weight"] if "lm_head.weight" in weights.names else embeddings
    gain = weights["model.norm.weight"]
    scale = _smoothing(_normed(state, gain, config), head)
    decoder.layer_norm.gamma = gain / scale
    _store(decoder.projection, head * scale)

    tokens = weights.vocabulary()
    tokens += [f"<unused{index}>" for index in range(len(tokens), config["vocab_size"])]
    spec.register_vocabulary(tokens)
    spec.config.bos_token = tokens[config["bos_token_id"]]
    end = config["eos_token_id"]
    spec.config.eos_token = spec.config.unk_token = tokens[end[0] if isinstance(end, list) else end]
    spec.config.layer_norm_epsilon = config["rms_norm_eps"]
    spec.config.add_attribute("max_position_embeddings", config["max_position_embeddings"])
    save(spec, folder)
    for file in TOKENIZER_FILES:
        shutil.copyfile(source / file, folder / file)


def _attention(spec: Any, state: Floats, weights: Any, prefix: str, config: dict[str, Any]) -> Floats:
    """Fill in one attention block, and return the sample's state after it."""
    query, key, value, output = (weights[f"{prefix}.self_attn.{part}_proj.weight"] for part in "qkvo")
    gain = weights[f"{prefix}.input_layernorm.weight"]
    inputs = _normed(state, gain, config)
    length, width = len(state), len(query) // config["num_attention_heads"]
    groups, half = len(key) // width, width // 2

    def heads(weight: Floats) -> Any:
        return (inputs @ weight.T).reshape(length, groups, -1, width).transpose(1, 2, 0, 3)

    def rotated(vectors: Any) -> Any:
        angles = np.outer(np.arange(length), float(config.get("rope_theta", 10000)) ** (-np.arange(half) / half))
        turned = (vectors[..., :half] + 1j * vectors[..., half:]) * np.exp(1j * angles)
        return np.concatenate([turned.real, turned.imag], axis=-1)

    scores = rotated(heads(query)) @ rotated(heads(key)).swapaxes(-1, -2) / np.sqrt(width)
    scores = np.where(np.tri(length, dtype=bool), scores, -np.inf)
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    mixed = shares / shares.sum(axis=-1, keepdims=True) @ heads(value)
    mixed = mixed.transpose(2, 0, 1, 3).reshape(length, -1).astype(np.float32)

    # The heads of a group share their values, so they must share a scale.
    by_head = _smoothing(mixed, output).reshape(groups, -1, width)
    inner = by_head.mean(axis=1, keepdims=True)
    stacked = np.concatenate([query, key, value])
    scale = _smoothing(inputs, stacked)
    stacked *= scale
    stacked[-len(value) :] /= inner.reshape(-1, 1)
    spec.layer_norm.gamma = gain / scale
    _store(spec.linear[0], stacked)
    _store(spec.linear[1], output * np.broadcast_to(inner, by_head.shape).ravel())
    return np.asarray(state + mixed @ output.T)


def _feed_forward(spec: Any, state: Floats, weights: Any, prefix: str, config: dict[str, Any]) -> Floats:
    """Fill in one feed-forward block, and return the sample's state after it."""
    gate, up, down = (weights[f"{prefix}.mlp.{part}_proj.weight"] for part in ("gate", "up", "down"))
    gain = weights[f"{prefix}.post_attention_layernorm.weight"]
    inputs = _normed(state, gain, config)
    gated = inputs @ gate.T
    hidden = gated * (1 + np.tanh(gated / 2)) / 2 * (inputs @ up.T)
    after = np.asarray(state + hidden @ down.T)

    scale, inner = _smoothing(inputs, gate, up), _smoothing(hidden, down)
    spec.layer_norm.gamma = gain / scale
    gate *= scale
    up *= scale
    up /= inner[:, None]
    down *= inner
    for layer, weight in ((spec.linear_0, gate), (spec.linear_0_noact, up), (spec.linear_1, down)):
        _store(layer, weight)
    return after


def _normed(state: Floats, gain: Floats, config: dict[str, Any]) -> Floats:
    return np.asarray(state / np.sqrt((state**2).mean(axis=1, keepdims=True) + config["rms_norm_eps"]) * gain)


def _smoothing(inputs: Floats, *readers: Floats) -> Floats:
    """For each channel, the divisor that makes it as large in the inputs as in the weights that read it."""
    input_power = np.einsum("ij,ij->j", inputs, inputs) + 1e-8
    weight_power = sum(np.einsum("ij,ij->j", weight, weight) for weight in readers) + 1e-8
    scale = (input_power / weight_power) ** 0.25
    return np.asarray(scale / np.median(scale), np.float32)


def _store(layer: Any, weight: Floats) -> None:
    peak = np.maximum(weight.max(axis=1), -weight.min(axis=1))
    layer.weight_scale = (127 / np.where(peak > 0, peak, 127)).astype(np.float32)
    scaled = weight * layer.weight_scale[:, None]
    layer.weight = np.rint(scaled, out=scaled).astype(np.int8)
