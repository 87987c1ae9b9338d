"""How often `voiceplay compare` raises a false alarm, and how often it finds a planted regression, on simulated runs.

python -m benchmarks.compare [TRIALS]
"""

import sys
from collections import Counter
from dataclasses import dataclass, replace
from random import Random
from statistics import median

from voiceplay.analysis.results import Metric
from voiceplay.record.events import EndReason
from voiceplay.scoring.comparison import compare_runs
from voiceplay.scoring.results import CallResult, Check, JudgeResult, RunResult, verdict_of_calls, verdict_of_checks

CHECKS, TURNS = 3, 4


@dataclass(frozen=True)
class Agent:
    """Calls are independent: a shared seed makes no two alike, which is the hardest case for a paired test."""

    passes: float = 1.0
    first_passes: float | None = None
    """In the first scenario, if that differs."""
    response_ms: float = 900
    spread: float = 0.05
    """Of log response_ms, between calls and again between a call's turns. Also of the judge's score."""
    score: float = 0.75

    def run(self, scenarios: int, repeats: int, random: Random) -> RunResult:
        calls = [self._call(scenario, seed, random) for scenario in range(scenarios) for seed in range(repeats)]
        return RunResult(dir="", verdict=verdict_of_calls(calls), calls=calls)

    def _call(self, scenario: int, seed: int, random: Random) -> CallResult:
        passes = self.passes if scenario or self.first_passes is None else self.first_passes
        checks = [
            Check(name=f"check {n}", status="pass" if random.random() < passes ** (1 / CHECKS) else "fail", reason="")
            for n in range(CHECKS)
        ]
        pace = self.response_ms * random.lognormvariate(0, self.spread)
        turns = [pace * random.lognormvariate(0, self.spread) for _ in range(TURNS)]
        score = min(1, max(0, random.gauss(self.score, self.spread / 2)))
        return CallResult(
            id=f"{scenario}-{seed}",
            scenario=f"scenario {scenario}",
            title="",
            agent=None,
            verdict=verdict_of_checks(checks),
            end_reason=EndReason.CALLER_DONE,
            end_detail="",
            audio=None,
            checks=checks,
            seed=seed,
            duration_ms=0,
            utterances=[],
            metrics={
                "response_ms": Metric(values=turns, p50=median(turns), p95=max(turns)),
                "hearing_wer": Metric(value=abs(random.gauss(0, self.spread / 3))),
            },
            judges={"op": JudgeResult(status="pass", model="", score=score, min_score=0, rationale="")},
        )


STEADY, FLAKY, ERRATIC = Agent(), Agent(passes=0.9, spread=0.15), Agent(passes=0.6, spread=0.3)
SIZES = ((1, 5), (4, 3), (4, 10), (20, 5))
CASES = {
    "Steady, unchanged": (STEADY, STEADY),
    "Flaky, unchanged": (FLAKY, FLAKY),
    "Erratic, unchanged": (ERRATIC, ERRATIC),
    "Steady, one scenario breaks": (STEADY, replace(STEADY, first_passes=0)),
    "Flaky, one scenario breaks": (FLAKY, replace(FLAKY, first_passes=0)),
    "Flaky, pass rate falls to 60%": (FLAKY, replace(FLAKY, passes=0.6)),
    "Steady, 300 ms slower": (STEADY, replace(STEADY, response_ms=1200)),
    "Flaky, 300 ms slower": (FLAKY, replace(FLAKY, response_ms=1200)),
    "Flaky, score falls by 0.2": (FLAKY, replace(FLAKY, score=0.55)),
}


def simulate(case: str, scenarios: int, repeats: int, trials: int) -> dict[int, float]:
    """The share of trials that end in each exit code."""
    random = Random(f"{case} {scenarios} {repeats}")
    codes = Counter(
        compare_runs(*(agent.run(scenarios, repeats, random) for agent in CASES[case])).exit_code for _ in range(trials)
    )
    return {code: codes[code] / trials for code in (1, 3, 0)}


if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    print(f"Percent of {trials} trials that end in regression / too thin / no regression\n")
    print(f"| Scenarios x repeats | {' | '.join(f'{scenarios} x {repeats}' for scenarios, repeats in SIZES)} |")
    print("|---" * (len(SIZES) + 1) + "|")
    for case in CASES:
        cells = (" / ".join(f"{100 * x:.0f}" for x in simulate(case, *size, trials).values()) for size in SIZES)
        print(f"| {case} | {' | '.join(cells)} |", flush=True)
