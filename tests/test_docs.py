"""Every Python block and console session in the docs runs, and prints what the page shows."""

import re
import shlex
import subprocess

import pytest

from tests.harness import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "results/README.md"]
BLOCK = re.compile(r'^```(python|console)(?: title="(.+?)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_work(shell, page):
    for kind, title, text in BLOCK.findall(page.read_text()):
        if kind == "python":
            file = shell.write(title or "example.py", text)
            if not title:
                shell.python(file)
            continue
        for step in text.split("$ dominosweep ")[1:]:
            command, _, shown = step.partition("\n")
            assert_shows(shown, shell.run(*shlex.split(command)).stdout)


def assert_shows(shown, printed):
    """A run's size on disk varies, so it is not compared."""
    shown, printed = (re.sub(r"stored, [\d.]+ [kM]?B", "stored", s) for s in (shown, printed))
    for passage in shown.split("  ...\n"):
        assert passage in printed


def test_make_sweep_prints_what_the_readme_shows(shell):
    [shown] = re.findall(r"^```text\n(.*?)^```", PAGES[0].read_text(), re.DOTALL | re.MULTILINE)
    recipe = subprocess.check_output(["make", "--dry-run", "sweep"], cwd=ROOT, text=True)
    [config] = re.findall(r"dominosweep run (\S+)", recipe)
    assert_shows(shown, shell.run("run", ROOT / config).stdout)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)[^)]*\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
