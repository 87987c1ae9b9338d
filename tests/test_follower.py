import numpy as np
import pytest

from benchmarks.speech import active_rms, tts_clips
from voiceplay.audio.samples import MODEL_RATE, resample, silence
from voiceplay.models.follower import SpeechFollower
from voiceplay.models.vad import Silero


@pytest.mark.parametrize(("rate", "level"), [(16_000, 0.15), (16_000, 0.005), (8_000, 0.05), (48_000, 0.05)])
def test_a_lone_short_word_after_digital_silence_is_heard_on_time(rate, level):
    clips = [clip.samples * np.float32(level / active_rms(clip.samples)) for clip in tts_clips("cut")]
    words = [clip for clip in clips if len(clip) < 0.6 * MODEL_RATE]
    pause, parts, starts_ms = silence(2 * MODEL_RATE), [], []
    for sentence, word in zip([clip for clip in clips if len(clip) > MODEL_RATE], words, strict=False):
        parts += [sentence, pause]
        starts_ms.append(sum(map(len, parts)) * 1000 / MODEL_RATE)
        parts += [word, pause]
    stream, began = resample(np.concatenate(parts), MODEL_RATE, rate), []

    follower = SpeechFollower(Silero(), rate, began.append)
    phrases = [
        p for start in range(0, len(stream), rate // 50) for p in follower.feed(stream[start : start + rate // 50])
    ]

    assert starts_ms
    for start_ms in starts_ms:
        assert min(abs(at_ms - start_ms) for at_ms in began) < 30
        assert min(abs(phrase.start_ms - start_ms) for phrase in phrases) < 30
