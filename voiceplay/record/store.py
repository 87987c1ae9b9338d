"""The layout of the store: a folder for each run, and in it a folder for each call."""

import json
import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from voiceplay.errors import InputError
from voiceplay.record.events import EVENT, Ended, EndReason, Event
from voiceplay.spec.pipeline import Pipeline
from voiceplay.spec.scenario import Scenario

FORMAT = 1
RUN_FILE, CALL_FILE, EVENTS_FILE, RESULT_FILE = "run.json", "call.json", "events.jsonl", "result.json"
AUDIO_FILE, CLEAN_FILE, BACKGROUND_FILE = "call.wav", "caller_clean.wav", "background.wav"

Kind = TypeVar("Kind")


class CallInfo(BaseModel):
    """What was asked of a call. It is written before dialling."""

    format: int = FORMAT
    id: str
    started: datetime
    seed: int = 0
    repeat: int = 1
    attempt: int = 1
    """A planned call is one `id` and `repeat`. Its last attempt counts."""
    mode: Literal["audio", "text"] = "audio"
    text_only: bool = False
    """The user asked for text, and so waived the checks that need audio."""
    media_hash: str = ""
    """Of the audio files that the scenario plays."""
    pipeline: Pipeline = Pipeline()
    scenario: Scenario | None = None
    recording: str | None = None
    """The name of the file, if this call was recorded elsewhere."""


@dataclass(frozen=True)
class StoredCall:
    folder: Path
    info: CallInfo
    events: list[Event]

    def all(self, kind: type[Kind]) -> list[Kind]:
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def ending(self) -> Ended:
        if self.info.recording:
            return Ended(at_ms=0, reason=EndReason.RECORDING)
        crashed = Ended(at_ms=0, reason=EndReason.UNFINISHED, detail="voiceplay stopped before the call ended.")
        return next(iter(self.all(Ended)), crashed)


def new_run(store: Path) -> Path:
    now = datetime.now(UTC)
    folder = store / f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    try:
        folder.mkdir(parents=True)
        write_whole(folder / RUN_FILE, json.dumps({"format": FORMAT, "started": now.isoformat()}))
    except OSError as error:
        raise InputError(f"Cannot write to {store}: {error.strerror}.", "Choose a folder with --out.") from error
    return folder


def new_call(run: Path, info: CallInfo) -> Path:
    """The call's folder, named after its id, with its call.json in place."""
    stem = re.sub(r"[^\w-]+", "-", info.id)[:80].strip("-") or "call"
    folder, copy = run / stem, 1
    while folder.exists():
        folder = run / f"{stem}-{(copy := copy + 1)}"
    folder.mkdir()
    write_whole(folder / CALL_FILE, info.model_dump_json(indent=2, exclude_none=True))
    return folder


def find_run(name: str | Path | None, store: Path) -> Path:
    """A run given by its folder or its id, or else the newest."""
    if name is None:
        runs = [file.parent for file in store.glob(f"*/{RUN_FILE}")]
        if not runs:
            raise InputError(f"There are no runs in {store}.", "Place a call first, or name the store with --out.")
        return max(runs, key=lambda run: (run.name[:15], (run / RUN_FILE).stat().st_mtime))
    for folder in (Path(name), store / name):
        if (folder / RUN_FILE).is_file():
            return folder
    raise InputError(f"There is no run '{name}' here or in {store}.", "Give a run's id or its folder.")


def call_folders(run: Path) -> list[Path]:
    return sorted(file.parent for file in run.glob(f"*/{CALL_FILE}"))


def read_call(folder: Path) -> StoredCall:
    file = folder / CALL_FILE
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] > FORMAT:
            raise InputError(f"{file} has format {stored['format']}, from a newer voiceplay.", "Upgrade to read it.")
        info = CallInfo.model_validate(stored)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file} is damaged: {error}", "Restore it, or place the call again.") from error
    return StoredCall(folder, info, _read_events(folder / EVENTS_FILE))


def _read_events(file: Path) -> list[Event]:
    events = []
    for number, line in enumerate(file.read_bytes().splitlines(keepends=True) if file.exists() else [], 1):
        try:
            if line.strip():
                events.append(EVENT.validate_json(line))
        except ValidationError as error:
            if line.endswith(b"\n"):  # a crash can leave the last line half written
                raise InputError(f"{file}:{number}: this is not an event.", "Restore or delete the line.") from error
    return events


def write_whole(file: Path, text: str) -> None:
    """Replace a file in one step, so that a crash leaves the old one or the new."""
    partial = file.with_name(f".{file.name}.{secrets.token_hex(4)}")
    partial.write_text(text, encoding="utf-8")
    partial.replace(file)
