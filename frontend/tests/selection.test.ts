import { expect, test } from "vitest";

import { compareUrl, MOST_COMPARED } from "../src/common/url";
import { defaultSelection, selectionOptions } from "../src/compare/options";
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

test("Compare starts with the tuned code of the level that has most of it", () => {
  const latest = [
    ...[stored("a/fast", 1), stored("b/fast", 1), stored("c/fast", 3)],
    stored("a/ref", 1, { tuning: "portable" }),
    stored("weak/fast", 1, { warning: "IND-CPA only" }),
  ];
  expect(defaultSelection(latest)).toEqual(["a/fast", "b/fast"]);
});

test("an import is selected by its key, and only if nothing was measured", () => {
  const imported = stored("x/y", 0, {}, { status: "imported" });
  expect(defaultSelection([imported])).toEqual(["key of x/y"]);
  expect(defaultSelection([imported, stored("a/fast", 3)])).toEqual(["a/fast"]);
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
