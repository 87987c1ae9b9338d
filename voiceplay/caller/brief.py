"""All that the caller knows. There is no field for expectations, so none can leak into a prompt."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Brief:
    goal: str
    facts: Mapping[str, str] | str = field(default_factory=dict)
    identity: str = ""
    personality: str = ""
    constraints: tuple[str, ...] = ()


@dataclass(frozen=True)
class Turn:
    """What the caller said, or what it heard the agent say ("" if it could not make out any words)."""

    speaker: Literal["caller", "agent"]
    text: str
