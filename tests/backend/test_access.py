import re
import stat

import httpx
import pytest

from kembench.api.auth import hide_tool_output
from kembench_core.vocabulary.results import Run
from support.own_code import KEM, needs_sandbox, plain, zipped
from support.stack import Api, running_stack

READERS = {"read", "submit", "admin"}
EVERYONE = {None, "worker", *READERS}
RULES = {
    r"\w+ /(health|ready|session)": EVERYONE,
    r"\w+ /(tokens.*|cleanup)": {"admin"},
    r"POST /(jobs.*|uploads|imports|estimates.*)": {"submit", "admin"},
    r"(PATCH|DELETE) /imports/.*": {"submit", "admin"},
    r"GET /uploads": READERS,
    r"GET /compare/bundle": READERS,
    r"(PUT /workers|PUT /files|\w+ /batches)/.*": {"worker", "admin"},
    r"GET /sources/.*": {"worker", *READERS},
    r"GET /(jobs.*|results.*|catalog|published|workers|queues|badge|metrics)": READERS,
    r"GET /estimates/.*/measure": {"submit", "admin"},
    r"GET /(distributions|trade-offs|estimates/(?!.*/measure).*)": READERS,
    r"GET /(overview|targets|latest|compare|projects|history|papers)": READERS,
    r"POST /(tables|charts)/export": READERS,
}


def test_every_route_admits_exactly_its_roles(stack):
    clients = {role: stack.as_role(role) if role else Api(stack.url) for role in EVERYONE}
    paths = Api(stack.url).json("/openapi.json")["paths"]
    routes = [(m.upper(), p.removeprefix("/api/v1")) for p in paths for m in paths[p]]
    assert len(routes) > 20
    for method, path in routes:
        (allowed,) = [v for rule, v in RULES.items() if re.fullmatch(rule, f"{method} {path}")]
        for role, client in clients.items():
            status = client.request(method, re.sub(r"{\w+}", "999999", path)).status_code
            refusal = None if role in allowed else 403 if role else 401
            assert (status if status in (401, 403) else None) == refusal, (method, path, role)
            assert status < 500


def test_a_token_needs_a_name_that_can_be_seen(stack):
    for name in ("", "  ", "\u200b"):
        reply = stack.admin.post("/tokens", json={"name": name, "role": "read"})
        assert (reply.status_code, "needs a letter" in reply.text) == (422, True)
    assert stack.admin.new_token("read", " ci ")["name"] == "ci"


def test_a_missing_token_is_explained(stack):
    reply = Api(stack.url).get("/jobs")
    assert "Authorization: Bearer TOKEN" in reply.json()["detail"]
    assert reply.headers["WWW-Authenticate"] == "Bearer"
    assert httpx.get(f"{stack.url}/health", trust_env=False).json()["status"] == "ok"


def test_a_strangers_large_body_is_refused_before_it_is_parsed(stack):
    body = {"content": b"x" * (2 << 20), "headers": {"Content-Type": "application/json"}}
    callers = (Api(stack.url, "wrong"), stack.as_role("worker"))
    assert [api.put("/batches/1/results", **body).status_code for api in callers] == [401, 400]


def test_secrets_are_only_in_private_files(stack):
    token = stack.admin.new_token("read", name="findable-name")["token"]
    stored = b"".join(p.read_bytes() for p in (stack.data / "postgres/pg_wal").glob("0*"))
    assert b"findable-name" in stored
    assert token.encode() not in stored
    assert token not in stack.admin.get("/tokens").text
    assert stat.S_IMODE((stack.data / "admin.token").stat().st_mode) == 0o600


def test_revoking_a_token_ends_its_browser_session(stack):
    made, browser = stack.admin.new_token("submit"), Api(stack.url)
    cookie = browser.post("/session", json={"secret": made["token"]}).headers["Set-Cookie"]
    assert {"httponly", "samesite=strict"} <= set(cookie.lower().split("; "))
    assert browser.get("/jobs").status_code == 200

    stack.admin.delete(f"/tokens/{made['id']}").raise_for_status()

    assert browser.get("/jobs").status_code == 401
    assert "revoked" in Api(stack.url, made["token"]).get("/jobs").json()["detail"]


def test_a_session_writes_only_with_the_header_and_ends_on_signing_out(stack):
    browser = Api(stack.url)
    browser.post("/session", json={"secret": stack.link.partition("#")[2]}).raise_for_status()
    body, header = {"name": "x", "role": "read"}, {"X-Requested-With": "test"}
    assert browser.post("/tokens", json=body).status_code == 403
    assert browser.post("/tokens", json=body, headers=header).status_code == 201

    kept = httpx.Cookies(browser.cookies)
    browser.delete("/session", headers=header)
    browser.cookies = kept
    assert browser.get("/jobs").status_code == 401


def test_only_its_submitter_or_an_admin_cancels_a_job(stack):
    owner, other = stack.as_role("submit"), stack.as_role("submit")
    job = owner.submit("toy/ok", targets=["bench"])
    assert other.post(f"/jobs/{job}/cancel").status_code == 403
    assert owner.post(f"/jobs/{job}/cancel").json()["status"] == "cancelled"


@pytest.fixture
def public_stack(tmp_path, toy_root, monkeypatch):
    """It also has other programs' variables, which must not lead it away from its own servers."""
    monkeypatch.setenv("PGSSLMODE", "require")
    for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL"):
        monkeypatch.setenv(f"CELERY_{name}", "memory://")
    with running_stack(tmp_path, impls=toy_root, public_results=1) as running:
        yield running


def test_public_results_reveal_no_source_or_log(public_stack):
    admin, anyone = public_stack.admin, Api(public_stack.url)
    needs_sandbox()
    makefile = "lib.a:\n\tcc -c kem.c && ar rc $@ kem.o"
    files = plain() | {"kem.c": '#error "planted"\n' + KEM, "Makefile": makefile}
    (own,) = admin.post("/uploads", content=zipped(files)).json()
    job = admin.wait(admin.submit("toy/ok", "toy/syntax-error", own["reference"]))
    assert "planted" in job["runs"][2]["error"]
    path = f"/jobs/{job['id']}"

    assert anyone.json(path)["runs"][0] == job["runs"][0]
    for page in (path, "/results", f"{path}/export?format=csv", f"{path}/export?format=json"):
        assert "planted" in admin.get(page).text
        assert "planted" not in anyone.get(page).raise_for_status().text
    for page in (f"{path}/tables", *(f"{path}/export?format={f}" for f in ("junit", "summary"))):
        assert "planted" not in anyone.get(page).raise_for_status().text
    for page in (f"{path}/logs", f"/sources/{job['runs'][0]['setup']['source_digest']}"):
        assert anyone.get(page).status_code == 401
    assert anyone.post("/jobs", json={"implementations": ["toy/ok"]}).status_code == 401


def test_a_stored_run_with_tool_output_in_its_first_lines_shows_none():
    place = {"what": "a branch", "function": "planted", "judged": False}
    run = Run(
        **{"position": 0, "toolchain": {}},
        **{"implementation": "custom/a", "target": "x86", "status": "failed"},
        error="`make` failed: kem.c:1: error: planted",
        facts={"own_code": True},
        checks=[
            {"name": "soak", "status": "skipped", "detail": "gcc says: planted"},
            {"name": "memory", "status": "passed", "detail": "in planted", "findings": [place]},
            {"name": "lint", "status": "failed", "detail": "%Error: planted"},
        ],
    )
    hide_tool_output(run)
    assert "planted" not in run.model_dump_json()
    assert run.error.startswith("The lint check failed.")
