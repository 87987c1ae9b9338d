"""Holds metrics to a scenario's limits."""

from voiceplay.analysis.readings import statistic
from voiceplay.analysis.results import Analysis, Metric
from voiceplay.scoring.results import Check, Status
from voiceplay.spec.thresholds import Threshold

HEARD_WITHIN_MS = 1000
"""A stall this soon after a barge-in began may be why the agent missed it."""


def check_threshold(threshold: Threshold, analysis: Analysis) -> Check:
    """A limit that only a slip of the clock left undecided is the tester's error."""
    metric = analysis.metrics[threshold.metric]
    status, reason = _held_to(threshold, metric)
    slipped = status == "unmeasured" and bool(metric.voided)
    return Check(
        name=str(threshold),
        kind="tester" if slipped else "threshold",
        status="error" if slipped else status,
        reason=reason,
        failed_at_ms=_first_breach_ms(threshold, analysis) if status == "fail" else None,
    )


def _first_breach_ms(threshold: Threshold, analysis: Analysis) -> float | None:
    """When the agent had first been too slow. Other metrics depend on how the whole call went."""
    breaches = []
    if threshold.metric == "response_ms" and threshold.statistic != "count":
        timed = (one for one in analysis.utterances if not one.timing_void)
        breaches = [u.start_ms for u in timed if u.response_ms is not None and not threshold.allows(u.response_ms)]
    elif threshold.metric == "stop_ms":
        landed = (one for one in analysis.overlaps if one.should == "stop" and one.outcome != "not_exercised")
        breaches = [o.at_ms + HEARD_WITHIN_MS for o in landed if o.stop_ms is None or not threshold.allows(o.stop_ms)]
    return min(breaches, default=None)


def _held_to(threshold: Threshold, metric: Metric) -> tuple[Status, str]:
    if talked_on := metric.count("did_not_stop"):
        return "fail", f"the agent did not stop for {counted(talked_on, 'barge-in')}"
    if threshold.statistic == "count" and (metric.values or metric.voided or metric.count("unanswered")):
        count = len(metric.values or []) + len(metric.voided)  # a slip of the clock voids a time, not the turn
        return "pass" if threshold.allows(count) else "fail", f"the count is {count}"
    if metric.unmeasured:
        return "unmeasured", metric.unmeasured
    if metric.values is None:
        assert metric.value is not None
        passed = threshold.allows(metric.value)
        return "pass" if passed else "fail", f"the value is {metric.value:g}"

    figure = statistic(metric.values, threshold.statistic)
    shown = figure if abs(figure - threshold.limit) < 1 else round(figure)
    reason = f"{threshold.statistic} is {shown:.10g} ms over {counted(len(metric.values), 'turn')}"
    if unanswered := metric.count("unanswered"):
        reason += f", with {unanswered} more unanswered"
    if not threshold.allows(figure):
        return "fail", reason
    if not threshold.allows(statistic(metric.values + metric.voided, threshold.statistic)):
        reason += f", but not with the {counted(len(metric.voided), 'reading')} that a slip of voiceplay's clock voided"
        return "unmeasured", reason
    if filler_only := metric.count("filler_only"):
        return "unmeasured", f"{reason}, but {counted(filler_only, 'turn')} got only a filler"
    return "pass", reason


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
