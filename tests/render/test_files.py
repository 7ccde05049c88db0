"""A save that fails says why, says what to do, and leaves the old file whole."""

import errno
import os
import tempfile
from pathlib import Path

import pytest
from zoo import fitted

import smreport as smr
from smreport.errors import SaveError
from smreport.render.files import SUFFIXES

every_format = pytest.mark.parametrize("suffix", SUFFIXES)


@pytest.fixture(scope="module")
def table():
    return smr.table(fitted("ols"))


def old_file(folder, suffix):
    path = folder / f"t{suffix}"
    path.write_text("old")
    return path


def is_untouched(path):
    return path.read_text() == "old" and os.listdir(path.parent) == [path.name]


def full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@every_format
def test_a_full_disk(table, suffix, tmp_path, monkeypatch):
    path = old_file(tmp_path, suffix)
    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(SaveError, match=r"No space left on device\. Free some space"):
        table.save(path)
    assert is_untouched(path)


def test_a_pdf_with_no_temporary_folder(table, tmp_path, monkeypatch):
    path = old_file(tmp_path, ".pdf")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(SaveError, match="TMPDIR"):
        table.save(path)
    assert is_untouched(path)


def test_a_pdf_that_typst_refuses(tmp_path):
    path = old_file(tmp_path, ".pdf")
    with pytest.raises(SaveError, match=r"^Typst could not"):
        smr.table(fitted("ols"), caption=smr.Markup("a", typst="#absent()")).save(path)
    assert is_untouched(path)


@every_format
def test_an_unwritable_place(table, suffix, tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / f"folder{suffix}").mkdir()
    for name in ("absent/t", "file/t", "folder"):
        with pytest.raises(SaveError, match="folder exists"):
            table.save(tmp_path / f"{name}{suffix}")


@pytest.mark.parametrize(("name", "remedy"), [("a" * 300, "shorter"), ("a\0", "null character")])
def test_an_impossible_name(table, name, remedy, tmp_path):
    with pytest.raises(SaveError, match=remedy):
        table.save(tmp_path / f"{name}.md")
    assert os.listdir(tmp_path) == []


@every_format
def test_text_that_cannot_be_encoded(suffix, tmp_path):
    path = old_file(tmp_path, suffix)
    with pytest.raises(smr.SmreportError, match="Remove it"):
        smr.table(fitted("ols"), caption="caf\udce9").save(path)
    assert is_untouched(path)


def test_a_control_character(tmp_path):
    path = old_file(tmp_path, ".docx")
    with pytest.raises(smr.SmreportError, match="control character"):
        smr.table(fitted("ols"), caption="bell\a").save(path)
    assert is_untouched(path)
