import gzip
import struct

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from tinygrad_edu.data import read_idx, read_mat, read_npz

GRID = np.arange(6).reshape(2, 3)


def idx(code=0x08, dtype="u1"):
    return struct.pack(">HBBII", 0, code, 2, 2, 3) + GRID.astype(dtype).tobytes()


WRITERS = {
    read_idx: lambda file: file.write(gzip.compress(idx())),
    read_npz: lambda file: np.savez_compressed(file, X=GRID),
    read_mat: lambda file: scipy.io.savemat(file, {"X": GRID}, do_compression=True),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "arrays"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(("code", "dtype"), [(0x08, "u1"), (0x0B, "i2"), (0x0E, "f8")])
def test_idx_gives_a_writable_array_of_its_type(path, pack, code, dtype):
    path.write_bytes(pack(idx(code, f">{dtype}")))
    np.testing.assert_array_equal(read_idx(path), GRID.astype(dtype), strict=True)
    assert read_idx(path).flags.writeable


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (idx()[:-1], "cut off"),
        (idx()[:6], "cut off"),
        (idx() + b"\0", "goes on"),
        (b"<html>", "begins b'<htm'"),
        (struct.pack(">HBBII", 0, 8, 2, 2**31, 2**31), "max_bytes"),
    ],
)
def test_a_bad_idx_file_is_refused_with_the_cause(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_idx(path)


@pytest.mark.parametrize("read", WRITERS)
def test_a_file_that_is_too_large_or_cut_off_is_refused(path, read):
    with path.open("wb") as file:
        WRITERS[read](file)
    np.testing.assert_array_equal(read(path) if read is read_idx else read(path)["X"], GRID)
    with pytest.raises(ValueError, match="limit is 5"):
        read(path, max_bytes=5)
    whole = path.read_bytes()
    for length in range(0, len(whole), 23 if read is read_mat else 3):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="cannot read .*arrays"):
            read(path)


def test_npz_never_unpickles(tmp_path):
    np.savez(tmp_path / "objects.npz", X=np.array([{}]))
    with pytest.raises(ValueError, match="Object arrays"):
        read_npz(tmp_path / "objects.npz")


def test_mat_gives_dense_matrices_and_names_what_is_not_one(path):
    saved = {"s": scipy.sparse.csc_array(GRID * 1.0), "b": GRID > 2, "z": GRID * 1j, "t": "text"}
    scipy.io.savemat(path, {**saved, "options": {"a": 1}}, appendmat=False)
    with pytest.raises(ValueError, match="options is a struct.*names="):
        read_mat(path)
    with pytest.raises(ValueError, match="no 'X'"):
        read_mat(path, ["X"])
    got = read_mat(path, list(saved))
    for name, want in {**saved, "s": GRID * 1.0, "t": np.array(["text"])}.items():
        np.testing.assert_array_equal(got[name], want, strict=True)


def test_mat_doubles_that_were_packed_as_bytes_are_doubles(path):
    scipy.io.savemat(path, {"y": GRID.astype(np.uint8)}, appendmat=False)
    content = bytearray(path.read_bytes())
    content[144] = 6  # the class of the first matrix: double
    path.write_bytes(content)
    assert (read_mat(path)["y"] - 1).min() == -1


@pytest.mark.parametrize(
    ("matrix", "place"),
    [(GRID, 176), (scipy.sparse.csc_array(GRID * 1.0), 186)],
    ids=["type", "row"],
)
def test_a_damaged_mat_file_cannot_crash_the_program(path, matrix, place):
    scipy.io.savemat(path, {"X": matrix}, appendmat=False)
    content = bytearray(path.read_bytes())
    content[place] = 127
    path.write_bytes(content)
    with pytest.raises(ValueError, match="damaged"):
        read_mat(path)


def test_the_courses_files_open(shared_data):
    assert read_mat(shared_data / "ng/ex5data1.mat")["Xval"].shape == (21, 1)
    assert read_npz(shared_data / "ng/ex4digits.npz")["X"].shape == (5000, 400)
