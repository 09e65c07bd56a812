"""Recognises one way of writing a number, such as ($1,234.50) or 12,5 %. Babel knows how locales group digits."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from unicodedata import category, normalize

_LOCALES = {".": ("en", "en_IN"), ",": ("de",)}
"""For each decimal mark, the locales whose grouping is accepted. India's is 12,34,567."""
_OTHER = {".": ",", ",": "."}
_WRITTEN = re.compile(
    r"""(?x) (?P<open>\()? \ * (?P<sign>[-+])? \ * (?P<before>[^\d\s.,()+-]{1,4}(\.(?=\ ))?)? \ *
    (?P<inner>[(-])? (?P<digits>[.,]?\d([\d.,'\ ]*\d)?\.?) (?P<exponent>[eE][-+]?\d+)? (?P<close>\))? \ *
    (?P<after>[^\d\s.,()+-]{1,6}(/\w{1,4})?[01]?\.?)? \ * (?P<end>[-)])?"""
)
_UNIT = re.compile(r"°[CF]?|[^\W\d]{1,5}(/\w{1,4})?[01]?\.?")
_CURRENCY_WORDS = {"kr", "kr.", "Fr.", "Rs", "Rs.", "Rp", "R", "zł", "Kč", "Ft", "円", "元", "원"}
_ALIKE = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
_LEADING_ZERO = re.compile(r"0(?<![\d.,']0)(?<!\d 0)")
_ONES = str.maketrans("0123456789\x1e", "11111111110")
_LONGEST = 60
BETWEEN = "\x1f"
"""It joins a column's cells, so that they are processed as one text."""


class Form(NamedTuple):
    """What all numbers of one shape share."""

    marks: str
    """The decimal marks with which it is a number: one, both if it is ambiguous, or none if it has no mark."""
    digits: slice
    negative: bool
    unit: str
    plain: bool
    """Whether it is written as Python would read it, given a decimal point."""
    like_a_label: bool
    """Whether a category might be written so, as in (1), 2- or 10 mg."""

    def number(self, text: str, mark: str) -> str:
        """A text of this form as a plain number."""
        digits = text[self.digits].replace(_OTHER[mark], "").replace(" ", "").replace("'", "").replace(",", ".")
        return "-" + digits if self.negative else digits


def tidied(joined: str) -> str:
    """With ordinary digits, spaces, minus signs and apostrophes."""
    return joined if joined.isascii() else normalize("NFKC", joined).translate(_ALIKE)


def shapes(joined: str) -> list[str]:
    """Each cell with ones for its digits, but for a leading zero. A column of numbers has few shapes."""
    return _LEADING_ZERO.sub("\x1e", joined).translate(_ONES).split(BETWEEN)


def form_of_text(text: str) -> Form | None:
    return form_of(shapes(tidied(text))[0])


@lru_cache(4096)
def form_of(shape: str) -> Form | None:
    """None if it is not a number."""
    if len(shape) > _LONGEST or not (parts := _WRITTEN.fullmatch(shape)):
        return None
    before, after, digits = parts["before"] or "", parts["after"] or "", parts["digits"]
    signs = "".join(parts[name] or "" for name in ("open", "sign", "inner", "close", "end"))
    if signs not in ("", "+", "-", "()") or (before and after):
        return None
    unit = before or after
    symbol = unit in ("%", "‰") or any(category(character) == "Sc" for character in unit)
    spaced = f" {after}" in shape if after else f"{before} " in shape
    if unit and not (symbol or (_is_unit(after, spaced) if after else spaced and _is_currency(before))):
        return None
    if (marks := _decimal_marks(digits)) is None:
        return None
    odd_sign = (signs == "()" or parts["end"] == "-") and not (marks or symbol)
    span = slice(parts.start("digits"), max(parts.end("digits"), parts.end("exponent")))
    plain = bool(re.fullmatch(r"[-+]?\d*\.?\d*([eE][-+]?\d+)?", shape))
    return Form(marks, span, signs in ("-", "()"), unit, plain, odd_sign or bool(unit and not symbol))


def _is_unit(text: str, spaced: bool) -> bool:
    """Straight after the digits, capitals as in 12A make a code, and so do more digits as in 1960q1."""
    code = (text.isupper() and text[0] != "°") or (text[-1].isdigit() and "/" not in text)
    return bool(_UNIT.fullmatch(text)) and (spaced or not code)


def is_money(unit: str) -> bool:
    return any(category(character) == "Sc" for character in unit) or _is_currency(unit)


def _is_currency(text: str) -> bool:
    if not re.fullmatch("[A-Z]{3}", text):
        return text in _CURRENCY_WORDS
    from babel.numbers import is_currency

    return is_currency(text)


def _decimal_marks(digits: str) -> str | None:
    if digits.isdigit():
        return ""
    if single := re.fullmatch(r"\d*([.,])\d*", digits):
        return ".," if re.fullmatch(r"1{1,3}[.,]111", digits) else single[1]
    valid = "".join(mark for mark in ".," if _is_grouped(re.sub("[ ']", _OTHER[mark], digits), mark))
    if valid == ".,":
        return "".join(mark for mark in valid if mark in digits)
    return "" if valid and not re.search("[.,]", digits) else valid or None


def _is_grouped(digits: str, mark: str) -> bool:
    from babel.numbers import NumberFormatError, parse_decimal

    for locale in _LOCALES[mark]:
        with suppress(NumberFormatError, ArithmeticError):
            parse_decimal(digits, locale, strict=True)
            return _OTHER[mark] in digits
    return False
