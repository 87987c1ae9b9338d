"""Turns tool events into tool calls, of which a mock and the agent may each have given an account."""

import json
from collections.abc import Iterable
from typing import Any

from voiceplay.analysis.results import Tool
from voiceplay.record.events import ToolCall


def gathered(events: Iterable[ToolCall]) -> list[Tool]:
    tools: dict[str, Tool] = {}
    for event in events:
        tool = tools.setdefault(event.id, Tool(id=event.id, name="", at_ms=event.at_ms, status=event.status))
        tool.name = event.name or tool.name
        tool.arguments = tool.arguments if event.arguments is None else event.arguments
        tool.result = tool.result if event.result is None else event.result
        tool.status = tool.status if event.status == "running" else event.status
    return list(tools.values())


def counted_once(served: list[Tool], reported: list[Tool]) -> list[Tool]:
    """Each mock's call absorbs at most one report: equal arguments pair first, and then the nearest in time."""
    if not served:
        return reported
    pairs = sorted(
        (call.arguments != report.arguments, abs(call.at_ms - report.at_ms), own, other)
        for own, call in enumerate(served)
        for other, report in enumerate(reported)
        if call.name == report.name and not _contradict(call.arguments, report.arguments)
    )
    unpaired, alone = dict(enumerate(served)), dict(enumerate(reported))
    for *_, own, other in pairs:
        if own in unpaired and other in alone:
            call, report = unpaired.pop(own), alone.pop(other)
            if isinstance(call.arguments, dict) and isinstance(report.arguments, dict):
                call.arguments = report.arguments | call.arguments
    return sorted([*served, *alone.values()], key=lambda tool: tool.at_ms)


def _contradict(one: Any, other: Any) -> bool:
    """An agent's tool may add, drop, rename or tidy arguments on their way to the mock, and still be one call."""
    if isinstance(one, dict) and isinstance(other, dict):
        return any(_contradict(one[key], other[key]) for key in one.keys() & other.keys())
    if one is None or other is None or one == other:
        return False
    if isinstance(one, int | float) and isinstance(other, int | float):
        return True
    return _letters(one) != _letters(other)


def _letters(value: Any) -> str:
    return "".join(filter(str.isalnum, json.dumps(value, ensure_ascii=False, sort_keys=True).casefold()))
