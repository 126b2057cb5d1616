"""`run --bundle`, the server's bundles, and `reproduce`."""

import csv
import io
import json
import random
import re
import zipfile

import pytest

from kembench.bundle.agreement import compare_runs
from kembench.bundle.contents import batches, read_bundle
from kembench_core.errors import InputError
from kembench_core.schemes.catalog import Catalog
from kembench_core.schemes.sources import SourceTree
from kembench_core.vocabulary.results import Run
from support.database import connected
from support.firmware import needs
from support.latex import complaints
from support.own_code import needs_sandbox
from support.stack import kembench, lines_on_screen


@pytest.fixture(scope="module")
def bundle(tmp_path_factory, toy_root):
    needs("arm-none-eabi-gcc")
    path = tmp_path_factory.mktemp("paper") / "new folder/toys.zip"
    options = ("--target", "m4-emu", "--bundle", path)
    assert kembench("run", "toy/ok", "toy/slow", *options, impls=toy_root).returncode == 0
    return path


def edited(bundle, change):
    files = dict(SourceTree.from_zip(bundle.read_bytes()).files)
    record = json.loads(files["bundle.json"])
    change(record, files)
    return SourceTree(files | {"bundle.json": json.dumps(record).encode()}).to_zip()


def test_a_bundle_has_all_that_a_paper_needs_and_it_fits(bundle, tmp_path):
    tree = SourceTree.from_zip(bundle.read_bytes())
    assert {name.partition("/")[0] for name in tree.files} == {
        *("bundle.json", "index.html", "method.txt", "setup.md"),
        *("tables", "charts", "samples", "sources"),
    }
    assert b"come from a model of the core's timing" in tree.files["method.txt"]
    assert json.loads(tree.files["samples/1-toy-slow-m4-emu.json"])["samples"]["decaps"]
    page = tree.files["index.html"].decode()
    assert "<script" not in page
    assert {link[:5] for link in re.findall('(?:src|href)="([^"]*)', page)} == {"data:"}

    tree.write(tmp_path)
    parts = [rf"\input{{{name}}}\clearpage" for name in tree.files if name.endswith(".tex")]
    parts += [rf"\par\noindent\includegraphics{{{n}}}" for n in tree.files if n.endswith(".pdf")]
    assert complaints(tmp_path, "\n".join(parts)) == []


def test_code_that_is_not_installed_is_reproduced_in_the_sandbox(bundle, toy_root, tmp_path):
    needs_sandbox()
    contents = read_bundle(bundle.read_bytes())
    for catalog, confined in ((Catalog.load(toy_root), False), (Catalog.load(), True)):
        ((_, batch),) = batches(contents, catalog)
        assert [not run.implementation.trusted for run in batch.runs] == [confined] * 2

    result = kembench("reproduce", bundle, "-v", "--csv", tmp_path / "a", "--latex", tmp_path / "b")
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"Time, decaps +agrees +([\d,]+) +\1\b", result.stdout)
    assert re.search(r"Speed-up over toy/ok, keygen +agrees", result.stdout)
    rows = csv.DictReader((tmp_path / "a").read_text().splitlines())
    row = next(row for row in rows if row["figure"] == "Time, decaps")
    assert (row["verdict"], float(row["now"]) > 0) == ("agrees", True)
    assert (row["now"], row["now_unit"]) == (row["original"], "core_cycles")
    assert r"Time, decaps & agrees" in (tmp_path / "b").read_text()


def test_a_figure_that_was_changed_by_one_cycle_differs(bundle, toy_root, tmp_path):
    def flatter(record, files):
        record["entries"] = record["entries"][1:]
        figures = record["entries"][0]["run"]["measurements"]
        next(m for m in figures if m["metric"] == "cycles")["value"] -= 1

    (tmp_path / "flattered.zip").write_bytes(edited(bundle, flatter))
    result = kembench("reproduce", tmp_path / "flattered.zip", impls=toy_root)
    assert result.returncode == 1
    assert re.findall(r"^toy/slow: (.*?) was", result.stdout, re.M) == ["Time, keygen"]
    assert lines_on_screen(result.stdout + result.stderr) <= 15


def test_times_that_cannot_be_judged_are_not_reproduced(bundle, toy_root, tmp_path):
    def flatter(record, files):
        record["entries"] = record["entries"][:1]
        run = record["entries"][0]["run"]
        run["setup"]["build_digest"] = "another"
        for figure in (m for m in run["measurements"] if "cycles" in m["metric"]):
            figure["value"] //= 10

    (tmp_path / "flattered.zip").write_bytes(edited(bundle, flatter))
    result = kembench("reproduce", tmp_path / "flattered.zip", impls=toy_root)
    assert (result.returncode, "agree" in result.stdout) == (3, False), result.stdout
    assert "times could not be judged (another build)" in result.stdout


def test_a_bundle_cannot_choose_which_folders_the_sandbox_sees(toy_root, tmp_path):
    needs_sandbox()

    def name_a_prefix(record, files):
        record["entries"][0]["request"]["implementation"]["variant"]["prefix"] = str(tmp_path)

    path = tmp_path / "paper.zip"
    assert kembench("run", "toy/ok", "--bundle", path, impls=toy_root).returncode == 0
    path.write_bytes(edited(path, name_a_prefix))
    result = kembench("reproduce", path)
    assert (result.returncode, "KEMBENCH_PREFIXES" in result.stdout) == (3, True), result.stdout


def change_a_source(record, files):
    files[next(name for name in files if name.endswith("toy.c"))] += b" "


def reach_out(record, files):
    record["entries"][0]["request"]["implementation"]["variant"]["sources"] = ["../../x.c"]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (change_a_source, r"/toy\.c is not the file that was measured"),
        (lambda record, files: files.pop(next(n for n in files if "toy.c" in n)), "c is missing"),
        (reach_out, "leaves its folder"),
        (lambda record, files: record.update(format=2), "bundle.json: format"),
        (lambda record, files: record["entries"].append(record["entries"][0]), "the same batch"),
    ],
)
def test_an_altered_bundle_is_refused(bundle, toy_root, change, complaint):
    with pytest.raises(InputError, match=complaint):
        list(batches(read_bundle(edited(bundle, change)), Catalog.load(toy_root)))


def test_other_files_and_a_bundle_that_was_zipped_again(bundle):
    for data, complaint in (
        (b"text", "no zip file"),
        (SourceTree({"a": b""}).to_zip(), "no bundle"),
    ):
        with pytest.raises(InputError, match=complaint):
            read_bundle(data)
    files = SourceTree.from_zip(bundle.read_bytes()).files
    again = SourceTree({f"toys/{name}": data for name, data in files.items()})
    assert read_bundle(again.to_zip()) == read_bundle(bundle.read_bytes())


@pytest.mark.parametrize("lists_its_files", [True, False])
def test_what_a_file_manager_leaves_among_the_sources_changes_nothing(bundle, lists_its_files):
    def browse(record, files):
        folder = next(name for name in files if name.endswith("toy.c")).removesuffix("toy.c")
        files |= {folder + name: b"x" for name in (".DS_Store", "._toy.c", "Thumbs.db")}
        record["sources"] = record["sources"] if lists_its_files else {}

    assert read_bundle(edited(bundle, browse)).sources == read_bundle(bundle.read_bytes()).sources


def test_a_damaged_zip_is_refused_or_is_read_whole(bundle):
    whole = SourceTree.from_zip(bundle.read_bytes()).files
    data = SourceTree({n: whole[n] for n in whole if n.startswith(("bundle", "sources"))}).to_zip()
    chance, expected, refusals = random.Random(5), read_bundle(data), 0
    for _ in range(150):
        damaged, directory = bytearray(data), data.index(b"PK\x01\x02")
        at = chance.randrange(chance.choice((0, directory, len(data) - 22)), len(data))
        damaged[at : at + chance.choice((1, 1, 900))] = chance.randbytes(1)
        try:
            assert read_bundle(bytes(damaged)) == expected
        except InputError:
            refusals += 1
    assert refusals > 50


def x86_run(cycles, core="Zen 3", timing="calibrated", build="b"):
    def figure(metric, value, **more):
        names = {"operation": "keygen", "metric": metric, "unit": "u", "provenance": "measured"}
        return names | {"value": value, **more}

    return Run(
        **{"position": 0, "implementation": "a", "target": "x86", "toolchain": {}},
        status="passed",
        setup={"build_digest": build},
        facts={"core": core, "timing": timing},
        measurements=[
            figure("cycles", cycles, low=cycles - 5, high=cycles + 5, q1=1, q3=9 * cycles),
            figure("code_size", 9),
            figure("keccak_permutations", 45),
        ],
    )


@pytest.mark.parametrize(
    ("now", "tolerance", "verdicts"),
    [
        (x86_run(1009), 0.1, ["agrees", "agrees"]),
        (x86_run(1049), 5, ["agrees", "agrees"]),
        (x86_run(1051), 5, ["differs", "agrees"]),
        (x86_run(2000, core="Ice Lake"), 5, ["not judged: another processor", "agrees"]),
        (x86_run(2000, timing="ticks"), 5, ["not judged: not in quiet core cycles", "agrees"]),
        (x86_run(2000, build="c"), 5, ["not judged: another build"] * 2),
    ],
)
def test_only_what_should_carry_over_is_judged(now, tolerance, verdicts):
    old = x86_run(1000)
    lines = compare_runs(old, {0: (old, now)}, tolerance)
    assert [line.verdict for line in lines] == ["agrees", *verdicts, "agrees"]
    assert [line.subject for line in lines if line.is_time] == ["Time, keygen"]


def test_the_server_bundles_a_job_and_a_comparison(stack, toy_root, tmp_path):
    api = stack.admin
    jobs = [api.wait(api.submit(*names)) for names in (["toy/ok", "toy/crash"], ["toy/slow"])]
    whole = api.get(f"/jobs/{jobs[0]['id']}/export?format=bundle")
    entries = read_bundle(whole.content).record.entries
    assert [entry.run.status for entry in entries] == ["passed", "failed"]
    assert b"toy/crash" in zipfile.ZipFile(io.BytesIO(whole.content)).read("index.html")

    pinned = api.get("/compare/bundle", params={"select": [job["runs"][0]["id"] for job in jobs]})
    (tmp_path / "pinned.zip").write_bytes(pinned.content)
    result = kembench("reproduce", tmp_path / "pinned.zip", "--tolerance=100", "-v", impls=toy_root)
    assert len(re.findall("^The run +agrees", result.stdout, re.M)) == 2, result.stderr
    assert api.get("/compare/bundle", params={"select": "toy/absent"}).status_code == 404

    # Every file has the page's baseline, which here is not the job's.
    job = api.wait(api.submit("toy/ok", "toy/slow", targets=["m4-emu"]))
    published = "published:saber/m4fspeed@STM32F4DISCOVERY"
    query = {
        "target": "m4-emu",
        "select": ["toy/ok", "toy/slow", published],
        "baseline": "toy/slow",
    }
    with connected(stack.setting("DATABASE_URL")) as engine, engine.begin() as db:
        db.exec_driver_sql(f"DELETE FROM samples WHERE run_id = {job['runs'][0]['id']}")
    files = SourceTree.from_zip(api.get("/compare/bundle", params=query).content).files
    shown = [
        r["speedup"] for one in api.json("/compare", **query)["contenders"] for r in one["ratios"]
    ]
    rows = [
        r for r in csv.DictReader(files["tables/figures.csv"].decode().splitlines()) if r["speedup"]
    ]
    assert [float(row["speedup"]) for row in rows] == shown
    pairs = {(row["implementation"], row["baseline"]) for row in rows}
    assert pairs == {("toy/ok", "toy/slow"), ("saber/m4fspeed", "toy/slow")}
    for name in ("method.txt", "charts/02-speed-up.svg", "tables/02-speed-up.tex"):
        assert b"against toy/slow" in files[name]
    assert [name for name in files if name.startswith("samples/")] == [
        "samples/1-toy-slow-m4-emu.json"
    ]
    assert json.loads(files["samples/1-toy-slow-m4-emu.json"])["samples"]["keygen"]
    assert b"The raw samples of toy/ok were cleaned up" in files["index.html"]
