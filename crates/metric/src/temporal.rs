//! The members for temporal models.
//!
//! Most need no concurrency: their actions are compressed, any sequential method finds a plan, and the scheduler
//! overlaps what it can. Where windows, deadlines or envelopes can make a sequence impossible, the scheduler takes
//! part in the search. Searches over split actions come later, and one of them can prove that there is no plan.

use planward_base::{Budget, Lazy, Stop};
use planward_classical::{Analysis, BOOST};
use planward_ground::temporal::{Detail, Role, Timetable};
use planward_ground::{Draft, Forward};
use planward_heuristics::{LandmarkCount, RelaxedPlan, ValueNovelty};
use planward_model::{Feature, Model};
use planward_search::{
    Best, BestFirst, Evaluation, Finished, Heuristic, Measure, Member, Queue, Report, Restarts, Settings,
    Solver, Space, Statistics, Status, Step, shorten,
};

use crate::numeric_members;
use crate::scheduler::Scheduled;
use crate::simulation::{Patient, Simulation};
use crate::timed::{Elapsed, Punctual, Timed, Untimed, value_of};
use crate::zones::{Inclusion, Zones};

/// The ticks of the first restart, beyond what the task's size adds.
const FIRST_ROUND: u64 = 3_000_000;

type Built<'a> = Result<Box<dyn Solver<Scheduled> + 'a>, Stop>;

/// Says whether a schedule is valid.
pub type Accepts<'a> = dyn Fn(&[Scheduled], &mut Budget) -> Result<bool, Stop> + Sync + 'a;

struct Stage<'a> {
    analysis: Analysis,
    timetable: Timetable<'a>,
}

impl Stage<'_> {
    /// Whether some sequences cannot be scheduled.
    fn is_timed(&self) -> bool {
        self.timetable.has_windows()
            || self.timetable.roles.iter().any(|role| !matches!(role, Role::Whole(_)))
    }
}

/// A temporal model with its tasks, each built when a member first needs it.
pub struct Temporal<'a> {
    model: &'a Model,
    /// The model without deferred effects, and its draft.
    plain: &'a Model,
    draft: &'a Draft,
    stages: [Lazy<Option<Stage<'a>>>; 4],
}

/// A search whose paths `conclude` turns into schedules.
struct Searcher<'a, S, C> {
    search: BestFirst<'a, S>,
    /// Also told when the states have run out, with no path.
    conclude: C,
    /// Tells the space the value of the best plan so far.
    bound: fn(&mut S, f64),
}

impl<S: Space + Send, C> Solver<Scheduled> for Searcher<'_, S, C>
where
    C: FnMut(&mut S, Option<Vec<Step>>, &mut Budget) -> Result<Report<Scheduled>, Stop> + Send,
{
    fn run(
        &mut self,
        ticks: u64,
        best: Option<&Best<Scheduled>>,
        budget: &mut Budget,
    ) -> Result<Report<Scheduled>, Stop> {
        best.into_iter().for_each(|best| (self.bound)(self.search.space(), value_of(best.cost)));
        match self.search.run(ticks, budget)? {
            Status::Found(path) => (self.conclude)(self.search.space(), Some(path), budget),
            Status::Exhausted => (self.conclude)(self.search.space(), None, budget),
            Status::Paused => Ok(Report::Paused),
        }
    }

    fn statistics(&self) -> Statistics {
        Statistics { initial_h: None, ..self.search.statistics() }
    }
}

fn finished<'a>(report: Report<Scheduled>) -> Built<'a> {
    Ok(Box::new(Finished(Some(report), Statistics::default())))
}

/// How a search that schedules as it goes is guided.
#[derive(Clone, Copy)]
struct Style {
    lookahead: bool,
    /// Whether the relaxed plan goes by durations and by when facts become available.
    is_punctual: bool,
    landmarks: bool,
    seed: Option<u64>,
}

impl<'a> Temporal<'a> {
    /// Nothing is built yet. `plain` is the model [without deferred effects](crate::without_deferred_effects).
    pub fn new(model: &'a Model, plain: &'a Model, draft: &'a Draft) -> Self {
        Self { model, plain, draft, stages: Default::default() }
    }

    fn stage(&self, detail: Detail, budget: &mut Budget) -> Result<Option<&Stage<'a>>, Stop> {
        let build = || {
            Ok(self
                .draft
                .temporal(self.plain, detail, budget)?
                .map(|(task, timetable)| Stage { analysis: Analysis::new(task), timetable }))
        };
        self.stages[detail as usize].get(build).map(Option::as_ref)
    }

    fn timed<'b>(&'b self, stage: &'b Stage, budget: &mut Budget) -> Result<Timed<'b>, Stop> {
        Timed::new(self.model, Forward::new(&stage.analysis.task), &stage.timetable, budget)
    }

    fn scheduling_search<'b>(
        &'b self,
        stage: &'b Stage,
        style: Style,
        is_improving: bool,
        budget: &mut Budget,
    ) -> Built<'b> {
        let (analysis, mut space) = (&stage.analysis, self.timed(stage, budget)?);
        let graph = if style.is_punctual {
            analysis.real_relaxation(budget)?
        } else {
            analysis.unit_relaxation(budget)?
        };
        let plan = RelaxedPlan::new(&analysis.task, graph).counting_steps();
        let plan = if style.lookahead { plan.with_lookahead() } else { plan };
        let rate = if style.is_punctual { stage.timetable.cost_per_tick } else { 0.0 };
        let mut heuristics: Vec<Box<dyn Heuristic<Timed>>> = vec![
            Box::new(Elapsed::new(&space, stage.is_timed() || is_improving)),
            Box::new(Punctual::new(&mut space, plan, rate)),
            Box::new(Untimed(ValueNovelty::new(1))),
        ];
        let [time, distance, novelty, landmarks] = [0, 1, 2, 3].map(Measure::Heuristic);
        let mut queues = vec![
            Queue::by(&[distance, time]),
            Queue::by(&[distance, time]).preferred(),
            Queue::by(&[novelty, distance, time]),
        ];
        let mut progress = vec![1];
        if style.landmarks {
            heuristics.push(Box::new(Untimed(LandmarkCount::new(analysis.landmarks(budget)?))));
            queues.push(Queue::by(&[landmarks, distance, time]).preferred());
            progress.push(3);
        }
        let settings = Settings {
            evaluation: Evaluation::Lazy,
            queues,
            progress,
            boost: BOOST,
            forget_pruned: true,
            seed: style.seed,
            ..Settings::default()
        };
        let conclude = |space: &mut Timed, path: Option<Vec<Step>>, budget: &mut Budget| {
            let Some(path) = path else { return Ok(Report::Exhausted) };
            let short = shorten(&mut space.forward, path.clone(), budget)?;
            let schedules = [space.schedule(&short, budget)?, space.schedule(&path, budget)?];
            Ok(schedules
                .into_iter()
                .flatten()
                .min_by_key(|found| found.0)
                .map_or(Report::Paused, |found| Report::Plan(found.1)))
        };
        let bound = Timed::set_ceiling;
        Ok(Box::new(Searcher { search: BestFirst::new(space, heuristics, settings), conclude, bound }))
    }

    /// A series of scheduling searches, in the styles that `style` gives for each round.
    fn series<'b>(
        &'b self,
        name: &'static str,
        detail: Detail,
        is_improving: bool,
        style: impl Fn(u64) -> Style + Send + 'b,
    ) -> Member<'b, Scheduled> {
        let member = Member::new(name, move |budget| {
            let Some(stage) = self.stage(detail, budget)? else { return finished(Report::GaveUp) };
            Ok(Box::new(Restarts::new(FIRST_ROUND + 300 * stage.analysis.size(), move |round, budget| {
                self.scheduling_search(stage, style(round), is_improving, budget)
            })))
        });
        member.without_proofs()
    }

    fn zone_search<'b>(&'b self, accepts: &'b Accepts, budget: &mut Budget) -> Built<'b> {
        let has_deferred = !std::ptr::eq(self.model, self.plain);
        let mut is_proof = !has_deferred && self.draft.is_covered_by_zones();
        let Some(stage) = self.stage(Detail::Relaxed, budget)? else {
            return finished(if is_proof { Report::Exhausted } else { Report::GaveUp });
        };
        let task = &stage.analysis.task;
        let space = Zones::new(self.model, Forward::new(task), &stage.timetable);
        let heuristics: Vec<Box<dyn Heuristic<Zones>>> = vec![
            Box::new(Inclusion::new(&space)),
            Box::new(Untimed(RelaxedPlan::new(task, stage.analysis.unit_relaxation(budget)?))),
        ];
        let [running, distance] = [0, 1].map(Measure::Heuristic);
        let queues = vec![Queue::by(&[distance, running]), Queue::by(&[Measure::Depth])];
        let conclude = move |space: &mut Zones, path: Option<Vec<Step>>, budget: &mut Budget| {
            let Some(path) = path else {
                return Ok(if is_proof && !space.has_overflowed && !task.numbers.has_overflowed() {
                    Report::Exhausted
                } else {
                    Report::GaveUp
                });
            };
            is_proof = false;
            Ok(match self.timed(stage, budget)?.schedule(&path, budget)? {
                Some((_, schedule)) if accepts(&schedule, budget)? => Report::Plan(schedule),
                _ => Report::Paused,
            })
        };
        let settings = Settings { queues, forget_pruned: true, ..Settings::default() };
        Ok(Box::new(Searcher {
            search: BestFirst::new(space, heuristics, settings),
            conclude,
            bound: |_, _| {},
        }))
    }

    fn simulation<'b>(&'b self, accepts: &'b Accepts, budget: &mut Budget) -> Built<'b> {
        let Some(Stage { analysis, timetable }) = self.stage(Detail::Simulated, budget)? else {
            return finished(Report::GaveUp);
        };
        let space = Simulation::new(self.model, Forward::new(&analysis.task), timetable);
        let guide = Patient(RelaxedPlan::new(&analysis.task, analysis.unit_relaxation(budget)?));
        let [distance, depth] = [Measure::Heuristic(0), Measure::Depth];
        let queues = vec![
            Queue::by(&[distance, depth]),
            Queue::by(&[distance, depth]).preferred(),
            Queue::by(&[depth]).preferred(),
        ];
        // A comparison can change between two ticks, where the simulation does not look.
        let conclude = |space: &mut Simulation, path: Option<Vec<Step>>, budget: &mut Budget| {
            let Some(schedule) = path.map(|path| space.schedule(&path, budget)).transpose()?.flatten() else {
                return Ok(Report::GaveUp);
            };
            Ok(if accepts(&schedule, budget)? { Report::Plan(schedule) } else { Report::Paused })
        };
        let settings = Settings { evaluation: Evaluation::Lazy, queues, ..Settings::default() };
        Ok(Box::new(Searcher {
            search: BestFirst::new(space, vec![Box::new(guide)], settings),
            conclude,
            bound: |_, _| {},
        }))
    }

    /// The members that look for a first schedule on this many threads, and those that then improve on it. If the
    /// task `is_doubted` to have one, the member that can prove so gets most of the time.
    pub fn members<'b>(
        &'b self,
        seed: u64,
        threads: usize,
        is_doubted: bool,
        accepts: &'b Accepts,
        budget: &mut Budget,
    ) -> Result<Vec<Member<'b, Scheduled>>, Stop> {
        let compressed = self.stage(Detail::Compressed, budget)?;
        let later = 10 * FIRST_ROUND + 3000 * self.draft.action_count() as u64;
        let varied = |offset: u64| {
            move |round: u64| Style {
                lookahead: round % 2 == 1,
                is_punctual: round % 3 != 2,
                landmarks: round % 4 >= 2,
                seed: Some(seed.wrapping_add((offset << 32) + round)),
            }
        };
        let mut members = Vec::new();
        if let Some(stage) = compressed {
            let single = |name, lookahead, is_punctual| {
                let style = Style { lookahead, is_punctual, landmarks: false, seed: Some(seed) };
                Member::new(name, move |budget| self.scheduling_search(stage, style, false, budget))
                    .without_proofs()
            };
            members.push(single("scheduling search", false, true).share(2));
            members.push(single("scheduling lookahead", true, true).share(2).after(FIRST_ROUND / 2));
            if stage.is_timed() {
                members
                    .push(single("scheduling lookahead by steps", true, false).share(2).after(FIRST_ROUND));
                members.extend((1..threads.max(4) as u64 - 2).map(|index| {
                    self.series("restarting search", Detail::Compressed, false, varied(index))
                        .share(4)
                        .after(FIRST_ROUND)
                }));
            } else {
                let schedule = move |plan: Vec<Step>, budget: &mut Budget| {
                    Ok(self.timed(stage, budget)?.schedule(&plan, budget)?.map(|found| found.1))
                };
                members.extend(
                    numeric_members(&stage.analysis, seed, threads)
                        .into_iter()
                        .map(|member| member.map(schedule).delayed(FIRST_ROUND)),
                );
            }
        }
        members.push(
            self.series("search over starts and ends", Detail::Split, false, varied(0))
                .after(later)
                .slowed(2),
        );
        members.push(if self.model.features.first_use(Feature::ContinuousEffects).is_some() {
            Member::new("simulation", move |budget| self.simulation(accepts, budget))
                .share(2)
                .after(FIRST_ROUND)
        } else {
            let zones = Member::new("zone search", move |budget| self.zone_search(accepts, budget));
            if is_doubted { zones.share(24) } else { zones.after(later).slowed(2) }
        });
        let mut members: Vec<_> = members.into_iter().map(Member::until_plan).collect();
        let improving =
            |detail, index| self.series("improving search", detail, true, varied(100 + index)).from_plan();
        members.extend((0..threads as u64).map(|index| improving(Detail::Compressed, index).share(8)));
        members.push(improving(Detail::Split, 0).after(later));
        Ok(members)
    }
}
