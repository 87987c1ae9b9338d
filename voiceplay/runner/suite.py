"""Runs a batch of calls: side by side, again after a fault of the tester's, and on from where a run stopped."""

import asyncio
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from voiceplay.errors import InputError, ModelError
from voiceplay.models.device import cpu_threads
from voiceplay.models.worker import Worker, start_worker
from voiceplay.processes import Shared, side_by_side
from voiceplay.record import store
from voiceplay.record.events import Ended, EndReason, Event
from voiceplay.record.recorder import Recorder
from voiceplay.record.secrets import Scrubber
from voiceplay.runner.batch import Batch, Slot, call_info
from voiceplay.runner.calling import Dialler
from voiceplay.runner.scoring import Scorer, Scoring, kept_result, prepare_judges, run_result, score_stored
from voiceplay.scoring.conduct import is_cut_short
from voiceplay.scoring.results import CallResult, RunResult

MAX_JOBS = 256
_SCORER_NICENESS = 19


def _ignore(*_: object) -> None:
    pass


@dataclass(frozen=True)
class Hooks:
    event: Callable[[Event], None] = _ignore
    """Called from the recorder's thread."""
    hung_up: Callable[[], None] = _ignore
    retrying: Callable[[CallResult], None] = _ignore
    scored: Callable[[CallResult, int, int], None] = _ignore
    """With how many of the planned calls are done, and their number."""


class Suite:
    """Creating one checks every plan and downloads what is missing, so that a mistake costs no call."""

    def __init__(self, batch: Batch, jobs: int = 1, retries: int | None = None) -> None:
        if not 1 <= jobs <= MAX_JOBS or (retries or 0) < 0:
            raise InputError(f"-j takes 1 to {MAX_JOBS}, and --retries 0 or more.")
        self._batch, self._retries = batch, retries
        self._jobs = jobs if batch.more else min(jobs, len(batch.slots))
        self._plans = list({slot.plan.id: slot.plan for slot in batch.slots}.values())
        self._stack = AsyncExitStack()
        self._dialler = Dialler(self._plans, batch.text_only, self._stack)
        for plan in self._plans:
            prepare_judges(plan)
        self._infos = {plan.id: call_info(plan, batch.text_only) for plan in self._plans}
        self._slots: dict[tuple[str, int, int], Slot] = {}
        self._attempts: dict[tuple[str, int, int], list[Path]] = {}
        self._scorers, self._done = Shared[Worker](), itertools.count(1)
        # Scoring in this process would share the interpreter lock with another call's clock.
        self._scores_apart = self._jobs > 1 and not all(map(self._dialler.is_text, self._plans))
        self.folder: Path | None = None
        """The run's, once there is one."""

    async def run(self, hooks: Hooks | None = None) -> None:
        async with self._stack:
            if not self._batch.resumes:
                await self._warm_up()
            run, slots = self._open_run(), self._batch.slots
            while slots:
                waiting = self._put_on_record(slots, run)
                async with side_by_side() as group:
                    for lane in range(self._jobs):
                        group.create_task(self._work(lane, waiting, hooks or Hooks()))
                slots = await asyncio.to_thread(self._batch.more, self.result().calls) if self._batch.more else ()

    def slot_of(self, call: CallResult) -> Slot:
        return self._slots[call.scenario or "", call.repeat, call.seed]

    def result(self) -> RunResult:
        """Also after an interruption, when what was not scored gets its timings only."""
        assert self.folder
        folders = [folder for attempts in self._attempts.values() for folder in attempts]
        scored = {folder: kept_result(folder) or score_stored(folder, Scoring(timing_only=True)) for folder in folders}
        return run_result(self.folder, scored)

    async def _warm_up(self) -> None:
        async with side_by_side() as group:
            for plan in self._plans:
                group.create_task(self._dialler.warm_up(plan))
            if not self._scores_apart and not self._dialler.is_text(self._plans[0]):
                group.create_task(asyncio.to_thread(Scorer().load_ahead, self._plans[0].settings.pipeline))

    def _open_run(self) -> Path:
        batch, out = self._batch, self._plans[0].settings.out
        files = {name: str(file.absolute()) for name, file in batch.files.items()}
        run = batch.resumes or store.new_run(out, files=files, skipped=batch.skipped, sweep=batch.sweep)
        self._stack.enter_context(store.sole_writer(run))
        stored = {folder: store.read_info(folder) for folder in store.call_folders(run)}
        for folder, info in sorted(stored.items(), key=lambda item: item[1].attempt):
            self._attempts.setdefault((info.id, info.repeat, info.seed), []).append(folder)
        self.folder = run
        return run

    def _put_on_record(self, slots: Sequence[Slot], run: Path) -> Iterator[Slot]:
        """Before any of them is placed, so that a run that was cut short can never pass."""
        for slot in slots:
            self._slots[slot.key] = slot
            if slot.plan.id not in self._infos:
                self._infos[slot.plan.id] = call_info(slot.plan, self._batch.text_only)
            if slot.key not in self._attempts:
                self._attempts[slot.key] = [store.new_call(run, self._info(slot, 1))]
        return iter(slots)

    def _info(self, slot: Slot, attempt: int) -> store.CallInfo:
        own = {"seed": slot.seed, "repeat": slot.repeat, "attempt": attempt, "started": datetime.now(UTC)}
        return self._infos[slot.plan.id].model_copy(update=own)

    async def _work(self, lane: int, waiting: Iterator[Slot], hooks: Hooks) -> None:
        for slot in waiting:
            result = await self._settled(slot, lane)
            retries = int(not slot.plan.scenario.agent.paid) if self._retries is None else self._retries
            while not result:
                result = await self._attempt(slot, lane, hooks)
                if retries and _is_testers_fault(result):
                    hooks.retrying(result)
                    result, retries = None, retries - 1
            hooks.scored(result, next(self._done), len(self._slots))

    async def _settled(self, slot: Slot, lane: int) -> CallResult | None:
        """What an earlier run has shown, if the scenario is still the same. A failure is never tried away."""
        folder = self._attempts[slot.key][-1]
        if not store.was_placed(folder):
            return None
        call, asked = store.read_call(folder), self._infos[slot.plan.id]
        if (call.info.scenario, call.info.pipeline, call.info.media_hash) != (
            asked.scenario,
            asked.pipeline,
            asked.media_hash,
        ):
            return None
        result = kept_result(folder)
        if not result or not result.transcribed or result.verdict == "inconclusive":
            result = await self._score(folder, slot, lane)
        is_open = is_cut_short(call.ending) or _is_testers_fault(result)
        return None if result.verdict == "inconclusive" and is_open else result

    async def _attempt(self, slot: Slot, lane: int, hooks: Hooks) -> CallResult:
        attempts = self._attempts[slot.key]
        if self._batch.resumes:
            await self._warm_up()
        if store.was_placed(attempts[-1]):
            attempts.append(store.new_call(attempts[-1].parent, self._info(slot, len(attempts) + 1)))
        folder = attempts[-1]
        store.write_info(folder, self._info(slot, len(attempts)))
        (folder / store.RESULT_FILE).unlink(missing_ok=True)
        try:
            await self._dialler.place(slot.plan, slot.seed, len(attempts), folder, hooks.event)
        except ModelError as error:  # the caller could not be made ready
            recorder = Recorder(folder, None, Scrubber(slot.plan.secrets()), hooks.event)
            recorder.event(Ended(at_ms=0, reason=EndReason.TESTER_ERROR, detail=str(error)))
            recorder.close()
        hooks.hung_up()
        return await self._score(folder, slot, lane)

    async def _score(self, folder: Path, slot: Slot, lane: int) -> CallResult:
        if not self._scores_apart:
            return await asyncio.to_thread(Scorer().score, folder, slot.plan)
        scorer = await self._scorers.get(
            lane % cpu_threads(),
            lambda: self._stack.enter_async_context(
                start_worker(f"{Scorer.__module__}:Scorer", niceness=_SCORER_NICENESS)
            ),
        )
        result: CallResult = await scorer.call("score", folder, slot.plan)
        return result


def _is_testers_fault(result: CallResult) -> bool:
    faulty = any(check.required and check.kind == "tester" and check.status == "error" for check in result.checks)
    return faulty and result.verdict == "inconclusive"
