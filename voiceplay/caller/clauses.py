"""Cuts a model's streamed reply into clauses that a voice can say."""

import re
from collections.abc import AsyncGenerator, AsyncIterator

from voiceplay.caller.spoken import NUMBER_WORD

# A shorter clause would be over before the next is ready, and the agent would take the gap for its turn.
MIN_WORDS = 3
FIRST_CLAUSE_WORDS = 4

_ASIDE = re.compile(
    r"<think>.*?(?:</think>|$)|<[a-z/|][^>]*(?:>|$)|\((?!\d{3}\))[^)]*(?:\)|$)"
    r"|(?<!\w )(?<!\w)\*\w[^*]*(?:\*|$)"  # after a word, asterisks are emphasis
    r"|\[(?![^\]]*(?:name|number|date|address|mail|insert|your))[^\]]*\]",  # a placeholder is for the guard
    re.S | re.I,
)
_SPEAKER = re.compile(r"^\W*(?!Agent|Representative)[A-Z][a-z]+(?: [A-Z][a-z]+)? ?:\s*")
_OTHER_SPEAKER = re.compile(r"(?:^|(?<=[\n.?!\"]))\s*(?:agent|representative|caller|customer|user)\s*:.*", re.S | re.I)
_MARKUP = re.compile(r"[\"“”`*~]|^\s*(?:[-•>]|#+) |[\U0001f000-\U0001faff\u2600-\u27bf\ufe0f]", re.M)
_STOP = r"(?<!\bMr)(?<!\bMs)(?<!\bMrs)(?<!\bDr)(?<!\bSt)(?<!\b[A-Z])(?<!\b[ap]\.m)\.+"
_SENTENCE_END = re.compile(rf"[?!。]+|{_STOP}(?=\s)")
# Waiting for the space after a full stop costs a token, and is needed only in numbers and addresses.
_SURE_END = re.compile(r"(?:\b[a-z]{3,}|(?<![\d$€£,])\d{5,})\.$")
_MAY_GO_ON = re.compile(
    r"mail|@|www|http|site|address|balance|amount|price|(?:^|(?:\bis|'s|\bat|\buse|\btry) )[^\s\d]+\.$", re.I
)
_PAUSE = re.compile(rf"(?<=[^\W\d])[,;]|(?<=\d)[,;](?= (?!{NUMBER_WORD}\b)[^\W\d]+\W)", re.I)
_JOINT = re.compile(r"(?<=[^\W\d])(?= (?:because|but|which|for|about|regarding|with|since|to|that)\b)")
# What follows "after" is often invented, and the words before it should not be dropped with it.
_AFTER = re.compile(r"(?<=[^\W\d])(?= after\b)")
_ENDS_IN_NUMBER = re.compile(rf"\b{NUMBER_WORD},$", re.I)


async def clauses(pieces: AsyncIterator[str]) -> AsyncGenerator[str]:
    raw, done = "", 0
    async for piece in pieces:
        raw += piece
        text = _cleaned(raw)
        while length := _first_clause(text[done:], is_first=not done):
            if re.search(r"\w", clause := text[done : done + length]):
                yield clause.strip().lstrip(".,!? ")
            done += length
    if re.search(r"\w", rest := _cleaned(raw)[done:]):
        yield rest.strip().lstrip(".,!? ")


def ends_sentence(clause: str) -> bool:
    return clause.endswith((".", "?", "!", "。"))


def _cleaned(raw: str) -> str:
    text = _ASIDE.sub("", raw.replace("\u2019", "'").replace("**", ""))
    text = _MARKUP.sub("", _OTHER_SPEAKER.sub("", _SPEAKER.sub("", text)))
    return re.sub(r"\s+", " ", text).lstrip()


def _first_clause(text: str, *, is_first: bool) -> int:
    """The length of the first clause that is surely whole, or 0."""
    text = text.partition("[")[0]  # an open bracket may yet turn out to be a stage direction
    rules = [
        (_SENTENCE_END, 1),
        (_PAUSE, MIN_WORDS),
        (_AFTER, MIN_WORDS),
        *([(_JOINT, FIRST_CLAUSE_WORDS)] if is_first else []),
    ]
    ends = [
        match.end()
        for pattern, least in rules
        for match in pattern.finditer(text)
        if len(re.findall(r"\w\S*", clause := text[: match.end()])) >= least and not _ENDS_IN_NUMBER.search(clause)
    ]
    if _SURE_END.search(text) and not _MAY_GO_ON.search(text):
        ends.append(len(text))
    return min(ends, default=0)
