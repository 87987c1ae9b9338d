"""Piper, the keyless voice. piper-tts is GPL-3.0, so only a worker process imports it."""

import json
import re
from pathlib import Path

import numpy as np

from voiceplay.audio.samples import Samples, resample, silence
from voiceplay.cache import cached
from voiceplay.errors import InputError
from voiceplay.models.device import cpu_threads
from voiceplay.models.hub import download

SENTENCE_PAUSE_S = 0.12


def fetch_voice(voice: str) -> Path:
    """The model file of a voice such as `en_US-john-medium`, or of the user's own `.onnx` file."""
    if voice.endswith(".onnx"):
        return Path(voice)
    parts = re.fullmatch(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)", voice)
    if not parts:
        raise InputError(f"{voice!r} is not a Piper voice.", "Use a name such as en_US-john-medium.")
    locale, language, speaker, quality = parts.groups()

    def build(folder: Path, downloads: Path) -> None:
        model = f"{language}/{locale}/{speaker}/{quality}/{voice}.onnx"
        files = [f"{model}.json", model]
        download("rhasspy/piper-voices", files, downloads)
        for name in files:
            (downloads / name).rename(folder / Path(name).name)

    return cached(f"models/piper--{voice}", build) / f"{voice}.onnx"


class Piper:
    def __init__(self, model: Path) -> None:
        import onnxruntime
        from piper import PiperConfig, PiperVoice

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cpu_threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._voice = PiperVoice(
            session=onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"]),
            config=PiperConfig.from_dict(json.loads(Path(f"{model}.json").read_bytes())),
        )

    def speak(self, text: str, rate: int, pace: float = 1.0) -> Samples:
        from piper import SynthesisConfig

        own_rate = self._voice.config.sample_rate
        settings = SynthesisConfig(length_scale=self._voice.config.length_scale / pace, volume=0.8)
        parts = [silence(0)]
        for sentence in self._voice.synthesize(text, settings):
            parts += [sentence.audio_float_array, silence(round(SENTENCE_PAUSE_S * own_rate))]
        return resample(np.concatenate(parts), own_rate, rate)
