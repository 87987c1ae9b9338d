"""The demo agent's side of one call: it listens, takes turns, and yields when interrupted."""

import asyncio
import itertools
import re
import time
from typing import Protocol

import numpy as np

from voiceplay.audio.samples import MODEL_RATE, Samples, silence
from voiceplay.demo.desk import GREETING, Desk, ToolUse
from voiceplay.demo.intents import is_backchannel
from voiceplay.lines.clock import Clock
from voiceplay.models.follower import Phrase, SpeechFollower
from voiceplay.models.protocols import Ear, Voice
from voiceplay.models.vad import Silero
from voiceplay.processes import side_by_side

END_OF_TURN_MS = 700
INTERRUPTION_MS = 850
GREETING_DELAY_S = 0.5
REPROMPT_MS = 4000
"""A short sound with no words in it may be noise, so it is answered only if the caller then stays quiet."""

_SLOW_S, _STALL_S = 3, 6
_FLINCH_MS = 100
_CUT_IN, _CUT_IN_SPEECH_MS, _CUT_IN_PAUSE_MS = "Let me stop you there.", 1000, 200
_SHORT_WORD = int(1.4 * MODEL_RATE)  # a phrase holds about 0.5 s of margin
_POLL_S = 0.01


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
    def __init__(self, port: Port, ear: Ear, voice: Voice, faults: frozenset[str] = frozenset()) -> None:
        self._port, self._ear, self._voice, self._faults = port, ear, voice, faults
        self._desk = Desk(faults)
        self._follower = SpeechFollower(Silero(), port.rate, self._caller_began)
        self._phrases: asyncio.Queue[tuple[Phrase, bool]] = asyncio.Queue()
        self._transcribing = 0
        self._words: list[str] = []
        self._heard_ms = self._caller_since_ms = self._caller_until_ms = self._spoke_until_ms = 0.0
        self._output = silence(0)
        self._replying = self._mumbled = self._mute = False

    async def run(self) -> None:
        """Until either side hangs up."""
        async with side_by_side() as group:
            jobs = (self._listen(), self._play(), self._transcribe(), self._converse())
            tasks = [group.create_task(job) for job in jobs]
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in tasks:
                task.cancel()

    async def _listen(self) -> None:
        while (audio := await self._port.receive()) is not None:
            self._heard_ms += len(audio) * 1000 / self._port.rate
            for phrase in self._follower.feed(audio):
                self._transcribing += 1
                self._phrases.put_nowait((phrase, self._replying))
            self._caller_until_ms = self._follower.until_ms or 0

    def _caller_began(self, at_ms: float) -> None:
        if at_ms - self._caller_until_ms > END_OF_TURN_MS:
            self._caller_since_ms = at_ms

    async def _play(self) -> None:
        clock, frame = Clock(self._port.rate), self._port.frame
        clock.start()
        for position in itertools.count(0, frame):
            await clock.wait_for(position)
            now, self._output = self._output[:frame], self._output[frame:]
            await self._port.send(silence(frame) if self._mute else np.pad(now, (0, frame - len(now))))

    async def _transcribe(self) -> None:
        while True:
            phrase, over_speech = await self._phrases.get()
            if self._words or "deaf_to_short_words" not in self._faults or len(phrase.audio) >= _SHORT_WORD:
                await self._note(await self._ear.hear(phrase.audio), len(phrase.audio), over_speech)
            self._transcribing -= 1

    async def _note(self, text: str, length: int, over_speech: bool) -> None:
        if over_speech and not self._words and is_backchannel(text, brief=length < _SHORT_WORD):
            return
        if text or length > MODEL_RATE or "stops_for_backchannel" in self._faults:
            self._words.append(text)
            await self._port.heard(" ".join(self._words), final=False)
        else:
            self._mumbled = True

    async def _converse(self) -> None:
        await self._port.state("listening")
        await asyncio.sleep(GREETING_DELAY_S)
        await self._say(GREETING)
        self._mute |= "dead_air" in self._faults
        while True:
            await self._await_turn()
            if "hangs_up" in self._faults:
                return
            heard, waited_s = " ".join(self._words).strip(), self._quiet_ms / 1000
            self._words, self._mumbled = [], False
            await asyncio.gather(self._port.heard(heard, final=True), self._port.state("thinking"))
            began = time.monotonic()
            if "slow" in self._faults:
                await asyncio.sleep(_SLOW_S)
            reply = self._desk.answer(heard)
            await self._port.turn_taken(waited_s, time.monotonic() - began, reply.tools)
            await self._say(reply.text, stalls="stalls" in self._faults)

    async def _await_turn(self) -> None:
        """Until the caller has finished a turn, and all of it has been put into words."""
        cut_in = await self._voice.speak(_CUT_IN, self._port.rate) if "cuts_in" in self._faults else None
        while True:
            needed_ms = END_OF_TURN_MS if self._words else REPROMPT_MS if self._mumbled else float("inf")
            if self._quiet_ms >= needed_ms and not self._transcribing and not self._follower.pending:
                return
            spoken_ms = self._overlap_ms(self._spoke_until_ms)
            paused = spoken_ms > 0 and _CUT_IN_PAUSE_MS <= self._quiet_ms < END_OF_TURN_MS
            if cut_in is not None and (paused or spoken_ms >= _CUT_IN_SPEECH_MS):
                await self._port.speaking(_CUT_IN)
                await self._sound(cut_in, yields=False)
            await asyncio.sleep(_POLL_S)

    async def _say(self, text: str, *, stalls: bool = False) -> None:
        sentences = re.split(r"(?<=[.?]) ", text)  # replies share them, so most are in the cache
        speech = np.concatenate([await self._voice.speak(sentence, self._port.rate) for sentence in sentences])
        if "clips_speech" in self._faults:
            speech = speech[: len(speech) // 2]
        first, rest = np.array_split(speech, 2) if stalls else (speech, silence(0))
        yields, self._replying = "ignores_barge_in" not in self._faults, True
        await asyncio.gather(self._port.speaking(text), self._port.state("speaking"))
        interrupted = await self._sound(first, yields=yields)
        if stalls and not interrupted:
            await self._port.state("thinking")
            await asyncio.sleep(_STALL_S)
            interrupted = await self._sound(rest, yields=yields)
        self._replying = False
        if interrupted:
            self._desk.cut_short()
            self._mute |= "mute_after_barge_in" in self._faults
        await asyncio.gather(self._port.spoke(interrupted=interrupted), self._port.state("listening"))

    async def _sound(self, speech: Samples, *, yields: bool) -> bool:
        """Play it, and return whether the caller cut it short."""
        self._output, began_ms = speech, self._heard_ms
        while len(self._output) and not (yields and self._is_interrupted(began_ms)):
            await asyncio.sleep(_POLL_S)
        interrupted, self._output, self._spoke_until_ms = len(self._output) > 0, silence(0), self._heard_ms
        return interrupted

    @property
    def _quiet_ms(self) -> float:
        return self._heard_ms - self._caller_until_ms

    def _overlap_ms(self, since_ms: float) -> float:
        """How much of the caller's latest turn came after that time."""
        return self._caller_until_ms - max(self._caller_since_ms, since_ms)

    def _is_interrupted(self, speaking_since_ms: float) -> bool:
        """By enough speech, or by a few words that are more than an acknowledgement."""
        enough_ms = _FLINCH_MS if "stops_for_backchannel" in self._faults else INTERRUPTION_MS
        return self._overlap_ms(speaking_since_ms) >= enough_ms or any(self._words)
