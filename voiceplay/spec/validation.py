"""Checks files offline, for `voiceplay validate`."""

from collections.abc import Sequence
from pathlib import Path

from voiceplay.errors import InputError
from voiceplay.spec.document import SUFFIXES, read_document
from voiceplay.spec.model import canonical
from voiceplay.spec.pipeline import Pipeline
from voiceplay.spec.scenario import Persona, Scenario
from voiceplay.spec.settings import PROJECT_FILE, Overrides, check_project_file, load_plan

_NOT_OURS = ("pyproject.toml", "package.json", "package-lock.json", "node_modules")


def validate_paths(paths: Sequence[Path], overrides: Overrides) -> dict[Path, str | None]:
    """Each file, with what is wrong with it or None."""
    problems: dict[Path, str | None] = {}
    for path in paths:
        files = _files_in(path) if path.is_dir() else [path]
        if not files:
            problems[path] = f"{path}: the folder holds no YAML, JSON or TOML files. Check the path."
        for file in files:
            try:
                _validate(file, overrides)
                problems[file] = None
            except InputError as error:
                problems[file] = str(error)
    return problems


def _files_in(folder: Path) -> list[Path]:
    """Hidden folders, virtual environments, stored runs and schemas are left out."""
    if (folder / "run.json").exists() or (folder / "pyvenv.cfg").exists():
        return []
    files = []
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry.name.endswith(".schema.json") or entry.name in _NOT_OURS:
            continue
        if entry.is_dir() and not entry.is_symlink():
            files += _files_in(entry)
        elif entry.suffix.lower() in SUFFIXES:
            files.append(entry)
    return files


def _validate(file: Path, overrides: Overrides) -> None:
    """A file's kind comes from its name, its folder's name, or else its keys."""
    data = read_document(file)
    keys, folder = set(map(canonical, data)), file.absolute().parent.name
    other = not keys & Scenario.model_fields.keys() - {"name"}
    if file.name == PROJECT_FILE:
        check_project_file(file)
    elif folder == "personas" or (other and keys & Persona.model_fields.keys()):
        Persona.parse(data, f"{file}:1")
    elif folder == "pipelines" or (other and keys & Pipeline.model_fields.keys()):
        Pipeline.parse(data, f"{file}:1")
    else:
        load_plan(file, overrides)
