//! Ground tasks for the tests that look below the public API: their whole state spaces, and a family of random tasks
//! with symmetric and independent parts.

use std::collections::HashMap;

use planward::Budget;
use planward_classical::Analysis;
use planward_ground::normal::Normal;
use planward_ground::{Forward, Grounding, OperatorId, Task, ground};
use planward_model::Model;
use planward_search::{Cost, Space, Word};

pub fn analyse(model: &Model) -> Option<Analysis> {
    let budget = &mut Budget::default();
    match ground(&Normal::new(model, budget).unwrap(), usize::MAX, budget).unwrap() {
        Grounding::Task(task) => Some(Analysis::new(*task)),
        _ => None,
    }
}

/// The reachable states, the initial one first.
pub struct Graph {
    pub states: Vec<Vec<Word>>,
    pub edges: Vec<Vec<(OperatorId, usize)>>,
    /// The cost of a cheapest plan from each state.
    pub distances: Vec<Option<Cost>>,
}

impl Graph {
    pub fn new(task: &Task) -> Self {
        let (mut space, budget) = (Forward::new(task), &mut Budget::default());
        let (mut states, mut edges) = (vec![space.initial_state()], Vec::new());
        let mut index = HashMap::from([(states[0].clone(), 0)]);
        while let Some(state) = states.get(edges.len()).cloned() {
            let applicable: Vec<_> =
                task.operators().filter(|&operator| space.is_applicable(&state, operator)).collect();
            let edge = |operator| {
                let mut next = state.clone();
                space.apply(&mut next, operator, budget).unwrap();
                (
                    operator,
                    *index.entry(next.clone()).or_insert_with(|| (states.push(next), states.len() - 1).1),
                )
            };
            edges.push(applicable.into_iter().map(edge).collect::<Vec<_>>());
        }
        let mut distances: Vec<_> =
            states.iter().map(|state| space.is_goal(state, budget).unwrap().then_some(0)).collect();
        loop {
            let better = |state: usize| {
                edges[state]
                    .iter()
                    .filter_map(|&(operator, next)| Some(distances[next]? + task.costs[operator]))
                    .chain(distances[state])
                    .min()
            };
            let next: Vec<_> = (0..states.len()).map(better).collect();
            if std::mem::replace(&mut distances, next) == distances {
                return Self { states, edges, distances };
            }
        }
    }
}

/// Carriers with one hand move items over a random map, some roads one-way or free. Many items and carriers are alike.
pub fn courier(seed: u64) -> [String; 2] {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut cost = || ["0", "1", "1", "3"][random.usize(..4)];
    let domain = format!(
        "(define (domain courier) (:requirements :typing :action-costs) (:types place item carrier) (:functions (total-cost))
         (:predicates (road ?a ?b - place) (at ?c - carrier ?p - place) (lies ?i - item ?p - place) (holds ?c - carrier ?i - item) (free ?c - carrier) (sealed ?i - item))
         (:action go :parameters (?c - carrier ?a ?b - place) :precondition (and (at ?c ?a) (road ?a ?b)) :effect (and (not (at ?c ?a)) (at ?c ?b) (increase (total-cost) {})))
         (:action take :parameters (?c - carrier ?i - item ?p - place) :precondition (and (at ?c ?p) (lies ?i ?p) (free ?c))
           :effect (and (not (lies ?i ?p)) (not (free ?c)) (holds ?c ?i) (increase (total-cost) {})))
         (:action put :parameters (?c - carrier ?i - item ?p - place) :precondition (and (at ?c ?p) (holds ?c ?i))
           :effect (and (lies ?i ?p) (free ?c) (not (holds ?c ?i)) (increase (total-cost) {})))
         (:action seal :parameters (?i - item) :effect (and (sealed ?i) (increase (total-cost) {}))))",
        cost(), cost(), cost(), cost()
    );
    let (mut init, mut goal) = (String::new(), String::new());
    for (from, to) in (0..3).flat_map(|from| (0..3).map(move |to| (from, to))).filter(|(from, to)| from != to)
    {
        init += &if seed.is_multiple_of(3) || random.u8(..3) > 0 {
            format!("(road p{from} p{to})")
        } else {
            String::new()
        };
    }
    (0..random.usize(1..3))
        .for_each(|carrier| init += &format!("(at c{carrier} p{}) (free c{carrier})", random.usize(..3)));
    for item in 0..random.usize(1..4) {
        init += &format!("(lies i{item} p{})", random.usize(..3));
        goal += &format!("(lies i{item} p{})", random.usize(..4) / 3);
        goal += &if item == 0 && seed.is_multiple_of(2) { "(sealed i0)".to_owned() } else { String::new() };
    }
    let objects = "p0 p1 p2 - place c0 c1 - carrier i0 i1 i2 - item";
    [
        domain,
        format!(
            "(define (problem p) (:domain courier) (:objects {objects}) (:init {init}) (:goal (and {goal})) (:metric minimize (total-cost)))"
        ),
    ]
}

/// The ground forms of both families of random tasks, each with its text.
pub fn tasks(seeds: u64) -> impl Iterator<Item = (Analysis, String)> {
    let general = crate::oracle::cases(seeds).map(|case| (case.to_string(), case.model));
    let couriers = (0..seeds / 40).map(courier).map(|texts| (texts.join("\n"), crate::oracle::model(&texts)));
    general.chain(couriers).filter_map(|(text, model)| Some((analyse(&model)?, text)))
}
