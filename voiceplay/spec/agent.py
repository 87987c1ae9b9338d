"""The agent to call, and how to reach it."""

import os
import re
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from voiceplay.errors import InputError
from voiceplay.spec.model import Model, Words

_VARIABLE = re.compile(r"\$\{(\w+)\}")
ADDRESSES = "demo, livekit, livekit:AGENT_NAME or a ws:// or wss:// URL"


class Agent(Model):
    shorthand = "address"

    address: Words | None = None
    metadata: str | dict[str, Any] = ""
    headers: dict[str, str] = {}
    sample_rate: int = Field(16_000, ge=8_000, le=48_000, multiple_of=50)
    speaks_first: bool | None = None
    reports_tools: bool = False

    @field_validator("address")
    @classmethod
    def _is_known(cls, address: str) -> str:
        kind, colon, rest = address.partition(":")
        kind = kind.lower()
        if _VARIABLE.match(address):
            return address
        if kind == "livekit" and rest.startswith("//"):
            raise ValueError("a LiveKit server goes in LIVEKIT_URL. The address is livekit or livekit:AGENT_NAME.")
        if kind not in ("demo", "livekit", "ws", "wss") or (kind.startswith("ws") and not re.match(r"//\S", rest)):
            raise ValueError(f"'{public_address(address)}' is not an agent's address. Use {ADDRESSES}.")
        return kind + colon + rest

    def resolved(self) -> "Agent":
        """With each `${NAME}` in the address and headers replaced from the environment."""
        filled = {
            "address": _filled(self.address or ""),
            "headers": {name: _filled(value) for name, value in self.headers.items()},
        }
        return Agent.parse(self.model_dump() | filled, "agent")

    def public(self) -> "Agent":
        """Without the parts that can hold a secret."""
        return self.model_copy(
            update={"address": self.address and public_address(self.address), "headers": {}, "metadata": ""}
        )

    def secrets(self) -> set[str]:
        """What must never be written down, even if the agent echoes it."""
        written = [self.address or "", *self.headers.values()]
        found = {os.environ.get(name, "") for text in written for name in _VARIABLE.findall(text)}
        real = self.resolved()
        found.discard(real.address or "")
        found.update(value.split()[-1] for value in real.headers.values() if value.strip())
        url = urlsplit(real.address or "")
        found.update(pair.partition("=")[2] for pair in url.query.split("&"))
        return found | {url.password or ""}


def public_address(address: str) -> str:
    """A URL without its user, password or query."""
    return re.sub(r"(?<=//)[^/]*@|[?#].*", "", address)


def _filled(text: str) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise InputError(f"The agent's settings use {match[0]}, which is not set.", "Set it, or add it to .env.")
        return os.environ[match[1]]

    return _VARIABLE.sub(value, text)
