import { Button, Group } from "@mantine/core";
import { Link } from "react-router";

import { api, type Schemas, useCatalog } from "../api/client";
import { Bars } from "../charts/Bars";
import { Choice } from "../common/Choice";
import { Loaded } from "../common/Loaded";
import { Page } from "../common/Page";
import { QueueButton } from "../common/QueueButton";
import { unique } from "../common/text";
import { compareUrl, useChoice } from "../common/url";
import { TableSection } from "../results/Tables";
import { Activity } from "./Activity";
import { FirstSteps } from "./FirstSteps";
import { measureLevel } from "./strongest";

const SIDE_BY_SIDE = "Side by side";

function Leaderboard({ target, level, standings, table, chart }: Schemas["LeaderboardView"]) {
  const jobs = measureLevel(useCatalog().data, target, level);
  const keys = standings.map((standing) => standing.contender.key);
  const actions = (
    <Group gap="xs" align="start">
      <Button component={Link} to={compareUrl(target, keys)} variant="default">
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
  const designs = [query.data?.kem_design_tables ?? {}, query.data?.design_tables ?? {}];
  const targets = unique([
    ...boards.map((board) => board.target),
    ...designs.flatMap((tables) => Object.keys(tables)),
    ...(charts.length > 0 ? [SIDE_BY_SIDE] : []),
  ]);
  const [target = "", choose] = useChoice("target", targets);
  return (
    <Page
      title="Overview"
      about="Where each scheme stands against Kyber, Saber and NTRU, by its latest results."
      actions={
        target && <Choice label="Platform" options={targets} value={target} onChange={choose} />
      }
    >
      <Loaded query={query}>{() => targets.length === 0 && <FirstSteps />}</Loaded>
      {boards.map(
        (board) => board.target === target && <Leaderboard key={board.level} {...board} />,
      )}
      {designs.map(
        (tables, at) => tables[target] && <TableSection key={at} table={tables[target]} />,
      )}
      {target === SIDE_BY_SIDE &&
        charts.map((chart) => (
          <TableSection key={chart.name} table={chart}>
            <Bars table={chart} />
          </TableSection>
        ))}
      {query.data && <Activity />}
    </Page>
  );
}
