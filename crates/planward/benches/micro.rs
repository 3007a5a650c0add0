//! Times the inner loops on a generated task at two sizes: `cargo bench`.

use std::fmt::Write;
use std::hint::black_box;
use std::time::{Duration, Instant};

use planward::{Budget, Heuristic as Name, Source};
use planward_classical::Analysis;
use planward_ground::normal::Normal;
use planward_ground::{Forward, Grounding, ground};
use planward_heuristics::{Landmarks, MonotoneQueue, Pairs, Relaxation, Weights};
use planward_pddl::Need;
use planward_search::{Advice, Space, StateStore, Visit, Word};

const DOMAIN: &str = "(define (domain haulage) (:requirements :typing) (:types town van crate)
  (:predicates (road ?a ?b - town) (at ?v - van ?t - town) (lies ?c - crate ?t - town) (in ?c - crate ?v - van))
  (:action drive :parameters (?v - van ?a ?b - town) :precondition (and (at ?v ?a) (road ?a ?b))
    :effect (and (not (at ?v ?a)) (at ?v ?b)))
  (:action load :parameters (?c - crate ?v - van ?t - town) :precondition (and (at ?v ?t) (lies ?c ?t))
    :effect (and (not (lies ?c ?t)) (in ?c ?v)))
  (:action unload :parameters (?c - crate ?v - van ?t - town) :precondition (and (at ?v ?t) (in ?c ?v))
    :effect (and (not (in ?c ?v)) (lies ?c ?t))))";

const WALK: usize = 200;

/// A ring of towns with random short cuts, and as many crates.
fn problem(towns: usize) -> String {
    let (mut random, mut objects, mut init, mut goal) =
        (fastrand::Rng::with_seed(0), String::new(), String::new(), String::new());
    for n in 0..towns {
        let [cut, from, to] = [(); 3].map(|()| random.usize(..towns));
        _ = write!(objects, "t{n} - town c{n} - crate ");
        _ = write!(init, "(road t{n} t{}) (road t{n} t{cut}) (lies c{n} t{from}) ", (n + 1) % towns);
        _ = write!(goal, "(lies c{n} t{to}) ");
    }
    format!(
        "(define (problem p) (:domain haulage) (:objects {objects} v0 v1 v2 - van) (:init {init} (at v0 t0) (at v1 t1) (at v2 t2)) (:goal (and {goal})))"
    )
}

/// Prints the best time for one of the `items` that `work` handles.
fn time<T>(name: &str, items: usize, mut work: impl FnMut(&mut Budget) -> T) -> T {
    let (start, mut best) = (Instant::now(), Duration::MAX);
    loop {
        let round = Instant::now();
        let result = black_box(work(&mut Budget::default()));
        best = best.min(round.elapsed());
        if start.elapsed() > Duration::from_millis(200) {
            println!("  {name:<28}{:>14.3} µs", best.as_secs_f64() * 1e6 / items as f64);
            return result;
        }
    }
}

fn walk(space: &mut Forward, budget: &mut Budget) -> Vec<Vec<Word>> {
    let (mut random, mut state) = (fastrand::Rng::with_seed(0), space.initial_state());
    let mut next = |_| {
        let mut steps = Vec::new();
        space.steps(&state, &mut steps, budget).unwrap();
        space.apply(&mut state, steps[random.usize(..steps.len())], budget).unwrap();
        state.clone()
    };
    (0..WALK).map(&mut next).collect()
}

fn main() {
    for towns in [30, 100] {
        println!("{towns} towns and crates");
        let sources = [Source::new("domain", DOMAIN), Source::new("problem", problem(towns))];
        let model = time("read", 1, |budget| {
            planward_pddl::read(&sources.each_ref(), Need::Problem, budget).unwrap().model.unwrap()
        });
        let normal = Normal::new(&model, &mut Budget::default()).unwrap();
        let Grounding::Task(task) =
            time("ground, with invariants", 1, |budget| ground(&normal, usize::MAX, budget).unwrap())
        else {
            unreachable!()
        };
        let (analysis, budget) = (Analysis::new(*task), &mut Budget::default());
        let (task, mut space) = (&analysis.task, Forward::new(&analysis.task));
        println!("  ({} operators, {} facts)", task.operator_count(), task.fact_count());
        let graph = time("relaxation", 1, |budget| Relaxation::new(task, Weights::Unit, budget).unwrap());
        time("landmarks", 1, |budget| Landmarks::new(&mut space, &graph, budget).unwrap());
        time("h2, forwards", 1, |budget| Pairs::reachable(task, budget).unwrap());
        let (states, mut steps) = (walk(&mut space, budget), Vec::new());
        time("successors of a state", WALK, |budget| {
            steps.clear();
            states.iter().for_each(|state| space.steps(state, &mut steps, budget).unwrap());
        });
        time("hash and store a state", WALK * 1000, |budget| {
            let (mut store, mut state) = (StateStore::new(space.width()), states[0].clone());
            for number in 0..WALK * 1000 {
                state[0] = number as Word;
                store.insert(&state, budget).unwrap();
            }
        });
        time("queue an item", 100_000, |_| {
            let mut queue = MonotoneQueue::default();
            (0..100_000).for_each(|item| queue.push(item % 97, item));
            std::iter::from_fn(|| queue.pop()).count()
        });
        for name in [Name::RelaxedPlan, Name::Max, Name::Landmarks, Name::LandmarkCut, Name::Abstractions] {
            let mut heuristic = name.build(&analysis, budget).unwrap();
            time(&format!("evaluate {}", name.name()), WALK, |budget| {
                states
                    .iter()
                    .map(|state| {
                        heuristic
                            .evaluate(&mut space, &Visit::root(state), &mut Advice::default(), budget)
                            .unwrap()
                    })
                    .max()
            });
        }
    }
}
