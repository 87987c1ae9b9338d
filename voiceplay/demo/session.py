"""The demo agent's side of one call: it listens, takes turns, and yields when interrupted."""

import asyncio
import itertools
import time
from typing import Protocol

import numpy as np

from voiceplay.audio.samples import MODEL_RATE, Samples, silence
from voiceplay.demo.desk import GREETING, Desk, Reply, ToolUse, is_backchannel
from voiceplay.lines.clock import Clock
from voiceplay.models.follower import Phrase, SpeechFollower
from voiceplay.models.protocols import Ear, Voice
from voiceplay.models.vad import Silero
from voiceplay.processes import side_by_side

END_OF_TURN_MS = 700
INTERRUPTION_MS = 600
GREETING_DELAY_S = 0.5


class Port(Protocol):
    """The demo agent's end of a line."""

    rate: int
    frame: int

    async def receive(self) -> Samples | None:
        """The caller's next audio, or None once it has hung up."""

    async def send(self, frame: Samples) -> None: ...

    async def state(self, state: str) -> None: ...

    async def heard(self, text: str, *, final: bool) -> None: ...

    async def turn_taken(self, waited_s: float, thought_s: float, tools: list[ToolUse]) -> None: ...

    async def speaking(self, text: str) -> None: ...

    async def spoke(self, *, interrupted: bool) -> None: ...


class Session:
    def __init__(self, port: Port, ear: Ear, voice: Voice) -> None:
        self._port, self._ear, self._voice = port, ear, voice
        self._desk = Desk()
        self._follower = SpeechFollower(Silero(), port.rate, self._caller_began)
        self._phrases: asyncio.Queue[Phrase] = asyncio.Queue()
        self._transcribing = 0
        self._words: list[str] = []
        self._heard_ms = self._caller_since_ms = self._caller_until_ms = 0.0
        self._output = silence(0)

    async def run(self) -> None:
        async with side_by_side() as group:
            tasks = [group.create_task(job) for job in (self._play(), self._transcribe(), self._converse())]
            while (audio := await self._port.receive()) is not None:
                self._heard_ms += len(audio) * 1000 / self._port.rate
                for phrase in self._follower.feed(audio):
                    self._transcribing += 1
                    self._phrases.put_nowait(phrase)
                self._caller_until_ms = self._follower.until_ms or 0
            for task in tasks:
                task.cancel()

    def _caller_began(self, at_ms: float) -> None:
        if at_ms - self._caller_until_ms > END_OF_TURN_MS:
            self._caller_since_ms = at_ms

    async def _play(self) -> None:
        clock, frame = Clock(self._port.rate), self._port.frame
        clock.start()
        for position in itertools.count(0, frame):
            await clock.wait_for(position)
            now, self._output = self._output[:frame], self._output[frame:]
            await self._port.send(np.pad(now, (0, frame - len(now))))

    async def _transcribe(self) -> None:
        while phrase := await self._phrases.get():
            over_speech = len(self._output) > 0
            text = await self._ear.hear(phrase.audio)
            if not (over_speech and not self._words and is_backchannel(text)) and (
                text or len(phrase.audio) > MODEL_RATE
            ):
                self._words.append(text)
                await self._port.heard(" ".join(self._words), final=False)
            self._transcribing -= 1

    async def _converse(self) -> None:
        await self._port.state("listening")
        await asyncio.sleep(GREETING_DELAY_S)
        reply = Reply(GREETING)
        while True:
            await self._say(reply.text)
            while not self._words or self._transcribing or self._follower.pending or self._quiet_ms < END_OF_TURN_MS:
                await asyncio.sleep(0.01)
            heard, self._words, waited_s = " ".join(self._words).strip(), [], self._quiet_ms / 1000
            await asyncio.gather(self._port.heard(heard, final=True), self._port.state("thinking"))
            began = time.monotonic()
            reply = self._desk.answer(heard)
            await self._port.turn_taken(waited_s, time.monotonic() - began, reply.tools)

    async def _say(self, text: str) -> None:
        self._output = await self._voice.speak(text, self._port.rate)
        began_ms = self._heard_ms
        await asyncio.gather(self._port.speaking(text), self._port.state("speaking"))
        while len(self._output) and not self._is_interrupted(began_ms):
            await asyncio.sleep(0.01)
        interrupted, self._output = len(self._output) > 0, silence(0)
        await asyncio.gather(self._port.spoke(interrupted=interrupted), self._port.state("listening"))

    @property
    def _quiet_ms(self) -> float:
        return self._heard_ms - self._caller_until_ms

    def _is_interrupted(self, speaking_since_ms: float) -> bool:
        """By enough speech, or by a few words that are more than an acknowledgement."""
        overlap_ms = self._caller_until_ms - max(self._caller_since_ms, speaking_since_ms)
        return overlap_ms >= INTERRUPTION_MS or any(self._words)
