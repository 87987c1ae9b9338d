"""The metrics that a scenario can set limits on, and the grammar of a limit: `p95 < 1500`."""

import operator
import re
from dataclasses import dataclass

from voiceplay.spec.model import MisplacedError, suggest

PER_TURN_METRICS = (
    "response_ms",
    "answer_ms",
    "filler_ms",
    "stop_ms",
    "ttft_ms",
    "final_transcript_ms",
    "first_token_ms",
    "local_ttft_ms",
    "caller_gap_ms",
)
PER_CALL_METRICS = (
    "line_ms",
    "join_ms",
    "stt_confidence",
    "hearing_wer",
    "speech_wer",
    "channel_wer",
    "agent_speaking_pct",
    "agent_words_per_s",
    "longest_silence_ms",
    "overlap_ms",
    "response_rate",
    "yield_rate",
    "selectivity",
    "takeover_rate",
    "interruptions_per_turn",
    "unplayed_words",
    "self_interruptions",
    "agent_repeats",
    "frame_lateness_ms",
)
METRICS = PER_TURN_METRICS + PER_CALL_METRICS
_SHARES = ("stt_confidence", "response_rate", "yield_rate", "selectivity", "takeover_rate")
_COUNTS = ("agent_words_per_s", "unplayed_words", "self_interruptions", "agent_repeats")

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}
_GRAMMAR = re.compile(r"([a-z]\w*)? ?(<=|>=|==|<|>) ?(-?(?:\d+\.?\d*|\.\d+)) ?(ms|s|%)?")
_STATISTIC = re.compile(r"p\d\d?|p100|median|mean|min|max|count")


@dataclass(frozen=True)
class Threshold:
    metric: str
    statistic: str
    comparison: str
    limit: float

    def __str__(self) -> str:
        limit = f"{self.limit:.9f}".rstrip("0").rstrip(".")
        return f"{self.metric} {self.statistic} {self.comparison} {limit}"

    def allows(self, figure: float) -> bool:
        return bool(_COMPARISONS[self.comparison](figure, self.limit))


def check_metric(metric: str) -> None:
    if metric not in METRICS:
        raise MisplacedError(f"unknown metric '{metric}'. {suggest(metric, METRICS)}", metric)


def parse_threshold(metric: str, rule: str) -> Threshold:
    check_metric(metric)
    per_turn = metric in PER_TURN_METRICS
    example = "p95 < 1500" if per_turn else "value < 0.15"
    parts = _GRAMMAR.fullmatch(" ".join(rule.lower().replace("≤", "<=").replace("≥", ">=").split()))
    if not parts:
        raise MisplacedError(f"cannot read '{rule}'. Write a limit such as `{example}`.", metric)
    statistic, comparison, limit, unit = parts[1] or "value", parts[2], float(parts[3]), parts[4]
    if per_turn and not _STATISTIC.fullmatch(statistic):
        raise MisplacedError(
            f"{metric} has a value for each turn. Start the limit with p50, p95, mean, min, max or count.",
            metric,
        )
    if not per_turn and statistic != "value":
        raise MisplacedError(f"{metric} has one value a call. Write a limit such as `{example}`.", metric)
    units = {"ms": 1, "s": 1000} if metric.endswith("_ms") else {"%": 1 if metric.endswith("_pct") else 0.01}
    if unit and (unit not in units or statistic == "count" or metric in _COUNTS):
        raise MisplacedError(f"{metric} {statistic} is not measured in {unit}. Leave the unit out.", metric)
    limit = round(limit * units.get(unit, 1), 9)
    if metric in _SHARES and limit > 1:
        raise MisplacedError(f"{metric} runs from 0 to 1. Write a limit such as 0.9 or 90%.", metric)
    return Threshold(metric, statistic, comparison, limit)
