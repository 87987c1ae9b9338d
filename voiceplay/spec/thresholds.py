"""The metrics that a scenario can set limits on, and the grammar of a limit: `p95 < 1500`."""

import operator
import re
from dataclasses import dataclass

from voiceplay.spec.model import MisplacedError, suggest

PER_TURN_METRICS = (
    "response_ms",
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
    "frame_lateness_ms",
)
METRICS = PER_TURN_METRICS + PER_CALL_METRICS

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}
_GRAMMAR = re.compile(r"([a-z]\w*)? ?(<=|>=|==|<|>) ?(-?(?:\d+\.?\d*|\.\d+)) ?(ms|%)?")
_STATISTIC = re.compile(r"p\d\d?|median|mean|min|max|count")


@dataclass(frozen=True)
class Threshold:
    metric: str
    statistic: str
    comparison: str
    limit: float

    def __str__(self) -> str:
        return f"{self.metric} {self.statistic} {self.comparison} {self.limit:g}"

    def allows(self, figure: float) -> bool:
        return bool(_COMPARISONS[self.comparison](figure, self.limit))


def parse_threshold(metric: str, rule: str) -> Threshold:
    if metric not in METRICS:
        raise MisplacedError(f"unknown metric '{metric}'. {suggest(metric, METRICS)}", metric)
    per_turn = metric in PER_TURN_METRICS
    example = "p95 < 1500" if per_turn else "value < 0.15"
    parts = _GRAMMAR.fullmatch(" ".join(rule.lower().split()))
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
    if (unit == "ms" and not metric.endswith("_ms")) or (unit == "%" and metric.endswith(("_ms", "_s"))):
        raise MisplacedError(f"{metric} is not measured in {unit}. Leave the unit out.", metric)
    if unit == "%" and not metric.endswith("_pct"):
        limit /= 100
    return Threshold(metric, statistic, comparison, limit)
