"""What a table's columns mean, apart from its rows. A saved run keeps this."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Schema:
    maximize: bool | None = False
    """Whether higher is better. None if the target's name suggests it, and nobody has said."""
    label: str | None = None
    """What to call the target in sentences and figures, in place of its header."""
    # Further tables are read with these options too.
    normalize: bool = False
    balance: str | None = None
    ignore: tuple[str, ...] = ()
