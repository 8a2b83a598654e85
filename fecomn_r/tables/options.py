"""What a user can say about a table. Every function that takes one takes these keywords."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fecomn_r.chemistry.elements import by_atomic_number
from fecomn_r.chemistry.formulas import UNCOUNTED
from fecomn_r.errors import InputError

Names = str | Iterable[str]
"""A list of names, or one string with commas between them."""


@dataclass(frozen=True)
class Reading:
    """Columns are given by name, or by number from 1. docs/tables.md explains each option."""

    target: Any = None
    maximize: bool | None = None
    label: str | None = None
    sheet: Any = None
    formula: Any = None
    elements: Any = ()
    keep: Any = ()
    ignore: Any = ()
    normalize: bool = False
    balance: Any = None
    where: Mapping[Any, Any] | Sequence[str] = field(default_factory=dict)
    skip_bad_rows: bool = False

    def __post_init__(self) -> None:
        elements, rest = listed(self.elements), _one(self.balance, "--balance")
        keep = {name.upper() for name in listed(self.keep)}
        if others := sorted(keep - set(UNCOUNTED)):
            raise InputError(f"--keep takes O and H, not {', '.join(others)}. All others count.")
        tidied = {
            "target": _one(self.target, "--target"),
            "formula": _one(self.formula, "--formula"),
            "sheet": _many(self.sheet),
            "elements": elements,
            "keep": tuple(name for name in UNCOUNTED if name in (*keep, *elements)),
            "ignore": _many(self.ignore),
            "balance": rest and by_atomic_number([rest.strip().title()])[0],
            "where": self.where if isinstance(self.where, Mapping) else _many(self.where),
        }
        for name, value in tidied.items():
            object.__setattr__(self, name, value)
        if self.formula is not None and elements:
            raise InputError("Give --formula or --elements, not both.")
        if self.balance and self.normalize:
            raise InputError("Give --balance or --normalize, not both: a rest needs a total.")

    @property
    def named(self) -> list[str]:
        """The columns that the user named, which help to find a file's header."""
        return [name for name in (self.target, self.formula, *self.elements) if name is not None]


def listed(names: Names | None) -> tuple[str, ...]:
    given = names.split(",") if isinstance(names, str) else _many(names)
    return tuple(name.strip() for name in given if name.strip())


def _many(value: Any) -> tuple[str, ...]:
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(str, value if several else [] if value is None else [value]))


def _one(value: Any, option: str) -> str | None:
    if len(given := list(dict.fromkeys(_many(value)))) > 1:
        raise InputError(f"{option} takes one name here, not {' and '.join(given)}.")
    return given[0] if given else None
