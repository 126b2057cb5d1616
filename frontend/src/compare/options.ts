import type { Run, Schemas } from "../api/client";
import { withWarning } from "../common/text";
import { compareUrl, MOST_COMPARED } from "../common/url";

const MOST_BY_DEFAULT = 8;

/** Says whether kembench measured it, rather than another tool or a paper. */
export const isOurs = (one: Run) => one.status === "passed";

/** A name follows its implementation's newest results. An import is taken as it is. */
const choiceOf = (one: Run) => (isOurs(one) ? one.implementation : one.key);

/**
 * Selects the runs of the target's fullest leaderboard, which are each scheme's fastest, against its
 * Kyber. Without one, as for multipliers and imports, it takes the first results.
 */
export function defaultView(boards: Schemas["LeaderboardView"][], target: string, latest: Run[]) {
  const size = ({ level, runs }: Schemas["LeaderboardView"]) =>
    runs.filter(isOurs).length + (level === 3 ? 0.5 : 0);
  const [board] = boards
    .filter((one) => one.target === target && one.level > 0)
    .sort((a, b) => size(b) - size(a));
  const ours = latest.filter(isOurs);
  const others = (ours.length > 0 ? ours : latest.filter((one) => one.job_id)).slice(
    0,
    MOST_BY_DEFAULT,
  );
  const runs = board?.runs.slice(0, MOST_COMPARED) ?? others;
  const baseline = runs.find(({ key }) => key === board?.baseline);
  return { select: runs.map(choiceOf), baseline: baseline && choiceOf(baseline) };
}

/** Gives the link to the same view, with each name that has a run replaced by that run's key. */
export function pinnedUrl(
  params: URLSearchParams,
  target: string,
  select: string[],
  found: Schemas["Contender"][],
  baseline?: string,
) {
  const pinned = (choice: string) => found.find((one) => one.choice === choice)?.run.key ?? choice;
  const view = [...params].filter(([name]) => !["target", "select", "baseline"].includes(name));
  const link = compareUrl(target, select.map(pinned), baseline && pinned(baseline));
  return view.length > 0 ? `${link}&${new URLSearchParams(view)}` : link;
}

/** Lists what can be selected, in groups. `chosen` has the labels of what the URL selects already. */
export function selectionOptions(
  latest: Run[],
  catalog: Schemas["Listing"] | undefined,
  target: string,
  chosen: Map<string, string>,
) {
  const option = (one: Run, detail?: string) => ({
    value: choiceOf(one),
    label: withWarning(one.implementation + (detail ? ` (${detail})` : ""), one.facts.warning),
  });
  const warning = (set: string) => catalog?.schemes.find(({ name }) => name === set)?.warning;
  const groups = {
    "With results": latest.filter(isOurs).map((one) => option(one)),
    Published: latest.filter((one) => !one.job_id).map((one) => option(one, one.setup.machine)),
    Imported: latest
      .filter((one) => one.status === "imported")
      .map((one) => option(one, one.target === target ? "imported" : `imported, ${one.target}`)),
    "Not measured yet": (catalog?.implementations ?? [])
      .filter((one) => one.targets.includes(target))
      .map((one) => ({ value: one.name, label: withWarning(one.name, warning(one.set)) })),
    "Particular runs": [...chosen].map(([value, label]) => ({ value, label })),
  };
  const seen = new Set<string>();
  return Object.entries(groups)
    .map(([group, items]) => ({
      group,
      items: items.filter(({ value }) => !seen.has(value) && seen.add(value)),
    }))
    .filter(({ items }) => items.length > 0);
}
