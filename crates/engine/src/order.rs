//! Any sequential plan as a partial order with causal links (Kambhampati and Kedar, 1994), and as one script for each
//! agent.
//!
//! A step depends on the atoms that the interpreter reads for it, the conditions of its effects and the basis of
//! derived atoms included. Each is linked to the earliest step that can supply it, and every step that would undo it
//! keeps its side of the link.

use std::fmt;

use fixedbitset::FixedBitSet;
use planward_model::{GroundAtom, Model, PartialOrder, suggest};
use planward_validate::Footprint;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Budget, Error, Problem, Status, Step};

/// The order takes a bit for each pair of steps.
pub(crate) const MAX_STEPS: usize = 50_000;

/// One step makes a condition true for another. Steps count from one; zero is the start, and one past the last step
/// is the goal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Link {
    /// The step that supplies the condition.
    pub from: usize,
    /// The step that depends on it.
    pub to: usize,
    /// An atom, or a negated one.
    pub condition: String,
}

/// One step of a [`Script`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ScriptStep {
    /// The step's number.
    pub step: usize,
    /// Steps of other agents that must be finished first.
    pub waits_for: Vec<usize>,
}

/// What one agent does. A step that names several agents is in the script of each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Script {
    /// The agent. The steps that name none have a script without one.
    pub agent: Option<String>,
    /// Its steps, in order.
    pub steps: Vec<ScriptStep>,
}

/// A plan whose every linearisation the validator has accepted. It displays as a plan file with comments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PartialPlan {
    /// The steps, numbered from one, in an order that works.
    pub steps: Vec<String>,
    /// Pairs of an earlier and a later step. None follows from the others.
    pub orderings: Vec<(usize, usize)>,
    /// Why each step is needed.
    #[serde(skip_deserializing)]
    pub links: Vec<Link>,
    /// The agents' scripts, if they were asked for.
    #[serde(skip_deserializing, skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<Script>,
}

impl Problem {
    /// Keeps only the orderings of a valid `plan` that it needs. With the type of the `agents`, each of them also
    /// keeps the order of its own steps, and gets a script.
    pub fn deorder(
        &self,
        plan: &[Step],
        agents: Option<&str>,
        budget: &mut Budget,
    ) -> Result<PartialPlan, Error> {
        self.require_sequences("a partial order")?;
        if plan.len() > MAX_STEPS {
            return Err(Error::new(
                Status::Unsupported,
                "unsupported",
                format!("a partial order can have at most {MAX_STEPS} steps"),
            ));
        }
        let crews = agents
            .map(|kind| self.agents(kind).map(|agents| crews(agents, plan)))
            .transpose()?
            .unwrap_or_default();
        let traced = planward_validate::trace(&self.model, plan, &|place| place + 1, budget)?;
        let (_, footprints) = traced
            .map_err(|flaw| Error::new(Status::InputError, flaw.diagnostic.code, flaw.diagnostic.message))?;
        budget.reserve(plan.len() * plan.len() / 4)?;
        let (mut earlier, links) = constraints(&self.model, &footprints, budget)?;
        for (_, steps) in crews.iter().filter(|(agent, _)| agent.is_some()) {
            steps.windows(2).for_each(|pair| earlier[pair[1]].insert(pair[0]));
        }
        let order = PartialOrder { steps: plan.to_vec(), orderings: reduce(earlier, budget)? };
        if let Err(flaw) = planward_validate::validate_partial_order(&self.model, &order, budget)? {
            return Err(Error::internal(&flaw.diagnostic.message));
        }
        let script = |(agent, steps): (Option<String>, Vec<usize>)| {
            let waits = |step: usize| {
                let before = order.orderings[order.orderings.partition_point(|pair| pair.1 < step)..]
                    .iter()
                    .take_while(|pair| pair.1 == step);
                before
                    .filter(|pair| agent.is_none() || steps.binary_search(&pair.0).is_err())
                    .map(|pair| pair.0 + 1)
                    .collect()
            };
            Script {
                steps: steps
                    .iter()
                    .map(|&step| ScriptStep { step: step + 1, waits_for: waits(step) })
                    .collect(),
                agent,
            }
        };
        Ok(PartialPlan {
            steps: plan.iter().map(Step::to_string).collect(),
            orderings: order.orderings.iter().map(|(earlier, later)| (earlier + 1, later + 1)).collect(),
            links,
            agents: crews.into_iter().map(script).collect(),
        })
    }

    /// The names, in lower case, of the objects of a type.
    pub fn agents(&self, kind: &str) -> Result<Vec<String>, Error> {
        let Model { types, objects, .. } = &self.model;
        let Some(found) = types.iter().find(|other| other.name.eq_ignore_ascii_case(kind)) else {
            let help = suggest(kind, types.iter().map(|kind| kind.name.as_str()))
                .map(|help| format!("; {help}"))
                .unwrap_or_default();
            return Err(Error::new(
                Status::UsageError,
                "usage",
                format!("the domain has no type `{kind}` for the agents{help}"),
            ));
        };
        Ok(found.objects.iter().map(|&object| objects[object].name.to_ascii_lowercase()).collect())
    }
}

/// Each agent that has steps with their places, then the steps that name no agent.
fn crews(agents: Vec<String>, plan: &[Step]) -> Vec<(Option<String>, Vec<usize>)> {
    let index: FxHashMap<_, _> = agents.iter().zip(0..).collect();
    let mut places = vec![Vec::new(); agents.len() + 1];
    for (place, step) in plan.iter().enumerate() {
        let named: Vec<usize> =
            step.arguments.iter().filter_map(|argument| index.get(argument).copied()).collect();
        named
            .iter()
            .chain(named.is_empty().then_some(&agents.len()))
            .for_each(|&agent| places[agent].push(place));
    }
    places.iter_mut().for_each(Vec::dedup);
    agents
        .iter()
        .cloned()
        .map(Some)
        .chain([None])
        .zip(places)
        .filter(|(_, places)| !places.is_empty())
        .collect()
}

/// The steps so far that have read and written one value of an atom.
#[derive(Default)]
struct History {
    readers: FixedBitSet,
    writers: FixedBitSet,
}

/// For each step, those that must come before it; and the links. The last footprint is the goal's.
pub(crate) fn constraints(
    model: &Model,
    footprints: &[Footprint],
    budget: &mut Budget,
) -> Result<(Vec<FixedBitSet>, Vec<Link>), Error> {
    let mut earlier: Vec<_> = (0..footprints.len()).map(FixedBitSet::with_capacity).collect();
    let (mut links, mut histories) = (Vec::new(), FxHashMap::<&GroundAtom, [History; 2]>::default());
    // For each atom that has changed, the step that gave it its present value, and the value.
    let mut producers: FxHashMap<&GroundAtom, (usize, bool)> = FxHashMap::default();
    let initial = planward_validate::Interpreter::new(model).initial_state();
    for (step, footprint) in footprints.iter().enumerate() {
        budget.tick((20 + step / 64) * (footprint.reads.len() + footprint.writes.len()))?;
        for (atom, value) in &footprint.reads {
            let history = histories.entry(atom).or_default();
            history[usize::from(*value)].readers.grow_and_insert(step);
            let producer = producers.get(atom).map(|producer| producer.0);
            if let Some(producer) = producer {
                earlier[step].insert(producer);
                earlier[producer].union_with(&history[usize::from(!*value)].writers);
            }
            let condition =
                if *value { model.show_atom(atom) } else { format!("(not {})", model.show_atom(atom)) };
            links.push(Link {
                from: producer.map_or(0, |producer| producer + 1),
                to: step + 1,
                condition: condition.to_ascii_lowercase(),
            });
        }
        for (atom, value) in &footprint.writes {
            let history = histories.entry(atom).or_default();
            earlier[step].union_with(&history[usize::from(!*value)].readers);
            earlier[step].remove_range(step..);
            history[usize::from(*value)].writers.grow_and_insert(step);
            if producers.get(atom).map_or(initial.atoms.contains(atom), |producer| producer.1) != *value {
                producers.insert(atom, (step, *value));
            }
        }
    }
    planward_validate::fluent_orderings(footprints, budget, &mut |first, later, _| {
        earlier[later].insert(first)
    })?;
    earlier.pop();
    Ok((earlier, links))
}

/// The transitive reduction, sorted by the later step.
pub(crate) fn reduce(
    mut earlier: Vec<FixedBitSet>,
    budget: &mut Budget,
) -> Result<Vec<(usize, usize)>, Error> {
    let mut orderings = Vec::new();
    for step in 0..earlier.len() {
        let (mut implied, first) = (FixedBitSet::with_capacity(step), orderings.len());
        for other in earlier[step].ones().rev() {
            budget.tick(1)?;
            if !implied.put(other) {
                budget.tick(step / 64)?;
                implied.union_with(&earlier[other]);
                orderings.push((other, step));
            }
        }
        orderings[first..].reverse();
        earlier[step] = implied;
    }
    Ok(orderings)
}

impl fmt::Display for PartialPlan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut is_written = vec![false; self.steps.len() + 1];
        let mut line = |formatter: &mut fmt::Formatter<'_>, step: usize, word: &str, others: &[usize]| {
            // A joint step is a comment the second time, so that the whole stays a plan file.
            let joins = if std::mem::replace(&mut is_written[step], true) { "; joins " } else { "" };
            let others: Vec<_> = others.iter().map(usize::to_string).collect();
            let note =
                if others.is_empty() { String::new() } else { format!("  ; {word} {}", others.join(", ")) };
            writeln!(formatter, "{joins}{step}: {}{note}", self.steps[step - 1])
        };
        if self.agents.is_empty() {
            let mut before = vec![Vec::new(); self.steps.len() + 1];
            self.orderings.iter().for_each(|&(earlier, later)| before[later].push(earlier));
            (1..before.len()).try_for_each(|step| line(formatter, step, "after", &before[step]))?;
        }
        for script in &self.agents {
            writeln!(formatter, "; {}", script.agent.as_deref().unwrap_or("no agent"))?;
            script
                .steps
                .iter()
                .try_for_each(|step| line(formatter, step.step, "waits for", &step.waits_for))?;
        }
        Ok(())
    }
}
