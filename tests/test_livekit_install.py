"""Getting livekit-server, with a stand-in for Go and a mock of the release host on loopback."""

import hashlib
import io
import os
import platform
import shutil
import subprocess
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from voiceplay.lines.livekit_install import GO_PACKAGE, VERSION, NoServerError, fetch_server, go_environment

REAL_GO = shutil.which("go")
LINUX_ARCHIVE = f"livekit_{VERSION}_linux_amd64.tar.gz"


class Releases:
    def __init__(self, folder: Path):
        self.folder = folder / f"v{VERSION}"
        self.folder.mkdir(parents=True)
        self.requests = requests = []

        class Handler(SimpleHTTPRequestHandler):
            def log_message(self, *_):
                requests.append(self.path)

        self.server = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def publish(self, name=LINUX_ARCHIVE, member="livekit-server") -> Path:
        archive, content = self.folder / name, b"released"
        if name.endswith(".zip"):
            with zipfile.ZipFile(archive, "w") as zipped:
                zipped.writestr(member, content)
        else:
            with tarfile.open(archive, "w:gz") as tarred:
                info = tarfile.TarInfo(member)
                info.size = len(content)
                tarred.addfile(info, io.BytesIO(content))
        checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
        (self.folder / "checksums.txt").write_text(f"{'0' * 64}  other.zip\n{checksum}  {name}\n")
        return archive


@pytest.fixture
def releases(tmp_path):
    mock = Releases(tmp_path / "releases")
    threading.Thread(target=mock.server.serve_forever, args=(0.01,), daemon=True).start()
    yield mock
    mock.server.shutdown()
    mock.server.server_close()


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("VOICEPLAY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    pretend(monkeypatch, "Linux", "x86_64")


def pretend(monkeypatch, system, machine):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)


def put_on_path(name: str, script: str) -> Path:
    program = Path(os.environ["PATH"], name)
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    return program


def refusal(releases) -> str:
    with pytest.raises(NoServerError) as caught:
        fetch_server(releases.url)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_a_server_on_the_path_comes_first(releases):
    put_on_path("go", "exit 1")
    installed = put_on_path("livekit-server", "")
    assert fetch_server(releases.url) == installed
    assert not releases.requests


def test_go_builds_the_pinned_version_once(releases, capsys):
    put_on_path("go", 'echo "$@" > "$GOBIN/server"')
    program = fetch_server(releases.url)
    assert program.name == "livekit-server"
    assert program.read_text().split() == ["install", "-v", GO_PACKAGE]
    assert "75 MB" in capsys.readouterr().err
    put_on_path("go", "exit 1")
    assert fetch_server(releases.url) == program
    assert not releases.requests
    assert capsys.readouterr() == ("", "")


@pytest.mark.skipif(not REAL_GO, reason="needs Go")
def test_go_runs_with_its_telemetry_off(tmp_path):
    command = [REAL_GO, "env", "GOTELEMETRY"]
    mode = subprocess.check_output(command, env=go_environment(tmp_path), cwd=tmp_path, text=True)
    assert mode.strip() in ("off", "")  # Go before 1.23 has none


@pytest.mark.parametrize(
    ("system", "machine", "archive", "member"),
    [
        ("Linux", "x86_64", "linux_amd64.tar.gz", "livekit-server"),
        ("Linux", "aarch64", "linux_arm64.tar.gz", "livekit-server"),
        ("Windows", "AMD64", "windows_amd64.zip", "livekit-server.exe"),
    ],
)
def test_the_release_is_downloaded_once(releases, monkeypatch, capsys, system, machine, archive, member):
    pretend(monkeypatch, system, machine)
    releases.publish(f"livekit_{VERSION}_{archive}", member)
    program = fetch_server(releases.url)
    assert (program.name, program.read_bytes()) == (member, b"released")
    assert os.access(program, os.X_OK)
    out, err = capsys.readouterr()
    assert not out
    assert "MB" in err
    releases.requests.clear()
    assert fetch_server(releases.url) == program
    assert not releases.requests


def test_the_release_is_used_when_go_fails(releases):
    put_on_path("go", "exit 1")
    releases.publish()
    assert fetch_server(releases.url).read_bytes() == b"released"


def test_a_damaged_download_is_refused_and_does_not_poison_the_cache(releases):
    archive = releases.publish()
    archive.write_bytes(archive.read_bytes()[:-10])
    assert "did not match its checksum" in refusal(releases)
    releases.publish()
    assert fetch_server(releases.url).read_bytes() == b"released"


def test_an_archive_without_a_checksum_is_refused(releases):
    releases.publish()
    (releases.folder / "checksums.txt").write_text("<html>Sign in to the network</html>")
    assert "no checksum" in refusal(releases)


def test_an_archive_without_the_program_is_refused(releases):
    releases.publish(member="LICENSE")
    assert "holds no livekit-server" in refusal(releases)


def test_the_error_names_both_causes_and_the_fix(releases):
    put_on_path("go", "echo 'go: downloading a v1'; echo 'go: requires go >= 1.26' >&2; exit 1")
    message = refusal(releases)
    assert "(go: requires go >= 1.26)" in message
    assert "404" in message
    assert "voiceplay install" in message


def test_macos_is_sent_to_homebrew(releases, monkeypatch):
    pretend(monkeypatch, "Darwin", "arm64")
    assert "brew install livekit" in refusal(releases)
    assert not releases.requests


def test_a_cache_that_cannot_be_written_is_named(releases, tmp_path):
    (tmp_path / "cache").write_text("a file, not a folder")
    assert "VOICEPLAY_CACHE" in refusal(releases)
