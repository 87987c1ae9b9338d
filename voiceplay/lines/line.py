"""What the live pipeline needs from any way of reaching an agent."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from voiceplay.audio.samples import Samples
from voiceplay.errors import VoiceplayError
from voiceplay.lines.clock import Clock
from voiceplay.record.events import EndReason, Event

Emit = Callable[[Event], None]


class DialError(VoiceplayError):
    """The call never began."""

    def __init__(self, reason: EndReason, message: str, hint: str) -> None:
        super().__init__(message, hint)
        self.reason = reason


@dataclass(frozen=True)
class Hangup:
    reason: EndReason
    detail: str


@dataclass(frozen=True)
class Received:
    """The next samples of the agent's voice, and of everything else in the room if there is anything."""

    voice: Samples
    background: Samples | None = None


class Line(ABC):
    frame_ms: int

    def __init__(self, rate: int, emit: Emit) -> None:
        self.clock = Clock(rate)
        self.emit = emit
        self.hangup: Hangup | None = None
        """Set once the far end has gone, and all that it sent has played."""

    @abstractmethod
    async def dial(self, timeout_s: float) -> None:
        """Return, with the clock started, as soon as the agent has joined. Raises `DialError`."""

    @abstractmethod
    async def send(self, frame: Samples) -> None:
        """Send one frame now. The caller of this does the pacing."""

    @abstractmethod
    def take(self, *, last: bool = False) -> Received:
        """The audio whose place on the clock has become certain since the previous take."""

    @abstractmethod
    async def close(self) -> None:
        """Hang up. Safe at any point, also after a failed dial."""

    async def press(self, key: str) -> None:  # noqa: B027 (most lines carry only the tone)
        """Signal a keypad key beside its tone, on a line that has a way to."""

    @property
    def is_heard(self) -> bool:
        """Whether the agent is receiving the caller's audio yet."""
        return True

    @property
    def finished_reply_ms(self) -> float:
        """How much is left to play of audio that the agent has stopped adding to."""
        return 0

    def unsettled_ms(self, stall_ms: float) -> float:
        """How long the line's delay can stay raised after a stall of this length."""
        return 0


def decoded(value: Any) -> Any:
    """Agents often send a tool's arguments and result as JSON inside a string."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
