//! Reads MDPs and POMDPs in Cassandra's format. Later entries override earlier ones, and `*` stands for all.

use std::collections::BTreeMap;
use std::ops::Range;

use planward_base::{Budget, Stop};
use planward_model::{Diagnostic, Explicit, FileId, Labels, Source, Span, Sparse, suggest};
use rustc_hash::FxHashMap;

/// Rows may miss one by this much, since files round their probabilities.
const TOLERANCE: f64 = 1e-3;
const MAX_ROWS: usize = Explicit::MAX_ROWS;
const ANY: usize = usize::MAX;
const KEYWORDS: [&str; 9] =
    ["states", "actions", "observations", "discount", "values", "start", "t", "o", "r"];
const STATES: usize = 0;
const ACTIONS: usize = 1;
const OBSERVATIONS: usize = 2;

type Rows = Vec<BTreeMap<u32, f64>>;
type Read<T> = Result<T, Box<Diagnostic>>;

struct Reader<'a> {
    text: &'a str,
    words: Vec<&'a str>,
    at: usize,
    model: Explicit<'static>,
    places: [FxHashMap<&'a str, usize>; 3],
    /// The transitions and the observations.
    tables: [Rows; 2],
    /// By action, state, next state and observation: when it was given, and the reward.
    rewards: FxHashMap<[usize; 4], (usize, f64)>,
    budget: &'a mut Budget,
    stop: Option<Stop>,
}

/// The model, or its first error.
pub fn read_cassandra(
    source: &Source,
    budget: &mut Budget,
) -> Result<Result<Explicit<'static>, Diagnostic>, Stop> {
    let text = source.text();
    budget.tick(3 * text.len())?;
    let pieces = text
        .split(['\n', '\r'])
        .flat_map(|line| line.split('#').next())
        .flat_map(|line| line.split(crate::tree::is_space));
    let words = pieces
        .flat_map(|piece| piece.split_inclusive(':'))
        .flat_map(|word| <[_; 2]>::from(word.split_at(word.trim_end_matches(':').len())));
    let (model, places, tables, rewards) = Default::default();
    let mut reader = Reader {
        text,
        words: words.filter(|word| !word.is_empty()).collect(),
        at: 0,
        model,
        places,
        tables,
        rewards,
        budget,
        stop: None,
    };
    let result = reader.read();
    reader.stop.map_or(Ok(result.map(|()| reader.model).map_err(|error| *error)), Err)
}

impl<'a> Reader<'a> {
    fn error(&self, at: usize, message: impl Into<String>) -> Box<Diagnostic> {
        let span = self.words.get(at).or(self.words.last()).map(|word| {
            let start = (word.as_ptr() as usize - self.text.as_ptr() as usize) as u32;
            Span { file: FileId(0), start, end: start + word.len() as u32 }
        });
        Box::new(Diagnostic::error("syntax", span, message))
    }

    fn tick(&mut self, work: usize) -> Read<()> {
        self.stop = self.stop.or(self.budget.tick(work).err());
        self.stop.map_or(Ok(()), |_| Err(self.error(0, "stopped")))
    }

    fn take(&mut self, word: &str) -> bool {
        let is_next = self.words.get(self.at).is_some_and(|next| next.eq_ignore_ascii_case(word));
        self.at += usize::from(is_next);
        is_next
    }

    /// The keyword that starts a statement at this place, if one does.
    fn keyword(&self, at: usize) -> Option<usize> {
        let keyword = KEYWORDS.iter().position(|keyword| self.words[at].eq_ignore_ascii_case(keyword))?;
        let colon =
            at + 1 + usize::from(KEYWORDS[keyword] == "start" && self.words.get(at + 1) != Some(&":"));
        (self.words.get(colon) == Some(&":") && (at == 0 || self.words[at - 1] != ":")).then_some(keyword)
    }

    fn read(&mut self) -> Read<()> {
        let mut statements: Vec<_> =
            (0..self.words.len()).filter_map(|at| Some((self.keyword(at)?, at, 0))).collect();
        let ends: Vec<_> =
            statements.iter().skip(1).map(|statement| statement.1).chain([self.words.len()]).collect();
        statements.iter_mut().zip(ends).for_each(|(statement, end)| statement.2 = end);
        if statements.first().is_none_or(|first| first.1 > 0) {
            return Err(
                self.error(0, "expected `discount:`, `values:`, `states:`, `actions:` or `observations:`")
            );
        }
        // Declarations are read first, wherever they stand.
        statements.sort_by_key(|statement| statement.0.min(6));
        for (keyword, start, end) in statements {
            self.at = start + 2;
            match KEYWORDS[keyword] {
                "states" | "actions" | "observations" => self.declare(keyword, end)?,
                "discount" => self.model.discount = Some(self.number()?),
                "values" if self.take("cost") => self.model.is_cost = true,
                "values" if self.take("reward") => {}
                "values" => return Err(self.error(self.at, "expected `reward` or `cost`")),
                _ if self.model.states.count * self.model.actions.count == 0 => {
                    return Err(self.error(start, "`states:` and `actions:` must be declared"));
                }
                "start" => self.start(start, end)?,
                "r" => self.reward()?,
                table => self.table(usize::from(table == "o"))?,
            }
            if self.at < end {
                return Err(self.error(
                    self.at,
                    format!(
                        "`{}` is one word too many for this `{}:`",
                        self.words[self.at], self.words[start]
                    ),
                ));
            }
        }
        self.finish()
    }

    fn labels(&mut self, kind: usize) -> &mut Labels {
        [&mut self.model.states, &mut self.model.actions, &mut self.model.observations]
            .into_iter()
            .nth(kind)
            .expect("there are three kinds")
    }

    fn declare(&mut self, kind: usize, end: usize) -> Read<()> {
        let (first, names) = (self.at, self.words[self.at..end].to_vec());
        *self.labels(kind) = match (names.first().and_then(|count| count.parse().ok()), names.len()) {
            (Some(count), 1) => Labels { count, names: Vec::new() },
            _ => names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>().into(),
        };
        self.places[kind] = if self.labels(kind).names.is_empty() {
            FxHashMap::default()
        } else {
            names.iter().copied().zip(0..).collect()
        };
        let rows = self.model.states.count.max(1).saturating_mul(self.model.actions.count.max(1));
        if self.places[kind].len() < self.labels(kind).names.len() {
            return Err(self.error(first, "a name is listed twice"));
        } else if rows.max(self.model.observations.count) > MAX_ROWS {
            return Err(self
                .error(first, format!("states times actions, and observations, are limited to {MAX_ROWS}")));
        }
        self.at = end;
        Ok(())
    }

    /// Gives the tables their rows, once all is declared.
    fn allocate(&mut self) -> Read<()> {
        let rows = self.model.states.count * self.model.actions.count;
        for table in 0..1 + usize::from(self.model.observations.count > 0) {
            let missing = rows - self.tables[table].len();
            self.stop = self.budget.reserve(missing * size_of::<BTreeMap<u32, f64>>()).err();
            self.tick(missing)?;
            self.tables[table].resize(rows, BTreeMap::new());
        }
        Ok(())
    }

    fn number(&mut self) -> Read<f64> {
        self.at += 1;
        let word = self.words.get(self.at - 1).copied().unwrap_or("the end");
        word.parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
            .ok_or_else(|| self.error(self.at - 1, format!("expected a number, found `{word}`")))
    }

    /// A name, a number or [`ANY`].
    fn place(&mut self, kind: usize) -> Read<usize> {
        self.at += 1;
        let (word, count) =
            (self.words.get(self.at - 1).copied().unwrap_or_default(), self.labels(kind).count);
        let same_letters = || {
            self.places[kind]
                .iter()
                .filter(|(name, _)| name.eq_ignore_ascii_case(word))
                .map(|(_, &place)| place)
                .min()
        };
        let found = (word == "*")
            .then_some(ANY)
            .or_else(|| self.places[kind].get(word).copied())
            .or_else(|| word.parse().ok().filter(|&place| place < count))
            .or_else(same_letters);
        found.ok_or_else(|| {
            Box::new(
                self.error(self.at - 1, format!("`{word}` is not among the {}", KEYWORDS[kind]))
                    .help(suggest(word, self.places[kind].keys().copied())),
            )
        })
    }

    /// As many places of these kinds as are given.
    fn head(&mut self, kinds: &[usize]) -> Read<Vec<usize>> {
        let mut places = vec![self.place(kinds[0])?];
        while places.len() < kinds.len() && self.take(":") {
            places.push(self.place(kinds[places.len()])?);
        }
        Ok(places)
    }

    fn start(&mut self, start: usize, end: usize) -> Read<()> {
        let (count, mode) = (self.model.states.count, self.words[start + 1].to_ascii_lowercase());
        self.at += usize::from(mode != ":");
        if mode == ":"
            && end - self.at == count
            && self.words[self.at].parse::<f64>().is_ok()
            && (count > 1 || self.words[self.at] != "0")
        {
            self.model.start = (0..count).map(|_| self.number()).collect::<Read<_>>()?;
        } else if !self.take("uniform") {
            let mut shares = vec![f64::from(mode == "exclude"); count];
            self.tick(count)?;
            while self.at < end {
                let states = span(self.place(STATES)?, count);
                self.tick(states.len())?;
                shares[states].fill(f64::from(mode != "exclude"));
            }
            let sum: f64 = shares.iter().sum();
            self.model.start = shares.into_iter().map(|share| share / sum).collect();
        }
        Ok(())
    }

    fn table(&mut self, table: usize) -> Read<()> {
        let (states, actions, kind) =
            (self.model.states.count, self.model.actions.count, [STATES, OBSERVATIONS][table]);
        let width = self.labels(kind).count;
        if width == 0 {
            return Err(self.error(self.at - 2, "`observations:` must be declared"));
        }
        self.allocate()?;
        let head = self.head(&[ACTIONS, STATES, kind])?;
        let shape =
            ["uniform", "identity", "reset"].into_iter().find(|word| head.len() < 3 && self.take(word));
        let first = self.at;
        for state in span(head.get(1).copied().unwrap_or(ANY), states) {
            // One row or entry serves all the states of a `*`.
            self.at = if head.len() > 1 { first } else { self.at };
            let (columns, row): (_, Vec<_>) = match (shape, head.get(2)) {
                (Some("identity"), _) => (ANY, vec![(state, 1.0)]),
                (Some("reset"), _) => (ANY, (0..states).map(|next| (next, self.model.start(next))).collect()),
                (Some(_), _) => (ANY, (0..width).map(|column| (column, 1.0 / width as f64)).collect()),
                (None, None) => {
                    (ANY, (0..width).map(|column| Ok((column, self.number()?))).collect::<Read<_>>()?)
                }
                (None, Some(&column)) => {
                    let value = self.number()?;
                    (
                        column,
                        span(column, width)
                            .take_while(|_| value != 0.0)
                            .map(|column| (column, value))
                            .collect(),
                    )
                }
            };
            for action in span(head[0], actions) {
                self.tick(20 + 20 * row.len())?;
                let entries = &mut self.tables[table][state * actions + action];
                if columns == ANY {
                    entries.clear()
                } else {
                    _ = entries.remove(&(columns as u32))
                }
                entries.extend(
                    row.iter().filter(|entry| entry.1 != 0.0).map(|&(column, value)| (column as u32, value)),
                );
            }
        }
        Ok(())
    }

    fn reward(&mut self) -> Read<()> {
        let counts = [
            self.model.actions.count,
            self.model.states.count,
            self.model.states.count,
            self.model.observations.count,
        ];
        let head = self.head(&[ACTIONS, STATES, STATES, OBSERVATIONS])?;
        let open = head.len()..if counts[3] > 0 { 4 } else { 3 };
        let mut key = [ANY; 4];
        key[..head.len()].copy_from_slice(&head);
        for mut entry in 0..open.clone().fold(1usize, |size, place| size.saturating_mul(counts[place])) {
            open.clone()
                .rev()
                .for_each(|place| (key[place], entry) = (entry % counts[place], entry / counts[place]));
            let reward = self.number()?;
            if reward.abs() > Explicit::MAX_REWARD {
                return Err(self.error(
                    self.at - 1,
                    format!("a reward is beyond the limit of {:e}", Explicit::MAX_REWARD),
                ));
            }
            self.rewards.insert(key, (self.at, reward));
        }
        Ok(())
    }

    fn finish(&mut self) -> Read<()> {
        self.allocate()?;
        [self.model.transitions, self.model.signals] = std::mem::take(&mut self.tables).map(|rows| {
            let mut matrix = Sparse::default();
            rows.into_iter()
                .for_each(|row| matrix.push(row.into_iter().map(|(column, value)| (column as usize, value))));
            matrix
        });
        let (actions, rows) = (self.model.actions.count, self.model.transitions.rows());
        self.model.rewards = vec![0.0; rows].into();
        self.model
            .normalise(TOLERANCE, |_| false)
            .map_err(|message| Diagnostic::error("probability", None, message))?;
        let mut masks: Vec<_> = self.rewards.keys().map(|key| key.map(|place| place == ANY)).collect();
        masks.sort_unstable();
        masks.dedup();
        let is_observed = masks.iter().any(|mask| !mask[3]);
        for row in 0..rows {
            let (model, mut sum, mut work) = (&self.model, 0.0, 0);
            for (next, probability) in model.transitions.row(row) {
                let signals: Vec<_> = if is_observed {
                    model.signals.row(next * actions + row % actions).collect()
                } else {
                    vec![(0, 1.0)]
                };
                for (observation, likelihood) in signals {
                    let key = [row % actions, row / actions, next, observation];
                    let matches = masks.iter().filter_map(|mask| {
                        self.rewards
                            .get(&std::array::from_fn(|place| if mask[place] { ANY } else { key[place] }))
                    });
                    sum += probability
                        * likelihood
                        * matches.max_by_key(|entry| entry.0).map_or(0.0, |entry| entry.1);
                    work += 20 * masks.len();
                }
            }
            self.model.rewards.to_mut()[row] = if self.model.is_cost { -sum } else { sum };
            self.tick(work)?;
        }
        Ok(())
    }
}

fn span(place: usize, count: usize) -> Range<usize> {
    if place == ANY { 0..count } else { place..place + 1 }
}
