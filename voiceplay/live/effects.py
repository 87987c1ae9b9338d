"""The processors that degrade the caller's audio."""

from pipecat.frames.frames import Frame

from voiceplay.audio.files import read_mono
from voiceplay.audio.noise import NoiseBed
from voiceplay.live.frames import Stage, Tick
from voiceplay.spec.channel import Channel, Noise


def noise_bed(noise: Noise, rate: int, speech_rms: float, seed: int) -> NoiseBed:
    return NoiseBed(read_mono(noise.clip, rate), rate, speech_rms, noise.snr_db, seed)


class NoiseMixer(Stage):
    """Adds to every tick, so the noise runs unbroken through pauses and barge-ins."""

    def __init__(self, bed: NoiseBed) -> None:
        super().__init__()
        self._bed = bed

    async def handle(self, frame: Frame) -> None:
        if isinstance(frame, Tick):
            frame.mix += self._bed.next(len(frame.mix))


class ChannelEffects(Stage):
    def __init__(self, channel: Channel, rate: int, seed: int) -> None:
        from voiceplay.audio.channel import Echo, PacketLoss, TelephoneCodec  # SciPy's filters load slowly

        super().__init__()
        delay = round(channel.echo_delay_ms * rate / 1000)
        self._echo = None if channel.echo_db is None else Echo(delay, channel.echo_db)
        self._codec = TelephoneCodec(rate) if channel.codec == "mulaw" else None
        self._loss = PacketLoss(rate, channel.packet_loss_pct, seed)

    async def handle(self, frame: Frame) -> None:
        if isinstance(frame, Tick):
            if self._echo:
                frame.mix += self._echo.next(frame.received.voice, len(frame.mix))
            frame.mix = self._loss(self._codec(frame.mix) if self._codec else frame.mix)
