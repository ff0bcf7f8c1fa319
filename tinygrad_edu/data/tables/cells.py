"""What a single cell looks like, before its column has a type."""

from .dates import looks_like_date
from .numbers import parse_number

# "None" and "-" are left out: among words they are answers, as in "allergies: None".
MISSING = frozenset(
    ["", "?", "NA", "na", "N/A", "n/a", "N/a", "NaN", "nan", "NAN", "null", "NULL", "Null", "<NA>"]
    + ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "NaT", "\\N"]
)
# Among numbers or dates, these say that there is none, in any letter case.
NO_VALUE = frozenset(
    {marker.lower() for marker in MISSING}
    | {"-", "--", "---", "–", "—", ".", "..", "none", "nil", "missing", "unknown", "n.a.", "n.d."}
    | {"0000-00-00"}
)
TRUTHS = {"true": 1, "yes": 1, "y": 1, "1": 1, "false": 0, "no": 0, "n": 0, "0": 0}


def is_value(cell: str) -> bool:
    """Is it a number or a date?"""
    plain = cell.replace(".", "", 1).isdecimal()  # the quick answer for most cells
    return plain or parse_number(cell) is not None or looks_like_date(cell)


def is_word(cell: str) -> bool:
    return cell.lower() not in NO_VALUE and not is_value(cell)
