"""Find, install and remove the Python that embeds R."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from fecomn_r import progress
from fecomn_r.errors import FitError, InputError
from fecomn_r.machine import home, shipped

# conda writes the prefix into binaries, in a field of 255 bytes that also holds longer paths.
LONGEST_PREFIX = 200


@dataclass(frozen=True)
class Runtime:
    """A Python that has rpy2 and an R: the private one, or the one that the user named."""

    python: Path
    private: bool

    @property
    def prefix(self) -> Path:
        return self.python.parent if os.name == "nt" else self.python.parent.parent

    @property
    def installed(self) -> bool:
        return self.python.is_file() and (not self.private or _marker(self.prefix).exists())


def locate() -> Runtime:
    """The runtime that would be used, installed or not."""
    if named := os.environ.get("FECOMN_R_PYTHON"):
        return Runtime(Path(shutil.which(named) or named).expanduser().absolute(), private=False)
    # Other pins get another folder, so two versions of the package can share a home.
    prefix = home() / "runtime" / hashlib.sha256(" ".join(specs()).encode()).hexdigest()[:8]
    return Runtime(prefix / ("python.exe" if os.name == "nt" else "bin/python"), private=True)


def specs() -> list[str]:
    lines = shipped("r_scripts", "runtime.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def ensure() -> Runtime:
    """The runtime, installed first if need be. Safe when several processes ask at once."""
    runtime = locate()
    if runtime.installed:
        return runtime
    if not runtime.private:
        raise InputError(
            f"FECOMN_R_PYTHON names {runtime.python}, which does not exist. "
            "Name a Python that has rpy2, or unset it to use the private runtime."
        )
    if len(os.fsencode(runtime.prefix)) > LONGEST_PREFIX:
        raise InputError(
            f"R cannot be installed in {runtime.prefix}: the path is longer than "
            f"{LONGEST_PREFIX} bytes. Set FECOMN_HOME to a shorter one."
        )
    from filelock import FileLock

    try:
        with FileLock(home() / "runtime.lock"):
            if not runtime.installed:
                install(runtime.prefix, specs())
    except OSError as error:
        raise FitError(
            f"R cannot be installed in {home()}: {error.strerror}. "
            "Set FECOMN_HOME to a writable folder with 2 GB free."
        ) from None
    return runtime


def install(prefix: Path, packages: list[str]) -> None:
    """Fill `prefix`. A prefix cannot be renamed, so a marker, written last, says it is whole."""
    progress.note(
        f"Installing R from conda-forge into {prefix} "
        "(about 220 MB to download, 620 MB on disk). This happens once."
    )
    downloads = prefix.with_name(f"{prefix.name}-downloads")
    shutil.rmtree(prefix, ignore_errors=True)
    prefix.mkdir(parents=True)
    command = [sys.executable, "-P", Path(__file__).with_name("installer.py"), prefix, downloads]
    try:
        with subprocess.Popen(
            [*map(str, command), *packages],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            start_new_session=True,
        ) as child:
            assert child.stdout
            said = " ".join(child.stdout.read().split())
        if child.returncode:
            raise FitError(
                f"R could not be installed: {said[-500:] or 'the installer was killed'}. "
                f"It needs access to conda-forge, and 2 GB free in {prefix.parent}. Try again: "
                "finished downloads are kept. On a network with its own certificate, name that in "
                "SSL_CERT_FILE. Or set FECOMN_HOME to another folder, or name your own R with "
                "FECOMN_R_PYTHON."
            )
        _quote_paths(prefix / "lib/R/bin/R")
        _marker(prefix).touch()
    finally:
        shutil.rmtree(downloads if _marker(prefix).exists() else prefix, ignore_errors=True)


def remove() -> list[Path]:
    """Delete the private runtimes and the finished tasks. Returns the folders that were there."""
    from filelock import FileLock

    present = [path for path in (home() / "runtime", home() / "tasks") if path.exists()]
    if present:
        with FileLock(home() / "runtime.lock"):
            # The markers go first, so that an interrupted removal leaves nothing that looks whole.
            for prefix in home().glob("runtime/*/"):
                _marker(prefix).unlink(missing_ok=True)
            for path in present:
                shutil.rmtree(path)
    return present


def _quote_paths(launcher: Path) -> None:
    """R's shell script holds its folders unquoted, so Rscript would fail on a space in them."""
    if launcher.exists():
        script = re.sub(
            rb"(?m)^(R_(?:HOME|SHARE|INCLUDE|DOC)_DIR)=(/.*)$",
            lambda line: line[1] + b"=" + os.fsencode(shlex.quote(os.fsdecode(line[2]))),
            launcher.read_bytes(),
        )
        launcher.write_bytes(re.sub(rb"(?m)^SED=.*$", b"SED=sed", script))


def _marker(prefix: Path) -> Path:
    return prefix / "fecomn-complete"
