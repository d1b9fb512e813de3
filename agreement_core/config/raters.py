"""`[raters.NAME]` and `[roles]`: what is known of each rater."""

import datetime as dt
from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from agreement_core.config.base import Section, Text, Texts
from agreement_core.support.normalize import fold


class Exclusion(Section):
    """Days on which a rater's labels count for nothing. Both ends are included."""

    since: dt.date | None = Field(default=None, alias="from")
    until: dt.date | None = None
    reason: str | None = None

    @model_validator(mode="after")
    def _has_a_day(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError(f"`from` ({self.since}) is after `until` ({self.until}). Swap them.")
        return self


def _as_exclusions(value: object) -> object:
    """Reads one table as a list of one, and `true` as all of the rater's work."""
    if isinstance(value, bool):
        return [{}] * value
    if not isinstance(value, dict | list | tuple):
        raise ValueError('write `true`, or a table such as { from = 2026-03-01, reason = "spam" }')
    return [value] if isinstance(value, dict) else value


class Rater(Section):
    aliases: Texts = ()  # the other names under which this rater's labels arrive
    group: Text | None = None
    exclude: Annotated[tuple[Exclusion, ...], BeforeValidator(_as_exclusions)] = ()


class Roles(Section):
    """The `[roles]` table, which names the raters who are not independent people."""

    reference: Texts = ()
    gold: Texts = ()  # references whose cases are controls, and stay out of agreement among raters
    model: Texts = ()
    tiebreak: Texts = ()


def published_names(raters: Mapping[str, Rater]) -> dict[str, str]:
    """Returns the NAME of each rater by the `fold` of that name and of each alias.

    Raises ValueError if a name is empty, or belongs to two raters.
    """
    names: dict[str, str] = {}
    for name, rater in raters.items():
        for each in (name, *rater.aliases):
            if not fold(each):
                raise ValueError(f"[raters.{name}] has an empty name or alias. Remove it.")
            if (owner := names.setdefault(fold(each), name)) != name:
                raise ValueError(
                    f"'{each}' belongs to both [raters.{owner}] and [raters.{name}]. Keep it in "
                    "one, or list all of one person's names as `aliases` in a single section."
                )
    return names


def without_aliases(roles: Roles, raters: Mapping[str, Rater]) -> Roles:
    """Returns `[roles]` with each alias replaced by its rater's NAME.

    Raises ValueError if that gives one rater two roles.
    """
    names = published_names(raters)
    renamed = {role: tuple(names.get(fold(n), n) for n in listed) for role, listed in roles}
    for name in raters:
        if len(held := [role for role, listed in renamed.items() if name in listed]) > 1:
            raise ValueError(
                f"the names of [raters.{name}] are in both `{held[0]}` and `{held[1]}`, and a "
                "rater has one role. Keep them in one, or remove the alias."
            )
    return roles.model_copy(update=renamed)
