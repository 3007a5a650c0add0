//! The modals that speak of time. Without durations a fluent counts the steps. With them, timed literals mark the
//! instants, and hidden actions look at states and measure delays.

use planward_base::{Budget, Stop};
use planward_model::time::{SEPARATION, from_ticks};
use planward_model::{
    Atom, Comparator, Condition, Durative, Effect, Expression, Feature, GroundAtom, Number, Operator, Update,
    number,
};

use super::monitor::{Automaton, Compiler, Part};
use super::{all, any};

impl Compiler<'_> {
    /// The number of steps so far.
    fn steps(&mut self, part: &Part) -> Expression {
        self.model.features.note(Feature::NumericFluents, part.span);
        let clock = *self.clock.get_or_insert_with(|| self.model.add_counter(String::new(), &[], part.span));
        Expression::Function(clock, Vec::new())
    }

    /// Lets every step advance the clock, until it has passed every time that is spoken of.
    pub fn wind_clock(&mut self) {
        let Some(clock) = self.clock else { return };
        let parts = self.original.constraints.iter().flat_map(|constraint| &constraint.parts);
        let horizon = parts.flat_map(|part| part.modality.times()).max().cloned().unwrap_or_default();
        let tick = Effect::count(clock)
            .when(Expression::Function(clock, Vec::new()).compared(Comparator::AtMost, horizon));
        self.model.actions.iter_mut().for_each(|action| action.effect.conjoin(tick.clone()));
    }

    pub fn within_steps(&mut self, part: &Part, deadline: &Number) -> Automaton {
        let in_time = self.steps(part).compared(Comparator::AtMost, deadline.clone());
        self.sometime(part, all([&part.conditions[0], &in_time]))
    }

    pub fn interval_of_steps(&mut self, part: &Part, from: &Number, until: Option<&Number>) -> Automaton {
        let now = self.steps(part);
        let has_begun = now.compared(Comparator::Greater, from - number::from_integer(1));
        let is_early =
            until.map_or_else(Condition::default, |until| now.compared(Comparator::Less, until.clone()));
        let fails = all([&part.denials[0], &is_early]);
        Automaton { effects: Vec::new(), breach: Some(all([&fails, &has_begun])), at_end: !fails }
    }

    /// Counts for how many steps the second condition has been owed.
    pub fn ages(&mut self, part: &Part, delay: &Number, budget: &mut Budget) -> Result<Automaton, Stop> {
        budget.tick(self.model.tuple_count(part.parameters()).saturating_mul(200).min(1 << 50))?;
        self.model.features.note(Feature::NumericFluents, part.span);
        let function = self.model.add_counter(String::new(), part.parameters(), part.span);
        let terms = Atom::over(Default::default(), part.arity).terms;
        let (age, (mut automaton, is_waiting)) =
            (Expression::Function(function, terms.clone()), self.debt(part));
        let last = delay - number::from_integer(1);
        let grows = all([&is_waiting, &age.compared(Comparator::AtMost, last.clone())]);
        automaton.effects.push(Effect::update(Some(Operator::Add), function, terms.clone(), 1).when(grows));
        // An assignment next to an increase might contradict it, for all that the grounder knows.
        let reset = Update {
            operator: Some(Operator::Subtract),
            function,
            terms,
            amount: age.clone(),
            span: part.span,
        };
        automaton.effects.push(Effect::Update(Box::new(reset)).when(part.conditions[1].clone()));
        Ok(Automaton {
            breach: Some(all([&is_waiting, &age.compared(Comparator::Greater, last)])),
            ..automaton
        })
    }

    /// What holds until a timed literal ends it at `time`.
    fn before(&mut self, time: Number, part: &Part) -> Condition {
        let atom = self.model.add_atom(&[], true);
        self.model.init.push(GroundAtom { predicate: atom.predicate, arguments: Default::default() });
        self.model.add_event(time, atom.deleted(), part.span);
        self.model.features.note(Feature::TimedInitialLiterals, part.span);
        atom.holds()
    }

    /// Adds an action that notes that the condition holds. It comes one separation after the state begins, and one
    /// before the timed literal.
    pub fn look(&mut self, part: &Part, deadline: Option<&Number>) -> Automaton {
        let (seen, mut needs) = (self.memory(part), part.conditions[0].clone());
        if let Some(deadline) = deadline {
            needs.conjoin(self.before(deadline + from_ticks(2 * SEPARATION), part));
        }
        self.model.add_hidden_action(&part.variables, part.arity, needs, seen.added());
        Automaton { effects: Vec::new(), breach: None, at_end: seen.holds() }
    }

    /// A state matters if it ends after the interval begins, unless the happening before it came too late.
    pub fn interval(&mut self, part: &Part, from: &Number, until: Option<&Number>) -> Automaton {
        let has_begun =
            if *from > Number::default() { !self.before(from.clone(), part) } else { Condition::default() };
        let (mut effects, mut fails) = (Vec::new(), part.denials[0].clone());
        if let Some(until) = until {
            let is_late = self.memory(part);
            effects.push(is_late.added().when(!self.before(until.clone(), part)));
            fails = all([&fails, &!is_late.holds()]);
        }
        Automaton { effects, breach: Some(all([&fails, &has_begun])), at_end: !fails }
    }

    /// The second condition may only be owed while a timer runs. That starts one separation before the debt, or at
    /// time zero, and ends one after it.
    pub fn timers(&mut self, part: &Part, delay: &Number) -> Automaton {
        let ((automaton, is_waiting), runs) = (self.debt(part), self.memory(part));
        let is_dawn = self.before(from_ticks(SEPARATION), part);
        for (may_start, separations) in [(!is_waiting.clone(), 2), (is_dawn, 1)] {
            let longest = Expression::Number(delay + from_ticks(separations * SEPARATION));
            let (end_condition, end_effect) = (!is_waiting.clone(), runs.deleted());
            let durative = Durative {
                duration: vec![(Comparator::AtMost, longest)],
                end_condition,
                end_effect,
                ..Durative::default()
            };
            let timer = self.model.add_hidden_action(
                &part.variables,
                part.arity,
                all([&may_start, &!runs.holds()]),
                runs.added(),
            );
            timer.durative = Some(Box::new(durative));
        }
        [Feature::DurativeActions, Feature::DurationInequalities]
            .into_iter()
            .for_each(|feature| self.model.features.note(feature, part.span));
        Automaton { breach: Some(!any([&!is_waiting, &runs.holds()])), ..automaton }
    }
}
