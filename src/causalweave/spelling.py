"""When two names, or two labels, are one thing written in two ways."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from unicodedata import normalize

_UNSEEN = dict.fromkeys(map(ord, "\0\u00ad\u200b\ufeff"))
_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
"""The quotes and dashes that a word processor puts in place of the keyboard's."""
_GENOTYPE = re.compile(r"(?:([a-z])\1++)++")
_SHORT_WORDS = ({"y", "n"}, {"t", "f"}, {"m", "f"})


@lru_cache(4096)
def folded(text: str) -> str:
    """Without regard to letter case, spacing, unseen characters, a final full stop or how letters are encoded."""
    plain = " ".join(normalize("NFKC", text).translate(_UNSEEN).translate(_TYPED).casefold().split())
    return plain.removesuffix(".") or plain


def name_words(name: str) -> list[str]:
    """The words of a column's name in lower case, whether it is written day_of_week or DayOfWeek."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def grouped(texts: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for text in texts:
        groups[folded(text)].append(text)
    return dict(groups)


def respellings(written: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each text that is not known as written, the known one that it is, where only one can be."""
    groups = grouped(dict.fromkeys(known))
    found = ((text, groups.get(folded(text), ())) for text in written)
    return {text: group[0] for text, group in found if len(group) == 1 and group[0] != text}


def same_words(labels: Sequence[str]) -> list[list[str]]:
    """Spellings of one word, such as Yes and yes. Letter case means something in Aa and aa, or Co and CO."""
    groups = grouped(labels)
    initials = any(groups.keys() <= words for words in _SHORT_WORDS) and len(groups) > 1
    return [
        group
        for key, group in groups.items()
        if len(group) > 1 and (initials or _is_word(key)) and not any(map(_is_cased_oddly, group))
    ]


def _is_word(key: str) -> bool:
    return key == "no" or (sum(map(str.isalpha, key)) > 2 and not _GENOTYPE.fullmatch(key))


def _is_cased_oddly(label: str) -> bool:
    """Whether a capital follows a small letter."""
    return any(first.islower() and second.isupper() for first, second in pairwise(label))
