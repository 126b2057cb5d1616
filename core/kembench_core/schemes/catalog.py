"""The implementations that the manifests under `impls/` describe, and the sets that they know."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from kembench_core.bundled import bundled
from kembench_core.errors import InputError, describe_faults, unknown_name
from kembench_core.schemes.sources import SourceTree, parse_toml
from kembench_core.schemes.stored import upgraded
from kembench_core.vocabulary.facts import Facts
from kembench_core.vocabulary.fpga import CHECKING_KEM
from kembench_core.vocabulary.manifest import (
    Design,
    Kernel,
    Manifest,
    ParameterSet,
    RejectionRule,
    Security,
    Sha256,
    Strict,
    Variant,
    optional,
)
from kembench_core.vocabulary.subjects import FUNCTION, KEM, MULTIPLIER, OPERATIONS, RING, Subject
from kembench_core.vocabulary.subjects import Kind as Kind
from kembench_core.vocabulary.targets import registered_targets, targets_for

CRATES = "crates/"
"""A source or include path with this prefix lies in a crate of the variant's Cargo project."""

CUSTOM = "custom"
"""Stands in the place of a set in the name of a user's own code."""

HEADER_SUFFIXES = (".h", ".hpp", ".inc", ".svh", ".vh", ".hex", ".mem")
ENTRY_POINTS = ("crypto_kem_keypair", "crypto_kem_enc", "crypto_kem_dec")

ESTIMATES = "impl.estimates.toml"
"""The generated file beside a manifest that has its sets' security and failure rates."""
FINGERPRINTS, KERNEL_DIGESTS = "kat/{}.txt", "kat/{}.kernels.txt"
"""The files beside a manifest that record a set's correct outputs."""

_RECORDED = TypeAdapter(dict[str, Security])
_MOST_IN_A_FAMILY = 1000
_PLAIN_PATH = re.compile(r"\w[\w./-]*", re.ASCII)
_SUPERSEDED = "ml-kem/draft"
"""A family that is recognised, but is not in the catalog, since nobody should choose it."""


class Implementation(Strict):
    """One variant of one parameter set: all that a runner needs besides the source files.

    These fields are what is stored and sent to workers. Ask `subject` what the code is. A design's
    `variant` lists its files, and a multiplier's `parameters` are those of the KEM that checks it.
    """

    name: str
    family: str
    parameters: ParameterSet
    variant: Variant
    rejection: RejectionRule | None = None
    kat_fingerprints: str | None = None
    kernels: dict[str, Kernel] = Field(default_factory=dict)
    kernel_digests: dict[str, str] = Field(default_factory=dict)
    design: Design | None = optional(None, "For RTL, which is a multiplier or a whole KEM.")
    trusted: bool = optional(True, "It is built in. Other code runs only in the sandbox.")
    fallback: Variant | None = optional(None, "Stands in if a guessed `build` makes no KEM.")
    answer_files: tuple[str, ...] = optional((), "The .rsp files that came with it.")
    first_answer: Sha256 | None = optional(None, "PQClean's nistkat-sha256.")

    # A build finds out the rest.
    own_name: str = optional("", "Its CRYPTO_ALGNAME.")
    seed_of: str = optional("", "The known set that it computes, with a seed for its secret key.")
    found_permutations: bool = optional(
        False, "The object showed them. Their arguments are unknown, so none is called alone."
    )
    notes: dict[str, str] = optional({}, "Fields for the setup, on how the code was put together.")

    @model_validator(mode="before")
    @classmethod
    def _from_any_release(cls, fields: Any) -> Any:
        try:
            return upgraded(fields) if isinstance(fields, dict) and "custom" in fields else fields
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"the field `custom` is damaged at {error}") from None

    @property
    def set_name(self) -> str:
        return self.name.partition("/")[0]

    @property
    def subject(self) -> Subject:
        parameters, sizes = self.parameters, self.parameters.known_sizes
        if self.design and not self.design.sets:
            return MULTIPLIER
        if parameters.ring:
            return replace(RING, operations=tuple(self.kernels))
        if self.kernels and not (sizes or self.variant.finds_its_sizes):
            return replace(FUNCTION, operations=tuple(self.kernels))
        return KEM

    @property
    def kind(self) -> Kind:
        return self.subject.kind

    @property
    def targets(self) -> tuple[str, ...]:
        """Those that its manifest names, and those that run the code of one of them."""
        named = targets_for("fpga") if self.design else self.variant.targets
        further = (
            target.name
            for target in registered_targets().values()
            if target.runs_code_for in named and self.kind in target.subjects
        )
        return tuple(dict.fromkeys((*named, *further)))

    def facts(self, *, with_kernels: bool) -> Facts:
        """Give what is known about a run of this code before it is built."""
        subject, kernels = self.subject, self.kernels if with_kernels else {}
        facts = Facts(
            subject=subject.kind,
            parameter_set=self.set_name if self.trusted and subject.kind != "function" else None,
            own_code=not self.trusted,
            tuning=None if subject.kind == "fpga" else self.variant.tuning,
            kernels={name: kernel.description for name, kernel in kernels.items()},
            avx512=self.variant.needs_avx512,
        )
        if subject is KEM:
            facts.notion, facts.level = self.parameters.notion, self.parameters.level
            facts.warning, facts.sizes = self.parameters.warning, self.parameters.known_sizes
        return facts

    @property
    def defines(self) -> dict[str, int | str]:
        """Macros for every source file. They also strip a prefix from the entry points."""
        prefix = self.variant.symbol_prefix
        renames = {prefix + name: name for name in ENTRY_POINTS if prefix}
        ring = self.parameters.ring.defines if self.parameters.ring else {}
        return {**ring, **self.parameters.defines, **self.variant.defines, **renames}


@dataclass(frozen=True)
class Catalog:
    root: Path
    implementations: Mapping[str, Implementation]
    uploads: Mapping[str, tuple[Implementation, SourceTree]] = field(default_factory=dict)
    """Users' code that a job may name, by its reference."""

    def including(self, uploads: Mapping[str, tuple[Implementation, SourceTree]]) -> "Catalog":
        return replace(self, uploads=uploads)

    @classmethod
    def load(cls, root: Path | None = None) -> "Catalog":
        """Read every family under `root`: by default KEMBENCH_IMPLS, or else the bundled ones."""
        root = root or Path(os.environ.get("KEMBENCH_IMPLS") or bundled("impls"))
        found: dict[str, Implementation] = {}
        for path in sorted(root.glob("*/impl.toml")):
            for implementation in read_manifest(path, path.parent.name):
                if found.setdefault(implementation.name, implementation) is not implementation:
                    raise InputError(f"{path}: another family also defines {implementation.name}.")
        if not found:
            raise InputError(f"There is no */impl.toml under {root}.")
        return cls(root.resolve(), found)

    @property
    def targets(self) -> list[str]:
        return sorted({t for impl in self.implementations.values() for t in impl.targets})

    @cached_property
    def kems(self) -> dict[str, ParameterSet]:
        return {i.set_name: i.parameters for i in self.implementations.values() if i.kind == "kem"}

    def implementation(self, name: str) -> Implementation:
        if name in self.uploads:
            return self.uploads[name][0]
        whole, colon, kernel = name.rpartition(":")
        if colon and (whole in self.uploads or whole in self.implementations):
            return _kernel_alone(self.implementation(whole), kernel)
        if name not in self.implementations:
            name = whole or name
            raise unknown_name("implementation", name, self.implementations)
        return self.implementations[name]

    def sources(self, implementation: Implementation) -> SourceTree:
        """Collect the implementation's files. A crate is represented by its lock file."""
        if not implementation.trusted:
            uploads = self.uploads.values()
            return next(tree for own, tree in uploads if own.variant is implementation.variant)
        variant = implementation.variant
        paths: set[Path] = set()
        for pattern in (*variant.sources, *variant.kernel_sources):
            if not pattern.startswith(CRATES):
                matches = set(self.root.glob(pattern))
                if not matches:
                    raise InputError(f"{implementation.name}: no source file matches {pattern}.")
                paths |= matches
        for folder in {p.parent for p in paths} | {self.root / d for d in variant.include_dirs}:
            paths |= {p for p in folder.glob("*") if p.suffix in HEADER_SUFFIXES}
        if variant.cargo_project:
            paths |= {self.root / variant.cargo_project / n for n in ("Cargo.toml", "Cargo.lock")}
        tree = SourceTree({p.relative_to(self.root).as_posix(): p.read_bytes() for p in paths})
        if implementation.design:
            check_design_paths(implementation.name, [*tree.files, *variant.include_dirs])
        return tree


def _kernel_alone(whole: Implementation, name: str) -> Implementation:
    """Give NAME:KERNEL. With no sizes it is no KEM, and so a single function."""
    if whole.kind == "ring" or whole.variant.finds_its_sizes or not whole.kernels:
        raise InputError(f"{whole.name} has no kernel that can stand alone.")
    if name not in whole.kernels:
        raise unknown_name(f"kernel of {whole.name}", name, whole.kernels)
    kernel = whole.kernels[name]
    model = whole.kernels.get(kernel.computes or name, kernel)
    fields = {"symbol": name, "computes": None, "contract": model.contract}
    update = {
        "name": f"{whole.name}:{name}",
        "parameters": ParameterSet(**whole.parameters.model_dump(include={"scheme", "defines"})),
        "kernels": {name: kernel.model_copy(update=fields)},
    }
    return whole.model_copy(update=update | {"kernel_digests": {}, "kat_fingerprints": None})


def check_design_paths(owner: str, paths: Iterable[str]) -> None:
    """Refuse paths with spaces or quotes, because they are written into a Yosys script."""
    for name in paths:
        if name != "." and not _PLAIN_PATH.fullmatch(name):
            raise InputError(
                f"{owner}: rename {name!r}. A design's paths can have only "
                "ASCII letters, digits and _ . / -."
            )


@cache
def checking_kem() -> Implementation:
    family = read_manifest(bundled("impls") / "ml-kem" / "impl.toml", "ml-kem")
    return next(implementation for implementation in family if implementation.name == CHECKING_KEM)


@cache
def known_catalog() -> Catalog:
    """Give the bundled code, whatever catalog the user has chosen."""
    catalog = Catalog.load(bundled("impls"))
    drafts = read_manifest(catalog.root / _SUPERSEDED / "impl.toml", _SUPERSEDED)
    return Catalog(catalog.root, {**catalog.implementations, **{i.name: i for i in drafts}})


@cache
def known_sets() -> dict[str, Implementation]:
    """Give our portable code for each set."""
    every = known_catalog().implementations.values()
    return {i.set_name: i for i in every if i.kind == "kem" and i.name.endswith("/ref")}


def known_set_of(implementation: Implementation) -> Implementation | None:
    """Find the set whose known answers this code is held to."""
    answers = implementation.parameters.kat
    digests = {i.parameters.kat.sha256: i for i in known_sets().values() if i.parameters.kat}
    return known_sets().get(implementation.seed_of) or digests.get(
        answers.sha256 if answers else ""
    )


def edge_case_path(known: Implementation) -> Path:
    return known_catalog().root / known.family / "kat" / f"{known.set_name}.edges.json"


def _check_names(manifest: Manifest) -> None:
    """Refuse unknown names. Every name that one part of a manifest uses for another must exist."""
    kernels = manifest.kernels.values()
    users: list[Variant | Kernel] = [*manifest.variants.values(), *kernels]
    originals = [name for name, kernel in manifest.kernels.items() if not kernel.computes]
    for kind, used, known in (
        ("set", [name for user in users for name in user.sets or ()], list(manifest.sets)),
        ("variant", [name for k in kernels for name in k.variants or ()], list(manifest.variants)),
        ("kernel", [kernel.computes for kernel in kernels if kernel.computes], originals),
    ):
        if unknown := sorted(set(used) - set(known)):
            raise unknown_name(kind, unknown[0], known)
    if any(kernel.symbol or kernel.file or kernel.signature for kernel in kernels):
        raise InputError("A manifest's kernel has no `symbol`, `file` or `signature`.")
    if taken := manifest.kernels.keys() & set(OPERATIONS):
        raise InputError(f"A kernel cannot be called {min(taken)}.")


def read_manifest(path: Path, family: str) -> list[Implementation]:
    """Read a manifest of the catalog, in which every set has known answers."""

    def read(name: str) -> str | None:
        file = path.parent / name
        return file.read_text(encoding="utf-8-sig") if file.exists() else None

    implementations = read_family(str(path), family, read)
    if lacking := [i.set_name for i in implementations if not i.parameters.kat]:
        raise InputError(f"{path}: sets.{lacking[0]}.kat: Field required")
    for variant in (implementation.variant for implementation in implementations):
        if not variant.tuning:
            raise InputError(f"{path}: a variant of the catalog must state its tuning.")
        if variant.build or variant.library or variant.prefix or variant.finds_its_sizes:
            raise InputError(
                f"{path}: build, library, prefix, headers and size_macros are for your own code."
            )
    return implementations


def read_family(where: str, family: str, read: Callable[[str], str | None]) -> list[Implementation]:
    """Expand a family's manifest. `read` gives the text of a file in its folder, or None."""
    try:
        manifest = Manifest.model_validate(parse_toml(read("impl.toml") or ""))
        if not manifest.designs and "variants" not in manifest.model_fields_set:
            raise InputError("a manifest needs variants, or designs")
        if manifest.variants and "sets" not in manifest.model_fields_set:
            manifest = manifest.model_copy(update={"sets": {"kem": ParameterSet()}})
        _check_names(manifest)
        return list(_expand(manifest, family, read))
    except ValidationError as error:
        raise InputError(f"{where}: {describe_faults(error.errors())}") from None
    except (ValueError, InputError) as error:
        raise InputError(f"{where}: {error}") from None


def _expand(
    manifest: Manifest, family: str, read: Callable[[str], str | None]
) -> Iterator[Implementation]:
    designs = manifest.designs
    estimates = _RECORDED.validate_python(parse_toml(read(ESTIMATES) or ""))
    of_designs = [(one, name) for name, design in designs.items() for one in design.sets]
    if len(manifest.sets) * len(manifest.variants) + len(of_designs) > _MOST_IN_A_FAMILY:
        raise InputError(f"It has over {_MOST_IN_A_FAMILY:,} pairs of a set and a variant.")
    for name in (name for name, design in designs.items() if not design.sets):
        yield _as_design(checking_kem(), f"{family}/{name}", family, designs[name])
    for set_name, stated in manifest.sets.items():
        digests = (read(KERNEL_DIGESTS.format(set_name)) or "").splitlines()
        rows = (line.split() for line in digests if not line.startswith("#"))
        security = stated.security or estimates.get(set_name)
        kem = Implementation(
            name=set_name,
            family=family,
            parameters=stated.model_copy(update={"security": security}),
            variant=Variant(),
            rejection=stated.rejection or manifest.rejection,
            kat_fingerprints=read(FINGERPRINTS.format(set_name)),
            kernel_digests={row[0]: row[-1] for row in rows if row},
        )
        for name, variant in manifest.variants.items():
            if variant.sets is None or set_name in variant.sets:
                yield _as_variant(kem, name, variant, manifest.kernels)
        for name in (name for one, name in of_designs if one == set_name):
            yield _as_design(kem, f"{set_name}/{name}", family, designs[name])
    for set_name, name in of_designs:  # a design can also name a set of the bundled catalog
        if set_name not in manifest.sets:
            if not (known := known_sets().get(set_name)):
                raise unknown_name("set", set_name, [*manifest.sets, *known_sets()])
            yield _as_design(known, f"{set_name}/{name}", family, designs[name])


def _as_variant(
    kem: Implementation, name: str, variant: Variant, kernels: dict[str, Kernel]
) -> Implementation:
    """Give a set its code, in which `{set}` is such as ml-kem-768, and `{SET}` MLKEM768."""

    def fill(text: str) -> str:
        return text.replace("{set}", kem.name).replace("{SET}", kem.name.replace("-", "").upper())

    keys = ("sources", "kernel_sources", "include_dirs")
    paths = {key: tuple(map(fill, getattr(variant, key))) for key in keys}
    names = {"sets": (kem.name,), "symbol_prefix": fill(variant.symbol_prefix)}
    parameters = kem.parameters
    is_kem = parameters.known_sizes or variant.finds_its_sizes
    if not (is_kem or parameters.ring or kernels):
        raise InputError(
            f"sets.{kem.name} needs `sizes`, or its variants `headers` or `size_macros`."
        )
    if variant.finds_its_sizes:
        parameters = parameters.model_copy(update={"known_sizes": None})
    kernels = kernels if variant.kernel_sources or not is_kem else {}
    kernels = {key: one for key, one in kernels.items() if not one.sets or kem.name in one.sets}
    update = {
        "name": f"{kem.name}/{name}",
        "parameters": parameters,
        "variant": variant.model_copy(update=paths | names),
        "kernels": {key: one for key, one in kernels.items() if name in (one.variants or [name])},
    }
    return kem.model_copy(update=update)


def _as_design(kem: Implementation, name: str, family: str, design: Design) -> Implementation:
    """Describe a design. `kem` is the set that it computes, or that checks it as a multiplier."""
    if not kem.parameters.known_sizes:
        raise InputError(f"The set of the design {name} needs `sizes`.")
    files = design.model_dump(include={"description", "sources", "include_dirs"})
    if design.sets:
        parameters = design.parameters | design.sets[kem.set_name]
        design = design.model_copy(update={"sets": {kem.set_name: {}}, "parameters": parameters})
    update = {
        "name": name,
        "family": family,
        "variant": Variant(tuning="tuned", targets=targets_for("fpga"), hash_backend="", **files),
        "design": design,
    }
    return kem.model_copy(update=update | {"kernels": {}, "kernel_digests": {}})
