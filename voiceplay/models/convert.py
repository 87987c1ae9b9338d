"""Pieces shared by the converters from Hugging Face weights to CTranslate2, without PyTorch."""

import json
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (teaches numpy the bfloat16 type)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer


class Checkpoint:
    """A downloaded model, read one tensor at a time."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        tensors: Any = safe_open(folder / "model.safetensors", "numpy")
        self._tensors, self.names = tensors, set(tensors.keys())

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._tensors.get_tensor(name), np.float32)

    def settings(self, name: str) -> Any:
        return json.loads((self._folder / name).read_bytes())

    def vocabulary(self) -> list[str]:
        ids = Tokenizer.from_file(str(self._folder / "tokenizer.json")).get_vocab()
        return sorted(ids, key=ids.__getitem__)

    def fill(self, layer: Any, *names: str) -> None:
        """Give a layer the named weights, stacked, as int8. Layer by layer, this needs little memory."""
        weights = [self[f"{name}.weight"] for name in names]
        stacked = np.concatenate(weights)
        peak = np.abs(stacked).max(axis=1)
        layer.weight_scale = (127 / np.where(peak > 0, peak, 127)).astype(np.float32)
        layer.weight = np.rint(stacked * layer.weight_scale[:, None]).astype(np.int8)
        if any(f"{name}.bias" in self.names for name in names):
            layer.bias = np.concatenate(
                [
                    self[f"{name}.bias"] if f"{name}.bias" in self.names else np.zeros_like(weight[:, 0])
                    for name, weight in zip(names, weights, strict=True)
                ]
            )


def save(spec: Any, folder: Path) -> None:
    spec.validate()
    spec.optimize()
    spec.save(str(folder))
