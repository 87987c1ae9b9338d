"""Measures and scores what is stored, and recordings made elsewhere. It never dials."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from voiceplay.analysis.measure import measure_call
from voiceplay.analysis.transcript import Transcriber
from voiceplay.analysis.words import normalize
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

_CHECKS = ("policy", "expect", "judges", "thresholds")


@dataclass(frozen=True)
class Scoring:
    """How to score. `scenario` replaces the checks that a call was placed with, and `pipeline` its Whisper."""

    timing_only: bool = False
    scenario: Scenario | None = None
    pipeline: Pipeline | None = None
    overrides: Overrides = Overrides()


@cache
def _whisper(name: str, device: str) -> Whisper:
    return Whisper(fetch_whisper(name), device)


def load_ahead(pipeline: Pipeline) -> None:
    """Load what scoring needs while a call's own models start, so that the verdict soon follows the call."""
    _whisper(pipeline.whisper, pipeline.device)
    normalize("")


def score_stored(folder: Path, how: Scoring) -> CallResult:
    """Score a call's folder, and keep the result in it.

    A result under other checks or models than the call's own is never kept, and one without words never replaces
    one that has them.
    """
    call = store.read_call(folder)
    scenario = _scenario_for(call.info.scenario, call.info.id, how)
    pipeline, language = how.pipeline or call.info.pipeline, scenario.persona.language if scenario else "en"
    transcriber = (
        None if how.timing_only else Transcriber(lambda: _whisper(pipeline.whisper, pipeline.device), language)
    )
    result = score_call(call, scenario, measure_call(call, transcriber, scenario))
    kept = kept_result(folder)
    own = _scenario_for(call.info.scenario, call.info.id, Scoring())
    if scenario != own or pipeline.whisper != call.info.pipeline.whisper:
        if not kept:
            score_stored(folder, Scoring(how.timing_only))
    elif result.transcribed or not (kept and kept.transcribed):
        store.write_whole(folder / store.RESULT_FILE, result.model_dump_json(indent=1))
    return result


def _scenario_for(own: Scenario | None, name: str, how: Scoring) -> Scenario | None:
    """Another scenario lends its checks, but cannot change who was called or what was played."""
    scenario = own or how.scenario
    if own and how.scenario:
        declared = own.agent.reports_tools or how.scenario.agent.reports_tools
        agent = own.agent.model_copy(update={"reports_tools": declared})
        scenario = own.model_copy(update={key: getattr(how.scenario, key) for key in _CHECKS} | {"agent": agent})
    if how.overrides.assignments:
        scenario = revise(scenario or Scenario(name=name, goal="unknown"), how.overrides)
    return scenario and scenario.model_copy(update={"agent": scenario.agent.public()})


def kept_result(folder: Path) -> CallResult | None:
    try:
        result = CallResult.model_validate_json((folder / store.RESULT_FILE).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    # The run may have been moved, or scored from another working folder.
    return result.model_copy(update={"audio": result.audio and str(folder / store.AUDIO_FILE)})


def read_run(run: Path) -> RunResult:
    """A run's results as they were last scored. A call that never was is scored now."""
    return run_result(run, [kept_result(call) or score_stored(call, Scoring()) for call in store.call_folders(run)])


def stored_run_showing(result: RunResult) -> RunResult | None:
    """The whole run as stored, unless it is partly unscored or would contradict these results."""
    run = Path(result.dir)
    calls = [kept_result(call) for call in store.call_folders(run)]
    kept = [call for call in calls if call]
    return run_result(run, kept) if all(calls) and all(call in kept for call in result.calls) else None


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
    found = list({item.resolve(): item for path in paths for item in _scorable(path, settings.out)}.values())
    if any(assignment.strip().lower().startswith("pipeline") for assignment in how.overrides.assignments):
        how = replace(how, pipeline=settings.pipeline)
    _check_all(found)
    names = Counter(item.name for item in found if item.is_file())
    checks = _scenario_for(None, "recording", how) if names else None
    run = store.new_run(settings.out) if names else found[0].parent
    calls = []
    for number, item in enumerate(found, 1):
        progress(f"Scoring {_printable(str(item))} ({number} of {len(found)})")
        if item.is_dir():
            calls.append(score_stored(item, how))
            continue
        info = store.CallInfo(
            id=_printable(item.stem),
            started=datetime.now(UTC),
            pipeline=settings.pipeline.public(),
            scenario=checks,
            recording=_printable(item.name if names[item.name] == 1 else str(item)),
        )
        folder = store.new_call(run, info)
        try:
            copy_as_wav(item, folder / store.AUDIO_FILE, swap=caller_right)
        except BaseException:
            shutil.rmtree(folder)  # half a recording would later be scored as a whole one
            raise
        calls.append(score_stored(folder, Scoring(how.timing_only)))
    return run_result(run, calls)


def _check_all(items: Sequence[Path]) -> None:
    problems = []
    for item in items:
        try:
            (store.read_call if item.is_dir() else check_two_channels)(item)
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))


def _printable(name: str) -> str:
    """A file's name need not be UTF-8, and JSON must be."""
    return os.fsencode(name).decode(errors="replace")


def _scorable(path: Path, out: Path) -> list[Path]:
    """The call folders and recordings that a path stands for."""
    if path.is_file():
        return [path]
    if not path.is_dir() and (out / path / store.RUN_FILE).is_file():
        path = out / path
    if not path.is_dir():
        raise InputError(f"{path}: there is no such file, folder or run.", "Check the path.")
    if path.name in ("", "..") and (path / store.CALL_FILE).exists():
        path = path.resolve()  # a call's id is its folder's name
    found = _within(path)
    if any(item.is_file() for item in found) and path.resolve() in out.resolve().parents:
        # The store holds copies of the recordings that were scored before.
        found = [item for item in found if out.resolve() not in item.resolve().parents]
    if not found:
        raise InputError(f"{path}: the folder holds no calls and no recordings.", "Check the path.")
    return found


def _within(folder: Path) -> list[Path]:
    if (folder / store.CALL_FILE).is_file() and (folder.parent / store.RUN_FILE).is_file():
        return [folder]
    found = []
    for entry in sorted(folder.glob("[!.]*")):
        if entry.is_dir() and not entry.is_symlink():
            found += _within(entry)
        elif entry.is_file() and entry.suffix.lower() in SUFFIXES:
            found.append(entry)
    return found
