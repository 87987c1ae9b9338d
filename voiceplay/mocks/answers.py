"""What a mock gives back, and JSON from outside that is safe to record."""

import json
import math
from dataclasses import dataclass
from typing import Any

MAX_BYTES = 1_000_000
MAX_DEPTH = 50


@dataclass(frozen=True)
class Answer:
    result: Any
    status: int = 200
    tester_fault: str | None = None

    @property
    def failed(self) -> bool:
        return self.status >= 400

    @property
    def body(self) -> bytes:
        return json.dumps(self.result, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def refusal(message: str, status: int) -> Answer:
    return Answer({"error": message}, status)


def fault(cause: str) -> Answer:
    """The agent is not told the cause, which it might read out."""
    return Answer({"error": "The tool is unavailable."}, 502, cause)


def json_or_text(text: str) -> Any:
    """Text stays text if it is not JSON, or nests too deeply for a record."""
    try:
        value = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return text
    return value if _recordable(value, MAX_DEPTH) else text


def _recordable(value: Any, depth: int) -> bool:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return depth > 0 and all(_recordable(item, depth - 1) for item in items)
    return not isinstance(value, float) or math.isfinite(value)
