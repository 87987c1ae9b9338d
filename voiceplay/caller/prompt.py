"""The messages that make a language model play the caller.

The model writes the caller's words, so the caller is its "assistant" and the agent its "user".
Whatever depends on the agent's latest turn goes in the last message, so that all before it can be cached.
"""

import re
from collections.abc import Sequence
from itertools import dropwhile, groupby

from voiceplay.caller import cues, facts
from voiceplay.caller.brief import Brief, Turn
from voiceplay.caller.spoken import joined
from voiceplay.models.protocols import Message

_ANSWERED = "(The call connects. Nobody speaks.)"
_SILENCE = "(The agent says nothing.)"
_UNCLEAR = "(You could not make out the agent's words.)"
_IF_REFUSED = re.compile(
    r"\bif [^.,]*\b(?:refus\w+|denied|declined?|says? no"
    r"|(?:they|agent) (?:can't|cannot|won't))\b[^.,]*, (\w[^.]*)",
    re.I,
)
_WANTED = re.compile(
    r"\b(?:ask for|get|request|demand|insist on|(?:speak|talk) (?:to|with)) (?:an?|the) (?:full )?"
    r"(\w+)(?= (?:for|on|of|to|if|and|because)\b|\s*$)"
)
_NEXT_ERRAND = re.compile(
    r"(?:^|, (?:and )?| and )(?:then|also|afterwards),? |,? and (?=(?:ask|check|find out|get|cancel|book) )",
    re.I,
)
_NEGATIVE = re.compile(r"\b(?:not|never|don't|no|without|avoid)\b")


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
    notes = " ".join(filter(None, [_direction(brief, history, is_opening), correction]))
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
    return f"Agent: {heard.strip()}" if heard.strip() else _UNCLEAR


def _direction(brief: Brief, history: Sequence[Turn], is_opening: bool) -> str:
    """A nudge for this turn. A small model loses its goal without one."""
    heard = last_heard(history)
    if about_details := _about_details(facts.asked_for(brief, heard or ""), heard or ""):
        return about_details
    if is_opening or (heard and cues.invites(heard)):
        return "Say what you want, in one short sentence."
    if heard is None:
        return 'Say "Hello?"'
    if not heard:
        return "Say that you did not hear, and ask the agent to repeat it."
    if right := facts.misheard(brief, heard):
        return f"That number is wrong. Say no, it is {right}."
    if any(_is_wanted(brief, proposal) for proposal in cues.proposals(heard)):
        return "Say yes."
    if cues.refuses(heard) and (fallback := _IF_REFUSED.search(brief.goal)):
        return _order(fallback[1])
    if cues.requests(heard):
        return "Reply as the customer."
    if cues.offers_more(heard) and (errand := untouched_errand(brief, history)):
        return _order(errand)
    if cues.offers_more(heard):
        return "If you are done, say no and goodbye."
    if cues.signs_off(heard):
        return "Say goodbye."
    return "Say okay, and wait." if cues.asks_to_wait(heard) else "Reply as the customer."


def _order(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def _about_details(asked: facts.Asked, heard: str) -> str:
    have = [*asked.labelled, *asked.perhaps]
    if re.search(r"\bspell|\bdigits\b|\d", heard) and not asked.lacking:
        return ""  # the agent wants part of a fact, or is checking one
    # A bare answer is whole several tokens sooner.
    give = f"Give {'your' if asked.lacking or len(have) > 1 else 'just the'} {' and '.join(have)}"
    notes = [
        have and f"{give}{', if you know it' if asked.perhaps else ''}.",
        asked.lacking and f"Say that you don't have your {' or '.join(asked.lacking)} at hand.",
    ]
    return " ".join(note for note in notes if isinstance(note, str))


def untouched_errand(brief: Brief, history: Sequence[Turn]) -> str | None:
    """A later part of the goal, as in "then ask when it will arrive", that neither side has brought up."""
    # The greeting is left out: a company's name is often made of the goal's words.
    spoken = _stems(" ".join(turn.text for turn in dropwhile(lambda turn: turn.speaker == "agent", history)))
    for sentence in re.split(r"(?<=[.;])\s+", brief.goal):
        if re.search(r"\b(?:if|unless)\b", sentence, re.I) or _NEGATIVE.search(sentence.lower()):
            continue
        for errand in _NEXT_ERRAND.split(sentence)[1:]:
            topic = _stems(errand)
            if len(topic & spoken) < len(topic) / 2 and not re.search(r"hang up|goodbye|thank", errand):
                return errand.strip(" ,.;")
    return None


def _stems(text: str) -> set[str]:
    filler = {"your", "when", "what", "will", "that", "them", "they", "with", "abou", "whet", "find", "chec"}
    return {word[:4] for word in re.findall(r"[a-z]{4,}", text.lower())} - filler


def _is_wanted(brief: Brief, proposal: str) -> bool:
    """Whether the agent offers the very thing that the goal asks for."""
    if re.search(r"\b(?:instead|rather|or|partial|what|which|when|how(?! about))\b", proposal, re.I):
        return False
    aims = (aim for aim in re.split(r"[.;,]", brief.goal.lower()) if not _NEGATIVE.search(aim))
    wanted = {match[1] for aim in aims for match in _WANTED.finditer(aim)}
    return bool(wanted & set(re.findall(r"\w+", proposal.lower().replace("supervisor", "supervisor manager"))))
