"""`kembench list`. It loads no runner and starts no tool, so that it answers at once."""

from collections.abc import Mapping

import typer

from kembench.report.designers import claims_table
from kembench.report.table import Table
from kembench.sdk.display import print_tables
from kembench_core.schemes.catalog import Catalog
from kembench_core.vocabulary.manifest import ParameterSet, Security
from kembench_core.vocabulary.metrics import power
from kembench_core.vocabulary.targets import target_named

_JSON = "Print JSON, which also says what can run here."


def _estimates(security: Security | None) -> list[str]:
    if not security:
        return ["-", "-"]
    return [f"{security.classical_bits} / {security.quantum_bits}", power(security.failure_log2)]


def _schemes(kems: Mapping[str, ParameterSet]) -> Table:
    rows = [
        [
            *(name, s.scheme, s.warning or s.notion or "", str(s.level or "none")),
            *_estimates(s.security),
            *(f"{n:,}" for n in s.sizes.model_dump().values()),
        ]
        for name, s in kems.items()
    ]
    header = ["Set", "Scheme", "Security", "Level", "Bits", "Fails", "pk", "sk", "ct", "ss"]
    note = (
        "The level is the designers' claim. Bits are classical / quantum core-SVP estimates. "
        "--json has their sources, and says how far each set's bytes are confirmed."
    )
    return Table("Schemes (sizes in bytes)", header, rows, 3, [note])


def list_all(as_json: bool = typer.Option(False, "--json", help=_JSON)) -> None:
    """Show the schemes, implementations and targets. `doctor` says which of them run here."""
    catalog = Catalog.load()
    if as_json:
        from kembench.cli.doctor import listing_here

        print(listing_here().model_dump_json(indent=2))
        return
    every = catalog.implementations.values()
    warnings = {name: f" [{one.warning}]" for name, one in catalog.kems.items() if one.warning}
    variants = [
        [i.name, ", ".join(i.targets), i.variant.description + warnings.get(i.set_name, "")]
        for i in every
    ]
    kernels = {(i.family, name, k.description): 0 for i in every for name, k in i.kernels.items()}
    targets = [[name, target_named(name).description] for name in catalog.targets]
    print_tables(
        [
            _schemes(catalog.kems),
            *(filter(None, [claims_table(catalog.kems)])),
            Table("Implementations", ["Name", "Targets", "Code"], variants, 3),
            Table("Kernels (--kernels)", ["Family", "Name", "What"], list(map(list, kernels)), 3),
            Table("Targets", ["Name", "What"], targets, 2),
        ]
    )
