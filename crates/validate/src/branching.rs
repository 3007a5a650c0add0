//! Checks conformant and contingent plans for all initial states and outcomes at once.
//!
//! The plan's graph is run once, in order, on a circuit whose inputs are the open atoms and the outcomes. Where paths
//! meet, their states are merged under the conditions of getting there. The SAT solver then looks for inputs that lead
//! to a step that cannot be taken, or to an end without the goal.

use planward_base::{Budget, Jagged, Stop};
use planward_model::{Choice, Doubt, GroundAction, GroundAtom, Model, Number, PlanNode, number};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::chain::sorted_components;
use crate::circuit::{Builder, Circuit, Signal, TRUE, Wiring};
use crate::policy::flaw;
use crate::{Failure, Flaw, Interpreter, State};

/// The atoms whose signals are not their initial ones.
type Changes = FxHashMap<GroundAtom, Signal>;

#[derive(Default)]
struct Worlds {
    initial: FxHashMap<GroundAtom, Signal>,
    changes: Changes,
    /// The choices of the present step: when each is made, and its outcomes.
    choices: Vec<(Signal, Vec<Signal>)>,
}

impl Worlds {
    fn signal(&self, changes: &Changes, atom: &GroundAtom) -> Signal {
        changes.get(atom).or_else(|| self.initial.get(atom)).copied().unwrap_or(-TRUE)
    }

    fn set(&mut self, atom: GroundAtom, signal: Signal) {
        _ = if self.initial.get(&atom).copied().unwrap_or(-TRUE) == signal {
            self.changes.remove(&atom)
        } else {
            self.changes.insert(atom, signal)
        };
    }
}

impl Wiring for Worlds {
    fn atom(&mut self, _: &mut Circuit, atom: &GroundAtom) -> Signal {
        self.signal(&self.changes, atom)
    }

    fn choose(&mut self, circuit: &mut Circuit, choice: &Choice, guard: Signal) -> Vec<Signal> {
        let outcomes: Vec<_> = choice.outcomes.iter().map(|_| circuit.input()).collect();
        circuit.require_one(&outcomes);
        self.choices.push((guard, outcomes.clone()));
        outcomes
    }
}

/// The initial states of a model that leaves some atoms open.
pub struct InitialStates<'a> {
    model: &'a Model,
    circuit: Circuit,
    worlds: Worlds,
    open: Vec<GroundAtom>,
}

/// A step that the plan has, with when it is reached and its choices.
type Visited = (Signal, GroundAction, Vec<(Signal, Vec<Signal>)>);

/// Why a branching plan fails.
pub struct Counterexample {
    /// The failure, with the run that leads to it.
    pub flaw: Flaw,
    /// The open atoms that are true at the start of that run.
    pub atoms: Vec<GroundAtom>,
}

impl<'a> InitialStates<'a> {
    /// Encodes what the model says of them.
    pub fn new(model: &'a Model, budget: &mut Budget) -> Result<Self, Stop> {
        let (mut circuit, open) = (Circuit::default(), model.open_atoms());
        let initial = model
            .init
            .iter()
            .map(|atom| (atom.clone(), TRUE))
            .chain(open.iter().map(|atom| (atom.clone(), circuit.input())))
            .collect();
        let mut worlds = Worlds { initial, ..Worlds::default() };
        for doubt in &model.doubts {
            let mut builder = Builder::new(model, &mut circuit, &mut worlds, budget);
            let parts = doubt
                .parts()
                .iter()
                .map(|part| builder.condition(part, true))
                .collect::<Result<Vec<_>, _>>()?;
            match doubt {
                Doubt::Holds(_) => circuit.require(parts[0]),
                Doubt::OneOf(_) => circuit.require_one(&parts),
            }
        }
        Ok(Self { model, circuit, worlds, open })
    }

    fn true_atoms(&self) -> Vec<GroundAtom> {
        self.open.iter().filter(|atom| self.circuit.value(self.worlds.initial[atom])).cloned().collect()
    }

    fn state(&self) -> State {
        let mut state = Interpreter::new(self.model).initial_state();
        state.atoms.extend(self.true_atoms());
        state
    }

    /// One of them, unless there is none. Open atoms are settled in a random order, so all can come, but not equally often.
    pub fn sample(&mut self, random: &mut fastrand::Rng, budget: &mut Budget) -> Result<Option<State>, Stop> {
        let (mut signals, mut settled): (Vec<_>, _) =
            (self.open.iter().map(|atom| self.worlds.initial[atom]).collect(), Vec::new());
        random.shuffle(&mut signals);
        for signal in signals.into_iter().map(|signal| if random.bool() { signal } else { -signal }) {
            settled.push(signal);
            if !self.circuit.is_possible(&settled, budget)? {
                settled.pop();
            }
        }
        Ok(self.circuit.is_possible(&settled, budget)?.then(|| self.state()))
    }

    /// Whether there is one.
    pub fn exist(&mut self, budget: &mut Budget) -> Result<bool, Stop> {
        self.circuit.is_possible(&[], budget)
    }

    /// All of them, unless there are more than `most`.
    pub fn list(mut self, most: usize, budget: &mut Budget) -> Result<Vec<State>, Stop> {
        let mut states = Vec::new();
        while self.exist(budget)? {
            states.push(self.state());
            let same: Vec<_> = self
                .open
                .iter()
                .map(|atom| self.worlds.initial[atom])
                .map(|signal| if self.circuit.value(signal) { signal } else { -signal })
                .collect();
            let same = self.circuit.and(same);
            self.circuit.require(-same);
            if states.len() > most {
                return Err(Stop::Memory);
            }
        }
        Ok(states)
    }

    /// The cost of the plan's dearest path, or why it fails. An empty graph is the empty plan.
    pub fn validate(
        mut self,
        nodes: &[PlanNode],
        budget: &mut Budget,
    ) -> Result<Result<Number, Counterexample>, Stop> {
        let verdict = Failure::split(self.follow(nodes, budget))?;
        Ok(verdict.map_err(|flaw| Counterexample {
            atoms: if flaw.diagnostic.help.is_some() { self.true_atoms() } else { Vec::new() },
            flaw,
        }))
    }

    /// Fails if some run makes all `signals` true.
    fn exclude(
        &mut self,
        signals: [Signal; 2],
        visited: &[Visited],
        message: impl FnOnce() -> String,
        budget: &mut Budget,
    ) -> Result<(), Failure> {
        if !self.circuit.is_possible(&signals, budget)? {
            let both = self.circuit.and(signals);
            self.circuit.require(-both);
            return Ok(());
        }
        let (model, circuit) = (self.model, &self.circuit);
        let atoms: Vec<_> = self.true_atoms().iter().map(|atom| model.show_atom(atom)).collect();
        let steps = visited.iter().filter(|step| circuit.value(step.0)).map(|(_, step, choices)| {
            let outcomes = choices
                .iter()
                .filter(|choice| circuit.value(choice.0))
                .filter_map(|choice| choice.1.iter().position(|&outcome| circuit.value(outcome)));
            outcomes.fold(format!(", {}", model.write_step(step)), |text, outcome| {
                format!("{text} with outcome {}", outcome + 1)
            })
        });
        let start = if atoms.is_empty() {
            "no open atom".to_owned()
        } else {
            format!("of the open atoms just {}", atoms.join(" "))
        };
        Err(flaw("policy", message(), Some(format!("start with {start} true{}", steps.collect::<String>()))))
    }

    fn follow(&mut self, nodes: &[PlanNode], budget: &mut Budget) -> Result<Number, Failure> {
        let (model, end, interpreter) = (self.model, nodes.len(), Interpreter::new(self.model));
        let malformed = |message: String| flaw("policy", message, None);
        if let Some(next) = nodes.iter().flat_map(PlanNode::successors).flatten().find(|&next| next >= end) {
            return Err(malformed(format!("there is no node {next}")));
        }
        let graph: Jagged<u32> = nodes
            .iter()
            .map(|node| node.successors().map(|next| next.unwrap_or(end) as u32).collect())
            .chain([Vec::new()])
            .collect();
        // For each node, the ways to get there: when, in what state, and what has just been observed.
        let mut arrivals: Vec<Vec<(Signal, Changes, Vec<GroundAtom>)>> = vec![Vec::new(); end + 1];
        let (mut costs, mut visited) = (vec![Number::default(); end + 1], Vec::new());
        arrivals[0].push((TRUE, Changes::default(), Vec::new()));
        for members in sorted_components(&graph).1.iter().rev() {
            let node = members[0] as usize;
            if members.len() > 1 || graph[node].contains(&members[0]) {
                return Err(malformed(format!("the plan has a loop through node {node}")));
            }
            let ways = std::mem::take(&mut arrivals[node]);
            if node == end {
                for (reached, changes, _) in ways {
                    self.worlds.changes = changes;
                    let goal = Builder::new(model, &mut self.circuit, &mut self.worlds, budget).goal()?;
                    self.exclude(
                        [reached, -goal],
                        &visited,
                        || "the plan can end without the goal".to_owned(),
                        budget,
                    )?;
                }
                continue;
            }
            let Some((reached, mut observed)) = self.merge(ways, budget)? else { continue };
            let (mut cost, mut guards) = (costs[node].clone(), vec![reached]);
            match &nodes[node] {
                PlanNode::Act { action, .. } => {
                    let step = interpreter.names().action(action).map_err(malformed)?;
                    let (applies, changes) =
                        Builder::new(model, &mut self.circuit, &mut self.worlds, budget).step(&step)?;
                    let price = price(model, &step);
                    self.exclude(
                        [reached, if price.is_some() { -applies } else { TRUE }],
                        &visited,
                        || format!("the plan can take {action} where it cannot be applied"),
                        budget,
                    )?;
                    changes.into_iter().for_each(|(atom, signal)| self.worlds.set(atom, signal));
                    observed = model.actions[step.action]
                        .sensors
                        .iter()
                        .map(|sensor| sensor.atom.resolve(&step.arguments))
                        .collect();
                    visited.push((reached, step, std::mem::take(&mut self.worlds.choices)));
                    cost += price.unwrap_or_default();
                }
                PlanNode::Branch { atom: text, .. } => {
                    let atom = interpreter.names().atom(text).map_err(malformed)?;
                    if !observed.contains(&atom) {
                        return Err(malformed(format!(
                            "node {node} goes by {text}, which the step before it does not observe"
                        )));
                    }
                    let signal = self.worlds.atom(&mut self.circuit, &atom);
                    guards = [signal, -signal].map(|seen| self.circuit.and([reached, seen])).into();
                }
            }
            for (&next, guard) in graph[node].iter().zip(guards) {
                budget.tick(10 * self.worlds.changes.len())?;
                arrivals[next as usize].push((guard, self.worlds.changes.clone(), observed.clone()));
                costs[next as usize] = cost.clone().max(std::mem::take(&mut costs[next as usize]));
            }
        }
        Ok(std::mem::take(&mut costs[end])
            + model
                .metric
                .as_ref()
                .and_then(|metric| model.initial_value(&metric.expression, &[]))
                .unwrap_or_default())
    }

    /// Makes the state of several `ways` the present one. Gives when one of them is taken, and what all have observed.
    fn merge(
        &mut self,
        mut ways: Vec<(Signal, Changes, Vec<GroundAtom>)>,
        budget: &mut Budget,
    ) -> Result<Option<(Signal, Vec<GroundAtom>)>, Stop> {
        let Some(first) = ways.first() else { return Ok(None) };
        let observed =
            first.2.iter().filter(|atom| ways.iter().all(|way| way.2.contains(atom))).cloned().collect();
        let reached = self.circuit.or(ways.iter().map(|way| way.0));
        let touched: FxHashSet<_> =
            ways.iter().filter(|_| ways.len() > 1).flat_map(|way| way.1.keys()).cloned().collect();
        budget.tick(20 * touched.len() * ways.len())?;
        let merged = touched.into_iter().map(|atom| {
            let signals: Vec<_> = ways.iter().map(|way| self.worlds.signal(&way.1, &atom)).collect();
            if signals.iter().all(|&signal| signal == signals[0]) {
                return (atom, signals[0]);
            }
            let parts: Vec<_> =
                ways.iter().zip(signals).map(|(way, signal)| self.circuit.and([way.0, signal])).collect();
            (atom, self.circuit.or(parts))
        });
        let merged: Vec<_> = merged.collect();
        self.worlds.changes = ways.swap_remove(0).1;
        merged.into_iter().for_each(|(atom, signal)| self.worlds.set(atom, signal));
        Ok(Some((reached, observed)))
    }
}

/// What a step costs, unless that is undefined.
fn price(model: &Model, step: &GroundAction) -> Option<Number> {
    let mut sum = Some(Number::default());
    model.actions[step.action].effect.each_update(&mut |update| {
        sum =
            sum.take().zip(model.initial_value(&update.amount, &step.arguments)).map(|(sum, more)| sum + more)
    });
    sum.map(|sum| if model.metric.is_some() { sum } else { number::from_integer(1) })
}
