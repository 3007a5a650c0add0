//! The members that prove a plan cheapest when the user names no method.

mod astar;
mod automorphisms;
mod pruned;
mod stubborn;
pub(crate) mod symmetry;

use planward_search::{Cost, Member};

pub(crate) use astar::grown_once;
pub use astar::{Prunings, pruned_astar};

use crate::symbolic::{suits_symbolic, symbolic};
use crate::{Analysis, HeuristicName};

/// Members that each raise the lower bound. The heuristics are weighted by a fraction.
pub fn proving_members(whole: &Analysis, weight: (Cost, Cost)) -> Vec<Member<'_>> {
    let astar = |name, heuristic| {
        Member::new(name, move |budget| pruned_astar(whole, heuristic, Prunings::ALL, weight, budget))
    };
    let mut members = vec![
        astar("A* with abstractions", HeuristicName::Abstractions).share(12),
        astar("A* with LM-cut", HeuristicName::LandmarkCut).share(1),
    ];
    if suits_symbolic(&whole.task) {
        members.push(
            Member::new("symbolic search", move |budget| symbolic(whole, budget))
                .share(3)
                .after(2_000_000 + 50 * whole.size()),
        );
    }
    members
}
