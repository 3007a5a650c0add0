//! Simulated annealing over plans (Kirkpatrick, Gelatt and Vecchi, 1983).
//!
//! A plan is changed a little and then repaired, by short searches that avoid new violations. The price up to which the
//! result will be accepted is drawn first, so it bounds those searches. The ways to change and to repair share the
//! ticks, so the cheap ones are tried most often, and those that have paid get a larger share.

mod decode;
mod mutate;
mod observed;
mod space;

use fastrand::Rng;
use planward_base::{Budget, Stop};
use planward_ground::OperatorId;
use planward_heuristics::RelaxedPlan;
use planward_model::{GroundAction, WrittenStep};
use planward_search::{Best, Cost, Report, Solver, Statistics};

use decode::{Decoder, Intention, Repair};
use mutate::{Complaint, Mutation};
pub use observed::Observed;
use observed::{HARD, Kind};
use space::{Product, lost};

/// The ticks of the first cooling, and how many times as long each later one is.
const FIRST_COOLING: u64 = 20_000_000;
const GROWTH: f64 = 1.3;
/// The temperatures at the start of the coolings in turn, and at the end of each, in typical weights.
const HEATS: [f64; 3] = [0.3, 0.6, 0.15];
const COLD: f64 = 0.04;
/// A step is charged this fraction of the temperature.
const FRICTION: f64 = 1.0 / 30.0;
/// At the end of a plan, up to two to this power violated preferences are pursued.
const MAX_HOPE_BITS: usize = 6;
/// Checking a plan can take long, so a better one is held back for this share of the ticks so far, up to a most.
const DELAY: (u64, u64) = (8, 60_000_000);

/// A plan with its price.
#[derive(Clone)]
struct Priced {
    steps: Vec<OperatorId>,
    price: Cost,
}

/// A way to change a plan and to repair it, with its record.
struct Move {
    mutation: Mutation,
    repair: Repair,
    /// Its ticks, weighted by how little it has paid.
    pass: f64,
    ticks: f64,
    gains: f64,
}

impl Move {
    fn rate(&self) -> f64 {
        (self.gains + 0.5) / (self.ticks + 1e5)
    }
}

/// Looks for better plans near a given one, for ever. It proves nothing.
pub struct Annealer<'a> {
    decoder: Decoder<'a>,
    current: Priced,
    best: Priced,
    /// What the current plan violates, and the monitors that accept it and that a longer plan can satisfy.
    complaints: Vec<Complaint>,
    earned: Vec<usize>,
    moves: Vec<Move>,
    typical_weight: f64,
    /// The place of this cooling in [`HEATS`].
    round: usize,
    spent: u64,
    cooling: std::ops::Range<u64>,
    /// When the best plan is to be reported, unless it has been.
    report_at: Option<u64>,
    last_report: u64,
}

impl<'a> Annealer<'a> {
    /// Starts from a plan that reaches the goal and keeps the hard constraints.
    pub fn new(
        observed: &'a Observed,
        plan: &[GroundAction],
        seed: u64,
        budget: &mut Budget,
    ) -> Result<Self, Stop> {
        let (analysis, has_costs) = (&observed.analysis, observed.costs.iter().any(|&cost| cost > 0));
        let graph =
            if has_costs { analysis.padded_relaxation(budget)? } else { analysis.unit_relaxation(budget)? };
        let decoder = Decoder {
            product: Product::new(observed),
            guide: RelaxedPlan::new(&analysis.task, graph),
            random: Rng::with_seed(seed),
            statistics: Statistics::default(),
            friction: 0,
            threshold: Cost::MAX,
            failures: 0,
        };
        let mut weights: Vec<_> =
            observed.groups.iter().map(|group| group.weight).filter(|&weight| weight < HARD).collect();
        weights.extend(observed.tolls.iter().flatten().map(|toll| toll.0).min());
        let typical_weight = (weights.iter().map(|&weight| (weight as f64).ln()).sum::<f64>()
            / weights.len().max(1) as f64)
            .exp();
        let repairs = [Repair::Skip, Repair::Postpone, Repair::Search];
        let first = Priced {
            steps: plan.iter().filter_map(|step| observed.operators.get(step).copied()).collect(),
            price: HARD,
        };
        let mut annealer = Self {
            decoder,
            current: first.clone(),
            best: first,
            complaints: Vec::new(),
            earned: Vec::new(),
            moves: Mutation::ALL
                .into_iter()
                .flat_map(|mutation| {
                    repairs.map(|repair| Move { mutation, repair, pass: 0.0, ticks: 0.0, gains: 0.0 })
                })
                .collect(),
            typical_weight,
            round: 0,
            spent: 0,
            cooling: 0..FIRST_COOLING,
            report_at: None,
            last_report: 0,
        };
        annealer.attempt(&annealer.intentions(), Repair::Search, budget)?;
        Ok(annealer)
    }

    fn intentions(&self) -> Vec<Intention> {
        self.current.steps.iter().copied().map(Intention::Keep).collect()
    }

    /// Makes `plan` the current one.
    fn adopt(&mut self, plan: Priced, budget: &mut Budget) -> Result<(), Stop> {
        let product = &mut self.decoder.product;
        let (monitors, mut state) = (&product.observed.monitors, product.initial.clone());
        // The states in which something has just been lost.
        let mut losses = vec![(0, state.clone())];
        for (&step, count) in plan.steps.iter().zip(1..) {
            let before = lost(&state);
            product.apply(&mut state, step, budget)?;
            losses.extend((lost(&state) > before).then(|| (count, state.clone())));
        }
        budget.tick(2 * monitors.len())?;
        let (met, unmet): (Vec<_>, Vec<_>) =
            (0..monitors.len()).partition(|&monitor| product.accepts(&state, monitor));
        let broken_after =
            |monitor| losses.iter().find(|loss| product.is_broken(&loss.1, monitor)).map(|loss| loss.0);
        self.complaints = unmet.into_iter().map(|monitor| (monitor, broken_after(monitor))).collect();
        self.earned = met
            .into_iter()
            .filter(|&monitor| matches!(monitors[monitor].kind, Kind::AtEnd | Kind::Sometime | Kind::After))
            .collect();
        if (plan.price, plan.steps.len()) < (self.best.price, self.best.steps.len()) {
            let due = self.last_report + (self.spent / DELAY.0).min(DELAY.1);
            self.report_at = self.report_at.or((plan.price < self.best.price).then_some(due));
            self.best = plan.clone();
        }
        self.current = plan;
        Ok(())
    }

    fn attempt(&mut self, intentions: &[Intention], repair: Repair, budget: &mut Budget) -> Result<(), Stop> {
        let (mut walk, decoder) = (self.decoder.start(), &mut self.decoder);
        if decoder.follow(&mut walk, intentions, repair, budget)? && repair == Repair::Search {
            let most = 1 << decoder.random.usize(..=MAX_HOPE_BITS);
            let count = decoder.random.usize(..=most).min(2 * self.complaints.len());
            let hopes: Vec<_> =
                (0..count).filter_map(|_| Some(decoder.random.choice(&self.complaints)?.0)).collect();
            decoder.finish(&mut walk, &self.earned, &hopes, budget)?;
        }
        // The whole goes first, or a plan could never get worse by growing.
        let Some((value, length)) =
            walk.longest.into_iter().chain(walk.best).find(|own| own.0 <= self.decoder.threshold)
        else {
            return Ok(());
        };
        walk.steps.truncate(length);
        if walk.steps == self.current.steps && self.current.price < HARD {
            return Ok(());
        }
        self.adopt(
            Priced { steps: walk.steps, price: value - self.decoder.friction * length as Cost },
            budget,
        )
    }

    /// Starts the next cooling from the best plan. Before the coldest, it takes up every violated preference whatever the
    /// price, since several may only pay together.
    fn reheat(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let length = (self.cooling.end - self.cooling.start) as f64 * GROWTH;
        (self.round, self.cooling) = ((self.round + 1) % HEATS.len(), self.spent..self.spent + length as u64);
        if self.best.price < HARD {
            self.adopt(self.best.clone(), budget)?;
        }
        if self.round + 1 == HEATS.len() {
            let (mut intentions, decoder) = (self.intentions(), &mut self.decoder);
            decoder.random.shuffle(&mut self.complaints);
            intentions.extend(
                self.complaints
                    .iter()
                    .filter_map(|complaint| decoder.remedy(complaint.0))
                    .map(Intention::Reach),
            );
            (decoder.threshold, decoder.friction) = (HARD - 1, 0);
            self.attempt(&intentions, Repair::Search, budget)?;
        }
        Ok(())
    }

    fn step(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        if self.spent >= self.cooling.end {
            self.reheat(budget)?;
        }
        let (start, before) = (budget.spent(), self.current.price);
        budget.tick(100 + 2 * self.current.steps.len())?;
        let progress =
            (self.spent - self.cooling.start) as f64 / (self.cooling.end - self.cooling.start) as f64;
        let temperature = self.typical_weight * HEATS[self.round] * (COLD / HEATS[self.round]).powf(progress);
        let (mut intentions, decoder) = (self.intentions(), &mut self.decoder);
        decoder.friction = (temperature * FRICTION) as Cost;
        let slack = (-temperature * (1.0 - decoder.random.f64()).ln()) as Cost;
        decoder.threshold = before + decoder.friction * intentions.len() as Cost + slack;

        let turn = (0..self.moves.len())
            .min_by(|&left, &right| self.moves[left].pass.total_cmp(&self.moves[right].pass))
            .unwrap_or(0);
        let Move { mutation, repair, .. } = self.moves[turn];
        let is_changed = decoder.mutate(mutation, &mut intentions, &self.complaints).is_some();
        if is_changed {
            while decoder.random.u8(..4) == 0 {
                let another = decoder
                    .random
                    .choice(Mutation::ALL)
                    .filter(|&other| other != Mutation::Restart && decoder.random.bool());
                decoder.mutate(another.unwrap_or(mutation), &mut intentions, &self.complaints);
            }
            self.attempt(&intentions, repair, budget)?;
        }
        let (ticks, mean) = (
            budget.spent() - start,
            self.moves.iter().map(Move::rate).sum::<f64>() / self.moves.len() as f64,
        );
        let own = &mut self.moves[turn];
        (own.ticks, own.gains) =
            (own.ticks + ticks as f64, own.gains + f64::from(self.current.price < before));
        // One that finds nothing to work on must not take every turn.
        own.pass +=
            if is_changed { ticks as f64 * (mean / own.rate()).sqrt().clamp(0.2, 5.0) } else { 5000.0 };
        self.spent += ticks;
        Ok(())
    }
}

impl Solver<WrittenStep> for Annealer<'_> {
    fn run(
        &mut self,
        ticks: u64,
        _: Option<&Best<WrittenStep>>,
        budget: &mut Budget,
    ) -> Result<Report<WrittenStep>, Stop> {
        let pause = budget.spent() + ticks;
        while budget.spent() < pause && self.best.price > 0 {
            self.step(budget)?;
        }
        if self.report_at.take_if(|due| *due <= self.spent || self.best.price == 0).is_none() {
            return Ok(if self.best.price == 0 { Report::GaveUp } else { Report::Paused });
        }
        let observed = self.decoder.product.observed;
        self.last_report = self.spent;
        Ok(Report::Plan(
            self.best
                .steps
                .iter()
                .map(|&step| observed.model.write_step(&observed.task().action(step)))
                .collect(),
        ))
    }

    fn statistics(&self) -> Statistics {
        self.decoder.statistics
    }
}
