import { Button, Group } from "@mantine/core";
import { Link } from "react-router";

import { api, type Schemas, useCatalog } from "../api/client";
import { Bars } from "../charts/Bars";
import { Choice } from "../common/Choice";
import { Loaded } from "../common/Loaded";
import { Page } from "../common/Page";
import { QueueButton } from "../common/QueueButton";
import { compareUrl, useUrl } from "../common/url";
import { TableSection } from "../results/Tables";
import { useTarget } from "../results/useTarget";
import { Activity } from "./Activity";
import { FirstSteps } from "./FirstSteps";
import { measureLevel } from "./strongest";

const SIDE_BY_SIDE = "Side by side";

function Leaderboard({ target, level, runs, table, chart, baseline }: Schemas["LeaderboardView"]) {
  const jobs = measureLevel(useCatalog().data, target, level);
  const keys = runs.map(({ key }) => key);
  const actions = (
    <Group gap="xs" align="start">
      <Button
        component={Link}
        to={compareUrl(target, keys, baseline ?? undefined)}
        variant="default"
      >
        Compare
      </Button>
      <QueueButton jobs={jobs} quiet>
        Measure this level
      </QueueButton>
    </Group>
  );
  return (
    <TableSection table={table} aside={actions}>
      {chart && <Bars table={chart} />}
    </TableSection>
  );
}

export default function OverviewPage() {
  const query = api.useQuery("get", "/api/v1/overview", {}, { refetchInterval: 5000 });
  const { leagues: boards = [], side_by_side: charts = [] } = query.data ?? {};
  const [, update] = useUrl();
  const { target, targets, enabled } = useTarget();
  const options = targets
    .filter((name) => name !== SIDE_BY_SIDE)
    .concat(charts.length > 0 ? SIDE_BY_SIDE : []);
  const own = boards.filter((board) => board.target === target);
  const tables = target === SIDE_BY_SIDE ? charts : (query.data?.design_tables[target] ?? []);
  const choose = (value: string | null) => update({ target: value });
  return (
    <Page
      title="Overview"
      about="Where each scheme stands against Kyber, Saber and NTRU, by its latest results."
      actions={
        enabled && <Choice label="Platform" options={options} value={target} onChange={choose} />
      }
    >
      <Loaded query={query}>
        {() => enabled && own.length + tables.length === 0 && <FirstSteps target={target} />}
      </Loaded>
      {own.map((board) => (
        <Leaderboard key={board.level} {...board} />
      ))}
      {tables.map((table) => (
        <TableSection key={table.name} table={table}>
          {table.role === "chart" && <Bars table={table} />}
        </TableSection>
      ))}
      {query.data && <Activity />}
    </Page>
  );
}
