"""Measures and scores what is stored, and recordings made elsewhere. It never dials."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from voiceplay.analysis.measure import measure_call
from voiceplay.analysis.transcript import Transcriber
from voiceplay.audio.files import SUFFIXES, check_two_channels, copy_as_wav
from voiceplay.errors import InputError
from voiceplay.models.whisper import Whisper
from voiceplay.models.whisper_weights import fetch_whisper
from voiceplay.record import store
from voiceplay.scoring.results import CallResult, RunResult, verdict_of_calls
from voiceplay.scoring.verdict import score_call
from voiceplay.spec.pipeline import Pipeline
from voiceplay.spec.scenario import Scenario
from voiceplay.spec.settings import Overrides, Settings, revise


@dataclass(frozen=True)
class Scoring:
    """How to score. `scenario` and `pipeline` replace the ones that a call was placed with."""

    timing_only: bool = False
    scenario: Scenario | None = None
    pipeline: Pipeline | None = None
    overrides: Overrides = Overrides()


@cache
def _whisper(name: str, device: str) -> Whisper:
    return Whisper(fetch_whisper(name), device)


def score_stored(folder: Path, how: Scoring) -> CallResult:
    """Score a call's folder, and keep the result in it. One without words never replaces one that has them."""
    call = store.read_call(folder)
    scenario = how.scenario or call.info.scenario
    if how.overrides.assignments:
        scenario = revise(scenario or Scenario(name=call.info.id, goal="unknown"), how.overrides)
    pipeline, language = how.pipeline or call.info.pipeline, scenario.persona.language if scenario else "en"
    transcriber = (
        None if how.timing_only else Transcriber(lambda: _whisper(pipeline.whisper, pipeline.device), language)
    )
    result = score_call(call, scenario, measure_call(call, transcriber, scenario))
    if not (how.timing_only and (folder / store.RESULT_FILE).exists()):
        store.write_whole(folder / store.RESULT_FILE, result.model_dump_json(indent=1))
    return result


def read_run(run: Path) -> RunResult:
    """A run's results as they were last scored. A call that never was is scored now."""
    calls = []
    for folder in store.call_folders(run):
        try:
            calls.append(CallResult.model_validate_json((folder / store.RESULT_FILE).read_bytes()))
        except (FileNotFoundError, ValueError):
            calls.append(score_stored(folder, Scoring()))
    return run_result(run, calls)


def run_result(run: Path, calls: Sequence[CallResult]) -> RunResult:
    return RunResult(dir=str(run), verdict=verdict_of_calls(calls), calls=list(calls))


def score_paths(
    paths: Sequence[Path],
    settings: Settings,
    how: Scoring,
    *,
    caller_right: bool,
    progress: Callable[[str], None],
) -> RunResult:
    """Stored calls are scored in place. Recordings are copied into one new run, once all have been checked."""
    found = list(dict.fromkeys(item for path in paths for item in _scorable(path, settings.out)))
    recordings = [item for item in found if item.is_file()]
    for recording in recordings:
        check_two_channels(recording)
    run = store.new_run(settings.out) if recordings else found[0].parent
    calls = []
    for number, item in enumerate(found, 1):
        progress(f"Scoring {item} ({number} of {len(found)})")
        folder = item
        if item.is_file():
            info = store.CallInfo(
                id=item.stem,
                started=datetime.now(UTC),
                pipeline=settings.pipeline.public(),
                recording=item.name,
            )
            folder = store.new_call(run, info)
            copy_as_wav(item, folder / store.AUDIO_FILE, swap=caller_right)
        calls.append(score_stored(folder, how))
    return run_result(run, calls)


def _scorable(path: Path, out: Path) -> list[Path]:
    """The call folders and recordings that a path stands for."""
    if path.is_file():
        return [path]
    if not path.is_dir() and (out / path / store.RUN_FILE).is_file():
        path = out / path
    if not path.is_dir():
        raise InputError(f"{path}: there is no such file, folder or run.", "Check the path.")
    calls = sorted(
        file.parent for file in path.rglob(store.CALL_FILE) if (file.parent.parent / store.RUN_FILE).exists()
    )
    stored = set(calls)
    audio = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in SUFFIXES and file.parent not in stored and not file.name.startswith(".")
    ]
    if not calls and not audio:
        raise InputError(f"{path}: the folder holds no calls and no recordings.", "Check the path.")
    return calls + audio
