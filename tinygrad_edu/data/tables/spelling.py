"""When two spellings of a value or of a name mean the same."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from .messages import TableError, listed


def tidy(text: str) -> str:
    """`text` with one form for accents and for spaces."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def value_key(text: str) -> str:
    """What "Water", "water " and "WATER." have in common."""
    key = tidy(unicodedata.normalize("NFKC", text).casefold().replace("’", "'"))
    return key.rstrip(".") or key


def name_key(name: str) -> str:
    """What "body_mass", "Body Mass" and "bodyMass" have in common."""
    return re.sub(r"[\s_.-]", "", value_key(name)) or name


def matching_name(name: str, names: Sequence[str]) -> str | None:
    """The one of `names` that is `name`, however it is spelled."""
    if name in names:
        return name
    matches = [other for other in names if name_key(other) == name_key(name)]
    if len(matches) > 1:
        raise TableError(f"{name!r} could be any of {listed(matches)}: spell it as one of them")
    return matches[0] if matches else None


def find_name(name: str, names: Sequence[str], what: str = "column") -> str:
    """As `matching_name`, but a name that is not there is an error that suggests the nearest."""
    match = matching_name(name, names)
    if match is not None:
        return match
    nearest = nearest_name(name, names)
    hint = f"did you mean {nearest!r}?" if nearest else f"there are {listed(names, 20)}"
    raise TableError(f"there is no {what} {name!r}: {hint}")


def nearest_name(name: str, names: Sequence[str]) -> str | None:
    by_key = {name_key(other): other for other in names}
    nearest = difflib.get_close_matches(name_key(name), by_key, n=1)
    return by_key[nearest[0]] if nearest else None
