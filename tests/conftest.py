import os

import pytest
from scipy.ndimage import maximum_filter1d

from benchmarks.calls import save
from benchmarks.speech import active_rms, trim_frames
from voiceplay.audio.samples import MODEL_RATE
from voiceplay.demo.launch import usable_server
from voiceplay.lines.livekit_install import NoServerError
from voiceplay.lines.livekit_server import local_server
from voiceplay.models.piper import Piper, fetch_voice

_KEPT = ("VOICEPLAY_CACHE", "VOICEPLAY_CORPUS", "VOICEPLAY_REQUIRE_LIVEKIT")


@pytest.fixture(autouse=True)
def _no_settings_of_the_users(monkeypatch):
    for name in os.environ:
        if name.startswith(("VOICEPLAY_", "LIVEKIT_", "OPENAI_")) and name not in _KEPT:
            monkeypatch.delenv(name)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def program():
    try:
        return usable_server()
    except NoServerError as error:
        if os.environ.get("VOICEPLAY_REQUIRE_LIVEKIT"):
            raise
        pytest.skip(str(error))


@pytest.fixture
async def server(program):
    async with local_server(program) as running:
        yield running


def _without_long_pauses(speech):
    """Piper's pauses are random, and a timed agent would take a long one for the end of a turn."""
    frames = speech.reshape(-1, MODEL_RATE // 100)
    return frames[maximum_filter1d(abs(frames).max(axis=1), 21) > 0.06].ravel()


@pytest.fixture(scope="session")
def wav(tmp_path_factory):
    """Makes a file of a sentence, whose first and last samples are speech."""
    folder, voice, files = tmp_path_factory.mktemp("speech"), Piper(fetch_voice("en_US-john-medium")), {}

    def make(text, below_loudest_db=25):
        if (text, below_loudest_db) not in files:
            speech = trim_frames(voice.speak(text, MODEL_RATE), 10, below_loudest_db)
            files[text, below_loudest_db] = save(
                _without_long_pauses(speech * (0.07 / active_rms(speech))), folder / f"{len(files)}.wav"
            )
        return files[text, below_loudest_db]

    return make
