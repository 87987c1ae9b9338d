"""Fetches an OpenAI Whisper checkpoint and converts it for CTranslate2."""

import json
import shutil
from pathlib import Path
from typing import Any

from voiceplay.cache import announce, cached
from voiceplay.errors import ModelError
from voiceplay.models.hub import download


def fetch_whisper(name: str) -> Path:
    """The folder of a hub model such as `openai/whisper-base`, or of a ready CTranslate2 model."""
    if Path(name, "model.bin").is_file():
        return Path(name)

    def build(folder: Path, downloads: Path) -> None:
        download(name, ["config.json"], downloads)
        settings = json.loads((downloads / "config.json").read_bytes())
        if settings.get("model_type") != "whisper":
            raise ModelError(
                f"{name} is not a Whisper checkpoint.",
                "Name one such as openai/whisper-base, or a folder that holds a CTranslate2 model.",
            )
        download(name, ["tokenizer.json", "generation_config.json", "model.safetensors"], downloads)
        announce(f"Converting {name}.")
        _convert(downloads, folder)
        shutil.copy(downloads / "tokenizer.json", folder)
        if settings["num_mel_bins"] != 80:
            (folder / "preprocessor_config.json").write_text(json.dumps({"feature_size": settings["num_mel_bins"]}))

    return cached(f"models/{name.replace('/', '--')}", build)


def _convert(source: Path, folder: Path) -> None:
    from ctranslate2.specs import WhisperSpec

    from voiceplay.models.convert import Checkpoint, save

    weights = Checkpoint(source)
    shape, generation = weights.settings("config.json"), weights.settings("generation_config.json")
    spec = WhisperSpec(
        *(shape[f"{side}_{n}"] for side in ("encoder", "decoder") for n in ("layers", "attention_heads"))
    )

    def norm(layer: Any, prefix: str) -> None:
        layer.gamma, layer.beta = weights[f"{prefix}.weight"], weights[f"{prefix}.bias"]

    def attention(layer: Any, prefix: str, *groups: str) -> None:
        norm(layer.layer_norm, f"{prefix}_layer_norm")
        for linear, group in zip(layer.linear, groups, strict=True):
            weights.fill(linear, *(f"{prefix}.{part}_proj" for part in group.split()))

    for stack, prefix in ((spec.encoder, "model.encoder"), (spec.decoder, "model.decoder")):
        stack.position_encodings.encodings = weights[f"{prefix}.embed_positions.weight"]
        norm(stack.layer_norm, f"{prefix}.layer_norm")
        for index, layer in enumerate(stack.layer):
            at = f"{prefix}.layers.{index}"
            attention(layer.self_attention, f"{at}.self_attn", "q k v", "out")
            if stack is spec.decoder:
                attention(layer.attention, f"{at}.encoder_attn", "q", "k v", "out")
            norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")
            weights.fill(layer.ffn.linear_0, f"{at}.fc1")
            weights.fill(layer.ffn.linear_1, f"{at}.fc2")
    for part in ("conv1", "conv2"):
        conv = getattr(spec.encoder, part)
        conv.weight, conv.bias = (weights[f"model.encoder.{part}.{kind}"] for kind in ("weight", "bias"))
    weights.fill(spec.decoder.embeddings, "model.decoder.embed_tokens")
    weights.fill(spec.decoder.projection, "model.decoder.embed_tokens")

    tokens = weights.vocabulary()
    spec.register_vocabulary(tokens + [f"<|{i / 50:.2f}|>" for i in range(shape["vocab_size"] - len(tokens))])
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    save(spec, folder)
