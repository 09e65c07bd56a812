"""Variables' names in drawings: how wide they are, how they wrap, and the fonts with which matplotlib draws them."""

import re
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

FONT_SIZE = 14
LINE_HEIGHT = 17
_LINE_WIDTH, _MOST_LINES = 170, 3
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_OTHER_SCRIPTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")
_WORD = re.compile(r"[^ _/.-]*[ _/.-]*")


def writable(text: str) -> str:
    """The text with an escape sequence for each character that XML cannot hold."""
    return _UNWRITABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def width(text: str) -> float:
    """An estimate, since the reader's browser chooses the font. It follows DejaVu Sans, the widest usual one."""
    return FONT_SIZE * sum(map(_ems, text))


def _ems(character: str) -> float:
    if unicodedata.combining(character):
        return 0
    if character in "mwMW@%" or unicodedata.east_asian_width(character) in "WF":
        return 1
    if character in " ijlftrI.,:;'!|()[]-/":
        return 0.36
    return 0.71 if character.isupper() or character in "<>=+#&" else 0.62


def wrapped(name: str) -> tuple[str, ...]:
    """A name in lines, broken between words. A very long one loses its middle: the end often tells names apart."""
    lines = [""]
    for word in _WORD.findall(" ".join(writable(name).split())):
        for piece in [word] if width(word) <= _LINE_WIDTH else word:
            if width(lines[-1] + piece.rstrip()) > _LINE_WIDTH:
                lines.append("")
            lines[-1] += piece
    if len(lines) > _MOST_LINES:
        lines = [*lines[: _MOST_LINES - 1], f"…{lines[-1]}"]
    return tuple(line.strip() for line in lines)


@contextmanager
def drawing_names() -> Iterator[None]:
    """Set up matplotlib to ignore the user's style and draw dollar signs as text. Missing glyphs give one warning."""
    from matplotlib import style
    from matplotlib.font_manager import get_font_names

    fonts = ["DejaVu Sans", *sorted(set(_OTHER_SCRIPTS).intersection(get_font_names()))]
    with (
        style.context(["default", {"font.family": fonts, "text.parse_math": False, "lines.scale_dashes": False}]),
        warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught,
    ):
        yield
    lacking = "Some names have characters that no installed font can draw. Install one such as Noto Sans CJK."
    for text in dict.fromkeys(lacking if str(x.message).startswith("Glyph") else str(x.message) for x in caught):
        warnings.warn(text, stacklevel=3)
