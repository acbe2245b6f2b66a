"""The default search model, downloaded once into the usual cache."""

import os
import shutil
from pathlib import Path

import pytest

from crossmem.config import DEFAULT_MODEL
from crossmem.semantic.switch import REVISIONS

MODEL_CACHE = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))


def copy_model(folder):
    hub = pytest.importorskip("huggingface_hub", reason="the semantic extra is not installed")
    options = {"revision": REVISIONS[DEFAULT_MODEL], "cache_dir": f"{MODEL_CACHE}/hub"}
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        try:
            path = hub.hf_hub_download(DEFAULT_MODEL, name, **options)
        except OSError:
            pytest.skip("the model cannot be downloaded")
        shutil.copyfile(path, folder / Path(name).name)
    return folder
