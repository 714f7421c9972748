"""Signal processing and statistics: arrays in, values out."""

import os

# Both libraries read these when first imported, and would otherwise call their makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
