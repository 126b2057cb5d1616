"""Known-answer files that sit in a `shared` folder beside the checkout, where there is one."""

from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parents[2]
VECTORS = REPO.parent / "shared" / "vectors"


def read_text(filename):
    if not VECTORS.is_dir():
        pytest.skip("the shared test vectors are not beside this checkout")
    return (VECTORS / filename).read_text()


def read_records(filename):
    """The records of an .rsp file, each a dict from name to text."""
    paragraphs = read_text(filename).strip().split("\n\n")[1:]
    return [dict(line.split(" = ") for line in text.splitlines()) for text in paragraphs]
