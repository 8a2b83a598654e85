import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import fecomn_r as fr
from fecomn_r.r import pool, process, runtime

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def measured():
    """The folder of measured tables, which holds olympus/, tables/ and labs/."""
    olympus = os.environ.get("FECOMN_DATA")
    if olympus and (Path(olympus).resolve().parent / "labs").is_dir():
        return Path(olympus).resolve().parent
    reason = "FECOMN_DATA does not point at the olympus/ folder of the measured tables"
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


@pytest.fixture
def table_of(request, tmp_path):
    """The path of a file in cases/, beside the measured tables; or of a table given as text."""

    def path(source):
        if "\n" not in source:
            return request.getfixturevalue("measured").parent / "cases" / source
        (tmp_path / "own.csv").write_text(source, "utf-8")
        return tmp_path / "own.csv"

    return path


@pytest.fixture(scope="session")
def plate():
    """The simulated plate, as a DataFrame of Fe, Co, Mn and overpotential_mV."""
    return fr.read_table("simulated").overview()


@pytest.fixture(scope="session")
def fecomn():
    """Runs the command in a child process, and checks its exit status and that nothing crashed."""

    def run(*arguments, status=0, cwd=None, **variables):
        done = subprocess.run(
            [sys.executable, "-m", "fecomn_r", *map(str, arguments)],
            cwd=cwd,
            env=os.environ | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            encoding="utf-8",
            timeout=600,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def new_home(tmp_path, monkeypatch):
    """An empty FECOMN_HOME, but for a link to the installed runtime."""
    installed = runtime.ensure().prefix.parent
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "runtime").symlink_to(installed)
    monkeypatch.setenv("FECOMN_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def test_scripts(monkeypatch):
    """Workers also load tests/extra.R: algorithms that fail, and R's own answers."""
    pool.close()
    monkeypatch.setattr(
        process, "SCRIPTS", (*process.SCRIPTS, str(Path(__file__).parent / "extra"))
    )
    yield
    pool.close()
