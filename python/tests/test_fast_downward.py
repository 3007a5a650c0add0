"""The stand-in under Downward Lab's parsers, and the SAS output under Fast Downward's own search."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import planward
import pytest
from downward.parsers.anytime_search_parser import AnytimeSearchParser
from downward.parsers.exitcode_parser import ExitcodeParser
from downward.parsers.planner_parser import PlannerParser
from downward.parsers.single_search_parser import SingleSearchParser
from lab.tools import Properties
from support import ROOT, example

DOMAIN, PROBLEM = example("starter")
DOWNWARD = Path(importlib.util.find_spec("up_fast_downward").origin).parent / "downward/builds/release/bin/downward"


@pytest.fixture
def driver(tmp_path):
    subprocess.run([sys.executable, "-m", "planward", "stand-ins", tmp_path], check=True)

    def run(*arguments, parser=SingleSearchParser):
        command = [sys.executable, "fast-downward.py", *arguments]
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        (tmp_path / "run.log").write_text(ended.stdout)
        (tmp_path / "driver.log").write_text(
            f"node: here\nplanner wall-clock time: 1s\nplanner exit code: {ended.returncode}\n"
        )
        properties = Properties()
        for each in (ExitcodeParser, parser, PlannerParser):
            each().parse(tmp_path, properties)
        return {**properties, "stderr": ended.stderr}

    return run


@pytest.mark.parametrize(
    "arguments",
    [
        ["--alias", "seq-opt-lmcut", DOMAIN, PROBLEM],
        ["--validate", PROBLEM, "--search", "astar(lmcut())"],
        [DOMAIN, PROBLEM, "--evaluator", "h=ff()", "--search", "lazy_greedy([h], preferred=[h], cost_type=one)"],
    ],
)
def test_lab_reads_the_log(driver, tmp_path, arguments):
    found = driver("--overall-time-limit", "5m", "--overall-memory-limit", "3584M", *arguments)
    assert (found["error"], found["stderr"], found.get("unexplained_errors")) == ("success", "", None)
    assert found["cost"] == found["plan_length"] == planward.validate(DOMAIN, PROBLEM, tmp_path / "sas_plan").cost
    assert (found["planner_time_limit"], found["planner_memory_limit"]) == (300, 3584)
    assert {"expansions", "evaluated", "generated", "search_time", "total_time", "memory", "planner_time"} <= set(found)


def test_anytime_plans_are_numbered(driver, tmp_path):
    for stale in ("plan", *(f"plan.{number}" for number in range(1, 9))):
        (tmp_path / stale).write_text("old")
    found = driver("--plan-file", "plan", "--alias", "lama", DOMAIN, PROBLEM, parser=AnytimeSearchParser)
    costs = [planward.validate(DOMAIN, PROBLEM, path).cost for path in sorted(tmp_path.glob("plan*"))]
    assert costs == found["cost:all"] == sorted(set(costs), reverse=True) and costs[-1] == 8


def test_failures_have_fast_downwards_codes(driver, tmp_path):
    (tmp_path / "shut.pddl").write_text(PROBLEM.read_text().replace("(door hall store)", ""))
    assert driver("--alias", "lama-first", DOMAIN, "shut.pddl")["unsolvable"] == 1
    for search in ("astar(lmcut(), bound=5)", "astar(blind(), cost_type=one)", "sym_bd()"):
        assert driver(DOMAIN, PROBLEM, "--search", search)["planner_exit_code"] == 34
    assert driver("--alias", "llama", DOMAIN, PROBLEM)["planner_exit_code"] == 36
    assert driver("--alias", "lama", PROBLEM, DOMAIN)["planner_exit_code"] == 31


SWITCHES = """(define (domain switches) (:requirements :adl :derived-predicates :action-costs)
  (:predicates (on ?l) (wired ?a ?b) (dark) (done)) (:functions (total-cost) (price ?l))
  (:derived (dark) (not (exists (?l) (on ?l))))
  (:action flip :parameters (?a) :effect (and (increase (total-cost) (price ?a))
    (forall (?b) (and (when (and (wired ?a ?b) (on ?b)) (not (on ?b)))
                      (when (and (wired ?a ?b) (not (on ?b))) (on ?b))))))
  (:action leave :precondition (dark) :effect (and (done) (increase (total-cost) 4))))
(define (problem out) (:domain switches) (:objects a b c)
  (:init (on a) (wired a a) (wired a b) (wired b b) (wired b c) (wired c c)
    (= (price a) 2) (= (price b) 6) (= (price c) 10) (= (total-cost) 0))
  (:goal (done)) (:metric minimize (total-cost)))"""


@pytest.mark.parametrize(
    "task",
    [
        (DOMAIN, PROBLEM),
        example("hospital"),
        (ROOT / "examples/delivery/domain.pddl", "(define (problem void) (:domain delivery))"),
        (SWITCHES,),
    ],
)
def test_fast_downward_finds_the_same_cost_in_our_sas(task, tmp_path):
    problem = planward.Problem(*task)
    search = [DOWNWARD, "--search", "astar(blind())"]
    log = subprocess.run(search, input=problem.to_sas(), cwd=tmp_path, capture_output=True, text=True, check=True)
    cost = int(re.search(r"Plan cost: (\d+)", log.stdout)[1])
    assert cost == problem.solve(optimal=True).cost == problem.validate(tmp_path / "sas_plan").cost
