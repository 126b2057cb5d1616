import { NumberInput, Paper, Select, SimpleGrid, Text } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";

import { api, type Schemas } from "../api/client";
import { Command } from "../common/Command";
import { Empty } from "../common/Empty";
import { Loaded } from "../common/Loaded";
import { Page } from "../common/Page";
import { Section } from "../common/Section";
import { useUrl } from "../common/url";
import { Tables } from "../results/Tables";
import { Trend } from "./Trend";

const NO_BRANCH = "(no branch)";

function Results({ history }: { history: Schemas["HistoryPage"] }) {
  const { curve, tables } = history;
  const [changes, rest] = [tables.slice(0, 1), tables.slice(1)];
  if (!curve) return <Empty title="No run on this branch has passed" />;
  return (
    <>
      <Tables tables={changes} />
      <Section title={curve.name.text} remark={history.subject?.label}>
        <Trend curve={curve} />
        <Text size="xs" c="dimmed">
          {curve.note}
        </Text>
      </Section>
      <Tables tables={rest} />
    </>
  );
}

function Project({ projects }: { projects: string[] }) {
  const [params, update] = useUrl();
  const project = params.get("project") ?? projects[0] ?? "";
  const [branch, series, metric, operation, threshold] = [
    "branch",
    "series",
    "metric",
    "operation",
    "threshold",
  ].map((name) => params.get(name) ?? undefined);
  const percent = parseFloat(threshold ?? "");
  const query = api.useQuery(
    "get",
    "/api/v1/history",
    {
      params: {
        query: {
          project,
          branch,
          series,
          metric,
          operation,
          threshold: Number.isNaN(percent) ? undefined : percent,
          all_figures: true,
        },
      },
    },
    { placeholderData: keepPreviousData },
  );
  const history = query.data;
  const figure = { metric: null, operation: null };
  const key = (subject: Schemas["Subject"]) => `${subject.metric} ${subject.operation ?? ""}`;
  const subjects = new Map(history?.subjects.map((subject) => [key(subject), subject]));
  return (
    <>
      <Paper withBorder p="md">
        <SimpleGrid cols={{ base: 1, xs: 2, lg: 5 }}>
          <Select
            label="Project"
            data={projects}
            value={project}
            onChange={(value) => update({ project: value, branch: null, series: null, ...figure })}
            searchable
          />
          <Select
            label="Branch"
            data={history?.branches.map((name) => name || NO_BRANCH)}
            value={history ? history.branch || NO_BRANCH : null}
            onChange={(value) =>
              update({ project, branch: value === NO_BRANCH ? "" : value, series: null, ...figure })
            }
            searchable
          />
          <Select
            label="Series"
            data={history?.all_series}
            value={history?.series ?? null}
            onChange={(value) => update({ project, series: value, ...figure })}
            comboboxProps={{ width: "max-content" }}
          />
          <Select
            label="Figure"
            data={[...subjects].map(([value, subject]) => ({ value, label: subject.label }))}
            value={history?.subject ? key(history.subject) : null}
            onChange={(value) => {
              const { metric, operation } = subjects.get(value ?? "") ?? figure;
              update({ project, metric, operation });
            }}
            searchable
          />
          <NumberInput
            label="Threshold, in percent"
            placeholder={String(history?.threshold ?? "")}
            value={threshold ?? ""}
            onChange={(value) => update({ threshold: String(value) || null })}
            min={0}
            max={1000}
            allowNegative={false}
            hideControls
          />
        </SimpleGrid>
      </Paper>
      <Loaded query={query}>{(data) => <Results history={data} />}</Loaded>
    </>
  );
}

export default function HistoryPage() {
  return (
    <Page
      title="History"
      about="A figure over a project’s commits, in the order in which they were first submitted."
    >
      <Loaded query={api.useQuery("get", "/api/v1/projects")}>
        {(projects) =>
          projects.length > 0 ? (
            <Project projects={projects} />
          ) : (
            <Empty title="No project has a history yet">
              Give each job from your CI a project and a commit:
              <Command
                text={
                  'kembench submit my-kem --base base/my-kem --wait --project my-kem --branch main --commit "$(git rev-parse HEAD)"'
                }
              />
              Or import github-action-benchmark’s data.js with a project.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
