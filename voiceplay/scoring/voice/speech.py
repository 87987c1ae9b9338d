"""Evaluators of the agent's words: how fast they come, in what language, and how well they are said."""

from collections import Counter
from itertools import takewhile

from voiceplay.analysis.results import Utterance
from voiceplay.analysis.turns import YIELD_PAUSE, at
from voiceplay.models.vad import sound_in
from voiceplay.scoring.voice.reading import (
    NOT_TRANSCRIBED,
    PROXY,
    Call,
    Reading,
    UnmeasuredError,
    base_language,
    seconds,
    some,
)
from voiceplay.scoring.voice.wording import missing, tokens
from voiceplay.timeline import total, union

_FEWEST_WORDS = 8
_UNSPACED = {"zh", "yue", "ja", "th", "lo", "km", "my", "bo"}
_SHORTEST_S, _PIECE = 1.5, at(8000)
_SURE, _SURELY_NOT = 0.6, 0.1
_TOO_FEW_WORDS = f"the agent spoke fewer than {_FEWEST_WORDS} words"


def speaking_rate(call: Call) -> Reading:
    """Words a minute, over the time that the agent held the floor."""
    if not call.analysis.transcribed:
        raise UnmeasuredError(NOT_TRANSCRIBED)
    if base_language(call.language) in _UNSPACED:
        raise UnmeasuredError("this language is not written in separate words")
    spoken = {index: utterance for index, utterance in call.by("agent").items() if utterance.text}
    words = sum(_spoken_length(word) for utterance in spoken.values() for word in utterance.text.split())
    length = sum(total(union(sound_in(call.clip(utterance)), YIELD_PAUSE)) for utterance in spoken.values())
    if words < _FEWEST_WORDS or not length:
        raise UnmeasuredError(_TOO_FEW_WORDS)
    return Reading(words * at(60_000) / length, "measured", f"{words} words in {length / at(1000):.1f} s", list(spoken))


def _spoken_length(word: str) -> int:
    """A number of three digits or more takes about a word a digit."""
    parts = word.split("-")
    digits = [sum(map(str.isdigit, part)) for part in parts]
    return sum(count if count > 2 else any(map(str.isalnum, part)) for part, count in zip(parts, digits, strict=True))


def language_accuracy(call: Call, expected: list[str]) -> Reading:
    """The share of the agent's speech that is in an expected language, of the speech that Whisper is sure of."""
    if not call.transcriber:
        raise UnmeasuredError(NOT_TRANSCRIBED)
    wanted, lengths, unsure = set(map(base_language, expected)), Counter[str](), 0
    places: dict[bool, list[int]] = {True: [], False: []}
    for index, utterance in call.by("agent").items():
        clip = call.clip(utterance)
        pieces = -(-len(clip) // _PIECE) if seconds(utterance) >= _SHORTEST_S else 0
        for piece in (clip[n * len(clip) // pieces : (n + 1) * len(clip) // pieces] for n in range(pieces)):
            chances = call.transcriber.model().languages(piece)
            if unknown := wanted - chances.keys():
                raise UnmeasuredError(f"this Whisper model cannot identify the language '{min(unknown)}'")
            chance = sum(chances[code] for code in wanted)
            if _SURELY_NOT < chance < _SURE:
                unsure += len(piece)
                continue
            right = chance >= _SURE
            lengths[max(wanted if right else chances.keys() - wanted, key=chances.__getitem__)] += len(piece)
            places[right].append(index)
    if not lengths and not unsure:
        raise UnmeasuredError(f"the agent never spoke for {_SHORTEST_S} s")
    if unsure > lengths.total():
        raise UnmeasuredError("Whisper was unsure of the language of most of the agent's speech")
    shares = ", ".join(f"{code} {length / lengths.total():.0%}" for code, length in lengths.most_common())
    return Reading(
        sum(lengths[code] for code in wanted) / lengths.total(),
        PROXY,
        f"local Whisper heard {shares}, and {' or '.join(expected)} was expected",
        sorted(set(places[False] or places[True])),
    )


def pronunciation_accuracy(call: Call) -> Reading:
    """The share of the agent's own words that local Whisper makes out in its audio."""
    if not call.analysis.transcribed:
        raise UnmeasuredError(NOT_TRANSCRIBED)
    whole = {index: u for index, u in call.by("agent").items() if u.said and _is_whole(u, call)}
    if not whole:
        raise UnmeasuredError("the agent published no text for a whole utterance, so what it meant to say is not known")
    count, missed = 0, dict[int, list[str]]()
    for index, utterance in whole.items():
        said = tokens(utterance.said or "", call.language)
        # A sentence with a long pause in it is one text and two utterances.
        heard = takewhile(lambda u: u.speaker == "agent" and not u.said, call.analysis.utterances[index + 1 :])
        count += len(said)
        if lost := missing(said, tokens(" ".join(u.text for u in (utterance, *heard)), call.language)):
            missed[index] = lost
    if count < _FEWEST_WORDS:
        raise UnmeasuredError(_TOO_FEW_WORDS)
    words = [word for lost in missed.values() for word in lost]
    detail = f"local Whisper made out {count - len(words)} of {count} words" + (
        f", and not: {some(words)}" if words else ""
    )
    return Reading(1 - len(words) / count, PROXY, detail, list(missed or whole))


def _is_whole(utterance: Utterance, call: Call) -> bool:
    return not utterance.interrupted and utterance.end_ms < call.analysis.duration_ms - 200
