//! Whether a condition holds in a state.
//!
//! A derived atom is true if it is in the least fixed point of its stratum's rules. That point is computed only
//! for the atoms that are asked about: each starts as false, and is looked at again whenever an atom that its
//! rules read turns true.

use planward_base::{Budget, Stop};
use planward_model::{Condition, Expression, Fluent, GroundAtom, Number, ObjectId, Variable, VariableId};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

use crate::{Interpreter, State};

/// The variables of an action, rule or goal, and their objects.
#[derive(Clone)]
pub struct Frame<'a> {
    pub variables: &'a [Variable],
    pub binding: Vec<ObjectId>,
    /// The value of `?duration` or `total-time`.
    pub elapsed: Option<Number>,
}

impl<'a> Frame<'a> {
    pub fn new(variables: &'a [Variable], arguments: &[ObjectId]) -> Self {
        let mut binding = arguments.to_vec();
        binding.resize(variables.len(), ObjectId::default());
        Self { variables, binding, elapsed: None }
    }
}

#[derive(Default)]
struct Derived {
    is_true: bool,
    readers: Vec<GroundAtom>,
}

pub struct Evaluation<'a, 'b> {
    interpreter: &'b Interpreter<'a>,
    pub state: &'b State,
    pub budget: &'b mut Budget,
    derived: FxHashMap<GroundAtom, Derived>,
    /// The atoms whose rules must be looked at, by stratum.
    agenda: BTreeMap<u32, Vec<GroundAtom>>,
    /// The atom whose rules are being looked at, and its stratum.
    reader: Option<(GroundAtom, u32)>,
    /// Those rules read an atom of a lower stratum that is not settled, so their verdict does not count.
    premature: bool,
    /// Whether the condition being looked at stands under an odd number of negations.
    pub is_negated: bool,
    pub reads: Vec<(GroundAtom, bool)>,
    pub fluent_reads: Vec<Fluent>,
}

type Test<'a, 'b, 'c> = dyn FnMut(&mut Evaluation<'a, 'b>, &mut Frame) -> Result<bool, Stop> + 'c;

impl<'a, 'b> Evaluation<'a, 'b> {
    pub fn new(interpreter: &'b Interpreter<'a>, state: &'b State, budget: &'b mut Budget) -> Self {
        Self {
            interpreter,
            state,
            budget,
            derived: FxHashMap::default(),
            agenda: BTreeMap::new(),
            reader: None,
            premature: false,
            is_negated: false,
            reads: Vec::new(),
            fluent_reads: Vec::new(),
        }
    }

    pub fn holds(&mut self, condition: &'a Condition, frame: &mut Frame) -> Result<bool, Stop> {
        self.budget.tick(5)?;
        Ok(match condition {
            Condition::Atom(atom) => self.is_true(atom.resolve(&frame.binding))?,
            Condition::Equal(left, right) => left.resolve(&frame.binding) == right.resolve(&frame.binding),
            Condition::Compare(comparison) => {
                self.budget.tick(200)?;
                // Without a value, it counts against whatever is being asked.
                match comparison.sides.each_ref().map(|side| self.value(side, frame)) {
                    [Some(left), Some(right)] => comparison.comparator.admits(left.cmp(&right)),
                    _ => self.is_negated,
                }
            }
            Condition::Not(part) => {
                self.is_negated ^= true;
                let holds = self.holds(part, frame);
                self.is_negated ^= true;
                !holds?
            }
            Condition::And(parts) => self.first_with(false, parts, frame)?.is_none(),
            Condition::Or(parts) => self.first_with(true, parts, frame)?.is_some(),
            Condition::Exists(variables, part) => self.instance_with(true, variables, part, frame)?,
            Condition::Forall(variables, part) => !self.instance_with(false, variables, part, frame)?,
        })
    }

    pub fn value(&mut self, expression: &Expression, frame: &Frame) -> Option<Number> {
        let model = self.interpreter.model;
        if self.interpreter.notes_reads {
            expression.each_function(&mut |function, terms| {
                let fluent = Fluent::new(function, terms, &frame.binding);
                self.fluent_reads.extend(model.functions[function].changes.then_some(fluent));
            });
        }
        expression.evaluate(frame.elapsed.as_ref(), &|function, terms| {
            self.state.value(model, &Fluent::new(function, terms, &frame.binding)).cloned()
        })
    }

    /// The first of `parts` that has this truth value.
    pub fn first_with(
        &mut self,
        value: bool,
        parts: &'a [Condition],
        frame: &mut Frame,
    ) -> Result<Option<&'a Condition>, Stop> {
        for part in parts {
            if self.holds(part, frame)? == value {
                return Ok(Some(part));
            }
        }
        Ok(None)
    }

    /// Whether some objects for `variables` give `part` this truth value. They are left in `frame`.
    pub fn instance_with(
        &mut self,
        value: bool,
        variables: &[VariableId],
        part: &'a Condition,
        frame: &mut Frame,
    ) -> Result<bool, Stop> {
        self.any(variables, Some((part, value)), frame, &mut |evaluation, frame| {
            Ok(evaluation.holds(part, frame)? == value)
        })
    }

    /// Whether `test` passes for some objects for `variables`. It can only pass if `guard` has the given value.
    pub fn any(
        &mut self,
        variables: &[VariableId],
        guard: Option<(&'a Condition, bool)>,
        frame: &mut Frame,
        test: &mut Test<'a, 'b, '_>,
    ) -> Result<bool, Stop> {
        self.budget.tick(5)?;
        let Some((&variable, rest)) = variables.split_first() else { return test(self, frame) };
        for &object in self.interpreter.ranges.of(variables, guard, frame) {
            frame.binding[variable] = object;
            if self.interpreter.model.types[frame.variables[variable].kind].contains(object)
                && self.any(rest, guard, frame, test)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn is_true(&mut self, atom: GroundAtom) -> Result<bool, Stop> {
        let predicate = &self.interpreter.model.predicates[atom.predicate];
        let Some(stratum) = predicate.stratum else {
            let is_true = if predicate.changes {
                self.state.atoms.contains(&atom)
            } else {
                self.interpreter.constant.contains(&atom)
            };
            self.reads.extend((predicate.changes && self.interpreter.notes_reads).then_some((atom, is_true)));
            return Ok(is_true);
        };
        let entry = self.derived.entry(atom.clone()).or_insert_with(|| {
            self.agenda.entry(stratum).or_default().push(atom.clone());
            Derived::default()
        });
        match &self.reader {
            _ if entry.is_true => {}
            Some((reader, own)) if *own == stratum => entry.readers.push(reader.clone()),
            Some(_) => self.premature |= self.agenda.contains_key(&stratum),
            None => {
                let is_negated = std::mem::take(&mut self.is_negated);
                self.settle()?;
                self.is_negated = is_negated;
            }
        }
        Ok(self.derived[&atom].is_true)
    }

    /// Empties the agenda, lowest stratum first.
    fn settle(&mut self) -> Result<(), Stop> {
        while let Some(mut lowest) = self.agenda.first_entry() {
            let stratum = *lowest.key();
            let Some(atom) = lowest.get_mut().pop() else {
                lowest.remove();
                continue;
            };
            if self.derived[&atom].is_true {
                continue;
            }
            (self.reader, self.premature) = (Some((atom.clone(), stratum)), false);
            let follows = self.follows(&atom)?;
            let waiting = self.agenda.entry(stratum).or_default();
            if self.premature {
                waiting.push(atom);
            } else if follows {
                let entry = self.derived.entry(atom).or_default();
                entry.is_true = true;
                waiting.append(&mut entry.readers);
            }
        }
        self.reader = None;
        Ok(())
    }

    fn follows(&mut self, atom: &GroundAtom) -> Result<bool, Stop> {
        let interpreter = self.interpreter;
        for rule in &interpreter.rules[atom.predicate] {
            let mut parameters = rule.variables.iter().zip(&atom.arguments);
            if parameters.all(|(variable, &object)| interpreter.model.types[variable.kind].contains(object))
                && self.holds(&rule.body, &mut Frame::new(&rule.variables, &atom.arguments))?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
