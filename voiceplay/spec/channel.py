"""What stands between the caller and the agent: noise, and the channel."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from voiceplay.spec.document import Text
from voiceplay.spec.library import NOISE_CLIPS
from voiceplay.spec.model import Choice, MisplacedError, Model, canonical

OPUS_RATES = (8_000, 12_000, 16_000, 24_000, 48_000)


def _clips_in(folder: Path) -> list[Path]:
    named = (file for file in folder.glob("[!.]*") if file.suffix.lower() in NOISE_CLIPS.suffixes)
    return sorted(file for file in named if file.is_file())


def _located(name: Any) -> Any:
    if not isinstance(name, str | Path):
        raise ValueError("expected one name, file or folder.")
    if not isinstance(name, Text):
        return name  # read back from a record, whose files may be gone
    if canonical(name) == "none":
        return "none"
    is_folder = bool(name) and os.path.isdir(name.path)  # noqa: PTH112 - pathlib raises for text too long to be a name
    if not (is_folder and Path(name).name != name):  # `office` is the clip even beside a folder, and `office/` is not
        try:
            return NOISE_CLIPS.find(name).path.absolute()
        except MisplacedError:
            if not is_folder:
                raise
    if not _clips_in(name.path):
        raise ValueError(f"the folder {name.path} holds no audio. Put WAV, FLAC, Ogg or MP3 files directly in it.")
    return name.path.absolute()


class Noise(Model):
    """False when its clip is `none`, so that a sweep can switch the noise off and keep the other keys."""

    shorthand = "clip"

    clip: Annotated[Literal["none"] | Path, BeforeValidator(_located)] = Field(
        default_factory=lambda: _located(Text("cafe")), union_mode="left_to_right"
    )
    snr_db: float = Field(15, ge=-20, le=100)

    def __bool__(self) -> bool:
        return self.clip != "none"

    @property
    def files(self) -> list[Path]:
        """Every file that some seed would play."""
        if not isinstance(self.clip, Path):
            return []
        return _clips_in(self.clip) or [self.clip]

    def file_for(self, seed: int) -> Path:
        """Consecutive seeds take a folder's files in turn."""
        files = self.files
        return files[seed % len(files)]


class Channel(Model):
    """The keys stand in the order in which the sound meets them."""

    echo_db: float | None = Field(None, le=0)
    echo_delay_ms: float = Field(120, ge=40, le=2000)
    reverb_ms: float = Field(0, ge=0, le=2000)
    reverb_db: float = Field(-5, ge=-40, le=20)
    gain_db: float = Field(0, ge=-60, le=60)
    clipping_db: float = Field(0, ge=-60, le=0)
    band: Choice[Literal["full", "telephone"]] = "full"
    codec: Choice[Literal["pcm", "mulaw", "alaw", "opus"]] = "pcm"
    opus_kbps: float = Field(12, ge=6, le=128)
    packet_loss_pct: float = Field(0, ge=0, le=100)
    packet_burst_ms: float = Field(20, ge=20, le=5000)
    jitter_ms: float = Field(0, ge=0, le=1000)
    jitter_buffer_ms: float = Field(60, ge=0, le=1000)

    def check_rate(self, rate: int) -> None:
        if self.codec == "opus" and rate not in OPUS_RATES:
            rates = ", ".join(map(str, OPUS_RATES))
            raise ValueError(f"Opus cannot run at {rate} Hz. Set agent.sample_rate to one of: {rates}.")
