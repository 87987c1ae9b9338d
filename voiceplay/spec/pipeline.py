"""A pipeline: the models that play the caller, and transcribe and judge the call."""

import re
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from voiceplay.spec.agent import is_url, public_address
from voiceplay.spec.model import Choice, Model, Words, canonical, canonical_keys


class Service(Model):
    """The part of a model's settings that matters when its provider is `openai`."""

    hosted_defaults: ClassVar[dict[str, str]] = {}

    base_url: Words | None = None
    api_key_env: Words | None = None

    @model_validator(mode="before")
    @classmethod
    def _default_to_hosted_names(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        given = {key: value for key, value in canonical_keys(data).items() if value is not None}
        return cls.hosted_defaults | given if canonical(str(given.get("provider"))) == "openai" else data

    @field_validator("base_url")
    @classmethod
    def _is_http(cls, url: str) -> str:
        if not url.lower().startswith(("http://", "https://")) or not is_url(url):
            raise ValueError("expected a URL such as http://localhost:11434/v1.")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("give the name of the variable that holds the key, such as GROQ_API_KEY.")
        return name

    @model_validator(mode="after")
    def _is_used(self) -> Self:
        if (self.base_url or self.api_key_env) and dict(self).get("provider", "openai") != "openai":
            raise ValueError("`base_url` and `api_key_env` need `provider: openai`.")
        return self

    def public(self) -> Self:
        return self.model_copy(update={"base_url": self.base_url and public_address(self.base_url)})


class Llm(Service):
    hosted_defaults = {"model": "gpt-4.1-mini"}

    provider: Choice[Literal["embedded", "openai"]] = "embedded"
    model: Words = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


class Tts(Service):
    hosted_defaults = {"voice": "alloy"}

    provider: Choice[Literal["piper", "openai"]] = "piper"
    model: Words = "gpt-4o-mini-tts"
    voice: Words = "en_US-john-medium"


class Stt(Service):
    hosted_defaults = {"model": "gpt-4o-mini-transcribe"}

    provider: Choice[Literal["whisper", "openai"]] = "whisper"
    model: Words = "openai/whisper-base"


class JudgeModel(Service):
    shorthand = "model"
    hosted_defaults = {"model": "gpt-4.1-mini"}

    provider: Choice[Literal["embedded", "openai"]] | None = None
    """Unset, it is the pipeline's judge's for one judge, and `embedded` for the pipeline's."""
    model: Words | None = None
    context_tokens: int = Field(100_000, ge=1000)
    """A longer request is not sent."""

    def over(self, default: "JudgeModel") -> "JudgeModel":
        return self if self.provider else default.model_copy(update={"model": self.model or default.model})


class Pipeline(Model):
    llm: Llm = Llm()
    tts: Tts = Tts()
    stt: Stt = Stt()
    judge: JudgeModel = JudgeModel()
    vad: Choice[Literal["silero", "webrtc"]] = "silero"
    device: Choice[Literal["auto", "cpu", "cuda"]] = "auto"

    def public(self) -> "Pipeline":
        """Without the parts of a URL that can hold a secret."""
        return self.model_copy(update={name: value.public() for name, value in self if isinstance(value, Service)})

    @property
    def whisper(self) -> str:
        """The local model that transcribes the record, whatever the caller listened with."""
        return self.stt.model if self.stt.provider == "whisper" else Stt().model
