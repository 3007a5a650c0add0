//! A policy as text for people.

use std::fmt::{self, Formatter};

use planward_model::{PlanNode, PolicyForm, PolicyRule};

use super::PolicySolution;

/// A deeper branch gets a label of its own, so that the text stays linear in the plan.
const MAX_INDENT: usize = 12;

/// The name at a place or, if there are no names, the place.
pub(crate) fn name(names: &[String], place: usize) -> String {
    names.get(place).cloned().unwrap_or_else(|| place.to_string())
}

/// What a rule asks for, as a list of literals and equations.
pub(crate) fn condition(rule: &PolicyRule, fluents: &[String]) -> String {
    let values = fluents
        .iter()
        .zip(&rule.values)
        .filter_map(|(fluent, value)| Some(format!("(= {fluent} {})", value.as_ref()?)));
    rule.condition.iter().cloned().chain(values).collect::<Vec<_>>().join(" ")
}

/// Nested `if` and `else`. A part that several branches share stands once, under a label.
fn graph(nodes: &[PlanNode], formatter: &mut Formatter) -> fmt::Result {
    let mut uses = vec![0; nodes.len()];
    nodes.iter().flat_map(PlanNode::successors).flatten().for_each(|next| uses[next] += 1);
    let (mut parts, mut part) = (indexmap::IndexSet::from([0]), 0);
    while let Some(&first) = parts.get_index(part).filter(|_| !nodes.is_empty()) {
        if part > 0 {
            writeln!(formatter, "\npart {part}:")?;
        }
        let mut open = vec![(Some(first), usize::from(part > 0), false)];
        while let Some((next, depth, is_else)) = open.pop() {
            let indent = "    ".repeat(depth);
            if is_else {
                writeln!(formatter, "{}else:", &indent[4..])?;
            }
            match next.map(|node| (node, &nodes[node])) {
                None => writeln!(formatter, "{indent}done")?,
                Some((node, _)) if node != first && (uses[node] > 1 || depth > MAX_INDENT) => {
                    writeln!(formatter, "{indent}go on with part {}", parts.insert_full(node).0)?
                }
                Some((_, PlanNode::Act { action, next })) => {
                    writeln!(formatter, "{indent}{action}")?;
                    open.extend(next.map(|next| (Some(next), depth, false)));
                }
                Some((_, PlanNode::Branch { atom, then, otherwise })) => {
                    writeln!(formatter, "{indent}if {atom}:")?;
                    open.extend([(*otherwise, depth + 1, true), (*then, depth + 1, false)]);
                }
            }
        }
        part += 1;
    }
    Ok(())
}

impl PolicySolution {
    /// The headings of a table, and then its rows. For a finite horizon they are those of the first step.
    pub fn table(&self) -> Box<dyn Iterator<Item = Vec<String>> + '_> {
        fn table<'a>(
            headings: &[&str],
            rows: impl Iterator<Item = Vec<String>> + 'a,
        ) -> Box<dyn Iterator<Item = Vec<String>> + 'a> {
            Box::new([headings.iter().map(ToString::to_string).collect()].into_iter().chain(rows))
        }
        let node = |node: &Option<usize>| node.map_or("done".to_owned(), |node| node.to_string());
        match &self.policy.form {
            PolicyForm::Rules { rules } => table(
                &["the first that holds", "action"],
                rules.iter().map(|rule| vec![condition(rule, &[]), rule.action.clone()]),
            ),
            PolicyForm::Table { fluents, rules, .. } => table(
                &["state", "action"],
                rules.iter().map(|rule| vec![condition(rule, fluents), rule.action.clone()]),
            ),
            PolicyForm::Graph { nodes } => table(
                &["node", "action or test", "next"],
                nodes.iter().enumerate().map(move |(place, own)| match own {
                    PlanNode::Act { action, next } => vec![place.to_string(), action.clone(), node(next)],
                    PlanNode::Branch { atom, then, otherwise } => {
                        vec![
                            place.to_string(),
                            format!("if {atom}"),
                            format!("{}, else {}", node(then), node(otherwise)),
                        ]
                    }
                }),
            ),
            PolicyForm::States { states, actions, choices, values } => table(
                &["state", "action", "value"],
                choices.first().into_iter().flatten().enumerate().map(|(state, &action)| {
                    let value = values.get(state).copied().flatten().map(|value| format!("{value:.6}"));
                    vec![name(states, state), name(actions, action as usize), value.unwrap_or_default()]
                }),
            ),
            PolicyForm::Controller { actions, observations, nodes } => table(
                &["node", "action", "next, by observation"],
                nodes.iter().enumerate().map(|(place, own)| {
                    let next = own
                        .next
                        .iter()
                        .enumerate()
                        .map(|(seen, next)| format!("{}: {next}", name(observations, seen)));
                    vec![
                        place.to_string(),
                        name(actions, own.action as usize),
                        next.collect::<Vec<_>>().join(", "),
                    ]
                }),
            ),
        }
    }
}

impl fmt::Display for PolicySolution {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        match &self.policy.form {
            PolicyForm::Rules { rules } => rules.iter().enumerate().try_for_each(|(place, rule)| {
                let test = if rule.condition.is_empty() { "true".to_owned() } else { condition(rule, &[]) };
                writeln!(formatter, "{}if {test}:\n    {}", if place > 0 { "else " } else { "" }, rule.action)
            }),
            PolicyForm::Table { fluents, rules, .. } => {
                let width = rules.iter().map(|rule| rule.action.chars().count()).max().unwrap_or(0).min(60);
                rules.iter().try_for_each(|rule| {
                    writeln!(formatter, "{:width$}  in  {}", rule.action, condition(rule, fluents))
                })
            }
            PolicyForm::Graph { nodes } => graph(nodes, formatter),
            PolicyForm::States { states, actions, choices, values } => {
                let widest = |names: &[String], least: usize| {
                    names.iter().map(|name| name.chars().count()).fold(least, usize::max).min(60)
                };
                let (left, middle) = (widest(states, 7), widest(actions, 6));
                writeln!(formatter, "{:left$}  {:middle$}  value", "state", "action")?;
                for (state, value) in values.iter().enumerate() {
                    let action = |stage: &Vec<u32>| name(actions, stage[state] as usize);
                    let (first, value) = (
                        choices.first().map(action).unwrap_or_default(),
                        value.map_or("not finite".to_owned(), |value| format!("{value:.6}")),
                    );
                    write!(formatter, "{:left$}  {first:middle$}  {value}", name(states, state))?;
                    for (pair, step) in
                        choices.windows(2).zip(2..).filter(|(pair, _)| pair[0][state] != pair[1][state])
                    {
                        write!(formatter, ", from step {step} {}", action(&pair[1]))?;
                    }
                    writeln!(formatter)?;
                }
                Ok(())
            }
            PolicyForm::Controller { actions, observations, nodes } => {
                nodes.iter().enumerate().try_for_each(|(place, node)| {
                    write!(formatter, "node {place}: {}", name(actions, node.action as usize))?;
                    let mut sorted = node.next.clone();
                    sorted.sort_unstable();
                    let usual = sorted.chunk_by(u32::eq).max_by_key(|run| run.len()).map_or(0, |run| run[0]);
                    let mut others = node.next.iter().enumerate().filter(|(_, next)| **next != usual);
                    others.try_for_each(|(seen, next)| {
                        write!(formatter, "; on {} node {next}", name(observations, seen))
                    })?;
                    writeln!(
                        formatter,
                        "; {} node {usual}",
                        if sorted.first() == sorted.last() { "then" } else { "else" }
                    )
                })
            }
        }
    }
}
