"""How many calls does `--find-limit` need, and is its interval honest? `python -m benchmarks.limits`.

The agents are simulated: each has a planted limit between -5 and 30 dB, and outcomes that are partly chance. Their
curves are normal ogives, and the search assumes logistic ones. The grid is read by the same estimator as the search.
"""

import argparse
import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist, fmean

import numpy as np

from voiceplay.scoring.limit import LimitSearch

LOW, HIGH, PRECISION, MAX_CALLS = -5, 30, 35 / 8, 30
GRID_STEPS_DB = (5, 2.5)


@dataclass(frozen=True)
class Kind:
    name: str
    spread_db: float
    fails_anyway: float


KINDS = (Kind("sharp", 0.5, 0), Kind("noisy", 1.5, 0.03), Kind("gradual", 3, 0.03), Kind("flaky", 1.5, 0.15))


def planted(kind: Kind, rng: random.Random) -> tuple[float, Callable[[float], bool]]:
    limit = rng.uniform(LOW + 4, HIGH - 4)
    passing = NormalDist(limit, kind.spread_db).cdf
    return limit, lambda snr_db: rng.random() < passing(snr_db) * (1 - kind.fails_anyway)


def searched(passes: Callable[[float], bool]) -> LimitSearch:
    search = LimitSearch(LOW, HIGH)
    for value in (HIGH, LOW):
        search.observe(value, passes(value))
    while search.calls < MAX_CALLS and not search.is_settled(PRECISION):
        (value,) = search.next_values(1)
        search.observe(value, passes(value))
    return search


def error(search: LimitSearch, limit: float) -> float:
    """With no answer, it is that of guessing the middle."""
    value = search.estimate().value
    return abs(((LOW + HIGH) / 2 if value is None else value) - limit)


def grid_calls(kind: Kind, step_db: float, wanted_db: float, trials: int, rng: random.Random) -> float:
    """The calls at which a grid's mean error falls to the search's, between whole rounds."""
    levels = np.arange(LOW, HIGH + 0.1, step_db)
    agents = [(*planted(kind, rng), LimitSearch(LOW, HIGH)) for _ in range(trials)]
    before = None
    for rounds in itertools.count(1):
        for (_, passes, search), level in itertools.product(agents, levels):
            search.observe(level, passes(level))
        now = fmean(error(search, limit) for limit, _, search in agents)
        if now <= wanted_db:
            return len(levels) * (rounds - ((wanted_db - now) / (before - now) if before else 0))
        if rounds * len(levels) > 150:
            break
        before = now
    return float("inf")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print("| Agent | Calls | Mean error, dB | Interval covers | Calls for the best grid | Share |")
    print("|---|--:|--:|--:|--:|--:|")
    for kind in KINDS:
        rng = random.Random(f"{args.seed} {kind.name}")
        calls, errors, covered = [], [], 0
        for _ in range(args.trials):
            limit, passes = planted(kind, rng)
            search = searched(passes)
            found = search.estimate()
            calls.append(search.calls)
            errors.append(error(search, limit))
            covered += found.value is not None and found.low <= limit <= found.high
        grid = min(grid_calls(kind, step, fmean(errors), args.trials // 2, rng) for step in GRID_STEPS_DB)
        figures = f"{fmean(calls):.1f} | {fmean(errors):.2f} | {covered / args.trials:.0%} | {grid:.0f}"
        print(f"| {kind.name} | {figures} | {fmean(calls) / grid:.2f} |", flush=True)


if __name__ == "__main__":
    main()
