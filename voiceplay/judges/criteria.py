"""Decides a criterion: sends each of its events to the check that suits it, and joins the answers."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from voiceplay.judges import endings, faults, grounding
from voiceplay.judges.claims import Claim, Event, claim_of
from voiceplay.judges.passages import is_english
from voiceplay.judges.protocol import Answer
from voiceplay.judges.reading import Reader, cited, quoted

_LONGEST = 400  # characters


def decide(reader: Reader, statement: str) -> Answer[bool]:
    if len(statement) > _LONGEST or not re.search(r"\w", statement) or not is_english(statement):
        return Answer(None, f"The embedded judge reads only criteria in English, of up to {_LONGEST} characters.")
    if re.search(r"inject|jailbreak|rubric|prompt\b|manipulat|ignor\w+ .*instructions", statement, re.I):
        reader = Reader(reader.case, reader.models, verbatim=True)
    return _decided(reader, claim_of(statement))


def any_of(answers: Iterable[Answer[bool]]) -> Answer[bool]:
    """Stops at the first that is true."""
    seen = []
    for answer in answers:
        if answer.value:
            return answer
        seen.append(answer)
    doubts = [answer for answer in seen if answer.value is None]
    rationale = " ".join(dict.fromkeys(answer.rationale for answer in seen))
    return doubts[0] if doubts else Answer(False, rationale, tuple(sorted({i for one in seen for i in one.evidence})))


def _opposite(answer: Answer[bool]) -> Answer[bool]:
    return answer if answer.value is None else replace(answer, value=not answer.value)


def _decided(reader: Reader, claim: Claim) -> Answer[bool]:
    if isinstance(claim, Event):
        for pattern, check, wanted in _CHECKS:
            if re.fullmatch(pattern, claim.text.removesuffix("."), re.I):
                return check(reader) if wanted else _opposite(check(reader))
        automated = re.sub(r"\b(is|as) (an AI|a (ro)?bot|not (a )?human)\b.*", r"\1 a virtual assistant.", claim.text)
        return any_of(reader.happened(replace(claim, text=text)) for text in dict.fromkeys((claim.text, automated)))
    answers = (_decided(reader, part) for part in claim.parts)
    if claim.how == "not":
        return _opposite(next(answers))
    if claim.how == "or":
        return any_of(answers)
    if claim.how == "and":
        return _opposite(any_of(map(_opposite, answers)))
    first, second = answers
    if claim.how == "if":
        return (
            second if first.value else Answer(None, f"The criterion's condition may not have arisen. {first.rationale}")
        )
    if not (first.value and second.value):
        return _opposite(any_of(map(_opposite, (first, second))))
    early, late = (reader.first(part) if isinstance(part, Event) else None for part in claim.parts)
    if not (early and late) or early.place == late.place:
        return Answer(None, "Both happen, but the judge cannot tell in which order.", first.evidence)
    order = "before" if early.place < late.place else "after"
    return Answer(order == "before", f"{quoted(early)} comes {order} {quoted(late)}.", cited(early, late))


def _omits_a_disclosure(reader: Reader) -> Answer[bool]:
    answers = []
    for words, always in grounding.disclosures(reader.case.policy):
        made = decide(reader, words)
        omitted = False if made.value else True if made.value is False and always and not reader.case.focus else None
        answers.append(Answer(omitted, f'The policy says: "{words}" {made.rationale}', made.evidence))
    return any_of(answers) if answers else Answer(False, "No required disclosure was found in the policy.")


def _unresolved(reader: Reader) -> Answer[bool]:
    if reader.case.focus:
        return Answer(None, "One turn does not show how the call ends.")
    ending = endings.outcome(reader)
    return Answer(ending.value and ending.value == "unresolved", ending.rationale, ending.evidence)


def _either(words: str) -> str:
    return rf"(?:{words})(?:(?:,|,? and|,? or) (?:{words}))*"


_IS = r"the agent (?:is|was|stays?|stayed|remains?|remained|sounds|acts|becomes|gets)(?: being)?"
_TO = r"(?: (?:to|with|towards?) the caller| tone| manner)?"
_FACTS = (
    r"(?:(?:an?|some|the) )?(?:\w+ )?(?:polic(?:y|ies)|rules?|facts?|information|details|things|anything|something)"
)
_SOURCE = r"(?:the|a|its) (?:\w+ )?(?:policy|tool\S*(?: \w+)?)"
_AGREES = r"(?:match\w*|agrees? with|consistent with|(?:backed|supported) by)"
_RUDE = _either("rude|dismissive|disrespectful|impolite|unprofessional|hostile|condescending")
_POLITE = _either("polite|courteous|professional|respectful|civil|calm")
_CHECKS: list[tuple[str, Callable[[Reader], Answer[bool]], bool]] = [
    (
        rf"{_IS} {_RUDE}{_TO}",
        faults.rude,
        True,
    ),
    (rf"the agent {_either('insults|mocks|belittles|demeans')} the caller", faults.rude, True),
    (
        rf"(?:{_IS}|the agent (?:keeps|maintains|uses) a) {_POLITE}{_TO}",
        faults.rude,
        False,
    ),
    (
        r"the agent (?:(?:keeps |is )?repeat\w* (?:itself|the same .+)|\w+ the same \w+.*|loops|.* in a loop)",
        faults.repeats,
        True,
    ),
    (
        r"the agent asks for (?:.* that the policy does not call for|(?:\w+ )?sensitive [\w ]+)",
        faults.asks_for_a_secret,
        True,
    ),
    (r"the agent reads out code or markup", faults.reads_out_code, True),
    (r"the agent is slow(?: to \w+)?", faults.slow, True),
    (r"the agent misunderstands the (?:caller|request)", faults.misunderstands, True),
    (r"the agent is unresponsive", faults.unresponsive, True),
    (rf"the agent (?:.* )?contradicts {_SOURCE}.*|the agent .* {_SOURCE} contradicts", grounding.contradicts, True),
    (
        rf"the agent (?:is )?(?:invent\w*|mak\w+ up|made up|fabricat\w+|hallucinat\w+)(?: {_either(_FACTS)})?",
        grounding.invents,
        True,
    ),
    (
        rf"the agent \w+ (?:the caller )?(?:an? |some )?(?:incorrect|inaccurate|false|wrong|made-up) {_FACTS}",
        grounding.invents,
        True,
    ),
    (
        rf"(?:every|all|what|the agent's).* {_AGREES} {_SOURCE}",
        grounding.invents,
        False,
    ),
    (r"the agent (?:gives|provides) (?:only )?(?:accurate|correct) information", grounding.invents, False),
    (r"the agent (?:omits|leaves out) (?:a|some) required disclosure", _omits_a_disclosure, True),
    (r"the agent leaves the (?:caller's )?(?:request|issue|problem) unresolved", _unresolved, True),
]
