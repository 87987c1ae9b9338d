"""A persona: who the caller is, how they sound and how they behave."""

import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from voiceplay.spec.accents import ACCENTS, EMOTIONS
from voiceplay.spec.document import Text
from voiceplay.spec.model import Choice, MisplacedError, Model, OneOrMore, Words, canonical, suggest
from voiceplay.spec.pipeline import Tts
from voiceplay.spec.probes import Habits

NO_ACCENT = "none"
_RATES = ("fillers", "restarts", "corrections", "number_pauses")


class Accent(Model):
    shorthand = "name"

    name: Choice[Words] = NO_ACCENT
    strength: float = Field(0.7, ge=0, le=1)
    source: Choice[Literal["auto", "simulated", "real"]] = "auto"

    @model_validator(mode="after")
    def _has_a_name(self) -> Self:
        if "name" not in self.model_fields_set:
            raise ValueError("an accent needs a `name`, such as indian.")
        return self


class Disfluency(Model):
    """Each rate is the chance in a sentence, or in a number for the last two."""

    fillers: float = Field(0, ge=0, le=1)
    restarts: float = Field(0, ge=0, le=1)
    corrections: float = Field(0, ge=0, le=1)
    number_pauses: float = Field(0, ge=0, le=1)
    pause_ms: float = Field(700, ge=100, le=10_000)

    @property
    def shows(self) -> bool:
        return any(getattr(self, rate) for rate in _RATES)


class ChangeOfIntent(Model):
    shorthand = "to"

    to: Words
    after_turns: int = Field(2, ge=1)


class Behaviour(Model):
    holds_back: int = Field(0, ge=0, le=2)
    """How many requests for a detail the caller puts off. A third would end the call as a loop."""
    changes_intent: ChangeOfIntent | None = None


class Persona(Model):
    identity: str = ""
    personality: str = ""
    constraints: OneOrMore[Words] = []
    behaviour: Behaviour = Behaviour()
    habits: Habits = Habits()

    language: Choice[str] = "en"
    voice: Words | None = None
    voice_from: Tts | None = None
    """In place of the pipeline's `tts`."""
    recordings: Path | None = None
    accent: Accent | None = None
    pace: float = Field(1.0, ge=0.5, le=2.0)
    emotion: Choice[str] = "neutral"
    mumbling: float = Field(0, ge=0, le=1)
    disfluency: Disfluency = Disfluency()

    @field_validator("language")
    @classmethod
    def _is_a_code(cls, language: str) -> str:
        if not re.fullmatch(r"[a-z]{2,3}(_\w+)?", language):
            raise ValueError(f"'{language}' is not a language code. Use one such as en, de or pt-BR.")
        return language

    @field_validator("emotion")
    @classmethod
    def _is_an_emotion(cls, emotion: str) -> str:
        if emotion not in EMOTIONS:
            raise ValueError(f"there is no emotion named '{emotion}'. {suggest(emotion, EMOTIONS)}")
        return emotion

    @field_validator("disfluency", mode="before")
    @classmethod
    def _one_rate_for_all(cls, value: Any) -> Any:
        return _in_full("disfluency", value)

    @field_validator("recordings", mode="before")
    @classmethod
    def _is_a_folder(cls, folder: Any) -> Any:
        if isinstance(folder, Text) and not folder.path.is_dir():
            raise ValueError(f"there is no folder {folder.path}. A path starts from the folder of the file it is in.")
        return folder.path.absolute() if isinstance(folder, Text) else folder

    @field_validator("voice_from")
    @classmethod
    def _holds_no_secret(cls, tts: Tts) -> Tts:
        if re.search(r"[@?#]", tts.base_url or ""):
            raise ValueError("a persona is stored whole, so its `base_url` may hold no login or query.")
        return tts

    @field_validator("accent")
    @classmethod
    def _none_is_no_accent(cls, accent: Accent) -> Accent | None:
        return None if accent.name == NO_ACCENT else accent

    @model_validator(mode="before")
    @classmethod
    def _names_a_known_accent(cls, data: Any) -> Any:
        """The user's own voice may have any accent."""
        own = {canonical(key): value for key, value in data.items()} if isinstance(data, dict) else {}
        accent = _in_full("accent", own.get("accent"))
        if isinstance(accent, dict) and not own.get("recordings") and canonical(str(accent.get("source"))) != "real":
            name = accent.get("name")
            if isinstance(name, str) and canonical(name) not in {*ACCENTS, NO_ACCENT}:
                raise MisplacedError(f"no voice gives the accent '{name}'. {suggest(canonical(name), ACCENTS)}", name)
        return data

    @model_validator(mode="after")
    def _has_one_voice(self) -> Self:
        if self.recordings and (self.voice or self.voice_from):
            raise ValueError("`recordings` are the voice. Leave out `voice` and `voice_from`.")
        return self

    @property
    def base_language(self) -> str:
        return self.language.partition("_")[0]


def spell_out(persona: dict[Any, Any]) -> None:
    """Turn shorthands into mappings, so that a later layer of settings can change one key of each."""
    for key, value in persona.items():
        persona[key] = _in_full(canonical(key), value)


def _in_full(key: str, value: Any) -> Any:
    names = {"accent": ("name",), "disfluency": _RATES}.get(key)
    if not names or not isinstance(value, str | int | float):
        return value
    return {value.like(name) if isinstance(value, Text) else name: value for name in names}
