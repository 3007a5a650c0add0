//! A way from a belief to the goal, or to a node of the plan so far, for some of the observations.

use planward_base::{Budget, Interner, Stop};
use planward_ground::OperatorId;
use planward_heuristics::Possibilities;
use planward_search::{
    Advice, BestFirst, Cost, Evaluation, Heuristic, Measure, Queue, Settings, Space, Statistics, Status,
    Step, Visit, Word, shorten,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::plan::Plan;
use super::space::{Belief, Beliefs, diagram};

/// The ticks of the blind search for a node to join.
const JOINING: u64 = 150_000;

/// With more steps than this at the start, a successor is evaluated only when its turn comes. Choosing among them all
/// gives smaller plans, but each takes a diagram.
const MOST_EAGER_STEPS: usize = 64;

/// What a search takes unknown facts to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outlook {
    /// Whatever suits the goal, which leads to the nearest chance first.
    Hopeful,
    /// What they are in the belief's first state, which leads to an orderly sweep. A plan must work for whatever is
    /// seen, so a search that finds no way with these observations still proves that there is none.
    Orderly,
}

/// For a belief, the operators that lead to one without a plan.
pub type Forbidden = FxHashMap<Belief, FxHashSet<OperatorId>>;

pub struct Weak<'a, 'b> {
    pub beliefs: &'b mut Beliefs<'a>,
    pub plan: &'b Plan,
    pub forbidden: &'b Forbidden,
    pub start: &'b [Word],
    /// An operator, and the facts that are seen after it.
    pub steps: Interner<u32>,
    pub may_branch: bool,
    pub outlook: Outlook,
}

impl Space for &mut Weak<'_, '_> {
    fn width(&self) -> usize {
        self.start.len()
    }

    fn initial(&mut self, state: &mut [Word], _: &mut Budget) -> Result<(), Stop> {
        state.copy_from_slice(self.start);
        Ok(())
    }

    fn is_goal(&mut self, state: &[Word], budget: &mut Budget) -> Result<bool, Stop> {
        Ok(self.plan.join(self.beliefs, state, budget)?.is_some())
    }

    fn steps(&mut self, state: &[Word], steps: &mut Vec<Step>, budget: &mut Budget) -> Result<(), Stop> {
        let forbidden = self.forbidden.get(state);
        for operator in self
            .beliefs
            .applicable(state, budget)?
            .into_iter()
            .filter(|operator| forbidden.is_none_or(|set| !set.contains(operator)))
        {
            if self.beliefs.sensors[operator].is_empty() {
                steps.push(Step::new(self.steps.intern(&[operator.0]).0));
                continue;
            }
            for seen in self.beliefs.sightings(state, operator, self.outlook == Outlook::Orderly, budget)? {
                if self.may_branch || seen.is_empty() {
                    let row: Vec<_> =
                        [operator.0].into_iter().chain(seen.iter().map(|fact| fact.0)).collect();
                    steps.push(Step::new(self.steps.intern(&row).0));
                }
            }
        }
        Ok(())
    }

    fn allows(&mut self, state: &[Word], step: Step, budget: &mut Budget) -> Result<bool, Stop> {
        let (row, branching, values) = (
            &self.steps.rows()[step],
            self.beliefs.branching.clone(),
            self.beliefs.values(diagram(state), budget)?,
        );
        let operator = OperatorId(row[0]);
        if self.forbidden.get(state).is_some_and(|set| set.contains(&operator))
            || !self.beliefs.knows(state, &values, &branching.task().preconditions[operator], budget)?
        {
            return Ok(false);
        }
        Ok(self.beliefs.sensors[operator].is_empty()
            || self
                .beliefs
                .sightings(state, operator, false, budget)?
                .iter()
                .any(|seen| seen.iter().map(|fact| &fact.0).eq(&row[1..])))
    }

    fn apply(&mut self, state: &mut [Word], step: Step, budget: &mut Budget) -> Result<(), Stop> {
        let row = &self.steps.rows()[step];
        self.beliefs.progress(state, OperatorId(row[0]), budget)?;
        row[1..].iter().try_for_each(|&fact| {
            self.beliefs
                .observe(state, planward_ground::FactId(fact), budget)
                .map(|seen| state.copy_from_slice(&seen))
        })
    }

    fn cost(&self, _: Step) -> Cost {
        1
    }
}

/// h-add, in which a fact that is possible but not known costs a step.
struct Distance<'a, 'b>(&'b mut Possibilities<'a>);

impl Heuristic<&mut Weak<'_, '_>> for Distance<'_, '_> {
    fn evaluate(
        &mut self,
        space: &mut &mut Weak,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        let (is_orderly, node) = (space.outlook == Outlook::Orderly, diagram(visit.state));
        let beliefs = &mut *space.beliefs;
        let (values, task, mut facts) = (beliefs.values(node, budget)?, beliefs.branching.task(), Vec::new());
        let mut allowed = values.to_vec();
        for (level, value) in beliefs.diagrams.first_path(node).take_while(|_| is_orderly) {
            allowed[level as usize] = 1 << u8::from(value);
        }
        let mut known = Vec::new();
        for variable in task.variables() {
            match beliefs.level_of[variable].map(|level| level as usize) {
                Some(level) => if values[level] == 3 { &mut facts } else { &mut known }.extend(
                    task.facts(variable)
                        .zip([2, 1])
                        .filter(|pair| allowed[level] & pair.1 != 0)
                        .map(|pair| pair.0),
                ),
                None => known.push(beliefs.packing.fact(visit.state, variable)),
            }
        }
        let delays = vec![1; facts.len()];
        facts.extend(known);
        budget.tick(3 * facts.len())?;
        self.0.estimate(&facts, &delays, budget)
    }
}

/// The number of variables that are not known.
struct Ignorance;

impl Heuristic<&mut Weak<'_, '_>> for Ignorance {
    fn evaluate(
        &mut self,
        space: &mut &mut Weak,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        Ok(Some(
            space
                .beliefs
                .values(diagram(visit.state), budget)?
                .iter()
                .step_by(2)
                .filter(|&&values| values == 3)
                .count() as Cost,
        ))
    }
}

impl Weak<'_, '_> {
    /// The way as rows of an operator and what is seen, unless there is none.
    pub fn search(
        &mut self,
        estimator: &mut Possibilities,
        statistics: &mut Statistics,
        budget: &mut Budget,
    ) -> Result<Option<Vec<Vec<u32>>>, Stop> {
        let [distance, ignorance] = [0, 1].map(Measure::Heuristic);
        let mut status = Status::Paused;
        if !self.plan.steps.is_empty() {
            self.may_branch = false;
            let mut search = BestFirst::new(
                &mut *self,
                Vec::new(),
                Settings { queues: vec![Queue::by(&[Measure::Cost])], ..Settings::default() },
            );
            status = search.run(JOINING, budget)?;
            *statistics += search.statistics();
        }
        self.may_branch = true;
        if !matches!(status, Status::Found(_)) {
            let queues = vec![
                Queue::by(&[distance, ignorance]),
                Queue::by(&[distance, ignorance]),
                Queue::by(&[ignorance, distance]),
            ];
            let heuristics: Vec<Box<dyn Heuristic<_>>> =
                vec![Box::new(Distance(estimator)), Box::new(Ignorance)];
            let is_wide = self.beliefs.applicable(self.start, budget)?.len() > MOST_EAGER_STEPS;
            let evaluation = if is_wide { Evaluation::Lazy } else { Evaluation::Eager };
            let mut search = BestFirst::new(
                &mut *self,
                heuristics,
                Settings { queues, evaluation, ..Settings::default() },
            );
            status = search.run(u64::MAX, budget)?;
            *statistics += Statistics { initial_h: None, ..search.statistics() };
        }
        let Status::Found(path) = status else { return Ok(None) };
        // Each needless observation would double the plan.
        let path = shorten(&mut &mut *self, path, budget)?;
        Ok(Some(path.into_iter().map(|step| self.steps.rows()[step].to_vec()).collect()))
    }
}
