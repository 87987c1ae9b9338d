"""The private LiveKit server, and agent dispatch through it. These run the real program."""

import asyncio
import os
import signal
import sys
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from urllib.parse import urlsplit
from uuid import uuid4

import psutil
import pytest
from livekit import api, rtc
from livekit.protocol.agent import JS_FAILED, JS_SUCCESS

from voiceplay.demo import dispatch
from voiceplay.demo.dispatch import serve_jobs
from voiceplay.errors import VoiceplayError
from voiceplay.lines import livekit_server
from voiceplay.lines.livekit_server import local_server

PATIENCE_S = 20

HOST_A_SERVER = """
import asyncio, signal, sys
from pathlib import Path
from voiceplay.lines.livekit_server import local_server

async def main():
    signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
    async with local_server(Path(sys.argv[1])):
        print("ready", flush=True)
        await asyncio.sleep(60)

asyncio.run(main())
"""


@pytest.fixture
async def host(program):
    """Another process that has started a server, in a process group of its own like a shell's job."""
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", HOST_A_SERVER, program, stdout=asyncio.subprocess.PIPE, process_group=0
    )
    assert await process.stdout.readline() == b"ready\n"
    yield process
    with suppress(ProcessLookupError):
        process.kill()
    await process.wait()


def process_of(server) -> psutil.Process:
    port = urlsplit(server.url).port
    (found,) = (
        process
        for process in psutil.Process().children(recursive=True)
        if is_alive(process) and any(c.laddr.port == port for c in process.net_connections("tcp"))
    )
    return found


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


async def until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not condition():
            await asyncio.sleep(0.02)


def script(folder, text):
    path = folder / "livekit-server"
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def service(server):
    return api.LiveKitAPI(server.url, server.api_key, server.api_secret)


async def test_it_listens_on_loopback_only(server):
    process = process_of(server)
    assert process.net_connections("udp")
    assert {connection.laddr.ip for connection in process.net_connections("inet")} == {"127.0.0.1"}


async def test_each_server_has_its_own_port_and_a_secret_that_is_not_shown(server, program):
    async with local_server(program) as other:
        assert other.url != server.url
        assert other.api_secret != server.api_secret
    process = process_of(server)
    assert server.api_secret not in f"{server!r} {process.cmdline()} {process.parent().cmdline()}"


async def test_the_users_livekit_settings_are_ignored(program, monkeypatch):
    monkeypatch.setenv("LIVEKIT_KEYS", f"other: {'x' * 40}")
    monkeypatch.setenv("UDP_PORT", "not a port")
    async with local_server(program) as server, service(server) as client:
        assert not (await client.room.list_rooms(api.ListRoomsRequest())).rooms
        assert not {"LIVEKIT_KEYS", "UDP_PORT"} & process_of(server).environ().keys()


async def test_it_stops_at_once(program):
    async with local_server(program) as server:
        process = process_of(server)
        start = time.monotonic()
    assert time.monotonic() - start < 2
    assert not is_alive(process)


async def test_it_dies_with_a_killed_parent(host):
    family = psutil.Process(host.pid).children(recursive=True)
    assert len(family) == 2
    host.kill()
    await until(lambda: not any(map(is_alive, family)))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux signals a parent's death")
async def test_it_dies_with_a_killed_guardian(server):
    process = process_of(server)
    process.parent().kill()
    await until(lambda: not is_alive(process))


async def test_ctrl_c_is_left_to_the_parent(host):
    family = psutil.Process(host.pid).children(recursive=True)
    os.killpg(host.pid, signal.SIGINT)
    assert await host.stdout.readline() == b"interrupted\n"
    assert all(is_alive(process) and os.getpgid(process.pid) != host.pid for process in family)


async def test_a_failed_start_quotes_the_server(program, monkeypatch):
    monkeypatch.setattr(livekit_server, "_config", lambda *_: "no_such_setting: 1")
    with pytest.raises(VoiceplayError, match=r"stopped while starting.*no_such_setting"):
        async with local_server(program):
            pass


async def test_a_quote_leaves_out_the_secret(tmp_path):
    with pytest.raises(VoiceplayError, match=r'"voiceplay": "\[secret\]"'):
        async with local_server(script(tmp_path, 'echo "$LIVEKIT_CONFIG"')):
            pass


async def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(VoiceplayError, match=r"No such file.*gone"):
        async with local_server(tmp_path / "gone"):
            pass


async def test_a_server_that_never_listens_times_out(tmp_path, monkeypatch):
    monkeypatch.setattr(livekit_server, "START_TIMEOUT_S", 0.2)
    with pytest.raises(VoiceplayError, match="not listening"):
        async with local_server(script(tmp_path, "exec sleep 60")):
            pass


@asynccontextmanager
async def worker(server, name, run_job):
    registered = asyncio.Event()
    task = asyncio.create_task(serve_jobs(server, name, run_job, registered.set))
    try:
        await asyncio.wait_for(registered.wait(), PATIENCE_S)
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])


@asynccontextmanager
async def joined(url, token):
    room = rtc.Room()
    await asyncio.wait_for(room.connect(url, token), PATIENCE_S)
    try:
        yield room
    finally:
        await room.disconnect()


def call(server, *agents):
    token = api.AccessToken(server.api_key, server.api_secret).with_identity("caller")
    token.with_grants(api.VideoGrants(room_join=True, room=uuid4().hex))
    if agents:
        token.with_room_config(api.RoomConfiguration(agents=agents))
    return joined(server.url, token.to_jwt())


async def open_room(client, name, agent_name):
    agents = [api.RoomAgentDispatch(agent_name=agent_name, metadata=name)]
    await client.room.create_room(api.CreateRoomRequest(name=name, agents=agents))


@pytest.mark.parametrize("name", ["support", ""], ids=["named", "automatic"])
async def test_only_the_agent_asked_for_joins_each_room(server, name):
    jobs = []

    def agent(label):
        async def run(job):
            async with joined(job.url, job.token):
                jobs.append((label, job.metadata))
                await asyncio.Future()

        return worker(server, label, run)

    wanted = [api.RoomAgentDispatch(agent_name=name, metadata="tier=gold")] if name else []
    async with agent("support"), agent(""), call(server, *wanted) as first, call(server, *wanted) as second:
        await until(lambda: len(jobs) >= 2 and first.remote_participants and second.remote_participants)
        for room in (first, second):
            kinds = [participant.kind for participant in room.remote_participants.values()]
            assert kinds == [rtc.ParticipantKind.PARTICIPANT_KIND_AGENT]
    assert jobs == [(name, "tier=gold" if name else "")] * 2


async def test_a_job_is_cancelled_when_it_is_terminated_or_the_worker_stops(server):
    running = set()

    async def run(job):
        try:
            async with joined(job.url, job.token):
                running.add(job.metadata)
                await asyncio.Future()
        finally:
            running.remove(job.metadata)

    async with worker(server, "support", run), service(server) as client:
        for name in ("ended", "open"):
            await open_room(client, name, "support")
        await until(lambda: len(running) == 2)
        (ended,) = await client.agent_dispatch.list_dispatch("ended")
        await client.agent_dispatch.delete_dispatch(ended.id, "ended")
        await until(lambda: running == {"open"})
    assert not running


async def test_a_failed_job_is_reported_and_the_next_one_runs(server, caplog, monkeypatch):
    ended = []
    send = dispatch._Worker._send

    async def spy(self, message):
        await send(self, message)
        if message.update_job.status in (JS_FAILED, JS_SUCCESS):
            ended.append((message.update_job.status, message.update_job.error))

    async def run(job):
        if job.metadata == "bad":
            raise ValueError("no voice")

    monkeypatch.setattr(dispatch._Worker, "_send", spy)
    async with worker(server, "support", run), service(server) as client:
        await open_room(client, "bad", "support")
        await until(lambda: ended)
        await open_room(client, "good", "support")
        await until(lambda: len(ended) == 2)
    assert ended == [(JS_FAILED, "ValueError('no voice')"), (JS_SUCCESS, "")]
    assert "no voice" in caplog.text


async def test_a_worker_with_the_wrong_secret_is_told_so(server):
    with pytest.raises(VoiceplayError, match=r"could not register.*401"):
        await serve_jobs(replace(server, api_secret="x" * 64), "", asyncio.sleep, pytest.fail)


async def test_a_worker_says_when_the_server_has_gone(server):
    async with worker(server, "", asyncio.sleep) as task:
        process_of(server).kill()
        with pytest.raises(VoiceplayError, match="lost its connection"):
            await asyncio.wait_for(task, PATIENCE_S)
