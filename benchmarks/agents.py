"""Agents whose every delay is planted, for the live benchmarks and the tests. Each runs in its own process.

They find the caller's edges with a bare amplitude threshold, and share no timing code with voiceplay.
"""

import asyncio
import json
import math
import os
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Any, Literal

import numpy as np
from livekit import rtc
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from voiceplay.audio.files import read_mono
from voiceplay.audio.samples import Samples, from_pcm, to_pcm
from voiceplay.demo.dispatch import Job, serve_jobs
from voiceplay.lines.livekit import CALLER, publish_microphone, send_frame, server_from_environment
from voiceplay.lines.livekit_server import LiveKitServer
from voiceplay.processes import child, when_parent_leaves


@dataclass(frozen=True)
class Behaviour:
    replies: list[str] = field(default_factory=list)
    """Audio files, one for each turn of the caller's. After the last, the agent is silent."""
    greeting: str | None = None
    delay_ms: float = 600
    end_of_turn_ms: float = 450
    """The silence that it takes for the end of the caller's turn."""
    sending: Literal["paced", "ahead", "streaming"] = "paced"
    """`paced` sends speech in real time, `ahead` all at once, and `streaming` sends the silences too."""
    stop_ms: float | None = None
    """How long after a barge-in it stops. With None it talks on."""
    hang_up_ms: float | None = None
    """How far into its last reply it hangs up."""
    messages: list[list[tuple[float, dict[str, Any]]]] = field(default_factory=list)
    """For each reply, JSON messages with their times in ms from its first sample."""
    threshold: float = 0.0
    rate: int = 16_000
    key: str | None = None
    name: str = "timed"
    background: str | None = None


async def sleep_until(moment: float) -> None:
    await asyncio.sleep(moment - time.monotonic() - 0.002)
    while time.monotonic() < moment:  # the event loop's timer is good only to a millisecond
        await asyncio.sleep(0)


class TimedAgent:
    def __init__(
        self, behaviour: Behaviour, frame_s: float, send: Callable[[Samples | dict[str, Any]], Awaitable[None]]
    ) -> None:
        self._plan, self._send, self._rate = behaviour, send, behaviour.rate
        self._frame = round(frame_s * self._rate)
        self._replies = [read_mono(Path(file), self._rate) for file in behaviour.replies]
        self._tasks: list[asyncio.Task[None]] = []
        self._turn = self._received = 0
        self._zero = math.inf
        self._last_loud: int | None = None
        self._speech, self._start, self._stop = np.zeros(0, np.float32), math.inf, math.inf
        self.hung_up = asyncio.Event()

    def begin(self) -> None:
        if self._plan.sending == "streaming":
            self._spawn(self._stream(time.monotonic(), lambda moment: True))
        if self._plan.greeting:
            self._speak(read_mono(Path(self._plan.greeting), self._rate), time.monotonic() + 0.8)

    def end(self) -> None:
        for task in self._tasks:
            task.cancel()

    def hear(self, audio: Samples) -> None:
        self._zero = min(self._zero, time.monotonic() - self._received / self._rate)
        loud = np.flatnonzero(np.abs(audio) > self._plan.threshold) + self._received
        self._received += len(audio)
        if len(loud):
            if self._last_loud is None:
                self._on_caller_start(self._zero + loud[0] / self._rate)
            self._last_loud = int(loud[-1]) + 1
        elif (
            self._last_loud is not None
            and self._received - self._last_loud > self._plan.end_of_turn_ms * self._rate / 1000
        ):
            self._on_caller_end(self._zero + self._last_loud / self._rate)
            self._last_loud = None

    def _on_caller_start(self, moment: float) -> None:
        if self._plan.stop_ms is not None and self._start < moment < self._end:
            self._stop = moment + self._plan.stop_ms / 1000
            if self._plan.sending == "ahead":
                self._spawn(self._at(self._stop, {"type": "clear"}))

    def _on_caller_end(self, moment: float) -> None:
        if self._turn < len(self._replies):
            self._spawn(self._reply(self._turn, max(moment, self._end) + self._plan.delay_ms / 1000))
            self._turn += 1

    @property
    def _end(self) -> float:
        return min(self._stop, self._start + len(self._speech) / self._rate) if len(self._speech) else 0

    async def _reply(self, turn: int, start: float) -> None:
        for offset_ms, message in self._plan.messages[turn] if turn < len(self._plan.messages) else []:
            self._spawn(self._at(start + offset_ms / 1000, message))
        await asyncio.sleep(self._end - time.monotonic() + 0.03)
        self._speak(self._replies[turn], start)
        if self._plan.hang_up_ms is not None and turn == len(self._replies) - 1:
            await sleep_until(start + self._plan.hang_up_ms / 1000)
            self.hung_up.set()

    def _speak(self, speech: Samples, start: float) -> None:
        self._speech, self._start, self._stop = speech, start, math.inf
        if self._plan.sending == "ahead":
            self._spawn(self._at(start, speech))
        elif self._plan.sending == "paced":
            self._spawn(self._stream(start, lambda moment: moment < self._end))

    async def _at(self, moment: float, message: Samples | dict[str, Any]) -> None:
        await sleep_until(moment)
        await self._send(message)

    async def _stream(self, start: float, goes_on: Callable[[float], bool]) -> None:
        await sleep_until(start)
        sent = 0
        while goes_on(moment := start + sent / self._rate):
            await asyncio.sleep(moment - time.monotonic() - 0.001)
            frame = np.zeros(self._frame, np.float32)
            if self._start < moment + self._frame / self._rate and moment < self._end:
                index = np.arange(self._frame) + round((moment - self._start) * self._rate)
                playing = (index >= 0) & (index < min(len(self._speech), (self._end - self._start) * self._rate))
                frame[playing] = self._speech[index[playing]]
            await self._send(frame)
            sent += self._frame

    def _spawn(self, job: Any) -> None:
        self._tasks.append(asyncio.create_task(job))


async def _on_socket(behaviour: Behaviour, socket: ServerConnection) -> None:
    async def send(message: Samples | dict[str, Any]) -> None:
        with suppress(ConnectionClosed):
            await socket.send(json.dumps(message) if isinstance(message, dict) else to_pcm(message))

    async def hang_up() -> None:
        await agent.hung_up.wait()
        agent.end()
        await socket.close()

    agent = TimedAgent(behaviour, 0.02, send)
    agent.begin()
    leaving = asyncio.create_task(hang_up())
    with suppress(ConnectionClosed):
        while True:
            agent.hear(from_pcm(await socket.recv(decode=False)))
    leaving.cancel()
    agent.end()


async def _in_room(behaviour: Behaviour, job: Job) -> None:
    async def send(message: Samples | dict[str, Any]) -> None:
        if not isinstance(message, dict):
            await send_frame(voice, message)

    async def listen(track: rtc.Track, speaker: rtc.RemoteParticipant) -> None:
        if speaker.identity != CALLER:
            return
        async for event in rtc.AudioStream(track, sample_rate=behaviour.rate):
            agent.hear(from_pcm(event.frame.data))

    async def play_background(file: str) -> None:
        source, audio = rtc.AudioSource(behaviour.rate, 1), read_mono(Path(file), behaviour.rate)
        await room.local_participant.publish_track(rtc.LocalAudioTrack.create_audio_track("background_audio", source))
        while True:
            for start in range(0, len(audio), behaviour.rate // 10):
                await send_frame(source, audio[start : start + behaviour.rate // 10])

    room, agent, tasks = rtc.Room(), TimedAgent(behaviour, 0.01, send), []
    room.on("track_subscribed", lambda track, _, by: tasks.append(asyncio.create_task(listen(track, by))))
    room.on("participant_disconnected", lambda _: agent.hung_up.set())
    await room.connect(job.url, job.token)
    if behaviour.background:
        tasks.append(asyncio.create_task(play_background(behaviour.background)))
        await asyncio.sleep(0.3)  # the wrong track comes first
    voice = await publish_microphone(room, behaviour.rate, "voice")
    agent.begin()
    await agent.hung_up.wait()
    agent.end()
    for task in tasks:
        task.cancel()
    await room.disconnect()


async def _serve(behaviour: Behaviour, in_room: bool) -> None:
    def check_key(connection: ServerConnection, request: Request) -> Response | None:
        right = not behaviour.key or request.headers.get("Authorization") == f"Bearer {behaviour.key}"
        return None if right else connection.respond(HTTPStatus.UNAUTHORIZED, "")

    if in_room:
        address = f"livekit:{behaviour.name}".rstrip(":")
        await serve_jobs(
            server_from_environment(),
            behaviour.name,
            lambda job: _in_room(behaviour, job),
            lambda: print(address, flush=True),
        )
    async with serve(lambda socket: _on_socket(behaviour, socket), "127.0.0.1", 0, process_request=check_key) as server:
        print(f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
        await server.serve_forever()


@asynccontextmanager
async def timed_agent(behaviour: Behaviour, server: LiveKitServer | None = None) -> AsyncIterator[str]:
    """The address of a running agent: on `server`, or else on a WebSocket."""
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])} | (server.environment() if server else {})
    line = "livekit" if server else "websocket"
    async with child("benchmarks.agents", json.dumps(asdict(behaviour)), line, env=env) as process:
        assert process.stdout
        yield (await process.stdout.readline()).decode().strip()


if __name__ == "__main__":
    when_parent_leaves(lambda: os._exit(0))
    asyncio.run(_serve(Behaviour(**json.loads(sys.argv[1])), sys.argv[2] == "livekit"))
