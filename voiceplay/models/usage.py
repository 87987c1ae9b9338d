"""What a judge cost. Results import this, so it imports no client."""

from dataclasses import dataclass


@dataclass
class Usage:
    requests: int = 0
    cached: int = 0
    """Answers that came from the cache, and cost nothing."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
