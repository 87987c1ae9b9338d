"""Mock tools: what voiceplay answers when the agent calls one."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator, field_validator, model_validator

from voiceplay.spec.agent import STAND_IN, is_url, public_address, secrets_in, sendable, typed, with_variables
from voiceplay.spec.document import Text, read_document
from voiceplay.spec.library import TOOLS
from voiceplay.spec.model import MisplacedError, Model, OneOrMore, Words, canonical
from voiceplay.spec.templates import check_templates


class Forward(Model):
    shorthand = "url"

    url: Words
    headers: dict[str, str] = {}
    timeout_s: float = Field(8, gt=0, le=600)

    @field_validator("url")
    @classmethod
    def _is_http(cls, url: str) -> str:
        # No message quotes the URL: there is no telling where the secret is in one that does not parse.
        has_scheme = url.lower().startswith(("http://", "https://"))
        if not STAND_IN.match(url) and not (has_scheme and (is_url(url) or STAND_IN.search(url))):
            raise ValueError("expected an http:// or https:// URL, as in http://localhost:8000/orders.")
        return url

    @field_validator("headers", mode="before")
    @classmethod
    def _can_be_sent(cls, headers: Any) -> Any:
        return sendable(headers)

    def resolved(self, tool: str) -> "Forward":
        """With each `${NAME}` replaced from the environment."""
        owner = f"The settings of the tool {tool}"
        headers = {name: with_variables(value, owner) for name, value in self.headers.items()}
        filled = {"url": with_variables(self.url, owner), "headers": headers}
        return Forward.parse(self.model_dump() | filled, f"tool {tool}")


class Reply(Model):
    result: Any = None
    error: Words | None = None
    status: int = Field(500, ge=400, le=599)
    """The HTTP status of an `error`."""
    delay_ms: float | None = Field(None, ge=0, le=600_000)

    @field_validator("result", mode="before")
    @classmethod
    def _keep_types(cls, result: Any) -> Any:
        check_templates(result)
        return typed(result)

    @field_validator("error", mode="before")
    @classmethod
    def _compiles(cls, error: Any) -> Any:
        check_templates(error)
        return error

    @model_validator(mode="after")
    def _has_one_answer(self) -> Self:
        kinds = [kind for kind in ("result", "error", "forward") if kind in type(self).model_fields]
        if sum(getattr(self, kind) is not None for kind in kinds) != 1:
            purpose = ", for the calls that no case matches" if dict(self).get("cases") else ""
            raise ValueError(f"give exactly one of {', '.join(f'`{kind}`' for kind in kinds)}{purpose}.")
        if self.status != 500 and not self.error:
            raise ValueError("`status` is the HTTP status of an `error`. An order's status goes inside `result`.")
        return self


class Case(Reply):
    when: dict[str, Any] = Field(min_length=1)


class MockTool(Reply):
    name: str
    description: str = ""
    parameters: dict[str, Any] = {"type": "object", "properties": {}}
    cases: OneOrMore[Case] = []
    forward: Forward | None = None

    @field_validator("name")
    @classmethod
    def _is_a_name(cls, name: str) -> str:
        if not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
            raise ValueError("a tool's name is up to 64 letters, digits, _ and -, as in lookup_order.")
        return name

    @field_validator("parameters", mode="before")
    @classmethod
    def _is_a_schema(cls, schema: Any) -> Any:
        if not isinstance(schema, dict):
            return schema
        describes = not schema or schema.keys() & {"type", "properties", "required"}
        if not describes or schema.get("type", "object") != "object":
            raise ValueError("expected a JSON schema, as in {type: object, properties: {id: {type: string}}}.")
        if not isinstance(schema.get("properties", {}), dict):
            raise ValueError("`properties` holds each argument's name with its schema.")
        required = schema.get("required", [])
        if not isinstance(required, list) or not all(isinstance(name, str) for name in required):
            raise ValueError("`required` is a list of names, as in [id].")
        return {"type": "object", "properties": {}} | typed(schema)

    def public(self) -> Self:
        """Without the parts that can hold a secret."""
        if not self.forward:
            return self
        forward = self.forward.model_copy(update={"url": public_address(self.forward.url), "headers": {}})
        return self.model_copy(update={"forward": forward})

    def secrets(self) -> set[str]:
        """What must never be written down, even if the handler echoes it."""
        if not self.forward:
            return set()
        real = self.forward.resolved(self.name)
        return secrets_in([self.forward.url, *self.forward.headers.values()], real.url, real.headers)


class ToolFile(Model):
    tools: OneOrMore[MockTool] = Field(min_length=1)

    @field_validator("tools", mode="wrap")
    @classmethod
    def _stands_alone(cls, entries: Any, parse: ValidatorFunctionWrapHandler) -> Any:
        for entry in _listed(entries):
            if isinstance(entry, str):
                raise MisplacedError("a tool file cannot name another. List both in the scenario.", entry)
        return _inlined(entries, parse)


def is_tool_file(data: dict[Any, Any]) -> bool:
    return set(map(canonical, data)) == {"tools"}


def check_tool_file(path: Path) -> list[MockTool]:
    """The file's tools. Raises `InputError`."""
    return ToolFile.parse(read_document(path), f"{path}:1").tools


def _listed(entries: Any) -> list[Any]:
    return entries if isinstance(entries, list) else [entries]


def _inlined(entries: Any, parse: ValidatorFunctionWrapHandler) -> list[MockTool]:
    """With each file replaced by its tools, less those that the scenario defines itself."""
    entries = _listed(entries)
    # A stand-in holds each file's place, so that a problem is reported at the entry that has it.
    parsed = parse([{"name": "file", "result": ""} if isinstance(entry, str) else entry for entry in entries])
    own: dict[str, MockTool] = {}
    for entry, tool in zip(entries, parsed, strict=True):
        if not isinstance(entry, str) and own.setdefault(tool.name, tool) is not tool:
            place = next(iter(entry)) if isinstance(entry, dict) else ""
            raise MisplacedError(f"two tools are named '{tool.name}'. Keep one, and branch with `cases`.", place)
    shared: dict[str, MockTool] = {}
    for name in (entry for entry in entries if isinstance(entry, str)):
        for tool in check_tool_file(TOOLS.find(name if isinstance(name, Text) else Text(name)).path):
            if shared.setdefault(tool.name, tool) != tool and tool.name not in own:
                raise MisplacedError(f"two tool files define '{tool.name}'. Keep one, or define it here.", name)
    return list((shared | own).values())


MockTools = Annotated[
    list[MockTool], WrapValidator(_inlined, json_schema_input_type=list[MockTool | str] | MockTool | str)
]
