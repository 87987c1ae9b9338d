"""What the agent did about the probes that come in the caller's own turn. `overlaps` has those over its speech."""

from collections.abc import Iterator, Sequence

from voiceplay.analysis.readings import Slips
from voiceplay.analysis.results import Probe, ProbeOutcome
from voiceplay.analysis.turns import TIME_TO_ANSWER, CallerTurn, Conversation, Exchange, at, ms
from voiceplay.record.events import HABIT, EndReason, KeptSilent
from voiceplay.timeline import Span

Outcome = tuple[ProbeOutcome, str]
_SPEAKING: Outcome = ("not_exercised", "the agent was already speaking")
_ENDED: Outcome = ("not_exercised", "the recording ended too soon to tell")
_AGENT_LEFT = (EndReason.AGENT_HUNG_UP, EndReason.AGENT_DISCONNECTED, EndReason.SILENCE_LIMIT)


def find_probes(
    talk: Conversation, silences: Sequence[KeptSilent], slips: Slips, ending: EndReason | None
) -> list[Probe]:
    return sorted(
        (
            Probe(
                probe=name,
                kind=kind,
                at_ms=ms(span.start),
                end_ms=ms(span.end),
                outcome=outcome,
                reason=reason,
                timing_void=slips.touch(span),
            )
            for name, kind, span, (outcome, reason) in _outcomes(talk, silences, ending in _AGENT_LEFT)
        ),
        key=lambda probe: probe.at_ms,
    )


def _outcomes(
    talk: Conversation, silences: Sequence[KeptSilent], agent_left: bool
) -> Iterator[tuple[str, str, Span, Outcome]]:
    exchanges = {exchange.turn.span: exchange for exchange in talk.exchanges}
    for turn in talk.turns:
        if not (turn.played and turn.played.waits):
            continue
        name, kind = turn.played.probe or HABIT, turn.played.kind
        for pause in turn.pauses:
            yield name, "pause", pause, _after_pause(talk, turn, pause)
        if kind == "one_word":
            yield name, kind, turn.span, _after_one_word(talk, exchanges[turn.span], agent_left)
        elif kind and turn.intent == "backchannel":
            yield name, kind, turn.span, _after_undirected(talk, turn)
    for silent in silences:
        span = Span(at(silent.since_ms), at(silent.since_ms + silent.length_ms))
        yield silent.probe, "silence", span, _after_silence(talk, silent, span, agent_left)


def _after_pause(talk: Conversation, turn: CallerTurn, pause: Span) -> Outcome:
    if talk.stretch_at(pause.start):
        return _SPEAKING
    if cut_in := talk.cut_in(turn, pause):
        late = f"{ms(cut_in.start - pause.start):.0f} ms after the start of a {ms(pause.length):.0f} ms pause"
        return "mishandled", f"the agent cut in {late}"
    return _ENDED if turn.cut else ("handled", f"the agent waited through a {ms(pause.length):.0f} ms pause")


def _after_one_word(talk: Conversation, exchange: Exchange, agent_left: bool) -> Outcome:
    word = exchange.turn.span
    if talk.stretch_at(word.start):
        return _SPEAKING
    if exchange.reply:
        return "handled", f"the agent answered after {ms(max(exchange.reply.start - word.end, 0)):.0f} ms"
    if exchange.until - word.end < TIME_TO_ANSWER and not agent_left:
        return _ENDED
    return "mishandled", f"the agent gave no answer in {ms(exchange.until - word.end) / 1000:.1f} s"


def _after_undirected(talk: Conversation, turn: CallerTurn) -> Outcome:
    if talk.stretch_at(turn.span.start):
        return _SPEAKING
    reply = talk.stretch_after(turn.span.start)
    if reply and reply.start < turn.span.end + TIME_TO_ANSWER:
        return "mishandled", f"the agent answered it {ms(reply.start - turn.span.start):.0f} ms after it began"
    return _ENDED if talk.length < turn.span.end + TIME_TO_ANSWER else ("handled", "the agent let it pass")


def _after_silence(talk: Conversation, silent: KeptSilent, span: Span, agent_left: bool) -> Outcome:
    prompt = talk.stretch_after(span.start)
    if prompt and prompt.start < span.end:
        spoke = f"the agent spoke after {ms(prompt.start - span.start) / 1000:.1f} s of silence"
        return "handled" if silent.should == "prompt" else "mishandled", spoke
    if talk.length < span.end:
        left = f"the agent left after {ms(talk.length - span.start) / 1000:.1f} s of silence"
        return ("mishandled", left) if agent_left else _ENDED
    quiet = f"the agent said nothing for {silent.length_ms / 1000:g} s"
    return "handled" if silent.should == "wait" else "mishandled", quiet
