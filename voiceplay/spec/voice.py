"""The voice evaluators that a scenario asks for, each with its range or pass mark."""

from typing import Self

from voiceplay.spec.model import Model


class VoiceChecks(Model):
    def public(self) -> Self:
        """Without the parts that can hold a secret."""
        return self
