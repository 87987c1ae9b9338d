"""Counts the times that the agent took the echo of its own voice for the caller."""

from collections.abc import Sequence

from voiceplay.analysis.agent_text import likeness, segments
from voiceplay.analysis.overlaps import reported_stop
from voiceplay.analysis.readings import single
from voiceplay.analysis.results import Metric, Utterance
from voiceplay.analysis.turns import TIME_TO_ANSWER, Conversation, at
from voiceplay.audio.noise import rms
from voiceplay.audio.samples import Samples
from voiceplay.record.events import Event
from voiceplay.timeline import Span

_LAST_MOMENT, _RECORDING_END = at(10), at(200)
_FULL_VOICE = 0.4
_ITS_OWN_WORDS = 0.6


def self_interruptions(
    talk: Conversation, track: Samples, by_agent: Sequence[Utterance], events: Sequence[Event]
) -> Metric:
    """Each stretch of the agent's speech counts once, whether it stopped there, answered it, or both."""
    if not talk.stretches:
        return single(None, "the agent never spoke")
    stopped = {stretch for stretch in talk.stretches if _stopped_unasked(talk, stretch, track, events)}
    answered = _answered_itself(talk, by_agent, events)
    return single(len(stopped | answered), "", stopped=len(stopped), answered=len(answered))


def _stopped_unasked(talk: Conversation, stretch: Span, track: Samples, events: Sequence[Event]) -> bool:
    if _caller_spoke(talk, stretch) or talk.length - stretch.end < _RECORDING_END:
        return False
    # A sign that follows the caller's next words is about them.
    until = next((turn.span.start for turn in talk.turns if turn.span.start >= stretch.end), talk.length)
    reported = reported_stop(stretch, [event for event in events if at(event.at_ms) < until])
    if reported is not None:
        return reported
    return rms(track[stretch.end - _LAST_MOMENT : stretch.end]) > _FULL_VOICE * rms(track[slice(*stretch)])


def _answered_itself(talk: Conversation, by_agent: Sequence[Utterance], events: Sequence[Event]) -> set[Span]:
    """The stretches whose words the agent wrote down as the caller's, and then spoke again."""
    found = set()
    for heard in segments(events, "caller"):
        arrived, text = at(heard.first.at_ms), heard.last.text
        source = next((stretch for stretch in reversed(talk.stretches) if stretch.start < arrived), None)
        if not source or arrived > source.end + TIME_TO_ANSWER:
            continue
        reply = talk.stretch_after(source.end)
        if not reply or _caller_spoke(talk, Span(source.start, reply.start)):
            continue
        own = next(one for one in by_agent if at(one.end_ms) >= source.end - at(1))
        callers = next((turn.text for turn in reversed(talk.turns) if turn.span.start < arrived), None)
        alike = max(likeness(own.text, text), likeness(own.said, text))
        if alike >= _ITS_OWN_WORDS and alike > likeness(callers, text):
            found.add(source)
    return found


def _caller_spoke(talk: Conversation, span: Span) -> bool:
    return any(turn.span.overlaps(span) for turn in talk.turns)
