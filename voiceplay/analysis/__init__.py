"""From a stored call to its transcript and metrics."""
