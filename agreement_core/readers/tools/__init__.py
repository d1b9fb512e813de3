"""Labelling tools' exports."""

TOOLS_WITH_QUESTION_ROWS: frozenset[str] = frozenset()


def native_names(format: str, name: str) -> tuple[str, ...]:
    return ()


def without_prefix(name: str) -> str:
    return name
