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
        let parent = |state: usize| states[state].arrival.map(|(parent, _)| parent);
        let path: Vec<_> = std::iter::successors(goal, |&state| parent(state)).collect();
        let (mut is_on_path, mut depths) = (vec![false; states.len()], vec![None; states.len()]);
        path.iter()
            .rev()
            .enumerate()
            .take(MAX_DEPTH + 1)
            .for_each(|(depth, &state)| (is_on_path[state], depths[state]) = (true, Some(depth)));
        depths[0] = Some(0);
        let mut room = MAX_OTHERS;
        // Expanded states first: they are what the search spent its time on.
        for state in [true, false]
            .into_iter()
            .flat_map(|expanded| {
                (1..states.len())
                    .filter(move |&state| expanded || state < 10 * MAX_OTHERS)
                    .map(move |state| (state, expanded))
            })
            .filter(|&(state, expanded)| states[state].is_expanded == expanded)
            .map(|pair| pair.0)
        {
            if let Some(depth) = parent(state)
                .and_then(|parent| depths[parent])
                .filter(|&depth| room > 0 && depth < MAX_DEPTH && depths[state].is_none())
            {
                (depths[state], room) = (Some(depth + 1), room - 1);
            }
        }
        // Each hidden state is counted at its nearest drawn ancestor.
        let (mut owners, mut hidden, mut children) =
            (vec![None; states.len()], vec![0; states.len()], vec![Vec::new(); states.len().min(1)]);
        let drawn: Vec<_> = (0..states.len()).filter(|&state| depths[state].is_some()).collect();
        drawn.iter().enumerate().for_each(|(index, &state)| owners[state] = Some(index));
        children.resize(drawn.len(), Vec::new());
        for state in 1..states.len() {
            let chain: Vec<_> = std::iter::successors(Some(state), |&state| parent(state))
                .take_while(|&state| owners[state].is_none())
                .collect();
            let owner = chain.last().and_then(|&top| owners[parent(top)?]);
            chain.iter().for_each(|&state| owners[state] = owner);
            owner.into_iter().for_each(|owner| hidden[owner] += chain.len());
            parent(state)
                .and_then(|parent| owners[parent])
                .filter(|_| depths[state].is_some())
                .into_iter()
                .for_each(|index| children[index].push(state));
        }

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
        while let Some((state, above)) = open.pop() {
            let (Explored { arrival, cost, is_expanded }, index) =
                (&states[state], owners[state].unwrap_or(0));
            let action = arrival.map_or("start".to_owned(), |(_, operator)| {
                self.model.write_step(&analysis.task.action(operator)).to_string()
            });
            let more = if hidden[index] > 0 { format!(" +{}", hidden[index]) } else { String::new() };
            let label = format!(
                "g={}{more} {action}",
                number::format(&(&analysis.task.scale.unit * number::from_integer(*cost)))
            );
            let shape = if is_on_path[state] {
                Shape::Marked
            } else if *is_expanded {
                Shape::Action
            } else {
                Shape::Fact
            };
            let node = picture.node(depths[state].unwrap_or(0), row, &label, shape);
            above.into_iter().for_each(|above| {
                picture.edge(above, node, "", if is_on_path[state] { Stroke::Marked } else { Stroke::Plain })
            });
            children[index].sort_by_key(|&child| (is_on_path[child], std::cmp::Reverse(child)));
            open.extend(children[index].iter().map(|&child| (child, Some(node))));
            row += f64::from(u8::from(children[index].is_empty()));
        }
        Ok(picture)
    }
}
