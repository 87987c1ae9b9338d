"""Downloads from the Hugging Face hub."""

import math
from collections.abc import Sequence
from pathlib import Path

from voiceplay.cache import announce
from voiceplay.errors import ModelError


def download(repo: str, files: Sequence[str], folder: Path) -> None:
    """Fetch these files into `folder`, with each one's size and progress on stderr."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        size = sum(get_hf_file_metadata(hf_hub_url(repo, name)).size or 0 for name in files)
        announce(f"Downloading {_in_words(size)} from {repo}, once.")
        for name in files:
            hf_hub_download(repo, name, local_dir=folder)
    except Exception as error:  # the hub lets its HTTP client's errors through, and has changed clients
        raise ModelError(
            f"Could not download {repo}: {str(error).strip().partition(chr(10))[0]}",
            "Check the model's name and the network, or run `voiceplay install` where there is one.",
        ) from error


def _in_words(size: int) -> str:
    return f"{size / 1e6:,.0f} MB" if size >= 1e6 else f"{math.ceil(size / 1e3)} kB"
