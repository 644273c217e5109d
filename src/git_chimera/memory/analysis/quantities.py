"""Metrics that have a unit, such as `76%` or `12ms`, as numbers that can be compared."""

import math
import re
from typing import NamedTuple

_QUANTITY = (
    r"([$\u20ac\u00a3\u00a5]?) ?([+-]?(?:\d{1,3}(?:,\d{3})+|\d+)?(?:\.\d*)?(?:[eE][+-]?\d+)?)"
    r"\s?((?:[^\W\d]|[%/\u00b0\u00d7])*)"
)
_SECONDS = {"ns": 1e-9, "us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ms": 1e-3, "s": 1, "sec": 1}
_SECONDS |= {"min": 60, "h": 3600}
_BYTES = {
    "b": 1,
    **{f"{prefix}b": 1000**power for power, prefix in enumerate("kmgt", start=1)},
    **{f"{prefix}ib": 1024**power for power, prefix in enumerate("kmgt", start=1)},
}
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6}


class Quantity(NamedTuple):
    """Only quantities with the same unit can be compared. A plain number has the empty unit."""

    unit: str
    amount: float


def quantity(value: object) -> Quantity | None:
    """Return a number, or a text that is a number with a unit, as a quantity.

    Times become seconds, sizes become bytes, and `1.5k` becomes 1500. Other units stay as they
    are. Anything else gives None.
    """
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    text = str(value).strip().replace("\u2212", "-")
    parts = re.fullmatch(_QUANTITY, text) if len(text) <= 100 else None
    if parts is None or re.match(r"0\d", parts[2]):
        return None
    try:
        amount = float(parts[2].replace(",", ""))
    except ValueError:
        return None
    currency, unit = parts[1], parts[3]
    if unit in _MULTIPLES:
        found = Quantity(currency, amount * _MULTIPLES[unit])
    elif unit.lower() in _SECONDS:
        found = Quantity("s", amount * _SECONDS[unit.lower()])
    elif unit.lower() in _BYTES:
        found = Quantity("B", amount * _BYTES[unit.lower()])
    else:
        found = Quantity(currency + unit.lower(), amount)
    return found if math.isfinite(found.amount) else None
