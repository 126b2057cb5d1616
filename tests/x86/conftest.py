import pytest

from kembench_core.catalog import Catalog
from kembench_core.plan import BatchRequest, JobSpec, plan_job
from kembench_worker.control import Control
from kembench_worker.runner import run_batch
from kembench_worker.settings import RunnerSettings
from kembench_x86.runner import X86Runner


@pytest.fixture(scope="session")
def measure(toy_root):
    """Runs variants of the toy, or built-in implementations, as one batch."""

    def run(*names, control=None, settings=None, **options):
        built_in = "/" in names[0]
        spec = JobSpec(implementations=[n if built_in else f"toy/{n}" for n in names], **options)
        plan = plan_job(spec, Catalog.load(None if built_in else toy_root))
        settings = settings or RunnerSettings(call_timeout=2)
        request = BatchRequest(plan.runs, plan.sources, plan.seed)
        return run_batch(X86Runner(settings), request, settings, control or Control())

    return run
