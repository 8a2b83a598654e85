"""The table of learners: the class that tunes, fits and restores each algorithm."""

import difflib
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from fecomn_r.errors import InputError
from fecomn_r.models.examples import Examples
from fecomn_r.r.pool import r_facts

if TYPE_CHECKING:
    from fecomn_r.models.model import Model

FOREST = "RF"
LEARNERS = {
    FOREST: "fecomn_r.models.forest:Forest",
    "GP": "fecomn_r.models.gaussian_process:GaussianProcess",
}
"""Any other label is an entry of r_scripts/algorithms.R, or one of caret's methods."""
_OTHERS = "fecomn_r.models.in_r:RModel"

Params = dict[str, Any]


def learner(label: str) -> "type[Model]":
    return pkgutil.resolve_name(LEARNERS.get(label, _OTHERS))


@dataclass(frozen=True)
class Algorithm:
    """What a learner says of itself, and the features that it is given."""

    label: str
    language: str
    method: str
    inputs: str
    """`all`, `scaled` or `quadratic` descriptors, or `fractions`."""
    scale_target: str = "none"
    options: Params | None = None
    versions: dict[str, str] = field(default_factory=dict)
    features: tuple[str, ...] = ()

    @property
    def in_caret(self) -> bool:
        """Whether replay.R can check it."""
        return self.language == "R"

    @property
    def title(self) -> str:
        return self.label if self.in_caret else f"{self.label} (Python model)"


@dataclass(frozen=True)
class Recipe:
    """An algorithm with its tuning parameters and seed chosen."""

    algorithm: Algorithm
    params: Params
    seed: int

    def fit(self, examples: Examples) -> "Model":
        return learner(self.algorithm.label).fit(examples, self)


def all_labels() -> list[str]:
    """The paper's eleven, then Python's."""
    return list(dict.fromkeys([*r_facts()["labels"], *LEARNERS]))


def find_algorithms(labels: Sequence[str] | None) -> list[Algorithm]:
    """The paper's eleven by default. Any caret regression method can be named too."""
    spelt = {label.lower(): label for label in all_labels()}
    wanted = r_facts()["labels"] if labels is None else [spelt.get(n.lower(), n) for n in labels]
    if not wanted:
        raise InputError(f"Name at least one algorithm: {', '.join(spelt.values())}.")
    found = []
    for label in dict.fromkeys(wanted):
        if not (algorithm := learner(label).describe(label)):
            near = difflib.get_close_matches(label.lower(), spelt, 1)
            hint = f' Did you mean "{spelt[near[0]]}"?' if near else ""
            raise InputError(
                f'"{label}" is not an algorithm.{hint} Choose from {", ".join(spelt.values())}, '
                "or name one of caret's regression methods, such as gbm."
            )
        found.append(algorithm)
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
