"""Test voice agents by calling them."""

import os

# These libraries read their switch once, when first imported. Child processes inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
