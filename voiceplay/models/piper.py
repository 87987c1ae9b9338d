"""Piper, the keyless voice. piper-tts is GPL-3.0, so only a worker process imports it."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from voiceplay.audio.samples import Samples, resample, silence
from voiceplay.cache import cached
from voiceplay.errors import InputError, ModelError
from voiceplay.models.device import cpu_threads
from voiceplay.models.hub import download
from voiceplay.models.pronunciation import pronounced
from voiceplay.spec.accents import MUMBLING, SIMULATED
from voiceplay.spec.casting import Casting, Manner, voice_config
from voiceplay.spec.model import suggest

SENTENCE_PAUSE_S = 0.12
_PEAK = 0.8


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


def fetch_cast(casting: Casting) -> Path:
    try:
        model = fetch_voice(casting.tts.voice)
    except ModelError as error:
        if not casting.chosen_for:
            raise
        cause = f"No voice here can give {casting.chosen_for}: it needs {casting.tts.voice}. {error.message}"
        raise InputError(cause, "Try where it downloads, or name a hosted voice or `recordings`.") from error
    if (speaker := casting.manner.speaker) and speaker not in (known := voice_config(model).get("speaker_id_map", {})):
        fix = suggest(speaker, known) if known else "It has only one, so leave out the part from #."
        raise InputError(f"The voice {casting.tts.voice} has no speaker '{speaker}'.", fix)
    return model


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
        return self.speak_as(text, rate, Manner(pace))

    def speak_as(self, text: str, rate: int, manner: Manner) -> Samples:
        from piper import SynthesisConfig

        voice, config = self._voice, self._voice.config
        speaker = config.speaker_id_map[manner.speaker] if manner.speaker else None
        settings = SynthesisConfig(speaker_id=speaker, length_scale=config.length_scale / manner.pace)
        parts = [silence(0)]
        for phonemes in filter(None, self._sentences(text, manner)):
            audio = voice.phoneme_ids_to_audio(voice.phonemes_to_ids(phonemes), settings)
            assert isinstance(audio, np.ndarray)
            loud = audio * np.float32(_PEAK / max(float(np.abs(audio).max()), 1e-8))
            parts += [loud, silence(round(SENTENCE_PAUSE_S * config.sample_rate))]
        return resample(np.concatenate(parts), config.sample_rate, rate)

    def _sentences(self, text: str, manner: Manner) -> list[list[str]]:
        sentences = self._voice.phonemize(text)
        if not (manner.strength or manner.mumbling):
            return sentences
        said = ["".join(sentence) for sentence in sentences]
        if manner.accent:
            american = replace(self._voice, config=replace(self._voice.config, espeak_voice="en-us")).phonemize(text)
            rules, twins = SIMULATED[manner.accent], map("".join, american)
            said = [pronounced(sentence, rules, manner.strength, next(twins, "")) for sentence in said]
        return [list(pronounced(sentence, MUMBLING, manner.mumbling)) for sentence in said]
