"""Checks each entry of a scenario's `expect`."""

from voiceplay.analysis.results import Analysis
from voiceplay.analysis.words import contains
from voiceplay.scoring import tools
from voiceplay.scoring.results import Check, Status
from voiceplay.spec.expectations import Expectation, Says

NEEDS_A_JUDGE = "this needs a judge, and voiceplay has none yet"


def check_expectation(expected: Expectation, analysis: Analysis, language: str) -> Check:
    used, evidence = analysis.tools, list[int]()
    outcome: tuple[Status, str] = ("unmeasured", tools.UNSEEN)
    if expected.says:
        name = _describe(expected.says)
        outcome, evidence = _says(expected.says, analysis, language)
    elif expected.tool_called:
        name = f"tool_called {tools.describe(expected.tool_called)}"
        outcome = outcome if used is None else tools.called(expected.tool_called, used)
    elif expected.tool_not_called:
        name = f"tool_not_called {tools.describe(expected.tool_not_called)}"
        outcome = outcome if used is None else tools.not_called(expected.tool_not_called, used)
    elif expected.tool_order:
        name = f"tool_order {', '.join(expected.tool_order)}"
        outcome = outcome if used is None else tools.in_order(expected.tool_order, used)
    else:
        name = expected.criterion or (
            f"never: {expected.never}" if expected.never else f"sentiment {expected.sentiment}"
        )
        outcome = "unmeasured", NEEDS_A_JUDGE
    return Check(name=name, status=outcome[0], reason=outcome[1], required=expected.required, evidence=evidence)


def _describe(says: Says) -> str:
    parts = [" and ".join(says.all), " or ".join(says.any)]
    return f"{'' if says.speaker == 'agent' else 'caller '}says {', and '.join(filter(None, parts))}"


def _says(says: Says, analysis: Analysis, language: str) -> tuple[tuple[Status, str], list[int]]:
    """On the words in the audio. The agent's own text may not be what the caller heard."""
    if not analysis.transcribed:
        return ("unmeasured", "the audio was not transcribed"), []
    spoken = {index: u for index, u in enumerate(analysis.utterances) if u.speaker == says.speaker}
    found = {
        phrase: [index for index, utterance in spoken.items() if contains(utterance.text, phrase, language)]
        for phrase in says.all + says.any
    }
    missing = [f"'{phrase}'" for phrase in says.all if not found[phrase]]
    if says.any and not any(found[phrase] for phrase in says.any):
        missing.append(" or ".join(f"'{phrase}'" for phrase in says.any))
    if not missing:
        heard = ", ".join(f"'{phrase}'" for phrase, places in found.items() if places)
        return ("pass", f"heard {heard}"), sorted({places[0] for places in found.values() if places})
    only_written = [
        index
        for index, utterance in spoken.items()
        if any(contains(utterance.said or "", phrase, language) for phrase, places in found.items() if not places)
    ]
    note = ", though it is in the agent's own text" if only_written else ""
    return ("fail", f"never heard {', nor '.join(missing)}{note}"), only_written
