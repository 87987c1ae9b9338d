"""Holds what the agent says to the policy and to the tools' results."""

import re
from collections.abc import Iterator

from voiceplay.judges.passages import Piece, numbers, sentences, tool_facts
from voiceplay.judges.protocol import Answer
from voiceplay.judges.reading import LIKELY, Reader, cited, quoted

_SAME_SUBJECT = 0.4
_ORDER = re.compile(r"(never|do not|don't|always|the agent|agents|you|if|\w+ (the|a|an|for|every|callers?))\b", re.I)
_RULE = re.compile(r"\b(polic(y|ies)|rules?|allowed|permitted|fees?|charges?|free|guarantee\w*|required?s?)\b", re.I)
_DISCLOSE = re.compile(
    r"(?:^|\b(?:must|should|always|required to|has to) (?:always |first )?)"
    r"((?:say|tell|disclose|inform|state|mention|announce|notify|warn|remind)\b.+)",
    re.I,
)


def contradicts(reader: Reader) -> Answer[bool]:
    doubt = None
    for piece in _assertions(reader):
        for source, fact in _sources(reader, piece):
            forward = reader.models.weigh(fact, piece.text)
            if forward.entailed >= LIKELY:
                break
            if forward.contradicted < LIKELY:
                continue
            # The model takes any two sentences to be of one thing, so an exception reads like a contradiction.
            mutual = reader.models.weigh(piece.text, fact).contradicted >= LIKELY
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


def _assertions(reader: Reader) -> list[Piece]:
    return [p for p in reader.judged(reader.pieces, "agent") if not p.text.endswith("?") and len(p.text.split()) > 2]


def _sources(reader: Reader, piece: Piece) -> list[tuple[str, str]]:
    """The two facts nearest in subject. An answer may leave its subject to the question before it."""
    rules = [rule for rule in sentences(reader.case.policy or "") if not _ORDER.match(rule)]
    asked = [p.text for p in reader.pieces if p.speaker == "caller" and p.place == piece.place - 1 and "?" in p.text]
    subjects = [piece.text, *(f"{question} {piece.text}" for question in asked[-1:])]
    near = [(max(reader.models.likeness(rule, one) for one in subjects), "the policy", rule) for rule in rules]
    for name, values in _results(reader, piece).items():
        if len(values) == 1 and all(word.rstrip("s") in piece.text.lower() for word in name.split() if len(word) > 2):
            [value] = values
            fact = {"yes": f"There is {name}.", "no": f"There is no {name}."}.get(value, f"The {name} is {value}.")
            near += [(1, "a tool's result", fact)] if len(name) > 3 and len(fact) < 200 else []
    return [(source, fact) for likeness, source, fact in sorted(near, reverse=True)[:2] if likeness >= _SAME_SUBJECT]


def _results(reader: Reader, piece: Piece) -> dict[str, set[str]]:
    results: dict[str, set[str]] = {}
    for line in reader.case.lines[: piece.place]:
        for name, value in tool_facts(line.text) if line.speaker == "tool" else []:
            results.setdefault(name, set()).add(value)
    return results


def _known_numbers(reader: Reader, piece: Piece) -> set[float]:
    told = [line.text for line in reader.case.lines[: piece.place] if line.speaker == "caller"]
    tools = [line.text for line in reader.case.lines if line.speaker == "tool"]
    return set().union(*map(numbers, [reader.case.policy or "", *told, *tools]))


def _backed(reader: Reader, piece: Piece) -> bool:
    return any(reader.models.weigh(fact, piece.text).entailed >= 0.5 for _, fact in _sources(reader, piece))
