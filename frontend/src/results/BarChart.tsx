import { useComputedColorScheme } from "@mantine/core";
import Plotly from "plotly.js-basic-dist-min";
import { useEffect, useRef } from "react";

import type { Series, View } from "./views";

// Okabe and Ito's palette, which stays distinct under colour blindness. Patterns extend it.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999"];
const PATTERNS = ["", "/", ".", "x", "-", "\\", "|", "+"] as const;
const INK = {
  light: { text: "#343a40", grid: "#e9ecef" },
  dark: { text: "#c9c9c9", grid: "#3b3b3b" },
};

/** Plotly reads tags and entities in labels. */
const plain = (text: string) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function trace({ run, against, points }: Series, view: View, ink: string): Plotly.Data {
  const name = plain(against ? `${run.label} against ${against}` : run.label);
  const pattern = PATTERNS[Math.floor(run.position / COLOURS.length) % PATTERNS.length];
  return {
    type: "bar",
    name,
    x: points.map((point) => plain(point.category)),
    y: points.map((point) => point.value),
    hovertext: points.map((point) => `${name}<br>${view.format(point.value)}`),
    hoverinfo: "text",
    marker: { color: COLOURS[run.position % COLOURS.length], pattern: { shape: pattern } },
    error_y: {
      type: "data",
      visible: points.some((point) => point.range),
      symmetric: false,
      array: points.map(({ value, range }) => (range ? range[1] - value : 0)),
      arrayminus: points.map(({ value, range }) => (range ? value - range[0] : 0)),
      color: ink,
      thickness: 1.2,
    },
  };
}

function layout(view: View, height: number, ink: (typeof INK)["light"]): Partial<Plotly.Layout> {
  const parity = {
    y0: view.parity,
    y1: view.parity,
    line: { color: ink.text, width: 1, dash: "dash" as const },
  };
  return {
    height,
    margin: { l: 10, r: 10, t: 30, b: 10 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { color: ink.text, family: "system-ui, sans-serif", size: 13 },
    showlegend: true,
    legend: { orientation: "h", y: -0.1, yanchor: "top" },
    bargroupgap: 0.06,
    xaxis: { type: "category", automargin: true, fixedrange: true },
    yaxis: {
      title: { text: plain(view.axis).replace(", in ", ",<br>in "), standoff: 14 },
      gridcolor: ink.grid,
      rangemode: "tozero",
      automargin: true,
      fixedrange: true,
    },
    shapes: view.parity ? [{ type: "line", xref: "paper", x0: 0, x1: 1, ...parity }] : [],
  };
}

export default function BarChart({ view, height }: { view: View; height: number }) {
  const element = useRef<HTMLDivElement>(null);
  const ink = INK[useComputedColorScheme()];

  useEffect(() => {
    const chart = element.current!;
    const traces = view.series.map((series) => trace(series, view, ink.text));
    void Plotly.newPlot(chart, traces, layout(view, height, ink), {
      responsive: true,
      displayModeBar: false,
    });
    return () => Plotly.purge(chart);
  }, [view, height, ink]);

  return <div ref={element} role="img" aria-label={view.axis} style={{ height }} />;
}
