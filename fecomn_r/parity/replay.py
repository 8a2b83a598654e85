"""The stand-alone R script that redoes a benchmark through caret."""

import os
import shutil
import subprocess

from fecomn_r.r.pool import r_facts
from fecomn_r.r.process import r_environment, scratch_folder, script_path
from fecomn_r.r.runtime import ensure

SLOT = "# The definitions in common.R and adaboost.R go here.\n"


def replay_script() -> str:
    """The same text for every run: it reads all that differs from the run's own files."""
    shared, adaboost, replay = (
        script_path(name).read_text("utf-8") for name in ("common", "adaboost", "replay")
    )
    return replay.replace(SLOT, f"{shared}\n{adaboost}")


def run_replay(folder: str | os.PathLike, cores: int = 1) -> subprocess.CompletedProcess[str]:
    """Replay the run in `folder`, with this package's script and not the folder's own copy."""
    scratch = scratch_folder()
    try:
        (scratch / "replay.R").write_text(replay_script(), "utf-8")
        return subprocess.run(
            [r_facts()["rscript"], "--vanilla", scratch / "replay.R", str(cores)],
            cwd=folder,
            env=r_environment(ensure(), scratch),
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
