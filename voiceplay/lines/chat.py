"""Lines that carry text: what a call in text needs from one, and an OpenAI-compatible chat endpoint."""

import json
import re
from collections.abc import Callable
from typing import Any, Protocol
from urllib.parse import urlsplit

import aiohttp

from voiceplay.lines.line import DialError, Emit, decoded
from voiceplay.mocks.toolbox import Toolbox
from voiceplay.record.events import EndReason, ToolCall, Wrote
from voiceplay.spec.agent import CHAT_PREFIX, Agent, public_address

MAX_TOOL_ROUNDS = 8
MAX_REPLY_BYTES = 1_000_000
_OPENING = "A caller has just connected. Greet them."
_CHECK = "Check the address, and that the endpoint speaks OpenAI's chat completions."


class TextLine(Protocol):
    """It emits the agent's words and tools as they come, and raises `DialError` when the call cannot go on."""

    async def greeting(self) -> str:
        """Empty if the agent waits for the caller."""

    async def answer(self, text: str) -> str: ...

    async def close(self) -> None: ...


class ChatLine:
    def __init__(
        self, agent: Agent, toolbox: Toolbox | None, silence_s: float, emit: Emit, now_ms: Callable[[], float]
    ) -> None:
        self._agent, self._toolbox, self._silence_s, self._emit, self._now_ms = agent, toolbox, silence_s, emit, now_ms
        self._url = endpoint(agent.address or "")
        self._session = aiohttp.ClientSession(headers=agent.headers, timeout=aiohttp.ClientTimeout(total=silence_s))
        self._messages: list[dict[str, Any]] = []
        self._has_answered = False
        self._fields = {"model": "agent"} | (agent.metadata if isinstance(agent.metadata, dict) else {})
        if isinstance(agent.metadata, str) and agent.metadata:
            self._messages.append({"role": "system", "content": agent.metadata})
        if toolbox:
            self._fields["tools"] = toolbox.schemas()
            toolbox.record_to(emit, now_ms)

    async def greeting(self) -> str:
        return await self._exchange("system", _OPENING) if self._agent.speaks_first else ""

    async def answer(self, text: str) -> str:
        return await self._exchange("user", text)

    async def close(self) -> None:
        await self._session.close()

    async def _exchange(self, role: str, text: str) -> str:
        self._messages.append({"role": role, "content": text})
        said = []
        for _ in range(MAX_TOOL_ROUNDS + 1):
            words, calls = await self._complete()
            if words:
                said.append(words)
                self._emit(Wrote(at_ms=self._now_ms(), speaker="agent", text=words))
            if not (calls and self._toolbox):
                self._report(calls, awaited=not words)
                self._messages.append({"role": "assistant", "content": words})
                return " ".join(said)
            self._messages.append({"role": "assistant", "content": words or None, "tool_calls": calls})
            for call in calls:
                result = await self._toolbox.call(call["function"]["name"], call["function"].get("arguments"))
                content = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
                self._messages.append({"role": "tool", "tool_call_id": call.get("id"), "content": content})
        problem = f"The agent called tools over {MAX_TOOL_ROUNDS} times in a row, and never finished its reply."
        raise DialError(EndReason.SILENCE_LIMIT, problem, "")

    def _report(self, calls: list[Any], *, awaited: bool) -> None:
        """With words beside them, they are tools that the agent ran itself."""
        for number, call in enumerate(calls):
            name, arguments = call["function"]["name"], decoded(call["function"].get("arguments"))
            unique = f"{len(self._messages)}-{number}"
            status = "running" if awaited else "done"
            self._emit(ToolCall(at_ms=self._now_ms(), id=unique, name=name, arguments=arguments, status=status))
        if calls and awaited:
            problem = f"The agent waits for the result of its tool {calls[0]['function']['name']}."
            raise DialError(EndReason.TESTER_ERROR, problem, "Declare it under `tools` in the scenario.")

    async def _complete(self) -> tuple[str, list[Any]]:
        body = await self._post(self._fields | {"messages": self._messages, "stream": False})
        try:
            message = json.loads(body)["choices"][0]["message"]
            content, calls = message.get("content") or message.get("refusal") or "", message.get("tool_calls") or []
            words = content if isinstance(content, str) else " ".join(part.get("text", "") for part in content)
            if not all(isinstance(call["function"]["name"], str) for call in calls):
                raise TypeError
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise self._broken("answered with something other than a chat completion") from None
        self._has_answered = True
        return words.strip(), calls

    async def _post(self, request: dict[str, Any]) -> bytes:
        """No message quotes the HTTP library or the reply, since either can hold a secret."""
        try:
            async with self._session.post(self._url, json=request, allow_redirects=False) as response:
                body = bytearray()
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise self._broken("answered with over 1 MB")
        except TimeoutError:
            late = f"did not answer within {self._silence_s:g} s"
            if self._has_answered:
                raise DialError(EndReason.SILENCE_LIMIT, f"The agent {late}.", "") from None
            raise self._broken(late, hint="Check that it is running, or raise `limits.silence_s`.") from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise self._broken(f"could not be reached ({type(error).__name__})") from None
        if response.status in (401, 403):
            raise self._broken(f"answered {response.status}", EndReason.LOGIN_REFUSED, "Check the agent's `headers`.")
        if response.status == 429:
            raise self._broken("answered 429", EndReason.LINE_LOST, "Place fewer calls at once.")
        if response.status >= 300:
            raise self._broken(f"answered {response.status}")
        return bytes(body)

    def _broken(self, what: str, reason: EndReason | None = None, hint: str = _CHECK) -> DialError:
        if self._has_answered and not reason:
            return DialError(EndReason.AGENT_DISCONNECTED, f"In mid-call, the agent {what}.", "")
        return DialError(reason or EndReason.AGENT_UNREACHABLE, f"{public_address(self._url)} {what}.", hint)


def endpoint(address: str) -> str:
    """A bare host, or a base URL such as /v1, gets the rest of OpenAI's path."""
    url = urlsplit(address.removeprefix(CHAT_PREFIX))
    path = url.path.rstrip("/") or "/v1"
    return url._replace(path=f"{path}/chat/completions" if re.search(r"/(v\d\w*|openai)$", path) else url.path).geturl()
