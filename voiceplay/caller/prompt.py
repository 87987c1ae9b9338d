"""The messages that make a language model play the caller.

The model writes the caller's words, so the caller is its "assistant" and the agent its "user".
Whatever depends on the agent's latest turn goes in the last message, so that all before it can be cached.
"""

from collections.abc import Sequence
from itertools import groupby

from voiceplay.caller import cues, facts
from voiceplay.caller.brief import Brief, Turn
from voiceplay.caller.spoken import joined
from voiceplay.models.protocols import Message

_ANSWERED = "(The call connects. Nobody speaks.)"
_SILENCE = "(The agent says nothing.)"
_UNCLEAR = "(You could not make out the agent's words.)"


def prefix(brief: Brief, history: Sequence[Turn]) -> list[Message]:
    """The prompt up to the caller's last turn."""
    messages = [Message("system", _instructions(brief))]
    heard = _ANSWERED
    for speaker, turns in groupby(history, key=lambda turn: turn.speaker):
        if speaker == "agent":
            heard = _quoted(" ".join(turn.text for turn in turns))
            continue
        for turn in turns:
            if turn.text.strip():
                messages += [Message("user", heard), Message("assistant", joined(turn.text))]
                heard = _SILENCE
    return messages


def prompt(brief: Brief, history: Sequence[Turn], correction: str = "") -> list[Message]:
    """The whole prompt. `correction` says what was wrong with the last try."""
    before = prefix(brief, history)
    heard = last_heard(history)
    is_opening = len(before) == 1
    event = _quoted(heard) if heard is not None else _ANSWERED if is_opening else _SILENCE
    notes = " ".join(filter(None, [_direction(brief, heard, is_opening), correction]))
    return [*before, Message("user", f"{event}\n({notes})")]


def last_heard(history: Sequence[Turn]) -> str | None:
    """What the agent has said since the caller last spoke, or None if it has been silent."""
    parts: list[str] = []
    for turn in reversed(history):
        if turn.speaker == "caller":
            break
        parts.insert(0, turn.text)
    return " ".join(parts).strip() if parts else None


def _instructions(brief: Brief) -> str:
    known = [f"Your {label} is {value}." for label, value in facts.listed(brief).items()]
    lines = [
        "You are a customer on a phone call with a company's agent. You called because you need something.",
        brief.identity and f"Who you are: {brief.identity}",
        brief.personality and f"How you talk: {brief.personality}",
        f"Your goal: {brief.goal}",
        brief.facts if isinstance(brief.facts, str) else " ".join(known),
        *brief.constraints,
        "Answer the agent in one or two short spoken sentences. Never make up details. "
        "When nothing is left to do, say goodbye.",
    ]
    return "\n".join(filter(None, lines))


def _quoted(heard: str) -> str:
    return f'Agent: "{heard.strip()}"' if heard.strip() else _UNCLEAR


def _direction(brief: Brief, heard: str | None, is_opening: bool) -> str:
    answers, lacking = facts.asked_for(brief, heard or "")
    if answers or lacking:
        give = [f"Give your {' and '.join(answers)}."] if answers else []
        lack = [f"Say that you don't have your {' or '.join(lacking)} at hand."] if lacking else []
        return " ".join(give + lack)
    if is_opening:
        return "Say what you are calling for."
    if heard is None:
        return "Ask if the agent is still there."
    if not heard:
        return "Ask the agent to repeat that."
    if right := facts.misheard(brief, heard):
        return f"That number is wrong. Say that it is {right}."
    if cues.offers_more(heard) and not cues.requests(heard):
        return "If you are done, say no and goodbye."
    return "Reply as the customer."
