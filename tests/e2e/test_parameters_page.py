"""The Parameters page, as a designer uses it."""

import re

import pytest
from playwright.sync_api import expect

from support.browser import PATIENCE, choose, plotted, serious_findings, sign_in
from support.stack import running_stack
from support.vectors import REPO


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("data"), "--no-starter") as running:
        yield running


def estimate(page, **fields):
    for name, text in fields.items():
        page.locator(f"input[name={name}]").fill(text)
    page.get_by_role("button", name="Estimate", exact=True).click()


def rows(page):
    return page.get_by_role("table", name="Estimates").locator("tbody tr")


@pytest.mark.refused(422)
def test_a_sweep_is_drawn_and_survives_a_reload_and_back(page, lab):
    sign_in(page, lab, "/parameters")
    expect(rows(page)).to_contain_text(["2^-165.1"])
    estimate(page, k="2..4", eta2="1, 2", max_failure_log2="-128")
    expect(rows(page)).to_have_count(5)
    expect(page.get_by_text("Left out: ml-kem-768 with k=4.")).to_be_visible()
    choose(page, "Chosen set", "ml-kem-768 with k=2")
    page.reload()
    expect(page.get_by_text("--from ml-kem-768/ref --with k=2", exact=False)).to_be_visible()
    expect(page.locator(".js-plotly-plot")).to_have_count(2)
    drawn = plotted(page)
    assert (drawn["Standard sets"], drawn["Chosen"]) == ([1568, 2272, 3136], [1568])
    assert len(drawn["Beaten"] + drawn["On the front"]) == 5
    assert serious_findings(page) == []
    page.screenshot(path=REPO / "test-results" / "parameters.png", full_page=True)

    estimate(page, q="<b>3330")
    expect(page.get_by_role("alert")).to_contain_text("'q=<b>3330' is not NAME=VALUE")
    page.go_back()
    expect(rows(page)).to_have_count(5)
    expect(page.locator("input[name=q]")).to_have_value("")
    estimate(page, min_bits="many")
    expect(page.get_by_role("alert")).to_contain_text("“Classical bits, at least”")
    expect(page.get_by_role("alert")).not_to_contain_text("min_bits")


@pytest.mark.slow
@pytest.mark.ci
def test_only_a_set_that_some_code_takes_is_measured_and_only_once(page, lab):
    button = page.get_by_role("button", name="Measure against ML-KEM")
    sign_in(page, lab, "/parameters?set=ctru-512&with=n=576")
    expect(page.get_by_text("code cannot be ctru-512 with n=576")).to_be_visible(**PATIENCE)
    expect(button).to_be_disabled()

    page.goto(f"{lab.url}/parameters?set=ml-kem-512&with=eta2=1")
    expect(button).to_be_enabled()
    button.evaluate("b => { b.click(); b.click() }")
    expect(page.get_by_role("status")).to_have_text("passed", **PATIENCE)
    assert len(lab.admin.json("/jobs")["items"]) == 1
    (kat,) = [
        c
        for c in lab.admin.json(page.url.removeprefix(lab.url))["runs"][0]["checks"]
        if c["name"] == "kat"
    ]
    assert "fault" not in kat["detail"]


@pytest.mark.slow
def test_a_long_estimate_is_cancelled_and_two_sets_are_measured(page, lab):
    sign_in(page, lab, "/parameters?set=ctru-512&with=eta=1..16")
    expect(page.get_by_text("Estimating ctru-512")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="Start again")).to_be_visible()
    estimate(page, eta="2,4")
    expect(rows(page)).to_have_count(2, **PATIENCE)
    for eta in (2, 4):
        choose(page, "Chosen set", f"ctru-512 with eta={eta}")
        page.get_by_role("button", name="Measure against ML-KEM").click()
        expect(page).to_have_url(re.compile(r"/jobs/\d+$"))
        finished = lab.admin.wait(page.url.rpartition("/")[2], seconds=240)
        assert finished["status"] == "passed"
        assert finished["runs"][1]["implementation"].startswith("ml-kem-512/")
        expect(page.get_by_text(f"eta={eta}: est.").first).to_be_visible()
        page.go_back()


def test_the_papers_and_the_catalog_show_both_figures(page, lab):
    for path in ("/papers?paper=ctru-avx2", "/catalog?filter=ctru-768"):
        sign_in(page, lab, path)
        table = page.get_by_role("table", name="The designers' figures and our estimates")
        expect(table.get_by_role("row").filter(has_text="2^-188").first).to_contain_text("2^-12")
