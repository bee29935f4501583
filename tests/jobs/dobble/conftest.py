import pytest
from typer.testing import CliRunner

from dominosweep.jobs.dobble.cli.commands import app


@pytest.fixture
def dobble(tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder. Errors are raised, and notes logged."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0, stdin=None):
        result = CliRunner().invoke(app, list(map(str, words)), stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stdout

    return run
