"""Local Whisper, one utterance at a time. Give it only audio in which speech was found."""

import math
import re
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from voiceplay.audio.samples import MODEL_RATE, Samples, silence
from voiceplay.errors import InputError
from voiceplay.models.device import cpu_threads, on_best_device

LONGEST_CLIP_S = 26
_FULL_WINDOW_S = 30
# The encoder's cost follows its window. Below 12 s, or with under 3 s to spare, the decoder starts to loop.
_SHORT_WINDOW_S, _SPARE_S = 12, 3
_TRUSTED_CONFIDENCE = 0.4
_TOKENS_PER_S = 10
_CREDITS = re.compile(r"subtitle|caption|for watching|subscribe|amara\.org|transcri(bed|ption) by", re.IGNORECASE)


class Word(NamedTuple):
    text: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Hearing:
    text: str
    confidence: float | None
    words: list[Word]


@dataclass(frozen=True)
class _Decoding:
    encoding: Any
    tokens: list[int]
    text: str
    confidence: float
    no_speech: float
    ran_on: bool


class Whisper:
    def __init__(self, folder: Path, device: str = "auto", threads: int | None = None) -> None:
        from faster_whisper import WhisperModel

        def load(where: str) -> Any:
            model = WhisperModel(str(folder), where, compute_type="int8", cpu_threads=threads or cpu_threads())
            model.encode(model.feature_extractor(silence(MODEL_RATE)))
            return model

        self._model = on_best_device(load, device)
        self._tokenizer = cache(self._new_tokenizer)

    def hear(self, speech: Samples, language: str = "en") -> str:
        """The words alone, from a clip of any length."""
        return self.transcribe(speech, language, timed=False).text

    def transcribe(self, speech: Samples, language: str = "en", *, timed: bool = True) -> Hearing:
        """A clip of any length. Invented text comes back as no text."""
        if len(speech) > LONGEST_CLIP_S * MODEL_RATE:
            cut = _quietest_cut(speech)
            first, rest = (self.transcribe(part, language, timed=timed) for part in (speech[:cut], speech[cut:]))
            offset = cut / MODEL_RATE
            later = [Word(word.text, word.start_s + offset, word.end_s + offset) for word in rest.words]
            confidence = min((part.confidence for part in (first, rest) if part.confidence), default=None)
            return Hearing(f"{first.text} {rest.text}".strip(), confidence, first.words + later)
        if not speech.any():
            return Hearing("", None, [])
        best = self._decode(speech, language, _SHORT_WINDOW_S)
        if best.ran_on or best.confidence < _TRUSTED_CONFIDENCE or _ends_in_a_repeat(best.text):
            best = self._decode(speech, language, _FULL_WINDOW_S)
        if best.ran_on or is_invented(best.text, best.confidence, best.no_speech):
            return Hearing("", None, [])
        words = self._align(best.encoding, best.tokens, len(speech), language) if timed else []
        return Hearing(best.text, best.confidence, words)

    def align(self, speech: Samples, text: str, language: str = "en") -> list[Word]:
        """Where the words of a known text fall in a clip of up to `LONGEST_CLIP_S`."""
        tokens = self._tokenizer(language).encode(f" {text}")
        if not text.strip() or len(tokens) > self._model.max_length - 8 or len(speech) > LONGEST_CLIP_S * MODEL_RATE:
            return []
        return self._align(self._encode(speech, _SHORT_WINDOW_S), tokens, len(speech), language)

    def languages(self, speech: Samples) -> dict[str, float]:
        """The chance of each language, in a clip of up to `LONGEST_CLIP_S`. Empty if the model knows only English."""
        if not self._model.model.is_multilingual:
            return {}
        (chances,) = self._model.model.detect_language(self._encode(speech, _SHORT_WINDOW_S))
        return {token.strip("<|>"): chance for token, chance in chances}

    def _new_tokenizer(self, language: str) -> Any:
        from faster_whisper.tokenizer import Tokenizer

        code = language.partition("_")[0]
        if code not in self._model.supported_languages:
            raise InputError(f"This Whisper model does not know the language '{language}'.", "Use a code such as en.")
        return Tokenizer(self._model.hf_tokenizer, self._model.model.is_multilingual, "transcribe", code)

    def _encode(self, speech: Samples, window_s: int) -> Any:
        window_s = min(_FULL_WINDOW_S, max(window_s, math.ceil(len(speech) / MODEL_RATE) + _SPARE_S))
        level = np.float32(0.5 / max(float(np.abs(speech).max(initial=0)), 1e-4))
        spoken = self._model.feature_extractor(np.pad(speech * level, (0, 800)))
        # Digital silence has one value in every bin, so the padding needs no transform.
        padding = ((0, 0), (0, window_s * 100 - spoken.shape[1]))
        return self._model.encode(np.pad(spoken, padding, constant_values=spoken[0, -1]))

    def _decode(self, speech: Samples, language: str, window_s: int) -> _Decoding:
        tokenizer = self._tokenizer(language)
        encoding = self._encode(speech, window_s)
        prompt = [*tokenizer.sot_sequence, tokenizer.no_timestamps]
        most = min(12 + round(_TOKENS_PER_S * len(speech) / MODEL_RATE), self._model.max_length // 2)
        (result,) = self._model.model.generate(
            encoding,
            [prompt],
            beam_size=1,
            max_length=2 * most,
            return_scores=True,
            return_no_speech_prob=True,
        )
        tokens = [token for token in result.sequences_ids[0] if token < tokenizer.eot]
        text = tokenizer.decode(tokens).strip()
        looped = len(text) > 40 and len(text.encode()) > 3 * len(zlib.compress(text.encode()))
        ran_on = looped or len(tokens) >= most - 1
        return _Decoding(encoding, tokens, text, math.exp(result.scores[0]), result.no_speech_prob, ran_on)

    def _align(self, encoding: Any, tokens: list[int], length: int, language: str) -> list[Word]:
        frames = max(length // self._model.feature_extractor.hop_length, 16)
        (pieces,) = self._model.find_alignment(self._tokenizer(language), [tokens], encoding, frames)
        words: list[Word] = []
        for piece in pieces:
            if words and not piece["word"].startswith(" ") and piece["word"].isascii():
                words[-1] = Word(words[-1].text + piece["word"], words[-1].start_s, words[-1].end_s)
                if any(map(str.isalnum, piece["word"])):
                    words[-1] = words[-1]._replace(end_s=float(piece["end"]))
            else:
                words.append(Word(piece["word"].strip(), float(piece["start"]), float(piece["end"])))
        end_s = length / MODEL_RATE
        return [Word(word.text, min(word.start_s, end_s), min(word.end_s, end_s)) for word in words if word.text]


def _quietest_cut(speech: Samples) -> int:
    """The middle of the quietest fifth of a second in the clip's middle third, so that no word is split."""
    frame, third = MODEL_RATE // 5, len(speech) // 3
    frames = speech[third : third + third // frame * frame].reshape(-1, frame)
    return third + int(np.square(frames).sum(axis=1).argmin()) * frame + frame // 2


def is_invented(text: str, confidence: float, no_speech: float) -> bool:
    """Whisper fills noise with the closing credits of the videos that it learned from."""
    if not any(map(str.isalnum, text)):
        return True
    if _CREDITS.search(text):
        return no_speech > 0.2
    return (no_speech > 0.6 and confidence < 0.5) or (no_speech > 0.3 and confidence < 0.25)


def _ends_in_a_repeat(text: str) -> bool:
    words = re.findall(r"\w+", text.lower())
    whole = len(words) == 2 and words[0] == words[1]
    return whole or any(words[-n:] == words[-2 * n : -n] for n in range(2, len(words) // 2 + 1))
