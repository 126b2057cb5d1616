"""Keeps the verdicts of the further checks, so that only the first run of a build pays for them."""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from kembench_core.vocabulary.results import Check
from kembench_worker.host.cache import cache_key, cached_folder

_CHECKERS = ("kembench_core", "kembench_worker", "kembench_x86", "kembench_m4", "kembench_fpga")


class _NotKept(Exception):
    def __init__(self, verdict: Check) -> None:
        self.verdict = verdict


@cache
def _checkers_digest() -> str:
    specs = filter(None, map(find_spec, _CHECKERS))
    folders = (Path(folder) for spec in specs for folder in spec.submodule_search_locations or ())
    files = sorted(path for folder in folders for path in folder.rglob("*.*") if path.is_file())
    return cache_key([path.read_bytes().hex() for path in files if path.suffix != ".pyc"])


def kept_verdict(cache_dir: Path, inputs: object, make: Callable[[], Check]) -> Check:
    """Give the verdict for these inputs. A failure that names no place is looked at again."""

    def fill(entry: Path) -> None:
        verdict = make()
        if verdict.status == "skipped" or (verdict.status == "failed" and not verdict.findings):
            raise _NotKept(verdict)
        (entry / "verdict.json").write_text(verdict.model_dump_json())

    try:
        entry = cached_folder(cache_dir / "builds", cache_key(inputs, _checkers_digest()), fill)
    except _NotKept as fresh:
        return fresh.verdict
    return Check.model_validate_json((entry / "verdict.json").read_bytes())
