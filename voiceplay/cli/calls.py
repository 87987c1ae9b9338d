"""What `call` and `score` do once their flags have been read."""

import asyncio
import signal
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from voiceplay.errors import ExitCode
from voiceplay.record.store import call_folders
from voiceplay.report.html import write_report
from voiceplay.report.terminal import LiveTranscript, plain, print_summary
from voiceplay.runner.scoring import Scoring, run_result, score_paths, score_stored, stored_run_showing
from voiceplay.scoring.results import RunResult
from voiceplay.spec.agent import public_address
from voiceplay.spec.settings import Overrides, Plan, load_plan, load_settings

_progress = Console(stderr=True)


def run_call(plan: Plan, as_json: bool) -> ExitCode:
    from voiceplay.runner.calling import PlannedCall

    planned = PlannedCall(plan)
    _say(f"Calling {public_address(plan.scenario.agent.address or '')}: {plan.scenario.name}")
    # A CI job that is cancelled gets SIGTERM, and should keep its recording as Ctrl-C does.
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    interrupted = False
    try:
        asyncio.run(planned.place(LiveTranscript(_progress)))
    except KeyboardInterrupt:
        interrupted = True
    if not planned.run:
        return ExitCode.INTERRUPTED
    _say(f"Interrupted. For its transcript: voiceplay score {planned.run}" if interrupted else "Transcribing.")
    calls = [score_stored(folder, Scoring(timing_only=interrupted)) for folder in call_folders(planned.run)]
    result = run_result(planned.run, calls)
    _show(result, as_json, with_transcript=False)
    return ExitCode.INTERRUPTED if interrupted else result.exit_code


def run_score(
    paths: Sequence[Path],
    overrides: Overrides,
    scenario: str | None,
    caller_right: bool,
    timing_only: bool,
    as_json: bool,
) -> ExitCode:
    settings = load_settings(overrides)
    checks = load_plan(scenario, Overrides()).scenario if scenario else None
    how = Scoring(timing_only, checks, settings.pipeline if overrides.pipeline else None, overrides)
    result = score_paths(paths, settings, how, caller_right=caller_right, progress=_say)
    _show(result, as_json, with_transcript=True)
    return result.exit_code


def _show(result: RunResult, as_json: bool, *, with_transcript: bool) -> None:
    stored = stored_run_showing(result)
    page = write_report(Path(result.dir), stored) if stored else None
    if as_json:
        print(result.model_dump_json(indent=1))
        return
    console = Console()
    print_summary(console, result, with_transcript=with_transcript)
    if page:
        console.print(plain(f"Report: {page}"), soft_wrap=True)


def _say(message: str) -> None:
    _progress.print(plain(message, "dim"), soft_wrap=True)
