"""The grammar of a limit, and how a metric is held to it."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voiceplay.analysis.results import Analysis, Metric
from voiceplay.scoring.thresholds import check_threshold
from voiceplay.spec.model import MisplacedError
from voiceplay.spec.thresholds import METRICS, PER_TURN_METRICS, Threshold, parse_threshold

seeded = settings(derandomize=True, deadline=None, database=None)


def held_to(name, rule, metric):
    analysis = Analysis(duration_ms=0, utterances=[], metrics={name: metric}, tools=None, transcribed=False)
    return check_threshold(parse_threshold(name, rule), analysis)


@pytest.mark.parametrize(
    ("metric", "rule", "meaning"),
    [
        ("response_ms", "p95<500", "p95 < 500"),
        ("response_ms", " P95  <=  1500 ms", "p95 <= 1500"),
        ("response_ms", "max ≤ 1.1 s", "max <= 1100"),
        ("hearing_wer", "< 15%", "value < 0.15"),
        ("agent_speaking_pct", "value >= 35%", "value >= 35"),
        ("response_rate", "== 100%", "value == 1"),
    ],
)
def test_a_limit_is_read_as_people_write_it(metric, rule, meaning):
    assert str(parse_threshold(metric, rule)) == f"{metric} {meaning}"


@pytest.mark.parametrize(
    ("metric", "rule", "problem"),
    [
        ("respons_ms", "p95 < 1", "Did you mean 'response_ms'"),
        ("response_ms", "< 1500", "a value for each turn"),
        ("response_ms", "p95 < 1,500", "cannot read"),
        ("response_ms", "p95 < 5%", "not measured in %"),
        ("response_ms", "count > 5 s", "not measured in s"),
        ("hearing_wer", "p95 < 0.1", "one value a call"),
        ("takeover_rate", "< 20", "from 0 to 1"),
    ],
)
def test_a_limit_that_could_be_misread_is_refused(metric, rule, problem):
    with pytest.raises(MisplacedError, match=problem):
        parse_threshold(metric, rule)


@seeded
@given(
    st.builds(
        Threshold,
        st.sampled_from(PER_TURN_METRICS),
        st.sampled_from(["p5", "p50", "p100", "median", "mean", "min", "max", "count"]),
        st.sampled_from(["<", "<=", ">", ">=", "=="]),
        st.integers(-(10**9), 10**9).map(lambda hundredths: hundredths / 100),
    )
)
def test_a_limit_reads_back_from_its_name(threshold):
    assert parse_threshold(*str(threshold).split(" ", 1)) == threshold


@seeded
@given(st.sampled_from(METRICS), st.text() | st.text("p95<>=. ms%-"))
def test_any_text_is_a_limit_or_a_clear_error(metric, rule):
    with suppress(MisplacedError):
        parse_threshold(metric, rule)


@pytest.mark.parametrize(
    ("rule", "metric", "status", "reason"),
    [
        ("p95 < 1500", Metric(values=[702.1, 1811.0]), "fail", "p95 is 1756 ms over 2 turns"),
        ("max < 500", Metric(values=[499.6]), "pass", "max is 499.6 ms over 1 turn"),
        ("max < 500", Metric(values=[500]), "fail", "max is 500 ms"),
        ("max < 500", Metric(values=[100], unanswered=2), "pass", "2 more unanswered"),
        ("max < 500", Metric(values=[100], did_not_stop=1), "fail", "did not stop"),
        ("max < 500", Metric(values=[], unmeasured="no turns"), "unmeasured", "no turns"),
        ("max < 500", Metric(values=[100], voided=[900]), "error", "voided"),
        ("count >= 2", Metric(values=[100], voided=[900]), "pass", "the count is 2"),
        ("count >= 1", Metric(values=[], unmeasured="no reply", unanswered=3), "fail", "the count is 0"),
        ("count >= 1", Metric(values=[], unmeasured="no transcripts"), "unmeasured", "no transcripts"),
    ],
)
def test_a_check_gives_its_status_and_the_figure(rule, metric, status, reason):
    check = held_to("response_ms", rule, metric)
    assert check.status == status
    assert reason in check.reason


def test_a_value_of_zero_is_a_measurement():
    assert held_to("hearing_wer", "< 0.1", Metric(value=0)).status == "pass"
