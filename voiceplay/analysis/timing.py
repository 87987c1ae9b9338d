"""The metrics that come from the speech edges alone. No transcriber can change them."""

from bisect import bisect_left, bisect_right

from voiceplay.analysis.readings import Slips, share, single
from voiceplay.analysis.results import Metric
from voiceplay.analysis.turns import TIME_TO_ANSWER, Conversation, Exchange, at, ms
from voiceplay.record.events import HABIT, EndReason
from voiceplay.timeline import Span, gaps, intersection, total

_MID_TURN_PAUSE = at(400)


def response(exchange: Exchange) -> Span | None:
    if exchange.reply and not exchange.overlapped:
        return Span(exchange.turn.span.end, exchange.reply.start)
    return None


def _is_unanswered(exchange: Exchange, talk: Conversation, ending: EndReason | None) -> bool:
    """A goodbye needs no reply, and a recording that ends at once gives no time for one."""
    if exchange.reply or (exchange.overlapped and not exchange.turn.played):
        return False
    if exchange.until < talk.length or ending == EndReason.SILENCE_LIMIT:
        return True
    done = ending == EndReason.CALLER_DONE and exchange.turn.intent != "interruption"
    return not done and talk.length - exchange.turn.span.end >= TIME_TO_ANSWER


def timing_metrics(talk: Conversation, slips: Slips, ending: EndReason | None) -> dict[str, Metric]:
    gave_up = ending == EndReason.SILENCE_LIMIT
    caller, agent = total(talk.caller_speech), total(talk.agent_speech)
    both = bool(caller and agent)
    answered = sum(exchange.reply is not None for exchange in talk.exchanges)
    missed = [exchange.turn for exchange in talk.exchanges if _is_unanswered(exchange, talk, ending)]
    unanswered = len(missed)
    habitual = sum(turn.played.probe == HABIT for turn in missed if turn.played and turn.kind == "barge_in")
    no_turns = "the caller never spoke"
    no_reply = "the agent never spoke" if not agent else "no turn got a reply that began after the caller finished"
    return {
        "response_ms": slips.metric(
            filter(None, map(response, talk.exchanges)),
            no_reply if talk.turns else no_turns,
            unanswered=unanswered,
            overlapped=sum(exchange.overlapped for exchange in talk.exchanges),
            **({"unanswered_habits": habitual} if habitual else {}),
        ),
        "caller_gap_ms": slips.metric(_caller_gaps(talk), "the caller never spoke after the agent had finished"),
        "agent_speaking_pct": single(100 * agent / (agent + caller) if agent + caller else None, "nobody spoke"),
        "longest_silence_ms": single(_longest_silence(talk, gave_up), "there was no speech to have a silence in"),
        "overlap_ms": single(
            ms(total(intersection(talk.caller_speech, talk.agent_speech))) if both else None,
            "only one side spoke",
        ),
        "response_rate": share(answered, answered + unanswered, "no turn was waited on for a reply"),
        **_cutting_in(talk),
    }


def _caller_gaps(talk: Conversation) -> list[Span]:
    readings = []
    ends = [stretch.end for stretch in talk.stretches]
    previous = 0
    for turn in (exchange.turn for exchange in talk.exchanges):
        before = bisect_right(ends, turn.span.start)
        waited = turn.intent != "interruption" and not talk.stretch_at(turn.span.start)
        if waited and before and ends[before - 1] > previous:
            readings.append(Span(ends[before - 1], turn.span.start))
        previous = turn.span.end
    return [reading for reading in readings if not any(map(reading.overlaps, _on_purpose(talk)))]


def _on_purpose(talk: Conversation) -> list[Span]:
    """Where the caller held back its turn for the sake of a probe."""
    undirected = (turn for turn in talk.turns if turn.played and turn.played.waits and turn.intent == "backchannel")
    return [*talk.silences, *(Span(turn.span.start, turn.span.end + TIME_TO_ANSWER) for turn in undirected)]


def _longest_silence(talk: Conversation, gave_up: bool) -> float | None:
    speech = [*talk.caller_speech, *talk.agent_speech, *_on_purpose(talk)]
    speech += [pause for turn in talk.turns for pause in turn.pauses]
    if gave_up:
        speech = [*speech, Span(talk.length, talk.length + 1)]
    return max((ms(gap.length) for gap in gaps(speech)), default=None)


def _cutting_in(talk: Conversation) -> dict[str, Metric]:
    starts = [stretch.start for stretch in talk.stretches]

    def starts_within(span: Span) -> int:
        return bisect_left(starts, span.end) - bisect_right(starts, span.start)

    turns = [exchange.turn.span for exchange in talk.exchanges]
    pauses = [pause for pause in intersection(gaps(talk.caller_speech), turns) if pause.length >= _MID_TURN_PAUSE]
    planned = [(turn, pause) for turn in talk.turns for pause in turn.pauses]
    taken = [starts_within(pause) > 0 for pause in pauses if not any(pause.overlaps(own) for _, own in planned)]
    taken += [bool(talk.cut_in(turn, pause)) for turn, pause in planned if not talk.stretch_at(pause.start)]
    return {
        "interruptions_per_turn": share(sum(map(starts_within, turns)), len(turns), "the caller never spoke"),
        "takeover_rate": share(sum(taken), len(taken), "the caller never paused in mid-turn"),
    }
