"""All that the caller knows. There is no field for expectations, so none can leak into a prompt."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from voiceplay.spec.scenario import Scenario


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


def brief_of(scenario: Scenario) -> Brief:
    persona = scenario.persona
    language = () if persona.language.startswith("en") else (f"Speak only the language '{persona.language}'.",)
    constraints = (*persona.constraints, *language)
    return Brief(scenario.goal or "", scenario.facts, persona.identity, persona.personality, constraints)
