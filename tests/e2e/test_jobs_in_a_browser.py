"""Chromium against the real services. Each test leaves a screenshot in test-results/."""

import re
import shlex
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from kembench_m4.build import GCC
from support.browser import PATIENCE, choose, plotted, serious_findings, sign_in
from support.firmware import needs
from support.own_code import PLAIN, needs_sandbox, plain, tree_of, zipped
from support.stack import COMMAND, environment, kembench, wait_for
from support.vectors import REPO


@pytest.mark.slow
def test_a_cortex_m4_job(page, real_stack):
    needs(GCC)
    sign_in(page, real_stack, "/submit")
    page.get_by_role("checkbox", name="m4-emu").check()
    page.get_by_role("checkbox", name="x86").uncheck()
    for name in ("ctru-768/ref-asm-keccak", "ctru-768/m4"):
        page.get_by_role("checkbox", name=name, exact=True).check()
    expect(page.get_by_role("checkbox", name="ctru-768/avx2")).to_have_count(0)
    page.screenshot(path=REPO / "test-results/m4-form.png", full_page=True)
    page.get_by_role("button", name="Submit 2 runs").click()

    expect(page.get_by_role("status")).to_have_text("passed", **PATIENCE)
    first, _ = real_stack.admin.json(f"/jobs/{page.url.rpartition('/')[2]}")["runs"]
    chart = page.get_by_role(
        "img", name="Time on m4-emu, in core cycles of an STM32F407 (modelled)"
    )
    expect(chart).to_be_visible()
    expect(page.get_by_text("the timing model is off by").first).to_be_visible()
    published = page.get_by_role("region", name=re.compile(r"\(published\)"))
    expect(published.get_by_role("row", name="saber/m4fspeed")).to_contain_text("STM32F4DISCOVERY")

    profile = page.get_by_role("region", name=re.compile("^Profile"))
    profile.get_by_text("decaps", exact=True).click()
    total = next(
        m["value"]
        for m in first["measurements"]
        if (m["operation"], m["metric"]) == ("decaps", "cycles")
    )
    expect(profile.get_by_role("row", name=f"crypto_kem_dec 1 {total:,}")).to_contain_text("100.0%")


@pytest.mark.slow
def test_an_fpga_job(page, real_stack, tmp_path):
    needs("verilator")
    name = "kyber-polymul/k2red-2"
    sign_in(page, real_stack, "/submit")
    page.get_by_role("checkbox", name="fpga-xc7").check()
    page.get_by_role("checkbox", name="x86").uncheck()
    page.get_by_role("checkbox", name=name, exact=True).check()
    expect(page.get_by_label("Flags")).to_have_count(0)
    page.screenshot(path=REPO / "test-results/fpga-form.png", full_page=True)
    page.get_by_role("button", name="Submit 1 run").click()

    expect(page.get_by_role("status")).to_have_text("passed", timeout=600_000)
    (run,) = real_stack.admin.json(f"/jobs/{page.url.rpartition('/')[2]}")["runs"]
    expect(page.get_by_role("img", name="in clock cycles (simulated)")).to_be_visible()
    luts = next(m["value"] for m in run["measurements"] if m["metric"] == "lut")
    designs = page.get_by_role("region", name="Designs on fpga-xc7 (synthesized)")
    expect(designs.get_by_role("row", name=name)).to_contain_text(f"{luts:,}")
    expect(designs).to_contain_text("not a vendor")
    expect(page.get_by_role("row", name=re.compile("^butterfly 2 "))).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="yosys.log").click()
    page.goto(f"{real_stack.url}/trade-offs?target=fpga-xc7")
    assert plotted(page)["Kyber (synthesized)"] == [luts]

    options = ("--target", "fpga-xc7", "--wait", "--output", tmp_path)
    result = kembench("submit", name, "-v", *options, url=real_stack.url, token=real_stack.token)
    assert "Modules of kyber-polymul/k2red-2 on fpga-xc7" in result.stdout
    (saved,) = tmp_path.glob("*/yosys.log")
    assert saved.read_bytes() == download.value.path().read_bytes()


def test_a_job_on_two_targets_never_shares_a_chart(page, stack):
    needs(GCC)
    job = stack.admin.submit("toy/ok", "toy/slow", targets=["x86", "m4-emu"], kernels=True)
    sign_in(page, stack, f"/jobs/{job}")
    expect(page.get_by_role("status")).to_have_text("passed", **PATIENCE)
    choose(page, "View", "Time on m4-emu, in core cycles of an STM32F407 (modelled)")
    expect(page.get_by_role("img", name=re.compile("^Time on m4-emu"))).to_be_visible()
    expect(page.locator(".js-plotly-plot").first.locator(".bars .point")).to_have_count(6)
    assert list(plotted(page)) == ["toy/ok", "toy/slow"]
    figures = stack.admin.json(f"/jobs/{job}")["runs"][2]["measurements"]
    keccak = next(m["value"] for m in figures if m["operation"] == "keccak")
    kernels = page.get_by_role(
        "table", name="Kernels on m4-emu, in core cycles of an STM32F407 (modelled)"
    )
    expect(kernels.get_by_role("row", name="keccak A permutation")).to_contain_text(f"{keccak:,}")


@pytest.mark.refused(422)
def test_the_form_shows_a_refusal_and_keeps_its_input(page, stack):
    sign_in(page, stack, "/submit")
    page.get_by_role("checkbox", name="toy/ok").check()
    page.get_by_label("Flags").fill("-O2\n-I/etc")
    page.get_by_role("button", name="Submit 2 runs").click()
    expect(page.get_by_role("alert")).to_contain_text("The flag '-I/etc' is not allowed")
    expect(page.get_by_role("checkbox", name="toy/ok")).to_be_checked()


def test_failures_are_shown_as_text(page, stack):
    needs_sandbox()
    code = plain()
    code["kem.c"] = code["kem.c"].replace("  randombytes(sk, 64);", "  int lost(void); lost();", 1)
    line = code["kem.c"].partition("lost();")[0].count("\n") + 1
    (unlinked,) = stack.admin.post("/uploads", content=zipped(code)).json()
    job = stack.admin.submit(
        "toy/syntax-error", "toy/future", "toy/rare-mistake", unlinked["reference"]
    )
    sign_in(page, stack, f"/jobs/{job}")
    expect(page.get_by_role("status")).to_have_text("failed", **PATIENCE)
    for text in ("<b>planted</b> error", "lacks avx1024", "First difference: count"):
        expect(page.get_by_role("alert").filter(has_text=text)).to_be_visible()
    link_error = page.get_by_role("alert").filter(has_text="does not link")
    expect(link_error).to_contain_text(re.compile(f"kem.c:{line}:.*undefined reference"))
    expect(link_error).not_to_contain_text("/builds/")
    expect(page.locator(".js-plotly-plot")).to_have_count(0)
    page.set_viewport_size({"width": 390, "height": 700})
    output = page.get_by_role("alert").filter(has_text="planted").locator("pre")
    expect(output).to_have_css("overflow-x", "auto")
    wait_for(lambda: output.evaluate("e => e.getBoundingClientRect().right < innerWidth"), 30)


def test_a_job_can_be_cancelled(page, stack):
    job = stack.admin.submit("toy/ok", targets=["bench"])
    sign_in(page, stack, f"/jobs/{job}")
    expect(page.get_by_text("Waiting for a worker for bench")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("status")).to_have_text("cancelled")


def test_a_failure_shows_while_its_job_runs_and_outlasts_a_cancellation(page, stack):
    job = stack.admin.submit("toy/syntax-error", *["toy/hang"] * 20)
    sign_in(page, stack, f"/jobs/{job}")
    error = page.get_by_role("alert").filter(has_text="does not compile")
    expect(error).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("status")).to_have_text("cancelled")
    expect(error).to_be_visible()


@pytest.mark.refused(401)
def test_a_visitor_signs_in_and_returns_to_the_page(page, stack):
    page.goto(f"{stack.url}/submit")
    page.get_by_role("textbox", name="Token").fill("wrong")
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("alert")).to_contain_text("unknown, expired or revoked")
    assert serious_findings(page) == []
    page.get_by_role("textbox", name="Token").fill(stack.token)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("checkbox", name="toy/future")).to_be_disabled()


def test_the_api_docs_need_no_other_host(page, stack):
    page.goto(f"{stack.url}/docs")
    expect(page.get_by_text("Submit Job")).to_be_visible()


@pytest.mark.refused(422)
def test_a_folder_goes_from_the_form_to_its_verdicts(page, stack, tmp_path):
    needs_sandbox()
    sign_in(page, stack, "/submit")
    broken = {"name": "kem.zip", "mimeType": "application/zip", "buffer": b"text"}
    page.get_by_label("Files or an archive of code").set_input_files(broken)
    expect(page.get_by_role("alert")).to_contain_text("not a readable zip file")
    folder = shutil.copytree(PLAIN, tmp_path / "plain")
    tree_of({".gitignore": "secrets/\napi.h", "secrets/key": "private"}).write(folder)
    page.get_by_label("A folder of code").set_input_files(folder)
    expect(page.get_by_text("Left out what git ignores: plain/secrets/key.")).to_be_visible()
    expect(page.get_by_role("checkbox", name="custom/plain")).to_be_checked()
    page.get_by_label("Checks", exact=True).select_option("all")
    page.get_by_role("button", name="Submit 1 run").click()
    expect(page.get_by_role("status")).to_have_text("passed", **PATIENCE)
    expect(page.get_by_role("region", name="Runs")).to_contain_text("no scheme that kembench knows")
    expect(page.get_by_role("link", name="generated.rsp")).to_be_visible()
    runs = page.get_by_role("table", name="Runs")
    assert runs.evaluate("table => table.offsetWidth <= table.parentElement.clientWidth")


@pytest.mark.slow
@pytest.mark.ci
def test_the_commands_under_reproduce_work_as_pasted(page, stack, tmp_path):
    needs_sandbox()
    needs("curl")
    (upload,) = stack.admin.post("/uploads", content=zipped(plain())).json()
    job = stack.admin.submit(upload["reference"], targets=["x86"])
    stack.admin.post(f"/jobs/{job}/cancel")
    sign_in(page, stack, f"/jobs/{job}")
    script = page.get_by_role("region", name="Reproduce").locator("pre").inner_text()

    # This folder stands for a checkout. The server's data folder is not the usual one.
    (tmp_path / "run").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    (tmp_path / "run").chmod(0o755)
    env = environment() | {"XDG_DATA_HOME": str(tmp_path), "no_proxy": "*"}
    printed = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=env, text=True)
    assert "custom/kem  passed" in printed


def test_a_checkout_lists_its_skipped_folders_and_gets_a_profile(page, stack):
    needs_sandbox()
    sign_in(page, stack, "/submit")
    files = {f"kem/{name}": text for name, text in plain().items()} | {"tools/plot.c": ""}
    archive = {"name": "lab.zip", "mimeType": "application/zip", "buffer": zipped(files)}
    page.get_by_label("Files or an archive of code").set_input_files(archive)
    expect(page.get_by_role("list", name="Skipped folders")).to_contain_text("tools: nothing in it")
    page.get_by_label("Also record a profile").check()
    page.screenshot(path=REPO / "test-results/skipped-form.png", full_page=True)
    page.get_by_role("button", name="Submit 1 run").click()
    expect(page.get_by_role("status")).to_have_text("passed", **PATIENCE)

    profile = page.get_by_role("region", name=re.compile(r"^Profile, in .* \(sampled\)"))
    profile.get_by_text("decaps", exact=True).click()
    profile.get_by_text("Functions", exact=True).click()
    page.reload()
    expect(profile.get_by_role("row").nth(1)).to_contain_text("kembench_keccak_f1600")
    expect(profile.get_by_role("columnheader", name="Own instructions")).to_be_visible()


def test_single_functions_go_from_the_form_to_their_times(page, stack):
    needs_sandbox()
    sign_in(page, stack, "/submit")
    page.get_by_text("Single functions").click()
    text = b"short plain(short a) { return a % 7; }\nshort lazy(short a) { return a; }"
    file = {"name": "f.c", "mimeType": "text/plain", "buffer": text}
    page.get_by_label("Files or an archive of code").set_input_files(file)
    page.get_by_label("Modulo").fill("7")
    page.get_by_text("Your functions and built-in kernels").click()
    for name in ("plain", "lazy"):
        page.get_by_role("option", name=f"custom/f.c:{name}").click()
    page.screenshot(path=REPO / "test-results/functions-form.png", full_page=True)
    page.get_by_role("button", name="Submit 2 runs").click()
    expect(page.get_by_role("status")).to_have_text("passed", **PATIENCE)
    page.screenshot(path=REPO / "test-results/functions-job.png", full_page=True)


def test_an_import_is_shown_as_imported(page, stack):
    sign_in(page, stack, "/import")
    text = b"Scheme,Implementation,Key Generation [bytes]\n<b>toy,m4,4321\n"
    file = {"name": "benchmarks.csv", "mimeType": "text/csv", "buffer": text}
    page.locator("input[type=file]").set_input_files(file)
    page.get_by_role("button", name="Import").click()
    page.get_by_role("link", name="Show them").click()
    expect(page.get_by_role("status")).to_have_text("imported")
    expect(page.get_by_role("img", name="Stack on m4-board, in bytes (imported)")).to_be_visible()
    expect(page.get_by_role("table", name="Stack on m4-board")).to_contain_text("<b>toy/m4")
    expect(page.get_by_text("kembench has not checked the code").first).to_be_visible()
    expect(page.locator(".js-plotly-plot .ytick")).to_contain_text("<b>toy/m4")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export chart").click()
        page.get_by_role("menuitem", name="SVG").click()
    assert "<b>toy/m4" in "".join(ElementTree.parse(download.value.path()).getroot().itertext())
