import { Group, Select } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";

import { api, type Run } from "../api/client";
import { Choice } from "../common/Choice";
import { Loaded } from "../common/Loaded";
import { Problem } from "../common/Problem";
import { Section } from "../common/Section";
import { unique } from "../common/text";
import { useChoice, useUrl } from "../common/url";
import { TableView } from "../results/Tables";
import { framesOf } from "./callTree";
import { Flame } from "./Flame";
import type { LabelledRun } from "./useJob";

/** The run in the URL's `against`, and others that it could be: this job's, and the latest. */
function useOtherRun(run: LabelledRun, all: LabelledRun[]) {
  const [params, update] = useUrl();
  const id = params.get("against");
  const latest = api.useQuery("get", "/api/v1/latest", {
    params: { query: { target: run.target } },
  });
  const earlier = api.useQuery("get", "/api/v1/results", {
    params: {
      query: { implementation: run.implementation, target: run.target, status: "passed", limit: 8 },
    },
  });
  const path = { run_id: Number(id) };
  const { data, error } = api.useQuery(
    "get",
    "/api/v1/results/{run_id}",
    { params: { path } },
    { enabled: Boolean(id) },
  );
  const name = (one: Run) => `${one.implementation} (job ${one.job_id})`;
  const labels = new Map([
    ...[...(earlier.data?.items ?? []), ...(data ? [data] : [])].map(
      (one) => [String(one.id), name(one)] as const,
    ),
    ...(latest.data ?? [])
      .filter((one) => one.status === "passed")
      .map((one) => [one.key, name(one)] as const),
    ...all
      .filter((one) => one.profile.length > 0)
      .map((one) => [String(one.id), one.label] as const),
  ]);
  labels.delete(String(run.id));
  const picker = (
    <Select
      aria-label="Difference from"
      placeholder="Difference from…"
      data={[...labels].map(([value, label]) => ({ value, label }))}
      value={id}
      onChange={(against) => update({ against })}
      clearButtonProps={{ "aria-label": "No difference" }}
      searchable
      clearable
      w={280}
    />
  );
  return { other: data?.profile.length ? data : undefined, picker, error };
}

const VIEWS = ["Call tree", "Functions"];

type Props = { run: LabelledRun; all: LabelledRun[]; chooser: React.ReactNode };

function RunProfile({ run, all, chooser }: Props) {
  const operations = unique(run.profile.map((entry) => entry.operation));
  const [operation = "", choose] = useChoice("profile", operations);
  const [view = "", chooseView] = useChoice("profile-view", VIEWS);
  const { other, picker, error } = useOtherRun(run, all);
  const query = api.useQuery(
    "get",
    "/api/v1/results/{run_id}/profile",
    {
      params: {
        path: { run_id: run.id! },
        query: { operation, against: other?.id, totals: view === VIEWS[1] },
      },
    },
    { staleTime: Infinity, placeholderData: keepPreviousData },
  );
  return (
    <Section title={`Profile${/, in [^/]*$/.exec(query.data?.title ?? "")?.[0] ?? ""}`}>
      <Group gap="xs">
        {chooser}
        <Choice
          label="Profiled operation"
          options={operations}
          value={operation}
          onChange={choose}
        />
        {!other && (
          <Choice label="Profile table" options={VIEWS} value={view} onChange={chooseView} />
        )}
        {picker}
      </Group>
      <Problem error={error} />
      <Loaded query={query}>
        {(table) => (
          <>
            <Flame
              label={table.title}
              frames={framesOf(run, operation)}
              other={other && framesOf(other, operation)}
            />
            <TableView table={table} />
          </>
        )}
      </Loaded>
    </Section>
  );
}

/** Draws the call tree of one of `runs`, alone or as a difference from another run. */
export function Profile({ runs, all }: { runs: LabelledRun[]; all: LabelledRun[] }) {
  const labels = unique(runs.filter((run) => run.profile.length > 0).map((run) => run.label));
  const [label, choose] = useChoice("profiled", labels);
  const run = runs.find((candidate) => candidate.label === label && candidate.profile.length > 0);
  const chooser = labels.length > 1 && (
    <Select aria-label="Profiled run" data={labels} value={label} onChange={choose} w={280} />
  );
  return run && <RunProfile run={run} all={all} chooser={chooser} />;
}
