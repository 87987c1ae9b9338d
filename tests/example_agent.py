"""Runs the agent in examples/livekit_agent for a test."""

import asyncio
import os
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from voiceplay.lines.livekit_server import LiveKitServer
from voiceplay.models.piper import fetch_voice
from voiceplay.models.whisper_weights import fetch_whisper
from voiceplay.processes import child

AGENT = Path(__file__).parents[1] / "examples" / "livekit_agent" / "agent.py"
WHISPER = "openai/whisper-base"
VOICE = "en_US-ljspeech-medium"
START_TIMEOUT_S = 120


@asynccontextmanager
async def example_agent(server: LiveKitServer, name: str = "", background: bool = False) -> AsyncIterator[None]:
    """The agent, registered with `server`. Its log is printed at the end, for pytest to show on failure."""
    env = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith(("LIVEKIT_", "LLM_")) and not key.upper().endswith("_PROXY")
    } | {
        **server.environment(),
        "LIVEKIT_AGENT_NAME": name,
        "WHISPER_MODEL": str(await asyncio.to_thread(fetch_whisper, WHISPER)),
        "PIPER_VOICE": str(await asyncio.to_thread(fetch_voice, VOICE)),
        "BACKGROUND_AUDIO": "1" if background else "0",
        "PYTHONUNBUFFERED": "1",
    }
    # The agent runs its calls in threads, so the one process that the guardian kills is all of it.
    command = ("voiceplay.lines.guardian", sys.executable, str(AGENT), "start")
    with tempfile.NamedTemporaryFile("ab") as output:
        log = Path(output.name)
        try:
            async with child(*command, env=env, stderr=output) as guardian:
                async with asyncio.timeout(START_TIMEOUT_S):
                    while b"registered worker" not in log.read_bytes():
                        assert guardian.returncode is None, "The example agent stopped before it registered."
                        await asyncio.sleep(0.05)
                yield
        finally:
            print(log.read_text(errors="replace"))
