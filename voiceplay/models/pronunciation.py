"""Rewrites English phonemes by an accent's rules."""
# ruff: noqa: RUF001

import hashlib
import re
from collections.abc import Sequence

from voiceplay.spec.accents import Rules

_WORD = re.compile(r"[^\s,.;:!?]+")
_AS_BRITISH = (("ɚ(?!ɹ)", "əɹ"), ("ɚ", "ə"), ("ɜː(?!ɹ)", "ɜːɹ"), ("ɾ", "t"), ("ᵻ", "ɪ"), ("oʊ", "əʊ"), ("oː", "ɔː"))


def pronounced(sentence: str, rules: Rules, strength: float, american: str = "") -> str:
    """`strength` is the share of words that each rule reaches. A word that it reaches stays so at any higher one.

    `american` is the same sentence in American phonemes, which show where the spelling has an r.
    """
    others: Sequence[str] = _WORD.findall(american)
    twins = iter(others if rules.rhotic and len(others) == len(_WORD.findall(sentence)) else ())

    def word(match: re.Match[str]) -> str:
        said, twin = match[0], next(twins, "")
        for pattern, sound in _AS_BRITISH:
            twin = re.sub(pattern, sound, twin)
        if twin.count("ɹ") > said.count("ɹ") and _draw(match[0], "r") < strength:
            said = twin
        for pattern, sound in rules.sounds:
            if _draw(match[0], pattern) < strength:
                said = re.sub(pattern, sound, said)
        return said

    return _WORD.sub(word, sentence)


def _draw(word: str, rule: str) -> float:
    """From 0 up to 1, and the same each time, since a speaker says a word one way."""
    return int.from_bytes(hashlib.sha256(f"{re.sub('[ˈˌ]', '', word)} {rule}".encode()).digest()[:4]) / 2**32
