"""Turns a judge's settings into a judge. Each kind is imported only when it is used."""

from voiceplay.judges.protocol import Judge
from voiceplay.spec.pipeline import JudgeModel


def prepare_judge(settings: JudgeModel) -> None:
    """Fetch the model or check the key now, so that a mistake shows before any call is placed."""
    if settings.provider == "openai":
        new_judge(settings)
    else:
        from voiceplay.judges.embedded import fetch_judge

        fetch_judge(settings.model)


def new_judge(settings: JudgeModel, device: str = "auto", *, repeat: int = 0) -> Judge:
    """Each `repeat` asks the model again, where the same one would be answered from the cache."""
    if settings.provider == "openai":
        from voiceplay.judges.hosted import HostedJudge

        return HostedJudge(settings, repeat)
    from voiceplay.judges.embedded import EmbeddedJudge

    return EmbeddedJudge(settings.model, device)
