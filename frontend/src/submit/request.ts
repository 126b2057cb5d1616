import { defaultTarget, type Schemas } from "../api/client";
import { unique } from "../common/text";

type Capability = Schemas["TargetEntry"]["capabilities"][number];
type Upload = Schemas["UploadEntry"];

/** Gives an upload's name without its digest. A corrected upload has the same one. */
export const nameOf = (reference: string) => reference.slice(0, reference.lastIndexOf("@"));

/** Lists the uploads that the URL names, the oldest first. */
export function referencesOf(params: URLSearchParams) {
  const chosen = params.getAll("implementation").filter((name) => name.startsWith("custom/"));
  const listed = params.getAll("upload");
  return unique([...chosen.filter((one) => !listed.includes(one)), ...listed]);
}

function checksOf(params: URLSearchParams) {
  const asked = params.has("all-checks") ? "all" : params.get("checks");
  return asked === "all" || asked === "standard" ? asked : "auto";
}

/** Reads the request in the URL, narrowed to what is valid, with the options that remain. */
export function readForm(catalog: Schemas["Listing"], params: URLSearchParams, uploads: Upload[]) {
  const chosenOf = (name: string, options: string[]) =>
    unique(params.getAll(name)).filter((value) => options.includes(value));

  const known = catalog.targets.map(({ name }) => name).reverse();
  const named = chosenOf("target", known);
  const targets = named.length > 0 ? named : [defaultTarget(catalog) ?? ""];
  const places = catalog.targets.filter(({ name }) => targets.includes(name));
  const can = (what: Capability) => places.some((place) => place.capabilities.includes(what));
  const runsOn = (one: { targets: string[] }, wanted = targets) =>
    wanted.every((target) => one.targets.includes(target));
  const obstacle = (one: Schemas["ImplementationEntry"]) =>
    targets.map((target) => one.unavailable_on[target]).find(Boolean);
  const suited = catalog.implementations.filter((one) => runsOn(one));

  const ownCode = referencesOf(params).flatMap(
    (one) => uploads.find((u) => u.reference === one) ?? [],
  );
  const implementations = chosenOf("implementation", [
    ...suited.filter((one) => !obstacle(one)).map((one) => one.name),
    ...ownCode.filter((one) => runsOn(one)).map((one) => one.reference),
  ]);

  const lists = places.map((one) => (one.compilers.length ? one.compilers : one.usual_compilers));
  const compilerOptions = (lists[0] ?? []).filter((name) => lists.every((l) => l.includes(name)));
  const ticked = chosenOf("compiler", compilerOptions);
  const lines = (params.get("flags") ?? "").split("\n").map((line) => line.trim());

  const ring = (name: string) =>
    catalog.schemes.some((s) => s.kind === "ring" && name.startsWith(`${s.name}/`));
  const hasKernels = (one: Schemas["ImplementationEntry"]) =>
    implementations.includes(one.name) && Object.keys(one.kernels).length > 0;
  const isKem = (name: string) =>
    !catalog.schemes.some((s) => s.kind !== "kem" && name.startsWith(`${s.name}/`));
  const toolchain = places.every((place) => place.capabilities.includes("toolchain"));
  const offers = {
    checks: toolchain || implementations.some(isKem),
    toolchain,
    kernels: can("kernels") && suited.some(hasKernels),
    throughput: can("throughput") && !implementations.every(ring),
  };
  const compilers = ticked.length > 0 ? ticked : compilerOptions.slice(0, 1);
  const flags = unique(lines.some(Boolean) ? lines.filter(Boolean) : ["-O3"]);
  const request: Schemas["JobSpec"] = {
    implementations,
    targets,
    baseline: chosenOf("baseline", implementations)[0],
    ...(offers.toolchain && { compilers, flags }),
    placements: (can("placements") && Number(params.get("placements"))) || 1,
    kernels: offers.kernels && params.has("kernels"),
    throughput: offers.throughput && params.has("throughput"),
    ticks: can("ticks") && params.has("ticks"),
    profile: can("profile") && params.has("profile"),
    checks: offers.checks ? checksOf(params) : "auto",
    expect: (offers.toolchain && params.get("expect")?.trim()) || undefined,
    soak: (offers.toolchain && Number(params.get("soak"))) || 0,
    measure_anyway: offers.toolchain && params.has("measure-anyway"),
  };
  const builds = offers.toolchain ? compilers.length * flags.length : 1;
  const runs = implementations.length * targets.length * builds;
  const options = { known, places, suited, ownCode, offers, compilerOptions };
  return { request, runs, targets, ...options, can, runsOn, obstacle };
}
