"""Runs the voice evaluators that a scenario asks for, and holds each to its range or pass mark."""

from dataclasses import dataclass, field
from pathlib import Path

from voiceplay.analysis.results import Analysis
from voiceplay.analysis.text import NO_AUDIO
from voiceplay.analysis.transcript import Transcriber
from voiceplay.errors import VoiceplayError
from voiceplay.models.usage import Usage
from voiceplay.scoring.results import Check, Status
from voiceplay.scoring.voice import prosody, speech
from voiceplay.scoring.voice.backchannels import backchannel_naturalness
from voiceplay.scoring.voice.entities import entity_accuracy, trace_entities
from voiceplay.scoring.voice.listener import ask_listener
from voiceplay.scoring.voice.meaning import transcription_correctness
from voiceplay.scoring.voice.reading import PROXY, Call, Reading, UnmeasuredError
from voiceplay.scoring.voice.results import Entity, VoiceScore
from voiceplay.spec.scenario import Scenario
from voiceplay.spec.voice import Evaluator, KeyEntities, LanguageAccuracy, Marked, Scored, SpeakingRate

_BY_CALL = {
    "speaking_rate": speech.speaking_rate,
    "pronunciation_accuracy": speech.pronunciation_accuracy,
    "backchannel_naturalness": backchannel_naturalness,
    "transcription_correctness": transcription_correctness,
}
_BY_SOUND = {"expressiveness": prosody.expressiveness, "humanness": prosody.humanness}


@dataclass(frozen=True)
class VoiceFindings:
    scores: dict[str, VoiceScore] = field(default_factory=dict)
    entities: list[Entity] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)


def evaluate_voice(
    scenario: Scenario, analysis: Analysis, audio: Path | None, transcriber: Transcriber | None, usage: Usage
) -> VoiceFindings:
    """`audio` has the caller on the left, and is None for a call in text."""
    findings = VoiceFindings(entities=trace_entities(scenario, analysis) if scenario.voice.key_entities else [])
    call = Call(analysis, audio, transcriber, scenario.persona.language) if audio else None
    for name, settings in scenario.voice.chosen().items():
        status: Status
        try:
            if isinstance(settings, KeyEntities):
                reading = entity_accuracy(findings.entities, settings)
            else:
                reading = _read(name, settings, call, usage)
        except (UnmeasuredError, VoiceplayError) as problem:
            status, reason = "unmeasured" if isinstance(problem, UnmeasuredError) else "error", str(problem)
            score, evidence = VoiceScore(method="none", detail=reason), []
        else:
            value = round(float(reading.value), 1 if isinstance(settings, SpeakingRate) else 3)
            score, evidence = VoiceScore(value=value, method=reading.method, detail=reading.detail), reading.evidence
            status, reason = _held_to(settings, value, reading)
        findings.scores[name] = score
        findings.checks.append(
            Check(name=name, status=status, reason=reason, required=settings.required, kind="voice", evidence=evidence)
        )
    return findings


def _read(name: str, settings: Evaluator, call: Call | None, usage: Usage) -> Reading:
    if not call:
        raise UnmeasuredError(NO_AUDIO)
    languages = (settings.expected_languages if isinstance(settings, LanguageAccuracy) else []) or [call.language]
    if isinstance(settings, Scored) and settings.model:
        return ask_listener(name, settings.model, call, languages, usage)
    if name in _BY_SOUND:
        spoken = call.by("agent")
        value, detail = _BY_SOUND[name]([call.clip(utterance) for utterance in spoken.values()])
        return Reading(value, PROXY, detail, list(spoken))
    return _BY_CALL[name](call) if name in _BY_CALL else speech.language_accuracy(call, languages)


def _held_to(settings: Evaluator, value: float, reading: Reading) -> tuple[Status, str]:
    if isinstance(settings, SpeakingRate):
        met = settings.min_wpm <= value <= settings.max_wpm
        mark = f"{'within' if met else 'outside'} {settings.min_wpm:g} to {settings.max_wpm:g}"
        return "pass" if met else "fail", f"{value:g} words a minute is {mark}: {reading.detail}"
    assert isinstance(settings, Marked)
    met, source = value >= settings.min_score, "" if reading.method == "measured" else f" ({reading.method})"
    mark = f"{'meets' if met else 'is below'} {settings.min_score:g}"
    return "pass" if met else "fail", f"{value:g}{source} {mark}: {reading.detail}"
