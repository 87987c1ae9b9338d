"""Turns a pipeline's settings into running models."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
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
from voiceplay.processes import side_by_side
from voiceplay.spec.pipeline import Pipeline, Service
from voiceplay.spec.scenario import Persona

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


def fetch_models(pipeline: Pipeline, persona: Persona, *, thinks: bool) -> None:
    """Download and convert whatever is missing. This blocks, so it comes before the event loop."""
    fetch_whisper(pipeline.whisper)
    if pipeline.tts.provider == "piper":
        fetch_voice(persona.voice or pipeline.tts.voice)
    if thinks and pipeline.llm.provider == "embedded":
        fetch_llm(pipeline.llm.model)


async def start_models(stack: AsyncExitStack, pipeline: Pipeline, persona: Persona, *, thinks: bool) -> CallerModels:
    """Start the caller's models side by side. A caller that follows a script does not think."""

    async def client(service: Service) -> "AsyncOpenAI":
        from voiceplay.models.hosted import new_client

        return await stack.enter_async_context(new_client(service))

    async def ear() -> Ear:
        if pipeline.stt.provider == "whisper":
            worker = await start_whisper(stack, pipeline.stt.model, pipeline.device, CALLER_NICENESS)
            return WhisperEar(worker, persona.language)
        from voiceplay.models.hosted import HostedEar

        return HostedEar(await client(pipeline.stt), pipeline.stt, persona.language)

    async def voice() -> Voice:
        tts = pipeline.tts.model_copy(update={"voice": persona.voice or pipeline.tts.voice})
        if tts.provider == "piper":
            model = fetch_voice(tts.voice)
            piper = PiperVoice(stack, model, persona.pace, CALLER_NICENESS)
            if thinks:
                await piper.start()
            return CachedVoice(piper, f"{model.absolute()} {model.stat().st_mtime} {persona.pace}")
        from voiceplay.models.hosted import HostedVoice

        hosted = await client(tts)
        return CachedVoice(HostedVoice(hosted, tts, persona.pace), f"{hosted.base_url} {tts} {persona.pace}")

    async def llm() -> LanguageModel | None:
        if not thinks:
            return None
        if pipeline.llm.provider == "embedded":
            return await stack.enter_async_context(embedded_llm(fetch_llm(pipeline.llm.model), pipeline.device))
        from voiceplay.models.hosted import HostedLlm

        return HostedLlm(await client(pipeline.llm), pipeline.llm)

    async with side_by_side() as group:
        started = group.create_task(ear()), group.create_task(voice()), group.create_task(llm())
    detector: Callable[[], VoiceDetector] = Silero if pipeline.vad == "silero" else WebRtc
    return CallerModels(started[0].result(), started[1].result(), started[2].result(), detector)
