"""`agreement.toml`, parsed and checked."""

from agreement_core.config.project import Config, Project
from agreement_core.config.questions import Question
from agreement_core.config.sources import CaseFile, FileSet, Source

__all__ = ["CaseFile", "Config", "FileSet", "Project", "Question", "Source"]
