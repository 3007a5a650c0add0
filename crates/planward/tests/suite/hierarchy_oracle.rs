//! Random hierarchies, and a brute force that knows them from the generator and not from the reader.

use std::collections::{BTreeSet, HashSet};

use fastrand::Rng;
use planward::{Budget, Number, Step};
use planward_model::{ActionId, GroundAction, Model, ObjectId};
use planward_validate::{Interpreter, State};

use crate::oracle::{model, sorted};
use crate::support::pick;

/// Tasks are numbered: first the actions, then the compound tasks, then the tests of the methods' preconditions.
const ACTIONS: usize = 4;
const TASKS: usize = 3;
/// The first two are a method's parameters, and the others are the objects.
const TERMS: [&str; 4] = ["?x", "?y", "a", "b"];
const MAX_NETWORK: usize = 9;
const MAX_NODES: usize = 3000;

struct Method {
    /// A task and its argument.
    task: Option<(usize, usize)>,
    subtasks: Vec<(usize, usize)>,
    orderings: Vec<(usize, usize)>,
}

pub struct Hierarchy {
    pub texts: [String; 2],
    pub is_total: bool,
    pub is_numeric: bool,
    /// The last is the problem's network.
    methods: Vec<Method>,
    /// The actions, and then one for each method that tests its precondition.
    flat: Model,
}

fn literal(random: &mut Rng, terms: &[&str]) -> String {
    let term = pick(random, terms);
    let atom = [format!("(p {term})"), format!("(q {term})"), "(r)".to_owned()][random.usize(..3)].clone();
    if random.bool() { format!("(not {atom})") } else { atom }
}

fn condition(random: &mut Rng, terms: &[&str], is_numeric: bool) -> String {
    match random.u8(..12) {
        0..=3 => String::new(),
        4 => format!("(or {} {})", literal(random, terms), literal(random, terms)),
        5 => format!("({} (?z) {})", pick(random, &["forall", "exists"]), literal(random, &["?z"])),
        6 => format!("(fixed {})", pick(random, terms)),
        7 | 8 if is_numeric => format!("({} (level) {})", pick(random, &["<", ">=", "="]), random.u8(..3)),
        _ => literal(random, terms),
    }
}

fn action(random: &mut Rng, index: usize, is_numeric: bool, has_costs: bool) -> String {
    let terms = ["?x", "?x", "a"];
    let mut needs = condition(random, &terms, is_numeric);
    let mut effects: String = (0..random.u8(..3)).map(|_| literal(random, &terms)).collect();
    match random.u8(..6) {
        0 => effects += &format!("(when {} {})", literal(random, &terms), literal(random, &terms)),
        1 | 2 if is_numeric => (needs, effects) = (needs + "(< (level) 3)", effects + "(increase (level) 1)"),
        3 if is_numeric => effects += "(assign (level) 0)",
        _ => {}
    }
    if has_costs {
        effects +=
            &format!("(increase (total-cost) {})", pick(random, &["0", "1", "2", "5", "0.5", "(price ?x)"]));
    }
    format!("(:action t{index} :parameters (?x) :precondition (and {needs}) :effect (and {effects}))\n")
}

impl Method {
    fn new(random: &mut Rng, task: Option<usize>, is_total: bool, is_recursive: bool) -> Self {
        let callable = if is_recursive { ACTIONS + TASKS } else { task.unwrap_or(ACTIONS + TASKS) };
        let count = if task.is_some() { pick(random, &[0, 1, 1, 2, 2, 2, 3]) } else { random.usize(1..4) };
        let first = if task.is_some() { 0 } else { ACTIONS - 1 };
        let subtasks = (0..count).map(|_| (random.usize(first..callable), random.usize(..4))).collect();
        let mut order: Vec<_> = (0..count).collect();
        random.shuffle(&mut order);
        let pairs = (0..count).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
        let pairs = pairs.filter(|pair| if is_total { pair.0 + 1 == pair.1 } else { random.u8(..3) == 0 });
        let orderings = pairs.map(|(earlier, later)| (order[earlier], order[later])).collect();
        Self { task: task.map(|task| (task, pick(random, &[0, 0, 0, 0, 0, 2]))), subtasks, orderings }
    }

    fn network(&self) -> String {
        let subtask = |(place, (task, term)): (usize, &(usize, usize))| {
            format!("(s{place} (t{task} {}))", TERMS[*term])
        };
        let subtasks: String = self.subtasks.iter().enumerate().map(subtask).collect();
        let orderings: String =
            self.orderings.iter().map(|(earlier, later)| format!("(< s{earlier} s{later})")).collect();
        format!(":subtasks (and {subtasks}) :ordering (and {orderings})")
    }
}

/// Tasks with their objects, each with the bits of the places of those before it.
type Network = Vec<(usize, Vec<usize>, u32)>;

/// The network with `new` in place of a task that nothing comes before.
fn replace(network: &Network, place: usize, new: Network) -> Network {
    let (low, count) = ((1 << place) - 1, new.len());
    let shift = |(task, objects, before): &(usize, Vec<usize>, u32)| {
        let inherited = (before >> place & 1) * ((1 << count) - 1);
        (*task, objects.clone(), before & low | inherited << place | before >> (place + 1) << (place + count))
    };
    let new = new.into_iter().map(|(task, objects, before)| (task, objects, before << place));
    network[..place].iter().map(shift).chain(new).chain(network[place + 1..].iter().map(shift)).collect()
}

/// What the brute force has found.
#[derive(Debug)]
pub struct Answer {
    pub cost: Option<Number>,
    /// Whether no network was too long to look at.
    pub is_exact: bool,
}

impl Hierarchy {
    pub fn new(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let (is_total, is_recursive, has_costs, is_numeric) =
            (random.bool(), random.bool(), random.bool(), random.u8(..4) == 0);
        let actions: String =
            (0..ACTIONS).map(|index| action(random, index, is_numeric, has_costs)).collect();
        let (mut methods, mut sections, mut tests, mut network) =
            (Vec::new(), String::new(), String::new(), String::new());
        let compound = ACTIONS..ACTIONS + TASKS;
        sections.extend(compound.clone().map(|task| format!("(:task t{task} :parameters (?x))\n")));
        let tasks: Vec<_> = compound.flat_map(|task| vec![Some(task); random.usize(1..4)]).collect();
        for (index, task) in tasks.into_iter().chain([None]).enumerate() {
            let method = Method::new(random, task, is_total, is_recursive);
            let parameters =
                pick(random, &["(?x ?y)", "(?x ?y)", "(?x ?y)", "(?y - special ?x)", "(?x - special ?y)"]);
            let constraints = pick(random, &["", "", "", "(not (= ?x ?y))", "(= ?y b)"]);
            let body = format!("{} :constraints (and {constraints})", method.network());
            let needs = task.map(|_| condition(random, &TERMS[..3], is_numeric)).unwrap_or_default();
            let kinds = parameters
                .split_once(" - ")
                .map(|(name, _)| format!("(= {} a)", &name[1..]))
                .unwrap_or_default();
            tests += &format!(
                "(:action m{index} :parameters (?x ?y) :precondition (and {kinds} {needs} {constraints}))\n"
            );
            match method.task {
                Some((task, term)) => {
                    let head = format!("m{index} :parameters {parameters} :task (t{task} {})", TERMS[term]);
                    sections += &format!("(:method {head} :precondition (and {needs}) {body})\n");
                }
                None => network = format!("(:htn :parameters {parameters} {body})"),
            }
            methods.push(method);
        }
        let init: String = ["(p a)", "(p b)", "(q a)", "(q b)", "(r)", "(fixed a)", "(fixed b)"]
            .into_iter()
            .filter(|_| random.bool())
            .collect();
        let goal: String = (0..random.u8(..3)).map(|_| condition(random, &TERMS[2..], is_numeric)).collect();
        let metric = if has_costs { "(:metric minimize (total-cost))" } else { "" };
        let texts = |sections: &str, network: &str| {
            [
                format!(
                    "(define (domain d) (:types special) (:constants a - special b) (:predicates (p ?x) (q ?x) (r) (fixed ?x))
                    (:functions (level) (price ?x) (total-cost))\n{actions}{sections})"
                ),
                format!(
                    "(define (problem p) (:domain d) {network}
                    (:init {init} (= (level) 0) (= (price a) 3) (= (price b) 1) (= (total-cost) 0)) (:goal (and {goal})) {metric})"
                ),
            ]
        };
        Self {
            texts: texts(&sections, &network),
            is_total,
            is_numeric,
            methods,
            flat: model(&texts(&tests, "")),
        }
    }

    /// The networks that a ground task can become, each after the test of its method's precondition.
    fn refinements(&self, task: Option<(usize, usize)>) -> Vec<Network> {
        let mut found = Vec::new();
        for (index, method) in self.methods.iter().enumerate() {
            for objects in [[0, 0, 0, 1], [0, 1, 0, 1], [1, 0, 0, 1], [1, 1, 0, 1]] {
                if method.task.map(|(task, term)| (task, objects[term])) == task {
                    let mut network = vec![(ACTIONS + TASKS + index, objects[..2].to_vec(), 0)];
                    network
                        .extend(method.subtasks.iter().map(|&(task, term)| (task, vec![objects[term]], 1)));
                    method
                        .orderings
                        .iter()
                        .for_each(|&(earlier, later)| network[later + 1].2 |= 2 << earlier);
                    found.push(network);
                }
            }
        }
        found
    }

    /// Dijkstra's algorithm over states and networks, for any plan or for one with these `steps`.
    pub fn solve(&self, steps: Option<&[Step]>) -> Answer {
        let (interpreter, budget, zero) =
            (Interpreter::new(&self.flat), &mut Budget::default(), Number::default());
        let mut nodes: Vec<(State, Network, usize)> = self
            .refinements(None)
            .into_iter()
            .map(|network| (interpreter.initial_state(), network, 0))
            .collect();
        let mut open: BTreeSet<_> = (0..nodes.len()).map(|node| (zero.clone(), node)).collect();
        let (mut closed, mut is_exact) = (HashSet::new(), true);
        while let Some((cost, node)) = open.pop_first() {
            let (state, network, length) = std::mem::take(&mut nodes[node]);
            let level = state
                .values
                .clone()
                .into_iter()
                .find(|(fluent, _)| self.flat.functions[fluent.function].name == "level");
            if !closed.insert((sorted(&state), level, network.clone(), steps.map(|_| length))) {
                continue;
            }
            if closed.len() > MAX_NODES {
                return Answer { cost: None, is_exact: false };
            }
            if network.is_empty()
                && steps.is_none_or(|steps| steps.len() == length)
                && interpreter.is_goal(&state, budget).unwrap()
            {
                return Answer { cost: Some(cost), is_exact };
            }
            for (place, (task, objects, _)) in network.iter().enumerate().filter(|(_, entry)| entry.2 == 0) {
                let mut successors = Vec::new();
                if (ACTIONS..ACTIONS + TASKS).contains(task) {
                    successors.extend(
                        self.refinements(Some((*task, objects[0])))
                            .into_iter()
                            .map(|new| (state.clone(), new, length)),
                    );
                } else {
                    let (is_step, arguments) =
                        (*task < ACTIONS, objects.iter().copied().map(ObjectId::new).collect());
                    let step = GroundAction {
                        action: ActionId::new(if is_step { *task } else { task - TASKS }),
                        arguments,
                    };
                    let is_next =
                        |step: &Step| step.to_string() == format!("(t{task} {})", TERMS[2 + objects[0]]);
                    let is_allowed =
                        !is_step || steps.is_none_or(|steps| steps.get(length).is_some_and(is_next));
                    if let Some(change) =
                        interpreter.change(&state, &step, budget).unwrap().filter(|_| is_allowed)
                    {
                        let mut next = state.clone();
                        change.apply(&self.flat, &mut next);
                        successors.push((next, Vec::new(), length + usize::from(is_step)));
                    }
                }
                for (state, new, length) in successors {
                    if network.len() + new.len() > MAX_NETWORK + 1 {
                        is_exact = false;
                    } else {
                        open.insert((interpreter.measure(&state, length, &zero).unwrap(), nodes.len()));
                        nodes.push((state, replace(&network, place, new), length));
                    }
                }
            }
        }
        Answer { cost: None, is_exact }
    }
}
