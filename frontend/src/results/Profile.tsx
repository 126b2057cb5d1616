import { Group, Progress, SegmentedControl, Select, Text } from "@mantine/core";
import { useState } from "react";

import type { Schemas } from "../api/client";
import { type Column, DataTable } from "../common/DataTable";
import { Section } from "../common/Section";
import { formatNumber, type LabelledRun, unique } from "./labels";

type Entry = Schemas["ProfileEntry"];

const TITLE = "Profile, in core cycles (modelled)";

const count = (header: string, field: "calls" | "cycles" | "own_cycles"): Column<Entry> => ({
  header,
  meta: { numeric: true },
  accessorFn: (entry) => formatNumber(entry[field]),
});

function columns(total: number): Column<Entry>[] {
  return [
    {
      header: "Function",
      cell: ({ row }) => (
        <Text size="sm" ff="monospace" pl={16 * row.original.depth}>
          {row.original.function}
        </Text>
      ),
    },
    count("Calls", "calls"),
    count("With callees", "cycles"),
    count("Own", "own_cycles"),
    {
      header: "Share",
      meta: { numeric: true },
      cell: ({ row }) => {
        const share = (100 * row.original.cycles) / total;
        return (
          <Group justify="end" wrap="nowrap" gap="xs">
            {share.toFixed(1)}%
            <Progress value={share} w={120} aria-hidden />
          </Group>
        );
      },
    },
  ];
}

/** The call tree of one operation of one run. */
export function Profile({ runs }: { runs: LabelledRun[] }) {
  const profiled = runs.filter((run) => run.profile.length > 0);
  const [label, setLabel] = useState<string | null>(null);
  const [operation, setOperation] = useState("keygen");
  const run = profiled.find((candidate) => candidate.label === label) ?? profiled[0];
  if (!run) return null;

  const rows = run.profile.filter((entry) => entry.operation === operation);
  const choices = (
    <Group>
      <Select
        aria-label="Profiled run"
        data={profiled.map((candidate) => candidate.label)}
        value={run.label}
        onChange={setLabel}
        allowDeselect={false}
        w={300}
      />
      <SegmentedControl
        aria-label="Profiled operation"
        data={unique(run.profile.map((entry) => entry.operation))}
        value={operation}
        onChange={setOperation}
      />
    </Group>
  );
  return (
    <Section title={TITLE} aside={choices}>
      <DataTable
        label={TITLE}
        rows={rows}
        columns={columns(rows[0]?.cycles ?? 1)}
        maxHeight={520}
      />
      <Text size="xs" c="dimmed">
        The call with the median time. An inlined function counts as part of its caller.
      </Text>
    </Section>
  );
}
