import pytest

from dominosweep import BadInput
from dominosweep.pipeline.files.text_file import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_text_is_the_same_in_every_unicode_encoding(tmp_path, encoding):
    (tmp_path / "file").write_bytes("café\r\nb\r".encode(encoding))
    assert read_text(str(tmp_path / "file")) == "café\nb\n"


def test_another_encoding_is_refused_at_its_line(tmp_path):
    (tmp_path / "file").write_bytes("tea\ncafé\n".encode("latin-1"))
    with pytest.raises(BadInput, match="line 2: this is not UTF-8"):
        read_text(str(tmp_path / "file"))


def test_a_closed_standard_input_is_refused(monkeypatch):
    monkeypatch.setattr("sys.stdin", None)  # As Python leaves it after `<&-` in a shell.
    with pytest.raises(BadInput, match="Standard input is closed"):
        read_text("-")
