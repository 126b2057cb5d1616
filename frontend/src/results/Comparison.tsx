import { SegmentedControl, Select, Skeleton, Text } from "@mantine/core";
import { lazy, Suspense, useMemo } from "react";
import { useSearchParams } from "react-router";

import { type Column, DataTable } from "../common/DataTable";
import { Section } from "../common/Section";
import type { LabelledRun } from "./labels";
import { buildViews, categories, type Series, type View } from "./views";

const BarChart = lazy(() => import("./BarChart"));
const CHART_HEIGHT = 400;
const MOST_CHARACTERS_IN_A_ROW = 100;

function columns(view: View): Column<Series>[] {
  const figures = categories(view).map((category): Column<Series> => ({
    header: category,
    meta: { numeric: true },
    cell: ({ row }) => {
      const point = row.original.points.find((candidate) => candidate.category === category);
      if (!point) return "–";
      return (
        <>
          <Text size="sm" fw={600}>
            {view.format(point.value)}
          </Text>
          <Text size="xs" c="dimmed">
            {point.range?.map(view.format).join(" – ")}
          </Text>
        </>
      );
    },
  }));
  const baseline: Column<Series> = { header: "Baseline", accessorFn: (series) => series.against };
  return [
    { header: "Implementation", accessorFn: (series) => series.run.label },
    ...(view.parity ? [baseline] : []),
    ...figures,
  ];
}

export function Comparison({ runs }: { runs: LabelledRun[] }) {
  const views = useMemo(() => buildViews(runs), [runs]);
  const [params, setParams] = useSearchParams();
  const view = views.find(({ name }) => name === params.get("view")) ?? views[0];
  if (!view) return null;

  const choice = {
    "aria-label": "View",
    data: views.map(({ name }) => name),
    value: view.name,
    onChange: (name: string | null) => setParams({ view: name ?? view.name }, { replace: true }),
  };
  const switcher =
    choice.data.join("").length > MOST_CHARACTERS_IN_A_ROW ? (
      <Select {...choice} allowDeselect={false} w={440} maw="100%" />
    ) : (
      <SegmentedControl {...choice} />
    );
  return (
    <Section title="Comparison" aside={switcher}>
      <Suspense fallback={<Skeleton h={CHART_HEIGHT} />}>
        <BarChart view={view} height={CHART_HEIGHT} />
      </Suspense>
      <DataTable label={view.axis} rows={view.series} columns={columns(view)} />
      <Text size="xs" c="dimmed">
        {view.axis}. {view.notes.join(" ")}
      </Text>
    </Section>
  );
}
