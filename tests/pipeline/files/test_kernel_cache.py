import errno
from pathlib import Path

import numba
import pytest

from dominosweep.pipeline.files.kernel_cache import cached


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def compiles(identity="first", factor=3):
    """How many compiles a new copy of one function needs to give its answer."""
    function = cached(numba.njit(lambda x: factor * x), identity)
    assert function(5) == 5 * factor
    return sum(function.stats.cache_misses.values())


def test_code_is_reused_only_for_the_same_identity_and_captured_values(folder):
    assert [compiles(), compiles(), compiles("second"), compiles(factor=4)] == [1, 0, 1, 1]


def test_a_damaged_file_costs_one_compile(folder):
    compiles()
    [file] = (each for each in folder.rglob("*") if each.is_file())
    data = file.read_bytes()
    for damaged in (b"", data[:-9], data[:999] + bytes([data[999] ^ 1]) + data[1000:]):
        file.write_bytes(damaged)
        assert [compiles(), compiles()] == [1, 0]


def test_a_full_disk_costs_a_compile_and_leaves_no_file(folder, monkeypatch, caplog):
    def fill(path, data):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert [compiles(), compiles()] == [1, 1]
    assert caplog.text.count("No space left on device. Set NUMBA_CACHE_DIR") == 1
    assert not any(each.is_file() for each in folder.rglob("*"))


def test_a_folder_that_cannot_be_made_costs_a_compile(folder):
    folder.touch()
    assert compiles() == 1
