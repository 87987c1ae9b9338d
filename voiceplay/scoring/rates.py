"""Pass rates. A call with no verdict is counted apart: it is neither a pass nor the agent's failure."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import comb, sqrt
from statistics import NormalDist, fmean

from voiceplay.scoring.results import CallResult, PassRate

_Z = NormalDist().inv_cdf(0.975)
_KS = (*range(1, 11), 20, 50, 100, 200, 500, 1000)


def scenario_name(call: CallResult) -> str:
    return call.scenario or call.title


def by_scenario(calls: Iterable[CallResult]) -> dict[str, list[CallResult]]:
    groups: dict[str, list[CallResult]] = {}
    for call in calls:
        groups.setdefault(scenario_name(call), []).append(call)
    return groups


def agent_versions(calls: Iterable[CallResult]) -> list[str]:
    return list(dict.fromkeys(filter(None, (call.provenance.agent_version for call in calls))))


def pass_rates(calls: Sequence[CallResult]) -> tuple[PassRate, dict[str, PassRate]]:
    """The run's rate, and each scenario's."""
    counts = {name: Counter[str](call.verdict for call in own) for name, own in by_scenario(calls).items()}
    return _rate(list(counts.values())), {name: _rate([count]) for name, count in counts.items()}


def wilson(passed: float, total: float) -> tuple[float, float]:
    """The 95% score interval."""
    centre, reach = passed + _Z**2 / 2, _Z * sqrt(passed * (total - passed) / total + _Z**2 / 4)
    return max(0.0, (centre - reach) / (total + _Z**2)), min(1.0, (centre + reach) / (total + _Z**2))


def _rate(scenarios: Sequence[Counter[str]]) -> PassRate:
    count = sum(scenarios, Counter[str]())
    rate = PassRate(
        passed=count["pass"], failed=count["fail"], inconclusive=count["inconclusive"], rate=None, low=None, high=None
    )
    if total := rate.passed + rate.failed:
        rate.rate, rate.low, rate.high = (round(x, 4) for x in (rate.passed / total, *wilson(rate.passed, total)))
        decided = [(one["pass"], n) for one in scenarios if (n := one["pass"] + one["fail"])]
        # Every k averages over the same scenarios, or pass^k could rise with k.
        most = min(n for _, n in decided)
        ks = [*(k for k in _KS if k < most), most]
        rate.pass_k = {k: round(fmean(comb(c, k) / comb(n, k) for c, n in decided), 4) for k in ks}
    return rate
