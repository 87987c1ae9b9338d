"""What stands between the caller and the agent: noise, and the channel."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from voiceplay.spec.document import Text
from voiceplay.spec.library import NOISE_CLIPS
from voiceplay.spec.model import Choice, File, Model


class Noise(Model):
    shorthand = "clip"

    clip: Annotated[File, BeforeValidator(lambda name: NOISE_CLIPS.find(name) if isinstance(name, Text) else name)]
    snr_db: float = Field(15, ge=-20, le=100)

    @property
    def files(self) -> list[Path]:
        return [self.clip]


class Channel(Model):
    codec: Choice[Literal["pcm", "mulaw"]] = "pcm"
    packet_loss_pct: float = Field(0, ge=0, le=100)
    echo_db: float | None = Field(None, le=0)
    echo_delay_ms: float = Field(120, ge=40, le=2000)
