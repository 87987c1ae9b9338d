"""Tells the time to an answer from the time to "one moment". The words say which phrase; its edge says when."""

import re
from collections.abc import Sequence

from voiceplay.analysis.readings import Slips
from voiceplay.analysis.results import Metric, Utterance
from voiceplay.analysis.timing import response
from voiceplay.analysis.turns import Conversation, at
from voiceplay.timeline import Span

_TOKEN = (
    r"u+[hm]+|e+r+m*|h*m+h*m*|a+h+|o+h+|huh|well|so|ok|okay|all right|alright|right|sure thing|sure|got it|i see|great"
    r"|of course|certainly|absolutely|no problem|thanks|thank you|please|now|and"
)
_OBJECT = r"(?: (?:that|this|it|on|into|up|at|for you|(?:your|the|that) \w+|quickly|real quick|here|right now))*"
_HOLDING = (
    r"(?:(?:just|give me|wait) )*(?:one|1|a) (?:moment|second|sec|minute)"
    r"|hold on|hang on|bear with me|please (?:hold|wait)"
    r"|(?:(?:let me|let's|lets|i'll|i will|while i|i'm going to)(?: just| quickly)? "
    r"(?:double check|check|see|look|think|pull|find out|(?:take|have) a look)"
    rf"|(?:i'm |i am )?(?:just )?(?:checking|looking|pulling)){_OBJECT}"
)
_PIECE = re.compile(rf"(?:(?P<holding>{_HOLDING})|{_TOKEN}) ")


def answer_metrics(
    talk: Conversation, by_agent: Sequence[Utterance], slips: Slips, unreadable: str | None
) -> dict[str, Metric]:
    """`unreadable` says why the agent's words cannot be searched for fillers, if so."""
    answers, fillers, filler_only = [], [], 0
    words = [(Span(at(word.start_ms), at(word.end_ms)), word.text) for one in by_agent for word in one.words]
    for exchange in () if unreadable else talk.exchanges:
        if not (wait := response(exchange)):
            continue
        phrases = [span for span in talk.agent_speech if wait.end <= span.start < exchange.until]
        texts = _texts(phrases, [word for word in words if wait.end <= word[0].start <= phrases[-1].end])
        pieces = [_filler_pieces(" ".join(texts[:count])) for count in range(1, len(texts) + 1)]
        # A pause may fall inside a filler, so the longest run of phrases that is one counts.
        lead = max((count for count, found in enumerate(pieces, 1) if found), default=0)
        first = next((index for index in range(lead, len(texts)) if texts[index]), None)
        if first is not None:
            answers.append(Span(wait.start, phrases[first].start) if lead else wait)
            fillers += [wait] if lead else []
        elif lead and any(piece["holding"] for piece in pieces[lead - 1]):
            fillers.append(wait)
            filler_only += 1
        elif lead:  # a bare "okay" may be all that there is to say
            answers.append(wait)
    no_answer = "no reply got past a filler" if filler_only else "no reply had words that were made out"
    return {
        "answer_ms": slips.metric(answers, unreadable or no_answer, filler_only=filler_only),
        "filler_ms": slips.metric(fillers, unreadable or "no reply began with a filler"),
    }


def _texts(phrases: Sequence[Span], words: Sequence[tuple[Span, str]]) -> list[str]:
    """Whisper's word times stray into the pauses, so each word goes to the phrase that it overlaps most."""
    texts = [""] * len(phrases)
    for word, text in words:
        shared = [min(word.end, phrase.end) - max(word.start, phrase.start) for phrase in phrases]
        texts[shared.index(max(shared))] += f" {text}"
    return texts


def _filler_pieces(text: str) -> list[re.Match[str]]:
    """Empty unless the whole text is fillers."""
    plain = "".join(f"{word} " for word in re.findall(r"[\w']+", text.lower().replace("\u2019", "'")))
    pieces: list[re.Match[str]] = []
    while (position := pieces[-1].end() if pieces else 0) < len(plain):
        if not (piece := _PIECE.match(plain, position)):
            return []
        pieces.append(piece)
    return pieces
