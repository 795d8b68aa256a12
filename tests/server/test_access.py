"""Who may use the server, and what stays out of its reach."""

import httpx2

from support.home import until


def test_the_token_the_host_and_the_origin(serve):
    served = serve("Echo", options=["--allow-host", "box.internal"])
    with httpx2.Client(base_url=served.url, trust_env=False) as stranger:
        assert [stranger.get(path).status_code for path in ("/health", "/static/main.js")] == [200, 200]
        for path in (
            "/",
            "/?token=wrong",
            "/?token=%ff",
            "/v1/models",
            "/mcp",
            "/api/sessions",
            "/files/a/report",
            "/x",
        ):
            assert stranger.get(path).status_code == 401
        assert stranger.get("/static/%2e%2e/run.py").status_code == 404

        page = stranger.get(served.address)
        assert "default-src 'none'" in page.headers["content-security-policy"] and "a-token" not in str(page.headers)
        assert stranger.get("/").status_code == 200  # by its cookie, which opens nothing else
        assert stranger.get("/api/sessions").status_code == stranger.post("/api/messages").status_code == 401

    def status(**headers):
        return served.http.get("/v1/models", headers=headers).status_code

    assert status(origin=served.url) == status(host="localhost:9") == status(host="box.internal") == 200
    assert status(host="evil.example") == status(host="10.0.0.1") == status(host="evil@localhost") == 421
    assert status(origin="http://evil.example") == status(origin="null") == status(origin="http://127.0.0.1:1") == 403


def test_uploads_and_downloads_stay_in_their_folders(serve, home):
    served = serve("Echo")
    session = served.chat("@Echo hi").orchestrator["session"]
    for name in ("..%2fx.csv", "%2e%2e", ".env", "a%5cb", "a%00b", "x" * 300):
        assert served.http.put(f"/api/uploads/{name}", content=b"a").status_code in (400, 404)
    assert served.http.put("/api/uploads/sales.csv", content=b"new").status_code == 409
    assert served.http.put("/api/uploads/sessions?replace=yes", content=b"new").status_code == 409
    assert sorted(path.name for path in home.workspace.iterdir()) == ["sales.csv", "sessions"]
    (home.workspace / "link.csv").symlink_to(home.root / "team.yaml")
    assert served.http.put("/api/uploads/link.csv?replace=yes", content=b"new").status_code == 201
    assert "workers" in (home.root / "team.yaml").read_text()
    for path in (
        f"{session}/1/artifact/..%2ftranscript.jsonl",
        f"{session}/0/artifact/x",
        "%2e%2e/report",
        "last/report",
    ):
        assert served.http.get(f"/files/{path}").status_code in (404, 409)


def test_waiting_messages_are_limited_and_one_sent_twice_runs_once(serve, home):
    served = serve("Files")

    def send(key, **more):
        return served.http.post("/api/messages", json={"key": key, "text": "@Files await:never", **more})

    session = send("a").json()["session"]
    assert send("a").json()["session"] == session
    assert [send(str(n), session=session).status_code for n in range(6)] == [200] * 5 + [429]


def test_a_port_in_use_and_a_bad_team_are_named(serve, home):
    served = serve("Echo")
    taken = home.cli_process("serve", "--team", served.team, "--port", served.port)
    assert taken.returncode == 2 and "--port" in taken.stderr
    assert home.cli("serve", "--team", "absent.yaml").returncode == 2


def test_a_message_that_was_waiting_at_a_stop_is_never_sent_unasked(serve, home):
    served = serve("Files")

    def send(text, **more):
        return served.http.post("/api/messages", json={"key": text, "text": f"@Files {text}", **more}).json()["session"]

    def act(name):
        return served.http.post(f"/api/sessions/{session}/actions/{name}", json={}).json()

    session = send("touch:begun await:never")
    until((home.workspace / "begun").exists)
    send("touch:unsent", session=session), act("stop")
    until(
        lambda: (
            home.events()[-1].get("stop") == "Interrupted" and "Running" not in served.http.get("/api/sessions").text
        )
    )
    send("touch:later", session=session)
    until(lambda: home.events()[-1].get("stop") == "Completed")
    assert act("withdraw") == {"draft": "@Files touch:unsent"} and not (home.workspace / "unsent").exists()
