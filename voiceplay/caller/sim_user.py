"""The simulated caller: what to say next, given what has been said."""

import re
import zlib
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial

from voiceplay.caller import cues, facts
from voiceplay.caller.brief import Brief, Turn
from voiceplay.caller.clauses import clauses, ends_sentence
from voiceplay.caller.prompt import last_heard, prefix, prompt, untouched_errand
from voiceplay.caller.spoken import speakable, written
from voiceplay.errors import ModelError
from voiceplay.models.protocols import LanguageModel

TEMPERATURE = 0.5
ATTEMPTS = 3
MAX_SENTENCES = 2
MAX_WORDS = 40
NOT_KNOWN = "Sorry, I don't have that information."

_INVENTED = "Leave out names, dates and numbers."
_OUT_OF_ROLE = "You are the customer, not the agent. Say what you want."
_LEFT_EARLY = "Answer the question. Do not say goodbye yet."
_MISHEARD = "That number is wrong."
_UNFINISHED = 'Start with "Also".'
_EMPTY = "Say it aloud."


@dataclass(frozen=True)
class Clause:
    """With `last_turn`, the caller waits for the agent's reply to this turn and then hangs up."""

    text: str
    last_turn: bool = False


class SimUser:
    def __init__(self, brief: Brief, llm: LanguageModel, seed: int, *, aloud: bool = True) -> None:
        self._brief, self._llm, self._seed = brief, llm, seed
        self._worded = partial(speakable, known=facts.own_identifiers(brief)) if aloud else str

    async def prepare(self, history: Sequence[Turn]) -> None:
        """Do ahead what can be done for the reply to the agent's next turn."""
        await self._llm.prepare(prefix(self._brief, history))

    async def reply(self, history: Sequence[Turn]) -> AsyncGenerator[Clause]:
        """The caller's next turn, a clause at a time. Nothing is remembered, so a draft can be dropped."""
        history = tuple(history)
        draft = _Draft(self._brief, history)
        for attempt in range(ATTEMPTS):
            seed = zlib.crc32(f"{self._seed} {len(history)} {attempt}".encode()) >> 1
            messages = prompt(self._brief, history, draft.fault)
            draft.fault = ""
            async with (
                aclosing(self._llm.stream(messages, seed=seed, temperature=TEMPERATURE)) as pieces,
                aclosing(clauses(pieces)) as candidates,
            ):
                async for text in candidates:
                    if not draft.accept(text, is_last_try=attempt == ATTEMPTS - 1):
                        break
                    yield Clause(self._worded(text))
                    if draft.is_full:
                        break
            if draft.said or (draft.fault == _INVENTED and draft.is_asked_for_fact) or draft.fault == _MISHEARD:
                break
            draft.fault = draft.fault or _EMPTY
        for text in draft.repairs():
            yield Clause(self._worded(text))
        if draft.ends_call:
            yield Clause("", last_turn=True)


class _Draft:
    """One turn as it is written: what may be released, and what must be added."""

    def __init__(self, brief: Brief, history: Sequence[Turn]) -> None:
        self._knowledge = facts.Knowledge(brief, history)
        self._heard = last_heard(history) or ""
        has_spoken = any(turn.speaker == "caller" for turn in history)
        is_awaited = last_heard(history) == "" or cues.requests(self._heard) or cues.asks_to_wait(self._heard)
        self._may_leave = has_spoken and not is_awaited and not facts.misheard(brief, self._heard)
        self._asked = facts.asked_for(brief, self._heard)
        self._has_errand = cues.offers_more(self._heard) and bool(untouched_errand(brief, history))
        self._sentences = 0
        self._misheard = facts.misheard(brief, self._heard)
        self._is_asked_for_detail = bool(cues.details_asked(self._heard))
        self.is_asked_for_fact = self._is_asked_for_detail or cues.asks_to_recall(self._heard)
        self.said = ""
        self.fault = ""

    def accept(self, clause: str, *, is_last_try: bool) -> bool:
        text = f"{self.said} {clause}".strip()
        if cues.talks_like_agent(text) or _echoes(clause, self._heard):
            self.fault = _OUT_OF_ROLE
        elif self._knowledge.invention(text) or (self._is_asked_for_detail and self._knowledge.is_stray_word(text)):
            self.fault = _INVENTED
        elif self._misheard and cues.agrees(clause):
            self.fault = _MISHEARD
        elif self._has_errand and not is_last_try and not self.said and re.match(r"No\b|That's", clause):
            self.fault = _UNFINISHED
        elif cues.says_farewell(clause) and not self._may_leave and not is_last_try:
            self.fault = _LEFT_EARLY
        else:
            self.said = text
            self._sentences += ends_sentence(clause) and len(clause.split()) > 2  # "Yes." is free
            return True
        return False

    @property
    def is_full(self) -> bool:
        return self._sentences >= MAX_SENTENCES or len(self.said.split()) >= MAX_WORDS

    def repairs(self) -> list[str]:
        """Facts that were asked for and not given, and an admission in place of an invention."""
        if not self.said and self.fault == _EMPTY:
            raise ModelError(f"The caller's model gave an empty reply {ATTEMPTS} times.", "Try another model or seed.")
        if self._misheard and self.fault == _MISHEARD:
            return [] if facts.mentions(self.said, self._misheard) else [f"No, it is {self._misheard}."]
        labelled = self._asked.labelled
        added = [
            f"My {detail} is {value}."
            for detail, value in labelled.items()
            if self.fault == _INVENTED or not _is_settled(self.said, self._heard)
            if not facts.mentions(self.said, value)
        ]
        is_unanswered = self._asked.lacking or self._asked.perhaps or not (self.said or added)
        if self.fault == _INVENTED and is_unanswered and not self._has_answered:
            added.append(NOT_KNOWN)
        if not self.said and not added and not self.ends_call:
            raise ModelError(
                f"The caller's model left its role {ATTEMPTS} times in one turn.",
                "Try another model or seed.",
            )
        return added

    @property
    def _has_answered(self) -> bool:
        """Whether the invention came after the answer, or after saying that there is none."""
        admitted = re.search(r"\b(?:don't|do not|can't) (?:have|know|remember|recall)\b", self.said)
        is_one_question = len(self._asked.perhaps) == 1 and not self._asked.lacking and not self._asked.labelled
        return bool(admitted or (is_one_question and re.search(r"\d|\bis\b", self.said)))

    @property
    def ends_call(self) -> bool:
        if not self._may_leave or "?" in self.said:
            return False
        declines = cues.offers_more(self._heard) and bool(re.fullmatch(r"(?i)no\b(?:\W*thank.*|\W*)", self.said))
        return (
            declines
            or cues.says_farewell(self.said)
            or cues.wants_nothing_more(self.said)
            or cues.signs_off(self._heard)
        )


def is_repeating(history: Sequence[Turn]) -> bool:
    """Whether the caller has said much the same thing three times.

    A short answer, such as "Yes", counts only when it answers much the same question.
    """
    exchanges = [
        (_words(last_heard(history[:index]) or ""), _words(turn.text))
        for index, turn in enumerate(history)
        if turn.speaker == "caller" and _words(turn.text)
    ]
    if not exchanges:
        return False
    question, answer = exchanges[-1]
    same = [_alike(said, answer) and (len(answer) > 4 or _alike(heard, question)) for heard, said in exchanges]
    return sum(same) >= 3


def _is_settled(said: str, heard: str) -> bool:
    """Whether a fact that was named need not be said: the caller declined, confirmed or gave part of it."""
    declined = re.search(r"\b(?:won't|will not|rather not|not (?:going|giving|comfortable)|why)\b", said, re.I)
    return bool(declined or (said and re.search(r"\bspell|\bdigits\b|\d|\bis (?:your|that|this)\b", heard, re.I)))


def _echoes(clause: str, heard: str) -> bool:
    """Whether the clause asks the agent's own question back."""
    words = _words(clause)
    return clause.endswith("?") and len(words) > 3 and any(_words(asked) == words for asked in cues.requests(heard))


def _words(text: str) -> list[str]:
    return re.findall(r"[\w']+", written(text).lower())


def _alike(one: list[str], other: list[str]) -> bool:
    return SequenceMatcher(None, one, other).ratio() >= 0.8
