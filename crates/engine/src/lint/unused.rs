//! Declarations that nothing uses.

use planward_base::{Budget, Stop};
use planward_ground::normal::Normal;
use planward_model::{Condition, Diagnostic, Effect, Expression, Model, Span, Term, TypeId};

use super::{conditions, effects};
use crate::Problem;
use crate::text::list;

/// The predicates, functions and terms that some formulas mention.
struct Uses {
    predicates: Vec<bool>,
    functions: Vec<bool>,
    terms: rustc_hash::FxHashSet<Term>,
}

impl Uses {
    fn new(model: &Model) -> Self {
        Self {
            predicates: vec![false; model.predicates.len()],
            functions: vec![false; model.functions.len()],
            terms: Default::default(),
        }
    }

    fn expression(&mut self, expression: &Expression) {
        expression.each_function(&mut |function, terms| {
            self.functions[function] = true;
            self.terms.extend(terms);
        });
    }

    fn condition(&mut self, condition: &Condition) {
        condition.each_term(&mut |term| _ = self.terms.insert(term));
        condition.each_leaf(true, &mut |leaf, _| match leaf {
            Condition::Atom(atom) => self.predicates[atom.predicate] = true,
            Condition::Compare(comparison) => comparison.sides.iter().for_each(|side| self.expression(side)),
            _ => {}
        });
    }

    fn effect(&mut self, effect: &Effect) {
        effect.each_part(&mut |part| match part {
            Effect::Add(atom) | Effect::Delete(atom) => self.condition(&atom.holds()),
            Effect::Update(update) => {
                [&Expression::Function(update.function, update.terms.clone()), &update.amount]
                    .into_iter()
                    .for_each(|own| self.expression(own))
            }
            Effect::When(condition, _) => self.condition(condition),
            _ => {}
        });
    }
}

pub fn declarations(
    problem: &Problem,
    _: &Normal,
    found: &mut Vec<Diagnostic>,
    budget: &mut Budget,
) -> Result<(), Stop> {
    let (model, mut uses) = (&problem.model, Uses::new(&problem.model));
    conditions(model).into_iter().for_each(|condition| uses.condition(condition));
    effects(model).for_each(|effect| uses.effect(effect));
    model.metric.iter().for_each(|metric| uses.expression(&metric.expression));
    let (mut parameters, mut is_ranged) = (Vec::new(), vec![false; model.types.len()]);
    for action in &model.actions {
        budget.tick(100 + model.predicates.len() / 8)?;
        let mut own = Uses::new(model);
        action.conditions().for_each(|condition| own.condition(condition));
        action.effects().for_each(|effect| own.effect(effect));
        for durative in action.durative.iter() {
            durative.duration.iter().for_each(|bound| {
                [&mut own, &mut uses].into_iter().for_each(|uses| uses.expression(&bound.1))
            });
            durative
                .deferred
                .iter()
                .flat_map(|deferred| [&deferred.at_start, &deferred.throughout])
                .for_each(|condition| own.condition(condition));
        }
        // In a hierarchy, a parameter may only be there to match a task.
        let idle = planward_model::VariableId::all(action.arity)
            .filter(|&variable| !own.terms.contains(&Term::Variable(variable)) && model.tasks.is_empty());
        parameters.extend(idle.map(|variable| {
            (format!("`{}` of `{}`", action.variables[variable].name, action.name), action.span)
        }));
    }
    let variables = model
        .actions
        .iter()
        .map(|action| &action.variables)
        .chain(model.rules.iter().map(|rule| &rule.variables));
    let variables = variables
        .chain(model.all_methods().map(|method| &method.variables))
        .chain(model.constraints.iter().map(|own| &own.variables));
    variables.chain([&model.goal.variables]).flatten().for_each(|variable| is_ranged[variable.kind] = true);
    let subtasks = model.all_methods().flat_map(|method| method.subtasks.iter().chain(&method.task));
    uses.terms.extend(subtasks.flat_map(|task| &task.terms));
    let ranges: Vec<_> = TypeId::all(model.types.len())
        .filter(|&kind| is_ranged[kind])
        .map(|kind| &model.types[kind])
        .collect();
    budget.tick(model.objects.len() * (1 + ranges.len()))?;

    let named = |name: &str, span: Span| (format!("`{name}`"), span);
    // A derived predicate may be there for queries.
    let predicates = model
        .predicates
        .iter()
        .zip(&uses.predicates)
        .filter(|(own, is_used)| !**is_used && own.stratum.is_none());
    let functions =
        model.functions.iter().zip(&uses.functions).filter(|(own, is_used)| !**is_used && !own.changes);
    let is_idle = |object| {
        !model.problem_name.is_empty()
            && !uses.terms.contains(&Term::Object(object))
            && ranges.iter().all(|kind| !kind.contains(object))
    };
    let objects = planward_model::ObjectId::all(model.objects.len())
        .filter(|&object| is_idle(object))
        .map(|object| &model.objects[object]);
    let kinds: [(&str, Vec<_>); 4] = [
        ("predicate", predicates.map(|(own, _)| named(&own.name, own.span)).collect()),
        ("function", functions.map(|(own, _)| named(&own.name, own.span)).collect()),
        ("parameter", parameters),
        ("object", objects.map(|own| named(&own.name, own.span)).collect()),
    ];
    for (kind, idle) in kinds.into_iter().filter(|kind| !kind.1.is_empty()) {
        let message = format!(
            "no condition or effect uses the {kind}{} {}",
            if idle.len() == 1 { "" } else { "s" },
            list(idle.iter().map(|own| &own.0))
        );
        found.push(Diagnostic::warning("unused", idle[0].1, message));
    }
    Ok(())
}
