"""Speech edges, on made-up vowels whose first and last samples are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import signal

from benchmarks.recordings import opus, paired_errors, telephone
from voiceplay.audio.edges import find_speech
from voiceplay.audio.samples import MODEL_RATE, Samples, silence
from voiceplay.timeline import Span, gaps

MS = MODEL_RATE // 1000


def voice(ms: int, seed: int = 0, rms: float = 0.05) -> Samples:
    """Harmonics of a wandering pitch, each swelling in its own time, cut off at both ends."""
    random = np.random.default_rng(seed)
    seconds = np.arange(ms * MS) / MODEL_RATE
    pitch = random.uniform(110, 200) * (1 + 0.1 * np.sin(random.uniform(8, 16) * seconds))
    phase = 2 * np.pi * np.cumsum(pitch) / MODEL_RATE
    sound = np.zeros(len(seconds))
    for harmonic in range(1, 31):
        swell = 1.2 + np.sin(random.uniform(15, 40) * seconds + random.uniform(0, 7))
        sound += swell / harmonic * np.sin(harmonic * phase + random.uniform(0, 7))
    return np.asarray(sound * rms / sound.std(), np.float32)


def hiss(ms: int, rms: float, seed: int = 0) -> Samples:
    return np.random.default_rng(seed).normal(0, rms, ms * MS).astype(np.float32)


def beep(ms: int, *hertz: int) -> Samples:
    seconds = np.arange(ms * MS) / MODEL_RATE
    return np.asarray(sum(0.1 * np.sin(2 * np.pi * f * seconds) for f in hertz), np.float32)


def track(*sounds: tuple[int, Samples], ms: int = 5000) -> Samples:
    samples = silence(ms * MS)
    for start_ms, sound in sounds:
        samples[start_ms * MS : start_ms * MS + len(sound)] += sound
    return samples


def detector(samples: Samples, chance: float = 0.99) -> Samples:
    """A detector as late to start and stop as Silero, and fooled by any sound at all."""
    heard = np.count_nonzero(samples[: len(samples) // 512 * 512].reshape(-1, 512), axis=1)
    return np.asarray(np.convolve(heard, [0, 1, 1, 1])[: len(heard)].clip(0, 1) * chance, np.float32)


def assert_spans(found: list[Span], *expected_ms: tuple[int, int], within_ms: float = 1) -> None:
    assert len(found) == len(expected_ms), found
    assert np.array(found) / MS == pytest.approx(np.array(expected_ms), abs=within_ms)


@pytest.mark.parametrize("start", [16_000, 16_001, 16_037, 16_300])
def test_speech_cut_mid_word_starts_and_ends_at_the_cuts(start: int) -> None:
    samples = np.concatenate([silence(start), voice(700), silence(20_000)])
    [span] = find_speech(samples, detector(samples))
    assert span == pytest.approx((start, start + 700 * MS), abs=4)


def test_speech_that_dies_away_ends_40_db_down() -> None:
    fading = voice(1000) * 10 ** (-np.linspace(-80, 80, 1000 * MS, dtype=np.float32).clip(0) / 20)
    samples = track((1000, fading))
    powers = np.square(samples).reshape(-1, 10 * MS).mean(axis=1)
    end_ms = 10 * (int(np.flatnonzero(powers > powers.max() / 10_000)[-1]) + 1)
    assert_spans(find_speech(samples, detector(samples)), (1000, end_ms), within_ms=15)


@pytest.mark.parametrize(("pause_ms", "count"), [(60, 1), (150, 1), (200, 2), (800, 2)])
def test_a_pause_of_200_ms_splits_a_span(pause_ms: int, count: int) -> None:
    samples = track((1000, voice(500)), (1500 + pause_ms, voice(500, 1)))
    assert len(find_speech(samples, detector(samples))) == count


@pytest.mark.parametrize("chance", [0.05, 0.3, 0.9])
@pytest.mark.parametrize("ms", [150, 250])
def test_a_short_word_is_found_though_the_detector_doubts_it(ms: int, chance: float) -> None:
    samples = track((2000, voice(ms)))
    assert_spans(find_speech(samples + hiss(5000, 1e-4), detector(samples, chance)), (2000, 2000 + ms))


def test_a_doubted_sound_without_pitch_is_not_a_word() -> None:
    samples = track((2000, hiss(200, 0.05)))
    assert find_speech(samples, detector(samples, 0.3)) == []


def test_nothing_is_speech_unless_the_detector_allows_it() -> None:
    samples = track((2000, voice(500)))
    assert find_speech(samples, detector(samples, 0.01)) == []


@pytest.mark.parametrize("lead_ms", [50, 100, 300])
@pytest.mark.parametrize(("click_ms", "rms"), [(1, 0.3), (5, 0.02), (30, 0.2)])
def test_a_click_before_a_reply_is_not_its_start(click_ms: int, rms: float, lead_ms: int) -> None:
    samples = track((2000 - lead_ms - click_ms, hiss(click_ms, rms)), (2000, voice(800)))
    assert_spans(find_speech(samples + hiss(5000, 2e-4), detector(samples)), (2000, 2800))


@pytest.mark.parametrize("hertz", [(440,), (1000,), (770, 1336), (440, 480)])
def test_a_beep_before_a_reply_is_not_its_start(hertz: tuple[int, ...]) -> None:
    samples = track((1600, beep(300, *hertz)), (2000, voice(800)))
    assert_spans(find_speech(samples, detector(samples)), (2000, 2800))


def test_a_closing_consonant_after_its_silent_hold_belongs_to_the_word() -> None:
    samples = track((1000, voice(400)), (1480, hiss(20, 0.005)))
    assert_spans(find_speech(samples, detector(samples)), (1000, 1500))


@pytest.mark.parametrize("chance", [0.3, 0.9])
def test_noise_and_murmur_alone_are_not_speech(chance: float) -> None:
    murmur = np.sum([voice(5000, seed) for seed in range(6)], axis=0)
    for samples in (hiss(5000, 0.05), murmur):
        assert find_speech(samples, detector(samples, chance)) == []


@pytest.mark.parametrize("snr_db", [10, 20])
def test_noise_does_not_move_the_edges(snr_db: int) -> None:
    samples = track((1000, voice(800)), (3000, voice(600, 1)))
    noisy = samples + hiss(5000, 0.05 * 10 ** (-snr_db / 20))
    assert_spans(find_speech(noisy, detector(samples)), (1000, 1800), (3000, 3600), within_ms=5)


def test_typing_beside_a_word_is_not_its_consonant() -> None:
    words = track((2000, voice(800)))
    keys = track(*((at, hiss(10, 0.01, at)) for at in range(120, 4900, 200)))
    assert_spans(find_speech(words + keys + hiss(5000, 2e-4), detector(words)), (2000, 2800), within_ms=5)


@pytest.mark.parametrize("seed", range(4))
def test_a_weak_tail_is_found_in_noise_that_swells(seed: int) -> None:
    words = track((2000, np.concatenate([voice(600, seed), voice(150, seed, rms=0.01)])))
    swelling = hiss(5000, 0.005, seed) * 2 ** np.sin(np.arange(5000 * MS, dtype=np.float32) / 900 + seed)
    assert_spans(find_speech(words + swelling, detector(words)), (2000, 2750), within_ms=15)


@pytest.mark.parametrize("delay_ms", [0, 30, 250])
@pytest.mark.parametrize("gain", [0.3, 0.03])
def test_bleed_and_echo_are_not_speech(gain: float, delay_ms: int) -> None:
    caller, agent = track((500, voice(1500))), track((2600, voice(1200, 1)))
    left = caller + gain * np.roll(agent, delay_ms * MS)
    right = agent + gain * np.roll(caller, delay_ms * MS)
    assert_spans(find_speech(left, detector(left), right), (500, 2000))
    assert_spans(find_speech(right, detector(right), left), (2600, 3800))


def test_a_channel_with_only_filtered_echo_has_no_speech() -> None:
    caller = track((500, voice(1500)), (3000, voice(900, 1)))
    echo = (0.1 * signal.lfilter([1], [1, -0.5], np.roll(caller, 70 * MS))).astype(np.float32)
    assert find_speech(echo, detector(echo), caller) == []
    assert_spans(find_speech(caller, detector(caller), echo), (500, 2000), (3000, 3900))


@pytest.mark.parametrize("bleed", [0, 0.01])
def test_overlap_is_kept_on_both_channels_when_one_is_20_db_quieter(bleed: float) -> None:
    loud, quiet = track((500, voice(3500))), track((2000, voice(900, 1, rms=0.005)))
    left, right = loud + bleed * quiet, quiet + bleed * loud
    assert_spans(find_speech(left, detector(left), right), (500, 4000))
    assert_spans(find_speech(right, detector(right), left), (2000, 2900), within_ms=5)


def test_each_turn_is_measured_against_its_own_level() -> None:
    samples = track((500, voice(800, rms=0.2)), (2000, voice(800, 1, rms=0.002)), (3500, voice(800, 2)))
    assert_spans(find_speech(samples, detector(samples)), (500, 1300), (2000, 2800), (3500, 4300))


def test_a_dc_offset_changes_nothing() -> None:
    samples = track((1000, voice(800)))
    assert_spans(find_speech(samples + np.float32(0.2), detector(samples)), (1000, 1800))


@pytest.mark.parametrize(("codec", "within_ms"), [("telephone", 4), ("opus", 10)])
def test_edges_survive_a_codec(codec: str, within_ms: int) -> None:
    samples = track((1000, voice(800)), (3000, voice(600, 1)))
    decoded = {"telephone": telephone, "opus": opus}[codec](samples)
    assert_spans(find_speech(decoded, detector(samples)), (1000, 1800), (3000, 3600), within_ms=within_ms)


@pytest.mark.parametrize("ms", [150, 900, 4000])
def test_a_clip_that_is_all_speech_is_one_span(ms: int) -> None:
    samples = voice(ms)
    assert_spans(find_speech(samples, detector(samples)), (0, ms))


@pytest.mark.parametrize("length", [0, 1, 511, 512, 2000, 80_000])
def test_silence_of_any_length_has_no_speech(length: int) -> None:
    assert find_speech(silence(length), np.ones(length // 512, np.float32), silence(length // 2)) == []


@pytest.mark.filterwarnings("error")
@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    gains=arrays(np.float32, (2, 40), elements=st.sampled_from([0, 0, 2**-10, 2**-4, 1, 8])),
    block=st.integers(1, 1500),
    chance=st.sampled_from([0.1, 0.3, 0.6, 1]),
)
def test_spans_are_ordered_apart_and_inside_the_audio(gains: Samples, block: int, chance: float) -> None:
    own, other = np.repeat(gains, block, axis=1) * voice(3750)[: 40 * block]
    spans = find_speech(own, np.full(len(own) // 512, chance, np.float32), other)
    assert spans == sorted(spans)
    assert all(0 <= start < end <= len(own) for start, end in spans)
    assert all(gap.length > 190 * MS for gap in gaps(spans))


def test_the_benchmark_pairs_turns_around_a_missed_or_extra_one() -> None:
    assert paired_errors([300, 900, 500], [301, 498]) == [1, 2]
    assert paired_errors([300, 500], [40, 301, 900, 498]) == [1, 2]
    assert paired_errors([300], []) == []
