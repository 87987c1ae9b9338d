"""Samples: files, levels, noise and speech edges."""
