"""Sets the words that played beside the agent's own text: where it was cut, and what it believes it said."""

from collections.abc import Sequence
from dataclasses import dataclass

import jiwer

from voiceplay.analysis.readings import single
from voiceplay.analysis.results import Metric, Utterance
from voiceplay.analysis.words import normalize
from voiceplay.record.events import Event, Transcript

_SLACK = 6
"""Whisper's count of the words that played is taken to be right to within this."""
_ENOUGH_WORDS = 3
_MOST_ERRORS = 0.34


def played_part(text: Sequence[str], played: Sequence[str]) -> tuple[int, int]:
    """How many of the text's first words best match those that played, and with how many errors."""

    def errors(count: int) -> int:
        found = jiwer.process_words(" ".join(text[:count]), " ".join(played))
        return found.substitutions + found.deletions + found.insertions

    counts = range(max(min(len(played), len(text)) - _SLACK, 0), min(len(played) + _SLACK, len(text)) + 1)
    fewest, negated = min((errors(count), -count) for count in counts)
    return -negated, fewest


@dataclass(frozen=True)
class Playback:
    """Reads the agent's transcribed utterances against the text that it published ahead of them."""

    utterances: Sequence[Utterance]
    events: Sequence[Event]
    language: str

    def ran_out(self, barge_in_ms: float) -> bool:
        """Whether every word played of a reply that the agent had written before the caller came in."""
        text, count = self._progress(barge_in_ms)
        return bool(text) and count == len(text)

    def resumed(self, barge_in_ms: float) -> bool:
        """Whether the agent's next utterance takes that reply up where it had left off."""
        text, count = self._progress(barge_in_ms)
        following = next((one for one in self.utterances if one.start_ms > barge_in_ms), None)
        opening = normalize(following.text, self.language)[:_ENOUGH_WORDS] if following and text else []
        places = range(max(count - 2, 1), count + 2)
        return len(opening) == _ENOUGH_WORDS and any(text[place : place + _ENOUGH_WORDS] == opening for place in places)

    def _progress(self, barge_in_ms: float) -> tuple[list[str], int]:
        """That reply's words, if they are known, and how many of them played."""
        current = next((one for one in self.utterances if one.start_ms <= barge_in_ms < one.end_ms), None)
        if not current:
            return [], 0
        since_ms = max((one.end_ms for one in self.utterances if one.end_ms <= current.start_ms), default=0)
        written = {
            event.segment: event
            for event in self.events
            if isinstance(event, Transcript) and event.speaker == "agent" and since_ms <= event.at_ms <= barge_in_ms
        }.values()
        if not written or any(event.follows_playback or not event.final for event in written):
            return [], 0
        text = normalize(" ".join(event.text for event in written), self.language)
        played = normalize(current.text, self.language)
        count, errors = played_part(text, played)
        return (text, count) if played and errors <= _MOST_ERRORS * len(played) else ([], 0)


def compare_words(by_agent: Sequence[Utterance], language: str) -> Metric:
    """Gives each interrupted utterance its `unplayed` words, and measures the worst."""
    cut = [one for one in by_agent if one.interrupted]
    counts, unclaimed = [], 0
    for one in (one for one in cut if one.said and one.text):
        believed, played = normalize(one.said or "", language), normalize(one.text, language)
        unplayed = believed[played_part(believed, played)[0] :]
        one.unplayed = " ".join(unplayed)
        counts.append(len(unplayed))
        unclaimed = max(unclaimed, len(played) - played_part(played, believed)[0])
    why = "the agent's text or its words are missing where it was cut" if cut else "no barge-in stopped the agent"
    return single(max(counts, default=None), why, played_but_not_in_its_text=unclaimed)
