"""The agent to call, and how to reach it."""

import json
import os
import re
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from voiceplay.errors import InputError
from voiceplay.spec.document import Text
from voiceplay.spec.model import MisplacedError, Model, Words

VARIABLE = re.compile(r"\$\{(\w+)\}")
STAND_IN = re.compile(r"\$\{\w+\}|\[secret\]")  # in a file, and in a record
_JSON_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")
CHAT_PREFIX = "chat+"
ADDRESSES = "demo, livekit, livekit:AGENT_NAME, or a ws://, wss://, chat+http:// or chat+https:// URL"
_URLS = ("ws", "wss", "chat+http", "chat+https")


class Agent(Model):
    shorthand = "address"

    address: Words | None = None
    metadata: str | dict[str, Any] = ""
    headers: dict[str, str] = {}
    sample_rate: int = Field(16_000, ge=8_000, le=48_000, multiple_of=50)
    speaks_first: bool | None = None
    reports_tools: bool = False
    version: Words | None = None
    """A label for the results, such as a commit."""
    tools_port: int = Field(0, ge=0, le=65535)
    """Where the mock tools listen. 0 takes any free port."""
    paid: bool = False
    """Each call costs money, so none is tried again unless --retries asks for it."""
    text: "Agent | None" = None
    """The same agent as a chat endpoint, for --diagnose."""

    @field_validator("address")
    @classmethod
    def _is_known(cls, address: str) -> str:
        kind, colon, rest = address.partition(":")
        kind = kind.lower()
        if VARIABLE.match(address):
            return address
        if kind == "livekit" and rest.startswith("//"):
            raise ValueError("a LiveKit server goes in LIVEKIT_URL. The address is livekit or livekit:AGENT_NAME.")
        # No message quotes the address: there is no telling where the secret is in one that does not parse.
        if kind not in ("demo", "livekit", *_URLS):
            raise ValueError(f"this is not an agent's address. Use {ADDRESSES}.")
        if kind in _URLS and not is_url(address) and not STAND_IN.search(address):
            raise ValueError(f"the URL needs a host and a valid port, as in {kind}://localhost:8765/call.")
        return kind + colon + rest

    @field_validator("text")
    @classmethod
    def _takes_text(cls, agent: "Agent") -> "Agent":
        if not (agent.address or "").startswith((CHAT_PREFIX, "${")):
            raise ValueError("give a chat+http:// or chat+https:// URL.")
        return agent

    @field_validator("headers", mode="before")
    @classmethod
    def _can_be_sent(cls, headers: Any) -> Any:
        return sendable(headers)

    @field_validator("metadata", mode="before")
    @classmethod
    def _keep_types(cls, metadata: Any) -> Any:
        if isinstance(metadata, list):
            raise ValueError("expected text, or keys with values.")
        return typed(metadata) if isinstance(metadata, dict) else metadata

    @property
    def kind(self) -> str:
        """demo, livekit, ws, wss or chat."""
        return re.split(r"[:+]", with_variables(self.address or "").lower())[0]

    def resolved(self) -> "Agent":
        """With each `${NAME}` in the address and headers replaced from the environment."""
        if not self.address:
            raise InputError("No agent is named.", f"Add `agent:` to the scenario, or pass --agent with {ADDRESSES}.")
        filled = {
            "address": self.address and with_variables(self.address),
            "headers": {name: with_variables(value) for name, value in self.headers.items()},
        }
        return Agent.parse(self.model_dump() | filled, "agent")

    def public(self) -> "Agent":
        """Without the parts that can hold a secret."""
        address, text = self.address and public_address(self.address), self.text and self.text.public()
        return self.model_copy(update={"address": address, "headers": {}, "metadata": "", "text": text})

    def secrets(self) -> set[str]:
        """What must never be written down, even if the agent echoes it."""
        real = self.resolved()
        return secrets_in([self.address or "", *self.headers.values()], real.address or "", real.headers)


def secrets_in(written: list[str], address: str, headers: dict[str, str]) -> set[str]:
    """The variables that `written` names, and the credentials in the `address` and `headers` that it resolved to."""
    found = {os.environ.get(name, "") for text in written for name in VARIABLE.findall(text)} - {address}
    found.update(value.split()[-1] for value in headers.values() if value.strip())
    url = urlsplit(address)
    found.update(pair.partition("=")[2] for pair in url.query.split("&"))
    return found | {url.password or ""}


def sendable(headers: Any) -> Any:
    """An HTTP library would refuse these too, but would quote the value."""
    if not isinstance(headers, dict):
        return headers
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise MisplacedError("write each header as `Name: value`.", name)
        if not isinstance(value, str) or not re.fullmatch(r"[ -~]*", value.strip()):
            raise MisplacedError(f"{name} needs one line of ASCII text.", name)
    return {name: value.strip() for name, value in headers.items()}


def is_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return bool(url.hostname) and url.port != 0 and not re.search(r"\s", text)
    except ValueError:
        return False


def public_address(address: str) -> str:
    """A URL without its user, password or query."""
    return re.sub(r"(?<=//)[^/]*@|[?#].*", "", address)


def typed(value: Any) -> Any:
    """The agent gets its metadata as JSON, in which 5 and true are not "5" and "true"."""
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(typed, value))
    return json.loads(value) if isinstance(value, Text) and value.unquoted and _JSON_LITERAL.fullmatch(value) else value


def with_variables(text: str, owner: str = "The agent's settings") -> str:
    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise InputError(f"{owner} use {match[0]}, which is not set.", "Set it, or add it to .env.")
        return os.environ[match[1]]

    return VARIABLE.sub(value, text)
