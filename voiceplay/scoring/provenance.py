"""Hashes of what a call tested, so that an edited test is never taken for a changed agent."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from voiceplay.record.store import CallInfo
from voiceplay.scoring.results import Provenance
from voiceplay.spec.scenario import Scenario

_LABELS = {"name": True, "tags": True, "enabled": True, "judges": {"__all__": {"rubric", "model"}}}
_AGENTS_OWN = {"agent": {"address", "version", "headers", "metadata", "tools_port", "paid", "text"}}


def provenance(info: CallInfo, scenario: Scenario | None, judge_models: Mapping[str, str]) -> Provenance:
    if not scenario:
        return Provenance()
    test = scenario.model_dump(exclude=_LABELS | _AGENTS_OWN, exclude_defaults=True)  # type: ignore[arg-type]
    pipeline = info.pipeline.model_dump(exclude={"judge", "device"}, exclude_defaults=True)
    return Provenance(
        agent_version=scenario.agent.version,
        scenario_hash=_hash([test, info.media_hash]),
        rubric_hashes={
            name: _hash(gate.rubric.model_dump(mode="json", exclude_defaults=True))
            for name, gate in scenario.judges.items()
        },
        judge_models=dict(judge_models),
        pipeline_hash=_hash(pipeline),
    )


def _hash(value: object) -> str:
    """A file counts by its name and not its folder, which differs from one checkout to the next."""
    text = json.dumps(value, sort_keys=True, default=lambda file: Path(file).name)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
