"""Any Pipecat service as the caller's voice, ear or LLM."""

import io
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import soundfile

from voiceplay.audio.samples import MODEL_RATE, Samples, from_pcm, resample, to_pcm
from voiceplay.models.pipecat_session import Sessions
from voiceplay.models.protocols import Message

# isort: split
from pipecat.frames import frames
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.services.stt_service import SegmentedSTTService

_CHUNK_BYTES = MODEL_RATE // 10 * 2
_FIRST_WORDS_S, _MORE_WORDS_S = 4.0, 0.7
"""A streaming service sends nothing for a clip with no words, and may not mark its last transcript."""


@dataclass
class _Spoken(frames.ControlFrame):
    """A voice passes this on only after the audio that came before it."""


@dataclass(frozen=True)
class PipecatVoice:
    sessions: Sessions

    async def speak(self, text: str, rate: int) -> Samples:
        async with self.sessions.borrow() as session:
            await session.worker.queue_frames([frames.TTSSpeakFrame(text), _Spoken()])
            chunks = []
            while not isinstance(frame := await session.receive(), _Spoken):
                if isinstance(frame, frames.TTSAudioRawFrame):
                    chunks.append(frame)
            speech = from_pcm(b"".join(chunk.audio for chunk in chunks))
            if not speech.any():
                raise self.sessions.recipe.failure("the answer holds no sound")  # it would be cached for good
        return resample(speech.reshape(-1, chunks[0].num_channels).mean(axis=1), chunks[0].sample_rate, rate)


@dataclass(frozen=True)
class PipecatEar:
    sessions: Sessions

    async def hear(self, speech: Samples) -> str:
        async with self.sessions.borrow() as session:
            service, heard = session.service, []
            rate = service.sample_rate
            speech = resample(speech, MODEL_RATE, rate)
            if isinstance(service, SegmentedSTTService):
                wav = io.BytesIO()
                soundfile.write(wav, speech, rate, format="WAV")
                async for frame in service.run_stt(wav.getvalue() if service.wants_wav_segments else to_pcm(speech)):
                    if isinstance(frame, frames.ErrorFrame):
                        raise self.sessions.recipe.failure(frame.error)
                    if isinstance(frame, frames.TranscriptionFrame):
                        heard.append(frame.text)
            else:
                await session.worker.queue_frames(_utterance(to_pcm(speech) + bytes(2 * rate), rate))
                with suppress(TimeoutError):
                    while frame := await session.receive(_MORE_WORDS_S if heard else _FIRST_WORDS_S):
                        if isinstance(frame, frames.TranscriptionFrame):
                            heard.append(frame.text)
                            if frame.finalized:
                                break
        return " ".join(text.strip() for text in heard).strip()


def _utterance(pcm: bytes, rate: int) -> list[frames.Frame]:
    audio = [frames.InputAudioRawFrame(pcm[at : at + _CHUNK_BYTES], rate, 1) for at in range(0, len(pcm), _CHUNK_BYTES)]
    return [frames.VADUserStartedSpeakingFrame(), *audio, frames.VADUserStoppedSpeakingFrame()]


@dataclass(frozen=True)
class PipecatLlm:
    sessions: Sessions

    async def stream(self, messages: Sequence[Message], *, seed: int, temperature: float) -> AsyncGenerator[str]:
        sent: list[Any] = [{"role": message.role, "content": message.content} for message in messages]
        sampling = {"seed": seed, "temperature": temperature}
        async with self.sessions.borrow() as session:
            open_to_us = {key: value for key, value in sampling.items() if key in self.sessions.recipe.fields}
            update = [frames.LLMUpdateSettingsFrame(delta=session.service.Settings(**open_to_us))] if open_to_us else []
            await session.worker.queue_frames([*update, frames.LLMContextFrame(LLMContext(sent))])
            while not isinstance(frame := await session.receive(), frames.LLMFullResponseEndFrame):
                if isinstance(frame, frames.LLMTextFrame):
                    yield frame.text

    async def prepare(self, messages: Sequence[Message]) -> None:
        """A service caches prompt prefixes by itself."""
