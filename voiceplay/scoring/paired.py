"""Statistics of paired differences. A positive difference is a change for the worse."""

from math import sqrt

import numpy as np
from numpy.typing import NDArray

from voiceplay.scoring.rates import wilson

Numbers = NDArray[np.float64]

_EXACT_UP_TO = 14
_DRAWS, _AT_ONCE = 20_000, 1024
_TIE = 1e-9
# Five pairs that all move one way, the fewest that chance gives less than 5% of the time.
CLEAR_Z = sqrt(5)


def z_scores(differences: Numbers) -> Numbers:
    """For each column. It orders outcomes as McNemar's statistic does for flips, and as Student's t for measures."""
    scores: Numbers = differences.sum(axis=0) / np.maximum(np.linalg.norm(differences, axis=0), _TIE)
    return scores


def adjusted_p(differences: Numbers, least_sums: Numbers) -> Numbers:
    """One-sided p-values, adjusted for testing every column: Westfall and Young's max-T.

    A row is a pair of calls. If nothing changed, its two calls could as well be swapped, which negates the whole row.
    A column's p is the share of such swaps in which any column looks as bad as it does. A column counts, in the data
    and in a swap, only if its sum reaches its entry of `least_sums`. With one column of flips this is the sign test.
    """
    p = np.ones(differences.shape[1])
    z = z_scores(differences)
    counts = differences.sum(axis=0) >= np.maximum(least_sums - _TIE, _TIE)
    if not counts.any():
        return p
    # A column that clearly moved the other way raises no false alarm, and must not hide one that is true.
    rivals = (z > -CLEAR_Z + _TIE) & differences.any(axis=0)
    moved = differences[:, rivals]
    moved = moved[moved.any(axis=1)]
    norms, least = np.linalg.norm(moved, axis=0), least_sums[rivals] - _TIE
    signs = _swaps(len(moved))
    worst = []
    for start in range(0, len(signs), _AT_ONCE):
        sums = signs[start : start + _AT_ONCE] @ moved
        worst.append(np.where(sums >= least, sums / norms, 0).max(axis=1))
    p[counts] = 1 - np.searchsorted(np.sort(np.concatenate(worst)), z[counts] - _TIE) / len(signs)
    return p


def _swaps(pairs: int) -> NDArray[np.int8]:
    """Every way to swap, or a seeded sample. The first row swaps nothing, so no p is ever 0."""
    if pairs <= _EXACT_UP_TO:
        swapped = (np.arange(2**pairs)[:, None] >> np.arange(pairs) & 1).astype(np.int8)
    else:
        swapped = np.random.default_rng(0).integers(0, 2, (_DRAWS, pairs), dtype=np.int8)
        swapped[0] = 0
    return (1 - 2 * swapped).astype(np.int8)


def largest_drop(worse: float, better: float, pairs: float) -> float:
    """The top of the 95% interval of the fall in pass rate, from Wilson's interval of each kind of flip (MOVER)."""
    down, up = worse / pairs, better / pairs
    above, below = wilson(worse, pairs)[1] - down, up - wilson(better, pairs)[0]
    opposed = sqrt(down * up / ((1 - down) * (1 - up))) if down and up else 0
    return min(1.0, down - up + sqrt(above**2 + below**2 + 2 * opposed * above * below))
