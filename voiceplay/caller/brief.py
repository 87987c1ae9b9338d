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


def brief_of(scenario: Scenario, *, foresight: bool = True) -> Brief:
    """Without `foresight`, the caller does not know that it will change its mind."""
    persona = scenario.persona
    orders = {
        f"You feel {persona.emotion}.": persona.emotion != "neutral",
        "Give a detail only when the agent asks for it.": persona.behaviour.holds_back,
        f"Speak only the language '{persona.language}'.": persona.base_language != "en",
    }
    constraints = (*persona.constraints, *(order for order, applies in orders.items() if applies))
    goal = whole_goal(scenario) if foresight else scenario.goal
    return Brief(goal or "", scenario.facts, persona.identity, persona.personality, constraints)


def whole_goal(scenario: Scenario) -> str | None:
    change = scenario.persona.behaviour.changes_intent
    if not change or scenario.script:
        return scenario.goal
    return f"{change.to.rstrip('.')}. This replaces what you ask for at first: {scenario.goal}"
