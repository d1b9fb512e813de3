"""`[raters.NAME]`: what is known of one rater."""

from collections.abc import Mapping

from agreement_core.config.base import Section, Texts
from agreement_core.config.sources import Roles
from agreement_core.support.normalize import fold


class Rater(Section):
    aliases: Texts = ()  # the other names under which this rater's labels arrive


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
