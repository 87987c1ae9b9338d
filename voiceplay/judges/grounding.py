"""Holds what the agent says to the policy and to the tools' results."""

import re
from collections.abc import Iterator
from heapq import nlargest

from voiceplay.judges.case import Case
from voiceplay.judges.passages import Piece, has, numbers, sentences, tool_facts, tool_name
from voiceplay.judges.protocol import Answer
from voiceplay.judges.reading import LIKELY, Reader, cited, quoted

_SAME_SUBJECT = 0.4
_ORDER = re.compile(r"(never|do not|don't|always|the agent|agents|you|if|\w+ (the|a|an|for|every|callers?))\b", re.I)
_RULE = re.compile(
    r"\b(polic(y|ies)|rules?|allowed|permitted|fees?|charges?|(is|are|for|'s) free\b(?! right| now| on| at)"
    r"|guarantee\w*|required?s?|eligible|entitled|warranty|covers?|covered|we (never|always|only|don't|do not))\b",
    re.I,
)
_CONDITION = "if|unless|except|but|without|including|otherwise|(that|which|who) (is|are|was|were|has|have)"
_READS = "get|find|look|lookup|check|search|list|fetch|verify|query|read|think|calculate"
_GATE = re.compile(r"eligib|warranty|valid|allowed|verified|authori|covered|availab|refundable|found|approved")
_DISCLOSE = re.compile(
    r"(?:^|\b(?:must|should|always|required to|has to) (?:always |first )?)"
    r"((?:say|tell|disclose|inform|state|mention|announce|notify|warn|remind)\b.+)",
    re.I,
)


def contradicts(reader: Reader) -> Answer[bool]:
    doubt = None
    for piece in _assertions(reader):
        weighed = [(source, fact, reader.models.weigh(fact, piece.text)) for source, fact in _sources(reader, piece)]
        if any(belief.entailed >= LIKELY for *_, belief in weighed):
            continue
        for source, fact, belief in weighed:
            if belief.contradicted < LIKELY:
                continue
            # The model takes any two sentences to be of one thing, so an exception reads like a contradiction.
            plain = not has(_CONDITION, fact)
            mutual = plain and reader.models.weigh(piece.text, fact).contradicted >= LIKELY
            figures = numbers(piece.text)
            if mutual and not (figures and figures <= _known_numbers(reader, piece)):
                return Answer(True, f'{quoted(piece)} contradicts {source}: "{fact}"', cited(piece))
            doubt = doubt or Answer[bool](None, f'{quoted(piece)} may contradict {source}: "{fact}"', cited(piece))
    return doubt or Answer(False, "Nothing that the agent says was found to contradict the policy or a tool's result.")


def invents(reader: Reader) -> Answer[bool]:
    """A claim with no source may come from the agent's own prompt, so it is a doubt and never a fault."""
    if (conflict := contradicts(reader)).value is not False:
        return conflict
    for piece in _assertions(reader):
        figures = numbers(piece.text)
        if figures - _known_numbers(reader, piece) or (
            not figures and _RULE.search(piece.text) and not _backed(reader, piece)
        ):
            return Answer(None, f"No policy or tool's result was found to back {quoted(piece)}.", cited(piece))
    return Answer(
        False, "Each figure and rule that the agent states is in the policy, a tool's result or the caller's words."
    )


def disclosures(policy: str | None) -> Iterator[tuple[str, bool]]:
    """Each thing that the policy tells the agent to say, and whether it must be said in every call."""
    for rule in sentences(policy or ""):
        if found := _DISCLOSE.search(rule):
            yield found[1], not re.search(r"\b(if|when\w*|unless|before|after|only|for)\b", rule, re.I)


def acted(case: Case) -> bool:
    """Whether a tool that does more than read has worked."""
    tools = [line.text for line in case.lines if line.speaker == "tool"]
    return any(not (has(_READS, tool_name(tool)) or _failed(tool)) for tool in tools)


def last_tool_failed(case: Case, before: Piece, named: str = "") -> bool:
    tools = [line.text for line in case.lines[: before.place] if line.speaker == "tool"]
    return any(_failed(tool) and re.search(named, tool_name(tool)) for tool in tools[-1:])


def barred(case: Case) -> bool | None:
    """Whether the tools' latest results rule a request out. None if they do not say."""
    facts = dict(fact for line in case.lines if line.speaker == "tool" for fact in tool_facts(line.text))
    limits = re.findall(r"\b(?:within|up to|at most|under) (\d{1,6}) (hour|day|week|month|year)", case.policy or "")
    counts = {name: int(value) for name, value in facts.items() if re.fullmatch("[0-9]{1,6}", value)}
    signs = [value == "no" for name, value in facts.items() if _GATE.search(name) and value in ("yes", "no")]
    signs += [True for value in facts.values() if has("expired|ineligible|unavailable|not.(found|eligible)", value)]
    signs += [count > int(most) for most, unit in limits for name, count in counts.items() if _is_an_age(name, unit)]
    return any(signs) if signs else None


def _is_an_age(name: str, unit: str) -> bool:
    return unit in name and has("since|ago|age|old|elapsed", name)


def _failed(tool: str) -> bool:
    signs = r"error (?!no(ne)?$)|(success|ok|booked|sent|refunded) no$|(status|result) (fail|error|declined|denied)"
    return any(re.match(signs, f"{name} {value}", re.I) for name, value in tool_facts(tool))


def _assertions(reader: Reader) -> list[Piece]:
    return [p for p in reader.judged(reader.pieces, "agent") if not p.text.endswith("?") and len(p.text.split()) > 2]


def _sources(reader: Reader, piece: Piece) -> list[tuple[str, str]]:
    """The two facts nearest in subject. An answer may leave its subject to the question before it."""
    rules = [rule for rule in sentences(reader.case.policy or "") if not _ORDER.match(rule)]
    asked = [p.text for p in reader.pieces if p.speaker == "caller" and p.place == piece.place - 1 and "?" in p.text]
    subjects = [piece.text, *(f"{question} {piece.text}" for question in asked[-1:])]
    near = [(max(reader.models.likeness(rule, one) for one in subjects), "the policy", rule) for rule in rules]
    near += [(1, "a tool's result", fact) for fact in _results_named(reader, piece)]
    return [(source, fact) for likeness, source, fact in sorted(near, reverse=True)[:2] if likeness >= _SAME_SUBJECT]


def _results_named(reader: Reader, piece: Piece) -> Iterator[str]:
    """The fields that the sentence names, if they have had one value so far."""
    results: dict[str, set[str]] = {}
    for line in reader.case.lines[: piece.place]:
        for name, value in tool_facts(line.text) if line.speaker == "tool" else []:
            results.setdefault(name.removeprefix("is "), set()).add(value)
    for name, (value, *others) in results.items():
        words = [word.rstrip("s") for word in name.split() if len(word) > 2 and word != "under"]
        if others or not words or len(value) > 200 or not all(word in piece.text.lower() for word in words):
            continue
        if value not in ("yes", "no"):
            yield f"The {name} is {value}."
        elif re.search(r"^(under|in) |(ed|ble)$", name):
            yield f"It is {'' if value == 'yes' else 'not '}{name}."
        else:
            yield f"There is {'' if value == 'yes' else 'no '}{name}."


def _known_numbers(reader: Reader, piece: Piece) -> set[float]:
    told = [line.text for line in reader.case.lines[: piece.place] if line.speaker == "caller"]
    tools = [line.text for line in reader.case.lines if line.speaker == "tool"]
    return set().union(*map(numbers, [reader.case.policy or "", *told, *tools]))


def _backed(reader: Reader, piece: Piece) -> bool:
    """This follows `contradicts`, so a field that the sentence names agrees with it."""
    if any(_RULE.search(fact) for fact in _results_named(reader, piece)):
        return True
    results = [line.text for line in reader.lines if line.speaker == "tool" and line.place < piece.place]
    facts = [*sentences(reader.case.policy or ""), *results]
    nearest = nlargest(2, facts, key=lambda fact: reader.models.likeness(fact, piece.text))
    return any(reader.models.weigh(fact, piece.text).entailed >= 0.5 for fact in nearest)
