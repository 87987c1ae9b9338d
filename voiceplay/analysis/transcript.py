"""Puts words to the utterances, and measures the words."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean

from voiceplay.analysis.readings import single
from voiceplay.analysis.results import Metric, Utterance, Word
from voiceplay.analysis.turns import at, ms
from voiceplay.analysis.words import word_errors
from voiceplay.audio.samples import Samples
from voiceplay.models import whisper
from voiceplay.timeline import Span, gaps, intersection

_MARGIN = at(100)
_LONGEST = at(whisper.LONGEST_CLIP_S * 1000) - 2 * _MARGIN


@dataclass(frozen=True)
class Transcriber:
    model: Callable[[], whisper.Whisper]
    """Loads on first use, so that a call with no speech needs no model."""
    language: str = "en"

    def listen(self, utterance: Utterance, track: Samples, speech: Sequence[Span], *, timed: bool = True) -> str:
        """Whisper's text for the utterance, which is given its confidence and, if `timed`, its words."""
        texts, confidences = [], []
        for piece in _pieces(utterance, speech):
            clip = _with_margin(piece)
            hearing = self.model().transcribe(track[clip.start : clip.end], self.language, timed=timed)
            utterance.words += _placed(hearing.words, piece)
            if hearing.confidence is not None:
                texts.append(hearing.text)
                confidences.append(hearing.confidence)
        utterance.confidence = round(fmean(confidences), 3) if confidences else None
        return " ".join(texts)

    def align(self, utterance: Utterance, track: Samples, speech: Sequence[Span]) -> None:
        """Time the words that the utterance is known to hold."""
        piece, *more = _pieces(utterance, speech)
        if more:
            self.listen(utterance, track, speech)
        else:
            clip = _with_margin(piece)
            utterance.words = _placed(
                self.model().align(track[clip.start : clip.end], utterance.text, self.language), piece
            )


def error_rate(pairs: Sequence[tuple[str, str]], language: str, if_none: str) -> Metric:
    """Pooled over the call, so that it does not matter which turn a late transcript was put with."""
    if not pairs:
        return single(None, if_none)
    errors = word_errors(" | ".join(said for said, _ in pairs), " | ".join(heard for _, heard in pairs), language)
    return single(errors.rate, "", 3, **asdict(errors), turns_unheard=sum(not heard for said, heard in pairs if said))


def _pieces(utterance: Utterance, speech: Sequence[Span]) -> list[Span]:
    """The utterance in pieces that fit Whisper's window, cut at its longest pauses."""
    rest = Span(at(utterance.start_ms), at(utterance.end_ms))
    pieces = []
    while rest.length > _LONGEST:
        window = Span(rest.start + _LONGEST // 2, rest.start + _LONGEST)
        pause = max(
            intersection(gaps(speech), [window]),
            key=lambda gap: gap.length,
            default=Span(window.end, window.end),
        )
        pieces.append(Span(rest.start, pause.start))
        rest = Span(pause.end, rest.end)
    return [*pieces, rest]


def _with_margin(piece: Span) -> Span:
    return Span(max(piece.start - _MARGIN, 0), piece.end + _MARGIN)


def _placed(words: Sequence[whisper.Word], piece: Span) -> list[Word]:
    def position(seconds: float) -> float:
        return ms(min(max(_with_margin(piece).start + at(seconds * 1000), piece.start), piece.end))

    return [Word(text=word.text, start_ms=position(word.start_s), end_ms=position(word.end_s)) for word in words]
