"""Makes the built-in noise clips from seeded noise and Piper's voices. No recording goes into them.

Every filter, echo and event wraps around the clip's end, which is why the clips loop without a seam.
Name clips on the command line to remake only those.
"""

import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
from numpy.random import Generator
from numpy.typing import NDArray

from voiceplay.audio.samples import Samples, resample
from voiceplay.models.piper import Piper, fetch_voice

Sound = NDArray[np.float64]

SEED, RATE, SECONDS = 1, 16_000, 30
LENGTH = RATE * SECONDS
TIME = np.arange(LENGTH) / RATE
HERTZ = np.fft.rfftfreq(LENGTH, 1 / RATE)
OCTAVES = (20, 63, 125, 250, 500, 1000, 2000, 4000, 8000)
VOICES = ("en_US-john-medium", "en_US-ljspeech-medium")
SENTENCES = (
    "We took the early train and still missed the start of it.",
    "She said the garden looks much better now that the fence is gone.",
    "Honestly, I would rather walk than wait another hour for a bus.",
    "Did you ever find out who left those boxes by the stairs?",
    "My brother makes it with lemon, but I never have the patience.",
    "Maybe next weekend, if the weather holds and nobody is working.",
)
BULLETIN = (
    "Good evening. Heavy snow has closed the mountain road for a second day.",
    "And the council says that the new bridge will not open before the spring.",
    "In sport, a late goal sent the home side through to the final.",
    "Later, we meet the baker who has not missed a morning in forty years.",
    "But first the weather, and it looks like a wet start along the coast.",
    "That is right, with brighter spells moving in from the west by noon.",
    "Stay with us. There is more after the break.",
)


def unit(sound: Sound) -> Sound:
    return sound / float(np.sqrt(np.mean(sound**2)))


def coloured(sound: Sound, *decibels: float) -> Sound:
    """With the given gain at each of `OCTAVES`."""
    gain = 10 ** (np.interp(np.log(HERTZ + 1e-9), np.log(OCTAVES), decibels, left=-120) / 20)
    return unit(np.fft.irfft(np.fft.rfft(sound) * gain))


def noise(rng: Generator, *decibels: float) -> Sound:
    return coloured(rng.standard_normal(LENGTH), *decibels)


def swell(rng: Generator, hertz: float, depth_db: float) -> Sound:
    """A gain that wanders at up to about `hertz`."""
    wander = np.fft.irfft(np.fft.rfft(rng.standard_normal(LENGTH)) * np.exp(-((HERTZ / hertz) ** 2)))
    return 10 ** (depth_db * unit(wander - wander.mean()) / 20)


def in_room(rng: Generator, sound: Sound, rt60_s: float, direct: float = 0.0) -> Sound:
    """`direct` is the level of the dry sound against its echoes."""
    response = rng.standard_normal(LENGTH) * np.exp(-6.9 * TIME / rt60_s)
    response[0] += direct * np.linalg.norm(response)
    return unit(np.fft.irfft(np.fft.rfft(sound) * np.fft.rfft(response)))


def add(bed: Sound, event: Sound, at_s: float) -> None:
    bed[(round(at_s * RATE) + np.arange(len(event))) % LENGTH] += event


def strike(rng: Generator, hertz: float, decay_s: float) -> Sound:
    """A small hard thing: a few partials that are not harmonics, the higher dying sooner."""
    time = TIME[: round(7 * decay_s * RATE)]
    sound = 0.5 * rng.standard_normal(len(time)) * np.exp(-time / 0.001)
    for ratio in np.array([1, 1.6, 2.3, 3.1]) * rng.uniform(0.95, 1.05, 4):
        if hertz * ratio < RATE / 2:
            sound += np.sin(2 * np.pi * hertz * ratio * time) * np.exp(-time * ratio / decay_s) / ratio
    return sound


def hum(*hertz: int) -> Sound:
    """Whole numbers of hertz fit the loop exactly."""
    return unit(np.sum([np.sin(2 * np.pi * tone * TIME + n) / n for n, tone in enumerate(hertz, 1)], axis=0))


@cache
def phrases(texts: tuple[str, ...] = SENTENCES) -> list[Samples]:
    """Every text in the first voice, and then in the next."""
    onnxruntime.set_seed(SEED)  # Piper draws random numbers inside its model
    return [piper.speak(text, RATE) for piper in map(Piper, map(fetch_voice, VOICES)) for text in texts]


def murmur(rng: Generator, talkers: int, rt60_s: float) -> Sound:
    """Many talkers at about one level, heard only through the room, so that no word stands out."""
    crowd = np.zeros(LENGTH)
    for _ in range(talkers):
        voice, own_rate = rng.integers(len(VOICES)), 100 * int(rng.integers(140, 180))
        at = rng.uniform(0, SECONDS)
        until = at + SECONDS
        while at < until:
            phrase = resample(phrases()[voice * len(SENTENCES) + rng.integers(len(SENTENCES))], own_rate, RATE)
            add(crowd, unit(phrase.astype(np.float64)) * rng.uniform(0.7, 1), at)
            at += len(phrase) / RATE + rng.uniform(0, 0.8)
    return in_room(rng, crowd, rt60_s)


def babble(rng: Generator) -> Sound:
    return coloured(murmur(rng, 32, 0.9), -30, -12, -4, -2, 0, 1, 0, -4, -8)


def cafe(rng: Generator) -> Sound:
    crockery = np.zeros(LENGTH)
    for at in rng.uniform(0, SECONDS, 36):
        hertz, decay, level = rng.uniform(1400, 3600), rng.uniform(0.015, 0.08), rng.uniform(0.2, 1)
        for knock in range(rng.integers(1, 5)):
            add(crockery, level * 0.7**knock * strike(rng, hertz, decay), at + knock * rng.uniform(0.09, 0.14))
    voices = coloured(murmur(rng, 24, 1.1), -30, -8, 1, 2, -4, -8, -13, -15, -17)
    room = noise(rng, 4, -4, 0, -2, -10, -19, -27, -33, -39)
    return voices + 0.5 * room + 0.11 * in_room(rng, crockery, 0.7, direct=1)


def office(rng: Generator) -> Sound:
    keys = np.zeros(LENGTH)
    for start in np.arange(0, SECONDS, 2.5):
        level = rng.uniform(0.3, 1)
        for at in start + rng.uniform(0, 1.5) + np.cumsum(rng.uniform(0.07, 0.22, rng.integers(4, 16))):
            add(keys, level * rng.uniform(0.5, 1) * strike(rng, rng.uniform(900, 2200), 0.003), at)
            add(keys, level * 0.3 * strike(rng, rng.uniform(2000, 3000), 0.002), at + 0.06)
    air = noise(rng, -20, -6, 0, -1, -7, -13, -18, -24, -32) * swell(rng, 0.3, 0.5)
    return air + 0.12 * hum(120, 240, 360) + 0.35 * in_room(rng, keys, 0.35, direct=2)


def street(rng: Generator) -> Sound:
    traffic = 0.5 * noise(rng, -8, 0, -3, -6, -12, -16, -23, -33, -41) * swell(rng, 0.3, 1.5)
    for passing in np.arange(0, SECONDS, 3.75) + rng.uniform(0, 2.5, 8):
        away = ((TIME - passing + SECONDS / 2) % SECONDS - SECONDS / 2) / rng.uniform(0.7, 1.6)
        near = 1 / np.sqrt(1 + away**2)
        phase = 2 * np.pi * np.cumsum(rng.uniform(35, 70) * (1 - 0.04 * away * near)) / RATE
        engine = unit(np.sum([np.sin(n * phase) / n for n in range(1, 6)], axis=0)) * swell(rng, 12, 2)
        tyres = noise(rng, -6, -2, 0, 0, -6, -8, -15, -28, -36)
        traffic += rng.uniform(0.6, 1.3) * near**2 * (tyres + 0.35 * engine)
    return traffic


def car(rng: Generator) -> Sound:
    joints = np.zeros(LENGTH)
    for at in rng.uniform(0, SECONDS, 8):
        for axle in (0, 0.11):
            add(joints, strike(rng, rng.uniform(55, 80), 0.04), at + axle)
    road = noise(rng, -6, 0, -1, -7, -14, -19, -28, -38, -48) * swell(rng, 0.4, 1) * swell(rng, 8, 0.6)
    engine = hum(74, 148, 222, 37) * swell(rng, 0.5, 2)
    return road + 0.25 * engine + 0.2 * coloured(joints, 0, 0, 0, -3, -9, -18, -30, -40, -50)


def wind(rng: Generator) -> Sound:
    gusts = swell(rng, 0.35, 3.5)
    buffeting = noise(rng, -4, 0, -7, -16, -24, -33, -42, -52, -60) * swell(rng, 7, 2.5)
    rush = noise(rng, -20, -10, -4, 0, 0, -6, -14, -23, -32)
    return buffeting * gusts + 0.3 * rush * gusts**1.6


def rain(rng: Generator) -> Sound:
    drops = np.zeros(LENGTH)
    for at in rng.uniform(0, SECONDS, 4000):
        add(drops, min(rng.lognormal(0, 0.7), 5) * strike(rng, rng.uniform(700, 5000), rng.uniform(5e-4, 3e-3)), at)
    wash = noise(rng, 10, 2, -1, -4, -5, -6, -10, -16, -18) * swell(rng, 0.25, 1)
    return wash + 0.5 * in_room(rng, drops, 0.15, direct=3)


def television(rng: Generator) -> Sound:
    """Two newsreaders over music, from a small loudspeaker across a room. Here the words are meant to be heard."""
    takes, news, music = phrases(BULLETIN), np.zeros(LENGTH), np.zeros(LENGTH)
    lines = [takes[n % len(VOICES) * len(BULLETIN) + n] for n in range(len(BULLETIN))]
    slots_s = SECONDS * np.array([len(line) for line in lines]) / sum(map(len, lines))
    for line, slot_s, end_s in zip(lines, slots_s, np.cumsum(slots_s), strict=True):
        add(news, unit(resample(line, round(len(line) / slot_s), RATE).astype(np.float64)), end_s - slot_s)
    time = TIME[: 2 * RATE]
    for beat in range(4 * SECONDS):
        semitones = (0, 5, -3, 7, 2)[beat // 8 % 5] + rng.choice([0, 7, 12, 14])
        note = sum(np.sin(2 * np.pi * 220 * 2 ** (semitones / 12) * n * time) / n**2 for n in range(1, 5))
        add(music, note * np.exp(-time / 0.25) * (1 - np.exp(-time / 0.005)), beat / 4)
    programme = np.tanh(0.6 * (news + 0.35 * unit(music)))  # broadcast sound is compressed
    return in_room(rng, coloured(programme, -50, -30, -12, -3, 0, 1, 1, -3, -12), 0.45, direct=1.5)


BEDS: tuple[Callable[[Generator], Sound], ...] = (cafe, street, office, car, babble, wind, rain, television)


def main() -> None:
    for bed in (bed for bed in BEDS if bed.__name__ in sys.argv[1:] or not sys.argv[1:]):
        sound = unit(bed(np.random.default_rng([SEED, zlib.crc32(bed.__name__.encode())])))
        sound *= min(0.05, 0.8 / np.abs(sound).max())
        file = Path(__file__).with_name(f"{bed.__name__}.ogg")
        soundfile.write(file, sound, RATE, subtype="VORBIS", compression_level=0.5)
        print(f"{file.name}: {file.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
