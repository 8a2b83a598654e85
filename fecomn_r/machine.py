"""What this machine offers: a folder for caches, and cores."""

import os
from pathlib import Path

import platformdirs

from fecomn_r.errors import InputError


def home() -> Path:
    """The folder for the R runtime, downloads and finished tasks. It may not exist yet."""
    chosen = os.environ.get("FECOMN_HOME") or platformdirs.user_cache_dir("fecomn-r")
    return Path(chosen).expanduser().absolute()


def usable_jobs(jobs: int | None) -> int:
    """`jobs`, or every core that affinity and container quotas allow."""
    if jobs is None:
        from joblib import cpu_count

        return cpu_count()
    if jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {jobs}.")
    return jobs
