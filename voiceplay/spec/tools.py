"""Mock tools: what voiceplay answers when the agent calls one."""

from typing import Self

from voiceplay.spec.model import Model, Words


class MockTool(Model):
    name: Words

    def public(self) -> Self:
        """Without the parts that can hold a secret."""
        return self


MockTools = list[MockTool]
