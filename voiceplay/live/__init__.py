"""The caller's Pipecat pipeline. It converses and records, and measures nothing."""
