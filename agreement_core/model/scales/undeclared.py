"""How cells are parsed when the config names no scale, until the answers show which it is."""

from functools import cached_property

from agreement_core.model.answers import Answer
from agreement_core.model.scales.multilabel import Multilabel
from agreement_core.model.scales.nominal import Nominal


class Undeclared(Nominal):
    """Parses a cell as nominal, but takes a list as a set, which makes the question multilabel."""

    def parse_list(self, members: list[str]) -> Answer:
        return self._as_sets.parse_list(members)

    @cached_property
    def _as_sets(self) -> Multilabel:
        return Multilabel(self.question, self.settings)
