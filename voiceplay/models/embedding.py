"""Places sentences so that those on the same subject are near each other."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voiceplay.cache import cached
from voiceplay.models.hub import download
from voiceplay.models.onnx_graph import open_model

EMBEDDING = "Xenova/all-MiniLM-L6-v2"
_FILES = ("onnx/model.onnx", "tokenizer.json")


def fetch_embedding() -> Path:
    def build(folder: Path, downloads: Path) -> None:
        download(EMBEDDING, _FILES, downloads)
        for file in _FILES:
            (downloads / file).rename(folder / Path(file).name)

    return cached(f"models/embedding--{EMBEDDING.replace('/', '--')}", build)


class Embedding:
    """Safe to use from several threads."""

    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(512)
        self._tokenizer.no_padding()
        self._session = open_model(folder)

    def place(self, text: str) -> NDArray[np.float32]:
        """A unit vector."""
        tokens = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), np.float32)
