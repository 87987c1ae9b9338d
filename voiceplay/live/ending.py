"""The ways in which a call ends, whether it is spoken or written."""

from voiceplay.errors import VoiceplayError
from voiceplay.lines.line import DialError, Hangup
from voiceplay.record.events import EndReason

DEFAULT_TURNS = 20
INTERRUPTED = Hangup(EndReason.INTERRUPTED, "The call was interrupted.")
REPEATING = Hangup(EndReason.CALLER_REPEATING, "The caller said much the same thing three times.")


class CallOver(Exception):
    def __init__(self, hangup: Hangup) -> None:
        super().__init__(hangup.detail)
        self.hangup = hangup


def out_of_turns(limit: int) -> Hangup:
    return Hangup(EndReason.TURN_LIMIT, f"The caller reached the limit of {limit} turns.")


def out_of_time(limit_s: float) -> Hangup:
    return Hangup(EndReason.DURATION_LIMIT, f"The call reached the limit of {limit_s:g} s.")


def ending_of(error: Exception) -> Hangup:
    """Whatever the line did not report is voiceplay's own fault."""
    if isinstance(error, CallOver):
        return error.hangup
    if isinstance(error, DialError):
        return Hangup(error.reason, str(error))
    return Hangup(EndReason.TESTER_ERROR, str(error) if isinstance(error, VoiceplayError) else repr(error))
