"""What the caller does at a set moment: the turns of a script, and probes of turn-taking."""

from typing import Literal, Self

from pydantic import Field, model_validator

from voiceplay.spec.model import Choice, File, Model, Words


class ScriptTurn(Model):
    shorthand = "text"

    text: Words | None = None
    audio: File | None = None
    interrupt_after_ms: float | None = Field(None, ge=0)

    @model_validator(mode="after")
    def _has_speech(self) -> Self:
        if not self.text and not self.audio:
            raise ValueError("a turn needs `text` or `audio`.")
        return self


class BargeIn(Model):
    agent_turn: int = Field(ge=1)
    after_ms: float = Field(800, ge=0)
    say: Words | None = None
    audio: File | None = None
    agent_should: Choice[Literal["stop", "continue"]] = "stop"

    @model_validator(mode="after")
    def _has_speech(self) -> Self:
        if not self.say and not self.audio:
            raise ValueError("a barge-in needs `say` or `audio`.")
        return self


class Habits(Model):
    """How often a persona makes each probe unasked."""
