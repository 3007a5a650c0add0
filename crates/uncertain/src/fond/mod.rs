//! Strong cyclic policies over partial states, after PRP and PR2 (Muise, McIlraith and Beck, 2012 and 2024).
//!
//! Weak plans are added to a controller until no outcome is open. A state without one is a dead end: it is generalised,
//! the choices that may lead to it are forbidden in the task that weak plans are searched in, and the work starts again.

mod controller;
mod dead_ends;

use planward_base::{Budget, Stop};
use planward_classical::{Analysis, BOOST};
use planward_ground::{FactId, Forward, OperatorId};
use planward_heuristics::{Possibilities, RelaxedPlan};
use planward_model::PolicyForm;
use planward_search::{
    Advice, BestFirst, Cost, Evaluation, Heuristic, Measure, Queue, Settings, Space, Statistics, Status,
    Step, Visit, Word,
};

use crate::Branching;
use controller::Controller;
use dead_ends::{Absent, DeadEnds, is_among, others};

/// A weak search starts with this many ticks, and gets more each time that it is tried with another style.
const FIRST_TRY: u64 = 3_000_000;

/// The way back from an unintended outcome is sought among this many states.
const DETOUR: u64 = 400;

/// What the search has found.
pub enum Verdict {
    /// A strong cyclic policy.
    Policy(PolicyForm),
    /// There is none. With a step and the outcome of it that leads to a dead end, unless the goal is simply out of reach.
    Unsolvable(Option<(String, String)>),
}

/// The determinised task without what is forbidden, from some state to the goal or to a node of the controller.
struct Weak<'a, 'b> {
    forward: &'b mut Forward<'a>,
    start: Vec<Word>,
    controller: &'b Controller<'a>,
    is_main: bool,
    buffer: Vec<Word>,
}

/// The state of the space `to` that has the basic facts of one of `from`.
fn convert(from: &Forward, state: &[Word], to: &mut Forward) -> Vec<Word> {
    let facts: Vec<_> = to
        .task
        .variables()
        .map(|variable| {
            if to.task.layers[variable].is_some() {
                to.task.initial[variable]
            } else {
                from.packing.fact(state, variable)
            }
        })
        .collect();
    to.pack(&facts)
}

impl Space for Weak<'_, '_> {
    fn width(&self) -> usize {
        self.forward.width()
    }

    fn initial(&mut self, state: &mut [Word], _: &mut Budget) -> Result<(), Stop> {
        state.copy_from_slice(&self.start);
        Ok(())
    }

    fn is_goal(&mut self, state: &[Word], budget: &mut Budget) -> Result<bool, Stop> {
        let space = &self.controller.space;
        self.forward.facts(state)[..space.task.variable_count()]
            .iter()
            .for_each(|&fact| space.packing.set(&mut self.buffer, fact));
        Ok(self.controller.find(&self.buffer, self.is_main, budget)?.is_some())
    }

    fn steps(&mut self, state: &[Word], steps: &mut Vec<Step>, budget: &mut Budget) -> Result<(), Stop> {
        self.forward.steps(state, steps, budget)
    }

    fn allows(&mut self, state: &[Word], step: Step, budget: &mut Budget) -> Result<bool, Stop> {
        self.forward.allows(state, step, budget)
    }

    fn apply(&mut self, state: &mut [Word], step: Step, budget: &mut Budget) -> Result<(), Stop> {
        self.forward.apply(state, step, budget)
    }

    fn cost(&self, _: Step) -> Cost {
        1
    }
}

struct Guide<'a, 'b>(&'b mut RelaxedPlan<'a>);

impl Heuristic<Weak<'_, '_>> for Guide<'_, '_> {
    fn evaluate(
        &mut self,
        space: &mut Weak,
        visit: &Visit,
        advice: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        self.0.evaluate(space.forward, visit, advice, budget)
    }
}

/// The number of these facts that do not hold.
struct Missing<'a>(&'a [FactId]);

impl Heuristic<Weak<'_, '_>> for Missing<'_> {
    fn evaluate(
        &mut self,
        space: &mut Weak,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        budget.tick(2 * self.0.len())?;
        Ok(Some(
            self.0.iter().filter(|&&fact| !space.forward.packing.holds(visit.state, fact)).count() as Cost
        ))
    }
}

struct Lesson {
    dead: Absent,
    /// A choice, and the states in which it may lead there.
    cause: Option<(u32, Absent)>,
    is_general: bool,
    /// What that outcome has changed.
    changes: Vec<FactId>,
}

/// One try at a controller, with the dead ends that are known.
struct Round<'a> {
    branching: &'a Branching<'a>,
    dead_ends: &'a DeadEnds<'a>,
    controller: Controller<'a>,
    forward: Forward<'a>,
    guides: [RelaxedPlan<'a>; 2],
    estimator: Possibilities<'a>,
    lessons: Vec<Lesson>,
    /// How many more detours have been found than not.
    credit: i64,
    statistics: &'a mut Statistics,
}

impl Round<'_> {
    fn facts(&self, state: &[Word]) -> Vec<FactId> {
        self.controller.space.packing.facts(state).collect()
    }

    /// A short way to where a step was meant to lead, or to another node. It keeps the controller small.
    fn detour(
        &mut self,
        state: &[Word],
        target: &[FactId],
        budget: &mut Budget,
    ) -> Result<Option<Vec<OperatorId>>, Stop> {
        let start = convert(&self.controller.space, state, &mut self.forward);
        let space = Weak {
            forward: &mut self.forward,
            start,
            controller: &self.controller,
            is_main: false,
            buffer: state.to_vec(),
        };
        let queues = vec![Queue::by(&[Measure::Heuristic(0), Measure::Depth])];
        let (mut search, mut status) = (
            BestFirst::new(
                space,
                vec![Box::new(Missing(target))],
                Settings { queues, ..Settings::default() },
            ),
            Status::Paused,
        );
        while matches!(status, Status::Paused) && search.statistics().expanded < DETOUR {
            status = search.run(20_000, budget)?;
        }
        *self.statistics += Statistics { initial_h: None, ..search.statistics() };
        self.credit += if matches!(status, Status::Found(_)) { 4 } else { -1 };
        let Status::Found(plan) = status else { return Ok(None) };
        planward_search::shorten(search.space(), plan, budget).map(Some)
    }

    fn search(
        &mut self,
        state: &[Word],
        is_main: bool,
        budget: &mut Budget,
    ) -> Result<Option<Vec<OperatorId>>, Stop> {
        let (start, distance) =
            (convert(&self.controller.space, state, &mut self.forward), Queue::by(&[Measure::Heuristic(0)]));
        for attempt in 0u32.. {
            let space = Weak {
                forward: &mut self.forward,
                start: start.clone(),
                controller: &self.controller,
                is_main,
                buffer: state.to_vec(),
            };
            let queues = vec![distance.clone(), distance.clone().preferred()];
            let settings = Settings {
                evaluation: Evaluation::Lazy,
                queues,
                progress: vec![0],
                boost: BOOST,
                seed: (attempt > 1).then_some(attempt.into()),
                ..Settings::default()
            };
            let mut search = BestFirst::new(
                space,
                vec![Box::new(Guide(&mut self.guides[attempt as usize % 2]))],
                settings,
            );
            let status = search.run(FIRST_TRY.saturating_mul(1 << attempt.min(40)), budget)?;
            *self.statistics += Statistics { initial_h: None, ..search.statistics() };
            match status {
                Status::Found(plan) if plan.len() < 200 => {
                    return planward_search::shorten(search.space(), plan, budget).map(Some);
                }
                Status::Found(plan) => return Ok(Some(plan)),
                Status::Exhausted => break,
                Status::Paused => {}
            }
        }
        Ok(None)
    }

    /// Notes that `after`, which `operator` gives in `before`, is a dead end if that is plain to see or `is_proved`.
    fn learn(
        &mut self,
        cause: Option<(&[Word], OperatorId)>,
        after: &[Word],
        is_proved: bool,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let (task, facts) = (self.branching.task(), self.facts(after));
        let mut known = self.dead_ends.all.iter().chain(self.lessons.iter().map(|lesson| &lesson.dead));
        budget.tick(3 * (self.dead_ends.all.len() + self.lessons.len() + facts.len()))?;
        let allowed = self.forward.task;
        // The relaxation may take a derived variable for false at any time.
        let possible = allowed.variables().map(|variable| {
            if allowed.layers[variable].is_some() {
                allowed.facts(variable).last().unwrap_or_default()
            } else {
                facts[variable]
            }
        });
        let (mut dead, is_general) = match known.find(|dead| is_among(task, &facts, dead)) {
            Some(known) => (known.clone(), true),
            None if self.estimator.estimate(&possible.collect::<Vec<_>>(), &[], budget)?.is_none() => {
                (self.estimator.obstacles(budget)?, true)
            }
            None if is_proved => (others(task, facts.iter().copied()).collect(), false),
            None => return Ok(()),
        };
        dead.retain(|&fact| !allowed.is_derived(fact));
        dead.sort_unstable();
        let changes = cause
            .iter()
            .flat_map(|(before, _)| {
                facts.iter().copied().filter(|&fact| !self.controller.space.packing.holds(before, fact))
            })
            .collect();
        let cause = cause.and_then(|(before, operator)| {
            let [mut absent, reasons] = self.controller.trace(before, operator, &dead);
            absent.extend(others(task, reasons));
            absent.sort_unstable();
            absent.dedup();
            Some((self.branching.choice_of[operator]?, absent))
        });
        self.lessons.push(Lesson { dead, cause, is_general, changes });
        Ok(())
    }

    /// A node for `state`, or none if something has been learnt.
    fn node(
        &mut self,
        cause: Option<(&[Word], OperatorId)>,
        state: &[Word],
        is_main: bool,
        target: Option<Vec<FactId>>,
        budget: &mut Budget,
    ) -> Result<Option<u32>, Stop> {
        if let Some(node) = self.controller.find(state, is_main, budget)? {
            return Ok(Some(node));
        }
        let detour = target
            .filter(|_| self.credit > 0)
            .map_or(Ok(None), |target| self.detour(state, &target, budget))?;
        let Some(plan) = (if detour.is_some() { detour } else { self.search(state, is_main, budget)? })
        else {
            return self.learn(cause, state, true, budget).map(|()| None);
        };
        let mut states = vec![state.to_vec()];
        for &operator in &plan {
            let before = states[states.len() - 1].clone();
            for &outcome in
                self.branching.choice_of[operator].map_or(&[][..], |choice| &self.branching.outcomes[choice])
            {
                let mut after = before.clone();
                self.controller.space.apply(&mut after, outcome, budget)?;
                if outcome == operator {
                    states.push(after);
                } else if after != before && self.controller.find(&after, false, budget)?.is_none() {
                    self.learn(Some((&before, outcome)), &after, false, budget)?;
                }
            }
        }
        let end = states
            .pop()
            .map_or(Ok(None), |end| self.controller.find(&end, is_main, budget))?
            .filter(|_| self.lessons.is_empty());
        end.map(|end| {
            states
                .into_iter()
                .zip(plan)
                .rev()
                .try_fold(end, |next, (state, operator)| self.controller.add(state, operator, next, budget))
        })
        .transpose()
    }

    fn run(&mut self, budget: &mut Budget) -> Result<Option<PolicyForm>, Stop> {
        let initial = self.controller.space.initial_state();
        // The root is found again at the end, since its condition may have grown.
        while let Some(root) = self.node(None, &initial, false, None, budget)? {
            let mut is_closed = true;
            while let Some((from, outcome)) = self.controller.next_open() {
                budget.report([
                    ("nodes", self.controller.nodes.len() as u64),
                    ("dead ends", self.dead_ends.all.len() as u64),
                ]);
                let node = &self.controller.nodes[from as usize];
                let (before, after, is_main) =
                    (node.state.clone(), node.next[outcome].0.clone(), outcome == node.main);
                let Some(to) = self.node(
                    Some((&before, self.branching.outcomes[node.choice][outcome])),
                    &after,
                    is_main,
                    self.controller.intended(from),
                    budget,
                )?
                else {
                    return Ok(None);
                };
                self.controller.link(from, outcome, to, budget)?;
                is_closed = false;
            }
            if is_closed {
                return Ok(Some(self.controller.rules(root)));
            }
        }
        Ok(None)
    }
}

/// Finds a strong cyclic policy for a [propositional](Branching::is_propositional) task, or proves that there is none.
pub fn solve(
    branching: &Branching,
    statistics: &mut Statistics,
    budget: &mut Budget,
) -> Result<Verdict, Stop> {
    let (task, mut dead_ends, mut blame) = (branching.task(), DeadEnds::new(branching), None);
    budget.phase("searching");
    while branching.has_goal && !dead_ends.contains(&task.initial) {
        let analysis = Analysis::new(dead_ends.task(budget)?);
        let (allowed, graph) = (&analysis.task, analysis.real_relaxation(budget)?);
        let guides = [RelaxedPlan::new(allowed, graph), RelaxedPlan::new(allowed, graph).with_lookahead()];
        let (controller, forward, estimator) =
            (Controller::new(branching), Forward::new(allowed), Possibilities::new(graph));
        let mut round = Round {
            branching,
            dead_ends: &dead_ends,
            controller,
            forward,
            guides,
            estimator,
            lessons: Vec::new(),
            credit: 8,
            statistics,
        };
        if let Some(policy) = round.run(budget)? {
            return Ok(Verdict::Policy(policy));
        }
        for Lesson { dead, cause, is_general, changes } in std::mem::take(&mut round.lessons) {
            if let Some((choice, absent)) = cause {
                // The first lesson rests on no other: after that outcome the goal is out of reach whatever happens.
                if dead_ends.all.is_empty() {
                    let literals: Vec<_> =
                        changes.iter().flat_map(|&fact| branching.literals(fact)).collect();
                    blame = branching.action_name(choice).map(|action| (action, literals.join(" ")));
                }
                dead_ends.forbid(choice, absent, budget)?;
                if !is_general {
                    dead_ends.blame(choice);
                }
            }
            if !dead_ends.all.contains(&dead) {
                dead_ends.add(dead, budget)?;
            }
        }
    }
    Ok(Verdict::Unsolvable(blame))
}
