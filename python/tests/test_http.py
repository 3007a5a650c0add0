"""`planward serve` for programs: its guards, its files, its jobs and the protocols of planning.domains."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import planward
import psutil
from support import ENDLESS, ROOT, example


def texts(name):
    return dict(zip(["domain", "problem"], (path.read_text() for path in example(name)), strict=True))


def test_only_its_own_page_and_allowed_origins_get_in(serve):
    editor = "https://editor.example"
    server = serve("--allow-origin", editor)
    assert server.call("/api/benches", origin=server.url)[0] == 200
    assert "default-src 'self'" in server.headers["content-security-policy"]
    for headers in [{"host": "rebound.example"}, {"origin": "https://other.example"}, {"origin": "null"}]:
        assert server.call("/api/check", texts("starter"), **headers)[0] == 403
    assert server.call("/api/benches", origin=editor)[0] == 403
    assert server.call("/package/planward/solve", method="OPTIONS", origin=editor)[0] == 204
    assert server.ok("/api/check", texts("starter"), origin=editor)["status"] == "valid"
    assert server.headers["access-control-allow-origin"] == editor
    assert server.call("/api/check", texts("starter"), content_type="text/plain")[0] == 415
    assert server.call("/api/check", {"domain": " " * (16 << 20)})[0] == 413


def test_a_token_is_needed_if_there_is_one(serve):
    server = serve(token="a secret")
    assert server.page.endswith("#token=a%20secret")
    assert server.call("/package")[0] == server.call("/package", authorization="Bearer a")[0] == 401
    assert "planward" in server.ok("/package", authorization="Bearer a secret")
    assert "#token=" in serve("--address", "0.0.0.0").page


def test_files_stay_in_the_folder_and_are_never_overwritten(serve, tmp_path):
    server = serve()
    for path in example("starter"):
        shutil.copy(path, server.folder)
    shutil.copy(example("rover")[0], tmp_path / "outside.pddl")
    (server.folder / "link.pddl").symlink_to(tmp_path / "outside.pddl")
    (server.folder / "up").symlink_to(tmp_path)
    assert server.ok("/api/benches")["files"] == ["domain.pddl", "problem.pddl"]
    bench = "/api/benches/" + server.ok("/api/benches", {"paths": ["domain.pddl", "problem.pddl"]})["name"]
    for path in ["../outside.pddl", str(tmp_path / "outside.pddl"), "link.pddl", "up/outside.pddl", "a.sh", ".a.pddl"]:
        assert server.call("/api/benches", {"paths": [path]})[0] == 403
        assert server.call(f"{bench}/save", {"path": path, "file": 0})[0] == 403

    files = server.ok(bench)["files"]
    files[1]["text"] += "; mine\n"
    assert server.ok(f"{bench}/files", {"revision": 0, "files": files}, "PUT")["saved"] == [True, False]
    assert server.call(f"{bench}/files", {"revision": 0, "files": files[:1]}, "PUT")[0] == 409
    problem = server.folder / "problem.pddl"
    server.ok(f"{bench}/save", {"path": "problem.pddl", "file": 1})
    assert problem.read_text().endswith("; mine\n")
    problem.write_text("theirs")
    assert server.call(f"{bench}/save", {"path": "problem.pddl", "file": 1})[0] == 409
    assert problem.read_text() == "theirs"
    assert serve().call(bench)[0] == 409


def test_a_bench_of_format_1_opens_and_a_newer_one_is_left_alone(serve):
    server, stored = serve(), (ROOT / "crates/planward/tests/stored/bench-1.json").read_text()
    for name, text in [("old", stored), ("new", json.dumps({**json.loads(stored), "format": 2}))]:
        (server.folder / ".planward" / name).mkdir(parents=True)
        (server.folder / ".planward" / name / "bench.json").write_text(text)
    assert server.ok("/api/benches/old/archive") == {key: json.loads(stored)[key] for key in ["files", "workbench"]}
    assert server.ok("/api/benches/old/review")["valid"]
    assert "newer planward" in server.call("/api/benches/new")[1]["error"]


def test_a_job_can_be_cancelled_and_has_limits(serve):
    server = serve("--time-limit=4", "--jobs=1", "--queue=1")
    benches = [server.ok("/api/benches", {"files": [{"name": "e.pddl", "text": ENDLESS}]})["name"] for _ in range(3)]
    (_, first), (_, second), full = (server.call(f"/api/benches/{name}/jobs", {"task": "solve"}) for name in benches)
    assert full[0] == 503 and server.headers["retry-after"]
    while not server.ok(f"/api/jobs/{first['id']}")["progress"]:
        time.sleep(0.01)
    server.ok(f"/api/jobs/{first['id']}", method="DELETE")
    assert server.wait(first)["answer"]["reason"] == "interrupted"
    assert server.wait(second)["answer"]["reason"] == "time-limit"


def test_an_edit_during_a_search_stands_and_a_killed_search_leaves_its_plan(serve):
    server = serve()
    bench = "/api/benches/" + server.ok("/api/benches", {"example": "rover"})["name"]
    job = server.ok(f"{bench}/jobs", {"task": "solve", "options": {"anytime": True}})
    while not server.ok(f"/api/jobs/{job['id']}")["plans"]:
        time.sleep(0.01)
    server.ok(f"{bench}/edits", {"edit": "insert", "action": "(charge scout)", "at": 40})
    psutil.Process(server.process.pid).children()[0].kill()
    name = server.wait(job)["answer"]["snapshot"]
    assert [own["action"] for own in server.ok(f"{bench}/review")["activities"]] == ["(charge scout)"]
    assert server.ok(f"{bench}/edits", {"edit": "restore", "name": name})["valid"]


def test_fifty_clients_get_answers_although_a_solver_is_killed(serve):
    server = serve("--queue=40")
    with ThreadPoolExecutor(51) as pool:
        endless = pool.submit(server.call, "/api/solve", {"domain": ENDLESS, "problem": ENDLESS})
        while not (children := psutil.Process(server.process.pid).children()):
            time.sleep(0.01)
        calls = [pool.submit(server.call, "/api/solve", texts("hospital")) for _ in range(50)]
        calls[0].result()
        children[0].kill()
        status, answer = endless.result()
        assert status == 500 and "gave no answer" in answer["error"]
        answers = [call.result() for call in calls]
    plans = [answer["plan"] for status, answer in answers if status == 200]
    assert len(plans) >= 43 and all(planward.validate(*example("hospital"), "\n".join(plan)) for plan in plans)
    assert all(status == 200 or (status == 503 and "queue is full" in answer["error"]) for status, answer in answers)
    assert server.ok("/api/solve", texts("starter"))["status"] == "solved"


def test_the_protocols_of_planning_domains(serve):
    server = serve()

    def solve(package, model):
        path = server.ok(f"/package/{package}/solve", {**model, "plan": ""})["result"]
        while (answer := server.ok(path))["status"] == "PENDING":
            time.sleep(0.01)
        return answer["result"], server.ok(path, {"adaptor": "planning_editor_adaptor"})

    for name, manifest in server.ok("/package").items():
        assert [own["name"] for own in manifest["endpoint"]["services"]["solve"]["args"]] == ["domain", "problem"]
        result, adapted = solve(manifest["package_name"], texts("hospital"))
        assert planward.validate(*example("hospital"), result["output"]["plan"]) and not result["stderr"], name
        assert adapted["plans"][0]["result"]["plan"] == result["output"]["plan"].splitlines()[:-1]
    result, adapted = solve("planward", {**texts("hospital"), "problem": "(define <img>)"})
    assert result["output"] == {} and "<img>" in result["stderr"]
    assert adapted["status"] == "error" and "<" not in adapted["result"]["error"]
    steps = server.ok("/solve", texts("rover"))["result"]["plan"]
    assert planward.validate(*example("rover"), "\n".join("{time}: {name} [{duration}]".format(**own) for own in steps))
