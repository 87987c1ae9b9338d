"""How well a judge's verdicts match known labels."""

from collections.abc import Sequence

from pydantic import BaseModel


class Agreement(BaseModel):
    """A figure that the data does not define is None."""

    total: int
    sure: int
    unsure: int
    correct: int
    false_passes: int
    false_fails: int
    accuracy: float | None
    """Over the calls on which the judge was sure, as is `kappa`."""
    kappa: float | None
    """Cohen's. None when labels and verdicts are all the same, so that chance alone would agree."""
    unsure_rate: float | None


def agreement(pairs: Sequence[tuple[bool, bool | None]]) -> Agreement:
    """Each pair is a label and the judge's verdict, which is None if it was unsure."""
    judged = [(label, verdict) for label, verdict in pairs if verdict is not None]
    sure = len(judged)
    false_passes, false_fails = judged.count((False, True)), judged.count((True, False))
    correct = sure - false_passes - false_fails
    labelled, passed = sum(label for label, _ in judged), sum(verdict for _, verdict in judged)
    by_chance = labelled * passed + (sure - labelled) * (sure - passed)
    return Agreement(
        total=len(pairs),
        sure=sure,
        unsure=len(pairs) - sure,
        correct=correct,
        false_passes=false_passes,
        false_fails=false_fails,
        accuracy=share(correct, sure),
        kappa=share(correct * sure - by_chance, sure * sure - by_chance),
        unsure_rate=share(len(pairs) - sure, len(pairs)),
    )


def share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
