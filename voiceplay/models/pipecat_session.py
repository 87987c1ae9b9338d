"""Builds a Pipecat service from a pipeline's settings, and runs it for one request at a time."""

import asyncio
import dataclasses
import inspect
import os
import pkgutil
import re
import textwrap
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from loguru import logger

from voiceplay.audio.samples import MODEL_RATE
from voiceplay.errors import InputError, ModelError, VoiceplayError
from voiceplay.spec.model import suggest
from voiceplay.spec.pipeline import SERVICES_OWN, CallerService

logger.disable("pipecat")  # before its import, which logs a banner. Its errors can quote a key.

from pipecat.frames.frames import ErrorFrame, Frame, StartFrame  # noqa: E402
from pipecat.pipeline.pipeline import Pipeline  # noqa: E402
from pipecat.pipeline.worker import PipelineParams, PipelineWorker  # noqa: E402
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor  # noqa: E402
from pipecat.services.llm_service import LLMService  # noqa: E402
from pipecat.services.stt_service import STTService  # noqa: E402
from pipecat.services.tts_service import TTSService  # noqa: E402
from pipecat.workers.runner import WorkerRunner  # noqa: E402

TIMEOUT_S = 20
SPEECH_RATE = 24_000
_BASES = {"TTS": TTSService, "STT": STTService, "LLM": LLMService}
_NO_KEY = "no-key-needed"


class Recipe:
    """Creating one imports the class and checks its options and variables, and reaches nothing."""

    def __init__(self, settings: CallerService, language: str | None = None) -> None:
        self.name, self._class = settings.provider.rpartition(".")[2], _service_class(settings)
        parameters = _parameters(self._class)
        fields = (
            {field.name for field in dataclasses.fields(self._class.Settings)}
            if hasattr(self._class, "Settings")
            else set()
        )
        variables = dict(settings.options_env)
        if variable := settings.api_key_env or (_usual_variable(settings) if "api_key" in parameters else None):
            variables.setdefault("api_key", variable)
        secrets = {option: self._value_of(variable) for option, variable in variables.items()}
        self._secrets = sorted(secrets.values(), key=len, reverse=True)
        named = {key: value for key in ("model", "voice", "base_url") if (value := getattr(settings, key, None))}
        given = {key: value for key, value in named.items() if value != SERVICES_OWN} | settings.options | secrets
        for option in given.keys() - fields - parameters:
            raise InputError(f"{self.name} has no option '{option}'.", suggest(option, fields | parameters))
        if "api_key" in parameters:  # or an OpenAI client would take OPENAI_API_KEY to another address
            given.setdefault("api_key", _NO_KEY)
        if language and "language" in fields:
            code, _, region = language.partition("_")
            given.setdefault("language", f"{code}-{region.upper()}" if region else code)
        self.fields = fields - given.keys()
        """The settings that the user left open."""
        self._settings = {key: value for key, value in given.items() if key in fields}
        self._arguments = {key: value for key, value in given.items() if key not in fields}
        self._takes_session = "aiohttp_session" in parameters

    async def build(self, stack: AsyncExitStack) -> Any:
        arguments = dict(self._arguments)
        if self._takes_session:
            import aiohttp

            arguments["aiohttp_session"] = await stack.enter_async_context(aiohttp.ClientSession())
        try:
            if self._settings:
                arguments["settings"] = self._class.Settings(**self._settings)
            return self._class(**arguments)
        except Exception as error:
            raise InputError(f"{self.name} refused its options: {self._safe(error)}.", "Check them.") from None

    def failure(self, cause: object) -> ModelError:
        return ModelError(f"{self.name} failed: {self._safe(cause)}.", "Check that it is up, and its options and key.")

    def _safe(self, cause: object) -> str:
        text = str(cause)
        if re.search(r"\b40[13]\b", text):
            return "the key was refused"  # the refusal quotes part of it
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return textwrap.shorten(re.sub(r"(?<=://)\S*@|\?\S+", "", text), 200, placeholder=" …").rstrip(".")

    def _value_of(self, variable: str) -> str:
        if not (value := os.environ.get(variable, "").strip()):
            raise InputError(f"{self.name} needs {variable}, which is not set.", "Set it, or use --pipeline local.")
        return value


def _service_class(settings: CallerService) -> Any:
    kind = type(settings).__name__.upper()
    try:
        found = pkgutil.resolve_name(":".join(settings.provider.rsplit(".", 1))) if settings.is_pipecat else None
    except Exception as error:  # a service whose SDK is missing raises a bare Exception
        extra = settings.provider.split(".")[2].replace("_", "-")
        raise InputError(f"Cannot load {settings.provider}: {error}.", f"Install pipecat-ai[{extra}].") from None
    if not (isinstance(found, type) and issubclass(found, _BASES[kind])) or inspect.isabstract(found):
        raise InputError(f"{settings.provider} is no Pipecat {kind} service.", "Name one, such as cartesia.")
    return found


def _parameters(service: type) -> set[str]:
    """With those of its bases, to which it passes the rest."""
    signatures = [
        inspect.signature(vars(base)["__init__"]) for base in service.__mro__[:-1] if "__init__" in vars(base)
    ]
    return {name for signature in signatures for name in signature.parameters} - {"self", "args", "kwargs", "settings"}


def _usual_variable(settings: CallerService) -> str | None:
    """A maker's usual key goes only to that maker's own address."""
    maker = settings.provider.split(".")[2]
    has_address = any(re.search("url|endpoint|server|host", key) for key in settings.options | settings.options_env)
    is_keyless = maker == "ollama" or settings.options_env
    return None if settings.base_url or has_address or is_keyless else f"{maker.upper()}_API_KEY"


class Session(FrameProcessor):
    """Stands after a running service, and holds what it sends."""

    def __init__(self, recipe: Recipe, service: Any) -> None:
        super().__init__(enable_direct_mode=True)
        self.service, self._recipe = service, recipe
        self.frames: asyncio.Queue[Frame] = asyncio.Queue()
        self.worker = PipelineWorker(
            Pipeline([service, self]),
            params=PipelineParams(audio_in_sample_rate=MODEL_RATE, audio_out_sample_rate=SPEECH_RATE),
            enable_rtvi=False,
            enable_turn_tracking=False,
            idle_timeout_secs=None,
            check_dangling_tasks=False,
        )
        service.add_event_handler("on_error", lambda _, error: self.frames.put_nowait(error))

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        self.frames.put_nowait(frame)
        await self.push_frame(frame, direction)

    async def receive(self, timeout_s: float = TIMEOUT_S) -> Frame:
        async with asyncio.timeout(timeout_s):
            frame = await self.frames.get()
        if isinstance(frame, ErrorFrame):
            raise self._recipe.failure(frame.error)
        return frame


class Sessions:
    """Calls at once get a service each. One that failed or was cut off is closed, since it may still be sending."""

    def __init__(self, recipe: Recipe, stack: AsyncExitStack) -> None:
        self.recipe, self._stack = recipe, stack
        self._idle: list[tuple[Session, AsyncExitStack]] = []

    @asynccontextmanager
    async def borrow(self) -> AsyncIterator[Session]:
        session, own = (
            self._idle.pop() if self._idle else (None, await self._stack.enter_async_context(AsyncExitStack()))
        )
        try:
            session = session or await self._start(own)
            while not session.frames.empty():
                session.frames.get_nowait()
            yield session
        except BaseException as error:
            await own.aclose()
            if isinstance(error, VoiceplayError) or not isinstance(error, Exception):
                raise
            raise self.recipe.failure(
                "it gave no answer in time" if isinstance(error, TimeoutError) else error
            ) from None
        self._idle.append((session, own))

    async def _start(self, stack: AsyncExitStack) -> Session:
        session = Session(self.recipe, await self.recipe.build(stack))
        runner = WorkerRunner(handle_sigint=False, check_dangling_tasks=False)
        await runner.add_workers(session.worker)
        running = asyncio.create_task(runner.run())
        stack.push_async_callback(asyncio.wait, [running])
        stack.push_async_callback(runner.cancel)
        while not isinstance(await session.receive(), StartFrame):
            pass
        return session
