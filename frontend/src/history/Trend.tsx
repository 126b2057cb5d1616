import type { Schemas } from "../api/client";
import { Graph, type Series } from "../charts/Graph";
import { BLUE, GREY, MARKS, schemeOf, VERMILION } from "../charts/style";

export function Trend({ curve }: { curve: Schemas["Curve"] }) {
  const { title, commits, figures, notes, changes } = curve;
  const shown = figures.flatMap((figure, x) => (figure ? { ...figure, x } : []));
  const lowest = Math.min(...shown.map(({ value, low }) => low ?? value));
  const series: Series[] = [
    {
      colour: schemeOf(curve.name.scheme).colour,
      points: shown.map(({ x, value, low, high, text, provenance }) => ({
        ...{ x, y: value, low, high },
        hover: `${commits[x]}\n${text} ${provenance}`,
      })),
      ...{ line: "straight", symbol: MARKS[shown[0]?.provenance ?? "measured"].symbol, size: 7 },
    },
    {
      colour: VERMILION,
      points: Object.entries(curve.failed).map(([before, hover]) => ({
        x: Number(before) - 0.5,
        y: lowest,
        hover,
      })),
      symbol: "x",
    },
  ];
  const bands = [
    ...changes.map(({ kind, start, end, percent }, at) => ({
      ...{ start, end, colour: percent !== null && percent < 0 ? BLUE : VERMILION },
      label: `${kind} ${curve.change_texts[at]}`,
    })),
    ...notes.flatMap((note, at) => (note ? { start: at - 0.5, end: at - 0.5, colour: GREY } : [])),
  ];
  const x: Schemas["Axis"] = {
    title: "Commit",
    names: commits,
    span: [-0.7, commits.length - 0.3],
  };
  return <Graph label={title} plot={{ x, y: { title }, series, bands }} height={420} />;
}
