"""A pipeline: the models that play the caller and transcribe the call."""

from typing import Literal

from voiceplay.spec.agent import public_address
from voiceplay.spec.model import Choice, Model, Words


class Service(Model):
    """The part of a model's settings that matters when its provider is `openai`."""

    base_url: Words | None = None
    api_key_env: Words | None = None


class Llm(Service):
    provider: Choice[Literal["embedded", "openai"]] = "embedded"
    model: Words = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


class Tts(Service):
    provider: Choice[Literal["piper", "openai"]] = "piper"
    model: Words = "gpt-4o-mini-tts"
    voice: Words = "en_US-john-medium"


class Stt(Service):
    provider: Choice[Literal["whisper", "openai"]] = "whisper"
    model: Words = "openai/whisper-base"


class Pipeline(Model):
    llm: Llm = Llm()
    tts: Tts = Tts()
    stt: Stt = Stt()
    vad: Choice[Literal["silero", "webrtc"]] = "silero"
    device: Choice[Literal["auto", "cpu", "cuda"]] = "auto"

    def public(self) -> "Pipeline":
        """Without the parts of a URL that can hold a secret."""
        services = {name: value for name, value in self if isinstance(value, Service) and value.base_url}
        return self.model_copy(
            update={n: s.model_copy(update={"base_url": public_address(s.base_url or "")}) for n, s in services.items()}
        )

    @property
    def whisper(self) -> str:
        """The local model that transcribes the record, whatever the caller listened with."""
        return self.stt.model if self.stt.provider == "whisper" else Stt().model
