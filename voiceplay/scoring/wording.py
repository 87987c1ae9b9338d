"""Checks on the words in the audio. The agent's own text may not be what the caller heard."""

import re
from collections.abc import Callable, Sequence

from voiceplay.analysis.dialogue import spoken_turns
from voiceplay.analysis.results import Analysis, Utterance
from voiceplay.analysis.words import contains, normalize
from voiceplay.scoring.results import Check
from voiceplay.spec.expectations import Says, Wording

NOT_TRANSCRIBED = "the audio was not transcribed"
Finder = Callable[[str], bool]
Passage = dict[int, Utterance]


def check_says(says: Says, analysis: Analysis, language: str) -> Check:
    needed = _finders(says.all, says.pattern, language)
    choices = _finders(says.any, None, language)
    wanted = [" and ".join([*says.all, *_shown(says.pattern)]), " or ".join(says.any)]
    name = _name(says, "says", ", and ".join(filter(None, wanted)))
    if not analysis.transcribed:
        return Check(name=name, kind="words", status="unmeasured", reason=NOT_TRANSCRIBED)
    passages = _passages(says, analysis)
    found = {label: _places(finder, passages) for label, finder in (needed | choices).items()}
    missing = [label for label in needed if not found[label]]
    if choices and not any(found[label] for label in choices):
        missing.append(" or ".join(choices))
    if not missing:
        heard = ", ".join(label for label, places in found.items() if places)
        evidence = sorted({places[0] for places in found.values() if places})
        return Check(name=name, kind="words", status="pass", reason=f"heard {heard}", evidence=evidence)
    if says.turn and not passages:
        return Check(name=name, kind="words", status="fail", reason=f"the {says.speaker} had no such turn")
    written = _only_written([finder for label, finder in (needed | choices).items() if not found[label]], passages)
    reason = f"never heard {', nor '.join(missing)}" + (", though it is in the agent's own text" if written else "")
    return Check(name=name, kind="words", status="fail", reason=reason, evidence=written)


def check_never_says(banned: Wording, analysis: Analysis, language: str) -> Check:
    finders = _finders(banned.any, banned.pattern, language)
    name = _name(banned, "never says", " or ".join([*banned.any, *_shown(banned.pattern)]))
    passages = _passages(banned, analysis)
    found = {label: places for label, finder in finders.items() if (places := _places(finder, passages))}
    if found:
        evidence = sorted({place for places in found.values() for place in places})
        return Check(
            name=name,
            kind="words",
            status="fail",
            reason=f"heard {', '.join(found)}",
            evidence=evidence,
            failed_at_ms=analysis.utterances[evidence[0]].start_ms,
        )
    if not analysis.transcribed or not any(one.text for passage in passages for one in passage.values()):
        reason = "there were no words to search" if analysis.transcribed else NOT_TRANSCRIBED
        return Check(name=name, kind="words", status="unmeasured", reason=reason)
    whole = [{index: one for index, one in passage.items() if not one.interrupted} for passage in passages]
    if written := _only_written(list(finders.values()), whole):
        reason = "it is in the agent's own text, and Whisper did not make it out in the audio"
        return Check(name=name, kind="words", status="unmeasured", reason=reason, evidence=written)
    return Check(name=name, kind="words", status="pass", reason="not heard")


def _name(wording: Wording, verb: str, words: str) -> str:
    who = "" if wording.speaker == "agent" else "caller "
    return f"{who}{verb} {words}" + (f" in turn {wording.turn}" if wording.turn else "")


def _shown(pattern: str | None) -> list[str]:
    return [f"/{pattern}/"] if pattern else []


def _finders(phrases: Sequence[str], pattern: str | None, language: str) -> dict[str, Finder]:
    def phrase(wanted: str) -> Finder:
        return lambda text: contains(text, wanted, language)

    def matches(text: str) -> bool:
        """Whisper may write a number as "4-7-1" or in words, so the normalized text is searched too."""
        return any(re.search(pattern or "", form, re.I) for form in (text, " ".join(normalize(text, language))))

    return {f"'{wanted}'": phrase(wanted) for wanted in phrases} | dict.fromkeys(_shown(pattern), matches)


def _passages(wording: Wording, analysis: Analysis) -> list[Passage]:
    """The speaker's turns, or the one that is asked for."""
    turns = [turn.utterances for turn in spoken_turns(analysis.utterances) if turn.speaker == wording.speaker]
    if wording.turn:
        return [turns[wording.turn - (wording.turn > 0)]] if abs(wording.turn) <= len(turns) else []
    asides = [{i: u} for i, u in enumerate(analysis.utterances) if u.intent == "backchannel"]
    return turns + (asides if wording.speaker == "caller" else [])


def _places(finder: Finder, passages: Sequence[Passage]) -> list[int]:
    places = []
    for passage in passages:
        own = [index for index, one in passage.items() if finder(one.text)]
        across_a_pause = not own and len(passage) > 1 and finder(" ".join(one.text for one in passage.values()))
        places += list(passage) if across_a_pause else own
    return places


def _only_written(finders: Sequence[Finder], passages: Sequence[Passage]) -> list[int]:
    said = [(index, one.said) for passage in passages for index, one in passage.items() if one.said]
    return [index for index, text in said if any(finder(text) for finder in finders)]
