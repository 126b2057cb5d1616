import { Paper, Text } from "@mantine/core";

import { api, defaultTarget, type Schemas, useCatalog } from "../api/client";
import { Command } from "../common/Command";
import { Empty } from "../common/Empty";
import { Loaded } from "../common/Loaded";
import { Page } from "../common/Page";
import { Section } from "../common/Section";
import { unique } from "../common/text";
import { link, statusCell, timeCell } from "../table/cells";
import { type Column, DataTable } from "../table/DataTable";

function limits({ unavailable }: Schemas["Worker"]) {
  const reasons = Object.values(unavailable);
  const count = (reason: string) => reasons.filter((other) => other === reason).length;
  return unique(reasons)
    .map((reason) => `${count(reason)} of the implementations: ${reason}`)
    .join(" ");
}

const COLUMNS: Column<Schemas["Worker"]>[] = [
  { header: "Worker", cell: (worker) => worker.name },
  { header: "Status", cell: (worker) => statusCell(worker.online ? "online" : "offline") },
  { header: "Target", cell: (worker) => worker.target },
  {
    header: "Working on",
    cell: ({ job_id: id }) => (id ? link(`Job ${id}`, `/jobs/${id}`) : null),
  },
  { header: "Compilers", cell: (worker) => worker.compilers.join(", ") || null },
  { header: "Cannot run", cell: (worker) => limits(worker) || null },
  { header: "Last seen", cell: (worker) => timeCell(worker.last_seen_at) },
];

const QUEUES: Column<Schemas["Queue"]>[] = [
  { header: "Target", cell: (queue) => queue.target },
  { header: "Workers online", cell: (queue) => queue.workers },
  { header: "Running", cell: (queue) => queue.running },
  { header: "Queued", cell: (queue) => queue.queued },
  {
    header: "By token, in the order of turns",
    cell: ({ by_token: counts, target }) => {
      const text = Object.entries(counts)
        .map(([name, count]) => `${name}: ${count}`)
        .join(", ");
      return text ? link(text, `/jobs?status=queued&target=${target}`) : null;
    },
  },
];

export default function WorkersPage() {
  const query = api.useQuery("get", "/api/v1/workers", {}, { refetchInterval: 3000 });
  const queues = api.useQuery("get", "/api/v1/queues", {}, { refetchInterval: 3000 });
  const target = defaultTarget(useCatalog().data) ?? "TARGET";
  return (
    <Page title="Workers" about="The machines that build, check and measure.">
      <Loaded query={query}>
        {(workers) =>
          workers.length > 0 ? (
            <Paper withBorder p="md">
              <DataTable label="Workers" rows={workers} columns={COLUMNS} />
            </Paper>
          ) : (
            <Empty title="No worker has joined yet">Jobs wait until one does.</Empty>
          )
        }
      </Loaded>
      <Section title="Queues">
        <Loaded query={queues}>
          {(rows) => <DataTable label="Queues" rows={rows} columns={QUEUES} />}
        </Loaded>
      </Section>
      <Section title="Add a worker">
        <Text size="sm">On its machine, with a token that has the role worker:</Text>
        <Command
          text={`KEMBENCH_URL=${window.location.origin} KEMBENCH_TOKEN=... ./run worker --target ${target}`}
        />
      </Section>
    </Page>
  );
}
