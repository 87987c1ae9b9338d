"""Holds metrics to a scenario's limits."""

from voiceplay.analysis.readings import statistic
from voiceplay.analysis.results import Metric
from voiceplay.scoring.results import Check
from voiceplay.spec.thresholds import Threshold


def check_threshold(threshold: Threshold, metric: Metric) -> Check:
    name = str(threshold)
    if talked_on := metric.count("did_not_stop"):
        return Check(name=name, status="fail", reason=f"the agent did not stop for {counted(talked_on, 'barge-in')}")
    if threshold.statistic == "count" and (metric.values or metric.voided or metric.count("unanswered")):
        count = len(metric.values or []) + len(metric.voided)  # a slip of the clock voids a time, not the turn
        return Check(name=name, status="pass" if threshold.allows(count) else "fail", reason=f"the count is {count}")
    if metric.unmeasured:
        return Check(name=name, status="unmeasured", reason=metric.unmeasured)
    if metric.values is None:
        assert metric.value is not None
        passed = threshold.allows(metric.value)
        return Check(name=name, status="pass" if passed else "fail", reason=f"the value is {metric.value:g}")

    figure = statistic(metric.values, threshold.statistic)
    shown = figure if abs(figure - threshold.limit) < 1 else round(figure)
    reason = f"{threshold.statistic} is {shown:.10g} ms over {counted(len(metric.values), 'turn')}"
    if unanswered := metric.count("unanswered"):
        reason += f", with {unanswered} more unanswered"
    if not threshold.allows(figure):
        return Check(name=name, status="fail", reason=reason)
    if not threshold.allows(statistic(metric.values + metric.voided, threshold.statistic)):
        reason += f", but not with the {counted(len(metric.voided), 'reading')} that a slip of voiceplay's clock voided"
        return Check(name=name, status="unmeasured", reason=reason)
    return Check(name=name, status="pass", reason=reason)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
