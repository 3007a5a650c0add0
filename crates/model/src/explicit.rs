//! MDPs and POMDPs whose states are listed.

use std::borrow::Cow;

/// A matrix in compressed sparse rows, which may be borrowed from the caller.
#[derive(Clone, Debug)]
pub struct Sparse<'a> {
    /// Where each row starts, and where the last one ends.
    pub starts: Cow<'a, [u32]>,
    /// The column of each entry.
    pub columns: Cow<'a, [u32]>,
    /// The value of each entry.
    pub values: Cow<'a, [f64]>,
}

impl Default for Sparse<'_> {
    fn default() -> Self {
        Self { starts: vec![0].into(), columns: Cow::default(), values: Cow::default() }
    }
}

impl Sparse<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The columns and the values of a row.
    #[inline]
    pub fn parts(&self, row: usize) -> (&[u32], &[f64]) {
        let range = self.starts[row] as usize..self.starts[row + 1] as usize;
        (&self.columns[range.clone()], &self.values[range])
    }

    /// The entries of a row.
    #[inline]
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let (columns, values) = self.parts(row);
        columns.iter().zip(values).map(|(&column, &value)| (column as usize, value))
    }

    /// The product of a row and `vector`.
    #[inline]
    pub fn dot(&self, row: usize, vector: &[f64]) -> f64 {
        let (columns, values) = self.parts(row);
        Self::product(columns, values, vector)
    }

    /// The product of the parts of a row and `vector`, four entries at a time so that it can use vector instructions.
    #[inline(always)]
    pub fn product(columns: &[u32], values: &[f64], vector: &[f64]) -> f64 {
        let ((columns, last_columns), (values, last_values)) =
            (columns.as_chunks::<4>(), values[..columns.len()].as_chunks::<4>());
        let (mut sums, mut rest) = ([0.0; 2], 0.0);
        for place in 0..columns.len() {
            let terms: [f64; 4] =
                std::array::from_fn(|lane| values[place][lane] * vector[columns[place][lane] as usize]);
            sums = [sums[0] + (terms[0] + terms[2]), sums[1] + (terms[1] + terms[3])];
        }
        for place in 0..last_columns.len() {
            rest += last_values[place] * vector[last_columns[place] as usize];
        }
        sums[0] + sums[1] + rest
    }

    /// Appends a row.
    #[inline]
    pub fn push(&mut self, row: impl IntoIterator<Item = (usize, f64)>) {
        let (columns, values) = (self.columns.to_mut(), self.values.to_mut());
        for (column, value) in row {
            columns.push(column as u32);
            values.push(value);
        }
        self.starts
            .to_mut()
            .push(u32::try_from(columns.len()).expect("callers keep to the stated size limits"));
    }

    /// Removes all rows and keeps the memory.
    pub fn clear(&mut self) {
        self.starts.to_mut().truncate(1);
        self.columns.to_mut().clear();
        self.values.to_mut().clear();
    }

    /// Scales a row to add up to one, or says what is wrong with it.
    #[inline]
    fn normalise(&mut self, row: usize, width: usize, tolerance: f64) -> Result<(), String> {
        let (columns, values) = self.parts(row);
        let (sum, least) = values.iter().fold((0.0, 0.0), |(sum, least): (f64, f64), &value| {
            (sum + value, if value < least { value } else { least })
        });
        if columns.iter().any(|&column| column as usize >= width) {
            return Err(format!("name a column beyond the {width} that there are"));
        } else if least < 0.0 || sum.is_nan() {
            return Err(format!("include {}", if sum.is_nan() { sum } else { least }));
        } else if (sum - 1.0).abs() > tolerance {
            return Err(format!("add up to {sum} in place of 1"));
        } else if (sum - 1.0).abs() > 1e-14 {
            let range = self.starts[row] as usize..self.starts[row + 1] as usize;
            self.values.to_mut()[range].iter_mut().for_each(|value| *value /= sum);
        }
        Ok(())
    }
}

/// Some things, which have names or else go by their numbers.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    /// How many there are.
    pub count: usize,
    /// Their names, or none.
    pub names: Vec<String>,
}

impl Labels {
    /// The name of one.
    pub fn name(&self, place: usize) -> String {
        self.names.get(place).cloned().unwrap_or_else(|| place.to_string())
    }

    /// The place of the one with this name or number.
    pub fn place(&self, name: &str) -> Option<usize> {
        self.names
            .iter()
            .position(|other| other == name)
            .or_else(|| name.parse().ok().filter(|&place| place < self.count))
    }

    /// The names of all.
    pub fn all(&self) -> Vec<String> {
        (0..self.count).map(|place| self.name(place)).collect()
    }
}

impl From<Vec<String>> for Labels {
    fn from(names: Vec<String>) -> Self {
        Self { count: names.len(), names }
    }
}

/// An MDP, or with observations a POMDP. Rewards are maximised.
#[derive(Clone, Debug, Default)]
pub struct Explicit<'a> {
    /// The states.
    pub states: Labels,
    /// The actions.
    pub actions: Labels,
    /// The observations. An MDP has none.
    pub observations: Labels,
    /// How much less a reward counts one step later, if the model says.
    pub discount: Option<f64>,
    /// Whether the model speaks of costs, of which the rewards are the negatives.
    pub is_cost: bool,
    /// The probability of starting in each state. If it is empty, all are equally likely.
    pub start: Vec<f64>,
    /// Row `state * actions + action` has the probabilities of the next states. An empty row ends the run.
    pub transitions: Sparse<'a>,
    /// The expected reward of each such row. Negative infinity marks an action that the state does not have.
    pub rewards: Cow<'a, [f64]>,
    /// Row `next state * actions + action` has the probabilities of the observations.
    pub signals: Sparse<'a>,
}

impl Explicit<'_> {
    /// The greatest size of a reward. Sums of larger ones could overflow, and pass for infinite.
    pub const MAX_REWARD: f64 = 1e100;

    /// The most states times actions in a model that is read or listed.
    pub const MAX_ROWS: usize = 1 << 24;

    /// The probability of starting in a state.
    pub fn start(&self, state: usize) -> f64 {
        self.start.get(state).copied().unwrap_or(1.0 / self.states.count as f64)
    }

    /// The mean of `values` over the start.
    pub fn at_start(&self, values: &[f64]) -> f64 {
        if self.start.is_empty() {
            return values.iter().sum::<f64>() / values.len() as f64;
        }
        self.start
            .iter()
            .zip(values)
            .filter(|(share, _)| **share > 0.0)
            .map(|(share, value)| share * value)
            .sum()
    }

    /// Scales away errors of rounding up to `tolerance`, or names the first state and action that are wrong. A row may
    /// be empty if `may_end` says so.
    pub fn normalise(&mut self, tolerance: f64, may_end: impl Fn(usize) -> bool) -> Result<(), String> {
        let (states, actions, starts) = (self.states.count, self.actions.count, &self.transitions.starts);
        if states == 0 || actions == 0 {
            return Err("there must be a state and an action".to_owned());
        } else if starts.len() != states * actions + 1 || self.rewards.len() != states * actions {
            return Err(format!(
                "{states} states and {actions} actions need {} rows of transitions, and as many rewards",
                states * actions
            ));
        } else if !starts.is_sorted()
            || starts[states * actions] as usize
                > self.transitions.columns.len().min(self.transitions.values.len())
        {
            return Err("the rows of the transitions are not in compressed sparse form".to_owned());
        }
        for row in 0..states * actions {
            let (state, action, reward) = (row / actions, row % actions, self.rewards[row]);
            let place =
                || format!("state `{}` and action `{}`", self.states.name(state), self.actions.name(action));
            if reward.is_nan() || reward == f64::INFINITY {
                return Err(format!("the reward for {} is {reward}", place()));
            } else if reward.is_finite() && reward.abs() > Self::MAX_REWARD {
                return Err(format!(
                    "the reward for {} is beyond the limit of {:e}",
                    place(),
                    Self::MAX_REWARD
                ));
            } else if action == 0
                && self.rewards[row..row + actions].iter().all(|&reward| reward == f64::NEG_INFINITY)
            {
                return Err(format!("state `{}` has no action", self.states.name(state)));
            } else if !(self.transitions.parts(row).0.is_empty()
                && (may_end(row) || reward == f64::NEG_INFINITY))
            {
                self.transitions
                    .normalise(row, states, tolerance)
                    .map_err(|problem| format!("the probabilities for {} {problem}", place()))?;
            }
            if self.observations.count > 0 {
                let result = self.signals.normalise(row, self.observations.count, tolerance);
                result.map_err(|problem| {
                    format!("the probabilities of the observations for {} {problem}", place())
                })?;
            }
        }
        let sum: f64 = self.start.iter().sum();
        let is_distribution = self.start.len() == states
            && (sum - 1.0).abs() <= tolerance
            && self.start.iter().all(|&share| share >= 0.0);
        if !self.start.is_empty() && !is_distribution {
            return Err(format!("the start must give the {states} states probabilities that add up to 1"));
        }
        self.start.iter_mut().for_each(|share| *share /= sum);
        Ok(())
    }
}
