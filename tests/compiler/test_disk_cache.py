import os
import subprocess
import sys

import pytest

from tinygrad_edu.compiler.backend import disk_cache, machine

SCRIPT = """
import tinygrad_edu as tg
from tinygrad_edu.compiler.backend import machine
compile, compiled = machine._compile, []
machine._compile = lambda *args: compiled.append(args) or compile(*args)
print(tg.jit(lambda x: (x * 2).sum(), force=True)(tg.ones(50)).item(), bool(compiled))
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TINYGRAD_EDU_CACHE", str(tmp_path))
    return disk_cache.folder()


def start():
    return subprocess.Popen([sys.executable, "-c", SCRIPT], stdout=subprocess.PIPE, text=True)


def output(process):
    return process.communicate()[0].split()


def test_processes_fill_it_together_reuse_it_and_survive_damage(folder):
    assert [output(process)[0] for process in [start(), start()]] == ["100.0"] * 2
    assert output(start()) == ["100.0", "False"]
    for path in folder.iterdir():
        path.write_bytes(path.read_bytes()[:-9] + b"corrupted")
    assert output(start()) == ["100.0", "True"]


def test_an_entry_under_another_name_is_not_used(folder):
    disk_cache.write("a", b"code")
    assert disk_cache.read("a") == b"code"
    (folder / "a.code").rename(folder / "b.code")
    assert disk_cache.read("b") is None


@pytest.mark.skipif(not hasattr(os, "getuid"), reason="needs POSIX permissions")
def test_it_is_private_and_ignored_if_others_can_write_to_it(folder):
    assert folder.stat().st_mode & 0o077 == 0
    disk_cache.write("a", b"code")
    folder.chmod(0o777)
    assert disk_cache.read("a") is None


def test_an_unusable_folder_costs_only_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TINYGRAD_EDU_CACHE", str(tmp_path / "file"))
    assert output(start()) == ["100.0", "True"]


def test_it_is_bounded(folder, monkeypatch):
    monkeypatch.setattr(disk_cache, "LARGEST", 5000)
    for i in range(30):
        disk_cache.write(str(i), bytes(500))
    assert 4000 < sum(path.stat().st_size for path in folder.iterdir()) <= 5000


def test_another_python_shares_no_entry(monkeypatch):
    ours = machine._toolchain()[2]
    assert machine._toolchain.__wrapped__()[2] == ours
    monkeypatch.setattr(sys, "version", "3.99.0")
    assert machine._toolchain.__wrapped__()[2] != ours
