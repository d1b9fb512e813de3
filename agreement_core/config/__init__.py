"""`agreement.toml`, parsed and checked."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agreement_core.config.project import Config, Project
    from agreement_core.config.questions import Question, Scale
    from agreement_core.config.sources import CaseFile, FileSet, Source
else:

    def __getattr__(name: str) -> object:
        """Imported on first use, so that finding a store builds none of the models."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        homes = (
            import_module(f"{__name__}.{home}") for home in ("project", "questions", "sources")
        )
        return next(getattr(home, name) for home in homes if hasattr(home, name))


__all__ = ["CaseFile", "Config", "FileSet", "Project", "Question", "Scale", "Source"]
