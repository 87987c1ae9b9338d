"""Raw 16-bit PCM over a WebSocket, with optional JSON messages from the agent."""

import asyncio
import itertools
import json
from collections import Counter
from contextlib import suppress
from urllib.parse import urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from voiceplay.audio.samples import Samples, from_pcm, to_pcm
from voiceplay.lines.line import DialError, Emit, Hangup, Line, Received, decoded
from voiceplay.lines.playout import QueuedPlayout
from voiceplay.mocks.toolbox import ServedTools
from voiceplay.record.events import Cleared, EndReason, LineDelay, State, ToolCall, ToolsVisible, Transcript
from voiceplay.spec.agent import Agent, public_address

TOOLS_HEADER = "Voiceplay-Tools-Url"
MAX_MESSAGE_BYTES = 64_000_000
MAX_QUEUED_S = 600
CLOSE_TIMEOUT_S = 0.5
_IDLE_S = 0.25
_PINGS = 5
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_NORMAL_CLOSE_CODES = (1000, 1001, 1005)
_POLICY_VIOLATION = 1008


class _Connect(connect):
    def process_redirect(self, exc: Exception) -> Exception | str:
        """Never follow one: the headers hold secrets meant for one host."""
        return exc


class WebSocketLine(Line):
    frame_ms = 20

    def __init__(self, agent: Agent, emit: Emit, tools: ServedTools | None = None) -> None:
        super().__init__(agent.sample_rate, emit)
        self._agent = agent
        self._headers = agent.headers | ({TOOLS_HEADER: tools.url} if tools else {})
        if tools:
            tools.toolbox.record_to(emit, lambda: self.clock.now_ms)
        self._playout = QueuedPlayout(self.clock)
        self._socket: ClientConnection | None = None
        self._tasks: list[asyncio.Task[None]] = []
        self._closed: Hangup | None = None
        self._last_arrival = 0
        self._finished_segments: Counter[str] = Counter()
        self._unnamed_tools = itertools.count(1)

    async def dial(self, timeout_s: float) -> None:
        address = self._agent.address or ""
        shown = public_address(address)
        try:
            self._socket = await _Connect(
                address,
                additional_headers=self._headers,
                proxy=None if urlsplit(address).hostname in _LOOPBACK else True,
                compression=None,
                max_size=MAX_MESSAGE_BYTES,
                open_timeout=timeout_s,
                close_timeout=CLOSE_TIMEOUT_S,
                ping_timeout=None,  # an agent that freezes is silent, and that has its own limit
            )
        except InvalidStatus as error:
            status = error.response.status_code
            if status in (401, 403):
                hint = "Check the key in the agent's `headers` or address."
                raise DialError(EndReason.LOGIN_REFUSED, f"{shown} refused the key (HTTP {status}).", hint) from None
            hint = "Check the address: its path must be a WebSocket, with no redirect."
            raise DialError(EndReason.AGENT_UNREACHABLE, f"{shown} answered HTTP {status}.", hint) from None
        except (OSError, ValueError, WebSocketException) as error:
            cause = str(error).replace(address, shown) if isinstance(error, OSError) else type(error).__name__
            hint = "Check that the agent is running, and its address and headers."
            raise DialError(EndReason.AGENT_UNREACHABLE, f"Could not reach {shown}: {cause}.", hint) from None
        self.clock.start()
        self._tasks = [asyncio.create_task(job(self._socket)) for job in (self._receive, self._time_round_trip)]

    async def send(self, frame: Samples) -> None:
        assert self._socket
        if self._socket.state.name == "OPEN":  # a closing socket would hold the clock until it had closed
            with suppress(ConnectionClosed):
                await self._socket.send(to_pcm(frame))

    def take(self, *, last: bool = False) -> Received:
        if self._tasks[0].done():
            self._tasks[0].result()
        played = self._playout.take(self.clock.now if last else self._playout.settled)
        if self._playout.taken >= self._playout.end:
            self.hangup = self._closed
        return Received(played)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._socket:
            await self._socket.close()

    @property
    def finished_reply_ms(self) -> float:
        now, rate = self.clock.now, self.clock.rate
        return max(self._playout.end - now, 0) * 1000 / rate if now - self._last_arrival > _IDLE_S * rate else 0

    async def _receive(self, socket: ClientConnection) -> None:
        odd_byte = b""
        with suppress(ConnectionClosed):
            async for message in socket:
                if isinstance(message, str):
                    self._read_json(message)
                    continue
                pcm = odd_byte + message
                whole = len(pcm) - len(pcm) % 2
                odd_byte = pcm[whole:]
                self._playout.add(from_pcm(pcm[:whole]))
                self._last_arrival = self.clock.now
                while self._playout.end - self.clock.now > MAX_QUEUED_S * self.clock.rate:
                    await asyncio.sleep(1)
        code, said = socket.close_code, f": {socket.close_reason}" if socket.close_reason else ""
        if code in _NORMAL_CLOSE_CODES:
            self._closed = Hangup(EndReason.AGENT_HUNG_UP, "The agent closed the connection.")
        elif code == _POLICY_VIOLATION and not self._playout.end:
            self._closed = Hangup(EndReason.LOGIN_REFUSED, f"The agent refused the call (close code {code}{said}).")
        else:
            self._closed = Hangup(EndReason.AGENT_DISCONNECTED, f"The connection broke (close code {code}{said}).")

    async def _time_round_trip(self, socket: ClientConnection) -> None:
        with suppress(ConnectionClosed):
            times = [await (await socket.ping()) for _ in range(_PINGS)]
            self.emit(LineDelay(at_ms=self.clock.now_ms, line_ms=round(min(times) * 1000, 1)))

    def _read_json(self, text: str) -> None:
        """Messages of any other shape are the agent's own business."""
        try:
            message = json.loads(text)
        except (ValueError, RecursionError):
            return
        at_ms = self.clock.now_ms
        match message:
            case {"type": "clear"}:
                self._playout.clear(self.clock.now)
                self.emit(Cleared(at_ms=at_ms))
            case {"type": "transcript", "role": "user" | "assistant" as role, "text": str(words)}:
                final = bool(message.get("final", True))
                self.emit(
                    Transcript(
                        at_ms=at_ms,
                        speaker="caller" if role == "user" else "agent",
                        segment=f"{role}-{self._finished_segments[role]}",
                        text=words,
                        final=final,
                        confidence=rating if isinstance(rating := message.get("confidence"), int | float) else None,
                    )
                )
                self._finished_segments[role] += final
            case {"type": "tool_call", "name": str(name)}:
                given = message.get("id")
                self.emit(
                    ToolCall(
                        at_ms=at_ms,
                        id=f"unnamed-{next(self._unnamed_tools)}" if given is None else str(given),
                        name=name,
                        arguments=decoded(message.get("arguments")),
                        result=message.get("result"),
                        status="running" if message.get("status") == "running" else "done",
                    )
                )
            case {"type": "state", "state": str(state)}:
                self.emit(State(at_ms=at_ms, state=state))
            case {"type": "tools_visible"}:
                self.emit(ToolsVisible(at_ms=at_ms))
