"""What a sweep varies, as it is typed on the command line."""

import itertools
import math
import re
from collections.abc import Sequence

from pydantic import BaseModel

from voiceplay.errors import InputError
from voiceplay.spec.agent import public_address
from voiceplay.spec.model import canonical

MAX_CELLS = 1000
_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)"
_RANGE = re.compile(rf"\s*({_NUMBER})\s*\.\.\s*({_NUMBER})\s*")
_TOKEN = re.compile(r'"[^"]*"|[][{},]|[^][{},"]+|"')
_FIXED = re.compile(r"(seed|out|enabled|agent\.(headers|metadata))\b")


class Range(BaseModel):
    key: str
    low: float
    high: float
    whole_numbers: bool = False


class Design(BaseModel):
    vary: dict[str, list[str]] = {}
    limit: Range | None = None

    @property
    def cells(self) -> list[dict[str, str]]:
        return [dict(zip(self.vary, values, strict=True)) for values in itertools.product(*self.vary.values())]

    def public(self) -> "Design":
        return self.model_copy(update={"vary": {key: list(map(label, own)) for key, own in self.vary.items()}})


def label(value: str) -> str:
    """A value as it is written down."""
    return public_address(value) if "://" in value else value


def read_design(vary: Sequence[str], find_limit: str | None) -> Design:
    sides, limit = [], None
    for key, written in (_split(flag, "--vary", "noise.snr_db=20,10,0") for flag in vary):
        if _RANGE.fullmatch(written):
            raise InputError(f"--vary {key}: a range is for --find-limit.", "List the values, with commas between.")
        sides.append((key, split_values(written)))
    if find_limit:
        key, written = _split(find_limit, "--find-limit", "noise.snr_db=-5..30")
        if not (found := _RANGE.fullmatch(written)):
            raise InputError(f"--find-limit {key}: expected two numbers.", f"For example: {key}=-5..30")
        limit = key, float(found[1]), float(found[2])
    return new_design(sides, limit)


def new_design(vary: Sequence[tuple[str, Sequence[str]]], limit: tuple[str, float, float] | None) -> Design:
    keys = [canonical(key) for key, _ in vary] + ([canonical(limit[0])] if limit else [])
    if not keys:
        raise InputError("There is nothing to sweep.", "Give --vary KEY=A,B or --find-limit KEY=LOW..HIGH.")
    for key in keys:
        if _FIXED.match(key):
            raise InputError(
                f"A sweep cannot vary {key}.", "Use --repeat for seeds, and --set for what stays the same."
            )
        if keys.count(key) > 1:
            raise InputError(f"{key} is swept twice.", "Give each key once, with all its values.")
    design = Design(vary={canonical(key): list(dict.fromkeys(values)) for key, values in vary})
    for key, values in design.vary.items():
        if not values:
            raise InputError(f"--vary {key}: there are no values.", "List them, with commas between.")
        if len(set(map(label, values))) < len(values):
            raise InputError(f"--vary {key}: two URLs differ only in a part that is not stored.", "Use ${VARIABLES}.")
    if limit:
        if not 0 < abs(limit[1] - limit[2]) < math.inf:
            raise InputError(f"--find-limit {keys[-1]}: the range is empty.", "Give two different numbers.")
        design.limit = Range(key=keys[-1], low=min(limit[1:]), high=max(limit[1:]))
    if (count := math.prod(map(len, design.vary.values()))) > MAX_CELLS:
        raise InputError(f"That grid has {count:,} cells, and the limit is {MAX_CELLS:,}.", "Give fewer values.")
    return design


def split_values(written: str) -> list[str]:
    """At each comma that is outside double quotes and brackets."""
    values, depth = [""], 0
    for token in _TOKEN.findall(written):
        depth += (token in "[{") - (token in "]}")
        if token == "," and depth <= 0:
            values.append("")
        else:
            values[-1] += token
    stripped = (value.strip() for value in values)
    return [value[1:-1] if re.fullmatch(r'"[^"]*"', value) else value for value in stripped if value]


def _split(flag: str, name: str, example: str) -> tuple[str, str]:
    key, equals, written = flag.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{name}: expected a key, = and values.", f"For example: {name} {example}")
    return key, written
