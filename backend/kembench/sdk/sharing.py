"""Decides which of a user's files may leave the machine, in an upload or a bundle."""

import glob
import posixpath
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from kembench.sdk.git import git
from kembench_core.custom import needs
from kembench_core.custom.archives import MAX_ARCHIVE_BYTES, MAX_ENTRIES
from kembench_core.custom.manifests import MANIFEST, stated_keys
from kembench_core.custom.uploads import GIVEN, find_uploads
from kembench_core.errors import InputError
from kembench_core.functions.finding import WANTED
from kembench_core.schemes.sources import FileIndex, SourceTree

IGNORED, LINKED = "git ignores it", "a link leads to it, out of the project or to a hidden file"


def _is_repository(folder: Path) -> bool:
    return (folder / ".git").exists()


def _project_of(folder: Path) -> Path:
    """Give the top of the repository that a folder is part of, or else the folder."""
    top = next(filter(_is_repository, (folder, *folder.parents)), folder)
    return folder if top in (folder, Path.home()) or _ignored(top, [folder]) else top


def _ignored(project: Path, paths: Iterable[Path]) -> set[Path]:
    """Give those that the project ignores, or a repository inside it. A .gitignore is enough."""
    asked: dict[Path, dict[Path, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in paths:
        inner = path
        for parent in path.parents[: len(path.relative_to(project).parts)]:
            if parent == project or _is_repository(parent):
                asked[parent][inner.relative_to(parent)].append(path)
                inner = parent
    found = set()
    for top, behind in asked.items():
        with tempfile.TemporaryDirectory() as scratch:
            options = []
            if not _is_repository(top):
                if not any(top.rglob(".gitignore")):
                    continue
                git(top, "init", "--bare", "--quiet", scratch)
                options = [f"--git-dir={scratch}", "--work-tree=."]
            printed = git(top, *options, "check-ignore", "-z", "--stdin", paths=list(behind))
        found |= {path for name in printed.split("\0") if name for path in behind[Path(name)]}
    return found


def _private(tree: SourceTree) -> dict[str, str]:
    """Give the files that stay here unless they are needed, each with the reason."""
    by_root: dict[Path, dict[str, Path]] = defaultdict(dict)
    for name, origin in tree.origins.items():
        by_root[origin.parents[name.count("/")]][name] = origin.resolve()
    reasons = {}
    for root, places in by_root.items():
        project = _project_of(root)
        for name, place in places.items():
            is_inside = place.is_relative_to(project)
            parts = place.relative_to(project).parts if is_inside else ()
            is_hidden = not is_inside or any(part.startswith(".") for part in parts)
            if is_hidden and place != tree.origins[name]:
                reasons[name] = LINKED
        unwanted = _ignored(project, (p for n, p in places.items() if n not in reasons))
        reasons |= {name: IGNORED for name, place in places.items() if place in unwanted}
    return reasons


def _manifests(tree: SourceTree, private: dict[str, str]) -> list[str]:
    every = (name for name in tree.files if posixpath.basename(name) == MANIFEST)
    return [name for name in every if name == MANIFEST or name not in private]


def _stated_paths(tree: SourceTree, manifests: list[str]) -> tuple[set[str], list[str]]:
    """Give the files that the manifests' key `files` asks for, and every path that they state."""
    listed, paths = list[str](), list[str]()
    for manifest in manifests:
        keys, folder = stated_keys(tree.files[manifest]), posixpath.dirname(manifest)
        own = [path for one in keys.designs.values() for path in one.sources + one.include_dirs]
        for one in keys.variants.values():
            own += one.sources + one.kernel_sources + one.headers + one.include_dirs
        listed += [posixpath.normpath(posixpath.join(folder, path)) for path in keys.files]
        paths += [posixpath.normpath(posixpath.join(folder, path)) for path in own]
    return FileIndex(tree.files).matching(listed), listed + paths


def _is_named(name: str, origin: Path, paths: list[str]) -> bool:
    """Say whether one of the paths spells out the last link on the way to a file."""
    parts = name.split("/")
    steps = zip(range(len(parts), 0, -1), (origin, *origin.parents), strict=False)
    link = "/".join(parts[: next((count for count, step in steps if step.is_symlink()), None)])
    return any(f"{path}/".startswith((f"{link}/", f"{glob.escape(link)}/")) for path in paths)


def _within_limits(tree: SourceTree, label: str) -> SourceTree:
    """Of a project that is too large to send, keep only what its builds may need."""
    if len(tree.files) <= MAX_ENTRIES and sum(map(len, tree.files.values())) <= MAX_ARCHIVE_BYTES:
        return tree
    inputs = (needs.inputs(tree.files, one.implementation) for one in find_uploads(tree, label))
    kept = {GIVEN, *_stated_paths(tree, _manifests(tree, {}))[0]}.union(*inputs)
    return tree.only(kept | needs.papers(tree.files, kept))


def shareable(tree: SourceTree, label: str) -> tuple[SourceTree, dict[str, str]]:
    """Give the files that may leave, and the reason for each that is left out."""
    tree = _within_limits(tree, label)
    if not (private := _private(tree)):
        return tree, {}
    if WANTED in tree.files:  # a function's tree has only what it needs
        for name in (name for name, why in private.items() if why == LINKED):
            raise InputError(f"The function needs {name}, but {LINKED}. Copy it in.")
        return tree, {}
    files, manifests = tree.files, _manifests(tree, private)
    listed, stated = _stated_paths(tree, manifests)
    public = files.keys() - private.keys() | listed | {*manifests}
    seen = {name for name in files if posixpath.basename(name) != MANIFEST} | {*manifests}
    if not manifests:  # so that nothing is guessed from an ignored folder
        code = {name for name in public if name.endswith(needs.CODE) or needs.is_recipe(name)}
        seen = public | needs.with_definitions(files, code, (), private)
        seen |= {name for name in files if name.lower().endswith(".rsp")}
    candidates = {name: files[name] for name in seen}
    try:
        uploads = find_uploads(SourceTree(candidates), label)
    except InputError as error:
        name = min(private)
        raise InputError(f"{error}\n{name} was left out, because {private[name]}.") from None
    needed = set[str]().union(
        *(needs.inputs(candidates, u.implementation, private) for u in uploads)
    )
    for name in sorted(needed - public):
        origin = tree.origins[name]
        if private[name] == LINKED and not _is_named(name, origin, stated):
            raise InputError(
                f"The build needs {name}, but a link leads from there to {origin.resolve()}, "
                f"which is not part of the project. Copy it in, give a folder that holds both, "
                f'or name it in {MANIFEST}: files = ["{name}"].'
            )
    kept = public | needed
    papers = needs.papers((name for name, why in private.items() if why == IGNORED), kept)
    kept |= {name for name in papers if posixpath.basename(name) != MANIFEST}
    left_out = {name: why for name, why in private.items() if name not in kept}
    return SourceTree({name: files[name] for name in kept}), left_out
