"""Says in a few lines what a draft makes of the files."""

from collections import defaultdict

import polars as pl

from agreement_core.config import Config
from agreement_core.ingest.infer.candidate import Candidate, listed
from agreement_core.ingest.infer.groups import Group
from agreement_core.ingest.mapping import Mapped
from agreement_core.model.records import is_anonymous
from agreement_core.support.normalize import natural_key

_ROLES = {"People": ("independent", "discussed", "tiebreak"), "Models": ("model",)}
_ROLES["References"] = ("reference", "ground_truth")


def summarise(
    read: list[tuple[Group, Candidate]], mapped: list[Mapped], config: Config
) -> list[str]:
    """Returns lines on each group's layout, the cases, the raters, the questions and the rest."""
    lines = [f"{group.title}: {found.meaning}." for group, found in read]
    labels = pl.concat(result.labels for result in mapped).drop_nulls("label")
    raters = labels.group_by("case_id").agg(pl.n_unique("rater"))["rater"]
    is_sample = any(len(group.sample) < len(group.paths) for group, _ in read)
    rows = [("Cases", f"{len(raters):,}, of which {(raters > 1).sum():,} have several raters")]
    for title, roles in _ROLES.items():
        names = labels.filter(pl.col("role").cast(pl.String).is_in(roles))["rater"].unique()
        if names.len() or title != "References":
            rows.append((title, _raters(sorted(names.drop_nulls(), key=natural_key))))
    for name, question in config.questions.items():
        classes = f" ({listed(list(question.classes), 8)})" if question.classes else ""
        gaps = [*question.missing, *question.abstain]
        no_answer = f"; no answer: {listed(gaps)}" if gaps else ""
        rows.append(("Question", f"{listed([name])}: {question.scale}{classes}{no_answer}"))
    reasons: dict[str, dict[str, None]] = defaultdict(dict)
    for _, found in read:
        for name, why in found.left_out.items():
            reasons[why][name] = None
    rows += [("Left out", f"{listed([*names], 20)} ({why})") for why, names in reasons.items()]
    rows += [] if reasons else [("Left out", "nothing that looks like a label")]
    lines += [f"  {title:<12}{text}" for title, text in rows]
    return [*lines, "  These counts are of the first files only."] if is_sample else lines


def _raters(names: list[str]) -> str:
    if any(map(is_anonymous, names)):
        return "not named, so only pooled agreement is measured"
    return f"{len(names):,}: {listed(names, 8)}" if names else "none"
