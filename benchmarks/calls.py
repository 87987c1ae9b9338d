"""Runs `voiceplay call` as a user would, for the live benchmarks and the tests."""

import asyncio
import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import soundfile

from voiceplay.audio.samples import MODEL_RATE, Samples


@dataclass(frozen=True)
class Outcome:
    exit_code: int
    run: dict[str, Any]
    stderr: str

    @property
    def call(self) -> dict[str, Any]:
        (call,) = self.run["calls"]
        return dict(call)

    @property
    def folder(self) -> Path:
        return Path(self.run["dir"], self.call["id"])

    def values(self, metric: str) -> list[float]:
        return list(self.call["metrics"][metric]["values"])

    def events(self, kind: str) -> list[dict[str, Any]]:
        events = map(json.loads, (self.folder / "events.jsonl").read_text().splitlines())
        return [event for event in events if event["type"] == kind]


def save(samples: Samples, path: Path) -> str:
    soundfile.write(path, samples, MODEL_RATE, "PCM_16")
    return str(path)


async def start(folder: Path, *args: str, env: Mapping[str, str] | None = None) -> asyncio.subprocess.Process:
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "voiceplay", *args, "--json", "--out", str(folder / "runs")),
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        cwd=folder,
        env={**os.environ, **(env or {})},
    )


async def finish(process: asyncio.subprocess.Process) -> Outcome:
    stdout, stderr = await process.communicate()
    return Outcome(await process.wait(), json.loads(stdout or "{}"), stderr.decode())


async def dial(
    folder: Path, scenario: dict[str, Any], *args: str, env: Mapping[str, str] | None = None
) -> asyncio.subprocess.Process:
    file = folder / "scenario.json"
    file.write_text(json.dumps(scenario))
    return await start(folder, "call", str(file), *args, env=env)


async def call(folder: Path, scenario: dict[str, Any], *args: str, env: Mapping[str, str] | None = None) -> Outcome:
    return await finish(await dial(folder, scenario, *args, env=env))
