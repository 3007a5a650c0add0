//! Small random tasks with uncertainty, as PDDL and as bit sets that share no code with the planner.

use fastrand::Rng;
use planward::Problem;

pub const ATOMS: usize = 4;
pub const STATES: usize = 1 << ATOMS;

/// The atoms that are true, and those that are false.
#[derive(Clone, Copy, Default)]
pub struct Literals(usize, usize);

impl Literals {
    fn random(random: &mut Rng, count: std::ops::Range<usize>) -> Self {
        let (atoms, values) = (
            (0..random.usize(count)).fold(0, |atoms, _| atoms | 1 << random.usize(..ATOMS)),
            random.usize(..STATES) | random.usize(..STATES) & random.usize(..STATES),
        );
        Self(atoms & values, atoms & !values)
    }

    pub fn parse(texts: &[String]) -> Self {
        let bits = |negated| {
            texts.iter().filter(|text| text.contains("not") == negated).map(|text| 1 << number(text)).sum()
        };
        Self(bits(false), bits(true))
    }

    pub fn hold(self, state: usize) -> bool {
        state & self.0 == self.0 && state & self.1 == 0
    }

    fn text(self) -> String {
        let literal = |atom: usize| {
            [(self.0, format!("(p{atom})")), (self.1, format!("(not (p{atom}))"))]
                .into_iter()
                .filter(move |side| side.0 >> atom & 1 == 1)
        };
        format!("(and {})", (0..ATOMS).flat_map(literal).map(|side| side.1).collect::<String>())
    }
}

/// The number in the name of an atom or action.
pub fn number(text: &str) -> usize {
    text.trim_matches(|character: char| !character.is_ascii_digit()).parse().unwrap()
}

pub struct Action {
    precondition: Literals,
    /// Each a condition, and outcomes with their probabilities in tenths.
    effects: Vec<(Literals, Vec<(u32, Literals)>)>,
    pub sensor: Option<usize>,
    pub cost: u32,
}

impl Action {
    /// The next states with their probabilities, or none if it cannot be applied.
    pub fn outcomes(&self, state: usize) -> Vec<(f64, usize)> {
        let mut all = Vec::from_iter(self.precondition.hold(state).then_some((1.0, Literals::default())));
        for (_, outcomes) in self.effects.iter().filter(|effect| effect.0.hold(state)) {
            let join = |&(share, old): &(f64, Literals)| {
                outcomes.iter().map(move |&(tenths, new)| {
                    (share * f64::from(tenths) / 10.0, Literals(old.0 | new.0, old.1 | new.1))
                })
            };
            all = all.iter().flat_map(join).collect();
            all.sort_by_key(|entry| (entry.1.0, entry.1.1));
            all.dedup_by(|later, earlier| {
                (later.1.0, later.1.1) == (earlier.1.0, earlier.1.1) && (earlier.0 += later.0, true).1
            });
        }
        all.into_iter().map(|(share, change)| (share, state & !change.1 | change.0)).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Fond,
    Conformant,
    Contingent,
    Probabilistic,
}

pub struct Task {
    pub actions: Vec<Action>,
    pub starts: Vec<usize>,
    pub goal: Literals,
    pub has_costs: bool,
    pub texts: [String; 2],
}

impl Task {
    pub fn random(seed: u64, kind: Kind) -> Self {
        let (random, is_hidden) =
            (&mut Rng::with_seed(seed), matches!(kind, Kind::Conformant | Kind::Contingent));
        let (mut actions, mut domain, has_costs) =
            (Vec::new(), String::new(), kind != Kind::Fond && seed % 2 == 1);
        for index in 0..random.usize(3..9) {
            let effect = |place: usize| {
                let is_choice =
                    if is_hidden { random.usize(..8) == 0 } else { random.bool() || index + place == 0 };
                let tenths: &[u32] = if is_choice {
                    crate::support::pick(random, &[&[5, 5][..], &[9, 1], &[2, 3, 5]])
                } else {
                    &[10]
                };
                (
                    Literals::random(random, 0..if place == 0 && !is_hidden { 1 } else { 3 }),
                    tenths
                        .iter()
                        .map(|&tenths| (tenths, Literals::random(random, usize::from(!is_choice)..3)))
                        .collect(),
                )
            };
            // Now and then an action has too many outcomes for the planner to list.
            let count = if seed.is_multiple_of(5) && index == 0 && !is_hidden {
                12
            } else {
                1 + (seed as usize + index) % 2
            };
            let effects: Vec<(_, Vec<_>)> = (0..count).map(effect).collect();
            let sensor =
                (kind == Kind::Contingent && (index == 0 || random.bool())).then(|| random.usize(..ATOMS));
            let action = Action {
                precondition: Literals::random(random, 0..3),
                effects,
                sensor,
                cost: if has_costs { random.u32(0..4) } else { 1 },
            };
            let text = |(condition, outcomes): &(Literals, Vec<(u32, Literals)>)| {
                let outcome = |&(tenths, change): &(u32, Literals)| {
                    if kind == Kind::Probabilistic {
                        format!("{tenths}/10 {}", change.text())
                    } else {
                        change.text()
                    }
                };
                let head = if kind == Kind::Probabilistic {
                    "probabilistic"
                } else if outcomes.len() > 1 {
                    "oneof"
                } else {
                    "and"
                };
                format!(
                    "(when {} ({head} {}))",
                    condition.text(),
                    outcomes.iter().map(outcome).collect::<String>()
                )
            };
            let (effects, sensor): (String, _) = (
                action.effects.iter().map(text).collect(),
                sensor.map(|atom| format!(":observe (p{atom})")).unwrap_or_default(),
            );
            domain += &format!(
                "(:action a{index} :precondition {} :effect (and {effects} (increase (total-cost) {})) {sensor})\n",
                action.precondition.text(),
                action.cost
            );
            actions.push(action);
        }
        let (known, goal) =
            (random.usize(..STATES) & if is_hidden { !3 } else { !0 }, Literals::random(random, 1..4));
        let (doubt, open) = crate::support::pick(
            random,
            &[
                ("(unknown (p0))", &[0, 1][..]),
                ("(oneof (p0) (p1))", &[1, 2]),
                ("(or (p0) (not (p1)))", &[0, 1, 3]),
                ("(unknown (p0)) (unknown (p1))", &[0, 1, 2, 3]),
            ],
        );
        let (doubt, starts) = if is_hidden {
            (doubt, open.iter().map(|open| open | known).collect())
        } else {
            ("", vec![known])
        };
        let metric = if has_costs { "(:metric minimize (total-cost))" } else { "" };
        let texts = [
            format!(
                "(define (domain chance) (:predicates (p0) (p1) (p2) (p3)) (:functions (total-cost))\n{domain})"
            ),
            format!(
                "(define (problem p) (:domain chance) (:init {} {doubt}) (:goal {}) {metric})",
                Literals(known, 0).text(),
                goal.text()
            ),
        ];
        Self { actions, starts, goal, has_costs, texts }
    }

    pub fn problem(&self) -> Problem {
        Problem::from_text(&self.texts[0], &self.texts[1]).unwrap()
    }

    /// The states from which the `allowed` actions lead to the goal for some outcomes or, with `is_sure`, for all and
    /// without a loop. No action may leave `safe`.
    pub fn winning(
        &self,
        safe: [bool; STATES],
        is_sure: bool,
        allowed: &dyn Fn(usize, usize) -> bool,
    ) -> [bool; STATES] {
        (0..STATES).fold(std::array::from_fn(|state| self.goal.hold(state)), |won: [bool; STATES], _| {
            std::array::from_fn(|state| {
                let mut choices = self
                    .actions
                    .iter()
                    .enumerate()
                    .filter(|pair| allowed(state, pair.0))
                    .map(|pair| pair.1.outcomes(state));
                won[state]
                    || choices.any(|next| {
                        next.iter().any(|next| won[next.1])
                            && next.iter().all(|next| if is_sure { won[next.1] } else { safe[next.1] })
                    })
            })
        })
    }

    /// The states from which a fair run of the `allowed` actions surely gets to the goal.
    pub fn almost_sure(&self, allowed: &dyn Fn(usize, usize) -> bool) -> [bool; STATES] {
        (0..STATES).fold([true; STATES], |safe, _| self.winning(safe, false, allowed))
    }
}
