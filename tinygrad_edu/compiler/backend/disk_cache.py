"""Machine code, kept between runs. Whatever goes wrong here costs only the time to compile."""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

LARGEST = 64 * 2**20  # bytes; past this, the entries that were used longest ago are dropped
_written_since_trim = LARGEST  # so that each process trims at its first write


def folder() -> Path:
    """The cache's folder. Its files get run, so it must be one that nobody else can write to."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    path = Path(os.environ.get("TINYGRAD_EDU_CACHE") or Path(home, "tinygrad_edu"), "kernels")
    path.mkdir(0o700, parents=True, exist_ok=True)
    status = path.stat()
    if hasattr(os, "getuid") and (status.st_uid != os.getuid() or status.st_mode & 0o022):
        raise PermissionError(f"{path} is not private")
    return path


def _seal(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()


def read(name: str) -> bytes | None:
    with suppress(OSError):
        path = folder() / f"{name}.code"
        content = path.read_bytes()
        if content[:32] == _seal(name, content[32:]):
            with suppress(OSError):
                path.touch()
            return content[32:]
    return None


def write(name: str, code: bytes) -> None:
    global _written_since_trim
    with suppress(OSError):
        with tempfile.NamedTemporaryFile(dir=folder(), suffix=".code", delete=False) as file:
            file.write(_seal(name, code) + code)
        os.replace(file.name, folder() / f"{name}.code")
        _written_since_trim += len(code)
        if _written_since_trim > LARGEST // 16:
            _written_since_trim = 0
            _trim()


def _trim() -> None:
    total = 0
    entries = [(path.stat(), path) for path in folder().glob("*.code")]
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > LARGEST:
            path.unlink()
