"""Puts the data folders and the built front end into the wheel."""

import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLED = ("impls", "published", "migrations", "frontend/dist")


class BundleHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # a checkout reads these folders in place
            return
        frontend = Path(self.root, "frontend")
        if not (frontend / "node_modules").is_dir():
            subprocess.run(["npm", "ci"], cwd=frontend, check=True)
        subprocess.run(["npm", "run", "build"], cwd=frontend, check=True)
        for folder in BUNDLED:
            build_data["force_include"][folder] = f"kembench_core/bundled/{folder}"
