//! Seeded random tasks over a few switches, with semantics of their own, straight from the definition of PDDL3.

use fastrand::Rng;
use planward::{Problem, Step};

pub const SWITCHES: usize = 5;

pub type State = u8;

#[derive(Clone)]
pub enum Formula {
    /// A switch, or the one that a `forall` stands for.
    On(Option<usize>),
    Not(Box<Formula>),
    Both(bool, Box<[Formula; 2]>),
    SomeOff,
}

impl Formula {
    pub fn new(random: &mut Rng, has_variable: bool, depth: usize) -> Self {
        let part = |random: &mut Rng| Self::new(random, has_variable, depth - 1);
        match random.usize(..if depth == 0 { 1 } else { 12 }) {
            6..=8 => Self::Not(Box::new(part(random))),
            9 | 10 => Self::Both(random.bool(), Box::new([part(random), part(random)])),
            11 => Self::SomeOff,
            _ => Self::On(Some(random.usize(..SWITCHES)).filter(|_| !has_variable || random.bool())),
        }
    }

    pub fn holds(&self, state: State, variable: usize) -> bool {
        match self {
            Self::On(switch) => state >> switch.unwrap_or(variable) & 1 == 1,
            Self::Not(part) => !part.holds(state, variable),
            Self::Both(true, parts) => parts.iter().all(|part| part.holds(state, variable)),
            Self::Both(false, parts) => parts.iter().any(|part| part.holds(state, variable)),
            Self::SomeOff => state.count_ones() < SWITCHES as u32,
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::On(switch) => {
                format!("(on {})", switch.map_or("?s".to_owned(), |switch| format!("s{switch}")))
            }
            Self::Not(part) => format!("(not {})", part.text()),
            Self::Both(all, parts) => {
                format!("({} {} {})", if *all { "and" } else { "or" }, parts[0].text(), parts[1].text())
            }
            Self::SomeOff => "(exists (?other) (not (on ?other)))".to_owned(),
        }
    }
}

const MODALITIES: [&str; 10] = [
    "at end",
    "always",
    "sometime",
    "at-most-once",
    "sometime-after",
    "sometime-before",
    "within",
    "always-within",
    "hold-during",
    "hold-after",
];

pub struct Modal {
    word: &'static str,
    times: [f64; 2],
    formulas: [Formula; 2],
}

impl Modal {
    fn holds(&self, trajectory: &[(f64, State)], variable: usize) -> bool {
        let (count, [from, until], time) = (trajectory.len(), self.times, |place: usize| trajectory[place].0);
        let [first, second] =
            [0, 1].map(|side| move |place: usize| self.formulas[side].holds(trajectory[place].1, variable));
        let is_current = |place: usize| time(place) <= from && (place + 1 == count || from < time(place + 1));
        match self.word {
            "at end" => first(count - 1),
            "always" => (0..count).all(first),
            "sometime" => (0..count).any(first),
            "at-most-once" => {
                (0..count).filter(|&place| first(place) && (place == 0 || !first(place - 1))).count() <= 1
            }
            "sometime-after" => (0..count).all(|place| !first(place) || (place..count).any(second)),
            "sometime-before" => (0..count).all(|place| !first(place) || (0..place).any(second)),
            "within" => (0..count).any(|place| first(place) && time(place) <= from),
            "always-within" => (0..count).all(|place| {
                !first(place)
                    || (place..count).any(|later| second(later) && time(later) - time(place) <= from + 1e-9)
            }),
            "hold-during" => (0..count)
                .all(|place| first(place) || !(is_current(place) || (from..until).contains(&time(place)))),
            _ => (0..count).all(|place| first(place) || !(is_current(place) || time(place) >= from)),
        }
    }

    fn text(&self) -> String {
        let (times, formulas) = match self.word {
            "within" | "hold-after" => (1, 1),
            "always-within" => (1, 2),
            "hold-during" => (2, 1),
            word => (0, 1 + usize::from(word.starts_with("sometime-"))),
        };
        let parts = self.times[..times]
            .iter()
            .map(f64::to_string)
            .chain(self.formulas[..formulas].iter().map(Formula::text));
        format!("({} {})", self.word, parts.collect::<Vec<_>>().join(" "))
    }
}

pub struct Constraint {
    modals: Vec<Modal>,
    /// Whether there is a `forall`, and whether that is outside the preference.
    forall: Option<bool>,
    weight: Option<f64>,
}

pub struct Action {
    needs: Formula,
    wish: Option<(Formula, f64)>,
    /// What it adds and deletes at its start and at its end. Without time there is only a start.
    changes: [(State, State); 2],
    pub cost: usize,
}

pub struct Toy {
    pub actions: Vec<Action>,
    pub initial: State,
    pub goals: Vec<Formula>,
    pub constraints: Vec<Constraint>,
    pub is_temporal: bool,
    /// A timed literal: its time, its switch and its value.
    event: Option<(f64, usize, bool)>,
    /// Whether the metric is squared, so that no violation has a fixed price.
    pub is_squared: bool,
}

fn literals((adds, deletes): (State, State)) -> String {
    let literal = |switch: usize| match (adds >> switch & 1, deletes >> switch & 1) {
        (1, _) => format!("(on s{switch})"),
        (_, 1) => format!("(not (on s{switch}))"),
        _ => String::new(),
    };
    (0..SWITCHES).map(literal).collect()
}

impl Toy {
    /// A task with this many actions and goals, and nothing of PDDL3.
    pub fn plain(random: &mut Rng, actions: usize, goals: usize) -> Self {
        let action = |random: &mut Rng| {
            let (adds, deletes) = (1 << random.usize(..SWITCHES), random.u8(..32) & random.u8(..32));
            let needs = if random.u8(..3) == 0 { Formula::SomeOff } else { Formula::new(random, false, 1) };
            Action { needs, wish: None, changes: [(adds, deletes & !adds), (0, 0)], cost: random.usize(1..4) }
        };
        Self {
            actions: (0..actions).map(|_| action(random)).collect(),
            initial: random.u8(..32) & random.u8(..32),
            goals: (0..goals).map(|_| Formula::new(random, false, 1)).collect(),
            constraints: Vec::new(),
            is_temporal: false,
            event: None,
            is_squared: false,
        }
    }

    pub fn with_pddl3(seed: u64, is_temporal: bool) -> Self {
        let random = &mut Rng::with_seed(seed);
        let mut toy = Self {
            is_temporal,
            is_squared: seed.is_multiple_of(11) && !is_temporal,
            ..Self::plain(random, 4, 1)
        };
        for action in &mut toy.actions {
            action.wish = (random.u8(..5) == 0).then(|| (Formula::new(random, false, 1), 2.5));
            let (adds, deletes) = action.changes[0];
            action.changes =
                if is_temporal && random.u8(..4) > 0 { [(0, deletes), (adds, 0)] } else { action.changes };
        }
        toy.event = (is_temporal && seed.is_multiple_of(3))
            .then(|| (random.usize(1..5) as f64 + 0.25, random.usize(..SWITCHES), random.bool()));
        for _ in 0..random.usize(1..5) {
            let forall = (random.u8(..4) == 0).then(|| random.bool());
            let modal = |random: &mut Rng| {
                let from = random.usize(..8) as f64 / 2.0;
                let word =
                    MODALITIES[random.usize(..if seed.is_multiple_of(2) { 6 } else { MODALITIES.len() })];
                Modal {
                    word,
                    times: [from, from + random.usize(1..5) as f64 / 2.0],
                    formulas: [(); 2].map(|()| Formula::new(random, forall.is_some(), 2)),
                }
            };
            let modals = (0..1 + usize::from(random.u8(..5) == 0)).map(|_| modal(random)).collect();
            let weight =
                if seed.is_multiple_of(13) && !is_temporal { -1.5 } else { random.usize(1..20) as f64 / 2.0 };
            toy.constraints.push(Constraint {
                modals,
                forall,
                weight: (random.u8(..3) > 0).then_some(weight),
            });
        }
        toy
    }

    pub fn has_gains(&self) -> bool {
        self.constraints.iter().any(|constraint| constraint.weight.is_some_and(|weight| weight < 0.0))
    }

    pub fn after(&self, state: State, action: usize) -> Option<State> {
        let action = &self.actions[action];
        action
            .needs
            .holds(state, 0)
            .then(|| action.changes.iter().fold(state, |state, (adds, deletes)| state & !deletes | adds))
    }

    /// The value of the metric for steps with their starts, if they are a plan. Interference is not looked for.
    pub fn value(&self, plan: &[(f64, usize)]) -> Option<f64> {
        let mut happenings: Vec<_> = plan
            .iter()
            .map(|&(start, action)| (start, Some(action), self.actions[action].changes[0]))
            .collect();
        let ends = plan.iter().map(|&(start, action)| {
            (start + self.actions[action].cost as f64, None, self.actions[action].changes[1])
        });
        happenings.extend(ends.filter(|_| self.is_temporal));
        happenings.extend(self.event.map(|(time, switch, value)| {
            (time, None, if value { (1 << switch, 0) } else { (0, 1 << switch) })
        }));
        happenings.iter_mut().for_each(|happening| happening.0 = (happening.0 * 1e6).round() / 1e6);
        happenings.sort_by(|left, right| left.0.total_cmp(&right.0));
        let (mut trajectory, mut value) = (vec![(0.0, self.initial)], 0.0);
        for instant in happenings.chunk_by(|left, right| left.0 == right.0) {
            let before = trajectory[trajectory.len() - 1].1;
            for action in instant.iter().filter_map(|happening| Some(&self.actions[happening.1?])) {
                action.needs.holds(before, 0).then_some(())?;
                value += action.cost as f64
                    + action
                        .wish
                        .iter()
                        .filter(|wish| !wish.0.holds(before, 0))
                        .map(|wish| wish.1)
                        .sum::<f64>();
            }
            trajectory.push((
                instant[0].0,
                instant.iter().fold(before, |state, (.., (adds, deletes))| state & !deletes | adds),
            ));
        }
        self.goals.iter().all(|goal| goal.holds(trajectory[trajectory.len() - 1].1, 0)).then_some(())?;
        for Constraint { modals, forall, weight } in &self.constraints {
            let fails = |&variable: &usize| !modals.iter().all(|modal| modal.holds(&trajectory, variable));
            let count =
                (0..SWITCHES).filter(fails).count().min(if *forall == Some(true) { SWITCHES } else { 1 });
            value += count as f64 * if count == 0 { 0.0 } else { (*weight)? };
        }
        Some(if self.is_squared { value * value } else { value })
    }

    /// The steps one after the other.
    pub fn in_turn(&self, actions: &[usize]) -> Vec<(f64, usize)> {
        let first = if self.is_temporal { 0.0 } else { 1.0 };
        let length =
            |action: usize| if self.is_temporal { self.actions[action].cost as f64 + 0.01 } else { 1.0 };
        actions.iter().fold(Vec::new(), |mut plan, &action| {
            plan.push((plan.last().map_or(first, |&(start, before)| start + length(before)), action));
            plan
        })
    }

    pub fn read(&self, steps: &[Step]) -> Vec<(f64, usize)> {
        let start = |step: &Step, place: usize| {
            step.timing.as_ref().map_or(place as f64 + 1.0, |timing| planward::number::to_f64(&timing.start))
        };
        steps
            .iter()
            .enumerate()
            .map(|(place, step)| (start(step, place), step.name[1..].parse().unwrap()))
            .collect()
    }

    pub fn write(&self, plan: &[(f64, usize)]) -> String {
        let line = |&(start, action): &(f64, usize)| match self.is_temporal {
            true => format!("{start:.3}: (a{action}) [{}]\n", self.actions[action].cost),
            false => format!("(a{action})\n"),
        };
        plan.iter().map(line).collect()
    }

    /// Every sequence of at most `length` actions. Without time, only those that can be applied.
    pub fn sequences(&self, length: usize) -> Vec<Vec<usize>> {
        let (mut all, mut next) = (vec![(Vec::new(), self.initial)], 0);
        while let Some((sequence, state)) = all.get(next).filter(|entry| entry.0.len() < length).cloned() {
            let after = |action| self.after(state, action).or(self.is_temporal.then_some(state));
            all.extend(
                (0..self.actions.len())
                    .filter_map(|action| Some(([&sequence[..], &[action]].concat(), after(action)?))),
            );
            next += 1;
        }
        all.into_iter().map(|entry| entry.0).collect()
    }

    pub fn texts(&self) -> [String; 2] {
        let (mut actions, mut constraints, mut terms) =
            (String::new(), String::new(), "(total-cost) 0".to_owned());
        for (number, Action { needs, wish, changes, cost }) in self.actions.iter().enumerate() {
            let wished = wish
                .as_ref()
                .map(|wish| format!("(preference w{number} {})", wish.0.text()))
                .unwrap_or_default();
            let (needs, [start, end]) = (format!("(and {} {wished})", needs.text()), changes.map(literals));
            let start = format!("(and {start} (increase (total-cost) {cost}))");
            terms.extend(wish.as_ref().map(|wish| format!(" (* {} (is-violated w{number}))", wish.1)));
            actions += &match self.is_temporal {
                true => format!(
                    "(:durative-action a{number} :duration (= ?duration {cost}) :condition (at start {needs}) :effect (and (at start {start}) (at end (and {end}))))\n"
                ),
                false => format!("(:action a{number} :precondition {needs} :effect {start})\n"),
            };
        }
        for (number, Constraint { modals, forall, weight }) in self.constraints.iter().enumerate() {
            let quantified = |text: String, is_outside| {
                if *forall == Some(is_outside) { format!("(forall (?s) {text})") } else { text }
            };
            let body =
                quantified(format!("(and {})", modals.iter().map(Modal::text).collect::<String>()), false);
            constraints += &quantified(
                if weight.is_some() { format!("(preference c{number} {body})\n") } else { body },
                true,
            );
            terms.extend(weight.map(|weight| format!(" (* (is-violated c{number}) {weight})")));
        }
        let event = self.event.map(|(time, switch, value)| {
            format!("(at {time} {})", literals(if value { (1 << switch, 0) } else { (0, 1 << switch) }))
        });
        let (goals, init) = (
            self.goals.iter().map(Formula::text).collect::<String>(),
            literals((self.initial, 0)) + &event.unwrap_or_default(),
        );
        let metric = match &terms[..] {
            _ if self.is_squared => format!("(* (+ {terms}) (+ {terms}))"),
            "(total-cost) 0" => "(total-cost)".to_owned(),
            _ => format!("(+ {terms})"),
        };
        [
            format!(
                "(define (domain toy) (:constants s0 s1 s2 s3 s4) (:predicates (on ?s)) (:functions (total-cost))\n{actions})"
            ),
            format!(
                "(define (problem toy) (:domain toy) (:init {init}) (:goal (and {goals}))\n(:constraints (and {constraints})) (:metric minimize {metric}))"
            ),
        ]
    }

    pub fn problem(&self) -> Problem {
        let [domain, problem] = self.texts();
        Problem::from_text(&domain, &problem).unwrap_or_else(|error| panic!("{error}\n{domain}\n{problem}"))
    }
}
