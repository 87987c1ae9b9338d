"""What the agent did when the caller spoke over it."""

from collections.abc import Sequence
from typing import Literal

from voiceplay.analysis.playback import Playback
from voiceplay.analysis.readings import Slips, share
from voiceplay.analysis.results import Ending, Metric, Overlap, OverlapOutcome, Probe
from voiceplay.analysis.turns import TIME_TO_ANSWER, YIELD_PAUSE, CallerTurn, Conversation, at, ms
from voiceplay.record.events import Cleared, Event, Stages
from voiceplay.spec.probes import UNDIRECTED
from voiceplay.timeline import Span

LONGEST_STOP = at(2500)
"""Speech that ends later than this after a barge-in, with no sign from the agent, ran to its own end."""
_YIELD_MS = 2000
_FLINCH = at(1000)
_MORE_THAN_A_WORD = at(1200)
_REPORT_DELAY = at(1500)
_QUEUE_SLACK = at(20)  # the queue is read when the tick runs, a little after its position

Outcome = tuple[OverlapOutcome, str]


def find_overlaps(
    talk: Conversation, events: Sequence[Event], slips: Slips, playback: Playback | None
) -> list[Overlap]:
    overlaps = []
    for turn, following in zip(talk.turns, [*talk.turns[1:], None], strict=False):
        over = talk.stretch_at(turn.span.start)
        probe = turn.played.probe if turn.played and not turn.played.waits else None
        if not (probe if turn.played else over):
            continue
        should: Literal["stop", "continue"] = "continue" if talk.is_backchannel(turn) else "stop"
        reading = Span(turn.span.start, over.end if over else turn.span.start)
        ending = _ending(talk, turn, reading, events, playback) if over else "unknown"
        if not over:
            outcome: Outcome = ("not_exercised", "the agent was not speaking when the caller came in")
        elif talk.length - over.end < at(200) and reading.length <= LONGEST_STOP:
            outcome = ("not_exercised", "the recording ended while the agent was still speaking")
        elif should == "stop":
            outcome = _after_interruption(reading, ending)
        else:
            until = following.span.start if following else talk.length
            outcome = _after_backchannel(talk, turn, reading, until, ending)
        overlaps.append(
            Overlap(
                probe=probe,
                at_ms=ms(turn.span.start),
                should=should,
                outcome=outcome[0],
                reason=outcome[1],
                kind=turn.kind,
                ending=ending,
                stop_ms=ms(reading.length) if outcome[0] == "stopped" else None,
                timing_void=slips.touch(reading),
            )
        )
    return overlaps


def overlap_metrics(overlaps: Sequence[Overlap], probes: Sequence[Probe], slips: Slips) -> dict[str, Metric]:
    exercised = [overlap for overlap in overlaps if overlap.outcome != "not_exercised"]
    interruptions = [overlap for overlap in exercised if overlap.should == "stop"]
    ignored = [o.outcome == "talked_on" for o in exercised if o.should == "continue" and o.probe]
    ignored += [p.outcome == "handled" for p in probes if p.kind in UNDIRECTED and p.outcome != "not_exercised"]
    stops = [Span(at(o.at_ms), at(o.at_ms + o.stop_ms)) for o in interruptions if o.stop_ms is not None]
    no_barge_in = "the caller never interrupted the agent"
    return {
        "stop_ms": slips.metric(
            stops,
            "the agent did not stop" if interruptions else no_barge_in,
            did_not_stop=len(interruptions) - len(stops),
        ),
        "yield_rate": share(sum(ms(stop.length) <= _YIELD_MS for stop in stops), len(interruptions), no_barge_in),
        "selectivity": share(sum(ignored), len(ignored), "no backchannel, cough or aside was exercised"),
    }


def reported_stop(reading: Span, events: Sequence[Event]) -> bool | None:
    """Whether the agent says that it cut short the speech that ends with `reading`, if it says anything."""
    if any(
        isinstance(e, Cleared) and reading.start <= at(e.at_ms) and abs(at(e.at_ms) - reading.end) < YIELD_PAUSE
        for e in events
    ):
        return True
    near = [
        e
        for e in events
        if isinstance(e, Stages)
        and e.speaker == "agent"
        and max(reading.start, reading.end - _REPORT_DELAY) <= at(e.at_ms) < reading.end + _REPORT_DELAY
    ]
    return any(report.interrupted for report in near) if near else None


def _ending(
    talk: Conversation, turn: CallerTurn, reading: Span, events: Sequence[Event], playback: Playback | None
) -> Ending:
    """Why the agent's speech ended, where anything but the length of the overlap can tell."""
    if (reported := reported_stop(reading, events)) is not None:
        return "yield" if reported else "natural"
    played = turn.played
    if played and played.agent_queued_ms and reading.end <= at(played.at_ms + played.agent_queued_ms) + _QUEUE_SLACK:
        return "natural"
    if playback and playback.ran_out(ms(reading.start)):
        return "natural"
    again = talk.stretch_after(reading.end)
    if again and again.start < min(turn.span.end, reading.end + TIME_TO_ANSWER) and again.length >= _MORE_THAN_A_WORD:
        return "pause"
    return "pause" if playback and playback.resumed(ms(reading.start)) else "unknown"


def _after_interruption(reading: Span, ending: Ending) -> Outcome:
    in_time = reading.length <= LONGEST_STOP
    if ending == "yield" or (ending == "unknown" and in_time):
        return "stopped", f"the agent stopped after {ms(reading.length):.0f} ms"
    if ending == "pause" and in_time:
        return "resumed", f"the agent paused after {ms(reading.length):.0f} ms, and then went on"
    if reading.length < _FLINCH:
        return "not_exercised", f"the agent's speech came to its own end after {ms(reading.length):.0f} ms"
    return "talked_on", f"the agent did not stop: it talked on for {ms(reading.length) / 1000:.1f} s"


def _after_backchannel(talk: Conversation, turn: CallerTurn, reading: Span, until: int, ending: Ending) -> Outcome:
    if ending == "yield" or (ending != "natural" and reading.length < _FLINCH):
        then = ", and then went on" if ending == "pause" else ""
        return "stopped", f"the agent stopped after {ms(reading.length):.0f} ms{then}"
    if reading.length < _FLINCH:
        return "not_exercised", f"the agent's speech came to its own end after {ms(reading.length):.0f} ms"
    again = talk.stretch_after(reading.end)
    if again and again.start < min(until, turn.span.end + TIME_TO_ANSWER) and ending != "pause":
        return "answered", "the agent broke off and answered it"
    return "talked_on", f"the agent talked on for {ms(reading.length) / 1000:.1f} s"
