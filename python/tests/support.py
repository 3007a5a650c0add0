from pathlib import Path

ROOT = Path(__file__).parents[2]


def example(name):
    return ROOT / "examples" / name / "domain.pddl", ROOT / "examples" / name / "problem.pddl"


# Its states never run out, and its goal is never reached: x stays even.
ENDLESS = """(define (domain endless) (:requirements :numeric-fluents) (:functions (x))
  (:action up :effect (increase (x) 2)) (:action down :effect (decrease (x) 2)))
(define (problem odd) (:domain endless) (:init (= (x) 0)) (:goal (= (* (x) (x)) 9)))"""
