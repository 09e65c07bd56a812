"""The setting in which matplotlib draws users' names."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_OTHER_SCRIPTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")


@contextmanager
def drawing_names() -> Iterator[None]:
    """The user's own style has no say, and dollar signs are not mathematics. Missing glyphs make one warning."""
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
