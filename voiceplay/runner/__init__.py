"""Placing calls and scoring stored ones."""
