"""Numbers and addresses, between the way they are written and the way they are said."""

import re

from whisper_normalizer.english import EnglishNumberNormalizer

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
NUMBER_WORD = (
    r"(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|hundred|thousand|million)"
)
EMAIL = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)\b")

_IN_WORDS = re.compile(
    rf"\b{NUMBER_WORD}(?:(?:,? |-|(?<=hundred) and |(?<=thousand) and )(?:{NUMBER_WORD}|oh)\b)*\b", re.I
)
_ONE_BY_ONE = re.compile(r"(?<![\w.:$/-])\d(?:(?:,? |-)\d(?![\w:/]|[.-]\d\d|\.\d)){2,}")
_WITH_DIGIT = re.compile(r"[$€£#+]?\b(?=[\w-]*\d)\w+(?:(?:[.,:/](?=\d)|-)\w+)*")
_NATURAL = re.compile(
    r"[$€£].*|\d\d?|\d+(?:st|nd|rd|th|s|am|pm|k|gb)|\d{1,3}(?:,\d{3})+|[\d,]+\.\d+|\d\d?:\d\d.*|\d+/\d+(?:/\d+)?"
    r"|\d\d?-\d\d?|\d{1,3}-[a-z]{3,}.*",
    re.I,
)
_UNIT = re.compile(
    r"%| ?(?:dollar|euro|pound|buck|cent|percent|usd|eur|gbp|point|mile|kilo|gram|mg|ml|minute|hour|day|week"
    r"|month|year|people|guest|item|unit|[ap]\.?m)s?\b",
    re.I,
)
_LABEL = r"number|code|pin|id|reference|order|account|card|digits|zip|ticket|booking|extension|ending|ends|policy"
_LABELLED = re.compile(rf"\b(?:{_LABEL})\b(?: (?:is|was|are|in|with))*:? ?$", re.I)
_AMOUNT = re.compile(r"\b(?:amount|price|balance|total|cost|fee|limit|paid|pay|charged?|transfer|owe)\b", re.I)
_to_digits = EnglishNumberNormalizer()


def written(text: str) -> str:
    """The text with each number as one run of digits, however it was said. A lone "one" is left."""

    def digits(match: re.Match[str]) -> str:
        words = re.sub(r"[,-] ?", " ", match[0].lower())
        return match[0] if words == "one" else str(_to_digits(words))

    return joined(_IN_WORDS.sub(digits, text))


def joined(text: str) -> str:
    """The text with "4 7 1 2 9" as "47129"."""
    return _ONE_BY_ONE.sub(lambda match: re.sub(r"\D", "", match[0]), text)


def with_named_months(text: str) -> str:
    return ISO_DATE.sub(lambda date: f"{MONTHS[int(date[2]) - 1]} {int(date[3])}, {date[1]}", text)


def identifiers(text: str) -> set[str]:
    """The numbers in written text that name something, rather than measure it."""
    text = with_named_months(text)
    return {re.sub(r"\W", "", match[0]) for match in _WITH_DIGIT.finditer(text) if _is_identifier(match)}


def speakable(text: str, known: set[str]) -> str:
    """The text as a voice should read it. `known` are identifiers, whatever words stand around them."""

    def if_known(match: re.Match[str]) -> str:
        return digits if (digits := written(match[0])) in known else match[0]

    def spelled(match: re.Match[str]) -> str:
        token = match[0]
        is_known = re.sub(r"\W", "", token) in known and not _UNIT.match(match.string, match.end())
        if not (_is_identifier(match) or (is_known and token[0] not in "$€£")):
            return token
        groups = re.findall(r"[^\W_]+", token.replace(",", ""))
        return ("plus " if token[0] == "+" else "") + ", ".join(" ".join(part.upper()) for part in groups)

    def address(match: re.Match[str]) -> str:
        names = {"@": "at", ".": "dot", "_": "underscore", "-": "dash", "+": "plus"}
        return " ".join(names.get(part, part) for part in re.findall(r"[^\W\d_]+|.", match[0]))

    text = EMAIL.sub(address, with_named_months(_ONE_BY_ONE.sub(if_known, _IN_WORDS.sub(if_known, text))))
    return _WITH_DIGIT.sub(spelled, text)


def _is_identifier(match: re.Match[str]) -> bool:
    token, before, after = match[0], match.string[: match.start()], match.string[match.end() :]
    if _NATURAL.fullmatch(token) or _UNIT.match(after):
        return False
    if not token.isdigit() or token[0] == "0" or _LABELLED.search(before):
        return True
    # A bare number of up to four digits is more likely a year, a price or a house.
    return len(token) > 4 and not _AMOUNT.search(" ".join(before.split()[-4:]))
