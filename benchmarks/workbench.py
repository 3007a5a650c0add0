"""Times the workbench's page in a headless Chromium: from an edit to its picture, and the frames of scrolling."""

import argparse
import shutil
import statistics
import subprocess
import tempfile

from playwright.sync_api import Page, sync_playwright

DOMAIN = """(define (domain shop) (:requirements :typing :durative-actions :numeric-fluents :timed-initial-literals)
  (:types machine job) (:predicates (idle ?m - machine) (done ?j - job) (open)) (:functions (wear ?m - machine))
  (:durative-action work :parameters (?m - machine ?j - job) :duration (= ?duration 10)
    :condition (and (at start (idle ?m)) (at start (< (wear ?m) 100000)) (over all (open)))
    :effect (and (at start (not (idle ?m))) (at end (idle ?m)) (at end (done ?j)) (at end (increase (wear ?m) 1)))))"""
MACHINES = 10

# Both resolve to milliseconds. A frame has been drawn when the task after its callback runs.
EDIT = """async (to) => {
  const { edit, state } = await import("./bench.js");
  const start = performance.now();
  await edit("move", { id: state.selected, to, push: true });
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - start;
}"""
SCROLL = """async () => {
  const [timeline, frames] = [document.querySelector(".timeline"), []];
  for (let frame = 0, last = await new Promise(requestAnimationFrame); frame < 300; frame++) {
    timeline.scrollLeft += 40;
    const now = await new Promise(requestAnimationFrame);
    frames.push(now - last);
    last = now;
  }
  return frames;
}"""


def open_schedule(page: Page, url: str, size: int) -> None:
    machines, jobs = [f"m{number}" for number in range(MACHINES)], [f"j{number}" for number in range(size)]
    problem = f"""(define (problem day) (:domain shop) (:objects {" ".join(machines)} - machine {" ".join(jobs)} - job)
      (:init (open) (at {2 * size} (not (open))) {" ".join(f"(idle {own}) (= (wear {own}) 0)" for own in machines)})
      (:goal (and {" ".join(f"(done {job})" for job in jobs)})))"""
    plan = "".join(
        f"{12 * (place // MACHINES) + place % MACHINES / 4}: (work m{place % MACHINES} {job}) [10]\n"
        for place, job in enumerate(jobs)
    )
    files = [{"name": "domain.pddl", "text": DOMAIN}, {"name": "problem.pddl", "text": problem}]
    name = page.request.post(f"{url}api/benches", data={"files": files}).json()["name"]
    assert page.request.post(f"{url}api/benches/{name}/edits", data={"edit": "import", "plan": plan}).json()["valid"]
    page.goto(f"{url}#bench={name}&view=plan")
    page.get_by_role("option", name=f"(work m0 j{MACHINES})").click()


def report(what: str, times: list[float]) -> None:
    print(
        f"{what}: median {statistics.median(times):.1f} ms, 95% within {statistics.quantiles(times, n=20)[-1]:.1f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planward", default="target/release/planward")
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 5000])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        command = [arguments.planward, "serve", folder, "--port=0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                assert server.stdout
                url = server.stdout.readline().strip()
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                for size in arguments.sizes:
                    page, times = browser.new_page(viewport={"width": 1400, "height": 900}), []
                    open_schedule(page, url, size)
                    for turn in range(30):
                        page.locator(".legend.free", has_not_text="…").wait_for()
                        # In turn it pushes the rest of its lane, makes a violation, and comes back.
                        times.append(page.evaluate(EDIT, [15 + turn, 5, 12][turn % 3]))
                    report(f"{size} activities, an edit", times)
                    report(f"{size} activities, a frame of scrolling", page.evaluate(SCROLL))
                    page.close()
            finally:
                server.kill()


if __name__ == "__main__":
    main()
