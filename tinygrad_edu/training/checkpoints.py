"""Checkpoints: a training run's whole state in one file, from which it goes on exactly."""

from pathlib import Path
from typing import Any

from ..atomic import FilePath
from ..saving import load, save
from . import snapshots

_VERSION = 1


class Checkpoint:
    """The file at `path` that keeps `parts`, which have a `state_dict`, and the random state.

    >>> checkpoint = Checkpoint("run.safetensors", model=model, optimizer=opt, loader=loader)
    >>> for epoch in range(checkpoint.resume().get("epoch", 0), 10):
    ...     for x, y in loader:
    ...         step(x, y)
    ...         checkpoint.save(epoch=epoch)
    """

    def __init__(self, path: FilePath, **parts: Any) -> None:
        for name, part in parts.items():
            if not (hasattr(part, "state_dict") and hasattr(part, "load_state_dict")):
                raise TypeError(
                    f"Checkpoint: {name} has no state_dict: pass objects such as the model here, "
                    "and plain data to save()"
                )
        self.path, self.parts = Path(path).expanduser(), parts

    def save(self, **notes: Any) -> None:
        """Write the parts as they are now, and any plain data. A kill leaves the earlier file."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        save({"checkpoint": _VERSION, "notes": notes, **snapshots.take(self.parts)}, self.path)

    def resume(self) -> dict[str, Any]:
        """Put the parts back, and return the notes; or `{}`, if there is no file yet.

        If the file does not fit every part, none of them changes.
        """
        if not self.path.exists():
            return {}
        saved, where = load(self.path), f"cannot resume from {self.path}"
        version = saved.get("checkpoint") if isinstance(saved, dict) else None
        if not isinstance(version, int):
            raise ValueError(f"{where}: it is not a checkpoint: give the checkpoint its own path")
        if version != _VERSION:
            raise ValueError(f"{where}: it has version {version}: install a newer tinygrad_edu")
        before = snapshots.take(self.parts)
        try:
            if saved["parts"].keys() != self.parts.keys():
                raise ValueError(f"it holds {list(saved['parts'])}, not {list(self.parts)}")
            snapshots.restore(self.parts, saved)
            return dict(saved["notes"])
        except (KeyError, TypeError, ValueError) as error:
            snapshots.restore(self.parts, before)
            raise ValueError(
                f"{where}: {error}. To start afresh, delete it or choose another path"
            ) from error
