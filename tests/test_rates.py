from itertools import combinations
from random import Random
from statistics import fmean

import pytest
from scipy.stats import binomtest

from tests.results import calls_of
from voiceplay.report.wording import percent
from voiceplay.scoring.rates import pass_rates, wilson


def test_the_interval_is_wilsons():
    random = Random(0)
    for total in (1, 2, 5, 40, 1000):
        for passed in (0, total, random.randint(0, total)):
            assert wilson(passed, total) == pytest.approx(binomtest(passed, total).proportion_ci(method="wilson"))


def test_pass_k_is_the_share_of_draws_in_which_every_call_passes():
    random = Random(1)
    for _ in range(20):
        suite = {name: random.choices("PPF", k=random.randint(1, 7)) for name in "abc"}
        whole, each = pass_rates([call for name, marks in suite.items() for call in calls_of(name, marks)])
        for name, marks in suite.items():
            drawn = {k: fmean("F" not in draw for draw in combinations(marks, k)) for k in range(1, len(marks) + 1)}
            assert each[name].pass_k == pytest.approx(drawn, abs=1e-4)
        shared = range(1, min(map(len, suite.values())) + 1)
        means = {k: fmean(rate.pass_k[k] for rate in each.values()) for k in shared}
        assert whole.pass_k == pytest.approx(means, abs=2e-4)


def test_a_call_with_no_verdict_is_counted_apart():
    whole, each = pass_rates([*calls_of("refund", "PPF?"), *calls_of("down", "??")])
    assert (whole.passed, whole.failed, whole.inconclusive, whole.rate) == (2, 1, 3, 0.6667)
    assert whole.pass_k == {1: 0.6667, 2: 0.3333, 3: 0}
    assert (each["down"].rate, each["down"].low, each["down"].pass_k) == (None, None, {})
    assert pass_rates([])[0].rate is None


def test_only_all_is_shown_as_100_percent():
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "1%", "50%", "99%", "100%"]
