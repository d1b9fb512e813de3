"""What a situation can say about a case, in words and in SQL.

The SQL means the same whether a reader typed the attribute's column or left it as text.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from agreement_core.engine.align.derive import typed
from agreement_core.support.sql import identifier, literal

TEXT = "text"
# What words are made of. Polars and DuckDB read this class alike, which is not so of `\w`.
LETTERS = r"\pL\pM\pN"


@dataclass(frozen=True)
class Condition(ABC):
    attribute: str

    @abstractmethod
    def words(self) -> str: ...

    @abstractmethod
    def sql(self, column: str) -> str: ...


@dataclass(frozen=True)
class Is(Condition):
    value: str

    def words(self) -> str:
        return f"{self.attribute} is '{self.value}'"

    def sql(self, column: str) -> str:
        return f"lower(trim({column}::VARCHAR)) = lower({literal(self.value)})"


@dataclass(frozen=True)
class Holds(Condition):
    value: bool

    def words(self) -> str:
        return f"{self.attribute} is {str(self.value).lower()}"

    def sql(self, column: str) -> str:
        return f"try_cast({column} AS BOOLEAN) = {str(self.value).lower()}"


@dataclass(frozen=True)
class IsEmpty(Condition):
    def words(self) -> str:
        return f"{self.attribute} is empty"

    def sql(self, column: str) -> str:
        return f"coalesce(trim({column}::VARCHAR), '') = ''"


@dataclass(frozen=True)
class Compares(Condition):
    operator: str
    number: float

    def words(self) -> str:
        return f"{self.attribute} is {self._relation()}"

    def sql(self, column: str) -> str:
        return f"{typed(column, 'DOUBLE')} {self.operator} {self.number:.15g}"

    def _relation(self) -> str:
        relation = {">": "over ", "<=": "at most ", "=": ""}[self.operator]
        return f"{relation}{self.number:.15g}"


@dataclass(frozen=True)
class HasLength(Compares):
    def words(self) -> str:
        return f"the {self.attribute} has {self._relation()} characters"

    def sql(self, column: str) -> str:
        return f"length(trim({column}::VARCHAR)) {self.operator} {self.number:.15g}"


@dataclass(frozen=True)
class Contains(Condition):
    phrase: str  # words of LETTERS in lower case, so none is special in a pattern

    def words(self) -> str:
        return f"the {self.attribute} contains '{self.phrase}'"

    def sql(self, column: str) -> str:
        gap = f"[^{LETTERS}]"
        pattern = f"(^|{gap}){self.phrase.replace(' ', f'{gap}+')}($|{gap})"
        return f"regexp_matches(lower({column}::VARCHAR), {literal(pattern)})"


def described(conditions: Sequence[Condition]) -> str:
    return " and ".join(condition.words() for condition in conditions)


def predicate(conditions: Sequence[Condition]) -> str:
    return " AND ".join(each.sql(identifier(each.attribute)) for each in conditions)
