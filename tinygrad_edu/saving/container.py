"""The file: safetensors, with the format's version and the outline in its metadata."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from ..atomic import FilePath, atomic_write
from .outline import Arrays, put_together, take_apart

FORMAT_VERSION = 1
_VERSION_KEY, _OUTLINE_KEY = "tinygrad_edu.version", "tinygrad_edu.outline"
_NUMPY_TYPES = {"BOOL", "F16", "F32", "F64", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64"}


def save(obj: Any, path: FilePath) -> None:
    """Write Values, arrays, numbers and text, in any nest of dicts, lists and tuples.

    A `state_dict` keeps its keys, so that `safetensors.torch.load_file` reads it. If the write
    fails or is killed, an earlier file at `path` stays as it was.
    """
    arrays: Arrays = {}
    try:
        outline = json.dumps(take_apart(obj, arrays), separators=(",", ":"))
    except RecursionError:
        raise ValueError("save cannot store a list or dict that contains itself") from None
    # "format" tells Hugging Face's loaders that the weights are laid out as PyTorch's are.
    metadata = {"format": "pt", _VERSION_KEY: str(FORMAT_VERSION), _OUTLINE_KEY: outline}
    with atomic_write(path) as draft:
        try:
            safetensors.numpy.save_file(arrays, draft, metadata)
        except safetensors.SafetensorError as error:
            raise OSError(f"cannot write {path}: {error}") from None


def load(path: FilePath, map_location: str | None = None, *, weights_only: bool = True) -> Any:
    """What `save` was given; for any other safetensors file, a dict of Values.

    bfloat16 weights become float32, which holds them exactly. Nothing is ever unpickled.
    """
    if map_location not in (None, "cpu") or not weights_only:
        raise ValueError("load reads data alone, onto the CPU: leave out its other options")
    with open(path, "rb") as file:  # also the usual errors for a missing file or a folder
        start = file.read(32)
    try:
        with safetensors.safe_open(path, "numpy") as stored:
            metadata = stored.metadata() or {}
            _check_version(path, metadata.get(_VERSION_KEY))
            arrays = _read_arrays(path, stored)
    except safetensors.SafetensorError as error:
        raise ValueError(f"cannot load {path}: {_diagnose(start, error)}") from None
    if _VERSION_KEY not in metadata:
        return put_together({"dict": [[name, {"value": name}] for name in arrays]}, arrays)
    try:
        obj = put_together(json.loads(metadata[_OUTLINE_KEY]), arrays)
        if arrays:
            raise KeyError(min(arrays))
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(
            f"cannot load {path}: it is damaged, as its outline does not fit its arrays ({error})"
        ) from None
    return obj


def _check_version(path: FilePath, version: str | None) -> None:
    if version not in (None, str(FORMAT_VERSION)):
        raise ValueError(
            f"cannot load {path}: it has format version {version:.20}, and this release reads "
            f"version {FORMAT_VERSION}: install a newer tinygrad_edu"
        )


def _read_arrays(path: FilePath, stored: Any) -> Arrays:
    types = {name: stored.get_slice(name).get_dtype() for name in stored.keys()}  # noqa: SIM118
    for name, kind in types.items():
        if kind not in _NUMPY_TYPES and kind != "BF16":
            raise ValueError(f"cannot load {path}: {name} has type {kind}: convert it to float32")
    widened = {}
    if "BF16" in types.values():  # NumPy lacks it, but it is the upper half of a float32
        for name, raw in safetensors.deserialize(Path(path).read_bytes()):
            if raw["dtype"] == "BF16":
                bits = np.left_shift(np.frombuffer(raw["data"], "<u2"), 16, dtype=np.uint32)
                widened[name] = bits.view(np.float32).reshape(raw["shape"])
    return {name: widened[name] if name in widened else stored.get_tensor(name) for name in types}


def _diagnose(start: bytes, error: Exception) -> str:
    """Why a file that begins with `start` could not be read."""
    if not start:
        return "it is empty"
    if start[8:9] == b"{":
        return f"it is cut off or damaged, so copy or download it again ({error})"
    if start.startswith((b"PK\x03\x04", b"\x80")):
        return (
            "it is a pickle or a zip archive, as torch.save writes, and opening a pickle can run "
            "code. In PyTorch, use safetensors.torch.save_file; for .npz, use data.read_npz"
        )
    return f"it is not a safetensors file, or is cut off (it begins {start!r})"
