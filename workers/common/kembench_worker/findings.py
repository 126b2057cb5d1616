"""What a runner has found out about one run so far."""

import hashlib
import logging
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from kembench_core.checking import kat
from kembench_core.checking.functions import Trial
from kembench_core.checking.guarded import is_guarded
from kembench_core.checking.kem import Kem, KemFault, Start
from kembench_core.checking.kem_checks import run_checks
from kembench_core.checking.public_parts import public_stretches
from kembench_core.checking.rejection import Budget
from kembench_core.custom.recognition import ANSWERS_FILE, Recognition
from kembench_core.errors import HostFault, KembenchError, Unsupported
from kembench_core.jobs.plan import DEFAULT_TARGET, RunRequest
from kembench_core.jobs.work import MAX_UPLOAD_BYTES
from kembench_core.schemes.catalog import Implementation, edge_case_path, known_set_of
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.checks import CHECKS, FURTHER_CHECKS, SOAK, CheckKind, skipped
from kembench_core.vocabulary.facts import Facts, core_name
from kembench_core.vocabulary.results import KNOWN_ANSWERS, Artifact, Check, Outcome, RunResult
from kembench_core.vocabulary.targets import can
from kembench_worker.checks.observed import Draws, ObservedKem
from kembench_worker.checks.verdicts import kept_verdict
from kembench_worker.control import Cancelled, Control
from kembench_worker.settings import RunnerSettings

_log = logging.getLogger(__name__)
_OWN_GENERATOR = (
    "The code draws its random bytes elsewhere than from randombytes, so it has no known answers, "
    "and its times include that generator. A manifest's `seed` can name the call that seeds it."
)


@dataclass
class Findings:
    request: RunRequest
    status: Outcome = "passed"
    error: str | None = None
    setup: dict[str, str] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    artifacts: list[Artifact] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    learnt: dict[str, object] = field(default_factory=dict, kw_only=True)
    """The fields of `Facts` that the request could not know, such as how the times were taken."""
    host_fault: bool = field(default=False, kw_only=True)
    draws: dict[str, Draws] = field(default_factory=dict, kw_only=True)
    """The random bytes of each operation that draws any, once the KEM has been checked."""
    fewest_drawn: dict[str, int] = field(default_factory=dict, kw_only=True)
    trials: dict[str, Trial] = field(default_factory=dict, kw_only=True)
    """What its kernels made of their inputs, for the runs that have it as their `baseline`."""
    baseline: "Findings | None" = field(default=None, kw_only=True)
    settings: RunnerSettings | None = field(default=None, kw_only=True)

    @property
    def gets_all_checks(self) -> bool:
        run = self.request
        asked = self.settings.checks if run.checks == "auto" and self.settings else run.checks
        if asked != "auto" or run.implementation.kind != "kem":
            return asked == "all"
        return not is_guarded(run, self.setup.get("compiler", ""))

    @property
    def build_seed(self) -> int:
        """That of the further checks, whose verdicts thus depend on the build alone."""
        return int(self.setup.get("build_digest", "1")[:7], 16)

    @property
    def facts(self) -> Facts:
        return self.request.facts.model_copy(update={"core": core_name(self.setup), **self.learnt})

    @property
    def label(self) -> str:
        run = self.request
        place = "" if run.target == DEFAULT_TARGET else f" on {run.target}"
        toolchain = f" ({run.toolchain})" if can(run.target, "toolchain") else ""
        return f"{run.implementation.name}{toolchain}{place}"

    def note_setup(self, **platform_fields: str) -> None:
        run, code = self.request, self.request.implementation
        if warning := code.parameters.warning:
            self.setup["security"] = warning
        self.setup["source_digest"] = run.source_digest
        self.setup["claimed_level"] = str(code.parameters.level)
        if not code.design:  # no compiler builds it
            self.setup |= {
                "tuning": code.variant.tuning or "not known",
                "flags": run.toolchain.flags,
                "variant_flags": " ".join(code.variant.flags),
                "hash_backend": code.variant.hash_backend,
            }
        self.setup |= platform_fields
        if run.quick:
            self.setup["verdict"] = "a quick look: few checks and a short timing, not for a paper"
        self.setup |= {name: note for name, note in code.notes.items() if note}

    def describe(self, implementation: Implementation) -> None:
        """Replace what the request says about a user's code with what has been found out."""
        self.request = self.request.model_copy(update={"implementation": implementation})
        self.note_setup()

    def check_kem(
        self,
        kem: Kem,
        sources: SourceTree,
        seed: int,
        control: Control,
        spare: Start | None = None,
        budget: Budget | None = None,
    ) -> None:
        """Make the three checks of every run. `spare` starts another instance of the code."""
        implementation, expected = self.request.implementation, self.request.expect
        is_own = not implementation.trusted
        recognition = Recognition(implementation, sources, expected=expected) if is_own else None
        records: list[kat.Record] = []
        observed, quick = ObservedKem(kem, control), self.request.quick
        checks = run_checks(
            observed,
            implementation,
            seed,
            recognition=recognition,
            on_answers=records.extend,
            spare=spare,
            budget=budget,
            quick=quick,
            on_start=observed.start,
        )
        self.draws, self.fewest_drawn = observed.median_draws, observed.fewest_bytes
        if recognition and any(not draws.length for draws in self.draws.values()):
            recognition.answers = None
            for check in (c for c in checks if c.name != "rejection" and c.status != "passed"):
                check.detail = _OWN_GENERATOR + f" {check.detail}" * (check.status == "failed")
        elif recognition and (claim := recognition.false_claim(records)):
            recognition.answers = None
            refuted = Check(name="kat", status="failed", detail=claim)
            checks = [refuted if c.name == "kat" and c.status != "failed" else c for c in checks]
        if not is_own and expected not in (None, implementation.set_name):
            detail = f"This is {implementation.set_name}, not {expected}."
            other = Check(name="kat", status="failed", detail=detail)
            checks = [other if check.name == "kat" else check for check in checks]
        if not quick and any(check.name == "kat" and check.status == "passed" for check in checks):
            known = implementation.parameters.kat
            text = kat.render(known.title if known else implementation.name, records)
            about = "The known answers that this build gave"
            self.keep(KNOWN_ANSWERS, about, text.encode(), control)
        if recognition:
            self._note_recognition(recognition, records)
            if recognition.answers and all(check.status != "failed" for check in checks):
                about = "The answers that this code gives"
                self.keep(ANSWERS_FILE, about, recognition.answers.encode(), control)
        self.accept(checks, control)

    def _note_recognition(self, recognition: Recognition, records: list[kat.Record]) -> None:
        found, parameters = recognition.implementation, recognition.implementation.parameters
        if records and self.gets_all_checks and not parameters.public_in_secret_key:
            public = public_stretches([(record.pk, record.sk) for record in records[:3]])
            parameters = parameters.model_copy(update={"public_in_secret_key": public})
        self.describe(found.model_copy(update={"parameters": parameters}))
        self.learnt["parameter_set"] = recognition.scheme
        self.setup["scheme"] = recognition.scheme or "unknown"
        sizes = parameters.sizes.model_dump().values()
        self.setup["sizes"] = "pk {}, sk {}, ct {}, ss {}".format(*sizes)

    def check_further(
        self,
        makers: Mapping[str, Callable[[], Check]],
        control: Control,
        host: object = None,
        beside: Container[str] = (),
    ) -> None:
        """Make the checks beyond those of every run. One that is not among `makers` is skipped.

        `host` is what a verdict depends on besides the setup, such as a tool's version. The checks
        in `beside` share nothing with the others, and so run at the same time.
        """
        subject, made = self.request.implementation.subject, {check.name for check in self.checks}
        kinds = [*FURTHER_CHECKS] if self.gets_all_checks else []
        kinds = [kind for kind in kinds + [SOAK] * bool(self.request.soak) if kind.name not in made]

        def check(kind: CheckKind) -> Check:
            if kind.name not in subject.checks:
                return skipped(kind.name, f"It applies to KEMs, not to {subject.plural}.")
            if kind.name not in makers:
                return skipped(kind.name, kind.if_lacking)
            control.log(f"{self.label}: checking {kind.title.lower()}.")
            control.progress(0.8, f"checking {kind.title.lower()}")
            try:
                return self._verdict(kind, makers[kind.name], host)
            except KemFault as fault:
                return Check(
                    name=kind.name, status="failed", detail=str(fault), advisory=kind.advisory
                )

        with control.threads() as pool:
            apart = {kind: pool.submit(check, kind) for kind in kinds if kind.name in beside}
            found = {kind: check(kind) for kind in kinds if kind not in apart}
        self.accept([found.get(kind) or apart[kind].result() for kind in kinds], control)

    def _verdict(self, kind: CheckKind, make: Callable[[], Check], host: object) -> Check:
        if not (kind.further and self.settings and "build_digest" in self.setup):
            return make()
        run, known = self.request, known_set_of(self.request.implementation)
        inputs = [kind.name, run.target, run.implementation.model_dump_json(), self.setup, host]
        inputs += [self.settings.call_timeout, known and edge_case_path(known).read_text()]
        return kept_verdict(self.settings.cache_dir, inputs, make)

    def keep(self, name: str, description: str, content: bytes, control: Control) -> None:
        """Add a file to the result, whether the run passes or not."""
        if len(content) > MAX_UPLOAD_BYTES:
            control.log(f"{self.label}: {name} is over {MAX_UPLOAD_BYTES >> 20} MiB, and not kept.")
            return
        digest = hashlib.sha256(content).hexdigest()
        self.files[digest] = content
        kept = Artifact(name=name, description=description, size=len(content), sha256=digest)
        self.artifacts.append(kept)

    def accept(self, checks: list[Check], control: Control) -> None:
        """Record the verdicts. A failed check ends the run, unless it is to be measured anyway."""
        self.checks += checks
        for check in checks:
            control.log(f"{self.label}: {check.name} {check.verdict}. {check.detail}")
        if self.failure and not self._is_measured_anyway:
            raise KembenchError(self.failure)

    @property
    def _is_measured_anyway(self) -> bool:
        kinds = (CHECKS.get(check.name) for check in self.checks if check.fails_the_run)
        return self.request.measure_anyway or all(one and one.leaves_it_correct for one in kinds)

    @property
    def failure(self) -> str | None:
        """Describe the first check that fails the run."""
        failed = (check for check in self.checks if check.fails_the_run)
        return next((f"The {check.name} check failed. {check.detail}" for check in failed), None)

    @contextmanager
    def ending_on_error(self, control: Control) -> Iterator[None]:
        """Let an error of any kind end this run, and not its batch. Only a verdict fails it."""
        try:
            yield
        except Cancelled:
            raise
        except Exception as error:
            self.host_fault = isinstance(error, HostFault) or not isinstance(error, KembenchError)
            is_innocent = self.host_fault or isinstance(error, Unsupported)
            self.status = "unsupported" if is_innocent else "failed"
            self.error = str(error)
            if not isinstance(error, KembenchError):
                self.error = f"The worker met an error of its own.\n{type(error).__name__}: {error}"
            if not isinstance(error, KembenchError | OSError | MemoryError):
                _log.error("A run ended with an unexpected error.", exc_info=error)
            control.log(f"{self.label}: {self.status}. {self.error}")

    def result(self, **figures: object) -> RunResult:
        status, error, setup, facts = self.status, self.error, self.setup, self.facts
        if self.failure and self._is_measured_anyway and not self.host_fault:
            status, error = "failed", "\n".join(filter(None, (self.failure, error)))
            if figures:
                names = ", ".join(check.name for check in self.checks if check.fails_the_run)
                facts.measured_anyway = True
                facts.warning = ", ".join(filter(None, (f"FAILED {names}", facts.warning)))
                setup = {**setup, "verdict": f"failed {names}, and measured anyway"}
        held = {n: getattr(self, n) for n in ("host_fault", "checks", "artifacts", "files")}
        return self.request.result(status, error=error, setup=setup, facts=facts, **held, **figures)
