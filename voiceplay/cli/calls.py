"""What `call`, `run`, `sweep` and `score` do once their flags have been read."""

import asyncio
import signal
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from voiceplay.errors import ExitCode, InputError
from voiceplay.report.html import SWEEP_PLOTS, SWEEP_TABLE, write_report
from voiceplay.report.junit import junit_xml
from voiceplay.report.markdown import markdown
from voiceplay.report.sweep import print_sweep, sweep_csv
from voiceplay.report.terminal import LiveTranscript, plain, print_diagnoses, print_suite, print_summary, progress_line
from voiceplay.report.wording import causes
from voiceplay.runner.batch import Batch, one_call
from voiceplay.runner.scoring import stored_run_showing
from voiceplay.scoring.results import CallResult, RunResult
from voiceplay.spec.agent import public_address
from voiceplay.spec.settings import Plan

if TYPE_CHECKING:
    from voiceplay.runner.suite import Hooks, Suite

_progress = Console(stderr=True)
_FORMATS: dict[str, Callable[[RunResult], str]] = {
    "junit": junit_xml,
    "markdown": markdown,
    "csv": lambda result: sweep_csv(result.sweep) if result.sweep else "",
}


def run_call(plan: Plan, text_only: bool, retries: int | None, *, diagnose: bool, as_json: bool) -> ExitCode:
    from voiceplay.runner.suite import Hooks, Suite

    suite, transcript = Suite(one_call(plan, text_only), retries=retries), LiveTranscript(_progress)
    say(f"Calling {public_address(plan.scenario.agent.address or '')}: {plan.scenario.name}")
    finished = _run(suite, Hooks(transcript, lambda: say("Scoring."), _say_retry), 1, diagnose)
    if not suite.folder:
        return ExitCode.INTERRUPTED
    if not finished:
        say(f"Interrupted. For its transcript: voiceplay score {suite.folder}")
    result = suite.result()
    _show(result, result, as_json, lambda console: print_summary(console, result, with_transcript=False))
    return result.exit_code if finished else ExitCode.INTERRUPTED


def run_suite(
    batch: Batch, jobs: int, retries: int | None, files: Mapping[str, Path], *, diagnose: bool, as_json: bool
) -> ExitCode:
    """`files` names where to write each of `_FORMATS` that is wanted."""
    from voiceplay.runner.suite import Hooks, Suite

    def show_progress(call: CallResult, done: int, total: int) -> None:
        _progress.print(progress_line(call, done, total), soft_wrap=True)

    suite = Suite(batch, jobs, retries)
    for file in files.values():
        _write(file, "")  # a path that cannot be written costs no call, and no old result is left to be read as new
    count = len(batch.slots)
    say("Searching." if batch.more else f"{count} call{'s' * (count > 1)}, {min(jobs, count)} at a time.")
    finished = _run(suite, Hooks(retrying=_say_retry, scored=show_progress), jobs, diagnose)
    if not suite.folder:
        return ExitCode.INTERRUPTED
    if not finished:
        say("Interrupted. To go on, run the same command with --resume.")
    result = suite.result()
    for name, file in files.items():
        _write(file, _FORMATS[name](result))
    _show(result, result, as_json, partial(_print_run, result))
    return result.exit_code if finished else ExitCode.INTERRUPTED


def _print_run(result: RunResult, console: Console) -> None:
    if not result.sweep:
        print_suite(console, result)
        return
    print_sweep(console, result.sweep)
    print_diagnoses(console, result)
    console.print(plain(f"Table and plots: {Path(result.dir, SWEEP_TABLE)}, {SWEEP_PLOTS}"), soft_wrap=True)


def show_scored(result: RunResult, as_json: bool) -> ExitCode:
    stored = stored_run_showing(result)
    _show(result, stored, as_json, lambda console: print_summary(console, result, with_transcript=True))
    return result.exit_code


def _run(suite: "Suite", hooks: "Hooks", jobs: int, diagnoses: bool) -> bool:
    """Whether it ran to its end."""
    from voiceplay.runner.diagnosis import diagnose

    # A CI job that is cancelled gets SIGTERM, and should keep its recordings as Ctrl-C does.
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        asyncio.run(suite.run(hooks))
        if diagnoses:
            asyncio.run(diagnose(suite, jobs, say))
    except KeyboardInterrupt:
        return False
    return True


def _say_retry(call: CallResult) -> None:
    say(f"Trying {call.scenario} again after an error of voiceplay's own: {causes(call)[0].reason}")


def _write(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.", "Choose another file.") from error


def _show(result: RunResult, stored: RunResult | None, as_json: bool, summarize: Callable[[Console], None]) -> None:
    page = write_report(Path(result.dir), stored) if stored else None
    if as_json:
        print(result.model_dump_json(indent=1))
        return
    console = Console()
    summarize(console)
    if page:
        console.print(plain(f"Report: {page}"), soft_wrap=True)


def say(message: str) -> None:
    _progress.print(plain(message, "dim"), soft_wrap=True)
