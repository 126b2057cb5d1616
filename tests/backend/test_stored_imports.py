"""Imports after they were stored: moved, withdrawn, and offered beside our runs."""

import json

HEADER = "| Tool Version : Vivado v.2023.2\n| Design : {}\n| Device : {}\n"
AREA = "| Site Type | Used |\n| Slice LUTs | {} |\n"
TIMING = "WNS(ns) TNS(ns)\n1.000 0.000\nclk {0.000 2.500} 5.000 200.000\n"


def imported(api, text, **query):
    return api.post("/imports", params=query, content=text).raise_for_status().json()


def stack_table(scheme):
    return f"Scheme,Implementation,Key Generation [bytes]\n{scheme},m4,4321\n"


def commits(name, **times):
    entries = [
        {
            "commit": {"id": commit},
            "date": 10**12 + 1000 * ord(commit),
            "benches": [{"name": name, "value": time, "unit": "cycles"}],
        }
        for commit, time in times.items()
    ]
    return json.dumps({"entries": {"suite": entries}})


def curve(api, project):
    found = api.json("/history", project=project)["curve"]
    return dict(zip(found["commits"], (one["value"] for one in found["figures"]), strict=True))


def test_an_import_belongs_to_whoever_made_it(stack):
    first, second, text = stack.as_role("submit"), stack.as_role("submit"), commits("ours", a=1)
    theirs, own = imported(first, text), imported(second, text, project="second")
    assert own["added"] == 1
    assert "project" not in first.json(f"/jobs/{theirs['job_id']}")["request"]
    first.delete(f"/imports/{theirs['job_id']}").raise_for_status()
    assert curve(second, "second") == {"a": 1}


def test_each_import_is_whole_and_the_newest_counts(stack):
    api = stack.as_role("submit")

    def send(**times):
        return imported(api, commits("grown", **times), project="grown")

    older, right = send(a=1), send(a=1, b=2)
    assert (right["added"], send(a=1, b=2)["job_id"]) == (1, right["job_id"])
    api.delete(f"/imports/{older['job_id']}").raise_for_status()
    assert curve(api, "grown") == {"a": 1, "b": 2}

    imported(api, commits("grown", b=9).replace('"date": 10', '"date": 11'), project="grown")
    assert curve(api, "grown") == {"a": 1, "b": 9}
    again = send(a=1, b=2)
    assert curve(api, "grown") == {"a": 1, "b": 2}
    api.delete(f"/imports/{again['job_id']}").raise_for_status()
    assert curve(api, "grown") == {"a": 1, "b": 9}


def test_only_its_owner_or_an_admin_moves_or_withdraws_an_import(stack):
    owner, other, text = stack.as_role("submit"), stack.as_role("submit"), stack_table("moved")
    job = imported(owner, text, project="wrong")["job_id"]
    path, place = f"/imports/{job}", {"project": "right"}
    assert [other.patch(path, json=place).status_code, other.delete(path).status_code] == [403, 403]
    owner.patch(path, json=place).raise_for_status()
    assert [one["id"] for one in owner.json("/jobs", project="right")["items"]] == [job]

    stack.admin.delete(path).raise_for_status()
    assert owner.get(f"/jobs/{job}").status_code == 404
    assert imported(owner, text)["added"] == 1

    measured = stack.admin.submit("toy/ok", targets=["bench"])
    assert "is no import" in stack.admin.delete(f"/imports/{measured}").json()["detail"]
    stack.admin.post(f"/jobs/{measured}/cancel").raise_for_status()


def test_an_import_is_offered_on_its_platform_and_one_with_no_target_everywhere(stack):
    imported(stack.admin, stack_table("offered"))
    imported(stack.admin, '[{"name": "Lost encaps", "value": 7, "unit": "ns"}]')

    def offered(target):
        names = (
            one["implementation"].lower() for one in stack.admin.json("/latest", target=target)
        )
        return {name.partition("/")[0] for name in names} & {"offered", "lost"}

    assert (offered("m4-emu"), offered("x86")) == ({"offered", "lost"}, {"lost"})


def test_a_timing_report_keeps_the_area_of_its_design_and_device(stack):
    def figures():
        (one,) = stack.admin.json("/compare", target="fpga-vivado", select="top/vivado")[
            "contenders"
        ]
        return {m["metric"]: m["value"] for m in one["run"]["measurements"]}, one["run"]["setup"]

    for device, luts in (("xc7a35tcpg236-1", 400), ("xc7a35tcpg236-1", 500), ("xc7k70t-1", 900)):
        imported(stack.admin, HEADER.format("top", device) + AREA.format(luts))
    imported(stack.admin, HEADER.format("top", "7a35t-cpg236") + TIMING)
    values, setup = figures()
    assert (values["lut"], values["fmax"]) == (500, 250)
    assert setup["earlier_reports"].count("LUT from the import of job") == 1
