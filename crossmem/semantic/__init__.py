"""The embedding model. Only `switch` can be imported without the `semantic` extra."""

import os

# Both libraries report usage by default, and read these when they are first imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
# Or else these would each start a thread for every core, to work on one query.
os.environ.update(OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
