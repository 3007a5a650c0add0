//! The highest expected total reward among policies that surely end, with a proved upper bound.
//!
//! An end component without rewards counts as one state, whose choices are those that leave it (FRET: Kolobov and
//! others, 2011). Then the Bellman equation has one solution, and every greedy policy for it ends. Values that start
//! above it stay upper bounds. Otherwise a bound is guessed and checked (Hartmanns and Kaminski, 2020).

use planward_base::{Budget, Jagged, Stop, components};
use rustc_hash::FxHashMap;

use super::graph::{Graph, Kind, NONE, Process};

/// Sweeps over one policy between two improvements.
const EVALUATIONS: usize = 30;

/// How states are chosen for expansion and update.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// All of them, one strongly connected component at a time.
    ValueIteration,
    /// The same, with sweeps over a fixed policy in between.
    PolicyIteration,
    /// Depth-first passes over what the greedy policy reaches (Hansen and Zilberstein, 2001).
    Ilao,
    /// Sampled trials that label states as solved (Bonet and Geffner, 2003), before such passes.
    Lrtdp,
}

pub struct Envelope {
    pub graph: Graph,
    pub roots: Vec<u32>,
    /// The value of ending a run at will, which may be minus infinity.
    stop: f64,
    /// Whether no value is too low.
    is_upper: bool,
    strategy: Strategy,
    /// For each state, the one that stands for its end component.
    leaders: Vec<u32>,
    exits: FxHashMap<u32, Vec<u32>>,
    /// For each choice that was there at the last analysis, whether it stays in an end component.
    stays: Vec<bool>,
    /// The pass in which each state was last seen, or [`NONE`] once it is labelled as solved.
    marks: Vec<u32>,
    pass: u32,
    random: fastrand::Rng,
}

impl Envelope {
    /// `is_upper` says that the estimates of tips are never too low. Without that, all states are expanded.
    pub fn new(
        graph: Graph,
        roots: Vec<u32>,
        stop: f64,
        is_upper: bool,
        strategy: Strategy,
        seed: u64,
    ) -> Self {
        let strategy = if is_upper || strategy == Strategy::PolicyIteration {
            strategy
        } else {
            Strategy::ValueIteration
        };
        let (leaders, exits, stays, marks) = Default::default();
        let is_upper = is_upper && strategy != Strategy::PolicyIteration;
        let mut envelope = Self {
            graph,
            roots,
            stop,
            is_upper,
            strategy,
            leaders,
            exits,
            stays,
            marks,
            pass: 0,
            random: fastrand::Rng::with_seed(seed),
        };
        envelope.grow();
        envelope
    }

    fn grow(&mut self) {
        self.leaders.extend(self.leaders.len() as u32..self.graph.kinds.len() as u32);
        self.marks.resize(self.graph.kinds.len(), 0);
    }

    #[inline]
    fn leader(&self, state: u32) -> u32 {
        self.leaders.get(state as usize).copied().unwrap_or(state)
    }

    pub fn value(&self, state: u32) -> f64 {
        self.graph.values[self.leader(state) as usize]
    }

    #[inline]
    fn choices(&self, state: u32) -> impl Iterator<Item = u32> {
        let exits = if self.exits.is_empty() { None } else { self.exits.get(&state) };
        exits.into_iter().flatten().copied().chain(if exits.is_some() {
            0..0
        } else {
            self.graph.choices[state as usize].clone()
        })
    }

    /// The value of repeating a choice until it leaves its state.
    #[inline]
    fn quality(&self, state: u32, choice: u32) -> f64 {
        let (mut sum, mut leaving, mut staying) = (self.graph.rewards[choice as usize], 0.0, 0.0);
        for &(next, probability) in &self.graph.outcomes[choice] {
            match self.leaders[next as usize] {
                next if next == state => staying += probability,
                next => {
                    (sum, leaving) =
                        (sum + probability * self.graph.values[next as usize], leaving + probability)
                }
            }
        }
        match (staying == 0.0, self.graph.leaks[choice as usize]) {
            (true, _) => sum,
            (_, true) => sum / (1.0 - staying),
            _ if leaving == 0.0 => f64::NEG_INFINITY,
            _ => sum / leaving,
        }
    }

    /// The best value of an inner state, the choice for it unless stopping is as good, and the work done.
    #[inline]
    fn best(&self, state: u32) -> (f64, u32, usize) {
        let (mut best, mut work) = ((self.stop, NONE), 10);
        for choice in self.choices(state) {
            let quality = self.quality(state, choice);
            best = if quality > best.0 { (quality, choice) } else { best };
            work += 4 + 4 * self.graph.outcomes[choice].len();
        }
        (best.0, best.1, work)
    }

    /// Updates a state. Gives its best choice and how much its value has risen.
    #[inline]
    fn backup(&mut self, state: u32, budget: &mut Budget) -> Result<(u32, f64), Stop> {
        if self.graph.kinds[state as usize] != Kind::Inner {
            return Ok((NONE, 0.0));
        }
        let (value, choice, work) = self.best(state);
        budget.tick(work)?;
        let old = std::mem::replace(&mut self.graph.values[state as usize], value);
        // A change within rounding is none.
        Ok((
            choice,
            if value == old || value.is_finite() && (value - old).abs() <= 4.0 * f64::EPSILON * value.abs() {
                0.0
            } else {
                value - old
            },
        ))
    }

    fn is_unbounded(&self, budget: &mut Budget) -> Result<bool, Stop> {
        let (rewards, leaks) = (&self.graph.rewards, &self.graph.leaks);
        let may_gain = rewards.iter().zip(leaks).any(|(&reward, &leaks)| reward > 0.0 && !leaks);
        Ok(may_gain
            && self
                .graph
                .end_components(|reward| reward >= 0.0, budget)?
                .1
                .iter()
                .zip(rewards)
                .any(|(&stays, &reward)| stays && reward > 0.0))
    }

    /// Finds the lost states and the end components. Says whether rewards can be collected without end.
    fn analyse(&mut self, budget: &mut Budget) -> Result<bool, Stop> {
        self.grow();
        (0..self.leaders.len())
            .for_each(|state| self.graph.values[state] = self.graph.values[self.leaders[state] as usize]);
        if self.stop == f64::NEG_INFINITY {
            self.graph.mark_lost(budget)?;
        }
        if self.is_unbounded(budget)? {
            return Ok(true);
        }
        let (component, stays) = self.graph.end_components(|reward| reward == 0.0, budget)?;
        let mut first = vec![NONE; component.len()];
        self.exits.clear();
        for (state, &component) in (0..).zip(&component) {
            first[component as usize] = first[component as usize].min(state);
            let (leader, choices) = (first[component as usize], self.graph.choices[state as usize].clone());
            self.leaders[state as usize] = leader;
            self.graph.values[leader as usize] =
                self.graph.values[leader as usize].min(self.graph.values[state as usize]);
            if choices.clone().any(|choice| stays[choice as usize]) {
                self.exits
                    .entry(leader)
                    .or_default()
                    .extend(choices.filter(|&choice| !stays[choice as usize]));
            }
        }
        self.stays = stays;
        self.marks.fill(0);
        Ok(false)
    }

    fn open(&mut self, state: u32, process: &mut impl Process, budget: &mut Budget) -> Result<bool, Stop> {
        let is_tip = self.graph.kinds[state as usize] == Kind::Tip;
        if is_tip {
            self.graph.expand(process, state, budget)?;
            self.grow();
        }
        Ok(is_tip)
    }

    /// Goes depth first through what the best choices reach from `starts`, expanding tips and updating on the way
    /// back. Gives the largest change, which is infinite if a tip was met, and the states seen.
    fn pass(
        &mut self,
        starts: &[u32],
        process: &mut impl Process,
        budget: &mut Budget,
    ) -> Result<(f64, Vec<u32>), Stop> {
        self.pass += 1;
        let (mut open, mut residual, mut seen): (Vec<_>, _, _) =
            (starts.iter().map(|&start| (self.leader(start), false)).collect(), 0f64, Vec::new());
        while let Some((state, is_leaving)) = open.pop() {
            if !is_leaving && self.marks[state as usize] >= self.pass {
                continue;
            }
            self.marks[state as usize] = self.pass;
            let was_tip = self.open(state, process, budget)?;
            let (choice, rise) = self.backup(state, budget)?;
            residual = residual.max(if was_tip { f64::INFINITY } else { rise.abs() });
            if !is_leaving && !was_tip && choice != NONE {
                seen.push(state);
                open.push((state, true));
                // A large component would otherwise try its equally good exits one pass at a time.
                let (value, is_component) =
                    (self.graph.values[state as usize], self.exits.contains_key(&state));
                let ties = self
                    .choices(state)
                    .take_while(|_| is_component)
                    .filter(|&other| self.quality(state, other) >= value);
                open.extend(
                    ties.chain([choice])
                        .flat_map(|choice| &self.graph.outcomes[choice])
                        .map(|outcome| (self.leaders[outcome.0 as usize], false)),
                );
            }
        }
        Ok((residual, seen))
    }

    /// One trial of LRTDP. Says whether the first root is solved.
    fn trial(
        &mut self,
        tolerance: f64,
        process: &mut impl Process,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        let (root, mut path) = (self.leader(self.roots[0]), Vec::new());
        let mut state = root;
        while self.marks[state as usize] != NONE && path.len() < self.graph.kinds.len().min(10_000) {
            path.push(state);
            self.open(state, process, budget)?;
            let (choice, mut share) = (self.backup(state, budget)?.0, self.random.f64());
            let mut outcomes = if choice == NONE { &[][..] } else { &self.graph.outcomes[choice] }.iter();
            let Some(next) = outcomes.find(|outcome| (share -= outcome.1, share < 0.0).1) else { break };
            state = self.leaders[next.0 as usize];
        }
        while let Some(state) = path.pop() {
            let (residual, seen) = self.pass(&[state], process, budget)?;
            if residual > tolerance {
                break;
            }
            seen.into_iter().chain([state]).for_each(|solved| self.marks[solved as usize] = NONE);
        }
        Ok(self.marks[root as usize] == NONE)
    }

    /// The inner leaders by strongly connected component, each component after all that it leads to.
    fn order(&self) -> Jagged<u32> {
        let states = (0..self.leaders.len() as u32)
            .rev()
            .filter(|&state| self.leader(state) == state && self.graph.kinds[state as usize] == Kind::Inner);
        let edges = self.graph.outcomes.iter().zip(&self.graph.owners).flat_map(|(outcomes, &owner)| {
            outcomes.iter().map(move |outcome| (self.leader(owner) as usize, self.leader(outcome.0)))
        });
        let component = components(&Jagged::group(self.leaders.len(), edges));
        Jagged::group(self.leaders.len(), states.map(|state| (component[state as usize] as usize, state)))
    }

    fn iterate(&mut self, tolerance: f64, budget: &mut Budget) -> Result<(), Stop> {
        for states in self.order().iter() {
            loop {
                let steps =
                    states.iter().map(|&state| self.backup(state, budget)).collect::<Result<Vec<_>, _>>()?;
                if states.len() == 1 || steps.iter().all(|step| step.1.abs() <= tolerance) {
                    break;
                }
                for _ in (0..EVALUATIONS).filter(|_| self.strategy == Strategy::PolicyIteration) {
                    budget.tick(16 * states.len())?;
                    for (&state, step) in states.iter().zip(&steps).filter(|(_, step)| step.0 != NONE) {
                        self.graph.values[state as usize] = self.quality(state, step.0);
                    }
                }
            }
        }
        Ok(())
    }

    /// Goes on until no update changes a value that matters by more than `tolerance`. Says whether the reward is finite.
    pub fn converge(
        &mut self,
        tolerance: f64,
        process: &mut impl Process,
        watch: &mut impl FnMut(f64, &Budget),
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        if matches!(self.strategy, Strategy::ValueIteration | Strategy::PolicyIteration) {
            // Endless rewards show long before all states are listed.
            let mut most = 1 << 8;
            while !self.graph.expand_up_to(most, process, budget)? {
                if self.is_unbounded(budget)? {
                    return Ok(false);
                }
                most *= 4;
            }
            return Ok(!self.analyse(budget)? && self.iterate(tolerance, budget).map(|()| true)?);
        }
        let (mut due, roots) = (0, self.roots.clone());
        self.marks.fill(0);
        loop {
            let is_sampling =
                self.strategy == Strategy::Lrtdp && self.stays.len() < self.graph.owners.len().max(1);
            let is_settled = if is_sampling {
                self.trial(tolerance, process, budget)?
            } else {
                self.pass(&roots, process, budget)?.0 <= tolerance
            };
            watch(self.value(roots[0]), budget);
            let is_analysed = self.stays.len() == self.graph.owners.len();
            if is_settled && is_analysed && !is_sampling {
                return Ok(true);
            } else if is_settled && is_analysed {
                self.strategy = Strategy::Ilao;
            } else if !is_analysed && (is_settled || budget.spent() > due) {
                let start = budget.spent();
                self.analyse(budget)?;
                due = budget.spent() + 2 * (budget.spent() - start);
            }
        }
    }

    /// A bound on the value of each root, if one can be proved that is not much more than `margin` above it.
    pub fn upper_bounds(&mut self, margin: f64, budget: &mut Budget) -> Result<Option<Vec<f64>>, Stop> {
        let bounds = |own: &Self| own.roots.iter().map(|&root| own.value(root)).collect();
        if self.is_upper {
            return Ok(Some(bounds(self)));
        }
        let (order, saved, mut found) = (self.order(), self.graph.values.clone(), None);
        order.items().iter().for_each(|&state| self.graph.values[state as usize] += margin);
        // Trying costs about as much as all the work before it.
        let end = 2 * budget.spent() + 1_000_000;
        while found.is_none() && budget.spent() < end {
            let rise = order
                .items()
                .iter()
                .try_fold(0f64, |rise, &state| Ok(rise.max(self.backup(state, budget)?.1)))?;
            found = (rise <= 0.0).then(|| bounds(self));
            budget.tick(1000)?;
        }
        self.graph.values = saved;
        Ok(found)
    }

    /// Expands states until it is known whether one that ends a run with a gain can be reached at all.
    pub fn can_win(&mut self, process: &mut impl Process, budget: &mut Budget) -> Result<bool, Stop> {
        let mut state = 0;
        while let Some(&kind) = self.graph.kinds.get(state) {
            if kind == Kind::Terminal && self.graph.values[state] > 0.0 {
                return Ok(true);
            }
            self.open(state as u32, process, budget)?;
            state += 1;
        }
        Ok(false)
    }

    /// What is known to be above the value of the first root, without further work.
    pub fn known_bound(&self) -> f64 {
        if self.is_upper { self.value(self.roots[0]) } else { f64::INFINITY }
    }

    /// A choice of `state` that stays in its end component, if it is in one.
    pub fn staying_choice(&self, state: u32) -> Option<u32> {
        self.graph.choices[state as usize]
            .clone()
            .find(|&choice| self.stays.get(choice as usize) == Some(&true))
    }

    /// The states that the greedy policy reaches and acts in, each with its choice. Inside an end component it heads
    /// for the state that has the best exit.
    pub fn policy(&mut self) -> Vec<(u32, u32)> {
        self.grow();
        let best = |state: u32| {
            if self.graph.kinds[state as usize] == Kind::Inner { self.best(state).1 } else { NONE }
        };
        let mut routes = vec![NONE; if self.exits.is_empty() { 0 } else { self.leaders.len() }];
        let inside = (0..self.stays.len()).filter(|&choice| self.stays[choice]).flat_map(|choice| {
            self.graph.outcomes[choice].iter().map(move |outcome| (outcome.0 as usize, choice as u32))
        });
        let (predecessors, mut open) = (
            Jagged::group(routes.len(), inside),
            std::collections::VecDeque::from_iter(
                self.exits.keys().map(|&leader| best(leader)).filter(|&exit| exit != NONE),
            ),
        );
        while let Some(choice) = open.pop_front() {
            let owner = self.graph.owners[choice as usize] as usize;
            if routes[owner] == NONE {
                routes[owner] = choice;
                open.extend(&predecessors[owner]);
            }
        }
        self.graph.reach(self.roots.iter().copied(), |state| {
            if self.exits.contains_key(&self.leader(state)) { routes[state as usize] } else { best(state) }
        })
    }
}
