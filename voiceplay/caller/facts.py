"""What the caller knows, and whether a clause goes beyond it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher, get_close_matches

from voiceplay.caller.brief import Brief, Turn
from voiceplay.caller.cues import details_asked
from voiceplay.caller.spoken import EMAIL, MONTHS, identifiers, with_named_months, written

_WORD = re.compile(r"[^\W\d_]+")
_NUMBER = re.compile(r"\d+(?:[ ,.:/()-]{1,2}\d+)*")
_DATE = re.compile(
    rf"\b(?:{'|'.join(MONTHS)})\b(?! I\b| we\b)|(?i:\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun|yester)day"
    r"|last (?:night|week|month|year)|(?:day|week|month|year)s? ago"
    r"|after (?:just |only )?(?:a|one|a few|a couple of|several) (?:day|week|month|year)s?)\b)"
)
_DAY_OF_MONTH = re.compile(rf"\b({'|'.join(MONTHS)}) (\d\d?)(?:st|nd|rd|th)?\b")
_SITE = re.compile(r"\b[\w-]+(?:\.| dot )(?:com|org|net|io|edu|gov)\b", re.I)
_SECRET = re.compile(r"\b(?:(?:name|password|passcode|username) is|name's) (?!not\b|the\b|on\b)([^\W\d_]+)", re.I)
_NOT_NAMES = {"i", "ok", "okay", "id", "pin", "am", "pm", "tv", "atm", "asap", "mr", "ms", "mrs", "dr", "god"}
_NOT_NAMES |= {"bluetooth", "wi", "fi", "wifi", "usb", "internet", "social", "security", "ssn", "english"}
_WITHHOLDING = re.compile(
    r"\b(?:(?:never|not|don't|won't|refuses? to|reluctant to) (?:give|share|tell|say|reveal|provide)|withhold"
    r"|(?:give|say) (?:an?|the) (?:wrong|false|fake))",
    re.I,
)
_REPLIES = {"yes", "yeah", "no", "sure", "sorry", "why", "what", "pardon", "certainly", "fine", "hello", "hi"}
_ALIASES = {
    "street": "address",
    "live": "address",
    "tel": "phone",
    "dob": "birth",
    "birthday": "birth",
    "birthdate": "birth",
    "born": "birth",
    "telephone": "phone",
    "mobile": "phone",
    "cell": "phone",
    "contact": "phone",
    "callback": "phone",
    "mail": "email",
    "ssn": "security",
    "postal": "zip",
    "postcode": "zip",
    "zipcode": "zip",
}
_GENERIC = {
    "number",
    "no",
    "code",
    "id",
    "of",
    "date",
    "full",
    "first",
    "last",
    "e",
    "social",
    "my",
    "your",
    "s",
}


def listed(brief: Brief) -> dict[str, str]:
    """The facts that have labels, with each label in plain words."""
    if isinstance(brief.facts, str):
        return {}
    return {re.sub(r"[_-]+", " ", key): with_named_months(value) for key, value in brief.facts.items()}


@dataclass
class Asked:
    """The details that the agent asks for, in its words, by what the brief says of each."""

    labelled: dict[str, str] = field(default_factory=dict)  # with the fact that answers
    perhaps: list[str] = field(default_factory=list)  # only a reader of the brief can tell
    lacking: list[str] = field(default_factory=list)


def asked_for(brief: Brief, heard: str) -> Asked:
    """A detail that the brief may tell the caller to withhold is left out."""
    orders = re.split(r"[.;]", ";".join([brief.goal, brief.personality, *brief.constraints]))
    withheld = _topic(" ".join(order for order in orders if _WITHHOLDING.search(order)))
    in_brief = _topic(_all_of(brief)) | ({"email"} if EMAIL.search(_all_of(brief)) else set())
    asked = Asked()
    for detail in details_asked(heard):
        topic = _topic(detail)
        if topic & withheld or withheld & {"personal", "details", "information"}:
            continue
        values = [value for label, value in listed(brief).items() if topic and _topic(label) == topic]
        if len(values) == 1:
            asked.labelled[detail] = values[0]
        elif (
            isinstance(brief.facts, str)
            or topic <= {"name", "reference", "confirmation"}
            or all(get_close_matches(word, in_brief, cutoff=0.8) for word in topic)  # it may be misheard
        ):
            asked.perhaps.append(detail)
        else:
            asked.lacking.append(detail)
    return asked


def misheard(brief: Brief, heard: str) -> str | None:
    """The caller's identifier, if the agent said one that is nearly but not quite it."""
    own = {identifier.upper() for identifier in own_identifiers(brief)}
    said = {identifier.upper() for identifier in identifiers(written(heard))}
    for right in sorted(own - said):
        if right in _squeezed(written(heard)).upper():
            continue  # read back in groups, or as part of a new reference
        if any(SequenceMatcher(None, right, wrong).ratio() >= 0.8 for wrong in said - own if wrong not in right):
            return right
    return None


def own_identifiers(brief: Brief) -> set[str]:
    return identifiers(_all_of(brief))


def mentions(text: str, value: str) -> bool:
    """Whether any part of a fact's value is in the text."""
    said = _squeezed(written(text))
    return any(_squeezed(part) in said for part in written(value).split() if _squeezed(part))


class Knowledge:
    """The brief and the agent's words. The caller's own words prove nothing."""

    def __init__(self, brief: Brief, history: Sequence[Turn]) -> None:
        heard = (turn.text for turn in history if turn.speaker == "agent")
        source = " ; ".join([_all_of(brief), *heard])
        self._text = written(with_named_months(source)).lower()
        self._words = set(_WORD.findall(f"{source.lower()} {self._text}")) | _NOT_NAMES
        self._numbers: set[str] = set()
        for number in _NUMBER.findall(f"{source} ; {self._text}"):
            groups = re.findall(r"\d+", number)
            whole = "".join(groups)
            self._numbers |= {whole, *groups, *(group.lstrip("0") for group in groups)}
            self._numbers |= {re.sub(r"\D", "", re.sub(r"[.:]00$", "", part)) for part in number.split()}
            self._numbers |= {whole[-4:]} if len(whole) > 5 else set()  # "the last four digits"

    def invention(self, text: str) -> str | None:
        """The first detail in whole sentences, or the start of one, that nobody gave the caller."""
        if placeholder := re.search(r"[\[{].*|\bX{3,}", text):
            return placeholder[0]
        for address in (*EMAIL.findall(text), *_SITE.findall(text)):
            if address.lower().replace(" dot ", ".") not in self._text.replace(" dot ", ".").replace(" at ", "@"):
                return str(address)
        text = written(with_named_months(EMAIL.sub("it", text)))
        for number in _NUMBER.findall(text):
            parts = [re.sub(r"[.:]00$", "", part.strip(",")) for part in number.split()]
            if not self._has(number) and not all(map(self._has, parts)):
                return str(number)
        for date in _DATE.findall(text):
            if date.lower() not in self._text:
                return str(date)
        for month, day in _DAY_OF_MONTH.findall(text):
            near = rf"{month} (?:the )?{day}(?!\d)|(?<!\d){day}\w* (?:of )?{month}"
            if not re.search(near, self._text, re.I) and re.search(rf"{month} \d", self._text, re.I):
                return f"{month} {day}"
        names = [
            word[0]
            for word in _WORD.finditer(text)
            if word[0][0].isupper()
            and not word[0].isupper()  # shouting, or an acronym
            and not re.search(r"(?:^|(?<!Mr)(?<!Ms)(?<!Mrs)(?<!Dr)[.?!:])\W*$", text[: word.start()])
        ]
        return next((name for name in (*names, *_SECRET.findall(text)) if name.lower() not in self._words), None)

    def is_stray_word(self, clause: str) -> bool:
        """Whether the clause is one unknown word. Its capital says nothing, but as an answer it is a name."""
        word = re.fullmatch(r"([^\W\d_]+)\W*", clause.lower())
        return bool(word and word[1] not in self._words | _REPLIES)

    def _has(self, number: str) -> bool:
        return re.sub(r"\D", "", number) in self._numbers


def _all_of(brief: Brief) -> str:
    labelled = (f"{label} is {value}" for label, value in listed(brief).items())
    plain = brief.facts if isinstance(brief.facts, str) else ""
    return " ; ".join([brief.goal, plain, *labelled, brief.identity, brief.personality, *brief.constraints])


def _topic(text: str) -> set[str]:
    words = {_ALIASES.get(word, word) for word in _WORD.findall(text.lower())}
    return words - _GENERIC - ({"address"} if "email" in words and len(words) < 4 else set())


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())
