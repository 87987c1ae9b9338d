"""Places a planned call: fetches what it needs, starts the models and the agent, and records."""

import asyncio
import os
from collections.abc import Callable
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from voiceplay.demo.faults import faults_of
from voiceplay.demo.launch import Destination, fetch_demo, running_demo
from voiceplay.lines.line import Emit, Line
from voiceplay.lines.livekit import LiveKitLine, server_from_environment
from voiceplay.lines.livekit_server import LiveKitServer
from voiceplay.lines.websocket import WebSocketLine
from voiceplay.live.call import place_call, prepare_caller
from voiceplay.models.loading import fetch_models, start_models
from voiceplay.processes import side_by_side
from voiceplay.record.events import Event
from voiceplay.record.secrets import Scrubber
from voiceplay.record.store import CallInfo, new_call, new_run
from voiceplay.runner.scoring import load_ahead
from voiceplay.spec.agent import Agent
from voiceplay.spec.settings import Plan


class PlannedCall:
    """Creating one checks the plan and downloads what is missing. `place` then needs no network but the line."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._agent = plan, plan.scenario.agent.resolved()
        kind = (self._agent.address or "").partition(":")[0]
        if kind == "demo":
            faults_of(self._agent.address or "")
        self._is_demo = kind == "demo"
        self._server = server_from_environment() if kind == "livekit" else None
        fetch_models(plan.settings.pipeline, plan.scenario.persona, thinks=not plan.scenario.script)
        self._demo_server = fetch_demo() if self._is_demo else None
        self.run: Path | None = None
        """The run's folder, once there is a record in it."""

    async def place(self, watch: Callable[[Event], None]) -> None:
        scenario, settings = self._plan.scenario, self._plan.settings
        async with AsyncExitStack() as stack:
            async with side_by_side() as group:
                starting = group.create_task(self._start_agent(stack))
                group.create_task(asyncio.to_thread(load_ahead, settings.pipeline))
                models = await start_models(stack, settings.pipeline, scenario.persona, thinks=not scenario.script)
                caller = await prepare_caller(scenario, models, settings.seed)
            destination = starting.result()
            agent = destination.reach(self._agent) if self._is_demo else self._agent
            services = (settings.pipeline.llm, settings.pipeline.tts, settings.pipeline.stt)
            keys = [os.environ.get(service.api_key_env or "", "") for service in services]
            scrub = Scrubber([*scenario.agent.secrets(), *keys])
            info = CallInfo(
                id=self._plan.id,
                started=datetime.now(UTC),
                seed=settings.seed,
                pipeline=settings.pipeline.public(),
                scenario=scenario.model_copy(update={"agent": scenario.agent.public()}),
            )
            self.run = new_run(settings.out)
            folder = new_call(self.run, CallInfo.model_validate(scrub(info.model_dump(mode="json", exclude_none=True))))
            await place_call(caller, partial(_new_line, agent, destination.server), folder, scrub, watch)

    async def _start_agent(self, stack: AsyncExitStack) -> Destination:
        if self._is_demo:
            return await stack.enter_async_context(running_demo(self._demo_server, self._agent.sample_rate))
        return Destination(self._agent.address or "", self._server)


def _new_line(agent: Agent, server: LiveKitServer | None, emit: Emit) -> Line:
    return LiveKitLine(agent, server, emit) if server else WebSocketLine(agent, emit)
