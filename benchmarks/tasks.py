"""Generated inputs. Each function takes a size, and its files and its shortest solution grow in proportion to that."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

ROOMS = 8


@dataclass(frozen=True)
class Task:
    """The texts of a model and, where a feature needs one that no solver has shaped, of a plan."""

    domain: str
    problem: str | None = None
    plan: str | None = None
    ending: str = "pddl"


def each(pattern: str, count: int) -> str:
    """`pattern` once for each number `n`. It may also use `next`, and two different rooms `start` and `end`."""
    return "\n".join(
        pattern.format(n=n, next=n + 1, start=f"r{n % ROOMS}", end=f"r{(n + 1 + n // ROOMS % (ROOMS - 1)) % ROOMS}")
        for n in range(count)
    )


def model(requirements: str, domain: str, objects: str, init: str, goal: str, rest: str = "") -> Task:
    return Task(
        f"(define (domain d) (:requirements :typing {requirements})\n{domain})\n",
        f"(define (problem p) (:domain d)\n(:objects {objects})\n(:init {init})\n(:goal (and {goal}))\n{rest})\n",
    )


def doors(pairs: Iterable[tuple[int, int]]) -> str:
    return "\n".join(f"(door r{one} r{other}) (door r{other} r{one})" for one, other in pairs)


HALL = doors((one, other) for one in range(ROOMS) for other in range(one))
DELIVERY = """(:types room parcel hand)
(:predicates (robot-at ?r - room) (door ?a ?b - room) (at ?p - parcel ?r - room) (holds ?h - hand ?p - parcel)
  (free ?h - hand))
(:action move :parameters (?a ?b - room) :precondition (and (robot-at ?a) (door ?a ?b))
  :effect (and (not (robot-at ?a)) (robot-at ?b)))
(:action take :parameters (?h - hand ?p - parcel ?r - room) :precondition (and (robot-at ?r) (at ?p ?r) (free ?h))
  :effect (and (not (at ?p ?r)) (not (free ?h)) (holds ?h ?p)))
(:action drop :parameters (?h - hand ?p - parcel ?r - room) :precondition (and (robot-at ?r) (holds ?h ?p))
  :effect (and (not (holds ?h ?p)) (free ?h) (at ?p ?r)))"""
GOALS = "(at p{n} {end})"
TRIP = "(move r0 {start})\n(take left p{n} {start})\n(move {start} {end})\n(drop left p{n} {end})\n(move {end} r0)"


def things(parcels: int, rooms: int = ROOMS) -> str:
    return f"{each('r{n}', rooms)} - room {each('p{n}', parcels)} - parcel left right - hand"


def start(parcels: int) -> str:
    return f"(robot-at r0) (free left) (free right)\n{HALL}\n{each('(at p{n} {start})', parcels)}"


def delivery(parcels: int) -> Task:
    """A robot with two hands takes parcels from room to room."""
    plan = each(TRIP, parcels).replace("(move r0 r0)", "")
    return replace(model("", DELIVERY, things(parcels), start(parcels), each(GOALS, parcels)), plan=plan)


def corridor(rooms: int) -> Task:
    """One parcel goes down a corridor: the states stay few, so every method can list them."""
    init = f"(robot-at r0) (free left) (free right) (at p0 r0) {doors((n, n + 1) for n in range(rooms - 1))}"
    return model("", DELIVERY, things(1, rooms), init, f"(at p0 r{rooms - 1})")


def assembly(actions: int) -> Task:
    """A large domain: a line of stages, each with a predicate and an action of its own."""
    step = (
        "(:action work{n} :parameters (?p - part) :precondition (stage{n} ?p)\n"
        "  :effect (and (not (stage{n} ?p)) (stage{next} ?p)))"
    )
    domain = f"(:types part) (:predicates {each('(stage{n} ?p - part)', actions + 1)})\n{each(step, actions)}"
    return model("", domain, "a b - part", "(stage0 a) (stage0 b)", f"(stage{actions} a) (stage{actions} b)")


def misspelt(parcels: int) -> Task:
    """Every goal names an object that does not exist."""
    return model("", DELIVERY, things(parcels), start(parcels), each("(at pp{n} {end})", parcels))


def locked(parcels: int) -> Task:
    """One goal is in a room without a door."""
    goal = f"{each(GOALS, parcels - 1)} (at p{parcels - 1} r{ROOMS})"
    return model("", DELIVERY, things(parcels, ROOMS + 1), start(parcels), goal)


def torn(parcels: int) -> Task:
    """One parcel is wanted in two rooms."""
    return model("", DELIVERY, things(parcels), start(parcels), f"{each(GOALS, parcels)} (at p0 r2)")


def preferring(parcels: int) -> Task:
    """Each delivery is a soft goal."""
    metric = "(:metric minimize (* 10 (is-violated served)))"
    goals = each(f"(preference served {GOALS})", parcels)
    task = model(":preferences", DELIVERY, things(parcels), start(parcels), goals, metric)
    return replace(task, plan=delivery(parcels).plan)


def constrained(parcels: int) -> Task:
    """No parcel may return to where it was."""
    constraints = f"(:constraints (and {each('(at-most-once (at p{n} {start}))', parcels)}))"
    task = model(":constraints", DELIVERY, things(parcels), start(parcels), each(GOALS, parcels), constraints)
    return replace(task, plan=delivery(parcels).plan)


def hierarchical(parcels: int) -> Task:
    """Each delivery is a task."""
    methods = """(:task deliver :parameters (?p - parcel ?to - room)) (:task reach :parameters (?to - room))
(:method carry :parameters (?p - parcel ?h - hand ?from ?to - room) :task (deliver ?p ?to) :precondition (at ?p ?from)
  :ordered-subtasks (and (reach ?from) (take ?h ?p ?from) (reach ?to) (drop ?h ?p ?to)))
(:method stay :parameters (?to - room) :task (reach ?to) :precondition (robot-at ?to) :ordered-subtasks ())
(:method go :parameters (?from ?to - room) :task (reach ?to) :ordered-subtasks (move ?from ?to))"""
    network = f"(:htn :ordered-subtasks (and {each('(deliver p{n} {end})', parcels)}))"
    domain = f"{DELIVERY}\n{methods}"
    return model(":hierarchy :method-preconditions", domain, things(parcels), start(parcels), "", network)


def numeric(tanks: int) -> Task:
    """Tanks are filled from a cistern, which has to be refilled."""
    domain = """(:types tank) (:functions (level ?t - tank) (cistern))
(:action pump :parameters (?t - tank) :precondition (>= (cistern) 2)
  :effect (and (decrease (cistern) 2) (increase (level ?t) 2)))
(:action refill :precondition (< (cistern) 2) :effect (assign (cistern) 21))"""
    init = f"(= (cistern) 0) {each('(= (level t{n}) 0)', tanks)}"
    return model(":numeric-fluents", domain, f"{each('t{n}', tanks)} - tank", init, each("(>= (level t{n}) 5)", tanks))


def temporal(jobs: int) -> Task:
    """Four machines cut and then polish each job."""
    action = """(:durative-action {0} :parameters (?m - machine ?j - job) :duration (= ?duration {1})
  :condition (and (at start (idle ?m)) (at start ({2} ?j)))
  :effect (and (at start (not (idle ?m))) (at start (not ({2} ?j))) (at end (idle ?m)) (at end ({3} ?j))))"""
    domain = "(:types machine job) (:predicates (idle ?m - machine) (raw ?j - job) (rough ?j - job) (done ?j - job))"
    domain += action.format("cut", 3, "raw", "rough") + action.format("polish", 2, "rough", "done")
    objects = f"{each('m{n}', 4)} - machine {each('j{n}', jobs)} - job"
    init = f"{each('(idle m{n})', 4)} {each('(raw j{n})', jobs)}"
    return model(":durative-actions", domain, objects, init, each("(done j{n})", jobs))


def overdue(jobs: int) -> Task:
    """A chain of jobs that cannot end before its deadline."""
    domain = """(:types job) (:predicates (done ?j - job) (follows ?a ?b - job) (open))
(:durative-action work :parameters (?a ?b - job) :duration (= ?duration 2)
  :condition (and (at start (done ?a)) (at start (follows ?a ?b)) (over all (open))) :effect (at end (done ?b)))"""
    init = f"(open) (at {jobs} (not (open))) (done j0) {each('(follows j{n} j{next})', jobs)}"
    requirements = ":durative-actions :timed-initial-literals"
    return model(requirements, domain, f"{each('j{n}', jobs + 1)} - job", init, f"(done j{jobs})")


def slippery(places: int, requirements: str, choice: str, rest: str = "") -> Task:
    domain = f"""(:types place) (:predicates (at ?p - place) (next ?a ?b - place) (upright))
(:action walk :parameters (?a ?b - place) :precondition (and (at ?a) (next ?a ?b) (upright))
  :effect {choice.format("(and (not (at ?a)) (at ?b))", "(not (upright))")})
(:action stand-up :effect (upright))"""
    init = f"(upright) (at s0) {each('(next s{n} s{next}) (next s{next} s{n})', places)}"
    return model(requirements, domain, f"{each('s{n}', places + 1)} - place", init, f"(at s{places})", rest)


def nondeterministic(places: int) -> Task:
    """A walk on which each step may end in a fall."""
    return slippery(places, ":non-deterministic", "(oneof {} {})")


def probabilistic(places: int) -> Task:
    """The same walk, with probabilities."""
    return slippery(places, ":probabilistic-effects", "(probabilistic 0.8 {} 0.2 {})")


def search(boxes: int, requirements: str, actions: str) -> Task:
    domain = f"(:types box) (:predicates (in ?b - box) (found))\n{actions}"
    init = f"{each('(unknown (in b{n}))', boxes)} (oneof {each('(in b{n})', boxes)})"
    return model(requirements, domain, f"{each('b{n}', boxes)} - box", init, "(found)")


def conformant(boxes: int) -> Task:
    """A key is in one of the boxes, and nothing can be seen."""
    return search(boxes, ":conditional-effects", "(:action tip :parameters (?b - box) :effect (when (in ?b) (found)))")


def contingent(boxes: int) -> Task:
    """The same, but one must look before taking it."""
    actions = """(:action look :parameters (?b - box) :observe (in ?b))
(:action take :parameters (?b - box) :precondition (in ?b) :effect (found))"""
    return search(boxes, ":contingent", actions)


def ring(states: int) -> str:
    moves = (
        f"T: {action} : {n} : {(n + step) % states} 0.8\nT: {action} : {n} : {n} 0.2"
        for n in range(states)
        for action, step in (("left", -1), ("right", 1))
    )
    return "\n".join([*moves, *(f"R: * : {n} : * : * 1" for n in range(0, states, 10))]) + "\n"


def mdp(states: int) -> Task:
    """A ring in which every tenth state pays."""
    return Task(f"discount: 0.95\nvalues: reward\nstates: {states}\nactions: left right\n{ring(states)}", ending="mdp")


def pomdp(states: int) -> Task:
    """The same ring, where one only sees whether a state pays."""
    head = f"discount: 0.8\nvalues: reward\nstates: {states}\nactions: left right\nobservations: pays not\n"
    seen = "".join(f"O: * : {n} : {'not' if n % 10 else 'pays'} 1\n" for n in range(states))
    return Task(head + ring(states) + seen, ending="pomdp")
