import { expect, test } from "vitest";

import { compareUrl, MOST_COMPARED } from "../src/common/url";
import { defaultView, selectionOptions } from "../src/compare/options";
import { CATALOG, made } from "./made";

const stored = (implementation: string, level: number, facts: object = {}, more: object = {}) =>
  made<"Run">({
    ...{
      implementation,
      key: `key of ${implementation}`,
      job_id: 1,
      status: "passed",
      setup: {},
    },
    facts: { level, tuning: "tuned", warning: "", ...facts },
    ...more,
  });

test("Compare starts with the fullest leaderboard, against its Kyber", () => {
  const board = (level: number, ...names: string[]) =>
    made<"LeaderboardView">({
      ...{ target: "host", level, baseline: `key of ${names.at(-1)}` },
      runs: names.map((name) => stored(name, level)),
    });
  const boards = [board(3, "c/fast"), board(1, "b/fast", "a/fast"), board(0, "x/y", "y/z", "z/z")];
  expect(defaultView(boards, "host", [])).toEqual({
    select: ["b/fast", "a/fast"],
    baseline: "a/fast",
  });
});

test("an import is selected by its key, and only if nothing was measured", () => {
  const imported = stored("x/y", 0, {}, { status: "imported" });
  expect(defaultView([], "host", [imported]).select).toEqual(["key of x/y"]);
  expect(defaultView([], "host", [imported, stored("a/fast", 3)]).select).toEqual(["a/fast"]);
});

test("each option is in one group, with its warning", () => {
  const groups = selectionOptions([stored("a/ref", 3)], CATALOG, "host", new Map());
  const labels = groups.map(({ group, items }) => [group, items.map((item) => item.label)]);
  expect(labels).toEqual([
    ["With results", ["a/ref"]],
    ["Not measured yet", ["a/fast", "b/ref", "b/wide", "weak/fast [IND-CPA only]"]],
  ]);
});

test("a link selects no more than the API takes", () => {
  const url = compareUrl(
    "host",
    Array.from({ length: 30 }, (_, at) => String(at)),
  );
  expect(new URLSearchParams(url.split("?")[1]).getAll("select")).toHaveLength(MOST_COMPARED);
});
