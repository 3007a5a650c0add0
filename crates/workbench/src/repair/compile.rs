//! The model whose plans keep what has been decided.

use planward_engine::Step;
use planward_model::time::{SEPARATION, from_ticks};
use planward_model::{
    Action, Atom, Comparator, Effect, Expression, Feature, GroundAtom, Metric, Model, Number, Span,
};
use planward_validate::Names;

use super::Demands;
use crate::draft::{exact, to_ticks};
use crate::{Activity, Workbench};

/// No action of a user has a comma in its name.
const KEPT: &str = "kept,";
const DROPPED: &str = "dropped,";

/// What else a plan may do, beside the activities that it must keep.
#[derive(Clone, Copy, PartialEq)]
pub enum Rest<'a> {
    Anything,
    /// Only what the draft or these others do, at any time.
    Known(&'a [Activity]),
    /// Anything, and it may drop those that are not pinned. Each step that is added or dropped costs one, so the cost
    /// is the edit distance. Saetti and Scala (2022) do the like for sets of steps.
    Weighed,
}

fn flag(model: &mut Model, name: String) -> Atom {
    let atom = model.add_atom(&[], true);
    model.predicates[atom.predicate].name = name;
    atom
}

impl Workbench {
    pub(super) fn compile(&self, demands: &Demands, rest: Rest) -> Model {
        let (original, activities) = (self.problem.model(), &self.draft().activities);
        let (mut model, names, span) = (original.clone(), Names::new(original), original.goal.span);
        self.requests.ask(&mut model, demands.requests.iter().copied());
        // A pattern that names what the model no longer has matches nothing.
        demands
            .bans
            .iter()
            .for_each(|&ban| _ = planward_engine::internal::forbid(&mut model, &self.draft().forbidden[ban]));
        let price = (rest == Rest::Weighed).then(|| weigh(&mut model));
        let mut places = demands.kept.clone();
        places.sort_unstable();
        let mut turn = flag(&mut model, "first turn".to_owned());
        model.init.push(turn.resolve(&[]));
        for place in places {
            let activity = &activities[place];
            let done = flag(&mut model, format!("pinned {}", activity.action));
            // One that the model no longer has cannot be done.
            let mut copy = names.action(&activity.action).ok().map(|step| {
                let mut copy =
                    Action { name: format!("{KEPT}{place}"), ..model.actions[step.action].clone() };
                let is_own = model.add_atom(&copy.variables[..copy.arity], false);
                model.init.push(GroundAtom { predicate: is_own.predicate, arguments: step.arguments });
                copy.precondition.conjoin(is_own.holds());
                copy.effect.conjoin(done.added());
                copy
            });
            if self.problem.is_temporal() {
                model.goal.condition.conjoin(done.holds());
                copy.iter_mut().for_each(|copy| fix_time(&mut model, copy, activity, demands.leeway, span));
            } else {
                if let Some(copy) = &mut copy {
                    copy.precondition.conjoin(turn.holds());
                    copy.effect.conjoin(turn.deleted());
                }
                if let Some(price) = price.as_ref().filter(|_| !activity.pinned) {
                    let effect = Effect::And(vec![turn.deleted(), done.added(), price.clone()]);
                    model.actions.push(Action {
                        name: format!("{DROPPED}{place}"),
                        precondition: turn.holds(),
                        effect,
                        span,
                        ..Action::default()
                    });
                }
                turn = done;
            }
            model.actions.extend(copy);
        }
        if !self.problem.is_temporal() && !demands.kept.is_empty() {
            model.goal.condition.conjoin(turn.holds());
        }
        let known: Vec<_> = match rest {
            Rest::Known(others) => {
                activities.iter().chain(others).filter_map(|own| names.action(&own.action).ok()).collect()
            }
            _ => Vec::new(),
        };
        for (place, action) in original.actions.iter().enumerate() {
            price.iter().for_each(|price| model.actions[place].effect.conjoin(price.clone()));
            if let Rest::Known(_) = rest {
                let is_known = model.add_atom(&action.variables[..action.arity], false);
                let own = known.iter().filter(|step| step.action.index() == place);
                model.init.extend(own.map(|step| GroundAtom {
                    predicate: is_known.predicate,
                    arguments: step.arguments.clone(),
                }));
                model.actions[place].precondition.conjoin(is_known.holds());
            }
        }
        model
    }

    /// The activities of a plan for a compiled model. Those that are not kept ones have no id yet.
    pub(super) fn decompile(&self, steps: &[Step]) -> Vec<Activity> {
        let activity = |step: &Step| {
            let found = Activity::new(0, step, self.problem.is_temporal());
            let kept = step
                .name
                .strip_prefix(KEPT)
                .and_then(|place| self.draft().activities.get(place.parse::<usize>().ok()?));
            // The state may give it another duration.
            kept.map_or(found.clone(), |kept| Activity {
                start: if kept.pinned { kept.start } else { found.start },
                duration: found.duration,
                ..kept.clone()
            })
        };
        steps.iter().filter(|step| !step.name.starts_with(DROPPED)).map(activity).collect()
    }
}

/// Makes a new counter the metric, and gives the effect that adds one to it.
fn weigh(model: &mut Model) -> Effect {
    let numeric = [
        Feature::NumericFluents,
        Feature::StateDependentCosts,
        Feature::NegativeCosts,
        Feature::GeneralMetric,
    ];
    if numeric.iter().all(|&feature| model.features.first_use(feature).is_none()) {
        // In a classical task every update is a cost.
        model
            .actions
            .iter_mut()
            .for_each(|action| action.effect.remove(&|part| matches!(part, Effect::Update(_))));
    }
    let (counter, span) = (model.add_counter("changes".to_owned(), &[], Span::default()), model.goal.span);
    model.metric =
        Some(Metric { expression: Expression::Function(counter, Vec::new()), maximize: false, span });
    model.features.note(Feature::ActionCosts, span);
    Effect::count(counter)
}

/// Lets an action happen just once, near the time of `activity`. For a pin, timed literals leave a window of one instant.
fn fix_time(model: &mut Model, action: &mut Action, activity: &Activity, leeway: f64, span: Span) {
    let (start, gap) =
        (exact(activity.start), from_ticks(SEPARATION + if activity.pinned { 0 } else { to_ticks(leeway) }));
    let due = flag(model, format!("time {} of pinned {}", activity.start, activity.action));
    let unused = flag(model, format!("not yet {}", activity.action));
    match &start - &gap {
        opening if opening < Number::default() => model.init.push(due.resolve(&[])),
        opening => model.add_event(opening, due.added(), span),
    }
    model.add_event(start + gap, due.deleted(), span);
    model.init.push(unused.resolve(&[]));
    model.features.note(Feature::TimedInitialLiterals, span);
    [due.holds(), unused.holds()].into_iter().for_each(|condition| action.precondition.conjoin(condition));
    action.effect.conjoin(unused.deleted());
    if let (Some(durative), Some(duration)) = (&mut action.durative, activity.duration)
        && durative.duration.iter().all(|bound| bound.0 != Comparator::Equal)
    {
        durative.duration.push((Comparator::Equal, Expression::Number(exact(duration))));
    }
}
