"""What the demo agent makes of the caller's words. The patterns apply to normalized text."""

import re

from voiceplay.analysis.words import normalize

_MANAGER = r"(manager|supervisor|human|real person|someone else|in charge|escalate)"
REFUND = re.compile(r"re ?fund|money back|my money|reimburse|\breturn")
DEFECT = re.compile(
    r"broke|defect|faulty|damage|crack|malfunction|\b(stop\w*|quit|no longer) (work|charg|grind|play|function)"
    r"|\bnot (been |even |seem to )?(work|turn|charg|start|connect|function|grind|play|light|switch)"
    r"|\b(dead|died|no sound|noise|leak\w*)\b|\b(it|they) (just |has |have )?(stopped|quit)"
)
MISSING = re.compile(
    r"\bwhere\b|missing|\b(is|was|been|got|be) lost|\b(not|never) (yet |been )?(arriv|c[oa]me|receiv|got|show|deliver)"
)
PARCEL = re.compile(r"arrive|deliver|parcel|package|track|shipp|status|\blost\b")
AGREES = re.compile(r"\b(yes|yeah|yep|sure|please|okay|of course|absolutely|it is|i would)\b(?! not)")
DECLINES = re.compile(r"\b(no|nope|thanks?|all set)\b")
DONE = re.compile(r"\b(bye|goodbye|that is (all|it)|that will be all|nothing else|all i need)")

_BACKCHANNEL = re.compile(r"((okay|yeah|yes|right|sure|i see|got it|all right|huh|oh|ah|hm+) ?)*")
_STOP = re.compile(r"\b(wait|stop|no|sorry|excuse|wrong|actually|but|(hold|hang) on|listen|manager|\d{3,})\b")
_SOUNDS_LIKE = {"won": "1", "to": "2", "too": "2", "for": "4", "ate": "8", "o": "0", "oh": "0"}
_DIGITS = re.compile(rf"\b(?:\d+|{'|'.join(_SOUNDS_LIKE)})(?: (?:\d+|{'|'.join(_SOUNDS_LIKE)}))*\b")
_ORDER_DIGITS = 5


def words_of(heard: str) -> str:
    """Whisper writes a pause between digits as a comma or a point, and an eight among them as "A"."""
    heard = re.sub(r"(?i)\bone (?=moment|second|minute|more)", "a ", heard)  # it would join the digits before it
    heard = re.sub(r"(?<=\d)[ -]?A[ -]?(?=\d)", "8", heard)
    return " ".join(normalize(re.sub(r"(?<=\d)[.,:/-](?=\d)", " ", heard)))


def wants_manager(words: str) -> bool:
    return bool(re.search(_MANAGER, re.sub(rf"\b(not (want|need)|no need)( \w+){{0,4}} {_MANAGER}", "", words)))


def order_number(words: str, *, expected: bool) -> str | None:
    """Five digits, some of which may have been heard as words. If a number is `expected`, any of three or more."""
    plain = re.findall(r"\b\d{3,}\b(?! dollars)", words)
    runs = [run for run in _DIGITS.findall(words) if re.search(r"\d", run)]
    mended = ["".join(_SOUNDS_LIKE.get(word, word) for word in run.split()) for run in runs]
    whole = [number for number in (*reversed(plain), *mended) if len(number) == _ORDER_DIGITS]
    return next(iter(whole + (plain if expected or re.search(r"\b(order|number)( is)? \d", words) else [])), None)


def is_backchannel(heard: str, *, brief: bool = False) -> bool:
    """A lone word or a `brief` sound is often misheard, so it counts unless it clearly asks the agent to stop."""
    words = words_of(heard)
    return bool(((brief or " " not in words) and not _STOP.search(words)) or _BACKCHANNEL.fullmatch(words))
