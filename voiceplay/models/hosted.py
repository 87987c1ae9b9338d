"""An LLM, a voice and an ear behind any OpenAI-compatible endpoint."""

import io
import json
import os
import re
import textwrap
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import openai
import soundfile

from voiceplay.audio.samples import MODEL_RATE, Samples, resample
from voiceplay.errors import InputError, ModelError
from voiceplay.models.protocols import Message
from voiceplay.spec.agent import is_url, public_address
from voiceplay.spec.pipeline import Llm, Service, Stt, Tts

TIMEOUT_S = 20
_NO_KEY = "no-key-needed"
_OPENAI = "https://api.openai.com/v1"

Client = openai.AsyncOpenAI | openai.OpenAI


def new_client(service: Service) -> openai.AsyncOpenAI:
    return openai.AsyncOpenAI(**connection(service), timeout=TIMEOUT_S)


def connection(service: Service) -> dict[str, Any]:
    """OPENAI_API_KEY goes only where OPENAI_BASE_URL points, and never to a pipeline's own `base_url`."""
    variable = service.api_key_env or (None if service.base_url else "OPENAI_API_KEY")
    key = os.environ.get(variable, "").strip() if variable else _NO_KEY
    base_url = service.base_url or os.environ.get("OPENAI_BASE_URL")
    if not key and (service.api_key_env or not base_url):
        raise InputError(f"This pipeline needs {variable}, which is not set.", "Set it, or use --pipeline local.")
    if not re.fullmatch(r"[!-~]*", key):
        raise InputError(f"{variable} holds a space or a character that no key has.", "Copy the key again.")
    if base_url and not is_url(base_url):
        raise InputError("OPENAI_BASE_URL is not a URL.", "Use one such as http://localhost:8000/v1.")
    key = key or _NO_KEY
    headers: dict[str, Any] = {}
    if service.base_url:
        # The client adds these from the environment, and they belong to the account at OPENAI_BASE_URL.
        ambient = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
        names = [name for name in ambient if name.lower() != "authorization"]
        headers = dict.fromkeys([*names, "OpenAI-Organization", "OpenAI-Project"], openai.Omit())
        headers["Authorization"] = f"Bearer {key}"
    return {"api_key": key, "base_url": base_url or _OPENAI, "default_headers": headers}


@contextmanager
def explained(client: Client, model: str) -> Iterator[None]:
    try:
        yield
    except (openai.AuthenticationError, openai.PermissionDeniedError):
        raise failure(client, model, "the key was refused") from None  # the refusal quotes part of it
    except openai.OpenAIError as error:
        raise failure(client, model, str(error)) from None
    except json.JSONDecodeError:
        raise failure(client, model, "the answer is not JSON") from None


def failure(client: Client, model: str, cause: str) -> ModelError:
    line = textwrap.shorten(cause.replace(client.api_key, "[secret]"), 200, placeholder=" …").rstrip(".")
    return ModelError(
        f"{model} at {public_address(str(client.base_url))} failed: {line}.",
        "Check that the service is up, and the pipeline's model, base URL and key.",
    )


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
                answered = False
                async for chunk in chunks:
                    answered = True
                    # The client does not validate, and Azure's filter results come with no delta.
                    if chunk.choices and (text := getattr(chunk.choices[0].delta, "content", None)):
                        yield text
        if not answered:
            raise failure(self._client, self._model, "the answer is not a stream of completions")

    async def prepare(self, messages: Sequence[Message]) -> None:
        """A service caches prompt prefixes by itself."""


class HostedVoice:
    def __init__(self, client: openai.AsyncOpenAI, settings: Tts, pace: float, instructions: str = "") -> None:
        self._instructions = instructions or openai.omit
        self._client, self._settings, self._pace = client, settings, pace
        self._speech = client.audio.speech

    async def speak(self, text: str, rate: int) -> Samples:
        model, voice = self._settings.model, self._settings.voice
        with explained(self._client, model):
            reply = await self._speech.create(
                model=model,
                voice=voice,
                input=text,
                speed=self._pace,
                instructions=self._instructions,
                response_format="wav",
            )
        try:
            audio, own_rate = soundfile.read(io.BytesIO(reply.content), dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise failure(self._client, model, "the answer is not WAV audio") from error
        if not audio.any():
            raise failure(self._client, model, "the answer holds no sound")  # it would be cached for good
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
        if not isinstance(text := getattr(reply, "text", None), str):
            raise failure(self._client, self._model, "the answer is not a transcript")
        return text.strip()
