"""Keeps a hosted model's valid answers, so that scoring a call again is free and gives the same verdict."""

import hashlib
import json
import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from voiceplay.cache import cache_dir
from voiceplay.models.speech_cache import prune

Reply = TypeVar("Reply", bound=BaseModel)
MAX_BYTES = 50_000_000


class AnswerCache:
    """The place of one request's answer. The request itself is not kept."""

    def __init__(self, request: object) -> None:
        self._on = os.environ.get("VOICEPLAY_JUDGE_CACHE", "").strip().lower() not in ("0", "false", "no", "off")
        self._file = cache_dir() / "answers" / f"{hashlib.sha256(json.dumps(request).encode()).hexdigest()}.json"

    def read(self, reply: type[Reply]) -> Reply | None:
        with suppress(OSError, ValueError):
            return reply.model_validate_json(self._file.read_bytes()) if self._on else None
        return None

    def write(self, answer: str) -> None:
        if self._on:
            with suppress(OSError):  # a full disk must not cost the verdict
                _open(self._file.parent)
                handle, partial = tempfile.mkstemp(dir=self._file.parent)  # only the user can read it
                with os.fdopen(handle, "w", encoding="utf-8") as file:
                    file.write(answer)
                Path(partial).replace(self._file)


@cache
def _open(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    prune(folder, MAX_BYTES)
