"""An LLM, a voice and an ear behind any OpenAI-compatible endpoint."""

import io
import os
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import openai
import soundfile

from voiceplay.audio.samples import MODEL_RATE, Samples, resample
from voiceplay.errors import InputError, ModelError
from voiceplay.models.protocols import Message
from voiceplay.spec.agent import public_address
from voiceplay.spec.pipeline import Llm, Service, Stt, Tts

TIMEOUT_S = 20
_NO_KEY = "none"


def new_client(service: Service) -> openai.AsyncOpenAI:
    """OPENAI_API_KEY goes only where OPENAI_BASE_URL points, and never to a pipeline's own `base_url`."""
    variable = service.api_key_env or (None if service.base_url else "OPENAI_API_KEY")
    key = os.environ.get(variable) if variable else _NO_KEY
    if not key and (service.api_key_env or not os.environ.get("OPENAI_BASE_URL")):
        raise InputError(f"This pipeline needs {variable}, which is not set.", "Set it, or use --pipeline local.")
    client = openai.AsyncOpenAI(api_key=key or _NO_KEY, base_url=service.base_url, timeout=TIMEOUT_S)
    if service.base_url:
        client.organization = client.project = None
    return client


@contextmanager
def explained(client: openai.AsyncOpenAI, model: str) -> Iterator[None]:
    try:
        yield
    except openai.OpenAIError as error:
        # A refusal of the key quotes part of it.
        cause = "the key was refused" if isinstance(error, openai.AuthenticationError) else str(error).rstrip(".")
        raise ModelError(
            f"{model} at {public_address(str(client.base_url))} failed: {cause.replace(client.api_key, '[secret]')}.",
            "Check that the service is up, and the pipeline's model, base URL and key.",
        ) from None


class HostedLlm:
    def __init__(self, client: openai.AsyncOpenAI, settings: Llm) -> None:
        self._client, self._model = client, settings.model
        self._completions = client.chat.completions  # the first access imports for longer than a frame lasts

    async def stream(self, messages: Sequence[Message], *, seed: int, temperature: float) -> AsyncGenerator[str]:
        sent: list[Any] = [{"role": message.role, "content": message.content} for message in messages]
        with explained(self._client, self._model):
            async with await self._completions.create(
                model=self._model, messages=sent, seed=seed, temperature=temperature, stream=True
            ) as chunks:
                async for chunk in chunks:
                    if chunk.choices and chunk.choices[0].delta.content:
                        yield chunk.choices[0].delta.content

    async def prepare(self, messages: Sequence[Message]) -> None:
        """A service caches prompt prefixes by itself."""


class HostedVoice:
    def __init__(self, client: openai.AsyncOpenAI, settings: Tts, pace: float) -> None:
        self._client, self._settings, self._pace = client, settings, pace
        self._speech = client.audio.speech

    async def speak(self, text: str, rate: int) -> Samples:
        model, voice = self._settings.model, self._settings.voice
        with explained(self._client, model):
            reply = await self._speech.create(
                model=model, voice=voice, input=text, speed=self._pace, response_format="wav"
            )
        try:
            audio, own_rate = soundfile.read(io.BytesIO(reply.content), dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise ModelError(f"{model} did not answer with WAV audio.", "Check the pipeline's `tts`.") from error
        return resample(audio.mean(axis=1), own_rate, rate)


class HostedEar:
    def __init__(self, client: openai.AsyncOpenAI, settings: Stt, language: str) -> None:
        self._client, self._model, self._language = client, settings.model, language.partition("_")[0]
        self._transcriptions = client.audio.transcriptions

    async def hear(self, speech: Samples) -> str:
        wav = io.BytesIO()
        soundfile.write(wav, speech, MODEL_RATE, format="WAV")
        with explained(self._client, self._model):
            reply = await self._transcriptions.create(
                model=self._model, file=("speech.wav", wav.getvalue()), language=self._language
            )
        return reply.text.strip()
