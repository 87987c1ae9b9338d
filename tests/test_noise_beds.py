import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from voiceplay.audio.files import read_mono
from voiceplay.audio.noise import NoiseBed, active_rms, rms
from voiceplay.errors import InputError
from voiceplay.live.effects import noise_bed
from voiceplay.spec.library import BUILTIN
from voiceplay.spec.settings import Overrides, load_plan, revise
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


@pytest.fixture
def scenario(tmp_path, monkeypatch):
    def load(lines, *assignments):
        (tmp_path / "s.yaml").write_text(f"script: Hi\n{lines}")
        return load_plan("s.yaml", Overrides(assignments=assignments)).scenario

    monkeypatch.chdir(tmp_path)
    return load


def test_an_snr_alone_means_a_cafe(scenario):
    noise = scenario("", "noise.snr_db=5").noise
    assert (noise.files, noise.snr_db) == ([BUILTIN / "noise_clips/cafe.ogg"], 5)


@pytest.mark.parametrize("given", [("noise: none",), ("noise: {clip: car, snr_db: 3}", "noise.clip=None")])
def test_none_is_no_noise_and_stays_so_in_a_record(scenario, given):
    quiet = scenario(*given)
    stored = type(quiet).model_validate_json(quiet.model_dump_json())
    for one in (quiet, stored, revise(stored, Overrides(assignments=["noise.snr_db=0"]))):
        assert not one.noise
        assert one.audio_files == []


def test_seeds_take_the_files_of_a_folder_in_turn(scenario, tmp_path):
    (folder := tmp_path / "hums").mkdir()
    for hertz in (200, 400):
        soundfile.write(folder / f"{hertz}.WAV", 0.1 * np.sin(2 * np.pi * hertz * np.arange(16_400) / 8000), 8000)
    for other in ("notes.txt", "._200.wav"):
        (folder / other).write_text("not audio")
    noise = scenario("noise: hums").noise
    assert noise.files == [folder / "200.WAV", folder / "400.WAV"]
    beds = [noise_bed(noise, RATE, 0.05, seed).next(RATE) for seed in range(3)]
    assert [np.abs(np.fft.rfft(bed)).argmax() for bed in beds] == [200, 400, 200]


def test_a_folder_does_not_hide_a_clip_and_needs_audio(scenario, tmp_path):
    (tmp_path / "office").mkdir()
    assert scenario("noise: office").noise.files == [BUILTIN / "noise_clips/office.ogg"]
    with pytest.raises(InputError, match=r"s\.yaml:2: noise\.clip: the folder office holds no audio"):
        scenario("noise: office/")
    with pytest.raises(InputError, match=r"s\.yaml:2: .*Did you mean 'television'"):
        scenario("noise: tele")
    with pytest.raises(InputError) as refused:
        scenario("noise: {clip: [cafe, car]}")
    assert str(refused.value) == "s.yaml:2: noise.clip: expected one name, file or folder."
