"""What a call leaves on disk."""
