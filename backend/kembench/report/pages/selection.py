"""The Compare page: a selection of results against a baseline among them."""

from collections.abc import Sequence
from typing import Annotated, cast

from pydantic import BaseModel, Field

from kembench.analysis.ratios import ratios
from kembench.analysis.results import Results
from kembench.analysis.times import on_equal_terms
from kembench.report.figures import sizes_chart, summary_table
from kembench.report.labels import LabelledRun, Lineup, labelled
from kembench.report.table import Table
from kembench.report.tables import charts, kernel_tables, named_apart, setup_table
from kembench.store.jobs import get_job
from kembench.store.recipes import reference_of
from kembench_core.errors import InputError
from kembench_core.jobs.baselines import default_baseline
from kembench_core.jobs.plan import DEFAULT_TARGET, JobSpec
from kembench_core.statistics.groups import unique
from kembench_core.vocabulary.results import Label, Model, Ratio, Run, setup_differences
from kembench_core.vocabulary.targets import can
from kembench_core.vocabulary.toolchain import Toolchain

MOST_SELECTED = 24

_Choice = Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f]{1,300}$")]
_OF_THE_CODE = {"hash_backend", "variant_flags", "security", "libraries"}
"""One job cannot make these equal."""
_OF_THE_HOST = {"testbed", "physical_cores", "efficiency_cores"}
"""Quiet core cycles of one kind of core do not depend on these."""


class SelectionQuery(BaseModel, extra="forbid"):
    target: Label = DEFAULT_TARGET
    select: list[_Choice] = Field(
        min_length=1, max_length=MOST_SELECTED, description="A run's `key`, or a name of `/latest`."
    )
    baseline: _Choice | None = Field(None, description="One of `select`. By default as in a job.")


class Contender(Model):
    run: Run
    choice: str = Field(description="The entry of `select` that it stands for.")
    ratios: Sequence[Ratio]


class Notice(Model):
    """Says how the setups of a selection differ."""

    title: str
    text: str
    serious: bool
    apart: bool = Field(description="Measuring them in one job would mend something.")


class SelectionPage(Model):
    contenders: list[Contender]
    baseline: int | None = Field(description="An index into `contenders`, if it has figures.")
    missing: list[str] = Field(description="The choices that have no figures on this target.")
    job: JobSpec | None = Field(description="It measures together all that kembench can run.")
    notice: Notice | None
    origin: str = Field(description="A sentence that names the jobs and the toolchain.")
    tables: list[Table]

    def lineup(self) -> Lineup:
        return Lineup(cast(LabelledRun, one.run) for one in self.contenders)


def _default_baseline(runs: Lineup, target: str) -> int:
    """Give the one that a job would give the selection's own code, or its AVX-512 code if any."""
    facts = [run.facts for run in runs]
    own = max(facts, key=lambda one: (not one.warning, one.tuning != "upstream", one.avx512))
    return default_baseline(own, facts, target)


def _job_for(
    results: Results, query: SelectionQuery, found: dict[str, LabelledRun], base: str
) -> JobSpec | None:
    references = {}
    for choice in query.select:
        run, built_in = found.get(choice), results.catalog.implementations.get(choice)
        if built_in and query.target in built_in.variant.targets:
            references[choice] = choice
        elif run and run.job_id and run.toolchain and run.target == query.target:
            job = get_job(results.db, run.job_id)
            references[choice] = reference_of(JobSpec(**job.request), run.position, job.runs)
    if not references:
        return None
    used = (found[choice].toolchain for choice in (base, *references) if choice in found)
    toolchain = next((one for one in used if one and can(query.target, "toolchain")), Toolchain())
    return JobSpec(
        implementations=unique(references.values()),
        targets=[query.target],
        compilers=[toolchain.compiler],
        flags=[toolchain.flags],
        baseline=references.get(base),
    )


def _notice(runs: Lineup, base: Run | None, missing: list[str]) -> Notice | None:
    names = {name for run in runs if base for name in setup_differences(run.setup, base.setup)}
    own = Lineup(run for run in runs if run.toolchain)
    together = not missing and all(run.shares_a_batch_with(own[0]) for run in own)
    built_unalike = any(len(own.setup().get(name, ())) > 1 for name in ("compiler", "flags"))
    apart = not together or built_unalike
    if not (apart or names):
        return None
    comparable = not missing and all(run.compares_with(own[0]) for run in own)
    harmless = _OF_THE_CODE if together else _OF_THE_CODE | _OF_THE_HOST
    serious = not comparable or built_unalike or bool(names - harmless)
    title = "Quiet core cycles of one kind of core" if apart else "Timed together, in one job"
    title, sentences = "The setups differ" if serious else title, []
    if missing:
        title = "The baseline has no results" if runs and not base else "Results are missing"
        sentences.append(f"No results here for {', '.join(missing)}.")
    if (jobs := unique(str(run.job_id) for run in own))[1:]:
        sentences.append(f"The figures come from separate jobs: {', '.join(jobs)}.")
    if fields := ", ".join(sorted(name.replace("_", " ") for name in names)):
        sentences.append(f"They differ in: {fields}. The setup has the values.")
    return Notice(title=title, text=" ".join(sentences), serious=serious, apart=apart)


def compare(results: Results, query: SelectionQuery) -> SelectionPage:
    if query.baseline is not None and query.baseline not in query.select:
        raise InputError(f"The baseline {query.baseline!r} is not in the selection.")
    chosen = results.chosen(query.target, query.select)
    runs = labelled(on_equal_terms(list(chosen.values())))
    found = dict(zip(chosen, runs, strict=True))
    base = query.baseline or (list(found)[_default_baseline(runs, query.target)] if runs else "")
    if baseline := found.get(base):
        for run in (run for run in runs if run is not baseline):
            run.ratios = [run.versus(baseline, one) for one in ratios(results.db, run, baseline)]
    missing = [choice for choice in unique(query.select) if choice not in found]
    tables = [*charts(runs, mixed=True), sizes_chart(runs), summary_table(runs)]
    return SelectionPage(
        contenders=[Contender(run=r, choice=key, ratios=r.ratios) for key, r in found.items()],
        baseline=runs.index(baseline) if baseline else None,
        missing=missing,
        job=_job_for(results, query, found, base),
        notice=_notice(runs, baseline, missing),
        origin=runs.origin(),
        tables=named_apart([*tables, *kernel_tables(runs), setup_table(runs)]),
    )
