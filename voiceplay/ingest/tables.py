"""Reads a list of rows from JSONL, JSON, YAML or CSV."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from voiceplay.errors import InputError
from voiceplay.ingest.files import json_lines, parse_json, read_whole
from voiceplay.spec.document import parse_yaml
from voiceplay.spec.model import canonical

_SHEETS = (".csv", ".tsv", ".txt")
SUFFIXES = (".jsonl", ".json", ".yaml", ".yml", *_SHEETS)


def read_rows(path: Path, key: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's place and its values that are not blank. Every row has `key`, which is how a header is found."""
    for where, row in _rows(path, key):
        if not isinstance(row, dict):
            raise InputError(f"{where}: expected keys with values.", f"Give each row a `{key}`.")
        names = [canonical(name) for name in row]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"{where}: duplicate key '{twice[0]}'.", "Keep one.")
        values = (value.strip() if isinstance(value, str) else value for value in row.values())
        if filled := {name: value for name, value in zip(names, values, strict=True) if value not in (None, "")}:
            yield where, filled


def _rows(path: Path, key: str) -> Iterator[tuple[str, Any]]:
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise InputError(f"{path}: voiceplay cannot read this kind of file.", f"Use one of: {', '.join(SUFFIXES)}.")
    text = read_whole(path)
    if suffix == ".jsonl":
        yield from json_lines(text, path)
    elif suffix in _SHEETS:
        yield from _csv_rows(text, path, key)
    else:
        data = parse_json(text, path) if suffix == ".json" else parse_yaml(text.encode(), str(path), path.parent)
        if isinstance(data, dict) and key not in map(canonical, data):
            lists = [value for value in data.values() if isinstance(value, list)]
            data = lists[0] if len(data) == len(lists) == 1 else data
        for number, row in enumerate(data if isinstance(data, list) else [data] if data else [], 1):
            first = next(iter(row), None) if isinstance(row, dict) else row
            yield getattr(first, "where", f"{path}: row {number}"), row


def _csv_rows(text: str, path: Path, key: str) -> Iterator[tuple[str, dict[str, str]]]:
    """The header is the first line that names `key` and something else, under whichever separator makes it so."""
    lines = io.StringIO(text).readlines()
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # a cell may hold a whole transcript
    headers = (
        (start, separator, names)
        for start, line in enumerate(lines)
        for separator in ",;\t|"
        if key in (names := _names(next(csv.reader([line], delimiter=separator, skipinitialspace=True))))
        and len(names) > 1
    )
    if not (header := next(headers, None)):
        raise InputError(f"{path}: no line names a `{key}` column.", f"Start with a header, such as `call,{key}`.")
    start, separator, names = header
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path}:{start + 1}: two columns are named '{twice[0]}'.", "Keep one.")
    for where, cells in _cells(lines, start, separator, path):
        if any(cell.strip() for cell in cells[len(names) :]):
            raise InputError(f"{where}: the row is longer than the header.", f"Quote text that has a '{separator}'.")
        if _names(cells) != names:
            yield where, {name: cell for name, cell in zip(names, cells, strict=False) if name}


def _cells(lines: list[str], start: int, separator: str, path: Path) -> Iterator[tuple[str, list[str]]]:
    """Read strictly, or a quote that is never closed would silently swallow every row after it."""
    reader, line = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True), start + 1
    try:
        for cells in reader:
            yield f"{path}:{line}", cells
            line = start + reader.line_num + 1
    except csv.Error:
        fix = 'Put the whole cell in quotes, and write a quote inside it as "".'
        raise InputError(f"{path}:{line}: a cell starts with a quote and does not end with one.", fix) from None


def _names(cells: list[str]) -> list[str]:
    return [canonical(cell) for cell in cells]
