"""Timing error in live calls, against agents with planted delays: `python -m benchmarks.live`.

Every figure comes from the JSON of `voiceplay call`. Half the speech is human if VOICEPLAY_CORPUS is set.
"""

import argparse
import asyncio
import itertools
import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.agents import Behaviour, timed_agent
from benchmarks.calls import Outcome, call, finish, save, start
from benchmarks.speech import active_rms, has_true_edges, human_clips, tts_clips
from voiceplay.audio.samples import MODEL_RATE, Samples
from voiceplay.lines.livekit_install import fetch_server
from voiceplay.lines.livekit_server import local_server
from voiceplay.spec.library import BUILTIN

DELAY_MS, STOP_MS, PATIENCE_MS = 700, 300, 600
FIVE_MINUTES_OF_TURNS = 84


def _longest_pause_s(samples: Samples) -> float:
    return float(np.diff(np.flatnonzero(np.abs(samples) > 0.03)).max()) / MODEL_RATE


def speech_files(folder: Path, trim: str, shortest_s: float, longest_s: float) -> Iterator[str]:
    """Clips with no pause that a timed agent would take for the end of a turn, human and Piper in turn."""
    random, sources = np.random.default_rng(0), []
    for clips in (list(filter(has_true_edges, human_clips(trim))), tts_clips(trim)):
        levelled = [clip.samples * (0.07 / active_rms(clip.samples)) for clip in clips]
        usable = [s for s in levelled if shortest_s <= len(s) / MODEL_RATE <= longest_s and _longest_pause_s(s) < 0.35]
        sources += [itertools.cycle([usable[index] for index in random.permutation(len(usable))])] if usable else []
    for number, source in enumerate(itertools.cycle(sources)):
        yield save(next(source), folder / f"{trim}-{shortest_s}-{number}.wav")


def _scenario(address: str, script: Sequence[dict[str, Any]]) -> dict[str, Any]:
    limits = {"patience_ms": PATIENCE_MS, "linger_s": 0}
    return {"agent": {"address": address, "speaks_first": False}, "script": list(script), "limits": limits}


def _row(name: str, errors: Sequence[float], planted: int) -> None:
    p50, p95, worst = np.percentile(np.abs(errors), [50, 95, 100]) if len(errors) else [float("nan")] * 3
    print(f"{name:60} p50 {p50:6.1f}  p95 {p95:6.1f}  max {worst:6.1f}  ({len(errors)} of {planted} read)", flush=True)


def _lateness(outcomes: Sequence[Outcome]) -> None:
    print(
        f"{'  frames late at p99, each call':60}", [o.call["metrics"]["frame_lateness_ms"]["value"] for o in outcomes]
    )


async def _voicebench(program: Path, folder: Path, address: str, files: Sequence[str]) -> list[float]:
    """The peer's response times, at its defaults, for the same agent and audio."""
    starts = [{"after": "session_start"}, *[{"after": "agent_speech_end"}] * (len(files) - 1)]
    turns = [
        {"id": f"turn-{number}", "audio": {"file": file}, "start": start | {"delay_ms": PATIENCE_MS}}
        for number, (file, start) in enumerate(zip(files, starts, strict=True))
    ]
    scenario = {"name": "peer", "adapter": {"type": "websocket", "options": {"url": address}}, "turns": turns}
    (folder / "peer.yaml").write_text(json.dumps(scenario))
    command = program, "run", folder / "peer.yaml", "--quiet", "--format", "json", "--out", folder / "peer"
    (folder / "peer" / "report.json").unlink(missing_ok=True)
    await (await asyncio.create_subprocess_exec(*command)).wait()
    (session,) = json.loads((folder / "peer" / "report.json").read_bytes())["sessions"]
    return [turn["response_latency_ms"] for turn in session["turns"] if turn["response_latency_ms"] is not None]


async def websocket(folder: Path, args: argparse.Namespace) -> None:
    turns = args.turns
    short, long = speech_files(folder, "frame-30", 0.3, 1.6), speech_files(folder, "cut", 1.8, 5)
    outcomes = []
    for sending in ("paced", "ahead", "streaming"):
        agent = Behaviour([next(short) for _ in range(turns)], delay_ms=DELAY_MS, sending=sending)
        async with timed_agent(agent) as address:
            files = [next(short) for _ in range(turns)]
            outcomes.append(await call(folder, _scenario(address, [{"audio": file} for file in files])))
            peer = await _voicebench(args.voicebench, folder, address, files) if args.voicebench else None
        _row(f"WebSocket, {sending}: response_ms", [v - DELAY_MS for v in outcomes[-1].values("response_ms")], turns)
        if peer is not None:
            _row("  voicebench", [v - DELAY_MS for v in peer], turns)
    gaps = [gap - PATIENCE_MS for outcome in outcomes for gap in outcome.values("caller_gap_ms")]
    _row("Scripted caller_gap_ms less patience_ms", gaps, 3 * (turns - 1))
    for sending in ("paced", "ahead"):
        agent = Behaviour([next(long) for _ in range(turns + 1)], delay_ms=DELAY_MS, sending=sending, stop_ms=STOP_MS)
        script = [{"audio": next(short)}, *({"audio": next(short), "interrupt_after_ms": 400} for _ in range(turns))]
        async with timed_agent(agent) as address:
            outcomes.append(await call(folder, _scenario(address, script)))
        _row(f"WebSocket, {sending}: stop_ms", [v - STOP_MS for v in outcomes[-1].values("stop_ms")], turns)
    _lateness(outcomes)


async def livekit(folder: Path, args: argparse.Namespace) -> None:
    clips, outcomes = speech_files(folder, "cut", 0.3, 1.6), []
    agent = Behaviour(delay_ms=DELAY_MS, sending="streaming", threshold=0.02)
    office = str(BUILTIN / "noise_clips" / "office.ogg")
    async with local_server(fetch_server()) as server:
        for background, turns in ((None, args.turns), (office, args.turns), (office, FIVE_MINUTES_OF_TURNS)):
            agent = replace(agent, replies=[next(clips) for _ in range(turns)], background=background)
            async with timed_agent(agent, server) as address:
                scenario = _scenario(address, [{"audio": next(clips)} for _ in range(turns)])
                outcomes.append(await call(folder, scenario, env=server.environment()))
            values, line_ms = outcomes[-1].values("response_ms"), outcomes[-1].call["metrics"]["line_ms"]["value"]
            name = (
                f"LiveKit{', background track' if background else ''}, {outcomes[-1].call['duration_ms'] / 1000:.0f} s"
            )
            _row(f"{name}: a turn less the median", [v - np.median(values) for v in values], turns)
            _row(f"{name}: less line_ms ({line_ms:.0f})", [v - line_ms - DELAY_MS for v in values], turns)
    _lateness(outcomes)


async def caller(folder: Path, args: argparse.Namespace) -> None:
    outcomes = [await finish(await start(folder, "call", "refund", "--seed", str(seed))) for seed in range(3)]
    gaps = [gap for outcome in outcomes for gap in outcome.values("caller_gap_ms")]
    _row("Embedded LLM calling the demo: caller_gap_ms", gaps, len(gaps))
    print(f"{'  verdicts':60}", [outcome.call["verdict"] for outcome in outcomes])
    _lateness(outcomes)


def main() -> None:
    parts = {part.__name__: part for part in (websocket, livekit, caller)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--turns", type=int, default=12)
    parser.add_argument("--keep", type=Path, help="a folder to keep the calls in")
    parser.add_argument("--voicebench", type=Path, metavar="PROGRAM", help="call the WebSocket agents with it too")
    args = parser.parse_args()
    if not human_clips():
        print("VOICEPLAY_CORPUS is not set, so all the speech is synthetic.")
    with tempfile.TemporaryDirectory() as temporary:
        folder = (args.keep or Path(temporary)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        for name in args.only or parts:
            asyncio.run(parts[name](folder, args))


if __name__ == "__main__":
    main()
