"""The demo agent with no audio: its desk, in this process."""

import itertools
from collections.abc import Callable

from voiceplay.demo.desk import GREETING, Desk
from voiceplay.lines.line import Emit
from voiceplay.record.events import ToolCall, ToolsVisible, Wrote


class DeskLine:
    def __init__(self, faults: frozenset[str], emit: Emit, now_ms: Callable[[], float]) -> None:
        self._desk, self._emit, self._now_ms = Desk(faults), emit, now_ms
        self._ids = map(str, itertools.count(1))

    async def greeting(self) -> str:
        self._emit(ToolsVisible(at_ms=self._now_ms()))
        return self._say(GREETING)

    async def answer(self, text: str) -> str:
        reply = self._desk.answer(text)
        for tool in reply.tools:
            self._emit(
                ToolCall(
                    at_ms=self._now_ms(),
                    id=next(self._ids),
                    name=tool.name,
                    arguments=tool.arguments,
                    result=tool.result,
                )
            )
        return self._say(reply.text)

    async def close(self) -> None:
        pass

    def _say(self, text: str) -> str:
        self._emit(Wrote(at_ms=self._now_ms(), speaker="agent", text=text))
        return text
