//! The tree that a forward search explores. The path to the goal is always drawn; the rest, in order of discovery,
//! as far as there is room.

use planward_classical::{Explored, explore};
use planward_model::number;

use super::{Picture, Shape, Stroke};
use crate::members::forward_options;
use crate::{Budget, Error, Method, Options, Problem, Status};

const MAX_DEPTH: usize = 60;
const MAX_OTHERS: usize = 50;
/// The search is drawn as it stands after this many ticks, about a second.
const MAX_TICKS: u64 = 400_000_000;

impl Problem {
    /// The search tree of `bfs`, `astar` or `gbfs`, which is the default.
    pub fn search_tree(&self, options: &Options, budget: &mut Budget) -> Result<Picture, Error> {
        let method = options.implied_method().unwrap_or(Method::Greedy);
        let is_forward = matches!(method, Method::BreadthFirst | Method::AStar | Method::Greedy);
        let checked = options.check().and(
            is_forward
                .then_some(())
                .ok_or("only `bfs`, `astar` and `gbfs` have a search tree to draw".to_owned()),
        );
        checked.map_err(|message| Error::new(Status::UsageError, "usage", message))?;
        let analysis = self.ground(budget)?;
        if let Some(heuristic) = options.heuristics.iter().find(|heuristic| heuristic.needs_plain_task()) {
            self.plain(&analysis, &format!("heuristic `{}`", heuristic.name()), budget)?;
        }
        let (states, goal) = explore(&analysis, &forward_options(method, options), MAX_TICKS, budget)?;
        let drawn = select(&states, goal);
        let expanded = states.iter().filter(|state| state.is_expanded).count();
        let ending = if goal.is_some() { "Green: the plan" } else { "No plan so far" };
        let title = format!(
            "Search tree of {}: {} states, {expanded} expanded, {} drawn. {ending}. Blue: expanded. +N: states not drawn.",
            method.name(),
            states.len(),
            drawn.len()
        );
        let (mut picture, mut row) = (Picture { title, ..Picture::default() }, 0.0);
        let mut open = vec![(0, None)];
        while let Some((index, above)) = open.pop() {
            let Drawn { state, depth, is_on_path, hidden, children } = &drawn[index];
            let Explored { arrival, cost, is_expanded } = &states[*state];
            let action = arrival.map_or("start".to_owned(), |(_, operator)| {
                self.model.write_step(&analysis.task.action(operator)).to_string()
            });
            let more = if *hidden > 0 { format!(" +{hidden}") } else { String::new() };
            let label = format!(
                "g={}{more} {action}",
                number::format(&(&analysis.task.scale.unit * number::from_integer(*cost)))
            );
            let shape = if *is_on_path {
                Shape::Marked
            } else if *is_expanded {
                Shape::Action
            } else {
                Shape::Fact
            };
            let node = picture.node(*depth, row, &label, shape);
            above.into_iter().for_each(|above| {
                picture.edge(above, node, "", if *is_on_path { Stroke::Marked } else { Stroke::Plain })
            });
            open.extend(children.iter().rev().map(|&child| (child, Some(node))));
            row += f64::from(u8::from(children.is_empty()));
        }
        Ok(picture)
    }
}

#[derive(Default)]
struct Drawn {
    state: usize,
    depth: usize,
    is_on_path: bool,
    /// The states that are left out and have this as their nearest drawn ancestor.
    hidden: usize,
    children: Vec<usize>,
}

/// The states to draw, the root first: the path, then expanded states, which the search spent its time on, then others.
fn select(states: &[Explored], goal: Option<usize>) -> Vec<Drawn> {
    let parent = |state: usize| states[state].arrival.map(|(parent, _)| parent);
    let path: Vec<_> = std::iter::successors(goal, |&state| parent(state)).collect();
    let others = [true, false].into_iter().flat_map(|is_expanded| {
        (1..states.len()).filter(move |&state| states[state].is_expanded == is_expanded)
    });
    let mut drawn = vec![Drawn { is_on_path: goal.is_some(), ..Drawn::default() }];
    // For each state, the place in `drawn` of itself or its nearest drawn ancestor.
    let (mut owners, mut room) = (vec![None; states.len()], MAX_OTHERS);
    owners[0] = Some(0);
    for (state, is_on_path) in
        path.into_iter().rev().map(|state| (state, true)).chain(others.map(|state| (state, false)))
    {
        let above = parent(state)
            .and_then(|parent| owners[parent])
            .filter(|&above| owners[state].is_none() && drawn[above].depth < MAX_DEPTH);
        if let Some(above) = above.filter(|_| is_on_path || room > 0) {
            let place = drawn.len();
            drawn[above].children.push(place);
            drawn.push(Drawn { state, depth: drawn[above].depth + 1, is_on_path, ..Drawn::default() });
            (owners[state], room) = (Some(place), room - usize::from(!is_on_path));
        }
    }
    for state in 1..states.len() {
        let chain: Vec<_> = std::iter::successors(Some(state), |&state| parent(state))
            .take_while(|&state| owners[state].is_none())
            .collect();
        if let Some(owner) = chain.last().and_then(|&top| owners[parent(top)?]) {
            chain.iter().for_each(|&state| owners[state] = Some(owner));
            drawn[owner].hidden += chain.len();
        }
    }
    drawn
}
