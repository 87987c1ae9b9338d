"""What the rest of voiceplay needs from a model."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from voiceplay.audio.samples import Samples


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


class LanguageModel(Protocol):
    def stream(self, messages: Sequence[Message], *, seed: int, temperature: float) -> AsyncGenerator[str]:
        """The reply, in pieces as they are generated. Closing the generator stops the work."""

    async def prepare(self, messages: Sequence[Message]) -> None:
        """Do ahead what can be done for a conversation that will start with these messages."""


class Voice(Protocol):
    async def speak(self, text: str, rate: int) -> Samples:
        """The text as speech at this sample rate."""


class Ear(Protocol):
    async def hear(self, speech: Samples) -> str:
        """The words in a clip of speech at `MODEL_RATE`."""


class VoiceDetector(Protocol):
    """Follows one stream at `MODEL_RATE`, so it holds state and is not shared."""

    window: int

    def probabilities(self, samples: Samples) -> Samples:
        """The chance of speech in each whole `window` of the stream's next samples."""
