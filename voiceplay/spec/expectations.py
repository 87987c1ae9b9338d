"""What a scenario expects of the agent. Neither the caller nor the agent ever sees it."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from voiceplay.spec.model import Choice, Model, OneOrMore, Words


class Says(Model):
    shorthand = "all"

    all: OneOrMore[Words] = []
    any: OneOrMore[Words] = []
    speaker: Choice[Literal["agent", "caller"]] = "agent"

    @model_validator(mode="after")
    def _has_words(self) -> Self:
        if not self.all and not self.any:
            raise ValueError("give the words to look for, under `all` or `any`.")
        return self


class ToolUse(Model):
    shorthand = "name"

    name: Words
    args: dict[str, Any] = {}


class ToolCalled(ToolUse):
    min_calls: int = Field(1, ge=0)
    max_calls: int | None = Field(None, ge=0)

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.max_calls is not None and self.max_calls < self.min_calls:
            raise ValueError("max_calls is below min_calls. To forbid a tool, use `tool_not_called`.")
        return self


class Expectation(Model):
    shorthand = "criterion"

    criterion: Words | None = None
    never: Words | None = None
    sentiment: Choice[Literal["positive", "neutral", "negative"]] | None = None
    says: Says | None = None
    tool_called: ToolCalled | None = None
    tool_not_called: ToolUse | None = None
    tool_order: OneOrMore[Words] | None = Field(None, min_length=1)
    required: bool = True

    @model_validator(mode="after")
    def _is_one_check(self) -> Self:
        if sum(value is not None for key, value in self if key != "required") != 1:
            raise ValueError("each entry holds exactly one check. Start each with its own `-`.")
        return self


class JudgeGate(Model):
    min_score: float = Field(0.7, ge=0, le=1)
    hard_fail: bool = False
    required: bool = True
