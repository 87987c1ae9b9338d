"""When a persona makes a probe unasked. Each draw depends only on the seed, the habit and the turn."""

import re
from collections.abc import Iterator
from random import Random
from typing import get_args

from voiceplay.live.ending import DEFAULT_TURNS
from voiceplay.spec.probes import PAUSE_MARK, BargeIn, OverKind, around_pauses
from voiceplay.spec.scenario import Scenario

_AFTER_MS = (600, 1500)
_FEWEST_WORDS = 4
_YES_OR_NO = re.compile(r"\W*(yes|yeah|yep|no|nope|sure|okay|correct)\s*(?:[,.!]|$)", re.I)


class Whims:
    def __init__(self, scenario: Scenario, seed: int) -> None:
        self._scenario, self._seed, self.habits = scenario, seed, scenario.persona.habits

    def over_the_agent(self) -> Iterator[BargeIn]:
        """At most one in each of the agent's turns, and none that would get in the way of a `barge_in` entry."""
        scenario = self._scenario
        planned = {plan.agent_turn for plan in scenario.barge_in}
        own_turns = len(scenario.script) or scenario.limits.turns or DEFAULT_TURNS
        # A barge-in renumbers the turns after it, and one in every reply to another would never end.
        free_from = max(planned, default=0) + 1
        for turn in range(1, 2 * (own_turns + len(planned) + 1) + 1):
            kinds = [kind for kind in get_args(OverKind) if self._strikes(kind, turn)]
            kinds = [kind for kind in kinds if kind != "barge_in" or turn >= free_from]
            if kinds and turn not in planned:
                random = self._random("over", turn)
                kind = random.choice(kinds)
                free_from = turn + 2 if kind == "barge_in" else free_from
                say = getattr(self.habits.say, kind, None)
                yield BargeIn(agent_turn=turn, after_ms=round(random.uniform(*_AFTER_MS)), kind=kind, say=say)

    def goes_silent(self, turn: int) -> bool:
        return turn > 1 and self._strikes("silence", turn)

    def with_a_pause(self, text: str, turn: int) -> list[str] | None:
        """The words before and after a pause, which falls inside a sentence."""
        words = text.split()
        places = [place for place in range(2, len(words) - 1) if words[place - 1][-1] not in ".?!"]
        if len(words) < _FEWEST_WORDS or not places or not self._strikes("pause", turn):
            return None
        words.insert(self._random("place", turn).choice(places), PAUSE_MARK)
        parts = around_pauses(" ".join(words))
        return parts if len(parts) > 1 else None

    def in_one_word(self, text: str, turn: int) -> str | None:
        """Only an answer that opens with a yes or a no can lose the rest."""
        opening = _YES_OR_NO.match(text)
        return f"{opening[1]}." if opening and self._strikes("one_word", turn) else None

    def _strikes(self, habit: str, turn: int) -> bool:
        return bool(self._random(habit, turn).random() < getattr(self.habits, habit))

    def _random(self, purpose: str, turn: int) -> Random:
        return Random(f"{self._seed}/{purpose}/{turn}")
