import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voiceplay.audio.channel import Echo, PacketLoss, TelephoneCodec, through_mulaw
from voiceplay.audio.files import read_mono
from voiceplay.audio.noise import NoiseBed, active_rms, rms
from voiceplay.spec.library import BUILTIN
from voiceplay.timeline import Span

RATE = 16_000
CLIPS = {file.stem: read_mono(file, RATE) for file in sorted((BUILTIN / "noise_clips").glob("*.ogg"))}


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.sampled_from(list(CLIPS)), st.integers(-10, 40), st.integers(0, 1000))
def test_any_three_seconds_of_noise_are_at_the_snr(name, snr_db, seed):
    noise = NoiseBed(CLIPS[name], RATE, 0.05, snr_db, seed).next(3 * RATE)
    assert 20 * np.log10(0.05 / rms(noise)) == pytest.approx(snr_db, abs=1)


def test_noise_follows_the_seed_and_not_the_frame_size():
    whole, framed, other = (NoiseBed(CLIPS["cafe"][:RATE], RATE, 0.05, 10, seed) for seed in (1, 1, 2))
    expected = whole.next(3 * RATE)
    assert np.array_equal(np.concatenate([framed.next(160) for _ in range(300)]), expected)
    assert not np.array_equal(other.next(3 * RATE), expected)


def test_pauses_do_not_lower_the_speech_level():
    assert active_rms(np.pad(np.full(100, 0.1, np.float32), 500), [Span(500, 600)]) == pytest.approx(0.1)


def test_mulaw_gives_the_values_of_g711():
    given_pcm = np.array([0, 8, -8, 1000, 8000, 32767, -32768], np.float32)
    assert list(through_mulaw(given_pcm / 32768) * 32768) == [0, 8, -8, 988, 7932, 32124, -32124]
    assert len(np.unique(through_mulaw(np.linspace(-1, 1, 70_000, dtype=np.float32)))) == 255


@pytest.mark.parametrize(("hertz", "low", "high"), [(1000, 0.95, 1.05), (60, 0, 0.1), (6000, 0, 0.02)])
def test_the_telephone_codec_keeps_only_its_band(hertz, low, high):
    tone = 0.2 * np.sin(2 * np.pi * hertz * np.arange(RATE, dtype=np.float32) / RATE)
    codec = TelephoneCodec(RATE)
    assert low <= rms(np.concatenate([codec(frame) for frame in tone.reshape(-1, 160)])) / rms(tone) <= high


def test_whole_packets_are_lost_at_the_given_rate():
    loss = PacketLoss(RATE, 10, seed=0)
    packets = np.concatenate([loss(np.ones(160, np.float32)) for _ in range(4000)]).reshape(-1, 320).mean(axis=1)
    assert set(packets) == {0, 1}
    assert packets.mean() == pytest.approx(0.9, abs=0.02)


def test_echo_keeps_its_delay_when_audio_comes_late():
    voice, echo = np.arange(1, 3201, dtype=np.float32), Echo(640, -20)
    ends = [0 if tick < 8 else tick * 160 for tick in range(21)]
    back = np.concatenate([echo.next(voice[ends[tick - 1] if tick else 0 : ends[tick]], 160) for tick in range(20)])
    assert np.allclose(back[1600:], voice[960:-640] / 10)
