//! The methods for hierarchical tasks: a lifted depth-first search that starts at once, and heuristic searches over
//! the ground hierarchy.

mod ground;
mod lifted;
mod tree;

use planward_base::{Budget, Lazy, Stop};
use planward_ground::CostScale;
use planward_ground::normal::Normal;
use planward_model::{Action, Effect, Feature, Model};
use planward_search::{Finished, Member, Report, Restarts, Solver, Statistics};

use ground::{Grounded, Style};
pub use lifted::Obstacle;
use lifted::{Order, Program, Tabled};
pub use tree::{Node, write};

/// The lifted search has this many ticks to itself, and more for each task of the problem.
const HEAD_START: u64 = 1_500_000;
const TICKS_PER_TASK: u64 = 5000;
/// The ticks of the first attempt at grounding. Each further one gets four times as many.
const FIRST_GROUNDING: u64 = 60_000_000;
const EXPLANATION_TICKS: u64 = 50_000_000;

/// The model without its hierarchy, and with one more action for each method, which tests its precondition.
pub fn flatten(model: &Model) -> Model {
    let mut flat = Model { methods: Vec::new(), network: None, ..model.clone() };
    flat.features.remove(Feature::Hierarchy);
    flat.actions.extend(model.all_methods().map(|method| Action {
        name: method.name.clone(),
        variables: method.variables.clone(),
        arity: method.arity,
        precondition: method.precondition.clone(),
        effect: Effect::default(),
        durative: None,
        sensors: Vec::new(),
        span: method.span,
    }));
    flat
}

/// A hierarchical model, with what is worked out about it.
pub struct Hierarchy<'a> {
    model: &'a Model,
    flat: &'a Normal<'a>,
    /// Absent if the lifted search cannot handle the model.
    program: Option<Program<'a>>,
    grounded: Lazy<Option<Grounded>>,
}

type Built<'a> = Result<Box<dyn Solver<Node> + 'a>, Stop>;

fn finished<'a>(report: Report<Node>) -> Built<'a> {
    Ok(Box::new(Finished(Some(report), Statistics::default())))
}

impl<'a> Hierarchy<'a> {
    /// `flat` is the normal form of what [`flatten`] gives.
    pub fn new(model: &'a Model, flat: &'a Normal<'a>, budget: &mut Budget) -> Result<Self, Stop> {
        let can_lift = flat.model.beyond_classical().is_none() && model.rules.is_empty();
        Ok(Self {
            model,
            flat,
            program: can_lift.then(|| Program::new(model, flat, budget)).transpose()?,
            grounded: Lazy::default(),
        })
    }

    fn grounded(&self, budget: &mut Budget) -> Result<Option<&Grounded>, Stop> {
        self.grounded.get(|| Grounded::new(self.model, self.flat, budget)).map(Option::as_ref)
    }

    /// What the costs of the searches mean, unless the metric is no sum of action costs.
    pub fn scale(&self, budget: &mut Budget) -> Result<Option<CostScale>, Stop> {
        let grounded = if self.model.metric.is_some() { self.grounded(budget)? } else { None };
        Ok(grounded.map_or(Some(CostScale::default()), |grounded| {
            grounded.is_additive.then(|| grounded.analysis.task.scale.clone())
        }))
    }

    /// The number of ground actions, if the model has been grounded.
    pub fn ground_actions(&self) -> Option<usize> {
        Some(self.grounded.built()?.as_ref()?.analysis.task.operator_count())
    }

    /// A ground search. Grounding is begun again with more ticks until it ends, so that it never starves the others.
    fn ground_member(&self, name: &'static str, style: Style) -> Member<'_, Node> {
        Member::new(name, move |_| {
            Ok(Box::new(ground::Patient::new(FIRST_GROUNDING, move |budget| {
                match self.grounded(budget)? {
                    Some(grounded) => ground::search(self.model, grounded, style, budget),
                    None => finished(Report::Exhausted),
                }
            })))
        })
    }

    /// The members that look for a first plan and, if `is_improving`, those that look for the best.
    pub fn members(&self, seed: u64, is_improving: bool) -> Vec<Member<'_, Node>> {
        let (is_total, mut members) =
            (self.model.all_methods().all(|method| method.is_totally_ordered()), Vec::new());
        let tasks = self.model.network.as_ref().map_or(0, |network| network.subtasks.len() as u64);
        let delay = if self.program.is_some() { HEAD_START + TICKS_PER_TASK * tasks } else { 0 };
        if let Some(program) = &self.program {
            let written = Member::new("depth-first search", |budget| {
                Ok(Box::new(Tabled::new(program, Order::Written, budget)?))
            });
            let shuffled = Member::new("restarting depth-first search", move |_| {
                Ok(Box::new(Restarts::new(HEAD_START, move |round, budget| {
                    let order =
                        [Order::Shuffled, Order::Reversed][round as usize % 2](seed.wrapping_add(round));
                    Ok(Box::new(Tabled::new(program, order, budget)?))
                })))
            });
            members.extend(
                [written.share(2), shuffled.after(delay)]
                    .map(|member| if is_total { member } else { member.without_proofs() }),
            );
        }
        for (name, weight) in [("greedy search", None), ("weighted search", Some(2))] {
            let member = self.ground_member(name, Style::Linear(weight)).share(2).after(delay);
            members.push(if is_total { member } else { member.without_proofs() });
        }
        if !is_total {
            members.push(self.ground_member("interleaving search", Style::Interleaving).after(delay));
        }
        let mut members: Vec<_> = members.into_iter().map(Member::until_plan).collect();
        if is_improving {
            members.push(self.ground_member("A*", Style::Optimal).share(4).from_plan());
            members.push(self.ground_member("improving search", Style::Improving).from_plan());
            if let Some(program) = self.program.as_ref().filter(|_| is_total && self.model.metric.is_none()) {
                members.push(
                    Member::new("uniform-cost search", |budget| {
                        Ok(Box::new(Tabled::new(program, Order::Cheapest, budget)?))
                    })
                    .from_plan(),
                );
            }
        }
        members
    }

    /// For a problem without a plan: what stands in the way when its tasks are done in their written order, if that
    /// is quick to find.
    pub fn obstacles(&self, budget: &mut Budget) -> Result<Vec<Obstacle>, Stop> {
        let Some(program) = &self.program else { return Ok(Vec::new()) };
        let explain = |budget: &mut Budget| {
            let mut search = Tabled::new(program, Order::Explaining, budget)?;
            search.run(u64::MAX, None, budget)?;
            search.obstacles(budget)
        };
        Ok(budget.within(EXPLANATION_TICKS, explain)?.unwrap_or_default())
    }
}
