"""Evaluators of how the agent sounds."""
