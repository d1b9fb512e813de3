"""Mistakes a user can fix. Each message names the place, the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class AgreementError(Exception):
    """Shown to the user as it is, with no traceback."""


class UsageError(AgreementError):
    """The arguments ask for something that cannot be done."""


class ConfigError(AgreementError):
    """The config cannot be read, or does not fit the data."""


class RefusedFileError(AgreementError):
    """One file cannot be trusted as a whole. The message leaves out its path; callers add it."""


class UnfinishedError(Exception):
    """A file changed or vanished while it was read, and is left for the next run."""


class IndivisibleError(Exception):
    """A large file's parts cannot stand for the whole of it, so it has to be read at once."""


class NoInputError(AgreementError):
    """There is nothing readable to work on."""


class LocationError(AgreementError):
    """A folder, bucket or server cannot be listed, read or written. It may recover."""


class StoreError(AgreementError):
    """The store is missing, busy, unwritable or from a newer version."""


class PrefectError(AgreementError):
    """No Prefect server can be reached or started."""


class QueryError(AgreementError):
    """The user's SQL failed."""


def nearest(name: str, valid: Iterable[str], *, only_typos: bool = False) -> str:
    """A sentence that offers the valid name closest to a mistyped one, if there is any."""
    spellings = {option.casefold(): option for option in valid}
    closest = get_close_matches(name.casefold(), spellings, n=1, cutoff=0.7 if only_typos else 0)
    return f"The nearest is '{spellings[closest[0]]}'." if closest else ""
