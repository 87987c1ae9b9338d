"""Scores whatever some paths hold: stored runs, and recordings and transcripts made elsewhere."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from voiceplay.audio import files as audio
from voiceplay.errors import InputError
from voiceplay.ingest import messages
from voiceplay.record import store
from voiceplay.record.secrets import Scrubber
from voiceplay.runner.scoring import UNKNOWN_GOAL, Scoring, run_result, scenario_for, score_stored
from voiceplay.scoring.results import RunResult
from voiceplay.spec.document import Text
from voiceplay.spec.scenario import Scenario
from voiceplay.spec.settings import Overrides, Settings, load_plan, load_settings

_DEFAULT_JUDGES = ("cx", "op", "compliance")


@dataclass(frozen=True)
class _Item:
    """A stored call's folder, a recording, or one transcript of a file."""

    path: Path
    transcript: messages.Transcript | None = None


def score_paths(
    paths: Sequence[Path],
    overrides: Overrides,
    scenario: str | Path | None,
    *,
    caller_right: bool,
    timing_only: bool,
    progress: Callable[[str], None],
) -> RunResult:
    """Stored calls are scored in place. Other files are copied into one new run, once all have been checked."""
    own = [one for one in overrides.assignments if one.strip().lower().startswith("pipeline")]
    lender = load_plan(scenario, replace(overrides, assignments=own)) if scenario else None
    settings = lender.settings if lender else load_settings(overrides)
    # A stored call keeps its own models, unless others are asked for or the scenario names its judge's.
    asked = own or overrides.pipeline or os.environ.get("VOICEPLAY_PIPELINE")
    pipeline = settings.pipeline if asked or (lender and settings.pipeline.judge.model) else None
    how = Scoring(timing_only, lender.scenario if lender else None, pipeline, overrides)
    found = list({item.resolve(): item for path in paths for item in _scorable(path, settings.out)}.values())
    if not found:
        raise InputError("There is nothing to score.", "Name a run, a recording or a transcript.")
    items = _checked(found)
    names = Counter(path.name for path in found if path.is_file())
    checks = scenario_for(None, "recording", how) if names else None
    run = store.new_run(settings.out) if names else found[0].parent
    scored = {}
    for number, item in enumerate(items, 1):
        progress(f"Scoring {_printable(str(item.path))} ({number} of {len(items)})")
        if item.path.is_dir():
            scored[item.path] = score_stored(item.path, how)
            continue
        title = _printable(item.path.name if names[item.path.name] == 1 else str(item.path))
        held_to = _transcripts_own(item.transcript, checks) if item.transcript else checks
        folder = _copied(item, title, run, settings, held_to, caller_right)
        scored[folder] = score_stored(folder, Scoring(timing_only, held_to, settings.pipeline))
    return run_result(run, scored)


def _transcripts_own(transcript: messages.Transcript, checks: Scenario | None) -> Scenario:
    """There is nothing to measure in a transcript, so one with no checks goes to the judges."""
    scenario = checks or Scenario(name=transcript.id, goal=UNKNOWN_GOAL)
    own: dict[str, object] = {"policy": scenario.policy or transcript.policy, "goal": transcript.goal or scenario.goal}
    if not (scenario.expect or scenario.judges or scenario.thresholds or scenario.voice.chosen()):
        default = {"name": "any", "goal": "any", "judges": list(map(Text, _DEFAULT_JUDGES))}
        own["judges"] = Scenario.parse(default, "judges").judges
    return scenario.model_copy(update=own)


def _copied(item: _Item, title: str, run: Path, settings: Settings, checks: Scenario | None, swap: bool) -> Path:
    transcript = item.transcript
    name = transcript.id if transcript else _printable(item.path.stem)
    info = store.CallInfo(
        id=name,
        started=datetime.now(UTC),
        mode="text" if transcript else "audio",
        pipeline=settings.pipeline.public(),
        scenario=checks and checks.public(),
        recording=f"{title}: {name}" if transcript and name != item.path.stem else title,
    )
    folder = store.new_call(run, info)
    try:
        if transcript:
            store.write_events(folder, map(Scrubber().event, transcript.events))
        else:
            audio.copy_as_wav(item.path, folder / store.AUDIO_FILE, swap=swap)
    except BaseException:
        shutil.rmtree(folder)  # half a recording would later be scored as a whole one
        raise
    return folder


def _checked(paths: Sequence[Path]) -> list[_Item]:
    items, problems = [], []
    for path in paths:
        try:
            if path.is_file() and path.suffix.lower() in messages.SUFFIXES:
                items += [_Item(path, transcript) for transcript in messages.read_transcripts(path)]
            else:
                (store.read_call if path.is_dir() else audio.check_two_channels)(path)
                items.append(_Item(path))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    return items


def _printable(name: str) -> str:
    """A file's name need not be UTF-8, and JSON must be."""
    return os.fsencode(name).decode(errors="replace")


def _scorable(path: Path, out: Path) -> list[Path]:
    """The call folders and files that a path stands for."""
    if path.is_file():
        return [path]
    if not path.is_dir() and (out / path / store.RUN_FILE).is_file():
        path = out / path
    if not path.is_dir():
        raise InputError(f"{path}: there is no such file, folder or run.", "Check the path.")
    if path.name in ("", "..") and (path / store.CALL_FILE).exists():
        path = path.resolve()  # a call's id is its folder's name
    # Beside recordings, a text or JSON file is more often a note than a call.
    found = _within(path, audio.SUFFIXES) or _within(path, messages.SUFFIXES)
    if path.resolve() in out.resolve().parents:
        # The store holds copies of the files that were scored before.
        for among in (found, _within(path, messages.SUFFIXES)):
            if any(item.is_file() for item in among):
                return [item for item in among if out.resolve() not in item.resolve().parents]
    if not found:
        raise InputError(f"{path}: the folder holds no calls, recordings or transcripts.", "Check the path.")
    return found


def _within(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    if (folder / store.CALL_FILE).is_file() and (folder.parent / store.RUN_FILE).is_file():
        return [folder]
    if (folder / store.RUN_FILE).is_file() and (calls := store.call_folders(folder)):
        return calls
    found = []
    for entry in sorted(folder.glob("[!.]*")):
        if entry.is_dir() and not entry.is_symlink():
            found += _within(entry, suffixes)
        elif entry.is_file() and entry.suffix.lower() in suffixes and entry.name != store.RUN_FILE:
            found.append(entry)
    return found
