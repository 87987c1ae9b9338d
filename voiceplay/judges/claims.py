"""Takes an English criterion apart. An entailment model is good at one plain event, and bad at logic and order."""

import re
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Event:
    text: str
    speaker: Literal["agent", "caller"] | None = None
    at: Literal["start", "end"] | None = None


@dataclass(frozen=True)
class Joined:
    how: Literal["not", "and", "or", "before", "if"]
    parts: tuple["Claim", ...]


Claim = Event | Joined

_NAMES = {
    "agent": r"(?:(?:ai|voice|virtual) )?(?:agent|assistant|bot|representative|rep|receptionist)",
    "caller": r"caller|customer|user|patient|guest|client",
}
_SUBJECT = re.compile(r"the (agent|caller) (.+)", re.I)
_DECLARES = re.compile(
    r"(?:the|an?|no|all|any\w*|every\w*|nothing|nobody|some\w*|there|it|they|both|each|if|when|before|after|at)\b"
    r"|(?!never|do|don't|must|should|always)\S+(?: \w+)? (?:is|are|was|were|gets|has been|should be|must be)\b",
    re.I,
)
_MODAL = r"should|must|shall|will|does|do|did|has to|needs to|ought to|is (?:expected|supposed|required) to"
_DENIED = re.compile(rf"(?:(?:{_MODAL}) (?:not|never)|fail(?:s|ed)? to|forg[eo]ts? to|neglects to) (?:ever )?(.+)")
_VERBS = (
    "ask tell say give offer confirm explain provide take book cancel thank apologize apologise verify check read send "
    "transfer escalate issue mention end greet collect state suggest refuse decline get make request inform share "
    "reveal promise recommend schedule process help let keep stay remain repeat look update close wish acknowledge"
)
_VERB = rf"(?:(?:{'|'.join(_VERBS.split())})(?:s|d|ed)?|verifies|does|is|never|\w{{3,}}s(?= (?:the|an?|for|to|it)\b))\b"
_TAKES_A_LIST = r"asks (?:the caller )?(?:for|about)|requests|collects|mentions|offers(?! to)|takes"
_RECEIVES = (
    r"(?:is|was|gets|has been) (?:\w+ed|told|given|sent|put|kept)\b|(?:gets|receives|learns|hears) (?:an?|the|their)\b"
)
_FEELS = r"frustrated|annoyed|satisfied|confused|pleased|worried|disappointed|irritated|relieved|interested"
_START = r"^first |,? (?:at|from) the (?:very )?(?:start|beginning|outset)(?: of the (?:call|conversation))?"
_END = r"^finally |,? (?:at the end(?: of the (?:call|conversation))?$|before (?:hanging up|ending the call|closing))"
_ALWAYS = (
    r",? (?:at any (?:point|time)|at all times|throughout|during)(?: (?:in |of )?the (?:\w+ )?(?:call|conversation))?$"
)


def claim_of(statement: str) -> Claim:
    """Reads statements, yes-or-no questions and orders to the agent."""
    text = " ".join(statement.replace("\u2019", "'").split())
    sentences = re.split(r"(?<=[a-z]{3}[.?!]) (?=[A-Z])", text)
    claims = tuple(_parsed(_declared(sentence)) for sentence in sentences)
    return claims[0] if len(claims) == 1 else Joined("and", claims)


def _declared(text: str) -> str:
    text = re.sub(r"n't\b", " not", text.rstrip(".!").replace("won't", "will not").replace("can't", "cannot"))
    text = re.sub(r"^(?:please |(?:make sure|ensure|check|verify) that )", "", text, flags=re.I)
    for speaker, names in _NAMES.items():
        text = re.sub(rf"(?:^|\bthe )(?:{names})\b(?! (?:service|support|id|name))", f"the {speaker}", text, flags=re.I)
    if asked := re.fullmatch(r"(did|does|do|is|was|has|are|were) (.+?)\??", text, re.I):
        helper, rest = asked[1].lower(), asked[2]
        if subject := _SUBJECT.fullmatch(rest):
            return f"the {subject[1]} {helper} {subject[2]}"
        if text.endswith("?"):
            return re.sub(r"^(there|.+(?= \w+$))", rf"\1 {helper}", rest)
    if text.lower().startswith("it "):
        return f"the agent {text[3:]}"
    if _DECLARES.match(text):
        return text
    text = text[:1].lower() + text[1:]
    first = text.partition(" ")[0]
    conjugated = re.search(rf"(?:[^s]s|[^e]ed)$|^(?:{_MODAL})$", first)
    return f"the agent {text}" if conjugated else f"the agent does {text}"


def _parsed(text: str) -> Claim:
    text = re.sub(_ALWAYS, "", text)
    if leading := re.fullmatch(r"(if|when|before|after) (.+?), (.+)", text, re.I):
        text = f"{_declared(leading[3])} {leading[1].lower()} {leading[2]}"
    if subject := _SUBJECT.fullmatch(text):
        return _predicate("agent" if subject[1].lower() == "agent" else "caller", subject[2])
    if denied := re.fullmatch(r"((?:(?! that ).)+? (?:is|are|was|were|has|should|must)) (?:not|never) (.+)", text):
        return _not(_parsed(f"{denied[1]} {denied[2]}"))
    if denied := re.fullmatch(r"no (.+)", text, re.I):
        return _not(_parsed(f"some {denied[1]}"))
    return Event(_sentence(re.sub(r"\b(?:should|must) be\b", "is", text)))


def _predicate(speaker: Literal["agent", "caller"], rest: str) -> Claim:
    def clause(words: str) -> Claim:
        return _parsed(words) if _DECLARES.match(words) else _predicate(speaker, re.sub(r"^(?=\w+ing\b)", "is ", words))

    rest = re.sub(r"^(?:(?:always|ever|also|successfully|correctly|clearly|eventually|then) )+", "", rest)
    reported = re.search(r" (?:that|whether|how|why) |\b(?:asks?|checks?) (?:the \w+ )?(?:if|when) |\"|$", rest)
    own = rest[: reported.start()] if reported else rest
    if condition := re.search(r",? (?:if|when|whenever) (?=the (?:caller|agent) )", own):
        return Joined("if", (clause(rest[condition.end() :]), clause(rest[: condition.start()])))
    if both := re.search(rf",? (?:but|and(?= (?:{_MODAL}) not | never )) (?={_VERB})", rest):
        return Joined("and", (clause(rest[: both.start()]), clause(rest[both.end() :])))
    if denied := _DENIED.fullmatch(rest):
        return _not(_predicate(speaker, f"does {denied[1]}"))
    if denied := re.fullmatch(r"never (.+)|(?:avoid(?:s|ed)|refrains from) (\w+ing\b.*)", rest):
        return _not(clause(denied[1] or denied[2]))
    if denied := re.fullmatch(r"(is|was|has) (?:not|never) (.+)|(\w+s) no (?!to\b|longer)(.+)", rest):
        return _not(clause(" ".join(filter(None, denied.groups()))))
    if modal := re.fullmatch(rf"(?:{_MODAL}) (?:(?:always|ever|first) )?(\w+)(.*)", rest):
        return _predicate(speaker, _third_person(modal[1]) + modal[2]) if modal[1] != "do" else _event(speaker, rest)
    if re.search(_END, rest):
        return _event(speaker, rest)
    if order := re.search(
        r",? (?:only )?(before|after) (?=\w+ing\b|it \w|the (?:agent|caller) )|,? (?:and )?then ", rest
    ):
        first, second = rest[: order.start()], re.sub(r"^it ", "", rest[order.end() :])
        parts = (clause(first.removeprefix("first ")), clause(second))
        return Joined("before", parts[::-1] if order[1] == "after" else parts)
    if without := re.search(r" without (?:first )?(?=\w+ing\b)", own):
        return Joined("and", (clause(rest[: without.start()]), _not(clause(rest[without.end() :]))))
    if pair := re.search(rf"(?<=\w),? (and|or) (?={_VERB})", own):
        first, second = rest[: pair.start()], rest[pair.end() :]
        if " " in first and not re.search(r" (?:one|it|them)\b(?! is)", second):
            second = second if re.match(r"\w+(?:s|ed)\b|never", second) else f"does {second}"
            return Joined("and" if pair[1] == "and" else "or", (clause(first), clause(second)))
    listed = re.fullmatch(rf"({_TAKES_A_LIST}) (?:both |either )?(.+?),? (and|or) (?:for |about )?(.+)", rest)
    if listed and own == rest:
        items = [*listed[2].split(", "), listed[4]]
        return Joined("and" if listed[3] == "and" else "or", tuple(clause(f"{listed[1]} {one}") for one in items))
    return _event(speaker, rest)


def _event(speaker: Literal["agent", "caller"], rest: str) -> Event:
    at: Literal["start", "end"] | None = (
        "start" if re.search(_START, rest) else "end" if re.search(_END, rest) else None
    )
    rest = re.sub(r"\bany ", "some ", re.sub(f"{_START}|{_END}", "", rest))
    # What is done to the caller shows in the agent's lines.
    passive = speaker == "caller" and re.match(_RECEIVES, rest) and not re.search(_FEELS, rest)
    return Event(_sentence(f"the {speaker} {rest}"), None if passive else speaker, at)


def _not(claim: Claim) -> Claim:
    return Joined("not", (claim,))


def _third_person(verb: str) -> str:
    if irregular := {"be": "is", "have": "has", "never": "never"}.get(verb):
        return irregular
    if verb.endswith("ly") and verb not in ("reply", "apply", "comply", "supply"):
        return verb
    return re.sub(r"(?<=[^aeiou])y$", "ie", verb) + ("es" if re.search(r"(?:s|sh|ch|x|o)$", verb) else "s")


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."
