"""The two kinds of caller: one that follows a script, and one that pursues a goal."""

from collections import deque
from collections.abc import Sequence
from contextlib import aclosing

from voiceplay.caller.brief import Turn
from voiceplay.caller.sim_user import SimUser, is_repeating
from voiceplay.caller.speech import Clip
from voiceplay.live.director import Director, Scene
from voiceplay.live.ending import DEFAULT_TURNS, REPEATING, CallOver, out_of_turns
from voiceplay.live.frames import Interject, Say, Speech, Synthesize
from voiceplay.processes import side_by_side

_HEAD_START_S = 0.9
"""How much of an unfinished utterance must be ready before it plays, or the caller would stall in mid-sentence."""


class ScriptedCaller(Director):
    def __init__(self, scene: Scene, barge_ins: Sequence[Clip], lines: Sequence[Clip]) -> None:
        super().__init__(scene, barge_ins)
        self._speeches = [Speech(clips=deque([clip]), complete=True) for clip in lines]

    async def take_turns(self) -> None:
        for number, (turn, speech) in enumerate(zip(self.scene.scenario.script, self._speeches, strict=True), 1):
            if self.limits.turns and number > self.limits.turns:
                await self.floor.until(self.may_speak)
                raise CallOver(out_of_turns(self.limits.turns))
            if turn.interrupt_after_ms is not None:
                speech.intent, speech.probe = "interruption", f"script[{number}]"
                await self.push_frame(Interject(speech, turn.interrupt_after_ms, self._is_new_agent_turn))
            await self._say(speech)

    def unfinished_business(self) -> str | None:
        left = sum(not speech.finished for speech in self._speeches)
        return f"with {left} of the caller's turns still to come" if left else None

    async def _say(self, speech: Speech) -> None:
        await self.floor.until(lambda: speech.started or self.may_speak())
        if not speech.started:
            speech.intent = "turn"  # an interruption that found nothing to interrupt is said in its turn
            await self.push_frame(Say(speech))
        await self.floor.until(lambda: speech.finished)

    def _is_new_agent_turn(self) -> bool:
        return self.floor.agent_since_ms > self.floor.caller_since_ms


class SimulatedCaller(Director):
    """Drafts its reply at each of the agent's pauses, and throws the draft away if the agent goes on."""

    def __init__(self, scene: Scene, barge_ins: Sequence[Clip], user: SimUser) -> None:
        super().__init__(scene, barge_ins)
        self._user = user

    async def take_turns(self) -> None:
        limit = self.limits.turns or DEFAULT_TURNS
        for _ in range(limit):
            while not await self._try_a_turn():
                pass
            if self.said_goodbye:
                return
            if is_repeating(self.scene.memory.history()):
                await self.floor.until(self.may_speak)
                raise CallOver(REPEATING)
        await self.floor.until(self.may_speak)
        raise CallOver(out_of_turns(limit))

    def unfinished_business(self) -> str | None:
        history = self.scene.memory.history()
        if self.said_goodbye:
            return None
        if not any(turn.speaker == "caller" for turn in history):
            return "before the caller had spoken"
        if self.floor.caller or not self.floor.agent_replied:
            return "without answering the caller"
        return "after asking a question" if history[-1].speaker == "agent" and history[-1].text.endswith("?") else None

    def _is_time_to_draft(self) -> bool:
        return (self.may_speak() or self.floor.agent_replied) and self.scene.listener.caught_up

    async def _try_a_turn(self) -> bool:
        floor = self.floor
        await floor.until(lambda: self._is_time_to_draft() or floor.caller)
        if floor.caller:  # a barge-in, which the next reply must follow on from
            await self._user.prepare(self.scene.memory.history())
            await floor.until(lambda: not floor.caller)
            return False
        known = floor.agent_until_ms, floor.caller_since_ms
        speech = Speech()

        def is_stale() -> bool:
            return (floor.agent_until_ms, floor.caller_since_ms) != known

        def is_ready() -> bool:
            ready_s = sum(len(clip.samples) for clip in speech.clips) / self.scene.line.clock.rate
            return speech.complete or ready_s >= _HEAD_START_S

        async with side_by_side() as group:
            drafting = group.create_task(self._draft(speech, self.scene.memory.history()))
            await floor.until(lambda: is_stale() or (is_ready() and self.may_speak()))
            if is_stale():
                speech.withdrawn = True
                drafting.cancel()
                return False
            if speech.clips:
                await self.push_frame(Say(speech))
                await floor.until(lambda: speech.complete and not speech.clips)
                if not speech.is_last:  # the turn's last clip has begun, and the agent is not at work yet
                    await self._user.prepare(self.scene.memory.history())
                await floor.until(lambda: speech.finished)
        self.said_goodbye = speech.is_last
        return True

    async def _draft(self, speech: Speech, history: list[Turn]) -> None:
        async with aclosing(self._user.reply(history)) as clauses:
            async for clause in clauses:
                speech.is_last |= clause.last_turn
                if any(map(str.isalnum, clause.text)):
                    await self.push_frame(Synthesize(speech, clause.text))
        await self.push_frame(Synthesize(speech, None))
