"""What the voice evaluators find. These models are part of the JSON that users read."""

from pydantic import BaseModel


class VoiceScore(BaseModel):
    value: float | None = None
    method: str
    """`measured`, `signal proxy`, `text proxy`, or the name of the model that listened."""
    detail: str = ""


class Entity(BaseModel):
    """One fact's way through the call. None is a step that did not happen or could not be seen."""

    name: str
    value: str
    spoken: bool | None = None
    heard: bool | None = None
    tool_argument: bool | None = None
    read_back: bool | None = None
    detail: str = ""
    evidence: list[int] = []
    """Indexes into the call's utterances."""
