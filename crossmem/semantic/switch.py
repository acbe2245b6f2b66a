"""Turning search by meaning on and off, and finding the model's files."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from crossmem.config import DEFAULT_MODEL, Config
from crossmem.system import files
from crossmem.system.errors import CrossmemError
from crossmem.system.layout import VECTORS
from crossmem.system.machine import Machine

if TYPE_CHECKING:
    from crossmem.semantic.encoder import Encoder

_PACKAGES = ("onnxruntime", "tokenizers", "numpy", "huggingface_hub")
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_CONNECTION_SECONDS = 30
_TOKENIZER = "tokenizer.json"
REVISIONS = {DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9"}


class Model(NamedTuple):
    name: str  # as configured: a hub name or a folder
    weights: str
    tokenizer: str
    key: str  # differs when the weights do


# The model that this process holds, if any. It is here, so that asking does not import numpy.
loaded: dict[Model, "Encoder"] = {}


@cache
def is_installed() -> bool:
    from importlib.util import find_spec

    return all(map(find_spec, _PACKAGES))


def active(machine: Machine, config: Config) -> Model | None:
    """Return the model to search with, or None if search is by words.

    Raises if a model was switched on but cannot be used.
    """
    record = machine.bookkeeping.get("semantic", "model")
    if not (config.semantic and record):
        return None

    model = Model(**record)
    if not is_installed():
        problem = "the `semantic` extra is not installed"
    elif model.name != config.model:
        problem = "config.toml names another model"
    elif not (os.path.isfile(model.weights) and os.path.isfile(model.tokenizer)):
        problem = "the model's files are gone"
    else:
        return model
    raise CrossmemError(f"Search is by words only, as {problem}. Run `crossmem semantic on`.")


def choose(machine: Machine, *, is_wanted: bool) -> None:
    from crossmem import settings

    settings.change(machine, "semantic", "enabled", is_wanted)
    machine.bookkeeping.save("semantic", {"left out": None})


def was_left_out(machine: Machine) -> bool:
    """Whether an earlier `setup` got no model, and did not record if the user wanted one."""
    return bool(machine.bookkeeping.get("semantic", "left out"))


def turn_on(machine: Machine, name: str, before_download: Callable[[str], None]) -> Model:
    if not is_installed():
        raise CrossmemError("the `semantic` extra is not installed, or does not run on this Python")
    from crossmem.semantic.onnx_model import OnnxModel

    model = _find(machine, name, before_download)
    if model is None:
        raise CrossmemError(f"{name} is not a model with {_TOKENIZER} and {_WEIGHTS[1]}")
    OnnxModel(model.weights, model.tokenizer).encode(["A model that cannot run stays off."])

    choose(machine, is_wanted=True)
    machine.bookkeeping.save("semantic", {"model": model._asdict()})
    return model


def turn_off(machine: Machine) -> None:
    choose(machine, is_wanted=False)
    machine.bookkeeping.save("semantic", {"model": None})
    for suffix in ("", "-wal", "-shm"):
        files.remove(machine.state_path(VECTORS, suffix))


def _find(machine: Machine, name: str, before_download: Callable[[str], None]) -> Model | None:
    """Look for a model in a folder, or in the hub's cache and then on the hub."""
    if name.startswith(("~", ".")) or os.path.isabs(name):
        folder = machine._replace(cwd=machine.state).expand(name)
        return _model(name, partial(_in_folder, folder))

    if cached := _model(name, partial(_from_hub, name, download=False)):
        return cached
    before_download(name)
    return _model(name, partial(_from_hub, name, download=True))


def _model(name: str, locate: Callable[[str], str | None]) -> Model | None:
    import hashlib

    tokenizer = locate(_TOKENIZER)
    if tokenizer is None:
        return None
    weights = next(filter(None, map(locate, _WEIGHTS)), None)
    if weights is None:
        return None

    with open(weights, "rb") as file:
        key = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return Model(name, weights, tokenizer, key)


def _in_folder(folder: str, file: str) -> str | None:
    path = os.path.join(folder, file)
    return path if os.path.isfile(path) else None


def _from_hub(name: str, file: str, *, download: bool) -> str | None:
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_download, hf_hub_url

    revision = REVISIONS.get(name)
    try:
        with suppress(errors.LocalEntryNotFoundError):
            return str(hf_hub_download(name, file, revision=revision, local_files_only=True))
        if not download:
            return None
        # Offline, this fails at once, whereas a download is retried for half a minute.
        get_hf_file_metadata(hf_hub_url(name, file, revision=revision), timeout=_CONNECTION_SECONDS)
        return str(hf_hub_download(name, file, revision=revision))
    except Exception as error:  # the client passes on whatever its transport raises
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if response is not None and response.status_code in (401, 404):
            return None
        if response is not None:
            reason = f"status {response.status_code}"
        elif isinstance(error, errors.OfflineModeIsEnabled):
            reason = "HF_HUB_OFFLINE is set"
        else:  # a proxy may need a package that is missing
            reason = str(error) if isinstance(error, ImportError) else "no connection"
        raise CrossmemError(f"{name} could not be downloaded ({reason})") from error
