"""A small client of LiveKit's agent worker protocol: it takes jobs, and leaves the rooms to them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from livekit.api import AccessToken, VideoGrants
from livekit.protocol import agent as wire
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from voiceplay.errors import VoiceplayError
from voiceplay.lines.livekit_server import LiveKitServer

KEEPALIVE_S = 10
CLOSE_TIMEOUT_S = 1

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """One room to join. The token makes its holder a participant of kind AGENT."""

    url: str
    token: str = field(repr=False)
    metadata: str


async def serve_jobs(
    server: LiveKitServer,
    agent_name: str,
    run_job: Callable[[Job], Awaitable[None]],
    registered: Callable[[], None],
) -> None:
    """Run every job for `agent_name`, or for every new room if that is "", until cancelled.

    `registered` is called once a new room is sure to bring a job. A job that raises is logged and
    reported, and harms no other. A job is cancelled when its dispatch is deleted, when its participant
    has left the room, and when this function ends. The server sends no termination when the caller
    leaves or the room is deleted, so a job must watch its room for those.
    """
    token = AccessToken(server.api_key, server.api_secret).with_grants(VideoGrants(agent=True)).to_jwt()
    try:
        connection = await connect(
            f"{server.url.rstrip('/')}/agent",
            additional_headers={"Authorization": f"Bearer {token}"},
            proxy=None,
            ping_interval=KEEPALIVE_S,
            ping_timeout=None,  # a stall on a busy machine must not end the calls in progress
            close_timeout=CLOSE_TIMEOUT_S,
        )
    except (OSError, WebSocketException) as error:
        raise VoiceplayError(
            f"The agent could not register with {server.url}: {error}.",
            "Check the server's address, key and secret.",
        ) from error
    worker = _Worker(connection, server.url, run_job)
    try:
        await worker.serve(agent_name, registered)
    except ConnectionClosed as error:
        raise VoiceplayError(
            f"The agent lost its connection to {server.url}.", "Check that the server is still running."
        ) from error
    finally:
        await worker.close()


class _Worker:
    def __init__(self, connection: ClientConnection, url: str, run_job: Callable[[Job], Awaitable[None]]) -> None:
        self._connection = connection
        self._url = url
        self._run_job = run_job
        self._jobs: dict[str, asyncio.Task[None]] = {}

    async def serve(self, agent_name: str, registered: Callable[[], None]) -> None:
        request = wire.RegisterWorkerRequest(type=wire.JT_ROOM, agent_name=agent_name)
        await self._send(wire.WorkerMessage(register=request))
        while True:
            message = wire.ServerMessage.FromString(await self._connection.recv(decode=False))
            match message.WhichOneof("message"):
                case "register":
                    # The server answers before it lists the worker, and reads this ping only after.
                    await self._send(wire.WorkerMessage(ping=wire.WorkerPing()))
                case "pong":
                    registered()
                case "availability":
                    await self._accept(message.availability.job.id)
                case "assignment":
                    self._start(message.assignment)
                case "termination":
                    self._cancel(message.termination.job_id)

    async def close(self) -> None:
        for job_id in self._jobs:
            self._cancel(job_id)
        try:
            await asyncio.gather(*self._jobs.values(), return_exceptions=True)
        finally:
            await self._connection.close()

    async def _accept(self, job_id: str) -> None:
        answer = wire.AvailabilityResponse(job_id=job_id, available=True, participant_identity=f"agent-{job_id}")
        await self._send(wire.WorkerMessage(availability=answer))

    def _start(self, assignment: wire.JobAssignment) -> None:
        job_id = assignment.job.id
        job = Job(assignment.url or self._url, assignment.token, assignment.job.metadata)
        self._jobs[job_id] = asyncio.create_task(self._run(job_id, job))
        self._jobs[job_id].add_done_callback(lambda _: self._jobs.pop(job_id))

    def _cancel(self, job_id: str) -> None:
        task = self._jobs.get(job_id)
        if task and not task.cancelling():  # a second cancellation would cut its clean-up short
            task.cancel()

    async def _run(self, job_id: str, job: Job) -> None:
        await self._report(job_id, wire.JS_RUNNING)
        try:
            await self._run_job(job)
        except Exception as error:
            logger.exception("Job %s failed.", job_id)
            await self._report(job_id, wire.JS_FAILED, repr(error))
        else:
            await self._report(job_id, wire.JS_SUCCESS)

    async def _report(self, job_id: str, status: wire.JobStatus, error: str = "") -> None:
        update = wire.UpdateJobStatus(job_id=job_id, status=status, error=error)
        with suppress(ConnectionClosed):  # `serve` raises it
            await self._send(wire.WorkerMessage(update_job=update))

    async def _send(self, message: wire.WorkerMessage) -> None:
        await self._connection.send(message.SerializeToString())
