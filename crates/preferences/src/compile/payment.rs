//! Makes violations into fixed costs of actions, which is what optimal methods and their heuristics work with.

use planward_base::{Budget, Stop};
use planward_model::{
    Action, Atom, Condition, Effect, Expression, FunctionId, GroundAtom, Model, Object, ObjectId, Term, Type,
    TypeId, Variable, VariableId,
};

use super::all;
use super::monitor::{Verdict, adopt};

/// An action is split for at most this many of its preferences.
const MAX_SPLITS: usize = 3;

/// Replaces an action by one that meets a preference of its own and one that pays for it.
pub fn split_actions(model: &mut Model) {
    let is_wish = |effect: &Effect| {
        let Effect::When(_, part) = effect else { return false };
        matches!(&**part, Effect::Update(update) if model.preference(update.function).is_some())
    };
    let mut actions = Vec::new();
    for mut action in model.actions.clone() {
        let wishes: Vec<_> = match &mut action.effect {
            Effect::And(parts) if model.temporal().is_none() => {
                // If a comparison has no value, neither copy would apply.
                let is_plain = |effect: &Effect| {
                    let mut is_plain = true;
                    if let Effect::When(condition, _) = effect {
                        condition.each_leaf(true, &mut |leaf, _| {
                            is_plain &= !matches!(leaf, Condition::Compare(_))
                        });
                    }
                    is_plain
                };
                parts.extract_if(.., |part| is_wish(part) && is_plain(part)).take(MAX_SPLITS).collect()
            }
            _ => Vec::new(),
        };
        let mut copies = vec![action];
        for wish in wishes {
            let Effect::When(fails, payment) = wish else { continue };
            let paying = |copy: &mut Action| {
                let mut paying = Action { name: format!("{} paid", copy.name), ..copy.clone() };
                paying.precondition.conjoin(fails.clone());
                paying.effect.conjoin((*payment).clone());
                copy.precondition.conjoin(!fails.clone());
                copy.name += " met";
                paying
            };
            let more: Vec<_> = copies.iter_mut().map(paying).collect();
            copies.extend(more);
        }
        actions.extend(copies);
    }
    model.actions = actions;
}

fn replace_elapsed(expression: &mut Expression, by: &mut impl FnMut() -> FunctionId) {
    match expression {
        Expression::Elapsed => *expression = Expression::Function(by(), Vec::new()),
        Expression::Operation(_, operands) => {
            operands.iter_mut().for_each(|operand| replace_elapsed(operand, by))
        }
        _ => {}
    }
}

/// Ends every plan with one hidden step for each instance of the `soft` constraints, in a fixed order, that either
/// finds it met or counts it. If paying `never_helps`, it need not be checked that the instance fails.
pub fn add_payments(
    model: &mut Model,
    never_helps: bool,
    soft: Vec<(FunctionId, Verdict)>,
    budget: &mut Budget,
) -> Result<(), Stop> {
    let Some(mut metric) = model.metric.clone().filter(|_| !soft.is_empty()) else { return Ok(()) };
    let (span, mut steps) = (metric.span, None);
    replace_elapsed(&mut metric.expression, &mut || {
        *steps.get_or_insert_with(|| model.add_counter(String::new(), &[], span))
    });
    model.metric = Some(metric);

    // The places in the order are objects of a type that nothing else has.
    let count = soft.iter().fold(2usize, |count, (_, verdict)| {
        count.saturating_add(model.tuple_count(&verdict.variables[..verdict.arity]))
    });
    budget.tick(count.saturating_mul(400).min(1 << 50))?;
    budget.reserve(count.saturating_mul(400))?;
    let (kind, first) = (TypeId::new(model.types.len()), model.objects.len());
    model.objects.extend((0..count).map(|place| Object { name: format!(" {place}"), kind, span }));
    let objects = (first..first + count).map(ObjectId::new).collect();
    model.types.push(Type { objects, members: (first..first + count).collect(), ..Type::default() });
    let places = [(); 2].map(|()| Variable { name: String::new(), kind });
    let turn = model.add_predicate(&places[..1], true);
    let turn_of = |term| Atom { predicate: turn, terms: vec![term], span };
    let [acting, paying, done] =
        [0, 1, count - 1].map(|place| turn_of(Term::Object(ObjectId::new(first + place))));

    model.init.push(acting.resolve(&[]));
    for action in &mut model.actions {
        action.precondition.conjoin(acting.holds());
        steps.into_iter().for_each(|steps| action.effect.conjoin(Effect::count(steps)));
    }
    model.goal.condition.conjoin(done.holds());
    model.add_hidden_action(&[], 0, acting.holds(), Effect::And(vec![acting.deleted(), paying.added()]));
    let mut place = first + 1;
    for (counter, verdict) in soft {
        let mut variables = places.to_vec();
        let is_met = verdict.condition.renamed(&adopt(&mut variables, &verdict.variables));
        let arity = places.len() + verdict.arity;
        let is_next = model.add_atom(&variables[..arity], false);
        for tuple in model.tuples(&variables[places.len()..arity]).collect::<Vec<_>>() {
            let arguments = [place, place + 1].map(ObjectId::new).into_iter().chain(tuple).collect();
            model.init.push(GroundAtom { predicate: is_next.predicate, arguments });
            place += 1;
        }
        let [own, next] = [0, 1].map(|variable| turn_of(Term::Variable(VariableId(variable))));
        let (is_due, pass) =
            (all([&own.holds(), &is_next.holds()]), Effect::And(vec![own.deleted(), next.added()]));
        model.add_hidden_action(&variables, arity, all([&is_due, &is_met]), pass.clone());
        let may_pay = if never_helps { is_due } else { all([&is_due, &!is_met]) };
        model.add_hidden_action(&variables, arity, may_pay, Effect::And(vec![pass, Effect::count(counter)]));
    }
    Ok(())
}
