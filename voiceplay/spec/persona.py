"""A persona: who the caller is, and how they sound."""

import re

from pydantic import Field, field_validator

from voiceplay.spec.model import Choice, Model, OneOrMore, Words
from voiceplay.spec.probes import Habits


class Persona(Model):
    identity: str = ""
    personality: str = ""
    constraints: OneOrMore[Words] = []
    language: Choice[str] = "en"
    voice: Words | None = None
    pace: float = Field(1.0, ge=0.5, le=2.0)
    habits: Habits = Habits()

    @field_validator("language")
    @classmethod
    def _is_a_code(cls, language: str) -> str:
        if not re.fullmatch(r"[a-z]{2,3}(_\w+)?", language):
            raise ValueError(f"'{language}' is not a language code. Use one such as en, de or pt-BR.")
        return language
