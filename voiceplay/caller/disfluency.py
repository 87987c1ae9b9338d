"""Puts fillers, restarts, self-corrections and pauses into English text."""

import random
import re

from voiceplay.caller.spoken import NUMBER_WORD, speakable
from voiceplay.spec.persona import Disfluency
from voiceplay.spec.recordings import DIGITS

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_DAY = rf"\b(?:{'|'.join(_DAYS)})\b"
_DIGIT = rf"(?:[0-9]|{'|'.join(DIGITS)})"
_NUMBER = re.compile(rf"(?<![\w.:$/-]){_DIGIT}(?:(?:,? |-){_DIGIT}\b(?![:/]|\.\d)){{3,}}", re.I)
_PLAIN_WORD = re.compile(rf"(?!{NUMBER_WORD}\b|oh\b)(?:I|[A-Za-z][a-z]+)(?:'[a-z]+)?", re.I)
_I_MEAN = ", sorry, I mean "
_SLIP = re.compile(rf"(?:{_DAY}|\b{_DIGIT} {_DIGIT} {_DIGIT}){_I_MEAN}|\b(?:um|uh), ", re.I)
_PAUSE = "\0"
_FEWEST_WORDS = 4
"""Anything shorter may be a backchannel or a one-word answer, which must stay short."""


def disfluent(text: str, rates: Disfluency, seed: int) -> list[str]:
    """The words to say, cut wherever the caller pauses. Each kind draws alone, so one rate moves no other."""

    def draws(kind: str) -> random.Random:
        return random.Random(f"{seed} {kind} {text}")

    def stumble(number: re.Match[str]) -> str:
        digits = list(re.finditer(_DIGIT, number[0], re.I))
        said, cut = number[0], digits[(len(digits) + 1) // 2].start()
        if pauses.random() < rates.number_pauses:
            said = f"{said[:cut].rstrip(', -')},{_PAUSE}{said[cut:]}"
        if corrections.random() < rates.corrections:
            first, second, third = (digit[0] for digit in digits[:3])
            choices = tuple("0123456789") if third.isdigit() else DIGITS
            said = f"{first} {second} {_other(third.lower(), choices, corrections)}{_I_MEAN}{said}"
        return said

    def misdate(day: re.Match[str]) -> str:
        slips = corrections.random() < rates.corrections
        return f"{_other(day[0], _DAYS, corrections)}{_I_MEAN}{day[0]}" if slips else day[0]

    fillers, restarts, corrections, pauses = map(draws, ("filler", "restart", "correction", "pause"))
    spelled = speakable(text, set()) if rates.corrections or rates.number_pauses else text
    sentences = [sentence.split() for sentence in re.split(r"(?<=[.?!])\s+", spelled)]
    for words in (words for words in sentences if len(words) >= _FEWEST_WORDS):
        plain = [bool(_PLAIN_WORD.fullmatch(word)) for word in words]
        start = words[:2]
        gaps = [0, *(at for at in range(2, len(words)) if plain[at - 1] and plain[at] and words[at].islower())]
        chance, gap, filler = fillers.random(), fillers.choice(gaps), fillers.choice(("um,", "uh,"))
        if restarts.random() < rates.restarts and all(plain[:2]):
            words[1] = f"{start[1]}, {start[0] if re.match(r'I(?![a-z])', start[0]) else start[0].lower()} {start[1]}"
        if chance < rates.fillers and gap:
            words[gap - 1] += f", {filler}"
        elif chance < rates.fillers:
            words[0] = f"{filler.capitalize()} {words[0]}"
    said = " ".join(word for words in sentences for word in words)
    return _NUMBER.sub(stumble, re.sub(_DAY, misdate, said)).split(_PAUSE)


def without_slips(text: str) -> str:
    """The text without its fillers, and without what the caller took back."""
    return _SLIP.sub("", re.sub(r", (?:um|uh),", "", text))


def _other(right: str, choices: tuple[str, ...], draws: random.Random) -> str:
    return draws.choice([choice for choice in choices if choice != right])
