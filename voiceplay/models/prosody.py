"""Changes the pitch, tempo and tone of any voice, by pitch-synchronous overlap-add, which leaves its formants."""

import asyncio
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.signal import butter, sosfiltfilt

from voiceplay.audio import pitch
from voiceplay.audio.samples import Samples, resample
from voiceplay.models.protocols import Voice
from voiceplay.spec.accents import Prosody

_UNVOICED_S = 0.006
_TREMOR_HZ = 6
_TREBLE_HZ = 1200
_MOST_ST = 7
_SLOWEST = 0.3


@dataclass(frozen=True)
class StyledVoice:
    voice: Voice
    prosody: Prosody

    async def speak(self, text: str, rate: int) -> Samples:
        return await asyncio.to_thread(restyled, await self.voice.speak(text, rate), rate, self.prosody)


def restyled(speech: Samples, rate: int, prosody: Prosody) -> Samples:
    if len(speech) < rate // 10:
        return speech
    if prosody.pitch_st or prosody.range_change or prosody.tempo_change or prosody.tremor_st:
        speech = _retuned(speech, rate, prosody)
    if prosody.treble_db:
        bass = _below(speech, _TREBLE_HZ, rate)
        speech = bass + (speech - bass) * np.float32(10 ** (prosody.treble_db / 20))
    return speech


def _below(speech: Samples, hertz: float, rate: int) -> Samples:
    return np.asarray(sosfiltfilt(butter(2, hertz, fs=rate, output="sos"), speech), np.float32)


def _retuned(speech: Samples, rate: int, prosody: Prosody) -> Samples:
    track = pitch.pitch_st(resample(speech, rate, pitch.RATE))
    marks, tones = _cycles(speech, rate, track)
    middle = 0.0 if np.isnan(tones).all() else np.nanmedian(tones)
    tremor = prosody.tremor_st * np.sin(2 * np.pi * _TREMOR_HZ * marks / rate)
    shifts = np.nan_to_num(prosody.pitch_st + max(prosody.range_change, -1) * (tones - middle) + tremor)
    periods = np.diff(marks, append=2 * marks[-1] - marks[-2])
    steps = periods / 2 ** (shifts.clip(-_MOST_ST, _MOST_ST) / 12)
    tempo, margin = max(1 + prosody.tempo_change, _SLOWEST), int(periods.max())
    length, source = round(len(speech) / tempo), np.pad(speech, margin)
    result, at = np.zeros(length + 2 * margin, np.float32), 0.0
    between = (marks[:-1] + marks[1:]) / 2
    while at < length:
        cycle = int(np.searchsorted(between, at * tempo))
        before, after = periods[max(cycle - 1, 0)], periods[cycle]
        window = np.concatenate([np.hanning(2 * before + 1)[:before], np.hanning(2 * after + 1)[after:-1]])
        start, place = margin + marks[cycle] - before, margin + int(at) - before
        result[place : place + len(window)] += source[start : start + len(window)] * window
        at += steps[cycle]
    return result[margin:-margin]


def _cycles(speech: Samples, rate: int, track: pitch.Track) -> tuple[NDArray[np.int64], pitch.Track]:
    """A mark on the peak of each cycle of voicing, and at even steps elsewhere, with the pitch at each."""
    low = _below(speech, 900, rate)
    low *= np.sign(np.sum(low.astype(np.float64) ** 3)) or 1
    marks, tones, at = [], [], 0
    while at < len(speech):
        tone = track[min(round(at / rate * pitch.RATE / pitch.HOP), len(track) - 1)]
        marks.append(at)
        tones.append(tone)
        if np.isnan(tone):
            at += round(_UNVOICED_S * rate)
            continue
        period = rate / (100 * 2 ** (tone / 12))
        first, last = at + round(0.85 * period), at + round(1.15 * period)
        at = first + (int(low[first : last + 1].argmax()) if first < len(low) else 0)
    return np.array(marks), np.array(tones)
