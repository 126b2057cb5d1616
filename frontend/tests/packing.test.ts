import { unzipSync } from "fflate";
import { expect, test } from "vitest";

import { pack } from "../src/submit/packing";

const dropped = ([path, text]: [string, string]) =>
  Object.assign(new File([text], path.split("/").pop() ?? ""), { path: `/kem/${path}` });

test("a folder goes without what git ignores, unless its code includes that", async () => {
  const sent = {
    "kem.c": '#include "sizes.gen.h"\n#include "config.h"',
    Makefile: "deploy:\n\tscp -i secrets/key",
    "config.h": "",
    "sizes.gen.h": '#include "deep.gen.h"',
    "deep.gen.h": "",
    "sub/wanted.gen.txt": "",
  };
  const rules = { ".gitignore": "secrets/\r\n*.gen.*\r\n", "sub/.gitignore": "!wanted.*" };
  const kept = { "secrets/config.h": "", "secrets/key": "", "sub/other.gen.txt": "" };
  const { file, leftOut } = await pack(Object.entries({ ...sent, ...rules, ...kept }).map(dropped));
  const inFolder = (files: object) => Object.keys(files).map((name) => `kem/${name}`);
  expect(Object.keys(unzipSync(new Uint8Array(await file.arrayBuffer())))).toEqual(inFolder(sent));
  expect(leftOut).toEqual(inFolder(kept));
});
