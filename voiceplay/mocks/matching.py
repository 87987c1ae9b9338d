"""Compares the arguments that a scenario names with those that an agent sent."""

import json
from typing import Any


def matches(wanted: Any, actual: Any) -> bool:
    """Mappings match as a subset. A scenario's values are text, so "5" matches both 5 and "5"."""
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(key in actual and matches(wanted[key], actual[key]) for key in wanted)
    if isinstance(wanted, list):
        return isinstance(actual, list) and len(wanted) == len(actual) and all(map(matches, wanted, actual))
    if wanted is None or actual is None:
        return wanted is actual
    if isinstance(actual, bool):
        return str(wanted).lower() == str(actual).lower()
    if isinstance(actual, int | float):
        try:
            return bool(json.loads(str(wanted)) == actual) and str(wanted) not in ("true", "false")
        except ValueError:
            return False
    return bool(str(wanted) == actual)
