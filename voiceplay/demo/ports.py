"""The demo agent's end of each line. In a room it publishes what a livekit-agents agent would."""

import asyncio
import json
import secrets
from contextlib import suppress
from typing import Any

from livekit import rtc
from livekit.protocol.agent_pb import agent_session as wire
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from voiceplay.audio.samples import Samples, from_pcm, to_pcm
from voiceplay.demo.desk import ToolUse
from voiceplay.lines.livekit import publish_microphone, send_frame
from voiceplay.lines.livekit_streams import FINAL, SEGMENT, SESSION_TOPIC, STATE, TRANSCRIPTION_TOPIC

_ROOM_RATE = 16_000


class SocketPort:
    def __init__(self, socket: ServerConnection, rate: int) -> None:
        self._socket, self.rate, self.frame = socket, rate, rate // 50

    async def open(self) -> None:
        await self._json(type="tools_visible")

    async def receive(self) -> Samples | None:
        with suppress(ConnectionClosed):
            return from_pcm(await self._socket.recv(decode=False))
        return None

    async def send(self, frame: Samples) -> None:
        if frame.any():
            with suppress(ConnectionClosed):
                await self._socket.send(to_pcm(frame))

    async def state(self, state: str) -> None:
        await self._json(type="state", state=state)

    async def heard(self, text: str, *, final: bool) -> None:
        await self._json(type="transcript", role="user", text=text, final=final)

    async def turn_taken(self, waited_s: float, thought_s: float, tools: list[ToolUse]) -> None:
        for tool in tools:
            await self._json(
                type="tool_call",
                id=secrets.token_hex(4),
                name=tool.name,
                arguments=tool.arguments,
                result=tool.result,
            )

    async def speaking(self, text: str) -> None:
        await self._json(type="transcript", role="assistant", text=text, final=True)

    async def spoke(self, *, interrupted: bool) -> None:
        if interrupted:
            await self._json(type="clear")

    async def _json(self, **message: Any) -> None:
        with suppress(ConnectionClosed):
            await self._socket.send(json.dumps(message))


class RoomPort:
    rate, frame = _ROOM_RATE, _ROOM_RATE // 100

    def __init__(self) -> None:
        self._room = rtc.Room()
        self._audio: asyncio.Queue[Samples | None] = asyncio.Queue()
        self._caller = ""
        self._segment = secrets.token_hex(4)
        self._stages = wire.MetricsReport()
        self._listening: asyncio.Task[None] | None = None
        self._room.on("track_subscribed", self._on_track)
        for event in ("participant_disconnected", "disconnected"):
            self._room.on(event, lambda _: self._audio.put_nowait(None))

    async def open(self, url: str, token: str) -> None:
        await self._room.connect(url, token)
        self._source = await publish_microphone(self._room, self.rate, "voice")

    async def close(self) -> None:
        if self._listening:
            self._listening.cancel()
        await self._room.disconnect()

    async def receive(self) -> Samples | None:
        return await self._audio.get()

    async def send(self, frame: Samples) -> None:
        await send_frame(self._source, frame)

    async def state(self, state: str) -> None:
        await self._room.local_participant.set_attributes({STATE: state})

    async def heard(self, text: str, *, final: bool) -> None:
        await self._text(text, self._segment, final, self._caller)
        if final:
            self._segment = secrets.token_hex(4)

    async def turn_taken(self, waited_s: float, thought_s: float, tools: list[ToolUse]) -> None:
        self._stages = wire.MetricsReport(llm_node_ttft=thought_s)
        await self._item(wire.ChatMessage(role=wire.USER, metrics=wire.MetricsReport(end_of_turn_delay=waited_s)))
        for tool in tools:
            call_id, event = secrets.token_hex(4), wire.AgentSessionEvent()
            executed = event.function_tools_executed
            executed.function_calls.add(call_id=call_id, name=tool.name, arguments=json.dumps(tool.arguments))
            executed.function_call_outputs.add(call_id=call_id, output=json.dumps(tool.result))
            await self._event(event)

    async def speaking(self, text: str) -> None:
        await self._text(text, secrets.token_hex(4), True, None)

    async def spoke(self, *, interrupted: bool) -> None:
        await self._item(wire.ChatMessage(role=wire.ASSISTANT, interrupted=interrupted, metrics=self._stages))

    def _on_track(self, track: rtc.Track, _: rtc.RemoteTrackPublication, participant: rtc.RemoteParticipant) -> None:
        if not self._listening and track.kind == rtc.TrackKind.KIND_AUDIO:
            self._caller = participant.identity
            self._listening = asyncio.create_task(self._listen(track))

    async def _listen(self, track: rtc.Track) -> None:
        async for event in rtc.AudioStream(track, sample_rate=self.rate):
            self._audio.put_nowait(from_pcm(event.frame.data))

    async def _text(self, text: str, segment: str, final: bool, sender: str | None) -> None:
        attributes = {SEGMENT: segment, FINAL: str(final).lower()}
        writer = await self._room.local_participant.stream_text(
            topic=TRANSCRIPTION_TOPIC, attributes=attributes, sender_identity=sender
        )
        await writer.write(text)
        await writer.aclose()

    async def _item(self, message: wire.ChatMessage) -> None:
        event = wire.AgentSessionEvent()
        event.conversation_item_added.item.message.CopyFrom(message)
        await self._event(event)

    async def _event(self, event: wire.AgentSessionEvent) -> None:
        writer = await self._room.local_participant.stream_bytes("event", topic=SESSION_TOPIC)
        await writer.write(wire.AgentSessionMessage(event=event).SerializeToString())
        await writer.aclose()
