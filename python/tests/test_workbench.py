"""The workbench in Python, and its page in a headless browser."""

import pickle
import re
import shutil

import planward
import pytest
from playwright.sync_api import expect, sync_playwright
from support import ENDLESS, example

expect.set_options(timeout=60_000)


def test_python_edits_repairs_and_rehearses():
    bench = planward.Workbench(planward.Problem(*example("hospital")))
    assert bench.solve(optimal=True).optimal
    first = bench.review().activities[0]
    assert bench.freedom(first)["alone"] == [[0, 0]]
    assert {flaw.code for flaw in bench.delete(first).flaws} == {"precondition"}
    assert [own["action"] for own in bench.repair().difference["added"]] == [first.action]
    assert not bench.request("(stocked children meals)", 3).valid
    assert bench.adopt(bench.why_not("(stocked children meals)")).valid
    assert pickle.loads(pickle.dumps(bench)).undo().planned["(stocked children meals)"] is False
    assert planward.validate(*example("hospital"), bench.export())
    assert bench.rehearse().finish()["summary"]["achieved"] == 1
    with pytest.raises(planward.InputError, match="lobby"):
        bench.insert("(move r1 loby hall)", 0)
    with pytest.raises(planward.UnsupportedError, match="policy"):
        planward.Workbench(planward.Problem(*example("lift"))).delete(1)


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    assert program, "these tests need Chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def server(serve):
    return serve(token="secret")


@pytest.fixture
def page(browser, server):
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda own: own.url.startswith((server.url, "blob:")) or errors.append(own.url))
        page.goto(server.page)
        yield page
        assert errors == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, view):
    page.get_by_role("link", name=view, exact=True).click()


def solve(page, example=None):
    if example:
        page.locator(".tile", has=page.get_by_text(example, exact=True)).click()
    press(page, "Solve")
    expect(page.locator(".notices")).to_contain_text("Solved")


def upload(page, **files):
    files = [{"name": f"{name}.pddl", "mimeType": "text/plain", "buffer": own.encode()} for name, own in files.items()]
    page.locator(".openings input[type=file]").set_input_files(files)


def test_the_rover_is_dragged_pinned_repaired_and_exported(page, server):
    solve(page, "rover")
    standing, bar = page.locator("#standing"), page.get_by_role("option", name="(observe camera scout ridge)")
    bar.click()
    expect(page.locator(".legend.free")).to_contain_text(re.compile(r"\d"))
    box = bar.bounding_box()
    page.mouse.move(box["x"] + 3, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + 19 * box["width"], box["y"] + 5, steps=5)
    page.mouse.up()
    expect(bar).to_have_class(re.compile("flawed"))
    expect(page.locator(".tip:visible")).to_contain_text("is broken")
    expect(standing).to_contain_text("violation")

    press(page, "Pin")
    press(page, "Repair")
    expect(page.locator(".notices")).to_contain_text("no plan can keep the pinned (observe camera scout ridge)")
    press(page, "Unpin")
    page.get_by_role("option", name="(drive scout lander ridge)").first.click()
    page.keyboard.press("p")
    expect(page.locator(".bar.pinned")).to_have_text("drive lander ridge")
    press(page, "Repair")
    expect(page.locator(".notices")).to_contain_text("Repaired: 1 moved")
    expect(standing).to_contain_text("Valid")

    press(page, "Undo")
    expect(standing).to_contain_text("violation")
    server.kill()
    server.start()
    page.reload()
    expect(bar).to_have_class(re.compile("flawed"))
    page.keyboard.press("Control+Shift+Z")
    expect(standing).to_contain_text("Valid")

    press(page, "Export…")
    with page.expect_download() as download:
        press(page, "Download the plan")
    assert planward.validate(*example("rover"), download.value.path().read_text())


def test_a_lift_fails_in_the_hospital(page):
    solve(page, "hospital")
    go(page, "Run")
    press(page, "Start")
    expect(page.get_by_role("option", name=re.compile(r"ride r\d main"))).to_be_visible()
    press(page, "Step")
    expect(page.locator(".bar.done")).to_have_count(1)
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")
    press(page, "Make (works main) false")
    expect(page.get_by_role("region", name="Events")).to_contain_text("(works main) has changed")
    expect(page.get_by_role("option", name=re.compile(r"ride r\d service"))).to_be_visible()
    page.reload()
    expect(page.locator(".bar.done")).to_have_count(1)
    page.get_by_label("A request comes in").fill("(stocked children meals)")
    press(page, "Ask")
    expect(page.get_by_role("region", name="Goals")).to_contain_text("children")
    press(page, "Run to the end")
    expect(page.get_by_role("region", name="Goals")).to_contain_text("No goal is open")
    expect(page.get_by_role("region", name="Facts")).to_contain_text("(stocked surgery medicine)")


def test_names_with_markup_stay_text(page):
    name, thing = "<img/src=x/onerror=window.hit=1>", "<b>&amp</b>"
    upload(
        page,
        **{
            "problem": f"(define (problem p) (:domain d) (:objects {thing} a) (:init (<i>)) (:goal (got {thing})))",
            "<svg>": f"""(define (domain d) (:predicates (got ?x) (<i>)) ; </textarea><img src=x>
                (:action {name} :parameters (?x) :precondition (<i>) :effect (and (got ?x) (not (<i>)))))""",
        },
    )
    solve(page)
    page.locator(".bar").click()
    expect(page.get_by_role("region", name="Step 1")).to_contain_text(f"({name} {thing})")
    go(page, "Requests")
    page.get_by_label("New request").fill("(got a)")
    press(page, "Add")
    press(page, "Why not?")
    expect(page.get_by_role("region", name="What would have to go?")).to_contain_text(f"goes(got {thing})")
    press(page, "Make this change")
    expect(page.get_by_role("row", name=thing)).to_contain_text("set aside")
    go(page, "Run")
    press(page, "Start")
    expect(page.get_by_role("region", name="Events")).to_contain_text(name)
    assert page.locator("main img, main i, main svg").count() == 0 and page.evaluate("window.hit") is None


def test_typing_is_checked_and_survives_a_server_that_is_away(page, server):
    page.locator(".tile", has_text="starter").click()
    editor, messages = page.get_by_role("textbox", name="problem.pddl"), page.get_by_role("region", name="Messages")
    text = editor.input_value()
    editor.fill(text.replace("(:init", "(:init (nonsense)"))
    expect(messages).to_contain_text("nonsense")
    expect(page.locator(".colours .error")).to_contain_text("nonsense")
    server.kill()
    editor.fill(text + "; more")
    expect(page.locator(".notices")).to_contain_text("cannot be reached")
    page.goto("about:blank")
    server.start()
    page.goto(server.page + "&bench=starter&view=model")
    expect(editor).to_have_value(text + "; more")
    expect(messages).not_to_contain_text("nonsense")
    editor.press("Control+s")
    expect(page.locator(".notices")).to_contain_text("Saved")
    assert (server.folder / "problem.pddl").read_text() == text + "; more"


def test_a_search_shows_its_progress_and_can_be_cancelled(page):
    upload(page, endless=ENDLESS)
    press(page, "Solve")
    expect(page.locator(".notices")).to_contain_text("expanded")
    press(page, "Cancel")
    expect(page.locator(".notices")).to_contain_text("Cancelled")

    page.get_by_role("link", name="planward").click()
    page.locator(".tile", has_text="surgery").click()
    page.get_by_label("How good a plan must be").select_option("anytime")
    press(page, "Solve")
    expect(page.locator(".notices")).to_contain_text("so far")
    expect(page.locator(".bar").first).to_be_visible()
    press(page, "Cancel")
    expect(page.locator(".notices")).to_contain_text("Solved")


@pytest.mark.parametrize(
    ("name", "region", "text"),
    [
        ("delivery", "Decomposition", " by "),
        ("lift", "Policy as a table", "if ("),
        ("tiger", "Policy as a table", "listen"),
    ],
)
def test_hierarchies_and_policies_are_shown(page, name, region, text):
    solve(page, name)
    expect(page.get_by_role("region", name=region)).to_contain_text(text)
    expect(page.locator("#standing")).to_contain_text("Valid")
