"""Checks files offline, for `voiceplay validate`."""

from collections.abc import Sequence
from pathlib import Path

from voiceplay.errors import InputError
from voiceplay.spec.agent import CHAT_PREFIX
from voiceplay.spec.casting import check_voice
from voiceplay.spec.document import read_document
from voiceplay.spec.kinds import files_in, kind_of
from voiceplay.spec.model import Model
from voiceplay.spec.persona import Persona
from voiceplay.spec.pipeline import Pipeline
from voiceplay.spec.rubric import Rubric
from voiceplay.spec.settings import Overrides, check_project_file, load_plan
from voiceplay.spec.tools import ToolFile

_MODELS: dict[str, type[Model]] = {"persona": Persona, "pipeline": Pipeline, "rubric": Rubric, "tools": ToolFile}


def validate_paths(paths: Sequence[Path], overrides: Overrides) -> dict[Path, str | None]:
    """Each file, with what is wrong with it or None."""
    problems: dict[Path, str | None] = {}
    for path in paths:
        files = files_in(path) if path.is_dir() else [path]
        if not files:
            problems[path] = f"{path}: the folder holds no YAML, JSON or TOML files. Check the path."
        for file in files:
            try:
                _validate(file, overrides)
                problems[file] = None
            except InputError as error:
                problems[file] = str(error)
    return problems


def _validate(file: Path, overrides: Overrides) -> None:
    match kind_of(file):
        case "project":
            check_project_file(file)
        case "scenario":
            plan = load_plan(file, overrides)
            try:
                if not (plan.scenario.agent.address or "").startswith(CHAT_PREFIX):
                    check_voice(plan.settings.pipeline, plan.scenario)
            except InputError as error:
                raise InputError(f"{file}: {error}") from None
        case kind:
            _MODELS[kind].parse(read_document(file), f"{file}:1")
