"""Language, speech and voice-activity models behind small protocols."""
