"""Finds the encoding of a text file."""

import codecs
import json
import re
from collections.abc import Iterable
from itertools import chain

_CODE_PAGES = (
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "gb18030", "cp949", "big5"),
)
"""What Windows programs save. A table has too few words to choose among all the encodings that ever were."""
_WORDS = re.compile(rb'[^,;\t\n\r"0-9]{2,}')


def find_encoding(blocks: Iterable[bytes], usual: str | None = None) -> str:
    """The Unicode encoding that the blocks are valid in. Other text is in the `usual` one, or else chardet's guess."""
    first = next(blocks := iter(blocks), b"")
    decoder = codecs.getincrementaldecoder(encoding := json.detect_encoding(first))()
    for block in chain([first], blocks):
        try:
            decoder.decode(block)
        except UnicodeError:
            return encoding if encoding != "utf-8" else usual or _guess(block)
    return encoding


def _guess(block: bytes) -> str:
    """chardet is shown each distinct phrase once, since digits and repeated labels mislead it."""
    import chardet

    phrases = dict.fromkeys(_WORDS.findall(block))
    sample = b" ".join(sorted(phrases, key=bytes.isascii))
    return codecs.lookup(chardet.detect(sample, include_encodings=_CODE_PAGES)["encoding"] or "cp1252").name


def decoded(stored: bytes) -> str:
    """A small file's text, with one kind of line end. A byte that fits no letter becomes the replacement character."""
    return re.sub("\r\n?", "\n", stored.decode(find_encoding([stored]), errors="replace"))
