"""All that a judge sees of a call. There is no field for the persona or the caller's prompt."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Literal

from voiceplay.analysis.results import Analysis, Tool
from voiceplay.spec.scenario import Scenario

_MEASUREMENTS = (
    "response_ms",
    "stop_ms",
    "longest_silence_ms",
    "response_rate",
    "yield_rate",
    "interruptions_per_turn",
    "agent_speaking_pct",
    "agent_words_per_s",
    "hearing_wer",
)


@dataclass(frozen=True)
class Line:
    speaker: Literal["caller", "agent", "tool"]
    text: str
    """The words in the audio, or for a tool `name(arguments) -> result`."""
    index: int | None = None
    """Into the call's utterances. This is what evidence holds. A tool has none."""
    response_ms: float | None = None
    interrupted: bool = False


@dataclass(frozen=True)
class Case:
    lines: tuple[Line, ...]
    goal: str | None = None
    policy: str | None = None
    expectations: tuple[str, ...] = ()
    end_reason: str = ""
    tools_seen: bool = False
    """If not, the lack of a tool line says nothing."""
    measurements: Mapping[str, float] = field(default_factory=dict)
    language: str = "en"
    focus: tuple[int, ...] = ()
    """The utterances of the one agent turn to judge, with the lines before it as context. Empty for the whole call."""

    def turn_by_turn(self) -> Iterator["Case"]:
        spoken = [(place, line) for place, line in enumerate(self.lines) if line.speaker != "tool"]
        for speaker, group in groupby(spoken, key=lambda item: item[1].speaker):
            turn = list(group)
            if speaker == "agent":
                focus = tuple(line.index for _, line in turn if line.index is not None)
                yield replace(self, lines=self.lines[: turn[-1][0] + 1], focus=focus, end_reason="", measurements={})


def case_of(analysis: Analysis, scenario: Scenario | None, end_reason: str) -> Case:
    timed = [
        (u.start_ms, 1, Line(u.speaker, u.text, index, None if u.timing_void else u.response_ms, u.interrupted))
        for index, u in enumerate(analysis.utterances)
    ]
    timed += [(tool.at_ms, 0, Line("tool", _described(tool))) for tool in analysis.tools or []]
    expected = scenario.expect if scenario else []
    return Case(
        lines=tuple(line for *_, line in sorted(timed, key=lambda item: item[:2])),
        goal=scenario.goal if scenario else None,
        policy=scenario.policy if scenario else None,
        expectations=tuple(e.criterion or f"Never: {e.never}" for e in expected if e.criterion or e.never),
        end_reason=end_reason,
        tools_seen=analysis.tools is not None,
        measurements=dict(_measurements(analysis)),
        language=scenario.persona.language if scenario else "en",
    )


def _described(tool: Tool) -> str:
    arguments, result = (json.dumps(value, ensure_ascii=False) for value in (tool.arguments, tool.result))
    ending = {"running": "no result", "error": f"failed: {result}", "done": result}[tool.status]
    return f"{tool.name}({arguments}) -> {ending}"


def _measurements(analysis: Analysis) -> Iterator[tuple[str, float]]:
    for name in _MEASUREMENTS:
        if metric := analysis.metrics.get(name):
            figures = {name: metric.value, f"{name}_p50": metric.p50, f"{name}_p95": metric.p95}
            figures |= {count: metric.count(count) or None for count in ("unanswered", "did_not_stop")}
            yield from ((label, figure) for label, figure in figures.items() if figure is not None)
