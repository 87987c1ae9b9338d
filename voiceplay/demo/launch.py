"""Starts the demo agent, with a private LiveKit server for it. It is told nothing of the scenario."""

import os
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

import psutil

from voiceplay.cache import announce
from voiceplay.demo.faults import faults_of
from voiceplay.errors import VoiceplayError
from voiceplay.lines.livekit_install import NoServerError, fetch_server
from voiceplay.lines.livekit_server import LiveKitServer, local_server
from voiceplay.models.piper import fetch_voice
from voiceplay.models.whisper_weights import fetch_whisper
from voiceplay.processes import child
from voiceplay.spec.agent import Agent

AGENT_NAME = "voiceplay-demo"
VOICE, WHISPER = "en_US-ljspeech-medium", "openai/whisper-base"


@dataclass(frozen=True)
class Destination:
    address: str
    server: LiveKitServer | None

    def reach(self, agent: Agent) -> Agent:
        """The `demo` or `demo:FAULT` of a scenario, as an agent that a line can dial.

        One process takes every call, so each call carries its own faults, and nothing else of the scenario.
        """
        faults = ",".join(sorted(faults_of(agent.address or "")))
        query = "" if self.server else f"/?faults={faults}"
        return agent.model_copy(update={"address": self.address + query, "metadata": faults, "headers": {}})


def usable_server() -> Path:
    """The server's program. Raises `NoServerError` if there is none, or if no client could reach it."""
    program, adapters = fetch_server(), psutil.net_if_stats()
    addresses = [
        ip_address(entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if entry.family in (socket.AF_INET, socket.AF_INET6) and name in adapters and adapters[name].isup
    ]
    if all(address.is_loopback or address.is_link_local for address in addresses):
        raise NoServerError("WebRTC needs a network adapter other than loopback, and none is up.")
    return program


def fetch_demo() -> Path | None:
    """Get all that the demo needs. Returns the server's program, or None if it must do without a room."""
    fetch_whisper(WHISPER)
    fetch_voice(VOICE)
    try:
        return usable_server()
    except NoServerError as error:
        if os.environ.get("VOICEPLAY_REQUIRE_LIVEKIT"):
            raise
        announce(f"The demo uses a WebSocket, not a LiveKit room. {error}")
        return None


@asynccontextmanager
async def running_demo(program: Path | None, rate: int) -> AsyncIterator[Destination]:
    async with AsyncExitStack() as stack:
        server = await stack.enter_async_context(local_server(program)) if program else None
        env = os.environ | (server.environment() if server else {})
        line = "livekit" if server else "websocket"
        process = await stack.enter_async_context(child("voiceplay.demo", line, str(rate), env=env))
        assert process.stdout
        if not (address := (await process.stdout.readline()).decode().strip()):
            raise VoiceplayError("The demo agent stopped while starting.", "Its own error is above.")
        yield Destination(address, server)
