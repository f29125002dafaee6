"""Photos, label formats, detectors, encoders, hypervectors and the object bank."""

import os

# These libraries read their opt-outs once, when first imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
