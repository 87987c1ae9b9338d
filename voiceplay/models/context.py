"""Whether a request fits a model's context, with no tokenizer to ask."""

from collections.abc import Iterator
from typing import Any

_BYTES_PER_TOKEN = 3
_AUDIO_CHARACTERS_PER_TOKEN = 1000  # about 43 tokens for a second of 16 kHz WAV in base64
_SHORTEST_CUT = 1020  # half of the smallest context in use. A lower count is a server's placeholder


def most_tokens(messages: list[dict[str, Any]]) -> int:
    """Above what common tokenizers make of a conversation."""
    parts = list(_parts(messages))
    text = sum(len(part.get("text", "").encode()) for part in parts)
    audio = sum(len(part["input_audio"]["data"]) for part in parts if "input_audio" in part)
    return text // _BYTES_PER_TOKEN + audio // _AUDIO_CHARACTERS_PER_TOKEN


def was_cut(messages: list[dict[str, Any]], reported_tokens: int) -> bool:
    """The endpoint read fewer tokens than there are words, or stopped exactly where a context ends."""
    words = sum(len(part.get("text", "").split()) for part in _parts(messages))
    at_the_edge = any(count.bit_count() == 1 and count >= 2048 for count in (reported_tokens, reported_tokens + 1))
    return _SHORTEST_CUT <= reported_tokens < (most_tokens(messages) if at_the_edge else words)


def _parts(messages: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for message in messages:
        content = message["content"]
        yield from [{"text": content}] if isinstance(content, str) else content
