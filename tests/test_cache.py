"""The cache of models, and downloads into it."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import huggingface_hub
import pytest

from voiceplay.cache import cached
from voiceplay.errors import ModelError
from voiceplay.models.hub import download


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("VOICEPLAY_CACHE", str(tmp_path))


def test_an_interrupted_build_leaves_nothing_usable_and_its_downloads_are_reused(tmp_path):
    def interrupted(folder, downloads):
        (downloads / "weights").write_text("whole")
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("models/m", interrupted)
    assert not (tmp_path / "models/m").exists()
    built = cached("models/m", lambda folder, downloads: (downloads / "weights").rename(folder / "weights"))
    assert [file.name for file in built.iterdir()] == ["weights"]
    assert not list(tmp_path.rglob("*.partial"))


def test_builders_that_race_build_once():
    builds = []
    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda _: cached("m", lambda *paths: builds.append(paths)), range(8)))
    assert len(builds) == len(folders) == 1


@pytest.mark.parametrize(("size", "words"), [(1_983, "2 kB"), (600_000, "600 kB"), (3_422_000_000, "3,422 MB")])
def test_a_download_announces_its_size(monkeypatch, tmp_path, capsys, size, words):
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda url: SimpleNamespace(size=size))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *names, local_dir: None)
    download("owner/model", ["config.json"], tmp_path)
    assert f"Downloading {words} from owner/model" in capsys.readouterr().err


def test_a_failed_download_is_one_line(monkeypatch, tmp_path):
    def offline(url):
        raise ConnectionError("No route.\nRequest 123")

    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", offline)
    with pytest.raises(ModelError, match=r"^Could not download owner/model: No route\. Check"):
        download("owner/model", ["config.json"], tmp_path)
