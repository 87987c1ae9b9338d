"""Who spoke when: from spans of speech to turns, replies and overlaps. Positions are samples at 16 kHz."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from voiceplay.audio.samples import MODEL_RATE, Samples
from voiceplay.models.vad import sound_in
from voiceplay.record.events import WORDLESS, Played
from voiceplay.timeline import Span, to_ms, to_samples, union


def at(ms: float) -> int:
    return to_samples(ms, MODEL_RATE)


def ms(samples: int) -> float:
    return to_ms(samples, MODEL_RATE)


YIELD_PAUSE = at(600)
"""A shorter silence is a pause in the agent's speech, and not a stop."""
_REPLY_PAUSE = at(400)
_THINKING_PAUSE = at(3000)
_UTTERANCE_PAUSE = at(1500)
_LONGEST_BACKCHANNEL = at(1200)
_REACTION = at(200)
TIME_TO_ANSWER = at(2000)


@dataclass(frozen=True)
class CallerTurn:
    span: Span
    played: Played | None = None
    """How it began, if voiceplay was the caller."""
    text: str | None = None
    cut: bool = False
    pauses: Sequence[Span] = ()
    """Those that were planned."""

    @property
    def kind(self) -> str | None:
        return self.played.kind if self.played else None

    @property
    def intent(self) -> str | None:
        return self.played.intent if self.played else None


@dataclass(frozen=True)
class Exchange:
    """A caller's turn and what came of it."""

    turn: CallerTurn
    until: int
    """Where the caller's next turn starts, or the recording ends."""
    reply: Span | None
    """The first stretch of agent speech to start after the turn did, and to last beyond it."""
    overlapped: bool
    """The agent was speaking at the turn's last sample."""


@dataclass(frozen=True)
class Conversation:
    length: int
    caller_speech: list[Span]
    agent_speech: list[Span]
    turns: list[CallerTurn]
    silences: Sequence[Span] = ()
    """Where the caller was silent on purpose."""

    @cached_property
    def stretches(self) -> list[Span]:
        """The agent's speech, joined across the pauses that a listener would not take for a stop."""
        stretches: list[Span] = []
        ends = [turn.span.end for turn in self.turns]
        for span in self.agent_speech:
            if stretches and span.start - stretches[-1].end < YIELD_PAUSE:
                pause = Span(stretches[-1].end, span.start)
                ended_here = self.turns[bisect_left(ends, pause.start) : bisect_right(ends, pause.end)]
                if not any(_is_answered_after(turn, pause) for turn in ended_here):
                    stretches[-1] = Span(stretches[-1].start, span.end)
                    continue
            stretches.append(span)
        return stretches

    @cached_property
    def agent_utterances(self) -> list[Span]:
        """Stretches, joined again where the caller had no part in the pause between them."""
        edges = sorted(edge for turn in self.turns for edge in turn.span)
        utterances: list[Span] = []
        for stretch in self.stretches:
            last = utterances[-1] if utterances else None
            if (
                last
                and stretch.start - last.end < _UTTERANCE_PAUSE
                and not _any_within(edges, last.start, stretch.start)
            ):
                utterances[-1] = Span(last.start, stretch.end)
            else:
                utterances.append(stretch)
        return utterances

    def stretch_at(self, position: int) -> Span | None:
        index = bisect_right(self.stretches, position, key=lambda span: span.start) - 1
        return self.stretches[index] if index >= 0 and position < self.stretches[index].end else None

    def stretch_after(self, position: int) -> Span | None:
        index = bisect_left(self.stretches, position, key=lambda span: span.start)
        return self.stretches[index] if index < len(self.stretches) else None

    def cut_in(self, turn: CallerTurn, pause: Span) -> Span | None:
        """The speech that a planned pause drew. A slow agent's comes after the caller has gone on."""
        until = next((later.start for later in turn.pauses if later.start > pause.start), turn.span.end)
        drawn = self.stretch_after(pause.start)
        return drawn if drawn and drawn.start < until else None

    def is_backchannel(self, turn: CallerTurn) -> bool:
        """In a recording nobody says what was meant, so a short word that the agent talks through is one."""
        if turn.played:
            return turn.intent == "backchannel"
        over = self.stretch_at(turn.span.start)
        short = turn.span.length < _LONGEST_BACKCHANNEL
        return bool(over and short and over.end - turn.span.start > at(2500))

    @cached_property
    def exchanges(self) -> list[Exchange]:
        turns = [turn for turn in self.turns if not self.is_backchannel(turn)]
        exchanges = []
        for turn, until in zip(turns, [*(turn.span.start for turn in turns[1:]), self.length], strict=False):
            ongoing = self.stretch_at(turn.span.end - 1)
            reply = ongoing if ongoing and ongoing.start > turn.span.start else self.stretch_after(turn.span.end)
            exchanges.append(Exchange(turn, until, reply if reply and reply.start < until else None, bool(ongoing)))
        return exchanges


def played_turns(clean: Samples, played: Sequence[Played]) -> tuple[list[Span], list[CallerTurn]]:
    """The caller's speech and turns in a call that voiceplay placed, from the track that has no noise."""
    speech: list[Span] = []
    turns = []
    for _, group in groupby(played, key=lambda clip: clip.utterance):
        clips = list(group)
        start, end = at(clips[0].at_ms), at(clips[-1].at_ms + clips[-1].length_ms)
        wordless = clips[0].kind in WORDLESS
        found = _audible(clean[start:end]) if wordless else sound_in(clean[start:end])
        if spans := [Span(start + span.start, start + span.end) for span in found]:
            text = None if wordless else " ".join(clip.text for clip in clips if clip.text) or None
            pauses = [Span(at(c.at_ms + first), at(c.at_ms + last)) for c in clips for first, last in c.pauses_ms]
            cut = end > len(clean) + at(1) and bool(np.any(clean[-at(200) :]))
            turns.append(CallerTurn(Span(spans[0].start, spans[-1].end), clips[0], text, cut, pauses))
            speech += spans
    return speech, turns


def recorded_turns(caller: Sequence[Span], agent: Sequence[Span]) -> list[CallerTurn]:
    """The caller's turns in a recording. A turn goes on across a pause in which the agent says nothing."""
    starts, ends = [span.start for span in agent], [span.end for span in agent]
    turns: list[Span] = []
    for span in union(caller):
        pause = Span(turns[-1].end, span.start) if turns else None
        if pause and (
            pause.length < YIELD_PAUSE
            or (pause.length < _THINKING_PAUSE and bisect_left(starts, pause.end) == bisect_right(ends, pause.start))
        ):
            turns[-1] = Span(turns[-1].start, span.end)
        else:
            turns.append(span)
    return [CallerTurn(span) for span in turns]


def _audible(sound: Samples) -> list[Span]:
    """The speech detector leaves out tones and bursts, so these are found by their level."""
    loud = np.flatnonzero(np.abs(sound) > 0.01 * np.abs(sound).max(initial=0))
    return [Span(int(loud[0]), int(loud[-1]) + 1)] if len(loud) else []


def _is_answered_after(turn: CallerTurn, pause: Span) -> bool:
    """Whether the agent's speech after this short pause, in which the turn ended, is a reply to it."""
    if turn.intent == "backchannel":
        return False
    if turn.span.start >= pause.start:
        return bool(turn.played) or pause.end - turn.span.end >= _REACTION
    return pause.length >= _REPLY_PAUSE


def _any_within(positions: Sequence[int], start: int, end: int) -> bool:
    return bisect_left(positions, start) < bisect_right(positions, end)
