//! Seeded random tasks that are small enough for brute force.
//!
//! Actions often move a token from one object to another, so that there are mutex groups to find, and just as
//! often do something that breaks one.

use fastrand::Rng;

const TYPES: [&str; 5] = ["a", "b", "c", "object", "(either a c)"];
const OBJECTS: [&str; 4] = ["k", "a1", "b1", "c1"];
const CHANGING: [(&str, usize); 7] = [("p", 0), ("q", 0), ("r", 0), ("s", 1), ("t", 1), ("at", 1), ("at", 1)];
const STATIC: [(&str, usize); 2] = [("e", 2), ("m", 1)];
const COSTS: [&str; 8] = ["0", "0", "1", "1", "2", "0.25", "7", "5000000000"];

/// What a task may use.
#[derive(Clone, Copy)]
pub struct Language {
    /// Disjunctions and quantifiers.
    pub formulas: bool,
    pub conditional_effects: bool,
    pub derived: bool,
    pub costs: bool,
}

impl Language {
    /// Every combination in turn.
    pub fn of_seed(seed: u64) -> Self {
        let plain = seed.is_multiple_of(3);
        let has = |bit: u64| !plain && seed >> bit & 1 == 1;
        Self { formulas: has(0), conditional_effects: has(1), derived: has(2), costs: seed >> 3 & 1 == 1 }
    }
}

struct Generator {
    random: Rng,
    language: Language,
    scope: Vec<String>,
    /// The derived predicates that may be used at all, and under a negation.
    derived: (usize, usize),
}

pub fn task(seed: u64, language: Language) -> [String; 2] {
    let mut generator =
        Generator { random: Rng::with_seed(seed), language, scope: Vec::new(), derived: (0, 0) };
    [generator.domain(), generator.problem()]
}

impl Generator {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())]
    }

    fn several(
        &mut self,
        counts: std::ops::Range<usize>,
        mut make: impl FnMut(&mut Self) -> String,
    ) -> String {
        (0..self.random.usize(counts)).map(|_| make(self)).collect::<Vec<_>>().join(" ")
    }

    fn term(&mut self) -> String {
        match self.random.usize(..self.scope.len() * 4 + 1) / 4 {
            index if index < self.scope.len() => self.scope[index].clone(),
            _ => self.pick(&OBJECTS).to_owned(),
        }
    }

    fn atom(&mut self, predicates: &[(&str, usize)]) -> String {
        let (name, arity) = self.pick(predicates);
        format!("({name} {})", self.several(arity..arity + 1, Self::term))
    }

    fn variable(&mut self) -> String {
        self.scope.push(format!("?v{}", self.scope.len()));
        let kind = if self.random.bool() { "object" } else { self.pick(&TYPES) };
        format!("?v{} - {kind}", self.scope.len() - 1)
    }

    fn quantified(&mut self, word: &str, body: impl FnOnce(&mut Self) -> String) -> String {
        let text = format!("({word} ({}) {})", self.variable(), body(self));
        self.scope.pop();
        text
    }

    fn condition(&mut self, depth: usize, positive: bool) -> String {
        let derived = if positive { self.derived.0 } else { self.derived.1 };
        match self.random.usize(..if depth > 0 && self.language.formulas { 20 } else { 12 }) {
            0 => format!("(not (= {} {}))", self.term(), self.term()),
            1 => self.atom(&STATIC),
            2 => format!("(not {})", self.atom(&[&CHANGING[..], &STATIC].concat())),
            3..=5 if derived > 0 => format!("(d{} {})", self.random.usize(..derived), self.term()),
            6 if self.derived.1 > 0 => {
                format!("(not (d{} {}))", self.random.usize(..self.derived.1), self.term())
            }
            12 => format!("(not {})", self.condition(depth - 1, !positive)),
            13 => format!("(and {})", self.several(0..3, |own| own.condition(depth - 1, positive))),
            14 | 15 => format!("(or {})", self.several(1..4, |own| own.condition(depth - 1, positive))),
            16 => format!(
                "(imply {} {})",
                self.condition(depth - 1, !positive),
                self.condition(depth - 1, positive)
            ),
            17 => self.quantified("exists", |own| {
                format!("(and {})", own.several(1..3, |own| own.condition(depth - 1, positive)))
            }),
            18 => self.quantified("forall", |own| {
                format!("(or {})", own.several(1..3, |own| own.condition(depth - 1, positive)))
            }),
            19 => format!("(= {} {})", self.term(), self.term()),
            _ => self.atom(&CHANGING),
        }
    }

    fn effect(&mut self, depth: usize) -> String {
        match self.random.usize(..if depth > 0 && self.language.conditional_effects { 9 } else { 5 }) {
            0 | 1 => format!("(not {})", self.atom(&CHANGING)),
            5 | 6 => format!(
                "(when {} (and {}))",
                self.condition(1, true),
                self.several(1..3, |own| own.effect(depth - 1))
            ),
            7 => self.quantified("forall", |own| own.effect(depth - 1)),
            8 => format!("(when {0} (and (not {0}) {1}))", self.atom(&CHANGING), self.atom(&CHANGING)),
            _ => self.atom(&CHANGING[..5 + usize::from(depth == 0)]),
        }
    }

    fn action(&mut self, number: usize) -> String {
        let parameters = self.several(0..3, Self::variable);
        let (mut needs, mut effects) =
            (self.several(0..3, |own| own.condition(2, true)), self.several(0..3, |own| own.effect(2)));
        for _ in 0..self.random.usize(0..3) {
            let tokens = if self.random.bool() { &CHANGING[5..] } else { &CHANGING[..] };
            let (from, to) = (self.atom(tokens), self.atom(tokens));
            needs += &from;
            effects += &format!("(not {from}) {to}");
        }
        if self.language.costs {
            let amount = if self.random.u8(..4) == 0 {
                format!("(* 2 (toll {}))", self.term())
            } else {
                self.pick(&COSTS).to_owned()
            };
            effects += &format!("(increase (total-cost) {amount})");
        }
        self.scope.clear();
        format!(
            "(:action act{number} :parameters ({parameters})\n  :precondition (and {needs})\n  :effect (and {effects}))\n"
        )
    }

    fn domain(&mut self) -> String {
        let mut body = String::new();
        for stratum in 0..if self.language.derived { 2 } else { 0 } {
            self.derived = (stratum + 1, stratum);
            body += &self.several(1..4, |own| {
                let rule = format!(
                    "(:derived (d{stratum} {}) (and {}))\n",
                    own.variable(),
                    own.several(1..3, |own| own.condition(2, true))
                );
                own.scope.clear();
                rule
            });
            self.derived = (stratum + 1, stratum + 1);
        }
        (0..self.random.usize(3..8)).for_each(|number| body += &self.action(number));
        format!(
            "(define (domain random) (:requirements :adl :derived-predicates :action-costs)
             (:types a b - object c - b) (:constants k a1 - a b1 - b c1 - c)
             (:predicates (p) (q) (r) (s ?x) (t ?x) (at ?x) (e ?x ?y) (m ?x) (d0 ?x) (d1 ?x))
             (:functions (total-cost) (toll ?x))\n{body})"
        )
    }

    fn problem(&mut self) -> String {
        let mut init = format!(
            "(at {}) {} {}",
            self.term(),
            self.several(0..4, |own| own.atom(&CHANGING[..5])),
            self.several(4..14, |own| own.atom(&STATIC))
        );
        for object in &OBJECTS[..3] {
            init += &format!("(= (toll {object}) {})", self.pick(&COSTS));
        }
        let goal = self.several(1..4, |own| own.condition(2, true));
        let metric = if self.language.costs { "(:metric minimize (total-cost))" } else { "" };
        format!("(define (problem random) (:domain random) (:init {init})\n(:goal (and {goal})) {metric})")
    }
}
