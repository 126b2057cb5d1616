"""Finds the folders that ship beside the code."""

from pathlib import Path

_PACKAGE = Path(__file__).parent


def bundled(folder: str) -> Path:
    """Locate a top-level folder of the project, in an installed wheel or in a checkout."""
    in_wheel = _PACKAGE / "bundled"
    return (in_wheel if in_wheel.is_dir() else _PACKAGE.parents[1]) / folder
