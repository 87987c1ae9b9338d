"""An order-status voice agent on local models. Run it with `python agent.py start`."""

import os

# Both are read when their library loads. The first keeps onnxruntime from reporting to Microsoft;
# the second saves the memory of a turn-detection model that this agent does not use.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("LIVEKIT_AGENTS_PRELOAD_LOCAL_INFERENCE", "0")

import logging
from functools import cache

from livekit.agents import (
    Agent,
    AgentServer,
    AgentSession,
    AudioConfig,
    BackgroundAudioPlayer,
    BuiltinAudioClip,
    JobContext,
    JobExecutorType,
    JobProcess,
    cli,
    function_tool,
    llm,
)
from livekit.plugins import silero
from rules import RuleLLM
from speech import PiperTTS, WhisperSTT, load_piper, load_whisper

try:
    from livekit.plugins import openai
except ImportError:
    openai = None

logger = logging.getLogger("order-agent")

GREETING = "Hello, this is the order desk. What is your order number?"
ORDERS = {
    "1234": "has shipped and will arrive on Friday",
    "5678": "is being packed and will ship tomorrow",
}


class OrderAgent(Agent):
    def __init__(self) -> None:
        super().__init__(
            instructions="You answer the phone at a shop's order desk. Ask for the order number, "
            "look it up, and tell the caller its status. Reply in one or two short spoken sentences."
        )

    async def on_enter(self) -> None:
        self.session.say(GREETING)

    @function_tool
    async def lookup_order(self, id: str) -> str:
        """Look up the status of an order.

        Args:
            id: The order number, as digits only.
        """
        spelled = " ".join(id)
        return f"Order {spelled} {ORDERS[id]}." if id in ORDERS else f"I cannot find order {spelled}."


def choose_llm() -> llm.LLM:
    base_url = os.environ.get("LLM_BASE_URL")
    if base_url and openai:
        return openai.LLM(
            base_url=base_url,
            model=os.environ.get("LLM_MODEL", "llama3.2"),
            api_key=os.environ.get("LLM_API_KEY", "unused"),
        )
    if base_url:
        logger.warning("LLM_BASE_URL is ignored, because livekit-plugins-openai is not installed")
    return RuleLLM()


@cache
def shared_models() -> dict[str, object]:
    if not os.environ.get("PIPER_VOICE"):
        raise RuntimeError("Set PIPER_VOICE to the path of a Piper voice's .onnx file.")
    return {
        "piper": load_piper(os.environ["PIPER_VOICE"]),
        "whisper": load_whisper(os.environ.get("WHISPER_MODEL", "base.en")),
    }


def prewarm(process: JobProcess) -> None:
    process.userdata.update(shared_models(), vad=silero.VAD.load())


server = AgentServer(
    setup_fnc=prewarm,
    job_executor_type=JobExecutorType.THREAD,  # calls share one copy of each model
    num_idle_processes=1,
    initialize_process_timeout=600,  # the first start may download Whisper
    load_fnc=lambda: 0.0,  # by default, a machine at 70% CPU takes no calls
    host="127.0.0.1",  # by default, the health check listens on every interface
    port=0,
)


async def answer(ctx: JobContext, agent: type[Agent] = OrderAgent) -> None:
    session = AgentSession(
        vad=ctx.proc.userdata["vad"],
        stt=WhisperSTT(ctx.proc.userdata["whisper"]),
        llm=choose_llm(),
        tts=PiperTTS(ctx.proc.userdata["piper"]),
        # The default detectors can stream the call's audio to LiveKit's hosted models.
        turn_handling={"turn_detection": "vad", "interruption": {"mode": "vad"}},
    )
    session.on("close", lambda _: ctx.shutdown())
    await session.start(agent(), room=ctx.room, record=False)

    if os.environ.get("BACKGROUND_AUDIO") == "1":
        background = BackgroundAudioPlayer(ambient_sound=AudioConfig(BuiltinAudioClip.OFFICE_AMBIENCE))
        await background.start(room=ctx.room, agent_session=session)
        ctx.add_shutdown_callback(background.aclose)


if __name__ == "__main__":
    server.rtc_session(answer)  # named by LIVEKIT_AGENT_NAME; without a name it joins every new room
    cli.run_app(server)
