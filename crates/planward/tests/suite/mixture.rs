//! Seeded random tasks that mix any of the languages, with a handful of steps and of states.

use fastrand::Rng;
use planward_model::Feature::{self, *};

use crate::support::pick;

/// What may join any kind of task.
const SPICES: [Feature; 7] = [
    DisjunctiveConditions,
    ConditionalEffects,
    DerivedPredicates,
    NumericFluents,
    ActionCosts,
    StateDependentCosts,
    GeneralMetric,
];

/// What decides the kind of a task.
pub const KINDS: [Feature; 11] = [
    DurativeActions,
    TimedInitialLiterals,
    ContinuousEffects,
    Hierarchy,
    Preferences,
    Constraints,
    ProbabilisticEffects,
    Rewards,
    NondeterministicEffects,
    UncertainInitialState,
    Sensing,
];

/// The kinds that most seeds get. The others get any.
const USUAL: [&[Feature]; 22] = [
    &[],
    &[],
    &[DurativeActions],
    &[TimedInitialLiterals],
    &[DurativeActions, TimedInitialLiterals],
    &[DurativeActions, ContinuousEffects],
    &[DurativeActions, ContinuousEffects, Preferences],
    &[DurativeActions, Constraints],
    &[DurativeActions, TimedInitialLiterals, Constraints, Preferences],
    &[Hierarchy],
    &[Hierarchy],
    &[Preferences],
    &[Constraints],
    &[Preferences, Constraints],
    &[ProbabilisticEffects],
    &[ProbabilisticEffects, Rewards],
    &[NondeterministicEffects],
    &[NondeterministicEffects],
    &[UncertainInitialState],
    &[UncertainInitialState, NondeterministicEffects],
    &[UncertainInitialState, Sensing, NondeterministicEffects],
    &[UncertainInitialState, Sensing, ProbabilisticEffects],
];

pub struct Mixture {
    pub seed: u64,
    pub texts: [String; 2],
    /// The texts of a task without a hierarchy that has just the same plans.
    pub flat: [String; 2],
}

impl std::fmt::Display for Mixture {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "seed {}:\n{}\n{}", self.seed, self.texts[0], self.texts[1])
    }
}

struct Generator {
    random: Rng,
    features: Vec<Feature>,
    /// The terms in scope.
    terms: Vec<&'static str>,
    /// The conditions that the effects so far need, to keep `(x)` within bounds.
    guards: String,
}

impl Mixture {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut features = match USUAL.get(seed as usize % (USUAL.len() + 2)) {
            Some(usual) => usual.to_vec(),
            None => KINDS.into_iter().filter(|_| random.u8(..4) == 0).collect(),
        };
        // Most of the spices are refused where the state is hidden.
        let is_picky = features.contains(&UncertainInitialState) && !features.contains(&ProbabilisticEffects);
        features.extend(SPICES.into_iter().filter(|&spice| match spice {
            DerivedPredicates | NumericFluents | GeneralMetric if is_picky => random.u8(..10) == 0,
            GeneralMetric => random.u8(..4) == 0,
            _ => random.bool(),
        }));
        if features.contains(&ContinuousEffects) {
            features.push(NumericFluents);
        }
        let (texts, flat) =
            Generator { random, features, terms: vec!["a", "b"], guards: String::new() }.task();
        Self { seed, texts, flat }
    }
}

impl Generator {
    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        pick(&mut self.random, items)
    }

    fn several(&mut self, counts: std::ops::Range<u8>, mut make: impl FnMut(&mut Self) -> String) -> String {
        (0..self.random.u8(counts)).map(|_| make(self)).collect()
    }

    fn term(&mut self) -> &'static str {
        if self.random.bool() {
            self.terms[self.terms.len() - 1]
        } else {
            pick(&mut self.random, &self.terms)
        }
    }

    fn with_term(&mut self, term: &'static str, make: impl FnOnce(&mut Self) -> String) -> String {
        self.terms.push(term);
        let text = make(self);
        self.terms.pop();
        text
    }

    fn atom(&mut self) -> String {
        match self.pick(&["p", "q", "r", "s", "s"]) {
            "s" => format!("(s {})", self.term()),
            name => format!("({name})"),
        }
    }

    fn literal(&mut self) -> String {
        if self.random.u8(..3) == 0 { format!("(not {})", self.atom()) } else { self.atom() }
    }

    /// A condition without derived predicates.
    fn basic(&mut self) -> String {
        if self.has(NumericFluents) && self.random.u8(..3) == 0 {
            let sides = ["(x)", "(x)", "(x)", "(y)", "(* (x) (x))", "(/ 2 (x))"];
            let left = self.pick(&sides[..if self.has(ContinuousEffects) { 4 } else { 6 }]);
            format!("({} {left} {})", self.pick(&["<", "<=", "=", ">=", ">"]), self.pick(&["1", "2", "(y)"]))
        } else {
            self.literal()
        }
    }

    fn condition(&mut self, depth: u8) -> String {
        let is_nested = depth > 0 && self.has(DisjunctiveConditions);
        match self.random.u8(..10) {
            0 | 1 if self.has(DerivedPredicates) => format!("(d {})", self.term()),
            2 if self.has(DerivedPredicates) => self.pick(&["(e)", "(not (e))", "(not (d a))"]).to_owned(),
            3 | 4 if is_nested => {
                let word = self.pick(&["or", "or", "imply", "and"]);
                format!("({word} {} {})", self.condition(depth - 1), self.condition(depth - 1))
            }
            5 if is_nested => format!("(not {})", self.condition(depth - 1)),
            6 if is_nested && !self.terms.contains(&"?v") => {
                let word = self.pick(&["exists", "forall"]);
                format!("({word} (?v) {})", self.with_term("?v", |own| own.condition(depth - 1)))
            }
            _ => self.basic(),
        }
    }

    fn effect(&mut self, depth: u8) -> String {
        match self.random.u8(..12) {
            0 | 1 if depth > 0 && self.has(ConditionalEffects) => {
                format!("(when {} {})", self.condition(1), self.effect(depth - 1))
            }
            2 if depth > 0 && self.has(ConditionalEffects) && !self.terms.contains(&"?w") => {
                format!("(forall (?w) {})", self.with_term("?w", |own| own.effect(depth - 1)))
            }
            3..=5 if depth > 0 && self.has(ProbabilisticEffects) => {
                let [one, other] = self.pick(&[["0.5", "1/2"], ["0.25", "0.5"], ["0.9", "0"]]);
                format!("(probabilistic {one} {} {other} {})", self.effect(depth - 1), self.effect(depth - 1))
            }
            3 | 4 if depth > 0 && self.has(NondeterministicEffects) => {
                format!("(oneof {} {})", self.effect(depth - 1), self.effect(depth - 1))
            }
            6..=8 if self.has(NumericFluents) => {
                let (guard, effect) = self.pick(&[
                    ("(< (x) 3)", "(increase (x) 1)"),
                    ("(< (x) 3)", "(increase (x) 1)"),
                    ("(> (x) 0)", "(decrease (x) 1)"),
                    ("", "(assign (x) 2)"),
                    ("", "(assign (y) (x))"),
                ]);
                self.guards += guard;
                effect.to_owned()
            }
            9 if self.has(Rewards) => {
                self.pick(&["(increase (reward) 2)", "(decrease (reward) 1)"]).to_owned()
            }
            _ => self.literal(),
        }
    }

    fn cost(&mut self) -> String {
        let varies = self.has(StateDependentCosts) && self.has(NumericFluents);
        match (self.has(ActionCosts), self.random.u8(..8)) {
            (false, _) => String::new(),
            (_, 0) if varies => "(increase (total-cost) (* (x) (x)))".to_owned(),
            (_, 1) if varies => format!("(when {} (increase (total-cost) 2))", self.condition(0)),
            _ => format!("(increase (total-cost) {})", self.pick(&["0", "1", "1", "2.5", "4"])),
        }
    }

    /// The action's text, with `NEEDS` where a method's precondition can join its own.
    fn action(&mut self, name: &str, parameters: &str) -> String {
        let is_durative = self.has(DurativeActions) && self.random.u8(..5) > 0;
        let timed = |own: &mut Self, times: &[&str], part: String| match is_durative {
            true => format!("({} (and {part}))", own.pick(times)),
            false => part,
        };
        let (mut needs, mut effects) = (String::new(), String::new());
        for _ in 0..self.random.u8(..2) {
            let part = self.condition(2);
            needs += &timed(self, &["at start", "over all", "at end"], part);
        }
        if self.has(Preferences) && self.random.u8(..4) == 0 {
            let part = format!("(preference w {})", self.condition(1));
            needs += &timed(self, &["at start", "at end"], part);
        }
        for part in
            [self.several(1..3, |own| own.effect(2)), self.several(0..2, |own| own.effect(2)), self.cost()]
        {
            effects += &timed(self, &["at start", "at end"], part);
        }
        let guards = std::mem::take(&mut self.guards);
        needs += &timed(self, &["at start"], guards);
        let head = format!("{name} :parameters ({parameters})");
        if is_durative {
            let durations = ["(= ?duration 1)", "(= ?duration 2)", "(and (>= ?duration 1) (<= ?duration 2))"];
            let flow = self.has(ContinuousEffects) && self.random.bool();
            return format!(
                "(:durative-action {head} :duration {} :condition (and {needs}) :effect (and {effects} {}))\n",
                self.pick(&durations),
                if flow { "(increase (x) (* #t 0.5))" } else { "" }
            );
        }
        let sensor = match self.has(Sensing) && self.random.bool() {
            true if self.has(ProbabilisticEffects) => format!(":observe (probabilistic 0.8 {})", self.atom()),
            true => format!(":observe {}", self.atom()),
            false => String::new(),
        };
        format!("(:action {head} :precondition (and NEEDS {needs}) :effect (and {effects}) {sensor})\n")
    }

    fn constraint(&mut self) -> String {
        let (one, other) = (self.condition(1), self.condition(1));
        match self.random.u8(..4) {
            0 => format!(
                "({} {one} {other})",
                self.pick(&["sometime-after", "sometime-before", "always-within 2"])
            ),
            1 => format!("({} {one})", self.pick(&["within 2", "hold-after 2", "hold-during 1 3"])),
            _ => format!(
                "({} {one})",
                self.pick(&["always", "sometime", "sometime", "at-most-once", "at end"])
            ),
        }
    }

    fn metric(&mut self, is_wished: bool) -> String {
        let mut terms: String = [
            (self.has(ActionCosts), "(total-cost)"),
            (is_wished, "(* 3 (is-violated w))"),
            (self.has(DurativeActions) && self.random.bool(), "(total-time)"),
            (self.has(GeneralMetric) && self.has(NumericFluents), "(- 9 (x))"),
        ]
        .map(|(is_used, term)| if is_used { term } else { "" })
        .concat();
        if terms != "(total-cost)" {
            terms = if terms.is_empty() { terms } else { format!("(+ 0 {terms})") };
        }
        match terms.as_str() {
            _ if self.has(Rewards) => "(:goal-reward 5) (:metric maximize (reward))".to_owned(),
            "" => terms,
            _ if self.has(GeneralMetric) && self.random.bool() => format!("(:metric maximize (- 7 {terms}))"),
            _ => format!("(:metric minimize {terms})"),
        }
    }

    fn task(mut self) -> ([String; 2], [String; 2]) {
        let (mut rules, mut actions, mut flat) = (String::new(), String::new(), String::new());
        if self.has(DerivedPredicates) {
            let body = self.with_term("?o", |own| own.several(1..3, Self::basic));
            rules = format!(
                "(:derived (d ?o) (and {body})) (:derived (d ?o) (exists (?u) (and (d ?u) (s ?o) {})))
                 (:derived (e) (and (not (d b)) {}))\n",
                self.basic(),
                self.basic()
            );
        }
        // The one task is any sequence of steps, each under the precondition of its method.
        let mut methods = "(:task all) (:method stop :task (all) :ordered-subtasks ())".to_owned();
        for index in 0..self.random.u8(3..5) {
            let (name, term) = (format!("a{index}"), if index == 0 { "?o" } else { "" });
            self.terms.extend((index == 0).then_some(term));
            let (action, needs) = (self.action(&name, term), self.several(0..2, |own| own.condition(1)));
            self.terms.truncate(2);
            let network = self.pick(&[
                ":ordered-subtasks (and (s (STEP)) (t (all)))",
                ":subtasks (and (t (all)) (s (STEP))) :ordering (< s t)",
            ]);
            let network = network.replace("STEP", &format!("{name} {term}"));
            methods += &format!(
                "(:method m{index} :parameters ({term}) :task (all) :precondition (and {needs}) {network})\n"
            );
            actions += &action.replace("NEEDS", "");
            flat += &action.replace("NEEDS", if self.has(Hierarchy) { &needs } else { "" });
        }
        let mut init = self.pick(&["", "(r)", "(s b)"]).to_owned();
        if self.has(UncertainInitialState) {
            init += self.pick(&["(unknown (p))", "(oneof (p) (q) (s a))", "(or (p) (not (q)))"]);
        } else if self.has(ProbabilisticEffects) && self.random.bool() {
            init += "(probabilistic 0.5 (p) 0.25 (q))";
        }
        if self.has(TimedInitialLiterals) {
            init += &format!("(at {} {})", self.pick(&["0.75", "2.25"]), self.literal());
        }
        init += self.pick(&["(= (y) 2)", "(= (y) 0)", "(= (y) 1)", ""]);
        let mut goal = self.several(1..3, |own| own.condition(2)) + &self.atom();
        let mut constraints = String::new();
        if self.has(Preferences) {
            goal += &format!("(preference w {})", self.condition(1));
        }
        if self.has(Constraints) {
            constraints = self.constraint();
            if self.has(Preferences) {
                constraints += &format!("(preference w {})", self.constraint());
            }
            constraints = format!("(:constraints (and {constraints}))");
        }
        let metric = self.metric(self.has(Preferences));
        let texts = |body: &str, network: &str| {
            [
                format!(
                    "(define (domain mixture) (:constants a b) (:predicates (p) (q) (r) (s ?o) (d ?o) (e))
                     (:functions (x) (y) (total-cost))\n{rules}{body})"
                ),
                format!(
                    "(define (problem mixture) (:domain mixture) {network} (:init {init} (= (x) 1) (= (total-cost) 0))
                     (:goal (and {goal})) {constraints} {metric})"
                ),
            ]
        };
        let whole = match self.has(Hierarchy) {
            true => texts(&(actions + &methods), "(:htn :subtasks (all))"),
            false => texts(&actions, ""),
        };
        (whole, texts(&flat, ""))
    }
}
