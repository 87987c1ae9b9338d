"""Mock tools as LiveKit RPC methods on the caller."""

from functools import partial

from livekit import rtc

from voiceplay.mocks.toolbox import Toolbox

MAX_PAYLOAD_BYTES = 15_360  # the most that every LiveKit SDK takes
_MAX_MESSAGE_BYTES = 256
_AHEAD_OF_DEADLINE_S = 0.05  # at the deadline the SDK cancels a handler, and its end would go unrecorded


def register_tools(participant: rtc.LocalParticipant, toolbox: Toolbox) -> None:
    for name in toolbox.names:
        participant.register_rpc_method(name, partial(_answer, toolbox, name))


async def _answer(toolbox: Toolbox, name: str, request: rtc.RpcInvocationData) -> str:
    timeout_s = request.response_timeout - _AHEAD_OF_DEADLINE_S
    answer = await toolbox.answer(name, request.payload, max_bytes=MAX_PAYLOAD_BYTES, timeout_s=timeout_s)
    body = answer.body.decode()
    if not answer.failed:
        return body
    message = str(answer.result.get("error", body)) if isinstance(answer.result, dict) else body
    short = message.encode(errors="replace")[:_MAX_MESSAGE_BYTES].decode(errors="ignore")
    raise rtc.RpcError(answer.status, short, body)
