"""Run lintr on all R sources: `python tests/lint_r.py PREFIX`. lintr gets an R of its own there."""

import subprocess
import sys
from pathlib import Path

from fecomn_r.r.runtime import install

prefix = Path(sys.argv[1]).absolute()
if not (prefix / "lib/R/library/lintr").exists():
    install(prefix, ["r-base=4.4.3", "r-lintr=3.3"])
script = Path(__file__).with_suffix(".R")
sys.exit(subprocess.call([prefix / "bin/Rscript", "--vanilla", script]))
