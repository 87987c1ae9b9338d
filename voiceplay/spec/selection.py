"""Chooses a suite's scenarios: by path, keyword and tag."""

import ast
import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from voiceplay.errors import InputError
from voiceplay.spec.kinds import files_in, kind_of
from voiceplay.spec.model import canonical
from voiceplay.spec.settings import Overrides, Plan, load_plan, scenario_path

DEFAULT_FOLDER = Path("scenarios")
_OPERATOR = re.compile(r"([()]|(?<![^\s()])(?:and|or|not)(?![^\s()]))")


@dataclass(frozen=True)
class Filter:
    keywords: str | None = None
    tags: Sequence[str] = ()
    """A scenario needs any one of them."""
    skip_tags: Sequence[str] = ()

    def chosen(self, plans: Sequence[Plan]) -> list[Plan]:
        matches = keyword_matcher(self.keywords) if self.keywords and self.keywords.strip() else None
        wanted, unwanted = _tag_set(self.tags), _tag_set(self.skip_tags)
        chosen = []
        for plan in plans:
            tags = set(map(canonical, plan.scenario.tags))
            named = not matches or matches([plan.id, plan.scenario.name, *tags])
            if named and (tags & wanted or not wanted) and not tags & unwanted:
                chosen.append(plan)
        if not chosen:
            known = sorted({tag for plan in plans for tag in plan.scenario.tags})
            raise InputError("No scenario matches.", f"Check -k and --tag. The tags are: {', '.join(known) or 'none'}.")
        return chosen


def _tag_set(tags: Sequence[str]) -> set[str]:
    return {canonical(tag) for listed in tags for tag in listed.split(",") if tag.strip()}


def keyword_matcher(expression: str) -> Callable[[Sequence[str]], bool]:
    """Phrases joined by `and`, `or`, `not` and brackets. A phrase matches any name that holds it."""
    parts = [part.strip() for part in _OPERATOR.split(expression) if part.strip()]
    source = " ".join(part if _OPERATOR.fullmatch(part) else f"_{place}" for place, part in enumerate(parts))

    def holds(node: ast.expr, names: Sequence[str]) -> bool:
        match node:
            case ast.BoolOp(op, values):
                return (all if isinstance(op, ast.And) else any)([holds(value, names) for value in values])
            case ast.UnaryOp(_, operand):
                return not holds(operand, names)
            case ast.Name(name):
                return any(canonical(parts[int(name[1:])]) in canonical(one) for one in names)
        raise SyntaxError

    try:
        tree = ast.parse(source, mode="eval").body
        holds(tree, [])
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError(f"-k: cannot read '{expression}'.", "For example: -k 'refund and not slow'") from None
    return lambda names: holds(tree, names)


def scenario_files(paths: Sequence[str | Path]) -> dict[str, Path]:
    """By id, which is the file's stem, or its path where two files share a stem."""
    if not paths and not DEFAULT_FOLDER.is_dir():
        raise InputError("There is no scenarios folder here.", "Name files or folders, or run `voiceplay init`.")
    files: dict[Path, Path] = {}
    for path in map(Path, paths or [DEFAULT_FOLDER]):
        found = [file for file in files_in(path) if _is_scenario(file)] if path.is_dir() else [scenario_path(path)]
        if not found:
            raise InputError(f"{path}: the folder holds no scenarios.", "Check the path.")
        for file in found:
            files.setdefault(file.resolve(), file)
    stems = Counter(file.stem for file in files.values())
    root = os.path.commonpath([real.parent for real in files])
    return {
        file.stem if stems[file.stem] == 1 else real.relative_to(root).as_posix(): file for real, file in files.items()
    }


def _is_scenario(file: Path) -> bool:
    try:
        return kind_of(file) == "scenario"
    except InputError:
        return True  # loading it gives the error, beside those of the other files


def load_plans(files: Mapping[str, Path], overrides: Overrides) -> list[Plan]:
    """Raises one error for all the files that are wrong."""
    plans, problems = [], []
    for name, file in files.items():
        try:
            plans.append(replace(load_plan(file, overrides), id=name))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))
    return plans
