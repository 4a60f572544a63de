import pytest

from gibbs.cli import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder; gives its exit status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def run(*args):
        with pytest.raises(SystemExit) as stop:
            main(list(args))
        return stop.value.code, *capsys.readouterr()

    return run
