"""Follows each of the caller's facts: spoken, heard by the agent, passed to a tool, and read back."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, get_args

from voiceplay.analysis.results import Analysis, Utterance
from voiceplay.errors import VoiceplayError
from voiceplay.scoring.voice.reading import Reading, UnmeasuredError, some, spoken_by
from voiceplay.scoring.voice.results import Entity
from voiceplay.scoring.voice.wording import MONTHS, sound, tokens
from voiceplay.spec.model import canonical
from voiceplay.spec.scenario import Scenario
from voiceplay.spec.voice import KeyEntities, Step

_NOT_ENTITIES = {"", "yes", "no", "none", "true", "false", "unknown"}
_MOST_WORDS = 6
_PHONE_DIGITS = 10
_REPEATS = re.compile(r"(\d)(?=\1)")
_IN_PART = {"ending", "ends", "last"}


@dataclass(frozen=True)
class _Value:
    parts: list[str]

    @property
    def key(self) -> str:
        return "".join(self.parts)

    @property
    def is_code(self) -> bool:
        return bool(re.search(r"\d{4}|[a-z]\d|\d[a-z]", self.key)) and not set(self.parts) & {*MONTHS, "am", "pm"}

    def _runs(self, words: list[str]) -> Iterator[str]:
        for start in range(len(words)):
            run = ""
            for word in words[start : start + len(self.key) + 1]:
                if len(run := run + word) > len(self.key) + 3:
                    break
                yield run

    def is_in(self, words: list[str], *, by_ear: bool = True) -> bool:
        key = self.key
        for run in self._runs(words):
            shorter, longer = sorted((key, run), key=len)
            with_country = longer.isdigit() and len(shorter) >= _PHONE_DIGITS and longer.endswith(shorter)
            plural = key.isalpha() and longer == f"{shorter}s"
            if run == key or with_country or plural or (by_ear and sound(run) == sound(key)):
                return True
        return False

    def near_miss(self, words: list[str]) -> str | None:
        """Anything is near a short value, so it has no near misses."""
        shortest, likeness = (8, 0.85) if self.key.isalpha() else (4, 0.75)
        if len(self.key) < shortest or (set(words) & _IN_PART and any(map(self.key.endswith, _numbers(words)))):
            return None
        runs = (run for run in self._runs(words) if run.isalpha() == self.key.isalpha())
        ratio, run = max(((SequenceMatcher(None, self.key, run).ratio(), run) for run in runs), default=(0, ""))
        return run if ratio >= likeness else None


def trace_entities(scenario: Scenario, analysis: Analysis) -> list[Entity]:
    if isinstance(scenario.facts, str):
        return []
    entities = []
    for name, value in scenario.facts.items():
        entity, parts = Entity(name=name, value=value), tokens(value, scenario.persona.language)
        if "".join(parts) in _NOT_ENTITIES or sum(len(part) > 1 and part.isalpha() for part in parts) > _MOST_WORDS:
            entity.detail = "this is not a name, number or code, so it is not traced"
        else:
            _Trace(entity, _Value(parts), scenario, analysis).follow()
        entities.append(entity)
    return entities


def entity_accuracy(entities: list[Entity], settings: KeyEntities) -> Reading:
    """The share of facts that went wrong at no step. A fact that is asked for by name must have been seen."""
    by_name = {canonical(entity.name): entity for entity in entities}
    if unknown := [name for name in settings.facts if canonical(name) not in by_name]:
        raise UnmeasuredError(f"the scenario has no fact '{unknown[0]}'")
    chosen = [by_name[canonical(name)] for name in settings.facts] or entities
    wrong, right, unseen = list[Entity](), list[Entity](), list[str]()
    for entity in chosen:
        steps = _steps(entity)
        absent = [step for step in settings.steps if steps[step] is None]
        if False in steps.values():
            wrong.append(entity)
        elif True in steps.values() and not absent:
            right.append(entity)
        elif entity.spoken:
            unseen.append(f"{entity.name} was spoken, but not seen at {' or '.join(absent or steps)}")
        elif settings.facts:
            unseen.append(f"{entity.name} was never spoken")
    # A failure stands, whatever could not be seen.
    if not wrong or 1 - len(wrong) / (len(wrong + right) + len(unseen)) >= settings.min_score:
        if misspoken := [entity for entity in chosen if entity.spoken is False]:
            raise VoiceplayError(f"the caller got {misspoken[0].name} wrong ({misspoken[0].detail})")
        if not (wrong or right) or (unseen and (settings.facts or settings.steps)):
            raise UnmeasuredError(some(unseen) or "the caller spoke none of the scenario's labelled facts")
    notes = [f"{entity.name} '{entity.value}' went wrong at {entity.detail}" for entity in wrong]
    notes += [f"{e.name} was right at {', '.join(step for step, met in _steps(e).items() if met)}" for e in right]
    evidence = sorted({index for entity in wrong or right for index in entity.evidence})
    return Reading(len(right) / len(wrong + right), "measured", some(notes + unseen), evidence)


def _steps(entity: Entity) -> dict[str, bool | None]:
    return {step: getattr(entity, step) for step in get_args(Step)}


class _Trace:
    def __init__(self, entity: Entity, value: _Value, scenario: Scenario, analysis: Analysis) -> None:
        self._entity, self._value, self._analysis = entity, value, analysis
        self._language = scenario.persona.language
        self._caller, self._agent = spoken_by(analysis, "caller"), spoken_by(analysis, "agent")
        self._facts = [text for _, text in _leaves(scenario.facts)]
        self._notes: list[str] = []
        # A value that has a source of its own is another thing, and not this one gone wrong.
        self._given = [*self._facts, *(utterance.text for utterance in self._caller.values())]
        self._policy = scenario.policy or ""

    def follow(self) -> None:
        entity = self._entity
        places = [index for index, utterance in self._caller.items() if self._is_in(utterance.text)]
        entity.evidence += places
        if places:
            entity.spoken, entity.heard = True, self._heard(places)
        else:
            entity.spoken = self._step("spoken", {i: u.text for i, u in self._caller.items()}, self._facts)
        entity.tool_argument = self._tool_argument()
        entity.read_back = self._read_back(places[0]) if places else None
        entity.evidence = sorted(set(entity.evidence))
        entity.detail = "; ".join(self._notes)

    def _heard(self, places: list[int]) -> bool | None:
        heard = {index: u.heard for index, u in self._caller.items() if u.heard is not None}
        own = {index: heard[index] for index in places if index in heard}
        if not own or (found := self._step("heard", own, self._given)) is False:
            return False if own else None
        # A late transcript may have been put with a later turn.
        if found or self._is_in(" ".join(text for index, text in heard.items() if index >= places[0])):
            return True
        self._notes.append(f"heard: it is not in '{' '.join(own.values())[:100]}'")
        return False

    def _tool_argument(self) -> bool | None:
        found, given = None, list(self._given)
        for tool in self._analysis.tools or ():
            for label, text in _leaves(tool.arguments):
                words = tokens(text, self._language)
                if self._value.is_in(words, by_ear=False):
                    found = True
                    continue
                named = canonical(label) == canonical(self._entity.name) and self._value.key.isdigit()
                other = text if named and text.isdigit() and self._entity.value.isdigit() else None
                if (wrong := self._value.near_miss(words) or other) and not self._has_source(wrong, given):
                    self._notes.append(f"tool_argument: {tool.name} was given '{text[:100]}'")
                    return False
            given += [text for _, text in _leaves(tool.result)]
        return found

    def _read_back(self, first: int) -> bool | None:
        later = [(index, u) for index, u in self._agent.items() if index > first and not u.interrupted]
        # Later in a call, another date, time or amount is more likely an offer than a slip.
        close = [index for index, _ in (later if self._value.is_code else later[:1])]
        tools = self._analysis.tools or ()
        sent = {text for tool in tools for _, text in _leaves(tool.arguments)}
        results = [text for tool in tools for _, text in _leaves(tool.result) if text not in sent]
        texts = {}
        for index, utterance in later:
            right = self._is_in(utterance.text)
            if not right and self._is_in(utterance.said or ""):
                self._notes.append("read_back: it is right in the agent's text, but was not made out in its audio")
            elif not right and not utterance.said and self._is_miscounted(utterance):
                self._notes.append("read_back: Whisper may have miscounted a repeated digit")
            elif right or index in close:
                texts[index] = utterance.text or utterance.said or ""
        return self._step("read_back", texts, [*self._given, self._policy, *results])

    def _is_miscounted(self, utterance: Utterance) -> bool:
        """Whisper doubles a digit, or drops one of a run. In text, nothing stands between the agent and the record."""
        near = self._value.near_miss(tokens(utterance.text, self._language)) if utterance.confidence else None
        key = self._value.key
        return bool(near and len(near) != len(key) and _REPEATS.sub("", near) == _REPEATS.sub("", key))

    def _step(self, step: str, texts: dict[int, str], sources: list[str]) -> bool | None:
        found = None
        for index, text in texts.items():
            words = tokens(text, self._language)
            if self._value.is_in(words):
                found = True
                self._entity.evidence.append(index)
            elif (wrong := self._value.near_miss(words)) and not self._has_source(wrong, sources):
                self._notes.append(f"{step}: it became '{wrong}'")
                self._entity.evidence.append(index)
                return False
        return found

    def _is_in(self, text: str) -> bool:
        return self._value.is_in(tokens(text, self._language))

    def _has_source(self, wrong: str, sources: Iterable[str]) -> bool:
        return any(_Value([wrong]).is_in(tokens(text, self._language), by_ear=False) for text in sources)


def _numbers(words: list[str]) -> list[str]:
    return [word for word in words if word.isdigit() and len(word) > 1]


def _leaves(data: Any, label: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(data, dict):
        for key, item in data.items():
            yield from _leaves(item, str(key))
    elif isinstance(data, list):
        for item in data:
            yield from _leaves(item, label)
    elif data is not None:
        yield label, str(data)
