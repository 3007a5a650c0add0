//! Runs actions on states whose atoms are signals of a Boolean circuit, and asks a SAT solver about them.

use planward_base::{Budget, Stop};
use planward_model::{
    Choice, Condition, Effect, GroundAction, GroundAtom, Model, ObjectId, Variable, VariableId,
};
use rustc_hash::FxHashMap;

/// A literal of the SAT solver. Its negative is its negation.
pub type Signal = i32;

pub const TRUE: Signal = 1;
/// Conflicts between two looks at the budget.
const CONFLICTS: i32 = 5000;

/// Conjunctions, with constants folded and equal gates shared.
pub struct Circuit {
    solver: Option<cadical::Solver>,
    clauses: Vec<Vec<Signal>>,
    gates: FxHashMap<Vec<Signal>, Signal>,
    last: Signal,
}

impl Default for Circuit {
    fn default() -> Self {
        Self { solver: None, clauses: vec![vec![TRUE]], gates: FxHashMap::default(), last: TRUE }
    }
}

impl Circuit {
    pub fn input(&mut self) -> Signal {
        self.last += 1;
        self.last
    }

    pub fn and(&mut self, parts: impl IntoIterator<Item = Signal>) -> Signal {
        let mut parts: Vec<_> = parts.into_iter().filter(|&part| part != TRUE).collect();
        parts.sort_unstable_by_key(|part| (part.abs(), *part));
        parts.dedup();
        match parts[..] {
            [] => TRUE,
            [only] => only,
            _ if parts[0] == -TRUE || parts.windows(2).any(|pair| pair[0] == -pair[1]) => -TRUE,
            _ => *self.gates.entry(parts).or_insert_with_key(|parts| {
                self.last += 1;
                self.clauses.extend(parts.iter().map(|&part| vec![-self.last, part]));
                self.clauses.push(parts.iter().map(|part| -part).chain([self.last]).collect());
                self.last
            }),
        }
    }

    pub fn or(&mut self, parts: impl IntoIterator<Item = Signal>) -> Signal {
        -self.and(parts.into_iter().map(|part| -part))
    }

    pub fn require(&mut self, signal: Signal) {
        self.clauses.push(vec![signal]);
    }

    pub fn require_one(&mut self, parts: &[Signal]) {
        let mut earlier = -TRUE;
        for &part in parts {
            self.clauses.push(vec![-earlier, -part]);
            earlier = self.or([earlier, part]);
        }
        self.clauses.push(parts.to_vec());
    }

    /// Whether the signals can all be true. If so, [`Self::value`] tells how.
    pub fn is_possible(&mut self, signals: &[Signal], budget: &mut Budget) -> Result<bool, Stop> {
        if signals.contains(&-TRUE) {
            return Ok(false);
        }
        let solver = self.solver.get_or_insert_with(cadical::Solver::new);
        budget.tick(2000 + 100 * self.clauses.len())?;
        self.clauses.drain(..).for_each(|clause| solver.add_clause(clause));
        loop {
            solver.set_limit("conflicts", CONFLICTS).expect("the solver has this limit");
            match solver.solve_with(signals.iter().copied()) {
                Some(answer) => return Ok(answer),
                None => budget.tick(20_000 * CONFLICTS as usize)?,
            }
        }
    }

    pub fn value(&self, signal: Signal) -> bool {
        let known = self.solver.as_ref().filter(|solver| signal.abs() <= solver.max_variable());
        known.and_then(|solver| solver.value(signal.abs())).unwrap_or(false) == (signal > 0)
    }
}

/// What gives atoms and choices their signals.
pub trait Wiring {
    fn atom(&mut self, circuit: &mut Circuit, atom: &GroundAtom) -> Signal;
    /// A signal for each outcome, of which exactly one is true. The choice is made if `guard` is.
    fn choose(&mut self, circuit: &mut Circuit, choice: &Choice, guard: Signal) -> Vec<Signal>;
}

/// Builds the signals of formulas. The model must have neither derived predicates nor comparisons.
pub struct Builder<'a, W> {
    pub model: &'a Model,
    pub circuit: &'a mut Circuit,
    pub wiring: &'a mut W,
    pub budget: &'a mut Budget,
    pub variables: &'a [Variable],
    pub binding: Vec<ObjectId>,
}

/// For each atom, the signals under which it is deleted and added.
type Writes = std::collections::BTreeMap<GroundAtom, [Vec<Signal>; 2]>;

impl<'a, W: Wiring> Builder<'a, W> {
    pub fn new(
        model: &'a Model,
        circuit: &'a mut Circuit,
        wiring: &'a mut W,
        budget: &'a mut Budget,
    ) -> Self {
        Self { model, circuit, wiring, budget, variables: &[], binding: Vec::new() }
    }

    fn enter(&mut self, variables: &'a [Variable], arguments: &[ObjectId]) {
        (self.variables, self.binding) = (variables, arguments.to_vec());
        self.binding.resize(variables.len(), ObjectId::default());
    }

    pub fn goal(&mut self) -> Result<Signal, Stop> {
        self.enter(&self.model.goal.variables, &[]);
        self.condition(&self.model.goal.condition, true)
    }

    /// Whether `step` can be applied, and the new signals of the atoms that it may change.
    pub fn step(&mut self, step: &GroundAction) -> Result<(Signal, Vec<(GroundAtom, Signal)>), Stop> {
        let (action, mut writes) = (&self.model.actions[step.action], Writes::new());
        self.enter(&action.variables, &step.arguments);
        let applies = self.condition(&action.precondition, true)?;
        self.effect(&action.effect, TRUE, &mut writes)?;
        let new = |(atom, [deletes, adds]): (GroundAtom, [Vec<Signal>; 2])| {
            let old = self.wiring.atom(self.circuit, &atom);
            let kept = self.circuit.and(deletes.into_iter().map(|delete| -delete).chain([old]));
            (atom, self.circuit.or(adds.into_iter().chain([kept])))
        };
        Ok((applies, writes.into_iter().map(new).collect()))
    }

    /// The signal that `condition` has this `value`.
    pub fn condition(&mut self, condition: &Condition, value: bool) -> Result<Signal, Stop> {
        self.budget.tick(20)?;
        let (sign, mut signals) = (if value { 1 } else { -1 }, Vec::new());
        let is_all = matches!(condition, Condition::And(_) | Condition::Forall(..));
        let mut add = |own: &mut Self, part: &Condition| {
            if signals.last() != Some(&-TRUE) {
                signals.push(own.condition(part, is_all)?);
            }
            Ok(())
        };
        match condition {
            Condition::Atom(atom) => {
                return Ok(sign * self.wiring.atom(self.circuit, &atom.resolve(&self.binding)));
            }
            Condition::Equal(left, right) => {
                return Ok(if left.resolve(&self.binding) == right.resolve(&self.binding) {
                    sign
                } else {
                    -sign
                });
            }
            Condition::Compare(_) => unreachable!("callers keep comparisons away"),
            Condition::Not(part) => return self.condition(part, !value),
            Condition::And(parts) | Condition::Or(parts) => {
                parts.iter().try_for_each(|part| add(self, part))?
            }
            Condition::Exists(variables, part) | Condition::Forall(variables, part) => {
                self.for_all(variables, &mut |own| add(own, part))?
            }
        }
        Ok(if is_all { sign } else { -sign } * self.circuit.and(signals))
    }

    fn for_all(
        &mut self,
        variables: &[VariableId],
        visit: &mut dyn FnMut(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let Some((&variable, rest)) = variables.split_first() else { return visit(self) };
        self.model.types[self.variables[variable].kind].objects.iter().try_for_each(|&object| {
            self.binding[variable] = object;
            self.for_all(rest, visit)
        })
    }

    fn effect(&mut self, effect: &Effect, guard: Signal, writes: &mut Writes) -> Result<(), Stop> {
        self.budget.tick(20)?;
        match effect {
            _ if guard == -TRUE => {}
            Effect::Add(atom) | Effect::Delete(atom) => writes
                .entry(atom.resolve(&self.binding))
                .or_default()[usize::from(matches!(effect, Effect::Add(_)))]
            .push(guard),
            Effect::Update(_) => {}
            Effect::And(parts) => parts.iter().try_for_each(|part| self.effect(part, guard, writes))?,
            Effect::When(condition, part) => {
                let holds = self.condition(condition, true)?;
                let guard = self.circuit.and([guard, holds]);
                self.effect(part, guard, writes)?;
            }
            Effect::Forall(variables, part) => {
                self.for_all(variables, &mut |own| own.effect(part, guard, writes))?
            }
            Effect::Choice(choice) => {
                for (outcome, chosen) in
                    choice.outcomes.iter().zip(self.wiring.choose(self.circuit, choice, guard))
                {
                    let guard = self.circuit.and([guard, chosen]);
                    self.effect(outcome, guard, writes)?;
                }
            }
        }
        Ok(())
    }
}
