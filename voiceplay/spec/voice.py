"""The voice evaluators that a scenario asks for, each with its range or pass mark."""

import re
from collections.abc import Collection
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, field_validator, model_serializer, model_validator

from voiceplay.spec.model import Choice, Model, OneOrMore, Words, canonical, canonical_keys, suggest
from voiceplay.spec.pipeline import JudgeModel

Step = Literal["heard", "tool_argument", "read_back"]
_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Listener(JudgeModel):
    hosted_defaults = {"model": "gpt-audio"}

    @model_validator(mode="after")
    def _is_hosted(self) -> Self:
        # The call's audio leaves this machine, so the provider is never implied.
        if self.provider != "openai":
            raise ValueError("write `model: {provider: openai, model: NAME}`, or leave it out for the keyless proxy.")
        return self


class Evaluator(Model):
    required: bool = True


class SpeakingRate(Evaluator):
    min_wpm: float = Field(110, ge=0)
    max_wpm: float = Field(260, ge=20)

    @model_validator(mode="before")
    @classmethod
    def _read_range(cls, data: Any) -> Any:
        bounds = re.split(r"\s*(?:\.\.|-|to)\s*", data) if isinstance(data, str) else data
        if isinstance(bounds, list) and len(bounds) != 2:
            raise ValueError("give a range in words a minute, such as 120..200.")
        return {"min_wpm": bounds[0], "max_wpm": bounds[1]} if isinstance(bounds, list) else data

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.max_wpm < self.min_wpm:
            raise ValueError(f"max_wpm ({self.max_wpm:g}) is below min_wpm ({self.min_wpm:g}). Set both.")
        return self


class Marked(Evaluator):
    shorthand: ClassVar[str | None] = "min_score"

    min_score: float = Field(0.9, ge=0, le=1)


class Scored(Marked):
    model: Listener | None = None


class LanguageAccuracy(Scored):
    shorthand = "expected_languages"

    expected_languages: OneOrMore[Choice[str]] = []
    """Empty, it is the persona's language."""

    @field_validator("expected_languages")
    @classmethod
    def _are_codes(cls, languages: list[str]) -> list[str]:
        for language in languages:
            if not re.fullmatch(r"[a-z]{2,3}(_\w+)?", language):
                raise ValueError(f"'{language}' is not a language code. Use one such as en, de or pt-BR.")
        return languages


class Impression(Scored):
    min_score: float = Field(0.4, ge=0, le=1)


class Backchannels(Scored):
    min_score: float = Field(0.6, ge=0, le=1)


class KeyEntities(Marked):
    shorthand = "facts"

    facts: OneOrMore[Words] = []
    """Empty, it is every fact that the caller spoke."""
    steps: OneOrMore[Choice[Step]] = []
    """Steps at which each fact must be seen to be right."""
    min_score: float = Field(1, ge=0, le=1)


class VoiceChecks(Model):
    speaking_rate: SpeakingRate | None = None
    language_accuracy: LanguageAccuracy | None = None
    pronunciation_accuracy: Scored | None = None
    expressiveness: Impression | None = None
    humanness: Impression | None = None
    backchannel_naturalness: Backchannels | None = None
    transcription_correctness: Scored | None = None
    key_entities: KeyEntities | None = None

    @model_validator(mode="before")
    @classmethod
    def _read_names(cls, data: Any) -> Any:
        """A name alone turns an evaluator on, so a stored scenario must leave out those that are off."""
        if isinstance(data, str) and re.match(r"[a-z]{2,3}_[A-Z]{2}-", data):
            raise ValueError("this key lists the voice evaluators. The caller's voice is `persona.voice`.")
        if isinstance(data, str | list):
            listed = data if isinstance(data, list) else [data]
            entries = [{entry: None} if isinstance(entry, str) else entry for entry in listed]
            if not all(isinstance(entry, dict) for entry in entries):
                raise ValueError("list evaluators by name, such as [speaking_rate, humanness].")
            data = {name: settings for entry in entries for name, settings in entry.items()}
        if not isinstance(data, dict):
            return data
        chosen = {}
        for name, settings in canonical_keys(data).items():
            switch = _SWITCHES.get(str(settings).lower())
            chosen[name] = {} if settings is None or switch else None if switch is False else settings
        return chosen

    @model_serializer(mode="wrap")
    def _only_those_on(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: settings for name, settings in serialize(self).items() if settings is not None}

    def chosen(self) -> dict[str, Evaluator]:
        return {name: evaluator for name, evaluator in self if evaluator}

    def judge_models(self) -> list[JudgeModel]:
        return [each.model for each in self.chosen().values() if isinstance(each, Scored) and each.model]

    def check_facts(self, labels: Collection[str]) -> None:
        """`labels` are those of the scenario's facts."""
        if self.key_entities and not labels:
            raise ValueError("`key_entities` needs `facts` with labels, such as {order_number: 47129}.")
        for name in self.key_entities.facts if self.key_entities else ():
            if canonical(name) not in map(canonical, labels):
                raise ValueError(f"key_entities: there is no fact '{name}'. {suggest(name, labels)}")

    def public(self) -> Self:
        """Without the parts that can hold a secret."""
        return self.model_copy(
            update={
                name: each.model_copy(update={"model": each.model.public()})
                for name, each in self
                if isinstance(each, Scored) and each.model
            }
        )
