"""A caller that holds back details, or changes its intent. Code decides when, since a small model would forget to."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace

from voiceplay.caller import cues
from voiceplay.caller.brief import Turn, brief_of
from voiceplay.caller.disfluency import without_slips
from voiceplay.caller.prompt import last_heard
from voiceplay.caller.sim_user import Clause, SimUser
from voiceplay.models.protocols import LanguageModel
from voiceplay.spec.scenario import Scenario

_CHANGED = "changed my mind"
_PUT_OFF = ("Why do you need that?", "I'd rather not say. Do you really need it?")


class PersonaUser(SimUser):
    """With no `behaviour`, it is the plain caller. Like that one, it keeps no state but the history."""

    def __init__(self, scenario: Scenario, llm: LanguageModel, seed: int, *, aloud: bool = True) -> None:
        brief = brief_of(scenario, foresight=False)
        super().__init__(brief, llm, seed, aloud=aloud)
        self._behaviour, self._in_english = scenario.persona.behaviour, scenario.persona.base_language == "en"
        change = self._behaviour.changes_intent
        self._reticent = SimUser(replace(brief, facts={}), llm, seed, aloud=aloud)
        self._changed = SimUser(replace(brief, goal=change.to if change else brief.goal), llm, seed, aloud=aloud)

    async def prepare(self, history: Sequence[Turn]) -> None:
        await (self._changed.prepare(history) if self._has_changed(history) else super().prepare(history))

    async def reply(self, history: Sequence[Turn]) -> AsyncGenerator[Clause]:
        heard, turns = last_heard(history) or "", _turns(history)
        change, is_asked = self._behaviour.changes_intent, bool(cues.details_asked(heard))
        requests = sum(bool(cues.details_asked(turn.text)) for turn in history if turn.speaker == "agent")
        is_closing = turns and (cues.offers_more(heard) or cues.signs_off(heard))
        has_changed = self._has_changed(history)
        if change and not has_changed and (turns >= change.after_turns or (is_closing and self._in_english)):
            if self._in_english:
                yield Clause(f"Actually, I've {_CHANGED}.")
            clauses = self._changed.reply([])  # as at the start of a call, it says what it wants
        elif is_asked and self._in_english and 0 < requests <= self._behaviour.holds_back:
            yield Clause(_PUT_OFF[requests - 1])
            return
        elif self._behaviour.holds_back and not turns:
            clauses = self._reticent.reply(history)
        else:
            clauses = self._changed.reply(history) if has_changed else super().reply(history)
        async with aclosing(clauses):
            async for clause in clauses:
                yield clause

    def _has_changed(self, history: Sequence[Turn]) -> bool:
        change = self._behaviour.changes_intent
        said_so = any(_CHANGED in without_slips(turn.text) for turn in history if turn.speaker == "caller")
        return bool(change and (said_so if self._in_english else _turns(history) > change.after_turns))


def _turns(history: Sequence[Turn]) -> int:
    return sum(turn.speaker == "caller" for turn in history)
