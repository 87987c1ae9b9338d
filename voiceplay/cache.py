"""The per-user cache of models, programs and synthesized speech."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


def cache_dir() -> Path:
    return Path(os.environ.get("VOICEPLAY_CACHE") or user_cache_path("voiceplay")).expanduser().absolute()


def cached(name: str, build: Callable[[Path, Path], None]) -> Path:
    """The cache folder `name`, which `build(folder, downloads)` fills the first time.

    The folder takes its name only once it is whole, so an interrupted build cannot poison the cache.
    `downloads` outlives an interruption, for the next try to reuse, and is deleted on success.
    """
    target = cache_dir() / name
    if target.is_dir():
        return target
    work = target.with_name(f"{target.name}.partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name(f"{target.name}.lock")):
        if not target.is_dir():
            folder, downloads = work / "built", work / "downloads"
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            downloads.mkdir(exist_ok=True)
            build(folder, downloads)
            folder.rename(target)
            shutil.rmtree(work)
    return target


def announce(message: str) -> None:
    """Tell the user about slow, one-time work."""
    print(message, file=sys.stderr, flush=True)
