"""What a project is called in Prefect."""

import hashlib
import re
from pathlib import Path


def slug(name: str) -> str:
    """Artifact keys allow only lower-case letters, digits and dashes."""
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()))


def deployment_name(name: str, folder: Path) -> str:
    """Two stores may share a project's name, and must not take over each other's schedule."""
    return slug(f"{name} {hashlib.sha256(bytes(folder)).hexdigest()[:6]}")
