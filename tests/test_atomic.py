import os
import stat

import pytest

from tinygrad_edu.atomic import atomic_write


def write(path, text):
    with atomic_write(path) as draft:
        draft.write_text(text)


def test_the_old_file_stays_until_the_block_ends_well(tmp_path):
    path = tmp_path / "out.txt"
    write(path, "old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as draft:
        draft.write_text("new")
        assert (draft.name, path.read_text()) == ("out.txt", "old")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_an_existing_file_keeps_its_permissions_and_a_link_stays_a_link(tmp_path):
    path, link = tmp_path / "out", tmp_path / "link"
    write(path, "old")
    path.chmod(0o640)
    link.symlink_to(path)
    write(link, "new")
    assert link.is_symlink() and path.read_text() == "new"
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write(pipe, "text")
    assert os.read(reader, 9) == b"text" and pipe.is_fifo()
    os.close(reader)


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="cannot write out.*nowhere'"):
        write(tmp_path / "nowhere" / "out", "")
    with pytest.raises(IsADirectoryError):
        write(tmp_path, "")
