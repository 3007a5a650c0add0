//! Makes and changes formulas and declarations, for those who derive one model from another.

use std::ops::Not;

use crate::{
    Action, Arguments, Atom, Comparator, Comparison, Condition, Effect, Expression, Function, FunctionId,
    GroundAtom, Model, Number, ObjectId, Operator, PredicateId, Span, Term, TimedEvent, Update, Variable,
    VariableId,
};

impl Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }
}

impl Atom {
    /// A predicate applied to the first `count` variables.
    pub fn over(predicate: PredicateId, count: usize) -> Self {
        Self { predicate, terms: VariableId::all(count).map(Term::Variable).collect(), span: Span::default() }
    }

    /// That it is true.
    pub fn holds(&self) -> Condition {
        Condition::Atom(self.clone())
    }

    /// That it becomes true.
    pub fn added(&self) -> Effect {
        Effect::Add(self.clone())
    }

    /// That it becomes false.
    pub fn deleted(&self) -> Effect {
        Effect::Delete(self.clone())
    }
}

impl From<&GroundAtom> for Atom {
    fn from(atom: &GroundAtom) -> Self {
        let terms = atom.arguments.iter().copied().map(Term::Object).collect();
        Self { predicate: atom.predicate, terms, span: Span::default() }
    }
}

/// What becomes of each variable. One that is bound within the formula must stay a variable.
type Renaming<'a> = &'a dyn Fn(VariableId) -> Term;

fn rename(terms: &mut [Term], renaming: Renaming) {
    terms.iter_mut().for_each(|term| *term = term.variable().map_or(*term, renaming));
}

fn rebind(variables: &mut [VariableId], renaming: Renaming) {
    variables.iter_mut().for_each(|variable| *variable = renaming(*variable).variable().unwrap_or(*variable));
}

impl Expression {
    fn rename(&mut self, renaming: Renaming) {
        match self {
            Self::Function(_, terms) => rename(terms, renaming),
            Self::Operation(_, operands) => operands.iter_mut().for_each(|operand| operand.rename(renaming)),
            _ => {}
        }
    }

    /// That it is in a relation to a number.
    pub fn compared(&self, comparator: Comparator, bound: Number) -> Condition {
        let sides = [self.clone(), Self::Number(bound)];
        Condition::Compare(Box::new(Comparison { comparator, sides, span: Span::default() }))
    }
}

impl Condition {
    /// That it holds for all objects for `variables`.
    pub fn for_all(self, variables: impl IntoIterator<Item = VariableId>) -> Self {
        let variables: Vec<_> = variables.into_iter().collect();
        if variables.is_empty() { self } else { Self::Forall(variables, Box::new(self)) }
    }

    /// Asks for `more` as well.
    pub fn conjoin(&mut self, more: Self) {
        match self {
            Self::And(parts) => parts.push(more),
            _ => *self = Self::And(vec![std::mem::take(self), more]),
        }
    }

    /// The parts that must all hold, none of which is a conjunction.
    pub fn conjuncts(&self) -> Vec<&Self> {
        if let Self::And(parts) = self {
            parts.iter().flat_map(Self::conjuncts).collect()
        } else {
            vec![self]
        }
    }

    /// Where its first atom or comparison is written.
    pub fn span(&self) -> Option<Span> {
        let mut first = None;
        self.each_leaf(true, &mut |leaf, _| match leaf {
            Self::Atom(Atom { span, .. }) => first = first.or(Some(*span)),
            Self::Compare(comparison) => first = first.or(Some(comparison.span)),
            _ => {}
        });
        first
    }

    /// Says that all of it is written at `span`, for a condition from a text that is not kept.
    pub fn relocate(&mut self, span: Span) {
        match self {
            Self::Atom(atom) => atom.span = span,
            Self::Compare(comparison) => comparison.span = span,
            Self::Equal(..) => {}
            Self::Not(part) | Self::Exists(_, part) | Self::Forall(_, part) => part.relocate(span),
            Self::And(parts) | Self::Or(parts) => parts.iter_mut().for_each(|part| part.relocate(span)),
        }
    }

    /// A copy with other terms for its variables. A variable that it binds must stay a variable.
    pub fn renamed(&self, renaming: Renaming) -> Self {
        let mut copy = self.clone();
        copy.rename(renaming);
        copy
    }

    fn rename(&mut self, renaming: Renaming) {
        match self {
            Self::Atom(atom) => rename(&mut atom.terms, renaming),
            Self::Equal(left, right) => {
                [left, right].into_iter().for_each(|term| rename(std::slice::from_mut(term), renaming))
            }
            Self::Compare(comparison) => comparison.sides.iter_mut().for_each(|side| side.rename(renaming)),
            Self::Not(part) => part.rename(renaming),
            Self::And(parts) | Self::Or(parts) => parts.iter_mut().for_each(|part| part.rename(renaming)),
            Self::Exists(variables, part) | Self::Forall(variables, part) => {
                rebind(variables, renaming);
                part.rename(renaming);
            }
        }
    }
}

impl Effect {
    /// A change of a fluent by a number, or its assignment if there is no `operator`.
    pub fn update(operator: Option<Operator>, function: FunctionId, terms: Vec<Term>, amount: i32) -> Self {
        let amount = Expression::Number(crate::number::from_integer(amount));
        Self::Update(Box::new(Update { operator, function, terms, amount, span: Span::default() }))
    }

    /// That a function without parameters grows by one.
    pub fn count(function: FunctionId) -> Self {
        Self::update(Some(Operator::Add), function, Vec::new(), 1)
    }

    /// That it happens if `condition` holds.
    pub fn when(self, condition: Condition) -> Self {
        Self::When(condition, Box::new(self))
    }

    /// That it happens for all objects for `variables`.
    pub fn for_all(self, variables: impl IntoIterator<Item = VariableId>) -> Self {
        let variables: Vec<_> = variables.into_iter().collect();
        if variables.is_empty() { self } else { Self::Forall(variables, Box::new(self)) }
    }

    /// Does `more` as well.
    pub fn conjoin(&mut self, more: Self) {
        match self {
            Self::And(parts) => parts.push(more),
            _ => *self = Self::And(vec![std::mem::take(self), more]),
        }
    }

    /// Lets `visit` change this effect, and then each one within it.
    pub fn edit(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        match self {
            Self::And(parts) => parts.iter_mut().for_each(|part| part.edit(visit)),
            Self::Choice(choice) => choice.outcomes.iter_mut().for_each(|part| part.edit(visit)),
            Self::When(_, part) | Self::Forall(_, part) => part.edit(visit),
            _ => {}
        }
    }

    /// Takes out the parts that pass `test`.
    pub fn remove(&mut self, test: &impl Fn(&Self) -> bool) {
        self.edit(&mut |part| {
            if test(part) {
                *part = Self::default()
            }
        });
    }

    /// Like [`Condition::renamed`].
    pub fn renamed(&self, renaming: Renaming) -> Self {
        let mut copy = self.clone();
        copy.edit(&mut |part| match part {
            Self::Add(atom) | Self::Delete(atom) => rename(&mut atom.terms, renaming),
            Self::Update(update) => {
                rename(&mut update.terms, renaming);
                update.amount.rename(renaming);
            }
            Self::When(condition, _) => condition.rename(renaming),
            Self::Forall(variables, _) => rebind(variables, renaming),
            _ => {}
        });
        copy
    }
}

impl Action {
    /// Its precondition, and the later conditions of a durative action.
    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        let later = self.durative.iter().flat_map(|durative| [&durative.invariant, &durative.end_condition]);
        [&self.precondition].into_iter().chain(later)
    }

    /// Its effect, and the later effects of a durative action.
    pub fn effects(&self) -> impl Iterator<Item = &Effect> {
        let later = self.durative.iter().flat_map(|durative| {
            [&durative.end_effect, &durative.flow]
                .into_iter()
                .chain(durative.deferred.iter().map(|deferred| &deferred.effect))
        });
        [&self.effect].into_iter().chain(later)
    }

    /// Like [`Self::effects`], to change them.
    pub fn effects_mut(&mut self) -> impl Iterator<Item = &mut Effect> {
        let later = self.durative.iter_mut().flat_map(|durative| {
            let deferred = durative.deferred.iter_mut().map(|deferred| &mut deferred.effect);
            [&mut durative.end_effect, &mut durative.flow].into_iter().chain(deferred)
        });
        [&mut self.effect].into_iter().chain(later)
    }
}

impl Model {
    /// Adds a predicate without a name, and applies it to the first variables.
    pub fn add_atom(&mut self, parameters: &[Variable], changes: bool) -> Atom {
        Atom::over(self.add_predicate(parameters, changes), parameters.len())
    }

    /// Adds a function that can change, and that starts at zero everywhere.
    pub fn add_counter(&mut self, name: String, parameters: &[Variable], span: Span) -> FunctionId {
        let values = self.tuples(parameters).map(|tuple| (tuple, Number::default())).collect();
        self.functions.push(Function { name, parameters: parameters.to_vec(), values, changes: true, span });
        FunctionId::new(self.functions.len() - 1)
    }

    /// Adds an action that is no step of the user's plans: its name starts with a space.
    pub fn add_hidden_action(
        &mut self,
        variables: &[Variable],
        arity: usize,
        precondition: Condition,
        effect: Effect,
    ) -> &mut Action {
        let name = format!(" {}", self.actions.len());
        self.actions.push_mut(Action {
            name,
            variables: variables.to_vec(),
            arity,
            precondition,
            effect,
            ..Action::default()
        })
    }

    /// Lets `effect` happen at `time`, with whatever else happens then.
    pub fn add_event(&mut self, time: Number, effect: Effect, span: Span) {
        match self.events.binary_search_by(|event| event.time.cmp(&time)) {
            Ok(place) => self.events[place].effect.conjoin(effect),
            Err(place) => self.events.insert(place, TimedEvent { time, effect, span }),
        }
    }

    /// The number of choices of objects for `variables`, or the largest number.
    pub fn tuple_count(&self, variables: &[Variable]) -> usize {
        variables
            .iter()
            .fold(1, |count, variable| count.saturating_mul(self.types[variable.kind].objects.len()))
    }

    /// Every choice of objects for `variables`.
    pub fn tuples<'a>(&'a self, variables: &'a [Variable]) -> impl Iterator<Item = Arguments> + 'a {
        (0..self.tuple_count(variables)).map(move |mut number| {
            let digit = |variable: &Variable| -> ObjectId {
                let objects = &self.types[variable.kind].objects;
                let object = objects[number % objects.len()];
                number /= objects.len();
                object
            };
            let mut tuple: Arguments = variables.iter().rev().map(digit).collect();
            tuple.reverse();
            tuple
        })
    }
}
