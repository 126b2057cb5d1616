import { Text } from "@mantine/core";

import { type Column, DataTable } from "../common/DataTable";
import { Section } from "../common/Section";
import type { LabelledRun } from "../results/labels";

type Field = { name: string; values: { runs: string[]; value: string }[] };

function columns(runCount: number): Column<Field>[] {
  return [
    { header: "Field", accessorFn: (field) => field.name.replaceAll("_", " ") },
    {
      header: "Value",
      cell: ({ row }) =>
        row.original.values.map(({ runs, value }) => (
          <Text key={value} size="sm">
            {runs.length < runCount && (
              <Text span inherit c="dimmed">
                {runs.join(", ")}:{" "}
              </Text>
            )}
            {row.original.name.endsWith("_digest") ? value.slice(0, 16) : value}
          </Text>
        )),
    },
  ];
}

/** What each number was measured with. A value that all runs share appears once. */
export function Setup({ runs }: { runs: LabelledRun[] }) {
  const built = runs.filter((run) => Object.keys(run.setup).length > 0);
  if (built.length === 0) return null;
  const names = [...new Set(built.flatMap((run) => Object.keys(run.setup)))].sort();
  const fields = names.map((name) => {
    const valueOf = (run: LabelledRun) => run.setup[name] || "–";
    const values = [...new Set(built.map(valueOf))].map((value) => ({
      value,
      runs: built.filter((run) => valueOf(run) === value).map((run) => run.label),
    }));
    return { name, values };
  });
  return (
    <Section title="Setup">
      <DataTable label="Setup" rows={fields} columns={columns(built.length)} />
    </Section>
  );
}
