"""Readers for files of arrays: IDX (MNIST's format), NumPy's `.npz` and MATLAB's `.mat`.

Each learns how large the arrays are before it unpacks them. None unpickles anything.
"""

import gzip
import math
import struct
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
lazy import scipy.io

from ..atomic import FilePath

MAX_BYTES = 4 * 2**30
_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_MATLAB_TYPES = {"double": "float64", "single": "float32", "logical": "bool", "sparse": "float64"}
_MATLAB_TYPES |= {f"{u}int{bits}": f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)}


@contextmanager
def _reading(path: FilePath, kind: str) -> Iterator[BinaryIO]:
    with open(path, "rb") as file:
        try:
            yield file
        except Exception as error:  # on a damaged file, the parsers raise errors of every type
            raise ValueError(f"cannot read {path} as {kind}: {error}") from error


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise ValueError(
            f"its arrays take {size:,} bytes, and the limit is {max_bytes:,}: raise max_bytes"
        )


def read_idx(path: FilePath, *, max_bytes: int = MAX_BYTES) -> np.ndarray:
    """The array in an IDX file, gzipped or not."""
    with _reading(path, "IDX") as raw:
        gzipped = raw.read(2) == b"\x1f\x8b"
        raw.seek(0)
        file: Any = gzip.open(raw) if gzipped else raw  # noqa: SIM115 (closing `raw` is enough)
        magic = file.read(4)
        if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _IDX_TYPES:
            raise ValueError(f"it begins {magic!r}, not with two zero bytes and a type")
        dtype, axes = np.dtype(_IDX_TYPES[magic[2]]), magic[3]
        if len(sizes := file.read(4 * axes)) < 4 * axes:
            raise ValueError("it is cut off in its header")
        shape = struct.unpack(f">{axes}I", sizes)
        size = math.prod(shape) * dtype.itemsize
        _check_size(size, max_bytes)
        content = np.empty(size, np.uint8)
        if (found := file.readinto(content)) < size:
            raise ValueError(f"it is cut off: shape {shape} takes {size:,} bytes, not {found:,}")
        if file.read(1):
            raise ValueError(f"it goes on after the {size:,} bytes that shape {shape} takes")
        return content.view(dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)


def read_npz(path: FilePath, *, max_bytes: int = MAX_BYTES) -> dict[str, np.ndarray]:
    """The arrays in a file from `np.savez`, by name."""
    with _reading(path, ".npz") as file, zipfile.ZipFile(file) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()), max_bytes)
        arrays = {}
        for name in archive.namelist():
            if not name.endswith(".npy"):
                raise ValueError(f"it holds {name}, which is not an array")
            with archive.open(name) as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
            arrays[name.removesuffix(".npy")] = array
        return arrays


def read_mat(
    path: FilePath, names: Sequence[str] | None = None, *, max_bytes: int = MAX_BYTES
) -> dict[str, np.ndarray]:
    """The matrices in a MATLAB or Octave file, or those in `names`, with MATLAB's types."""
    with _reading(path, ".mat") as file:
        if file.read(10).startswith((b"MATLAB 7.3", b"# Created")):
            raise ValueError("it is in version 7.3 or Octave's text format: save it with -v7")
        listed = {name: (shape, kind) for name, shape, kind in scipy.io.whosmat(file)}
        wanted = [names] if isinstance(names, str) else list(listed if names is None else names)
        size = 0
        for name in wanted:
            if name not in listed:
                raise ValueError(f"it has no {name!r}, only {list(listed)}")
            shape, kind = listed[name]
            if kind not in _MATLAB_TYPES and kind != "char":
                raise ValueError(f"{name} is a {kind}, not a matrix: choose others with names=")
            size += math.prod(shape) * np.dtype(_MATLAB_TYPES.get(kind, "U1")).itemsize
        _check_size(size, max_bytes)
        matrices = dict(zip(wanted, _parse_mat(path, wanted)))
        for name, matrix in matrices.items():
            if matrix.dtype.kind in "fiu":  # MATLAB packs doubles that are whole into small types
                matrices[name] = np.asarray(matrix, _MATLAB_TYPES[listed[name][1]], order="C")
        return matrices


def _parse_mat(path: FilePath, names: list[str]) -> list[np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        script, target = Path(__file__).with_name("matlab.py"), Path(folder, "matrices.npz")
        command: list[FilePath] = [sys.executable, "-P", script, path, target, *names]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2] or "it crashed the parser"
            raise ValueError(f"it is cut off or damaged ({cause})")
        with np.load(target) as parsed:
            return list(parsed.values())
