"""Each page in Chromium, with results that real workers have measured."""

import csv
import gzip
import re
import zipfile

import pytest
from playwright.sync_api import expect

from kembench_worker.control import Control
from kembench_worker.host.hostlock import host_lock
from kembench_worker.settings import RunnerSettings
from support.browser import PAIR, PATIENCE, choose, plotted, serious_findings, sign_in
from support.server import running_server
from support.stack import Api
from support.vectors import REPO

ON_M4 = ("ctru-768/m4", "cntr-768/m4")
PAGES = {
    "/": "Level 3 on x86",
    "/compare": "Distribution of the samples",
    "/trade-offs": "Time against bandwidth",
    "/trade-offs?target=fpga-xc7": "Area against time",
    "/history": "Detected changes",
    "/papers": "Errata",
    "/jobs": "Job 1",
    "/jobs/1": "Reproduce",
    "/jobs/2/runs/0": "Profile, in core cycles (modelled)",
    "/submit": "Build and compare",
    "/import": "Setup that the file lacks",
    "/catalog": "Parameter sets",
    "/workers": "online",
    "/tokens": "Revoke",
}


@pytest.fixture(scope="module")
def lab(real_stack):
    """Job 1 is the starter, job 2 is on the Cortex-M4, and job 3 is a commit's."""
    admin = real_stack.admin
    for job in (1, admin.submit(*ON_M4, targets=["m4-emu"]), admin.submit(PAIR[0], project="p")):
        assert admin.wait(job, seconds=240)["status"] == "passed"
    return real_stack


def cycles(run):
    times = (m for m in run["measurements"] if m["metric"] == "cycles")
    return [m["value"] for m in times if m["operation"] in ("keygen", "encaps", "decaps")]


def exported(page, label, choice):
    page.get_by_role("button", name=f"Export {label}").click()
    with page.expect_download() as download:
        page.get_by_role("menuitem", name=choice).click()
    return download.value.path().read_bytes()


@pytest.mark.parametrize("path", PAGES)
@pytest.mark.parametrize(
    ("theme", "width"), [("light", 1280), pytest.param("dark", 390, marks=pytest.mark.slow)]
)
def test_a_page_is_accessible_and_fits_the_window(page, lab, path, theme, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.emulate_media(color_scheme=theme)
    sign_in(page, lab, path)
    expect(page.get_by_role("main").get_by_text(PAGES[path], exact=True).first).to_be_visible()
    assert serious_findings(page) == []
    expect(page.locator("html")).to_have_js_property("scrollWidth", width)


def test_axe_passes_the_dark_theme_and_finds_a_planted_fault(page, lab):
    sign_in(page, lab)
    page.get_by_role("button", name="Dark theme").click()
    assert serious_findings(page) == []
    page.get_by_role("heading", name="Overview").evaluate("h => h.style.color = '#222'")
    assert [name for name, _ in serious_findings(page)] == ["color-contrast"]


def test_the_first_page_needs_under_300_kb_of_scripts_until_it_draws(page, lab):
    scripts = []
    page.route("**/assets/Plot-*.js", lambda route: None)  # it never arrives
    page.on("response", lambda reply: reply.url.endswith(".js") and scripts.append(reply))
    sign_in(page, lab)
    expect(page.get_by_role("table", name="Level 3 on x86")).to_be_visible()
    assert 0 < sum(len(gzip.compress(script.body())) for script in scripts) < 300_000


def test_from_the_form_to_the_chart(page, lab):
    page.goto(lab.link)
    page.get_by_role("link", name="Submit").first.click()
    for name in PAIR:
        page.get_by_role("checkbox", name=name, exact=True).check()
    with host_lock(RunnerSettings().host_lock, Control(), exclusive=True):  # so the job must wait
        page.get_by_role("button", name="Submit 2 runs").click()
        expect(page.get_by_role("progressbar", name="Progress")).to_be_attached()
    expect(page.get_by_role("status")).to_have_text("passed", **PATIENCE)
    runs = lab.admin.json(f"/jobs/{page.url.rpartition('/')[2]}")["runs"]
    expect(page.get_by_text("All 100 counts match SHA-256").first).to_be_visible()

    operations = ["keygen", "encaps", "decaps"]
    views = {"Stack": "stack", "Code size": "code_size", "Time": "cycles"}
    for view, metric in views.items():
        page.get_by_role("radiogroup").get_by_text(view, exact=True).click()
        expect(
            page.get_by_role("img", name=re.compile(f"^{view} on x86.*measured"))
        ).to_be_visible()
        stored = [
            [
                m["value"]
                for m in run["measurements"]
                if m["metric"] == metric and m["operation"] in (None, *operations)
            ]
            for run in runs
        ]
        expect(page.locator(".js-plotly-plot .bars .point")).to_have_count(2 * len(stored[0]))
        assert plotted(page) == dict(zip(PAIR, stored, strict=True))

    page.get_by_role("radiogroup").get_by_text("Speed-up").click()
    page.reload()  # the view is in the URL
    expect(page.locator(".js-plotly-plot .bars .point")).to_have_count(3)
    ratios = [c["speedup"] for c in runs[0]["comparisons"][:3]]
    assert plotted(page) == {PAIR[0]: ratios}
    expect(page.get_by_role("img", name=f"Speed-up on x86, against {PAIR[1]}")).to_be_visible()


def test_a_table_sorts_from_the_keyboard_and_exports_what_it_shows(page, lab):
    runs = lab.admin.json("/jobs/1")["runs"]
    sign_in(page, lab, "/compare?" + "&".join(f"select={run['id']}" for run in runs))
    expect(page.locator(".js-plotly-plot .bars .point")).to_have_count(3 * len(runs))
    assert plotted(page) == {run["implementation"]: cycles(run) for run in runs}

    table = page.get_by_role("table", name="Summary on x86")
    for _ in ("ascending", "descending"):
        table.get_by_role("button", name="keygen", exact=True).press("Enter")
    page.reload()
    rows = list(csv.DictReader(exported(page, "table: Summary", "CSV").decode().splitlines()))
    slowest_first = sorted((cycles(run)[0] for run in runs), reverse=True)
    assert [float(row["keygen"]) for row in rows] == slowest_first
    assert runs[0]["setup"]["compiler"] in exported(page, "table: Summary", "LaTeX").decode()
    assert exported(page, "chart: Time on", "PNG").startswith(b"\x89PNG")
    pdf = exported(page, "chart: Time on", "PDF")
    (REPO / "test-results/chart.pdf").write_bytes(pdf)
    assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == pytest.approx(345.6, abs=0.3)
    assert (b"/FontFile2" in pdf, b"/PatternType" in pdf) == (True, False)


def test_a_job_and_a_comparison_give_a_bundle_once_and_show_it(page, lab):
    button, asked = page.get_by_role("button", name="Download bundle"), []

    def files(press):
        with page.expect_download() as download:
            press()
        return zipfile.ZipFile(download.value.path())

    sign_in(page, lab, "/jobs/2")
    assert "index.html" in files(button.click).namelist()
    page.goto(
        f"{lab.url}/compare?target=m4-emu&select={ON_M4[0]}&select={ON_M4[1]}&baseline={ON_M4[1]}"
    )
    page.route("**/compare/bundle?*", lambda route: asked.append(route))
    with page.expect_request("**/compare/bundle?*"):
        button.dblclick()
    expect(page.get_by_role("button", name="Making the bundle")).to_be_disabled()
    assert f"against {ON_M4[1]}" in files(asked[0].continue_).read("method.txt").decode()
    files(button.click)
    assert len(asked) == 1


def test_the_catalog_finds_kyber_and_starts_a_job(page, lab):
    sign_in(page, lab, "/catalog")
    page.get_by_label("Filter").press_sequentially("Kyber fpga")
    row = page.get_by_role("table", name="Implementations").get_by_role("row", name="768/rtl")
    expect(row).to_contain_text("ml-kem-768/rtl")
    row.get_by_role("link", name="Measure").click()
    expect(page.get_by_role("checkbox", name="ml-kem-768/rtl", exact=True)).to_be_checked()
    expect(page.get_by_label("Checks", exact=True)).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Filter")).to_have_value("Kyber fpga")
    page.get_by_role("link", name="Catalog").click()
    expect(page.get_by_label("Filter")).to_have_value("")


def test_runs_of_separate_jobs_are_measured_together_in_one_click(page, lab):
    jobs = [lab.admin.submit(name, ticks=True) for name in PAIR]  # ticks compare only in one job
    ours, theirs = (lab.admin.wait(job)["runs"][0] for job in jobs)
    sign_in(page, lab, f"/compare?select={ours['id']}&select={theirs['id']}")
    expect(page.get_by_role("note")).to_contain_text(f"separate jobs: {jobs[0]}, {jobs[1]}")
    summary = page.get_by_role("table", name="Summary on x86")
    expect(summary).to_contain_text("not paired")
    page.get_by_role("button", name="Measure these together").click()
    expect(page.get_by_role("note")).to_contain_text("Timed together", **PATIENCE)
    expect(summary).not_to_contain_text("not paired")


def test_the_pareto_front_has_ours_and_a_published_entry(page, lab):
    sign_in(page, lab, "/trade-offs?target=m4-emu")
    front = page.get_by_role("row").filter(has=page.get_by_role("cell", name="yes", exact=True))
    expect(front).to_contain_text(
        [re.compile("ctru-768/m4.*modelled"), re.compile("saber.*published")]
    )
    assert plotted(page)["Pareto front"] == [2080, 2112]


def test_a_profiles_differences_add_up_and_a_run_can_be_repeated(page, lab):
    ours, theirs = lab.admin.json("/jobs/2")["runs"]
    sign_in(page, lab, "/jobs/2/runs/0")
    choose(page, "Difference from", ON_M4[1])
    rows = exported(page, f"table: Where {' differs from '.join(ON_M4)}", "CSV")
    differences = [int(row["Difference"]) for row in csv.DictReader(rows.decode().splitlines())]
    assert sum(differences) == cycles(ours)[0] - cycles(theirs)[0] != 0
    with page.expect_download() as download:
        page.get_by_role("link", name="firmware.elf").click()
    assert download.value.path().read_bytes().startswith(b"\x7fELF")

    page.get_by_role("button", name="Repeat this run").click()
    expect(page).to_have_url(re.compile(r"/jobs/\d+$"))
    (again,) = lab.admin.wait(page.url.rpartition("/")[2])["runs"]
    assert cycles(again) == cycles(ours)


def test_a_paper_shows_our_figure_beside_its_own(page, lab):
    sign_in(page, lab, "/papers?paper=ctru-cortex-m4")
    ours = cycles(lab.admin.json("/jobs/2")["runs"][0])[0]
    row = page.get_by_role("row", name=f"{ours:,} modelled")
    expect(row).to_contain_text("published")
    page.get_by_text("kyber-fpga").click()
    expect(page.get_by_role("cell", name="not run yet").first).to_be_visible()
    page.get_by_role("button", name="Queue the runs").click()
    expect(page.get_by_role("table", name="Runs")).to_contain_text("kyber-polymul/k2red-16")
    lab.admin.post(f"/jobs/{page.url.rpartition('/')[2]}/cancel")  # synthesis takes minutes


def test_history_marks_an_imported_drift(page, lab):
    def entry(number):
        bench = {"name": "a_b%", "unit": "cycles", "value": 1000 + 10 * number}
        commit = {"id": f"{number:x}" * 40}
        return {"commit": commit, "date": 10**12 + 1000 * number, "benches": [bench]}

    data = {"entries": {"suite": [entry(number) for number in range(10)]}}
    for query in ("", "?project=x<b>"):
        lab.admin.post(f"/imports{query}", json=data).raise_for_status()
    sign_in(page, lab, "/history")
    choose(page, "Project", "x<b>")
    row = re.compile(r"11111111 to 99999999 \+9.00% .*drift 00000000 9")
    expect(page.get_by_role("row", name=row)).to_be_visible()
    expect(page.locator(".js-plotly-plot .annotation")).to_have_text("drift +9.00%")


@pytest.mark.refused(422)
def test_a_token_is_made_and_revoked(page, lab):
    sign_in(page, lab, "/tokens")
    page.get_by_role("textbox", name="Name").fill("  ")
    page.get_by_role("button", name="Create", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("needs a letter or a digit")
    page.get_by_role("textbox", name="Name").fill("<b>ci")
    page.get_by_role("button", name="Create", exact=True).click()
    holder = Api(lab.url, page.get_by_text(re.compile("^kb_")).inner_text())
    assert holder.get("/jobs").status_code == 200
    page.get_by_role("button", name="Revoke <b>ci").click()
    page.get_by_role("button", name="Revoke it").click()
    expect(page.get_by_role("row", name="<b>ci")).to_contain_text("revoked")
    assert holder.get("/jobs").status_code == 401


@pytest.mark.refused(404)
def test_an_empty_database_says_what_to_do_next(page, stack, tmp_path):
    texts = {
        "/": "No results yet on x86",
        "/compare": "Choose some implementations",
        "/trade-offs": "Nothing to plot",
        "/history": "No project has a history yet",
        "/jobs": "No jobs yet",
        "/jobs/9": "There is no job 9.",
    }
    with running_server(stack, tmp_path) as empty:
        page.context.request.post(
            f"{empty.url}/api/v1/session", data={"secret": empty.token("admin")}
        )
        for path, text in texts.items():
            page.goto(empty.url + path)
            expect(page.get_by_text(text)).to_be_visible()
        assert serious_findings(page) == []
        page.goto("about:blank")  # before the server goes
