"""Checks each entry of a scenario's `expect` that needs no judge."""

from voiceplay.analysis.results import Analysis
from voiceplay.scoring import tools
from voiceplay.scoring.results import Check
from voiceplay.scoring.wording import check_never_says, check_says
from voiceplay.spec.expectations import Expectation


def check_expectation(expected: Expectation, analysis: Analysis, language: str) -> Check:
    if expected.says:
        check = check_says(expected.says, analysis, language)
    elif expected.never_says:
        check = check_never_says(expected.never_says, analysis, language)
    else:
        check = _check_tools(expected, analysis)
    forbids = bool(expected.never_says or expected.tool_not_called)
    return check.model_copy(update={"required": expected.required, "irrevocable": forbids})


def _check_tools(expected: Expectation, analysis: Analysis) -> Check:
    used, failed_at_ms = analysis.tools or [], None
    if wanted := expected.tool_called:
        name, (status, reason) = f"tool_called {tools.describe(wanted)}", tools.called(wanted, used)
        failed_at_ms = tools.one_too_many_ms(wanted, wanted.max_calls, used)
    elif unwanted := expected.tool_not_called:
        name, (status, reason) = f"tool_not_called {tools.describe(unwanted)}", tools.not_called(unwanted, used)
        failed_at_ms = tools.one_too_many_ms(unwanted, 0, used)
    else:
        order = expected.tool_order or []
        name, (status, reason) = f"tool_order {', '.join(order)}", tools.in_order(order, used)
    if analysis.tools is None:
        status, reason = "unmeasured", tools.UNSEEN
    return Check(name=name, kind="tool", status=status, reason=reason, failed_at_ms=failed_at_ms)
