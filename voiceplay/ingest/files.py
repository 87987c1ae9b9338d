"""Reads data files, which may be far larger than a scenario, with errors that give the line."""

import json
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from voiceplay.errors import InputError


def read_whole(path: Path) -> str:
    """Excel's "Unicode Text" and PowerShell's `>` are UTF-16."""
    try:
        data = path.read_bytes()
        encoding = "utf-16" if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"
        return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.", "Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: the file is not UTF-8 text.", "Save it as UTF-8.") from error


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        fix = "A .json file holds one value, and a .jsonl file one on each line."
        raise InputError(f"{path}:{first_line + error.lineno - 1}: this is not JSON: {error.msg}.", fix) from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}:{first_line}: a value is too deep or too long.", "Check the file.") from None


def json_lines(text: str, path: Path) -> Iterator[tuple[str, Any]]:
    """Each line's place and value."""
    for number, line in enumerate(text.split("\n"), 1):  # `splitlines` would also split inside a string
        if line.strip():
            yield f"{path}:{number}", parse_json(line, path, number)
