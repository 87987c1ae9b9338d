"""Turns chat messages, and files of them, into the events of a call that has no audio."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from voiceplay.errors import InputError
from voiceplay.ingest.files import json_lines, parse_json, read_whole
from voiceplay.record.events import Event, Speaker, ToolCall, Wrote

SUFFIXES = (".json", ".jsonl", ".txt")

_SPEAKERS: dict[str, Speaker] = {
    "user": "caller",
    "caller": "caller",
    "customer": "caller",
    "human": "caller",
    "assistant": "agent",
    "agent": "agent",
    "bot": "agent",
    "ai": "agent",
}
_INSTRUCTIONS = ("system", "developer")
_TIME = r"[\[(]?\d+:[\d:.,]+[\])]?"
_LABEL = re.compile(rf"(\s*)(?:{_TIME}[\s-]*)?\**([^\W\d]\w*(?: \w+)?)\**\s*(?:{_TIME}\s*)?:(?!//)\**(.*)")
_SHAPE = 'Write each message as {"role": "user" or "assistant", "content": "..."}.'


@dataclass(frozen=True)
class Transcript:
    id: str
    events: list[Event]
    goal: str | None = None
    policy: str | None = None


def events_of(messages: Any, where: str = "messages") -> list[Event]:
    """Each event's `at_ms` is its position. `where` places an error."""
    if not isinstance(messages, list):
        raise InputError(f"{where}: expected a list of messages.", _SHAPE)
    events: list[Event] = []
    waiting: list[tuple[Any, ToolCall]] = []
    for number, given in enumerate(messages, 1):
        place = f"{where}: message {number}"
        message = _fields(given, place)
        role = str(message.get("role") or message.get("speaker") or "").strip().lower()
        content = message.get("content", message.get("text", message.get("message")))
        if role in _SPEAKERS:
            if not message.keys() & {"content", "text", "message", "tool_calls", "function_call"}:
                raise InputError(f"{place} has no `content`.", _SHAPE)
            if text := _text(content, place).strip():
                events.append(Wrote(at_ms=len(events), speaker=_SPEAKERS[role], text=text))
            for asked in _tool_calls(message, place):
                events.append(started := _started(asked, len(events), place))
                waiting.append((asked.get("id"), started))
        elif role in ("tool", "function"):
            if not (call := _answered(message, waiting)):
                events.append(call := _started(message, len(events), place))
            failed = _value(message.get("is_error")) is True or message.get("status") == "error"
            result = _value(_text(content, place) if _are_parts(content) else content)
            events.append(ToolCall(at_ms=len(events), id=call.id, result=result, status="error" if failed else "done"))
        elif role not in _INSTRUCTIONS:
            raise InputError(f"{place} has " + (f"the unknown role '{role[:40]}'." if role else "no role."), _SHAPE)
    return events


def transcript_of(call: Any, name: str, where: str) -> Transcript:
    """From a list of messages, or an object that has `messages`."""
    fields = _fields(call, where) if isinstance(call, dict) else {"messages": call}
    if "messages" not in fields:
        raise InputError(f"{where}: there is no `messages`.", "Give a list of messages, or an object that has one.")
    events = events_of(fields["messages"], where)
    if not any(isinstance(event, Wrote) for event in events):
        raise InputError(f"{where}: nobody says anything.", "Check that it is a transcript.")
    goal, policy = (_text(fields.get(key), f"{where}: {key}").strip() or None for key in ("goal", "policy"))
    return Transcript(name if fields.get("id") in (None, "") else _whole(str(fields["id"])), events, goal, policy)


def read_transcripts(path: Path) -> list[Transcript]:
    suffix, name = path.suffix.lower(), _whole(path.stem)
    if suffix not in SUFFIXES:
        raise InputError(f"{path}: this is not a transcript.", f"Use one of: {', '.join(SUFFIXES)}.")
    text = read_whole(path)
    if suffix == ".txt":
        return [transcript_of(_labelled_lines(text, path), name, str(path))]
    if suffix == ".jsonl":
        items = list(json_lines(text, path))
    elif isinstance(data := parse_json(text, path), list):
        items = [(f"{path}: call {number}", item) for number, item in enumerate(data, 1)]
    else:
        items = [(str(path), data)]
    if not items or _is_a_message(items[0][1]):
        return [transcript_of([item for _, item in items], name, str(path))]
    return [
        transcript_of(item, f"{name}-{number}" if len(items) > 1 else name, where)
        for number, (where, item) in enumerate(items, 1)
    ]


def _is_a_message(item: Any) -> bool:
    keys = _fields(item, "").keys() if isinstance(item, dict) else set()
    return "messages" not in keys and bool(keys & {"role", "speaker", "content"})


def _labelled_lines(text: str, path: Path) -> list[dict[str, str]]:
    """Whatever comes before the first speaker is a heading. A line with no label continues the turn."""
    messages: list[dict[str, str]] = []
    for number, line in enumerate(text.split("\n"), 1):
        indent, label, words = match.groups() if (match := _LABEL.match(line)) else ("", "", "")
        if label.lower() in (*_SPEAKERS, *_INSTRUCTIONS):
            messages.append({"role": label, "content": words.strip()})
        elif messages and label and not indent:
            raise InputError(
                f"{path}:{number}: '{label}' is not a known speaker.",
                "Write `Caller:` or `Agent:`, or indent the line if it continues the turn above.",
            )
        elif messages:
            messages[-1]["content"] += f" {line.strip()}".rstrip()
    if not messages:
        raise InputError(f"{path}: no line names its speaker.", "Start each turn with `Caller:` or `Agent:`.")
    return messages


def _tool_calls(message: dict[str, Any], place: str) -> Iterator[dict[str, Any]]:
    calls = message.get("tool_calls") or message.get("function_call") or []
    for call in calls if isinstance(calls, list) else [calls]:
        fields = _fields(call, place)
        yield fields | _fields(fields.get("function") or {}, place)


def _started(call: dict[str, Any], position: int, place: str) -> ToolCall:
    """The id is our own, because some logs use one id for several calls."""
    if not call.get("name"):
        raise InputError(f"{place} has a tool call with no name.", "Give it a `name`, or its call's `tool_call_id`.")
    arguments = _value(call.get("arguments", call.get("args")) or {})
    return ToolCall(
        at_ms=position, id=f"tool-{position}", name=_whole(str(call["name"])), arguments=arguments, status="running"
    )


def _answered(reply: dict[str, Any], waiting: list[tuple[Any, ToolCall]]) -> ToolCall | None:
    """Takes the call that a reply belongs to out of `waiting`."""
    wanted = reply.get("tool_call_id")
    for place, (given, call) in enumerate(waiting):
        if (given == wanted or not (given and wanted)) and reply.get("name") in (None, "", call.name):
            return waiting.pop(place)[1]
    return None


def _fields(item: Any, place: str) -> dict[str, Any]:
    if not isinstance(item, dict):
        raise InputError(f"{place} is not an object.", _SHAPE)
    return {key.strip().lower(): value for key, value in item.items()}


def _are_parts(content: Any) -> bool:
    parts = content if isinstance(content, list) else []
    return bool(parts) and all(isinstance(part, dict) and part.keys() == {"type", "text"} for part in parts)


def _text(content: Any, place: str) -> str:
    if isinstance(content, list):
        return " ".join(filter(None, (_text(part, place) for part in content)))
    if not isinstance(content, dict):
        return "" if content is None else _whole(str(content))
    kind, words = str(content.get("type", "")), content.get("text", content.get("transcript", content.get("refusal")))
    if words is None and not re.search("image|file|thinking|reasoning", kind):
        # To skip speech or a tool call would let a check pass without evidence.
        raise InputError(f"{place} has a part with no text" + (f", of type '{kind[:40]}'." if kind else "."), _SHAPE)
    return "" if kind in ("thinking", "reasoning") else _text(words, place)


def _value(written: Any) -> Any:
    """Arguments and results are usually JSON inside a string."""
    try:
        written = json.loads(written, parse_constant=str) if isinstance(written, str) else written
    except (ValueError, RecursionError):
        return _whole(written)
    return json.loads(_whole(json.dumps(written, ensure_ascii=False)))


def _whole(text: str) -> str:
    """A log that was cut inside an emoji leaves half of it, which cannot be written down."""
    return text.encode(errors="replace").decode()
