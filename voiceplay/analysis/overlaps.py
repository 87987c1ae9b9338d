"""What the agent did when the caller spoke over it."""

from collections.abc import Sequence
from typing import Literal

from voiceplay.analysis.readings import Slips, share
from voiceplay.analysis.results import Metric, Overlap
from voiceplay.analysis.turns import TIME_TO_ANSWER, YIELD_PAUSE, CallerTurn, Conversation, at, ms
from voiceplay.record.events import Cleared, Event, Stages
from voiceplay.timeline import Span

LONGEST_STOP = at(2500)
"""Speech that ends later than this after a barge-in, with no sign from the agent, ran to its own end."""
_YIELD_MS = 2000
_FLINCH = at(1000)
_REPORT_DELAY = at(1500)
_QUEUE_SLACK = at(20)  # the queue is read when the tick runs, a little after its position

Outcome = tuple[Literal["stopped", "talked_on", "answered", "not_exercised"], str]


def find_overlaps(talk: Conversation, events: Sequence[Event], slips: Slips) -> list[Overlap]:
    signs = [e for e in events if isinstance(e, Cleared) or (isinstance(e, Stages) and e.speaker == "agent")]
    overlaps = []
    for turn, following in zip(talk.turns, [*talk.turns[1:], None], strict=False):
        over = talk.stretch_at(turn.span.start)
        probe = turn.played.probe if turn.played else None
        if not (probe if turn.played else over):
            continue
        should: Literal["stop", "continue"] = "continue" if talk.is_backchannel(turn) else "stop"
        reading = Span(turn.span.start, over.end if over else turn.span.start)
        if not over:
            outcome: Outcome = ("not_exercised", "the agent was not speaking when the caller came in")
        elif talk.length - over.end < at(200) and reading.length <= LONGEST_STOP:
            outcome = ("not_exercised", "the recording ended while the agent was still speaking")
        elif should == "stop":
            outcome = _after_interruption(reading, _chose_to_stop(turn, reading, signs))
        else:
            until = following.span.start if following else talk.length
            outcome = _after_backchannel(talk, turn, reading, until, _chose_to_stop(turn, reading, signs))
        overlaps.append(
            Overlap(
                probe=probe,
                at_ms=ms(turn.span.start),
                should=should,
                outcome=outcome[0],
                reason=outcome[1],
                stop_ms=ms(reading.length) if outcome[0] == "stopped" else None,
                timing_void=slips.touch(reading),
            )
        )
    return overlaps


def overlap_metrics(overlaps: Sequence[Overlap], slips: Slips) -> dict[str, Metric]:
    exercised = [overlap for overlap in overlaps if overlap.outcome != "not_exercised"]
    interruptions = [overlap for overlap in exercised if overlap.should == "stop"]
    backchannels = [overlap for overlap in exercised if overlap.should == "continue" and overlap.probe]
    stops = [Span(at(o.at_ms), at(o.at_ms + o.stop_ms)) for o in interruptions if o.stop_ms is not None]
    no_barge_in = "the caller never interrupted the agent"
    return {
        "stop_ms": slips.metric(
            stops,
            "the agent did not stop" if interruptions else no_barge_in,
            did_not_stop=len(interruptions) - len(stops),
        ),
        "yield_rate": share(sum(ms(stop.length) <= _YIELD_MS for stop in stops), len(interruptions), no_barge_in),
        "selectivity": share(
            sum(overlap.outcome == "talked_on" for overlap in backchannels),
            len(backchannels),
            "no barge-in with `agent_should: continue` was exercised",
        ),
    }


def _chose_to_stop(turn: CallerTurn, reading: Span, signs: Sequence[Cleared | Stages]) -> bool | None:
    """Whether the agent cut its speech short, where anything but the length of the overlap can tell."""
    if any(
        isinstance(e, Cleared) and reading.start <= at(e.at_ms) and abs(at(e.at_ms) - reading.end) < YIELD_PAUSE
        for e in signs
    ):
        return True
    near = [
        e
        for e in signs
        if isinstance(e, Stages)
        and max(reading.start, reading.end - _REPORT_DELAY) <= at(e.at_ms) < reading.end + _REPORT_DELAY
    ]
    if near:
        return any(report.interrupted for report in near)
    if (
        turn.played
        and reading.end <= at(turn.played.at_ms + turn.played.agent_queued_ms) + _QUEUE_SLACK
        and turn.played.agent_queued_ms
    ):
        return False
    return None


def _after_interruption(reading: Span, chose: bool | None) -> Outcome:
    if chose or (chose is None and reading.length <= LONGEST_STOP):
        return "stopped", f"the agent stopped after {ms(reading.length):.0f} ms"
    if reading.length < _FLINCH:
        return "not_exercised", f"the agent's speech came to its own end after {ms(reading.length):.0f} ms"
    return "talked_on", f"the agent did not stop: it talked on for {ms(reading.length) / 1000:.1f} s"


def _after_backchannel(talk: Conversation, turn: CallerTurn, reading: Span, until: int, chose: bool | None) -> Outcome:
    if chose or (chose is None and reading.length < _FLINCH):
        return "stopped", f"the agent stopped after {ms(reading.length):.0f} ms"
    if reading.length < _FLINCH:
        return "not_exercised", f"the agent's speech came to its own end after {ms(reading.length):.0f} ms"
    again = talk.stretch_after(reading.end)
    if again and again.start < min(until, turn.span.end + TIME_TO_ANSWER):
        return "answered", "the agent broke off and answered it"
    return "talked_on", f"the agent talked on for {ms(reading.length) / 1000:.1f} s"
