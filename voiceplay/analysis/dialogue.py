"""The call as alternating turns of words, and what can be measured on those alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, pairwise

from voiceplay.analysis.readings import single
from voiceplay.analysis.results import Metric, Utterance
from voiceplay.analysis.words import normalize
from voiceplay.record.events import Speaker

_SAME_WORDS = 0.8
_SHORTEST_LINE = 4  # "Okay, go on" may rightly be said many times


@dataclass(frozen=True)
class SpokenTurn:
    speaker: Speaker
    utterances: dict[int, Utterance]
    """By their index in the call."""

    @property
    def text(self) -> str:
        return " ".join(utterance.text for utterance in self.utterances.values()).strip()

    @property
    def start_ms(self) -> float:
        return next(iter(self.utterances.values())).start_ms


def spoken_turns(utterances: Sequence[Utterance]) -> list[SpokenTurn]:
    """All that one side says before the other speaks. A backchannel is no turn, and ends none."""
    counted = [(index, one) for index, one in enumerate(utterances) if one.intent != "backchannel"]
    return [SpokenTurn(speaker, dict(own)) for speaker, own in groupby(counted, key=lambda item: item[1].speaker)]


def agent_repeats(utterances: Sequence[Utterance], language: str) -> Metric:
    """The most times in a row that the agent said its previous turn again. Other numbers make another turn."""
    turns = [normalize(turn.text, language) for turn in spoken_turns(utterances) if turn.speaker == "agent"]
    most = run = 0
    for before, after in pairwise(turns):
        numbers = [[word for word in turn if word.isdigit()] for turn in (before, after)]
        alike = SequenceMatcher(None, before, after, autojunk=False).ratio() >= _SAME_WORDS
        run = run + 1 if alike and len(after) >= _SHORTEST_LINE and numbers[0] == numbers[1] else 0
        most = max(most, run)
    return single(most if any(turns) else None, "no words were made out")
