"""The head of the pipeline: decides when the caller speaks, and when the call is over."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from voiceplay.caller.speech import Clip
from voiceplay.lines.line import Hangup, Line
from voiceplay.live.ending import CallOver
from voiceplay.live.floor import NEVER, Floor
from voiceplay.live.frames import Interject, Speech, Stage
from voiceplay.live.listener import Listener, Memory
from voiceplay.record.events import EndReason
from voiceplay.spec.scenario import Scenario

GREETING_WAIT_MS = 3000
_LEAD_IN_MS = 500
_FAREWELL_WAIT_MS = 4000


@dataclass(frozen=True)
class Scene:
    """What a director can see of the call."""

    scenario: Scenario
    line: Line
    floor: Floor
    listener: Listener
    memory: Memory


class Director(Stage):
    """What the two kinds of caller share. Each supplies `take_turns` and `unfinished_business`."""

    def __init__(self, scene: Scene, barge_ins: Sequence[Clip]) -> None:
        super().__init__()
        self.scene, self.floor, self.limits = scene, scene.floor, scene.scenario.limits
        self._barge_ins = barge_ins
        self.said_goodbye = False

    async def take_turns(self) -> None:
        """Return after the caller's last turn has played."""

    def unfinished_business(self) -> str | None:
        """Why the agent had no business hanging up now, if so."""
        return None

    async def converse(self) -> None:
        """Ends by raising `CallOver`."""
        for number, (plan, clip) in enumerate(zip(self.scene.scenario.barge_in, self._barge_ins, strict=True), 1):
            stops = plan.agent_should == "stop"
            speech = Speech("interruption" if stops else "backchannel", f"barge_in[{number}]", deque([clip]), True)
            await self.push_frame(Interject(speech, plan.after_ms, partial(self._is_agent_turn, plan.agent_turn)))
        await self.take_turns()
        await self.floor.until(self._has_lingered)
        raise CallOver(Hangup(EndReason.CALLER_DONE, ""))

    def may_speak(self) -> bool:
        """Whether the agent has finished its turn. Raises `CallOver` when it has been silent for too long."""
        floor, speaks_first = self.floor, self.scene.scenario.agent.speaks_first
        silence_ms, limit_ms = floor.silence_ms, self.limits.silence_s * 1000
        opening = floor.caller_since_ms == NEVER
        if floor.agent_replied:
            # An agent that stays "thinking" for ever must not hold the call for ever.
            return silence_ms >= self.limits.patience_ms and (not floor.agent_busy or silence_ms >= limit_ms)
        if self.said_goodbye:
            return silence_ms >= (limit_ms if floor.agent_busy else min(_FAREWELL_WAIT_MS, limit_ms))
        if opening and not speaks_first:
            listening = speaks_first is False and self.scene.line.is_heard
            return silence_ms >= (limit_ms if floor.agent_busy else _LEAD_IN_MS if listening else GREETING_WAIT_MS)
        if silence_ms >= limit_ms:
            after = "it joined" if opening else "the caller's turn"
            silence = f"The agent said nothing for {self.limits.silence_s:g} s after {after}."
            raise CallOver(Hangup(EndReason.SILENCE_LIMIT, silence))
        return False

    def explain(self, hangup: Hangup) -> Hangup:
        """An orderly goodbye from the line is still a dropped call if the conversation was not over."""
        if hangup.reason != EndReason.AGENT_HUNG_UP:
            return hangup
        mid_word = self.scene.listener.follower.broke_off()
        if problem := "in the middle of a word" if mid_word else self.unfinished_business():
            return Hangup(EndReason.AGENT_DISCONNECTED, f"{hangup.detail.rstrip('.')} {problem}.")
        return hangup

    def _is_agent_turn(self, number: int) -> bool:
        return self.floor.agent_turn == number

    def _has_lingered(self) -> bool:
        """Tools often run after the last words."""
        linger_ms = self.limits.linger_s * 1000
        quiet_ms = min(self.floor.silence_ms, self.floor.now_ms - self.floor.last_tool_ms)
        return self.may_speak() and quiet_ms >= linger_ms and self.scene.listener.caught_up
