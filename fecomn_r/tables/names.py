"""What a column's name says about it."""

import re
import unicodedata
from functools import lru_cache

from fecomn_r.chemistry.elements import symbols
from fecomn_r.chemistry.formulas import parse_formula
from fecomn_r.errors import InputError

ADDED_BY_SUGGEST = ("prediction", "lower", "upper", "extrapolating", "reason")

_BY_MASS = {"wt", "weight", "mass", "w", "gew"}
_SHARE = _BY_MASS | {
    *("x", "c", "f", "at", "atom", "atomic", "mol", "mole", "molar", "of", "in", "by"),
    *("frac", "fraction", "content", "share", "ratio", "amount", "conc", "concentration"),
    *("pct", "percent", "percentage", "per", "cent", "comp", "composition", "element"),
    *("nominal", "measured", "eds", "edx", "xrf", "icp", "xps", "含量"),
}
# Like the one-letter symbols, these also name units and quantities.
_ALSO_WORDS = {
    *("Am", "Ar", "As", "At", "Cd", "Cm", "Cs", "In", "Pa", "Pr", "Ra", "Re", "Rh", "Ru", "Tc")
}
_FORMULA = {"formula", "formulas", "formulae", "formel", "composition", "化学式"}
_SAMPLE = {"catalyst", "compound", "material", "alloy", "oxide", "sample", "name"}
_OVERPOTENTIAL = {"overpotential", "overpotentials", "op", "eta", "η", "过电位", "過電圧"}
_QUALIFIERS = {"mv", "v", "in", "oer", "measured"}
_CONDITIONS = {"at", "ma", "cm", "macm", "j", "mean", "avg", "average", "vs", "rhe"}
_SPREAD = {"std", "sd", "stdev", "stddev", "err", "error", "sem", "uncertainty"}
_COUNTER = {"id", "index", "idx", "no", "nr", "number", "row", "unnamed", "sample", "序号", "编号"}


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """The runs of letters and of digits, in lower case. No name that means anything is long."""
    return tuple(re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFKC", name[:200]).lower()))


@lru_cache(maxsize=4096)
def element_in(name: str) -> tuple[str, tuple[str, ...]] | None:
    """The element whose share this column may hold, and the other words: Fe, `at` for Fe (at%)."""
    parts = words(re.sub(r"^x(?=[A-Z][a-z]?$)|(?<=^[A-Z][a-z])(?=含量)", r"\g<0> ", name))
    # In "W (at%)" and "w_C" both words are symbols. The element is the one written as such.
    found = [
        (re.search(rf"(?<![A-Za-z]){word.title()}(?![a-z])", name) is None, word == "at", i)
        for i, word in enumerate(parts)
        if word.title() in symbols() and set(parts[:i] + parts[i + 1 :]) <= _SHARE
    ]
    if not found:
        # Such as "Ni dopant". Whether it is a share is for the sum to decide.
        first = re.match(r"[A-Z][a-z](?=[ _]|[(\[][a-zµμ%])", name)
        maybe = first and first[0] in symbols() and not is_spread(name)
        return (name[:2], parts[1:]) if maybe else None
    i = min(found)[-1]
    if parts[i] == "at" and name.strip() != "At":
        return None
    return parts[i].title(), parts[:i] + parts[i + 1 :]


def is_doubtful(name: str) -> bool:
    """Whether an element's column may be something else: V for volts, RA for a radius."""
    symbol, others = element_in(name) or ("", ())
    return (
        len(symbol) < 2 or symbol in _ALSO_WORDS or symbol not in name or not set(others) <= _SHARE
    )


def says_mass(name: str) -> bool:
    """Whether a name, a unit or a label over several columns says that shares are by mass."""
    if element := element_in(name):
        return bool(set(element[1]) & (_BY_MASS | {"g", "mg"}))
    said = set(words(name))
    return bool(said & _BY_MASS) and said <= _SHARE | _FORMULA | _SAMPLE | {"chemical"}


def formula_rank(name: str) -> int:
    """2 for a name like `formula`, 1 for one like `catalyst`, or else 0."""
    parts = set(words(name))
    return 0 if len(parts) > 4 else 2 if parts & _FORMULA else 1 if parts & _SAMPLE else 0


def overpotential_rank(name: str) -> int:
    """2 for `OP (mV)`, 1 for `η at 10 mA/cm2`, 0 for `Overpotential change` and all else."""
    parts = set(words(re.sub("(?i)over[-_ ]potential", "overpotential", name)))
    if not parts & _OVERPOTENTIAL:
        return 0
    rest = parts - _OVERPOTENTIAL - _QUALIFIERS
    return 2 if not rest else int(all(word.isdigit() or word in _CONDITIONS for word in rest))


def is_spread(name: str) -> bool:
    return bool(set(words(name)) & _SPREAD)


def is_counter(name: str) -> bool:
    parts = {word for word in words(name) if not word.isdigit()}
    return name in ("", "#") or "id" in parts or (bool(parts) and parts <= _COUNTER)


def is_compound(cell: object) -> bool:
    """Whether a cell is surely a formula, where S1, KOH and BCC only can be read as one."""
    if not isinstance(cell, str):
        return False
    try:
        amounts = parse_formula(cell)
    except InputError:
        return False
    return any(len(symbol) == 2 or symbol in "VWY" for symbol in amounts) and (
        len(amounts) > 1 or "O" in cell
    )
