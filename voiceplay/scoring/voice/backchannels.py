"""The agent's "mm-hm" and "okay" while the caller has the floor: whether they come where a listener's would."""

import re

from voiceplay.analysis.results import Utterance
from voiceplay.analysis.turns import at
from voiceplay.models.vad import speech_in
from voiceplay.scoring.voice.reading import NOT_TRANSCRIBED, PROXY, Call, Reading, UnmeasuredError, seconds, some
from voiceplay.timeline import Span, union

_SOUNDS = re.compile(
    r"(?:(?:m+h*m*|h+m+|u+h+|h?uh|a+h+a?|o+h+|ok|okay|yes|yeah|yep|yup|right|all right|alright|sure|i see|got it|go on"
    r"|of course|wow|really|ja|genau|s[ií]|vale|claro|oui|d accord) )+"
)
_LONGEST_S = 1.2
_FLOOR = at(1000)
_PAUSE, _EARLY, _LATE = at(120), at(300), at(600)
_SOONEST_MS = 2000


def backchannels(call: Call) -> tuple[dict[int, Utterance], list[Span]]:
    """With the caller's phrases. A word that the caller does not talk on after is a reply."""
    if not call.analysis.transcribed:
        raise UnmeasuredError(NOT_TRANSCRIBED)
    short = {i: u for i, u in call.by("agent").items() if seconds(u) <= _LONGEST_S and _SOUNDS.fullmatch(_plain(u))}
    phrases = union(speech_in(call.tracks["caller"], call.tracks["agent"]), _PAUSE) if short else []
    found = {
        index: u
        for index, u in short.items()
        if any(phrase.overlaps(Span(at(u.start_ms) - _FLOOR, at(u.start_ms))) for phrase in phrases)
        and any(phrase.overlaps(Span(at(u.end_ms), at(u.end_ms) + _FLOOR)) for phrase in phrases)
    }
    if not found:
        raise UnmeasuredError("the agent gave no backchannel while the caller had the floor")
    return found, phrases


def backchannel_naturalness(call: Call) -> Reading:
    found, phrases = backchannels(call)
    faults, earlier = {}, list[Utterance]()
    for index, utterance in found.items():
        start = at(utterance.start_ms)
        reach = max(start + _EARLY, at(utterance.end_ms))
        if not any(phrase.end <= reach and start <= max(phrase.end + _LATE, after) for phrase, after in _ends(phrases)):
            faults[index] = "came in the middle of a phrase"
        elif earlier and utterance.start_ms - earlier[-1].start_ms < _SOONEST_MS:
            faults[index] = "came straight after another"
        elif [_plain(each) for each in earlier[-3:]] == [_plain(utterance)] * 3:
            faults[index] = "was the same as the three before"
        earlier.append(utterance)
    detail = f"{len(found) - len(faults)} of {len(found)} backchannels were well placed"
    notes = [
        f"'{found[index].text}' at {found[index].start_ms / 1000:.1f} s {fault}" for index, fault in faults.items()
    ]
    return Reading(
        1 - len(faults) / len(found), PROXY, f"{detail}: {some(notes)}" if notes else detail, list(faults or found)
    )


def _ends(phrases: list[Span]) -> list[tuple[Span, int]]:
    """Each phrase, with the end of the pause after it."""
    return list(zip(phrases, [*(phrase.start for phrase in phrases[1:]), 0], strict=True))


def _plain(utterance: Utterance) -> str:
    return "".join(f"{word} " for word in re.findall(r"\w+", (utterance.text or utterance.said or "").lower()))
