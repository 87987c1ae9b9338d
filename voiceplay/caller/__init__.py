"""What the caller says."""
