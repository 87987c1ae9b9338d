"""The caller's Pipecat pipeline. It converses and records, and measures nothing."""

from loguru import logger

logger.disable("pipecat")  # it logs on import, and at each step of a pipeline's life
