import ignore from "ignore";

import { NO_ANSWER } from "../api/client";

/** A dropped file has a path, where a chosen one has a relative path or none. */
type FileWithPath = File & { path?: string };

const MOST_BYTES = 96 << 20;
const MOST_FILES = 10_000;
const ARCHIVE = /\.(zip|tar|t?gz|xz|bz2)$/i;
const CODE = /\.(c|cc|cpp|h|hpp|inc|s|rs|sv|svh|v|vh|vhdl?|hex|mem|mk|cmake)$/i;
const RECIPE = /(makefile|CMakeLists\.txt|impl\.toml)$/i;

const pathOf = (file: FileWithPath) =>
  (file.webkitRelativePath || (file.path ?? file.name)).replace(/^\.?\//, "");
const isHidden = (path: string) => path.split("/").some((part) => /^\.(?!cmake$)/i.test(part));

/** Those that a .gitignore among the files names, but for code that other files name in turn. */
async function ignoredAmong(files: FileWithPath[]): Promise<Set<FileWithPath>> {
  const rules = await Promise.all(
    files
      .filter((file) => file.name === ".gitignore")
      .map(async (file) => ({
        folder: pathOf(file).slice(0, -file.name.length),
        patterns: ignore({ ignorecase: false, allowRelativePaths: true }).add(await file.text()),
      })),
  );
  rules.sort((a, b) => b.folder.length - a.folder.length);
  const isIgnored = (path: string) =>
    rules
      .filter(({ folder }) => path.startsWith(folder))
      .map(({ folder, patterns }) => patterns.test(path.slice(folder.length)))
      .find((verdict) => verdict.ignored || verdict.unignored)?.ignored;
  const visible = files.filter((file) => !isHidden(pathOf(file)));
  const ignored = new Set(visible.filter((file) => isIgnored(pathOf(file))));
  const kept = visible.filter((file) => !ignored.has(file));
  const present = new Set(kept.map((file) => file.name));
  for (const file of ignored.size > 0 ? kept : []) {
    if (!CODE.test(file.name) && !RECIPE.test(file.name)) continue;
    const words = new Set((await file.text()).split(/[^\w.+-]+/));
    for (const other of ignored) {
      if (CODE.test(other.name) && words.has(other.name) && !present.has(other.name)) {
        ignored.delete(other);
        kept.push(other);
      }
    }
  }
  return ignored;
}

/** An archive as it is. A folder or loose files as a zip file, without what is private. */
export async function pack(chosen: FileWithPath[]): Promise<{ file: File; leftOut: string[] }> {
  const [first] = chosen;
  if (first && chosen.length === 1 && ARCHIVE.test(first.name)) return { file: first, leftOut: [] };
  const ignored = await ignoredAmong(chosen);
  const files = chosen.filter((file) => !isHidden(pathOf(file)) && !ignored.has(file));
  if (files.length > MOST_FILES || files.reduce((sum, { size }) => sum + size, 0) > MOST_BYTES) {
    throw new Error("The folder is over the limit of 96 MiB, or of 10,000 files.");
  }
  const { zipSync } = await import("fflate").catch(() => {
    throw new Error(NO_ANSWER);
  });
  const entries = await Promise.all(
    files.map(async (file) => [pathOf(file), new Uint8Array(await file.arrayBuffer())] as const),
  );
  const archive = new Uint8Array(zipSync(Object.fromEntries(entries)));
  const [folder, ...others] = new Set(entries.map(([path]) => path.split("/")[0]));
  const file = new File([archive], (others.length === 0 && folder) || "kem");
  return { file, leftOut: [...ignored].map(pathOf).sort() };
}
