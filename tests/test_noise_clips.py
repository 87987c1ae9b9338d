"""The built-in noise clips."""

import numpy as np
import pytest
import soundfile

from voiceplay.audio.files import read_mono
from voiceplay.audio.noise import SPEECH_RMS, NoiseBed, rms
from voiceplay.audio.samples import MODEL_RATE
from voiceplay.models.vad import Silero, speech_in
from voiceplay.spec.library import BUILTIN

WORDLESS = ["babble", "cafe", "car", "office", "rain", "street", "wind"]


@pytest.fixture(params=[*WORDLESS, "television"])
def file(request):
    return BUILTIN / "noise_clips" / f"{request.param}.ogg"


def test_a_clip_is_thirty_seconds_of_mono_and_small(file):
    info = soundfile.info(file)
    assert (info.samplerate, info.channels, info.frames) == (16_000, 1, 30 * 16_000)
    assert file.stat().st_size < 250_000


def test_the_seam_has_no_click_and_no_step_in_level(file):
    clip = read_mono(file, MODEL_RATE)
    steps = np.abs(clip - np.roll(clip, 1))
    assert steps[0] < np.percentile(steps, 99.9)
    levels = 20 * np.log10([rms(piece) for piece in clip.reshape(-1, MODEL_RATE // 10)])
    changes = np.abs(levels - np.roll(levels, 1))
    assert changes[0] < np.percentile(changes, 99)


@pytest.mark.parametrize("file", WORDLESS, indirect=True)
def test_a_clip_holds_no_speech(file):
    assert speech_in(read_mono(file, MODEL_RATE)) == []


@pytest.mark.parametrize("snr_db", [0, 10, 20])
@pytest.mark.parametrize("file", WORDLESS, indirect=True)
def test_nor_does_the_bed_that_a_call_makes_of_it(file, snr_db):
    bed = NoiseBed(read_mono(file, MODEL_RATE), MODEL_RATE, SPEECH_RMS, snr_db, seed=snr_db)
    assert speech_in(bed.next(32 * MODEL_RATE)) == []


def test_the_television_is_mostly_speech():
    clip = read_mono(BUILTIN / "noise_clips/television.ogg", MODEL_RATE)
    assert np.mean(Silero().probabilities(clip) > 0.5) > 0.6
