"""A private `livekit-server` that listens on loopback only."""

import asyncio
import json
import os
import secrets
import socket
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from voiceplay.errors import VoiceplayError
from voiceplay.processes import child

VARIABLES = ("LIVEKIT_URL", "LIVEKIT_API_KEY", "LIVEKIT_API_SECRET")
LOOPBACK = "127.0.0.1"
START_TIMEOUT_S = 30
POLL_S = 0.01
QUOTED_LINES = 5

# The server takes settings from LIVEKIT_*, NODE_IP, UDP_PORT, REDIS_HOST and more, so it
# inherits only what it and its guardian need in order to run at all.
_INHERITED = ("PATH", "HOME", "SYSTEMROOT", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE")


@dataclass(frozen=True)
class LiveKitServer:
    url: str
    api_key: str
    api_secret: str = field(repr=False)

    def environment(self) -> dict[str, str]:
        """The variables that point a LiveKit client at this server."""
        return dict(zip(VARIABLES, (self.url, self.api_key, self.api_secret), strict=True))


@asynccontextmanager
async def local_server(program: Path) -> AsyncIterator[LiveKitServer]:
    """Run `program` on free ports with a new secret, until the block or this process ends."""
    port, udp_port = _free_ports()
    server = LiveKitServer(f"ws://{LOOPBACK}:{port}", "voiceplay", secrets.token_hex(32))
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    env["LIVEKIT_CONFIG"] = _config(server, port, udp_port)  # any user can read a command line
    with tempfile.TemporaryFile("a+b") as log:
        async with child("voiceplay.lines.guardian", str(program), env=env, stderr=log) as guardian:
            if problem := await _wait_until_listening(guardian, port):
                words = _last_words(log).replace(server.api_secret, "[secret]")
                raise VoiceplayError(
                    f"livekit-server {problem}. " + (f"It said: {words}" if words else "It said nothing."),
                    f"Check that `{program} --version` runs, and is 1.13 or later.",
                )
            yield server


def _free_ports() -> tuple[int, int]:
    """A TCP port and a UDP port with different numbers."""
    with socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        tcp.bind((LOOPBACK, 0))
        udp.bind((LOOPBACK, 0))
        port, udp_port = tcp.getsockname()[1], udp.getsockname()[1]
        return (port, udp_port) if port != udp_port else _free_ports()


def _config(server: LiveKitServer, port: int, udp_port: int) -> str:
    return json.dumps(
        {
            "port": port,
            "bind_addresses": [LOOPBACK],
            "keys": {server.api_key: server.api_secret},
            "logging": {"level": "warn"},
            "rtc": {
                "tcp_port": 0,  # ICE over TCP would listen on every interface
                "udp_port": udp_port,
                "node_ip": LOOPBACK,
                "use_external_ip": False,
                "enable_loopback_candidate": True,
                "ips": {"includes": [f"{LOOPBACK}/32"]},
                # With none, clients are sent to public STUN hosts. With `udp_port`, they never connect.
                "stun_servers": [f"{LOOPBACK}:{port}"],
            },
        }
    )


async def _wait_until_listening(guardian: asyncio.subprocess.Process, port: int) -> str | None:
    """What went wrong, if anything. The exit code cannot tell: a failed start exits with 0."""
    try:
        async with asyncio.timeout(START_TIMEOUT_S):
            while guardian.returncode is None:
                try:
                    _, writer = await asyncio.open_connection(LOOPBACK, port)
                except OSError:
                    await asyncio.sleep(POLL_S)
                else:
                    writer.close()
                    return None
    except TimeoutError:
        return f"was not listening after {START_TIMEOUT_S} s"
    return "stopped while starting"


def _last_words(log: IO[bytes]) -> str:
    log.seek(0)
    lines = log.read().decode(errors="replace").strip().splitlines()
    return " ".join(" ".join(lines[-QUOTED_LINES:]).split())
