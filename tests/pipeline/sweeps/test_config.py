import pytest

from dominosweep.pipeline.errors import BadInput
from dominosweep.pipeline.sweeps.config import Request, read_config
from dominosweep.pipeline.sweeps.sweep import prepare
from tests.harness import ROOT

CLEAN = (
    '# é\njob = "boards"\nkeep = """cells > 1\nand connected"""\n\n[params]\nrows = 2\ncols = 3\n'
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_config_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    file = tmp_path / "sweep.toml"
    file.write_bytes(f"\n{CLEAN.rstrip()}  ".replace("\n", newline).encode(encoding))
    expected = Request("boards", {"rows": 2, "cols": 3}, "cells > 1\nand connected")
    assert read_config(str(file)) == [expected]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('job = "boards"\n\n[params\n', "line 3"),
        ('job = "boards"\nkeep = "a', "line 2"),
        ("job = boards", "line 1.*text goes in quotes"),
        ("job = \u201cboards\u201d", "curly quotes"),
        ('job = "boards"\n[parms]', "unknown key 'parms'. Did you mean 'params'"),
        ("", "no job is named"),
        ("job = 3", "job must be text"),
        ('job = "boards"\n[params]\nkeep = false', "put it above"),
        ('job = "boards"\n[params]\nrows = true\ncols = 2', "rows=true: it should be a number"),
        ('job = "boards"\n[params]\nrows = 2.5\ncols = 2', "rows=2.5"),
        ('job = "boards"\nname = "../x"\nparams = {rows = 1, cols = 1}', "not a folder's name"),
        ('[sweep]\njob = "boards"', "double brackets"),
        (
            'job = "boards"\nparams.rows = 1\n[[sweep]]\nname = "a"\nparams.cols = 1\n'
            '[[sweep]]\nname = "a"\nparams.cols = 2',
            "two different sweeps would go to",
        ),
        ("#" * 1_000_001, "larger than the limit"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_config_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(BadInput, match=message):
        prepare(tmp_path / "bad.toml", {})


def test_the_shipped_configs_are_valid_and_go_to_different_folders():
    sweeps = [each for file in ROOT.glob("configs/*.toml") for each in prepare(file, {})]
    assert len({sweep.store.name for sweep in sweeps}) == len(sweeps) >= 7


def test_the_command_line_overrides_a_config():
    [sweep] = prepare(ROOT / "configs/boards_6x6.toml", {"rows": "2"}, keep="TRUE")
    assert (sweep.manifest.params, sweep.store.name) == ({"rows": 2, "cols": 6}, "boards_2x6")


def test_default_names_tell_keeps_apart():
    keeps = [True, False, "tileable", "connected"]
    names = {prepare("boards", {"rows": 2, "cols": 2}, keep=keep)[0].store.name for keep in keeps}
    assert len(names) == 4
    assert all(name.isidentifier() for name in names)
