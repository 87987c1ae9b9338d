"""The base of every file format, and errors that give the file, the line and the nearest valid key."""

import difflib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from voiceplay.errors import InputError
from voiceplay.spec.document import Text

Item = TypeVar("Item")
MAX_PROBLEMS_SHOWN = 10


class MisplacedError(ValueError):
    """A problem that belongs on the line of one key or value."""

    def __init__(self, message: str, culprit: str) -> None:
        super().__init__(message)
        self.where: str = getattr(culprit, "where", "")


def canonical(name: str) -> str:
    """`Barge-in` and `barge in` both mean `barge_in`."""
    plain = re.sub(r"[-\s]+", "_", name.strip().lower())
    return name.like(plain) if isinstance(name, Text) else plain


def suggest(name: str, choices: Iterable[str]) -> str:
    valid = sorted(choices)
    prefixed = [choice for choice in valid if choice.startswith(name)]
    nearest = prefixed or difflib.get_close_matches(name, valid, n=1, cutoff=0.65)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Use one of: {', '.join(valid)}."


def canonical_keys(data: dict[Any, Any]) -> dict[Any, Any]:
    tidy = {}
    for key, value in data.items():
        if canonical(key) in tidy:
            raise MisplacedError(f"duplicate key '{key}'. Keep one.", key)
        tidy[canonical(key)] = value
    return tidy


def _existing_file(value: Any) -> Any:
    if not isinstance(value, Text):
        return value  # read back from a record, whose files may be gone
    if not value.is_file:
        raise ValueError(f"there is no file {value.path}. A path starts from the folder of the file it is in.")
    return value.path.absolute()


Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
File = Annotated[Path, BeforeValidator(_existing_file)]
OneOrMore = Annotated[list[Item], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]
Choice = Annotated[Item, BeforeValidator(lambda value: canonical(value) if isinstance(value, str) else value)]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    shorthand: ClassVar[str | None] = None
    """The key that a bare value stands for."""

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, data: Any) -> Any:
        if cls.shorthand and isinstance(data, str | list):
            return {cls.shorthand: data}
        if not isinstance(data, dict):
            return data
        data = canonical_keys(data)
        for key in data:
            if key not in cls.model_fields:
                fix = suggest(key, cls.model_fields)
                if fix.startswith("Use") and (data[key] is None or (cls.shorthand and len(data) == 1)):
                    fix += " Put quotes round text that has a colon or a comma."
                raise MisplacedError(f"unknown key '{key}'. {fix}", key)
        return {key: value for key, value in data.items() if value is not None}

    @classmethod
    def parse(cls, data: dict[Any, Any], name: str) -> Self:
        """Validate what `read_document` gave. `name` places a problem that has no line of its own."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            problems = [_describe(problem, data, name) for problem in error.errors()[:MAX_PROBLEMS_SHOWN]]
            raise InputError("\n".join(dict.fromkeys(problems))) from None


def _describe(problem: ErrorDetails, data: Any, where: str) -> str:
    path = ""
    for step in problem["loc"]:
        if isinstance(data, list) and isinstance(step, int):
            data, path = data[step], f"{path}[{step + 1}]"
            first = next(iter(data), None) if isinstance(data, dict) else data
            where = getattr(first, "where", where)
        elif isinstance(data, dict) and isinstance(step, str):
            key = next((key for key in data if canonical(key) == canonical(step)), step)
            data, path, where = data.get(key), f"{path}.{step}", getattr(key, "where", where)
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, ValueError):
        message, where = str(cause), getattr(cause, "where", "") or where
    elif problem["type"] == "missing":
        message = "this key is required."
    elif problem["type"] in ("model_type", "dict_type"):
        message = "expected keys with values."
    elif problem["type"] == "string_type":
        message = "expected text. Put quotes round text that has a colon or starts with a bracket."
    else:
        quotable = isinstance(data, str) and not re.search(r"[@?]|://", data)
        message = problem["msg"].replace("Input should", "should") + (f", not '{data[:60]}'." if quotable else ".")
    return f"{where}: {path.lstrip('.')}: {message}" if path else f"{where}: {message}"
