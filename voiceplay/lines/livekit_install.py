"""Finds `livekit-server`, or gets it once: built with Go, or else from the official release."""

import hashlib
import os
import platform
import shutil
import subprocess
import tarfile
import zipfile
from collections import deque
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from rich.console import Console
from rich.progress import wrap_file

from voiceplay.cache import announce, cache_dir, cached
from voiceplay.errors import VoiceplayError

VERSION = "1.13.5"  # not every version can be built by `go install`: some have `replace` lines
GO_PACKAGE = f"github.com/livekit/livekit-server/cmd/server@v{VERSION}"
RELEASES_URL = "https://github.com/livekit/livekit/releases/download"
NETWORK_TIMEOUT_S = 20

_CPUS = {"x86_64": "amd64", "amd64": "amd64", "aarch64": "arm64", "arm64": "arm64", "armv7l": "armv7"}
_ARCHIVES = {"Linux": "tar.gz", "Windows": "zip"}


class NoServerError(VoiceplayError):
    """There is no `livekit-server` on this machine, and none could be fetched."""


class _DeadEnd(Exception):
    """One way of getting the server failed. The text is a clause that says why."""


def fetch_server(releases_url: str = RELEASES_URL) -> Path:
    """The server program. It needs the network only if there is none on the PATH or in the cache."""
    if installed := shutil.which("livekit-server"):
        return Path(installed).absolute()
    name = _executable("livekit-server")

    def build(folder: Path, downloads: Path) -> None:
        try:
            _build_with_go(folder / name, downloads)
        except _DeadEnd as no_go:
            try:
                _download_release(releases_url, folder / name, downloads)
            except _DeadEnd as no_release:
                cause = f"Could not get livekit-server: {no_go}, and {no_release}."
                raise NoServerError(" ".join(cause.split()), _fix()) from no_release

    try:
        return cached(f"programs/livekit-server-{VERSION}", build) / name
    except OSError as error:
        raise NoServerError(
            f"Could not put livekit-server in {cache_dir()}: {error.strerror or error}.",
            "Set VOICEPLAY_CACHE to a writable folder with free space.",
        ) from error


def _executable(name: str) -> str:
    return f"{name}.exe" if platform.system() == "Windows" else name


def _fix() -> str:
    if platform.system() == "Darwin":
        return "Run `brew install livekit`."
    return "Put livekit-server on the PATH, or run `voiceplay install` with a network and Go 1.26 or later."


def _build_with_go(program: Path, scratch: Path) -> None:
    go = shutil.which("go")
    if not go:
        raise _DeadEnd("Go is not on the PATH")
    announce(f"Building livekit-server {VERSION} (75 MB) with Go, once. It takes a minute or two.")
    last_lines: deque[str] = deque(maxlen=2)  # Go gives the step that failed, then why
    try:
        with (
            Console(stderr=True).status("Starting Go") as status,
            subprocess.Popen(
                [go, "install", "-v", GO_PACKAGE],
                cwd=scratch,
                env=go_environment(scratch),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            ) as process,
        ):
            assert process.stdout
            modules = packages = 0
            for line in process.stdout:
                if line.startswith("go: downloading"):
                    modules += 1
                elif len(line.split()) == 1:
                    packages += 1
                else:
                    last_lines.append(line.strip())
                    continue
                progress = f"{modules} modules downloaded, {packages} packages compiled"
                status.update(progress)
                if not status.console.is_terminal and (modules + packages) % 100 == 0:
                    announce(progress)
    except OSError as error:
        raise _DeadEnd(f"Go could not be run ({error})") from error
    if process.returncode:
        raise _DeadEnd(f"`go install` failed ({' '.join(last_lines) or f'exit code {process.returncode}'})")
    (scratch / _executable("server")).rename(program)


def go_environment(scratch: Path) -> dict[str, str]:
    """The user's Go settings, but building for this machine, into `scratch`, with telemetry off.

    GOTELEMETRY is read-only, and `go telemetry off` would change the user's own setting for good.
    TEST_TELEMETRY_DIR is the only switch for a single run.
    """
    telemetry = scratch / "telemetry"
    telemetry.mkdir(exist_ok=True)
    (telemetry / "mode").write_text("off")
    kept = {name: value for name, value in os.environ.items() if name not in ("GOOS", "GOARCH")}
    return kept | {"GOBIN": str(scratch), "TEST_TELEMETRY_DIR": str(telemetry)}


def _download_release(releases_url: str, program: Path, downloads: Path) -> None:
    system, machine = platform.system(), platform.machine()
    cpu = _CPUS.get(machine.lower())
    if system not in _ARCHIVES or not cpu:
        raise _DeadEnd(f"there is no release for {'macOS' if system == 'Darwin' else system} on {machine}")
    archive = downloads / f"livekit_{VERSION}_{system.lower()}_{cpu}.{_ARCHIVES[system]}"
    release_url = f"{releases_url}/v{VERSION}"
    try:
        expected = _published_checksum(f"{release_url}/checksums.txt", archive.name)
        _download(f"{release_url}/{archive.name}", archive)
    except (OSError, HTTPException) as error:
        raise _DeadEnd(f"the release could not be downloaded ({error})") from error
    if hashlib.sha256(archive.read_bytes()).hexdigest() != expected:
        archive.unlink()
        raise _DeadEnd(f"{archive.name} did not match its checksum")
    try:
        program.write_bytes(_read_member(archive, program.name))
    except (KeyError, tarfile.TarError, zipfile.BadZipFile) as error:
        raise _DeadEnd(f"{archive.name} holds no {program.name}") from error
    program.chmod(0o755)


def _published_checksum(url: str, name: str) -> str:
    with urlopen(url, timeout=NETWORK_TIMEOUT_S) as response:
        listing: str = response.read().decode(errors="replace")
    for line in listing.splitlines():
        checksum, _, listed = line.partition(" ")
        if listed.strip() == name:
            return checksum
    raise _DeadEnd(f"the release has no checksum for {name}")


def _download(url: str, path: Path) -> None:
    with urlopen(url, timeout=NETWORK_TIMEOUT_S) as response, path.open("wb") as file:
        size = int(response.headers.get("Content-Length", 0))
        announce(f"Downloading livekit-server {VERSION}{f' ({size / 1e6:,.0f} MB)' if size else ''}, once.")
        with wrap_file(response, size, description=path.name, console=Console(stderr=True)) as watched:
            shutil.copyfileobj(watched, file)


def _read_member(archive: Path, name: str) -> bytes:
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            return zipped.read(name)
    with tarfile.open(archive) as tarred:
        if member := tarred.extractfile(name):
            return member.read()
    raise KeyError(name)
