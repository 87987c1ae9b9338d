"""Sums up a sweep's calls: figures with intervals for each cell, and the limits that were found."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev

from voiceplay.record.events import EndReason
from voiceplay.scoring.limit import Estimate, LimitSearch
from voiceplay.scoring.rates import pass_rates, wilson
from voiceplay.scoring.results import CallResult, Cell, Interval, Limit, Sweep
from voiceplay.spec.sweep import Design, Range

_UNITS = {"db": " dB", "ms": " ms", "s": " s", "pct": "%", "hz": " Hz", "kbps": " kbit/s"}


def sum_up(design: Design, calls: Sequence[CallResult]) -> Sweep:
    # One kind of WER for the whole sweep, or its cells could not be compared.
    heard = any(call.metrics["hearing_wer"].value is not None for call in calls)
    wer = "hearing_wer" if heard else "channel_wer"
    groups: dict[tuple[tuple[str, str], ...], list[CallResult]] = {}
    for call in calls:
        groups.setdefault(tuple(call.cell.items()), []).append(call)

    def order(cell: Cell) -> list[float]:
        given = design.vary
        return [given[key].index(value) if key in given else float(value) for key, value in cell.values.items()]

    cells = sorted((_cell(dict(values), own, wer) for values, own in groups.items()), key=order)
    limits = [_limit(design.limit, values, calls) for values in design.cells] if design.limit else []
    keys = [*design.vary, *([design.limit.key] if design.limit else [])]
    notes = list(dict.fromkeys(note for call in calls for note in call.caller_notes))
    return Sweep(keys=keys, wer_metric=wer, cells=cells, limits=limits, caller_notes=notes)


def _cell(values: dict[str, str], calls: Sequence[CallResult], wer: str) -> Cell:
    """A call with a tester's error tells nothing of the agent."""
    sound = [call for call in calls if not any(check.kind == "tester" for check in call.checks)]
    # An agent that publishes transcripts, and gave none in a call, heard nothing. Leaving that out would flatter it.
    deaf = [wer == "hearing_wer" and _went_unheard(call) for call in sound]
    wers = [1.0 if unheard else call.metrics[wer].value for call, unheard in zip(sound, deaf, strict=True)]
    steps = [
        (False if unheard else one.heard, one.tool_argument, one.read_back)
        for call, unheard in zip(sound, deaf, strict=True)
        for one in call.entities
        if one.spoken
    ]
    right = [False not in seen for seen in steps if seen != (None, None, None)]
    entities = None
    if right:
        low, high = wilson(sum(right), len(right))
        entities = Interval(value=round(fmean(right), 4), low=round(low, 4), high=round(high, 4), count=len(right))
    return Cell(
        values=values,
        calls=[call.id for call in calls],
        pass_rate=pass_rates(calls)[0],
        wer=mean_interval(wers),
        entity_accuracy=entities,
        response_ms=mean_interval([call.metrics["response_ms"].p50 for call in sound]),
    )


def _went_unheard(call: CallResult) -> bool:
    spoke = any(one.speaker == "caller" and one.said for one in call.utterances)
    return spoke and call.end_reason == EndReason.SILENCE_LIMIT and call.metrics["hearing_wer"].value is None


def mean_interval(readings: Sequence[float | None]) -> Interval | None:
    """Student's 95% interval, with one reading a call, since the turns of a call are not independent."""
    from scipy.special import stdtrit

    if not (known := [reading for reading in readings if reading is not None]):
        return None
    mean, count = fmean(known), len(known)
    if len(set(known)) == 1:
        return Interval(value=round(mean, 4), count=count)
    reach = float(stdtrit(count - 1, 0.975)) * stdev(known) / count**0.5
    return Interval(value=round(mean, 4), low=round(max(0, mean - reach), 4), high=round(mean + reach, 4), count=count)


def calls_of(values: Mapping[str, str], calls: Sequence[CallResult]) -> list[CallResult]:
    return [call for call in calls if values.items() <= call.cell.items()]


def search_after(span: Range, calls: Sequence[CallResult]) -> LimitSearch:
    search = LimitSearch(span.low, span.high, whole_numbers=span.whole_numbers)
    for call in calls:
        if call.verdict != "inconclusive":
            search.observe(float(call.cell[span.key]), call.verdict == "pass")
    return search


def _limit(span: Range, values: dict[str, str], calls: Sequence[CallResult]) -> Limit:
    own = calls_of(values, calls)
    search = search_after(span, own)
    found = search.estimate()
    failed = [check for call in own for check in call.checks if check.required and check.status == "fail"]
    cuts_in = span.key.endswith("pause_ms") and any(check.kind == "barge_in" for check in failed)
    return Limit(key=span.key, values=values, calls=search.calls, summary=_summary(span, found, cuts_in), **vars(found))


def _summary(span: Range, found: Estimate, cuts_in: bool) -> str:
    unit = _UNITS.get(span.key.rpartition("_")[2], "")
    whole = f"from {span.low:g} to {span.high:g}{unit}"
    if found.value is None:
        unsure = f"the calls do not show where the limit lies {whole}"
        return {"always_passes": f"passes {whole}", "always_fails": f"fails {whole}"}.get(found.finding, unsure)
    value, interval = f"{found.value:g}{unit}", f"({found.low:g} to {found.high:g})"
    if found.finding == "passes_above":
        return f"passes down to {value} {interval}"
    return f"cuts in after a {value} pause {interval}" if cuts_in else f"passes up to {value} {interval}"
