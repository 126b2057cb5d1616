"""Rewrites every generated file under impls/, or with --check lists the stale ones.

A generator is a module `impls/*/tools/*_tables.py` whose `files()` maps paths under impls/ to text.
"""

import argparse
import importlib
import sys
from pathlib import Path

from c_source import IMPLS


def generated_files() -> dict[Path, str]:
    files: dict[Path, str] = {}
    for generator in sorted(IMPLS.glob("*/tools/*_tables.py")):
        if not generator.samefile(__file__):
            sys.path.append(str(generator.parent))
            made = importlib.import_module(generator.stem).files()
            files |= {IMPLS / name: text for name, text in made.items()}
    return files


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if any is stale")
    check = parser.parse_args().check
    files = generated_files()
    stale = [path for path, text in files.items() if not path.exists() or path.read_text() != text]
    for path in stale:
        print("stale:" if check else "wrote:", path.relative_to(IMPLS))
        if not check:
            path.write_text(files[path])
    return int(check and bool(stale))


if __name__ == "__main__":
    sys.exit(main())
