"""What a question's distinct labels look like, when they do not look like classes."""

import re
from collections.abc import Collection
from statistics import median

from agreement_core.mapping.text import as_number
from agreement_core.readers.tools.label_studio import PATH_SEPARATOR
from agreement_core.spelling import fold

FEW_VALUES = 10  # with fewer, nothing can be said of what kind they are

# Chinese and Japanese have no spaces, and about two characters to a word.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+")


def joined_labels(labels: Collection[str]) -> tuple[str, str] | None:
    """A label that is made of others, and what joins them."""
    for separator in "|;,\n":
        split = {label: label.split(separator) for label in labels if separator in label}
        if not split:
            continue
        alone = {fold(label) for label in labels}
        for label, parts in split.items():
            known = [fold(part) in alone for part in parts]
            if (any(known) if separator == "|" else all(known)) and not as_number(label):
                return label, separator
    return None


def looks_like_prose(labels: Collection[str], count: int) -> bool:
    """Long values that seldom repeat. A case's own text repeats once for each of its raters."""
    if len(labels) < FEW_VALUES or any(PATH_SEPARATOR in label for label in labels):
        return False
    words, novelty = median(len(_WORD.findall(label)) for label in labels), len(labels) / count
    return (words >= 5 and novelty >= 0.15) or (words >= 2 and novelty >= 0.9)


def are_measurements(labels: Collection[str]) -> bool:
    return (
        len(labels) >= FEW_VALUES
        and any("." in fold(label) or "," in label for label in labels)
        and all(map(as_number, labels))
    )
