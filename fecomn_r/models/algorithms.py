"""What Python knows of each algorithm. The table itself is r_scripts/algorithms.R."""

import difflib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from fecomn_r.errors import InputError
from fecomn_r.results import Floats

FOREST = "RF"
GAUSSIAN_PROCESS = "GP"
Params = dict[str, Any]


@dataclass(frozen=True)
class Algorithm:
    """An entry of the table, and the descriptors that it is given."""

    label: str
    language: str
    method: str
    inputs: str
    """`all`, `scaled` or `quadratic` descriptors, or `fractions`."""
    scale_target: str = "none"
    options: Params | None = None
    versions: dict[str, str] = field(default_factory=dict)
    columns: tuple[int, ...] = ()

    def select(self, fractions: Floats, descriptors: Floats) -> Floats:
        """The matrix that this algorithm sees."""
        return fractions if self.inputs == "fractions" else descriptors[:, list(self.columns)]

    def grid(self, x: Floats, y: Floats) -> list[Params]:
        """The settings to try on tables of this size, simplest first."""
        if self.language != "R":
            return [{}]
        from fecomn_r.r import pool

        return json.loads(pool.call("tuning_grid", label=self.label, x=x, y=y))


def r_facts() -> dict[str, Any]:
    """`labels` of the paper's algorithms, package `versions`, and the path of `rscript`."""
    from fecomn_r.r import pool

    return json.loads(pool.call("runtime_facts"))


def find_algorithms(labels: Sequence[str] | None, with_python: bool = False) -> list[Algorithm]:
    """The paper's eleven by default. Any caret regression method can be named too."""
    from fecomn_r.r import pool

    known = r_facts()["labels"]
    spelt = {label.lower(): label for label in [*known, GAUSSIAN_PROCESS]}
    default = list(spelt.values()) if with_python else known
    wanted = default if labels is None else [spelt.get(name.lower(), name) for name in labels]
    if not wanted:
        raise InputError(f"Name at least one algorithm: {', '.join(known)}.")
    found = []
    for label in dict.fromkeys(wanted):
        if label == GAUSSIAN_PROCESS:
            found.append(Algorithm(label, "Python", "Gaussian process", "fractions"))
        elif facts := json.loads(pool.call("describe_algorithm", label=label)):
            found.append(Algorithm(label, "R", **{**facts, "versions": dict(facts["versions"])}))
        else:
            near = difflib.get_close_matches(label.lower(), spelt, 1)
            hint = f' Did you mean "{spelt[near[0]]}"?' if near else ""
            raise InputError(
                f'"{label}" is not an algorithm.{hint} Choose from {", ".join(spelt.values())}, '
                "or name one of caret's regression methods, such as gbm."
            )
    missing = [
        f"{algorithm.label} needs the R package {package}"
        for algorithm in found
        for package, version in algorithm.versions.items()
        if version is None
    ]
    if missing:
        raise InputError(
            f"{'; '.join(missing)}, which is not installed. Leave it out of --algorithms, or "
            "name a Python whose R has it in FECOMN_R_PYTHON."
        )
    return found
