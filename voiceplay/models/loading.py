"""Turns a pipeline's settings into running models."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from voiceplay.audio.samples import Samples
from voiceplay.models.embedded_llm import embedded_llm
from voiceplay.models.llama import fetch_llm
from voiceplay.models.piper import fetch_voice
from voiceplay.models.protocols import Ear, LanguageModel, Voice, VoiceDetector
from voiceplay.models.speech_cache import CachedVoice
from voiceplay.models.vad import Silero, WebRtc
from voiceplay.models.whisper_weights import fetch_whisper
from voiceplay.models.worker import Worker, start_worker
from voiceplay.processes import Shared, side_by_side
from voiceplay.spec.persona import Persona
from voiceplay.spec.pipeline import Pipeline, Service, Tts

if TYPE_CHECKING:
    from openai import AsyncOpenAI

CALLER_NICENESS = 10


@dataclass(frozen=True)
class CallerModels:
    ear: Ear
    voice: Voice
    llm: LanguageModel | None
    new_detector: Callable[[], VoiceDetector]


class PiperVoice:
    """Piper in a worker, which is started only for a line that is not in the cache."""

    def __init__(self, stack: AsyncExitStack, model: Path, pace: float, niceness: int) -> None:
        self._stack, self._model, self._pace, self._niceness = stack, model, pace, niceness
        self._starting = asyncio.Lock()
        self._worker: Worker | None = None

    async def start(self) -> Worker:
        async with self._starting:
            self._worker = self._worker or await self._stack.enter_async_context(
                start_worker("voiceplay.models.piper:Piper", self._model, niceness=self._niceness)
            )
        return self._worker

    async def speak(self, text: str, rate: int) -> Samples:
        speech: Samples = await (await self.start()).call("speak", text, rate, self._pace)
        return speech


@dataclass(frozen=True)
class WhisperEar:
    worker: Worker
    language: str

    async def hear(self, speech: Samples) -> str:
        return str(await self.worker.call("hear", speech, self.language))


async def start_whisper(stack: AsyncExitStack, name: str, device: str, niceness: int) -> Worker:
    # One thread: two that share a core with the agent wait on each other, and are slower than one.
    worker = start_worker("voiceplay.models.whisper:Whisper", fetch_whisper(name), device, 1, niceness=niceness)
    return await stack.enter_async_context(worker)


def fetch_models(pipeline: Pipeline, persona: Persona) -> None:
    """Download and convert what a caller needs to hear and speak. This blocks, so it comes before any call."""
    fetch_whisper(pipeline.whisper)
    if pipeline.tts.provider == "piper":
        fetch_voice(persona.voice or pipeline.tts.voice)


def fetch_language_model(pipeline: Pipeline) -> None:
    if pipeline.llm.provider == "embedded":
        fetch_llm(pipeline.llm.model)


class ModelPool:
    """Starts each model once, for all the calls of a run. A caller that follows a script does not think."""

    def __init__(self, stack: AsyncExitStack) -> None:
        self._stack = stack
        self._whispers, self._pipers = Shared[Worker](), dict[tuple[Path, float], PiperVoice]()
        self._voices, self._llms = Shared[Voice](), Shared[LanguageModel]()
        self._clients: Shared[AsyncOpenAI] = Shared()

    async def for_caller(self, pipeline: Pipeline, persona: Persona, *, thinks: bool) -> CallerModels:
        tts = pipeline.tts.model_copy(update={"voice": persona.voice or pipeline.tts.voice})
        new_voice = partial(self._new_voice, tts, persona.pace, thinks)
        async with side_by_side() as group:
            ear = group.create_task(self._ear(pipeline, persona.language))
            voice = group.create_task(self._voices.get((repr(tts), persona.pace, thinks), new_voice))
            llm = group.create_task(self.language_model(pipeline, thinks=thinks))
        detector: Callable[[], VoiceDetector] = Silero if pipeline.vad == "silero" else WebRtc
        return CallerModels(ear.result(), voice.result(), llm.result(), detector)

    async def language_model(self, pipeline: Pipeline, *, thinks: bool) -> LanguageModel | None:
        if not thinks:
            return None
        if pipeline.llm.provider == "embedded":
            key = fetch_llm(pipeline.llm.model), pipeline.device
            return await self._llms.get(key, lambda: self._stack.enter_async_context(embedded_llm(*key)))
        from voiceplay.models.hosted import HostedLlm

        return HostedLlm(await self._client(pipeline.llm), pipeline.llm)

    async def _ear(self, pipeline: Pipeline, language: str) -> Ear:
        if pipeline.stt.provider == "whisper":
            key = pipeline.stt.model, pipeline.device
            worker = await self._whispers.get(key, partial(start_whisper, self._stack, *key, CALLER_NICENESS))
            return WhisperEar(worker, language)
        from voiceplay.models.hosted import HostedEar

        return HostedEar(await self._client(pipeline.stt), pipeline.stt, language)

    async def _new_voice(self, tts: Tts, pace: float, thinks: bool) -> Voice:
        if tts.provider == "piper":
            model = fetch_voice(tts.voice)
            piper = self._pipers.setdefault((model, pace), PiperVoice(self._stack, model, pace, CALLER_NICENESS))
            if thinks:
                await piper.start()
            return CachedVoice(piper, f"{model.absolute()} {model.stat().st_mtime} {pace}")
        from voiceplay.models.hosted import HostedVoice

        hosted = await self._client(tts)
        return CachedVoice(HostedVoice(hosted, tts, pace), f"{hosted.base_url} {tts} {pace}")

    async def _client(self, service: Service) -> "AsyncOpenAI":
        from voiceplay.models.hosted import new_client

        key = service.base_url, service.api_key_env
        return await self._clients.get(key, lambda: self._stack.enter_async_context(new_client(service)))
