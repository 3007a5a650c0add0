//! Lets several methods take turns on one task, on any number of threads.
//!
//! The next turn goes to the member that has had the fewest ticks for its share (stride scheduling). Nothing
//! depends on the clock, so one thread repeats exactly. Members share the best plan and the best lower bound, and
//! the one that is forecast to close the gap first gets a larger share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Cost, Statistics, Step};
use planward_base::{Budget, Cancel, Stop};

use crate::progress::Progress;
use crate::solver::{Converted, Incomplete};
use crate::{Best, Report, Solver};

/// The shortest turn. Other threads start after the first one, so that small tasks never wait for them.
const FIRST_TURN: u64 = 200_000;
/// The longest turn: long enough that refilling the caches does not count.
const LONGEST_TURN: u64 = 5_000_000;

/// As much as a main thread usually has.
const HELPER_STACK: usize = 8 << 20;
/// The member with the best forecast has its share multiplied by this.
const LEADER_BONUS: u64 = 6;

/// When to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// At any plan.
    First,
    /// When the best plan is proved to cost at most this fraction of the optimum.
    Within(Cost, Cost),
}

/// What a run has established.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The aim is reached.
    Reached,
    /// No plan exists.
    Unsolvable,
    /// Every member gave up.
    GaveUp,
    /// A limit was hit.
    Stopped(Stop),
}

/// The end of a run.
pub struct Conclusion<'a, T = Step> {
    /// Why it ended.
    pub verdict: Verdict,
    /// The cost of the best plan.
    pub upper_bound: Option<Cost>,
    /// No plan costs less.
    pub lower_bound: Cost,
    /// The work of all members.
    pub statistics: Statistics,
    /// The member that found the best plan.
    pub finder: &'static str,
    /// The members that were at work. Freeing them can take long, so the caller may answer first.
    remains: Vec<Member<'a, T>>,
}

type Build<'a, T> = Box<dyn FnOnce(&mut Budget) -> Result<Box<dyn Solver<T> + 'a>, Stop> + Send + 'a>;

/// A method with its place in the schedule.
pub struct Member<'a, T = Step> {
    name: &'static str,
    share: u64,
    /// Ticks used for each unit of share.
    pass: u64,
    /// Its ticks count this many times.
    slowdown: u64,
    /// Whether it runs only with a plan (`true`), only without one (`false`), or always.
    needs_plan: Option<bool>,
    build: Option<Build<'a, T>>,
    solver: Option<Box<dyn Solver<T> + 'a>>,
    progress: Progress,
    /// Whether its forecast is the best.
    leads: bool,
}

impl<'a, T: Send + 'a> Member<'a, T> {
    /// A member that is built on its first turn.
    pub fn new(
        name: &'static str,
        build: impl FnOnce(&mut Budget) -> Result<Box<dyn Solver<T> + 'a>, Stop> + Send + 'a,
    ) -> Self {
        Self {
            name,
            share: 1,
            pass: 0,
            slowdown: 1,
            progress: Progress::default(),
            leads: false,
            needs_plan: None,
            build: Some(Box::new(build)),
            solver: None,
        }
    }

    /// Gives it this many ticks for each tick of a member with the default share of one.
    pub fn share(self, share: u64) -> Self {
        Self { share, ..self }
    }

    /// Holds it back until the others have had this many ticks for each unit of their share.
    pub fn after(self, pass: u64) -> Self {
        Self { pass, ..self }
    }

    /// Stretches its whole schedule by this factor.
    pub fn slowed(self, slowdown: u64) -> Self {
        Self { slowdown, pass: self.pass.saturating_mul(slowdown), ..self }
    }

    /// Holds it back by this many more ticks for each unit of the others' shares.
    pub fn delayed(self, pass: u64) -> Self {
        Self { pass: self.pass + pass, ..self }
    }

    /// Makes its plans into plans of another kind, where that is possible. It then knows no bound and proves nothing.
    pub fn map<U: Send + 'a>(
        self,
        convert: impl FnMut(Vec<T>, &mut Budget) -> Result<Option<Vec<U>>, Stop> + Send + 'a,
    ) -> Member<'a, U> {
        self.wrap(|inner| Box::new(Converted(inner, convert)))
    }

    /// Takes its running out of states for no more than giving up.
    pub fn without_proofs(self) -> Self {
        self.wrap(|inner| Box::new(Incomplete(inner)))
    }

    fn wrap<U>(
        self,
        wrap: impl FnOnce(Box<dyn Solver<T> + 'a>) -> Box<dyn Solver<U> + 'a> + Send + 'a,
    ) -> Member<'a, U> {
        let Self { name, share, pass, slowdown, needs_plan, build, progress, leads, .. } = self;
        let build = build.map(|build| Box::new(|budget: &mut Budget| build(budget).map(wrap)) as Build<U>);
        Member { name, share, pass, slowdown, needs_plan, build, solver: None, progress, leads }
    }

    /// Ends it when there is a plan.
    pub fn until_plan(self) -> Self {
        Self { needs_plan: Some(false), ..self }
    }

    /// Holds it back until there is a plan.
    pub fn from_plan(self) -> Self {
        Self { needs_plan: Some(true), ..self }
    }

    fn turn(&mut self, best: Option<&Best<T>>, budget: &mut Budget) -> Result<Report<T>, Stop> {
        let start = budget.spent();
        budget.phase(self.name);
        if let Some(build) = self.build.take() {
            self.solver = Some(build(budget)?);
        }
        let ticks = (self.pass * self.share / self.slowdown / 4).clamp(FIRST_TURN, LONGEST_TURN);
        let report =
            self.solver.as_mut().map_or(Ok(Report::GaveUp), |solver| solver.run(ticks, best, budget));
        let spent = budget.spent() - start;
        self.pass += spent * self.slowdown / self.share / if self.leads { LEADER_BONUS } else { 1 } + 1;
        self.progress.record(spent, self.solver.as_ref().map_or(0, |solver| solver.lower_bound()));
        report
    }
}

/// Returns the cost of a plan, and first checks and announces it if that is below the given bound. Without an answer
/// the plan is wrong, and the run gives up.
pub type Judge<'a, T> = dyn FnMut(&[T], Option<Cost>, &mut Budget) -> Result<Option<Cost>, Stop> + Send + 'a;

/// A run of several members.
pub struct Portfolio<'a, T = Step> {
    /// When to stop.
    pub aim: Aim,
    /// The most threads to use.
    pub threads: usize,
    /// Called with each plan that a member reports.
    pub judge: &'a mut Judge<'a, T>,
}

type SharedBest<T> = Option<Arc<Best<T>>>;

struct Board<'a, 'b, T> {
    portfolio: Portfolio<'b, T>,
    idle: Vec<Member<'a, T>>,
    best: SharedBest<T>,
    conclusion: Conclusion<'a, T>,
    /// Flipped when the verdict stands.
    done: Cancel,
}

impl<'b, T: Send + Sync> Portfolio<'b, T> {
    /// Runs `members` until the aim is reached, a proof ends the search, or a limit is hit.
    pub fn run<'a>(self, members: Vec<Member<'a, T>>, budget: &mut Budget) -> Conclusion<'a, T>
    where
        T: 'a,
    {
        let (done, helpers) = (Cancel::default(), self.threads.min(members.len()).saturating_sub(1));
        let conclusion = Conclusion {
            verdict: Verdict::GaveUp,
            upper_bound: None,
            lower_bound: 0,
            statistics: Statistics::default(),
            finder: "",
            remains: Vec::new(),
        };
        let board =
            Mutex::new(Board { portfolio: self, idle: members, best: None, conclusion, done: done.clone() });
        let mut own = budget.fork(&done);
        if take_turn(&board, &mut own) {
            std::thread::scope(|scope| {
                for _ in 0..helpers {
                    let (board, mut budget) = (&board, own.clone());
                    // If the system has no thread to spare, the others do its work.
                    std::thread::Builder::new()
                        .stack_size(HELPER_STACK)
                        .spawn_scoped(scope, move || work(board, &mut budget))
                        .ok();
                }
                work(&board, &mut own);
            });
        }
        budget.absorb(&own);
        let mut board = board.into_inner().unwrap_or_else(PoisonError::into_inner);
        std::mem::take(&mut board.idle).into_iter().for_each(|member| board.retire(member));
        board.conclusion
    }
}

fn lock<'c, T>(mutex: &'c Mutex<T>) -> MutexGuard<'c, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn work<'a, T: Send + 'a>(board: &Mutex<Board<'a, '_, T>>, budget: &mut Budget) {
    while take_turn(board, budget) {}
}

/// Gives one member a turn, and says whether to go on.
fn take_turn<'a, T: Send + 'a>(board: &Mutex<Board<'a, '_, T>>, budget: &mut Budget) -> bool {
    let Some((mut member, best)) = lock(board).next() else { return false };
    let report = member.turn(best.as_deref(), budget);
    let mut board = lock(board);
    match board.record(&member, report, best.map(|best| best.cost), budget) {
        true => board.idle.push(member),
        false => board.retire(member),
    }
    !board.done.is_cancelled()
}

impl<'a, T> Board<'a, '_, T> {
    fn next(&mut self) -> Option<(Member<'a, T>, SharedBest<T>)> {
        let has_plan = self.best.is_some();
        let finished: Vec<_> =
            self.idle.extract_if(.., |member| has_plan && member.needs_plan == Some(false)).collect();
        finished.into_iter().for_each(|member| self.retire(member));
        let ready =
            self.idle.iter().enumerate().filter(|(_, member)| has_plan || member.needs_plan != Some(true));
        let (index, _) = ready.min_by_key(|(_, member)| member.pass).filter(|_| !self.done.is_cancelled())?;
        let mut member = self.idle.remove(index);
        if let Some(best) = &self.best {
            let step = (best.cost / best.plan.len().max(1) as Cost).max(1);
            let forecast = |member: &Member<T>| member.progress.forecast(best.cost, step);
            member.leads = forecast(&member)
                .is_some_and(|own| self.idle.iter().filter_map(forecast).all(|other| own <= other));
        }
        Some((member, self.best.clone()))
    }

    fn retire(&mut self, member: Member<'a, T>) {
        self.conclusion.statistics +=
            member.solver.as_ref().map(|solver| solver.statistics()).unwrap_or_default();
        self.conclusion.remains.extend(self.done.is_cancelled().then_some(member));
    }

    fn conclude(&mut self, verdict: Verdict) {
        self.conclusion.verdict = verdict;
        self.done.cancel();
    }

    /// Takes in the result of a turn that was played under `bound`, and says whether the member goes on.
    fn record(
        &mut self,
        member: &Member<T>,
        report: Result<Report<T>, Stop>,
        bound: Option<Cost>,
        budget: &mut Budget,
    ) -> bool {
        if self.done.is_cancelled() {
            return false;
        }
        let proved = member.solver.as_ref().map_or(0, |solver| solver.lower_bound());
        self.conclusion.lower_bound = self.conclusion.lower_bound.max(proved.min(bound.unwrap_or(Cost::MAX)));
        let goes_on = matches!(report, Ok(Report::Plan(_) | Report::Paused));
        match (report, bound) {
            (Ok(Report::Plan(plan)), _) => self.offer(plan, member.name, budget),
            (Ok(Report::Exhausted), Some(bound)) => {
                self.conclusion.lower_bound = self.conclusion.lower_bound.max(bound)
            }
            (Ok(Report::Exhausted), None) => self.conclude(Verdict::Unsolvable),
            (Ok(Report::GaveUp | Report::Paused), _) => {}
            // Dropping this member may leave the others enough.
            (Err(Stop::Memory), _) => self.conclusion.verdict = Verdict::Stopped(Stop::Memory),
            (Err(stop), _) => self.conclude(Verdict::Stopped(stop)),
        }
        let Conclusion { upper_bound, lower_bound, .. } = self.conclusion;
        let is_reached = |upper: Cost| match self.portfolio.aim {
            Aim::First => true,
            Aim::Within(numerator, denominator) => {
                u128::from(upper) * u128::from(denominator) <= u128::from(lower_bound) * u128::from(numerator)
            }
        };
        if upper_bound.is_some_and(is_reached) {
            self.conclude(Verdict::Reached);
        }
        goes_on
    }

    fn offer(&mut self, plan: Vec<T>, finder: &'static str, budget: &mut Budget) {
        match (self.portfolio.judge)(&plan, self.conclusion.upper_bound, budget) {
            Ok(Some(cost)) if self.conclusion.upper_bound.is_some_and(|best| best <= cost) => {}
            Ok(Some(cost)) => {
                (self.best, self.conclusion.upper_bound, self.conclusion.finder) =
                    (Some(Arc::new(Best { plan, cost })), Some(cost), finder)
            }
            Ok(None) => self.conclude(Verdict::GaveUp),
            Err(stop) => self.conclude(Verdict::Stopped(stop)),
        }
    }
}
