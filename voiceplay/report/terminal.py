"""The live transcript and the summary. Text from a call is never read as markup or as terminal codes."""

import json
import re
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from voiceplay.analysis.results import Metric
from voiceplay.record.events import Event, Heard, Joined, Played, ToolCall
from voiceplay.scoring.results import CallResult, RunResult

_STYLES = {
    "caller": "cyan",
    "agent": "magenta",
    "tool": "dim",
    "pass": "green",
    "fail": "bold red",
    "unmeasured": "yellow",
    "error": "yellow",
    "inconclusive": "yellow",
}
_HEADLINE = (
    "response_ms",
    "line_ms",
    "stop_ms",
    "hearing_wer",
    "channel_wer",
    "agent_speaking_pct",
    "longest_silence_ms",
)


def plain(text: str, style: str = "") -> Text:
    return Text(re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text), style)


def _line(console: Console, at_ms: float, who: str, text: str) -> None:
    minutes, seconds = divmod(at_ms / 1000, 60)
    label = Text.assemble((f"{minutes:2.0f}:{seconds:04.1f}  ", "dim"), (f"{who:7}", _STYLES.get(who, "")))
    console.print(label + plain(text, "dim" if who == "tool" else ""), soft_wrap=True)


class LiveTranscript:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._tools: set[str] = set()

    def __call__(self, event: Event) -> None:
        if isinstance(event, Joined):
            self._console.print(Text(f"The agent joined after {event.join_ms / 1000:.1f} s.", "dim"))
        elif isinstance(event, Played):
            over = {"interruption": "(interrupts) ", "backchannel": "(over the agent) "}.get(event.intent, "")
            _line(self._console, event.at_ms, "caller", over + (event.text or "(audio file)"))
        elif isinstance(event, Heard):
            _line(self._console, event.speech_at_ms, "agent", event.text or "(no words made out)")
        elif isinstance(event, ToolCall) and event.name and event.id not in self._tools:
            self._tools.add(event.id)
            _line(
                self._console,
                event.at_ms,
                "tool",
                f"{event.name} {json.dumps(event.arguments, ensure_ascii=False)}",
            )


def print_summary(console: Console, run: RunResult, *, with_transcript: bool) -> None:
    for call in run.calls:
        console.print()
        ending = "" if call.end_reason == "recording" else f", ended by {call.end_reason}"
        heading = (f"{call.verdict.upper()}  ", _STYLES[call.verdict])
        console.print(
            Text.assemble(heading, plain(call.title, "bold"), (f"  {call.duration_ms / 1000:.0f} s{ending}", "dim")),
            soft_wrap=True,
        )
        if with_transcript and call.transcribed:
            for utterance in call.utterances:
                mark = " (low confidence)" if utterance.low_confidence else ""
                _line(
                    console,
                    utterance.start_ms,
                    utterance.speaker,
                    (utterance.text or "(no words made out)") + mark,
                )
        for row in _rows(call):
            console.print(row, soft_wrap=True)
    if len(run.calls) > 1:
        passed = sum(call.verdict == "pass" for call in run.calls)
        console.print(Text(f"\n{run.verdict.upper()}  {passed} of {len(run.calls)} calls passed", _STYLES[run.verdict]))


def _rows(call: CallResult) -> Iterator[Text]:
    for name in _HEADLINE:
        metric = call.metrics[name]
        stands_in = name != "channel_wer" or call.metrics["hearing_wer"].unmeasured
        if stands_in and (not metric.unmeasured or metric.count("did_not_stop")):
            yield Text.assemble((f"  {name:20}", "dim"), _figure(metric))
    # Of a call that never began, there is only the cause to tell.
    for check in call.checks if call.duration_ms else call.checks[:1]:
        reason = f"{'' if check.required else ' (not required)'}: {check.reason}"
        yield Text.assemble((f"  {check.status:12}", _STYLES[check.status]), plain(check.name), plain(reason, "dim"))


def _figure(metric: Metric) -> str:
    if metric.values is None:
        return f"{metric.value:g}"
    counts = {name.replace("_", " "): metric.count(name) for name in ("unanswered", "overlapped", "did_not_stop")}
    counts |= {"voided by a clock slip": len(metric.voided)}
    spread = [f"p50 {metric.p50:.0f}, p95 {metric.p95:.0f} over {len(metric.values)}"] if metric.values else []
    return "; ".join(spread + [f"{count} {name}" for name, count in counts.items() if count])
