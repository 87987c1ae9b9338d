"""Reads calls that were made elsewhere."""
