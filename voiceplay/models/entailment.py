"""Asks a converted DeBERTa model whether a text bears out a statement."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voiceplay.errors import ModelError
from voiceplay.models.onnx_graph import open_model


class Belief(NamedTuple):
    """Probabilities. The rest of 1 is that the text does not say."""

    entailed: float
    contradicted: float


class Entailment:
    """Safe to use from several threads."""

    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        config = json.loads((folder / "config.json").read_bytes())
        self.context: int = config["max_position_embeddings"]
        self._buckets = config["position_buckets"]
        self._labels = {label.lower(): int(index) for index, label in config["id2label"].items()}
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # a spoken "[SEP]" stays text
        self._session = open_model(folder)

    def length(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False))

    def weigh(self, text: str, statement: str) -> Belief:
        tokens = np.array(self._tokenizer.encode(text, statement).ids, np.int64)
        if len(tokens) > self.context:
            raise ModelError(f"The judge was given {len(tokens):,} tokens, and takes {self.context:,}.")
        places = relative_places(len(tokens), self._buckets, self.context)
        inputs = {"tokens": tokens, "rows": np.arange(places.min(), places.max() + 1), "places": places - places.min()}
        shares = self._session.run(None, inputs)[0][0]
        return Belief(*(float(shares[self._labels.get(label, 1)]) for label in ("entailment", "contradiction")))


def relative_places(length: int, buckets: int, context: int) -> NDArray[np.int64]:
    """For each two tokens, the row that stands for the distance between them: exact when near, logarithmic when far."""
    distance = np.subtract.outer(np.arange(length), np.arange(length))
    near, size = buckets // 2, np.abs(distance)
    far = near + np.ceil(np.log(np.maximum(size, near) / near) / np.log((context - 1) / near) * (near - 1))
    return np.asarray(np.sign(distance) * np.where(size <= near, size, far) + buckets, np.int64)
