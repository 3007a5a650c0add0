//! The planning graph, up to the level where the goals hold together. An action is drawn where it first appears.

use planward_ground::{FactId, Task};
use planward_heuristics::{Level, PlanningGraph, Support};
use planward_model::Model;

use super::{Picture, Shape, Stroke};
use crate::{Budget, Error, Problem};

const MAX_LEVELS: Level = 10;
const MAX_ROWS: usize = 30;

fn name(model: &Model, task: &Task, fact: FactId) -> String {
    let atom = |fact| task.atom(fact).map(|atom| model.show_atom(&atom));
    let others = task.facts(task.variable_of[fact]);
    atom(fact).unwrap_or_else(|| {
        format!(
            "not {}{}",
            others.clone().find_map(atom).unwrap_or_default(),
            if others.len() > 2 { " …" } else { "" }
        )
    })
}

/// Adds a column of `items`, each a support with its label and shape, and the mutexes among the first ones.
/// Returns those with their nodes.
fn column(
    picture: &mut Picture,
    heading: String,
    items: Vec<(Support, String, Shape)>,
    are_mutex: impl Fn(Support, Support) -> bool,
) -> Vec<(Support, usize)> {
    let (column, mut drawn) = (picture.headings.len(), Vec::<(Support, usize)>::new());
    picture.headings.push(heading);
    for (row, (item, label, shape)) in items.iter().take(MAX_ROWS).enumerate() {
        let node = picture.node(column, row as f64, label, *shape);
        drawn
            .iter()
            .filter(|(other, _)| are_mutex(*item, *other))
            .for_each(|&(_, other)| picture.edge(other, node, "", Stroke::Mutex));
        drawn.push((*item, node));
    }
    if items.len() > MAX_ROWS {
        picture.node(column, MAX_ROWS as f64, &format!("and {} more", items.len() - MAX_ROWS), Shape::Note);
    }
    drawn
}

impl Problem {
    /// The planning graph of the ground task, with its mutexes.
    pub fn planning_graph(&self, budget: &mut Budget) -> Result<Picture, Error> {
        let analysis = self.ground(budget)?;
        let plain = self.plain(&analysis, "the planning graph", budget)?;
        let (model, task) = (&self.model, &plain.task);
        let mut graph = PlanningGraph::new(task, plain.reachable_pairs(budget)?, budget)?;
        graph.start(&task.initial, budget)?;
        let ending = if graph.reach_goal(budget)? {
            "the goals hold together at"
        } else {
            "it levels off without the goals at"
        };
        let last = graph.top().min(MAX_LEVELS);
        let cut = if last < graph.top() { format!("; levels up to {last} are shown") } else { String::new() };
        let title = format!(
            "Planning graph: {ending} level {}{cut}. Red: mutexes. Green: goals. Actions are drawn where they first appear.",
            graph.top()
        );
        let mut picture = Picture { title, ..Picture::default() };
        let mut is_needed = vec![false; task.fact_count()];
        task.goal.iter().chain(task.preconditions.items()).for_each(|&fact| is_needed[fact] = true);
        let (mut previous, mut actions) = (Vec::new(), Vec::<(Support, usize)>::new());
        for level in 0..=last {
            let first = |fact: FactId| graph.level(fact, fact).filter(|&first| first <= level);
            let mut facts: Vec<_> = FactId::all(task.fact_count())
                .filter(|&fact| is_needed[fact] && first(fact).is_some())
                .collect();
            let is_crowded = facts.len() > MAX_ROWS;
            facts.sort_by_key(|&fact| {
                is_crowded.then(|| (task.goal.binary_search(&fact).is_err(), std::cmp::Reverse(first(fact))))
            });
            let item = |&fact: &FactId| {
                (
                    Support::Persist(fact),
                    name(model, task, fact),
                    if task.goal.contains(&fact) { Shape::Marked } else { Shape::Fact },
                )
            };
            let exclude = |left, right| !graph.admits(graph.parts(&left).0, graph.parts(&right).0, level);
            let facts =
                column(&mut picture, format!("level {level}"), facts.iter().map(item).collect(), exclude);
            for (from, stroke) in [(&previous, Stroke::Faint), (&actions, Stroke::Plain)] {
                connect(&mut picture, &graph, from, &facts, stroke);
            }
            if level < last {
                let new = task.operators().filter(|&operator| graph.operator_level(operator) == Some(level));
                let items = new.map(|operator| {
                    (
                        Support::Operator(operator),
                        model.write_step(&task.action(operator)).to_string(),
                        Shape::Action,
                    )
                });
                let items: Vec<_> = items.collect();
                let heading = if items.is_empty() { "no new action" } else { "new actions" };
                actions = column(&mut picture, heading.to_owned(), items, |left, right| {
                    graph.are_mutex(left, right, level)
                });
                connect(&mut picture, &graph, &facts, &actions, Stroke::Plain);
            }
            previous = facts;
        }
        Ok(picture)
    }
}

/// Joins what gives a fact to what needs it.
fn connect(
    picture: &mut Picture,
    graph: &PlanningGraph,
    from: &[(Support, usize)],
    to: &[(Support, usize)],
    stroke: Stroke,
) {
    for (giver, source) in from {
        let takers = to
            .iter()
            .filter(|(taker, _)| graph.parts(giver).1.iter().any(|fact| graph.parts(taker).0.contains(fact)));
        takers.for_each(|&(_, target)| picture.edge(*source, target, "", stroke));
    }
}
