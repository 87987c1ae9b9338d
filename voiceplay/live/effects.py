"""The processors that degrade the caller's audio."""

from collections.abc import Iterator

from numpy.random import default_rng
from pipecat.frames.frames import Frame

from voiceplay.audio.channel import (
    Dropouts,
    Echo,
    Effect,
    Microphone,
    Reverb,
    TelephoneBand,
    TelephoneCodec,
    late_packets,
    lost_packets,
)
from voiceplay.audio.codecs import Opus
from voiceplay.audio.files import read_mono
from voiceplay.audio.noise import NoiseBed
from voiceplay.live.frames import Stage, Tick
from voiceplay.spec.channel import Channel, Noise


def noise_bed(noise: Noise, rate: int, speech_rms: float, seed: int) -> NoiseBed:
    return NoiseBed(read_mono(noise.file_for(seed), rate), rate, speech_rms, noise.snr_db, seed)


class NoiseMixer(Stage):
    """Adds to every tick, so the noise runs unbroken through pauses and barge-ins."""

    def __init__(self, bed: NoiseBed) -> None:
        super().__init__()
        self._bed = bed

    async def handle(self, frame: Frame) -> None:
        if isinstance(frame, Tick):
            frame.mix += self._bed.next(len(frame.mix))


def _effects(channel: Channel, rate: int, seed: int) -> Iterator[Effect]:
    """Each draws its own random numbers, so that adding one leaves the others as they were."""
    if channel.reverb_ms:
        yield Reverb(rate, channel.reverb_ms, channel.reverb_db, default_rng([seed, 1]))
    if channel.gain_db or channel.clipping_db:
        yield Microphone(channel.gain_db, channel.clipping_db)
    if channel.codec == "mulaw" or channel.codec == "alaw":
        yield TelephoneCodec(rate, channel.codec)
    elif channel.band == "telephone":
        yield TelephoneBand(rate)
    if channel.codec == "opus":
        yield Opus(rate, channel.opus_kbps)
    if channel.packet_loss_pct:
        yield Dropouts(rate, lost_packets(channel.packet_loss_pct, channel.packet_burst_ms, default_rng(seed)))
    if channel.jitter_ms:
        yield Dropouts(rate, late_packets(channel.jitter_ms, channel.jitter_buffer_ms, default_rng([seed, 2])))


class ChannelEffects(Stage):
    def __init__(self, channel: Channel, rate: int, seed: int) -> None:
        super().__init__()
        channel.check_rate(rate)
        delay = round(channel.echo_delay_ms * rate / 1000)
        self._echo = None if channel.echo_db is None else Echo(delay, channel.echo_db)
        self._effects = list(_effects(channel, rate, seed))
        # The caller's edges come from the clean track. If it ran ahead, the codec's delay would count as the agent's.
        self._in_step = Echo(round(Opus.LOOK_AHEAD_MS * rate / 1000), 0) if channel.codec == "opus" else None

    async def handle(self, frame: Frame) -> None:
        if isinstance(frame, Tick):
            self.apply(frame)

    def apply(self, tick: Tick) -> None:
        if self._echo:
            tick.mix += self._echo.next(tick.received.voice, len(tick.mix))
        for effect in self._effects:
            tick.mix = effect(tick.mix)
        if self._in_step:
            tick.clean = self._in_step.next(tick.clean, len(tick.clean))
