import { Anchor, Text } from "@mantine/core";

import { api, type Schemas } from "../api/client";
import { type Column, DataTable } from "../common/DataTable";
import { Section } from "../common/Section";
import { formatNumber, type LabelledRun } from "./labels";

type Entry = Schemas["Published"];

const TITLE = "Time of others at the same levels, in core cycles (published)";

const values = (entry: Entry, metric: string, operation?: string) =>
  entry.measurements
    .filter((m) => m.metric === metric && m.operation === (operation ?? m.operation))
    .map((m) => m.value);

const figure = (header: string, metric: string, operation?: string): Column<Entry> => ({
  header,
  meta: { numeric: true },
  accessorFn: (entry) => formatNumber(Math.max(...values(entry, metric, operation))),
});

const COLUMNS: Column<Entry>[] = [
  { header: "Implementation", accessorKey: "implementation" },
  { header: "Board", accessorKey: "board" },
  {
    header: "Source",
    cell: ({ row }) => (
      <Anchor href={row.original.url} size="sm" rel="noreferrer">
        {row.original.source}
      </Anchor>
    ),
  },
  ...["keygen", "encaps", "decaps"].map((operation) => figure(operation, "cycles", operation)),
  figure("Most stack, in bytes", "stack"),
];

export function Published({ runs }: { runs: LabelledRun[] }) {
  const timed = runs.filter((run) => run.measurements.length > 0);
  const all = api.useQuery("get", "/api/v1/published", {}, { enabled: timed.length > 0 }).data;
  const rivals = all?.filter(
    ({ fastest, platform, level }) =>
      fastest &&
      timed.some(
        (run) => run.target.startsWith(`${platform}-`) && run.setup.claimed_level === `${level}`,
      ),
  );
  if (!rivals?.length) return null;
  return (
    <Section title={TITLE}>
      <DataTable label={TITLE} rows={rivals} columns={COLUMNS} />
      <Text size="xs" c="dimmed">
        Each scheme’s fastest code, as others measured it with their own compilers.
      </Text>
    </Section>
  );
}
