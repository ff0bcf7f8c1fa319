"""Write a file all at once, so that an error or a kill never leaves half of one."""

import errno
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

FilePath = str | os.PathLike[str]


@contextmanager
def atomic_write(path: FilePath) -> Iterator[Path]:
    """Yield a draft of the same name to write to. It replaces `path` if the block ends well.

    >>> with atomic_write("loss.png") as draft:
    ...     figure.savefig(draft)
    """
    target = Path(path)
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, "this is a folder, so name a file in it", str(path))
    if target.exists() and not target.is_file():  # a pipe or a device must not be replaced
        yield target
        return
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "this file is read-only", str(path))
    name, target = target.name, target.resolve()  # write through a link
    try:
        folder = tempfile.TemporaryDirectory(prefix=".unfinished-", dir=target.parent)
    except OSError as error:
        cause = f"cannot write {name}: {error.strerror}"
        raise OSError(error.errno, cause, str(target.parent)) from None
    with folder:
        draft = Path(folder.name, name)
        draft.touch()
        mode = stat.S_IMODE((target if target.exists() else draft).stat().st_mode)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())  # or a power cut could keep the new name and lose the bytes
        draft.chmod(mode)  # some writers make their files private
        draft.replace(target)
