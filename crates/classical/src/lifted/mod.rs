//! Search without grounding, for tasks whose ground form is too large (Corrêa et al., 2020).
//!
//! Two searches take turns: a lazy one that follows relaxed plans, and a width search that needs no more than the
//! successors, for tasks where even the relaxation is expensive.

mod evaluator;
mod relaxation;
mod relaxed_plan;
mod space;
mod split;
mod width;

use planward_base::{Budget, Stop};
use planward_ground::normal::Normal;
use planward_model::Plan;
use planward_search::{BestFirst, Heuristic, Measure, Queue, Settings, Statistics, Status, Verdict, shorten};

use crate::forward::BOOST;
use relaxed_plan::RelaxedPlan;
use space::LiftedSpace;
use width::{GoalCount, Novelty};

const TURN: u64 = 2_000_000;
/// The width search starts after this many ticks of the other.
const HEAD_START: u64 = 20_000_000;

/// A lifted search that can be paused.
pub struct Lifted<'a> {
    /// Each with the ticks that it has had.
    searches: Vec<(u64, BestFirst<'a, LiftedSpace<'a>>)>,
    finished: Statistics,
}

impl<'a> Lifted<'a> {
    /// A search that has not started.
    pub fn new(normal: &'a Normal<'a>, budget: &mut Budget) -> Result<Self, Stop> {
        let [first, second] = [0, 1].map(Measure::Heuristic);
        let guided = Settings::lazy_greedy(BOOST, None);
        let wide =
            Settings { queues: vec![Queue::by(&[second, first, Measure::Depth])], ..Settings::default() };
        let space = LiftedSpace::new(normal, budget)?;
        let relaxed: Vec<Box<dyn Heuristic<_>>> = vec![Box::new(RelaxedPlan::new(normal, budget)?)];
        let counting: Vec<Box<dyn Heuristic<_>>> = vec![Box::new(GoalCount), Box::new(Novelty::default())];
        let searches = vec![
            (0, BestFirst::new(space.clone(), relaxed, guided)),
            (HEAD_START, BestFirst::new(space, counting, wide)),
        ];
        Ok(Self { searches, finished: Statistics::default() })
    }

    /// Searches for about `ticks` more ticks. Without a plan, a verdict means that there is no point in going on.
    pub fn run(&mut self, ticks: u64, budget: &mut Budget) -> Result<Result<Plan, Option<Verdict>>, Stop> {
        budget.phase("lifted search");
        let pause = budget.spent().saturating_add(ticks);
        while budget.spent() < pause {
            let Some(index) = (0..self.searches.len()).min_by_key(|&index| self.searches[index].0) else {
                return Ok(Err(Some(Verdict::GaveUp)));
            };
            let ((spent, search), start) = (&mut self.searches[index], budget.spent());
            let status = search.run(TURN, budget)?;
            *spent += budget.spent() - start;
            match status {
                Status::Found(steps) => {
                    let steps = shorten(search.space(), steps, budget)?;
                    return Ok(Ok(steps.into_iter().map(|step| search.space().action(step)).collect()));
                }
                Status::Exhausted if search.space().is_complete() => {
                    return Ok(Err(Some(Verdict::Unsolvable)));
                }
                Status::Exhausted => self.finished += self.searches.remove(index).1.statistics(),
                Status::Paused => {}
            }
        }
        Ok(Err(None))
    }

    /// The work so far.
    pub fn statistics(&self) -> Statistics {
        let mut sum = self.finished;
        self.searches.iter().for_each(|(_, search)| sum += search.statistics());
        sum
    }
}
