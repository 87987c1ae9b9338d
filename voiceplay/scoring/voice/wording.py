"""Words in a form that is the same however they were written down."""

import re
from datetime import date
from difflib import SequenceMatcher

from voiceplay.analysis.words import normalize

MONTHS = [date(2000, month, 1).strftime("%B").lower() for month in range(1, 13)]
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)(?:T|\b)")
_DAY_FIRST = re.compile(rf"\b(\d\d?) (?:of )?({'|'.join(MONTHS)})\b")
_ADDRESS = re.compile(r"[\w.+-]+@[\w.-]+\w|[\w.-]+\.(?:com|org|net|edu|gov|io)\b")
_NOT_A_COUNT = re.compile(r"\bone(?= (?:moment|second|sec|more)\b)", re.IGNORECASE)
_DOTTED_TIME = re.compile(
    r"((?:\b(?:at|by|until|till|from|around) )|(?<![\w$€£.])(?=[\d.]+ ?[ap]\.?m\b))([012]?\d)\.([0-5]\d)"
    r"(?! ?(?:\d|%|percent|dollar|euro|pound))",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[.,;:!?]\s")
_SOUNDS = [
    (r"^kn|^gn", "n"),
    (r"^wr", "r"),
    (r"ph", "f"),
    (r"c(?=[eiy])|z", "s"),
    (r"ck|ch(?=[lr])|c(?!h)|q", "k"),
    (r"(?<=[aeiouy])(?:gh|h|w)(?![aeiou])|(?<=.)e$", ""),
    (r"y|ie$|ey$|ee", "i"),
    (r"(.)\1", r"\1"),
]


def tokens(text: str, language: str) -> list[str]:
    """Runs of letters, and numbers. Digits read one by one make one number, and dates start with the month."""
    text = _ISO_DATE.sub(lambda day: f"{MONTHS[int(day[2]) - 1]} {int(day[3])}, {day[1]}, ", text)
    text = _DOTTED_TIME.sub(r"\1\2:\3", text)
    text = _ADDRESS.sub(lambda address: address[0].replace("@", " at ").replace(".", " dot "), text)
    words = [word for clause in _CLAUSE_END.split(_NOT_A_COUNT.sub("a", text)) for word in normalize(clause, language)]
    plain = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|(?<=\d) (?:dollars?|euros?|pounds?)\b", "", " ".join(words))
    plain = re.sub(r"(?<=\b\d) (?=\d\b(?!\.))", "", _DAY_FIRST.sub(r"\2 \1", plain))
    found = re.findall(r"\d+(?:\.\d+)?|[^\d\s.$€£¢+-]+", plain)
    return [token.rstrip("0").rstrip(".") if "." in token else token for token in found]


def sound(word: str) -> str:
    """The same for most English spellings of one sound, such as Jon and John, which no ear can tell apart."""
    for spelling, simpler in _SOUNDS if word.isalpha() else ():
        word = re.sub(spelling, simpler, word)
    return word


def missing(said: list[str], heard: list[str]) -> list[str]:
    """The words said that are not in their place among those heard, by sound, and wherever the spaces fell."""
    changes = SequenceMatcher(None, list(map(sound, said)), list(map(sound, heard)), autojunk=False).get_opcodes()
    return [
        word
        for kind, start, end, heard_start, heard_end in changes
        if kind != "equal" and sound("".join(said[start:end])) != sound("".join(heard[heard_start:heard_end]))
        for word in said[start:end]
    ]
