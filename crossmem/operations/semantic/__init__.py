"""Search by meaning. Only `switch` and `embedding` can be imported without the `semantic` extra."""

import os

# Both libraries report usage by default, and read these when they are first imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
