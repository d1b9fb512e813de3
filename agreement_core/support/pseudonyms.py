"""Replaces names of which only digests are known, wherever they stand in a text."""

import hashlib
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from agreement_core.support.normalize import fold
from agreement_core.support.text import is_common

_WORD = re.compile(r"[^\W_]+")
_MOST_WORDS = 8  # in one name, such as an e-mail address
_QUOTES = "'\"`"


def name_digest(name: str) -> str:
    return hashlib.sha256(fold(name).encode(errors="surrogatepass")).hexdigest()


def is_distinctive(name: str) -> bool:
    """Tells whether a name is more than a code, such as `7` or `de`, that may mean anything."""
    return len(name) > 2 and any(map(str.isalpha, name))


@dataclass(frozen=True)
class Pseudonyms:
    by_digest: Mapping[str, str]
    others: Collection[str] = ()  # folded names that stay whole: `Ann Lee`, when `Ann` goes

    def __bool__(self) -> bool:
        return bool(self.by_digest)

    def of(self, name: str) -> str | None:
        return self.by_digest.get(name_digest(name))

    def as_name(self, name: str) -> str:
        """Replaces a text that is known to be a name."""
        return self.of(name) or name

    def in_prose(self, text: str) -> str:
        """Replaces each distinctive name, and a code if it is in quotes."""
        return self._replace(text, is_distinctive)

    def in_data(self, text: str) -> str:
        """As `in_prose`, but a name that may be a word, such as `max`, also needs quotes."""
        return self._replace(text, lambda name: not is_common(name))

    def in_cell(self, text: str) -> str:
        return (is_distinctive(text) and self.of(text)) or self.in_data(text)

    def in_path(self, path: str) -> str:
        """As `in_prose`, and any name that is a whole folder or a file's stem."""

        def in_part(part: str) -> str:
            stem, ending = re.split(r"(?=(?:\.[^.]*?)?(?:\.gz)?$)", part, maxsplit=1)
            whole = self.of(part) or ((found := self.of(stem)) and found + ending)
            return whole or self.in_prose(stem) + ending

        return "/".join(map(in_part, path.split("/")))

    def _replace(self, text: str, may_be_bare: Callable[[str], bool]) -> str:
        """Tries each run of words as a name, the longest first."""
        words, parts, done = [found.span() for found in _WORD.finditer(text)], list[str](), 0
        for first, (start, _) in enumerate(words):
            for _, end in reversed(words[first : first + _MOST_WORDS]) if start >= done else ():
                name, before, after = text[start:end], text[start - 1 : start], text[end : end + 1]
                is_marked = after == "@" or (before == after != "" and after in _QUOTES)
                new = name if fold(name) in self.others else self.of(name)
                if new and (new == name or is_marked or may_be_bare(name)):
                    parts += text[done:start], new
                    done = end
                    break
        return "".join([*parts, text[done:]])
