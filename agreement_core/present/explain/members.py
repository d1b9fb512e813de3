"""Published sets join their members with `|`, which a member may hold too."""

from collections.abc import Collection

from agreement_core.support.normalize import MEMBER_SEPARATOR


def as_set(shown: str, classes: Collection[str]) -> str:
    """The label as scoring holds it: cut only where that leaves whole classes."""
    parts = shown.split("|")
    return MEMBER_SEPARATOR.join(_members(parts, classes) or parts)


def ambiguous(classes: Collection[str]) -> list[str]:
    """The classes that are written just as a set of others is."""
    joined = [name for name in classes if "|" in name]
    return [name for name in joined if _members(name.split("|"), {*classes} - {name})]


def _members(parts: list[str], classes: Collection[str]) -> list[str] | None:
    up_to: dict[int, list[str]] = {0: []}
    for end in range(1, len(parts) + 1):
        for start in list(up_to):
            if (member := "|".join(parts[start:end])) in classes:
                up_to[end] = [*up_to[start], member]
                break
    return up_to.get(len(parts))
