"""What must hold of any call, whatever its scenario expects."""

from voiceplay.analysis.results import Analysis
from voiceplay.analysis.text import NO_AUDIO
from voiceplay.record.events import Ended, EndReason
from voiceplay.scoring.results import Check, Status
from voiceplay.scoring.thresholds import HEARD_WITHIN_MS, counted
from voiceplay.spec.scenario import Scenario

AGENT_FAULTS = (EndReason.AGENT_DISCONNECTED, EndReason.SILENCE_LIMIT)
LIMITS = (EndReason.TURN_LIMIT, EndReason.DURATION_LIMIT, EndReason.CALLER_REPEATING)
COMPLETE = (EndReason.CALLER_DONE, EndReason.AGENT_HUNG_UP, EndReason.RECORDING)


def is_cut_short(ending: Ended) -> bool:
    """Through no fault of the agent's."""
    return ending.reason not in (*AGENT_FAULTS, *LIMITS, *COMPLETE)


def ending_checks(ending: Ended, scenario: Scenario | None, analysis: Analysis) -> list[Check]:
    reason, detail = ending.reason, ending.detail or "the caller finished and hung up"
    if reason in AGENT_FAULTS:
        name = "the agent stays in the call and responds"
        return [Check(name=name, status="fail", reason=detail, failed_at_ms=ending.at_ms)]
    if is_cut_short(ending):
        ours = reason == EndReason.TESTER_ERROR
        name = "the call runs to its end"
        return [Check(name=name, kind="tester" if ours else "call", status="error", reason=detail)]
    checks = [_speaks(analysis)]
    if reason == EndReason.RECORDING and not any(one.speaker == "caller" for one in analysis.utterances):
        checks.append(Check(name="the caller speaks", status="unmeasured", reason="no speech on its channel"))
    if scenario and scenario.script and reason in LIMITS:
        checks.append(Check(name="the whole script is played", status="unmeasured", reason=detail))
    return checks


def _speaks(analysis: Analysis) -> Check:
    name = "the agent speaks"
    spoken = [utterance for utterance in analysis.utterances if utterance.speaker == "agent"]
    if not spoken:
        return Check(name=name, status="fail", reason="there is no speech in the agent's audio")
    if analysis.transcribed and not any(u.text and (u.confidence is None or u.confidence >= 0.3) for u in spoken):
        return Check(name=name, status="unmeasured", reason="no words could be made out in the agent's audio")
    return Check(name=name, status="pass", reason=counted(len(spoken), "utterance"))


def answers_every_turn(ending: Ended, analysis: Analysis) -> Check:
    name = "the agent answers every turn"
    rate, unanswered = analysis.metrics["response_rate"], analysis.metrics["response_ms"].count("unanswered")
    hung_up = ending.reason == EndReason.AGENT_HUNG_UP
    if hung_up and analysis.utterances and analysis.utterances[-1].speaker == "caller":
        return Check(name=name, status="fail", reason="the agent hung up without answering the last turn")
    if rate.unmeasured and rate.unmeasured != NO_AUDIO:  # in text, a turn with no reply ends the call
        return Check(name=name, status="unmeasured", reason=rate.unmeasured)
    if unanswered:
        return Check(name=name, status="fail", reason=f"{counted(unanswered, 'turn')} got no reply")
    return Check(name=name, status="pass", reason="each turn got a reply")


def barge_in_checks(scenario: Scenario, analysis: Analysis, *, in_text: bool) -> list[Check]:
    """An entry of `barge_in` says what the agent should do. A script's interruption only has to land."""
    landed = {overlap.probe: overlap for overlap in analysis.overlaps}
    planned = [
        (f"barge_in[{n}]", f"the agent should {plan.agent_should}") for n, plan in enumerate(scenario.barge_in, 1)
    ]
    planned += [
        (f"script[{n}]", "") for n, turn in enumerate(scenario.script, 1) if turn.interrupt_after_ms is not None
    ]
    checks = []
    for probe, expectation in planned:
        overlap = landed.get(probe)
        status: Status = "unmeasured"
        if not overlap:
            reason = NO_AUDIO if in_text else "not exercised: the agent never spoke for long enough in that turn"
        elif overlap.outcome == "not_exercised":
            reason = f"not exercised: {overlap.reason}"
        else:
            right = overlap.outcome == ("stopped" if overlap.should == "stop" else "talked_on")
            status, reason = "pass" if right or not expectation else "fail", overlap.reason
        checks.append(
            Check(
                name=f"{probe}: {expectation or 'the caller interrupts'}",
                kind="barge_in",
                status=status,
                reason=reason,
                failed_at_ms=overlap.at_ms + HEARD_WITHIN_MS if overlap and status == "fail" else None,
            )
        )
    return checks
