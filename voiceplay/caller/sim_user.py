"""The simulated caller: what to say next, given what has been said."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass

from voiceplay.caller.brief import Brief, Turn
from voiceplay.models.protocols import LanguageModel


@dataclass(frozen=True)
class Clause:
    text: str
    last_turn: bool = False


class SimUser:
    def __init__(self, brief: Brief, llm: LanguageModel, seed: int) -> None:
        self._brief, self._llm, self._seed = brief, llm, seed

    async def prepare(self, history: Sequence[Turn]) -> None:
        """Do ahead what can be done for the reply to the agent's next turn."""

    def reply(self, history: Sequence[Turn]) -> AsyncGenerator[Clause]:
        """The caller's next turn, a clause at a time."""
        raise NotImplementedError


def is_repeating(history: Sequence[Turn]) -> bool:
    """Whether the caller has said much the same thing three times."""
    raise NotImplementedError
