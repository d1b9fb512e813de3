"""Words the limits that both one file and all files together can break."""

from agreement_core import limits


def too_many_classes(question: str, n: int, limit: int) -> str:
    return (
        f"Question '{question}' has {n:,} classes; the limit is {limit:,}. "
        'If they are scores, set scale = "interval"; if free text, map another column to label.'
    )


def too_many_raters(question: str, n: int) -> str:
    return (
        f"A case of question '{question}' has {n:,} raters; the limit is "
        f"{limits.MAX_RATERS_PER_CASE:,}. "
        "Check that `columns` maps case_id and rater to the right columns."
    )


def too_many_slice_values(name: str, n: int) -> str:
    return (
        f"The slice '{name}' has {n:,} values; the limit is {limits.MAX_SLICE_VALUES:,}. "
        "Take it out of `slices`, or group its values under [derive]."
    )
