"""A few rules in place of a language model, so that the agent runs with nothing else installed."""

import json
import re

from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, APIConnectOptions, llm, utils

DIGIT_WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def order_number(text: str) -> str | None:
    """The first run of three digits or more, written as "1234", "1,234", "12-34" or "one two three four"."""
    for digit, word in enumerate(DIGIT_WORDS):
        text = re.sub(rf"\b{word}\b", str(digit), text, flags=re.IGNORECASE)
    found = re.search(r"\d(?:[\s,.-]*\d){2,}", text)
    return re.sub(r"\D", "", found[0]) if found else None


def next_move(history: llm.ChatContext) -> llm.ChoiceDelta:
    last = next(item for item in reversed(history.items) if item.type in ("message", "function_call_output"))
    if last.type == "function_call_output":
        return llm.ChoiceDelta(role="assistant", content=f"{last.output} Is there anything else?")
    heard = last.text_content or ""
    if number := order_number(heard):
        call = llm.FunctionToolCall(
            name="lookup_order", arguments=json.dumps({"id": number}), call_id=utils.shortuuid("call_")
        )
        return llm.ChoiceDelta(role="assistant", tool_calls=[call])
    if re.search(r"\b(thanks?|bye|goodbye|that's all|nothing else)\b", heard, re.IGNORECASE):
        return llm.ChoiceDelta(role="assistant", content="Thank you for calling. Goodbye.")
    return llm.ChoiceDelta(role="assistant", content="I can look up an order. What is the order number?")


class RuleLLM(llm.LLM):
    def chat(
        self,
        *,
        chat_ctx: llm.ChatContext,
        tools: list[llm.Tool] | None = None,
        conn_options: APIConnectOptions = DEFAULT_API_CONNECT_OPTIONS,
        **_: object,
    ) -> llm.LLMStream:
        return _RuleStream(self, chat_ctx=chat_ctx, tools=tools or [], conn_options=conn_options)


class _RuleStream(llm.LLMStream):
    async def _run(self) -> None:
        self._event_ch.send_nowait(llm.ChatChunk(id=utils.shortuuid(), delta=next_move(self.chat_ctx)))
