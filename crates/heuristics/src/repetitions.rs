//! How often a change must be repeated to satisfy a comparison (Scala, Haslum, Thiébaux and Ramírez, 2020).

use planward_ground::{Forward, Gain, Help, Numbers, Task};
use planward_search::Word;

use crate::exploration::Surcharge;
use crate::relaxation::{NONE, Relaxation};

/// No estimate counts more repetitions of one change.
const MOST: f64 = 1_000_000.0;
/// What a change is taken to add, in units, once something has made its gain positive.
const NOMINAL_GAIN: f64 = Numbers::UNITS;

/// The quantities of one state, each worked out when it is first needed.
pub struct Levels<'a> {
    pub numbers: &'a Numbers,
    values: Vec<Word>,
    levels: Vec<f64>,
    /// The evaluations since this was last taken.
    pub work: usize,
}

impl<'a> Levels<'a> {
    pub fn new(numbers: &'a Numbers) -> Self {
        Self { numbers, values: Vec::new(), levels: vec![0.0; numbers.quantity_count()], work: 0 }
    }

    pub fn load(&mut self, space: &Forward, state: &[Word]) {
        space.values(state).clone_into(&mut self.values);
        self.levels.fill(f64::INFINITY);
        self.work += self.levels.len() / 8;
    }

    #[inline]
    pub fn of(&mut self, quantity: u32) -> f64 {
        let level = &mut self.levels[quantity as usize];
        if *level == f64::INFINITY {
            *level = self.numbers.level(quantity, &self.values);
            self.work += 6;
        }
        *level
    }

    /// The applications that a help needs: at least one.
    #[inline]
    pub fn repetitions(&mut self, help: &Help) -> u32 {
        let gain = match help.gain {
            Gain::Constant(gain) => gain,
            Gain::Varying(gain) => self.of(gain),
            Gain::Unknown => return 1,
        };
        times(help.bound - self.of(help.quantity), if gain > 0.0 { gain } else { NOMINAL_GAIN })
    }
}

/// How many gains make up for a deficit: at least one.
#[inline]
pub fn times(deficit: f64, gain: f64) -> u32 {
    let ratio = (deficit / gain).min(MOST);
    let whole = ratio as u32;
    (whole + u32::from(f64::from(whole) < ratio)).max(1)
}

impl Surcharge for Levels<'_> {
    const IS_NUMERIC: bool = true;

    #[inline]
    fn weight(&mut self, help: u32, step: u32) -> u32 {
        (self.repetitions(&self.numbers.influence.helps[help as usize]) - 1).saturating_mul(step)
    }
}

/// A surcharge that never overestimates: the deficit at the best price of any achiever, less the dearest application
/// of this change, which has been counted.
pub struct LowerBound<'a> {
    pub levels: Levels<'a>,
    /// For each fact, the least weight of a unit of progress.
    prices: Vec<f64>,
    /// For each change, the weight of its dearest operator.
    dearest: Vec<u32>,
}

impl<'a> LowerBound<'a> {
    pub fn new(task: &'a Task, graph: &Relaxation) -> Self {
        let influence = &task.numbers.influence;
        let (mut cheapest, mut dearest) =
            (vec![f64::INFINITY; influence.changes], vec![0; influence.changes]);
        for operator in task.operators() {
            let (weight, count) =
                (graph.weights.of(task, operator), task.numbers.changes_of(operator).count());
            for (_, change) in task.numbers.changes_of(operator) {
                cheapest[change] = cheapest[change].min(f64::from(weight) / count as f64);
                dearest[change] = dearest[change].max(weight);
            }
        }
        let mut prices = vec![f64::INFINITY; task.fact_count()];
        for help in &influence.helps {
            let price = match help.gain {
                Gain::Constant(gain) if help.is_exact => cheapest[help.change] / gain,
                _ => 0.0,
            };
            prices[help.fact] = prices[help.fact].min(price);
        }
        // An assignment that stops short of a bound is no help to it, but may leave less to do.
        influence.assigned.iter().for_each(|&fact| prices[fact] = 0.0);
        Self { levels: Levels::new(&task.numbers), prices, dearest }
    }
}

impl Surcharge for LowerBound<'_> {
    const IS_NUMERIC: bool = true;

    fn weight(&mut self, help: u32, _: u32) -> u32 {
        let help = &self.levels.numbers.influence.helps[help as usize];
        let level = self.levels.of(help.quantity);
        // The margins cover a bound that was rounded up to a whole unit, and the errors of floating point.
        let deficit = help.bound - level - 1.0 - 1e-12 * (help.bound.abs() + level.abs());
        let weight = (deficit * self.prices[help.fact] * (1.0 - 1e-9)).ceil() as u32;
        weight.saturating_sub(self.dearest[help.change])
    }
}

/// What a relaxed plan asks of each change.
pub struct Counts {
    /// For each node of a change in the plan: how often it is applied, and the help that needs most, if any.
    pub wanted: Vec<(u32, u32)>,
    /// For each stock, what the plan adds to it and the least that one application draws.
    pub balances: Vec<(f64, f64)>,
}

impl Counts {
    pub fn new(numbers: &Numbers, graph: &Relaxation) -> Self {
        Self {
            wanted: vec![(1, NONE); graph.facts()],
            balances: vec![(0.0, 0.0); numbers.influence.stocks.len()],
        }
    }
}
