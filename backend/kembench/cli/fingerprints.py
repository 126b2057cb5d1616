"""Records what correct code outputs, in the catalog's `kat` folders."""

from pathlib import Path

from kembench.cli import options
from kembench.sdk.display import progress_display
from kembench_core.checking import kat, kernels
from kembench_core.errors import InputError, KembenchError
from kembench_core.files import replace_files
from kembench_core.jobs.plan import JobSpec, plan_job
from kembench_core.schemes.catalog import FINGERPRINTS, KERNEL_DIGESTS, Catalog
from kembench_worker.host.cache import scratch_folder
from kembench_worker.runner import load_runner
from kembench_worker.settings import RunnerSettings
from kembench_worker.subjects import DeviceRunner
from kembench_worker.subjects.device import Device


def fingerprints(implementations: list[str] = options.IMPLEMENTATIONS) -> None:
    """Record where known answers differ, and what kernels output, from correct code."""
    catalog, settings = Catalog.load(), RunnerSettings()
    every = list(map(catalog.implementation, implementations))
    if any(one.kind == "ring" for one in every):
        raise InputError("A ring has no fingerprints: its results are checked against a model.")
    if other := next((one for one in every if one.kind != "kem" or one.design), None):
        raise InputError(f"{other.name} has no fingerprints, since it is no KEM in software.")
    with (
        progress_display(logs=True) as control,
        scratch_folder(settings.cache_dir / "work") as folder,
    ):
        for done, code in enumerate(every):
            control.progress(done / len(every), code.name)
            target = code.targets[0]
            plan = plan_job(JobSpec(implementations=[code.name], targets=[target]), catalog)
            runner, batch = load_runner(target, settings), plan.batch(plan.runs)
            assert isinstance(runner, DeviceRunner)
            device = runner.device(runner.begin(batch, folder, control)[0], batch, control)
            with device.session:
                _record(device, catalog.root / code.family)


def _record(device: Device, family: Path) -> None:
    code, answers = device.implementation, device.implementation.parameters.kat
    device.load(kernels=False)
    with device.spare() as kem:
        records = kat.generate(kem)
    if not answers or kat.digest(answers.title, records) != answers.sha256:
        raise KembenchError(f"{code.name} does not give the known answers of its set.")
    texts = {family / FINGERPRINTS.format(code.set_name): kat.render_fingerprints(records)}
    if names := [name for name, kernel in code.kernels.items() if not kernel.computes]:
        device.load(kernels=True)
        with device.running_kernels() as table:
            found = {name: kernels.output_digest(table, name) for name in names}
        # Another variant may have recorded kernels that this one lacks.
        known = Catalog.load().implementation(code.name).kernel_digests
        texts[family / KERNEL_DIGESTS.format(code.set_name)] = kernels.render_digests(known | found)
    replace_files({path: text.encode() for path, text in texts.items()})
    device.control.log(f"Wrote {' and '.join(map(str, texts))}.")
