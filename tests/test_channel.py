"""Each channel effect, through the stage that a call uses."""

from itertools import groupby, islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.signal import coherence

from benchmarks.channel import RATES, lag_ms, through
from voiceplay.audio.channel import Echo, late_packets, lost_packets
from voiceplay.audio.codecs import G711
from voiceplay.audio.files import read_mono
from voiceplay.audio.noise import rms
from voiceplay.spec.channel import Channel
from voiceplay.spec.library import BUILTIN

EVERYTHING = {"echo_db": -20, "reverb_ms": 300, "gain_db": 6, "band": "telephone", "packet_loss_pct": 10}
SPEECH = {rate: read_mono(BUILTIN / "noise_clips/television.ogg", rate)[: 2 * rate] for rate in (*RATES, 22_050)}
at_every_rate = pytest.mark.parametrize("rate", RATES)


def tone(hertz, rate):
    return (0.2 * np.sin(2 * np.pi * hertz * np.arange(rate) / rate)).astype(np.float32)


def db(sound, reference):
    return 20 * np.log10(rms(sound) / rms(reference))


def test_the_defaults_change_nothing():
    assert np.array_equal(through(Channel(), SPEECH[16_000], 16_000).mix, SPEECH[16_000])


@pytest.mark.parametrize(
    ("law", "expected", "levels"),
    [("mulaw", [8, -8, 988, 7932, 32124, -32124], 255), ("alaw", [8, -8, 1008, 8064, 32256, -32256], 256)],
)
def test_g711_gives_the_values_of_the_standard(law, expected, levels):
    assert list(G711(law)(np.array([8, -8, 1000, 8000, 32767, -40000], np.float32) / 32768) * 32768) == expected
    assert len(np.unique(G711(law)(np.linspace(-1, 1, 70_000, dtype=np.float32)))) == levels


@pytest.mark.parametrize("rate", [*RATES, 22_050])
@pytest.mark.parametrize("keys", [{"band": "telephone"}, {"codec": "mulaw"}, {"codec": "alaw"}], ids=str)
def test_a_telephone_keeps_only_its_band(rate, keys):
    def gain_db(hertz):
        return db(through(Channel(**keys), tone(hertz, rate), rate).mix, tone(hertz, rate))

    assert [gain_db(700), gain_db(2500)] == approx([0, 0], abs=0.5)
    assert gain_db(60) < -25
    assert gain_db(min(6000, 0.48 * rate)) < -35


def test_g711_adds_noise_about_37_db_down():
    banded, coded = (through(Channel(band="telephone", codec=c), tone(1013, 8000), 8000).mix for c in ("pcm", "alaw"))
    assert db(coded - banded, banded) == approx(-37, abs=3)


@at_every_rate
def test_opus_distorts_more_at_a_lower_bit_rate(rate):
    passages = [through(Channel(codec="opus", opus_kbps=kbps), SPEECH[rate], rate) for kbps in (8, 16, 64)]
    spectra = [coherence(one.mix, one.clean, rate, nperseg=rate // 50)[1] for one in passages]
    low, middle, high = (spectrum[6:68].mean() for spectrum in spectra)  # 300 to 3,400 Hz
    assert low < 0.5 < middle < 0.95 < high


def test_opus_refuses_a_rate_that_it_does_not_have():
    with pytest.raises(ValueError, match=r"22050 Hz\. Set agent\.sample_rate"):
        through(Channel(codec="opus"), SPEECH[22_050], 22_050)


@at_every_rate
@pytest.mark.parametrize("keys", [{"codec": "opus"}, {"codec": "mulaw"}, {"reverb_ms": 500}, {"jitter_ms": 30}])
def test_the_clean_track_stays_in_step(rate, keys):
    passage = through(Channel(**keys), SPEECH[rate], rate, frame_ms=10)
    assert abs(lag_ms(passage.mix, passage.clean, rate)) < (0.3 if keys.get("codec") != "mulaw" else 2)


@at_every_rate
@pytest.mark.parametrize("codec", ["mulaw", "opus"])
def test_a_channel_follows_its_seed(rate, codec):
    channel = Channel(**EVERYTHING, codec=codec, jitter_ms=20)
    first, again, other = (through(channel, SPEECH[rate], rate, seed=seed).mix for seed in (1, 1, 2))
    assert (first.dtype, len(first)) == (np.float32, len(SPEECH[rate]))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@at_every_rate
def test_the_size_of_a_tick_does_not_matter(rate):
    short, long = (through(Channel(**EVERYTHING, jitter_ms=20), SPEECH[rate], rate, ms).mix for ms in (10, 20))
    assert np.allclose(short, long, atol=1e-5)


def test_gain_comes_before_clipping():
    quiet, loud = (through(Channel(gain_db=gain, clipping_db=-6), tone(200, 8000), 8000).mix for gain in (-10, 30))
    assert db(quiet, tone(200, 8000)) == approx(-10, abs=0.01)
    assert (loud.max(), np.mean(np.abs(loud) == loud.max())) == approx((0.501, 0.95), abs=0.002)


@at_every_rate
@pytest.mark.parametrize(("rt60_ms", "tail_db"), [(300, -5), (900, 6)])
def test_a_room_rings_for_its_time_and_keeps_the_power(rate, rt60_ms, tail_db):
    click = np.eye(1, rate, 7, dtype=np.float32)[0]
    power = through(Channel(reverb_ms=rt60_ms, reverb_db=tail_db), click, rate).mix.astype(np.float64) ** 2
    assert power.sum() == approx(1, abs=0.001)
    assert 10 * np.log10(power[8:].sum() / power[7]) == approx(tail_db, abs=0.01)
    left = np.cumsum(power[:7:-1]) / power[8:].sum()  # Schroeder's integral: twice the time from -5 to -35 dB
    assert 2000 * np.sum((left < 10**-0.5) & (left > 10**-3.5)) / rate == approx(rt60_ms, rel=0.07)


def test_whole_packets_are_lost():
    mix = through(Channel(packet_loss_pct=10), np.ones(40 * 8000, np.float32), 8000, frame_ms=10).mix
    packets = mix.reshape(-1, 160).mean(axis=1)
    assert set(packets) == {0, 1}
    assert packets.mean() == approx(0.9, abs=0.02)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(5, 90), st.integers(20, 200), st.integers(0, 1000))
def test_losses_have_their_rate_and_their_burst_length(loss_pct, burst_ms, seed):
    lost = list(islice(lost_packets(loss_pct, burst_ms, np.random.default_rng(seed)), 100_000))
    bursts = sum(is_lost for is_lost, _ in groupby(lost))
    assert 100 * np.mean(lost) == approx(loss_pct, abs=2)
    assert 20 * sum(lost) / bursts == approx(max(burst_ms, 20 / (1 - loss_pct / 100)), rel=0.12)


def test_total_loss_is_silence():
    assert not through(Channel(packet_loss_pct=100, packet_burst_ms=100), tone(200, 8000), 8000).mix.any()


@pytest.mark.parametrize(("jitter_ms", "buffer_ms"), [(10, 60), (20, 60), (40, 60), (40, 200)])
def test_a_packet_is_late_when_it_or_one_ahead_outlasts_the_buffer(jitter_ms, buffer_ms):
    late = np.mean(list(islice(late_packets(jitter_ms, buffer_ms, np.random.default_rng(0)), 100_000)))
    on_time = np.prod(1 - np.exp(-(buffer_ms + 20 * np.arange(100)) / jitter_ms))
    assert late == approx(1 - on_time, rel=0.15)


@at_every_rate
def test_echo_returns_the_agent_at_its_delay_and_loss(rate):
    passage = through(Channel(echo_db=-12, echo_delay_ms=250), SPEECH[rate], rate)
    assert np.array_equal(passage.clean, SPEECH[rate])
    expected = np.pad(SPEECH[rate][: -rate // 4], (rate // 4, 0)) * 10 ** (-12 / 20)
    assert np.allclose(passage.mix - passage.clean, expected, atol=1e-6)


def test_echo_keeps_its_delay_when_audio_comes_late():
    voice, echo = np.arange(1, 3201, dtype=np.float32), Echo(640, -20)
    ends = [0 if tick < 8 else tick * 160 for tick in range(21)]
    back = np.concatenate([echo.next(voice[ends[tick - 1] if tick else 0 : ends[tick]], 160) for tick in range(20)])
    assert np.allclose(back[1600:], voice[960:-640] / 10)
