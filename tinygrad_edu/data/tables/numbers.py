"""Numbers as people write them: 1,234.5 and 1.234,5, (12), 12-, $5, 7 kg, 15%."""

import contextlib
import re
import unicodedata
from typing import NamedTuple

import numpy as np

_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|kr\.?|Rs\.?"
_UNIT = r"%|°?[^\W\d_]{1,5}[23]?(?:/[^\W\d_]{1,3}[23]?)?|°"
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?) ?(?:(?P<currency>{_CURRENCY}) *)?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<exponent>[eE][-+]?[0-9]+)?(?P<minus>-?)"
    rf" ?(?:(?P<late_currency>{_CURRENCY})|(?P<unit>{_UNIT}))?"
)
_LOSS = re.compile(rf"((?:{_CURRENCY})?) *\((.+)\) ?(%|(?:{_CURRENCY})?)")
_NOTHING = re.compile(rf"({_CURRENCY}) *-|- *({_CURRENCY})")
# Groups of two digits before the last one are India's: 12,34,567.
_WITH_DECIMAL = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(?:([,' ])\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(?:([.' ])\d{3})+)(,\d+)?"),
}
_SIGNS = str.maketrans("−–’", "--'")
# A thousand and more, or just over one?
TWO_READINGS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class Number(NamedTuple):
    readings: dict[str, float]  # the value under each decimal mark that fits
    currency: str = ""
    unit: str = ""

    @property
    def ambiguous(self) -> bool:
        return len(set(self.readings.values())) > 1

    def read_with(self, mark: str) -> float:
        """The value under this decimal mark, or under the other if only that one fits."""
        return self.readings.get(mark, min(self.readings.values()))


def parse_number(text: str) -> Number | None:
    if not text.isascii():
        if re.search(r"\d[⁰¹²³⁴-⁹]", text):  # made plain, 10² would be 102
            return None
        text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    if text.lower().lstrip("+-") in ("inf", "infinity"):
        return Number(dict.fromkeys(".,", float(text)))
    parts = _NUMBER.fullmatch(_without_bookkeeping(text))
    if parts is None:
        return None
    sign = "-" if "-" in parts.group("sign", "late_sign", "minus") else ""
    readings = {}
    for mark, pattern in _WITH_DECIMAL.items():
        if pattern.fullmatch(parts["digits"]):
            digits = re.sub(rf"[^0-9{mark}]", "", parts["digits"]).replace(",", ".")
            readings[mark] = float(sign + digits + (parts["exponent"] or ""))
    if parts["exponent"] and len(readings) == 2:  # nobody groups thousands in 1.234e5
        del readings["." if "," in parts["digits"] else ","]
    currency = parts["currency"] or parts["late_currency"] or ""
    return Number(readings, currency, parts["unit"] or "") if readings else None


def _without_bookkeeping(text: str) -> str:
    """In accounts, $ (12) is a loss, $ - is nothing, and 12,- has no cents."""
    if loss := _LOSS.fullmatch(text):
        return "-" + "".join(loss.groups())
    if "-" in text and _NOTHING.fullmatch(text):
        return text.replace("-", "0")
    return re.sub(r"(?<=\d),-(?!\d)", ",00", text) if ",-" in text else text


def plain_numbers(cells: np.ndarray) -> tuple[np.ndarray, str] | None:
    """A whole column at once, and its decimal mark, if it is as simple as most are."""
    has = {mark: np.strings.find(cells, mark) >= 0 for mark in ".,_"}
    if has["_"].any() or (has["."].any() and has[","].any()):  # Python would take 1_000
        return None
    mark = "," if has[","].any() else "." if has["."].any() else ""
    if mark and all(TWO_READINGS.fullmatch(cell) for cell in cells[has[mark]]):
        return None
    with contextlib.suppress(ValueError):
        pointed = np.strings.replace(cells, ",", ".") if mark == "," else cells
        with np.errstate(over="ignore"):
            return pointed.astype(np.float64), mark
    return None
