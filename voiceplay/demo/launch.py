"""Starts the demo agent, with a private LiveKit server for it. It is told nothing of the scenario."""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from voiceplay.cache import announce
from voiceplay.errors import VoiceplayError
from voiceplay.lines.livekit_install import NoServerError, fetch_server
from voiceplay.lines.livekit_server import LiveKitServer, local_server
from voiceplay.models.piper import fetch_voice
from voiceplay.models.whisper_weights import fetch_whisper
from voiceplay.processes import child

AGENT_NAME = "voiceplay-demo"
VOICE, WHISPER = "en_US-ljspeech-medium", "openai/whisper-base"


@dataclass(frozen=True)
class Destination:
    address: str
    server: LiveKitServer | None


def fetch_demo() -> Path | None:
    """Get all that the demo needs. Returns the server's program, or None if it must do without a room."""
    fetch_whisper(WHISPER)
    fetch_voice(VOICE)
    try:
        return fetch_server()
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
