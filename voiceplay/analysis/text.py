"""Reads a call that has no audio: one placed in text mode, or a transcript made elsewhere."""

from collections.abc import Sequence

from voiceplay.analysis.agent_text import tools_used
from voiceplay.analysis.dialogue import agent_repeats
from voiceplay.analysis.readings import single
from voiceplay.analysis.results import Analysis, Metric, Utterance
from voiceplay.record.events import Event, Wrote
from voiceplay.spec.thresholds import METRICS, PER_TURN_METRICS

NO_AUDIO = "this needs audio, and the call was in text"


def measure_text(events: Sequence[Event], *, language: str = "en", tools_declared: bool = False) -> Analysis:
    utterances = [
        Utterance(speaker=event.speaker, start_ms=event.at_ms, end_ms=event.at_ms, text=event.text, said=event.text)
        for event in events
        if isinstance(event, Wrote) and event.text.strip()
    ]
    metrics = {
        name: Metric(values=[], unmeasured=NO_AUDIO) if name in PER_TURN_METRICS else single(None, NO_AUDIO)
        for name in METRICS
    }
    return Analysis(
        duration_ms=max((event.at_ms for event in events), default=0),
        utterances=utterances,
        metrics=metrics | {"agent_repeats": agent_repeats(utterances, language)},
        tools=tools_used(events, declared=tools_declared),
        transcribed=True,
    )
