"""Errors that reach the user: a cause, a fix and an exit code."""

from enum import IntEnum


class ExitCode(IntEnum):
    PASSED = 0
    FAILED = 1
    BAD_INPUT = 2
    NO_VERDICT = 3
    INTERRUPTED = 130


class VoiceplayError(Exception):
    """Something outside the agent went wrong, so there can be no verdict."""

    exit_code = ExitCode.NO_VERDICT

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}" if self.hint else self.message


class InputError(VoiceplayError):
    """A flag, file or setting is wrong."""

    exit_code = ExitCode.BAD_INPUT


class ModelError(VoiceplayError):
    """One of voiceplay's own models could not be fetched, loaded or used."""
