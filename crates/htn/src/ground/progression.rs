//! The space of a state with a task network (Höller, Bercher, Behnke and Biundo, 2020).
//!
//! While a compound task comes first, only that one is decomposed, so no network is reached by two orders of the same
//! decompositions.

use planward_base::{Budget, Interner, Stop};
use planward_ground::{Forward, OperatorId};
use planward_model::{Model, ObjectId};
use planward_search::{Cost, Space, Step, Word};

use super::instantiate::Grounded;
use super::network::{EMPTY, Entries, Entry, Networks};
use crate::lifted::named;
use crate::tree::Node;

/// The network of a state in which an action that had to come next cannot be applied.
pub const STUCK: Word = Word::MAX;

/// What a step does with one of the first entries.
const DECOMPOSE: u32 = 0;
const APPLY: u32 = 1;
const PASS: u32 = 2;

pub struct Progression<'a> {
    model: &'a Model,
    pub grounded: &'a Grounded,
    pub forward: Forward<'a>,
    pub networks: Networks<'a>,
    /// The index of an entry, what is done, and the ground method or the operator.
    steps: Interner<u32>,
    /// Whether partially ordered subtasks are done in their written order.
    pub is_linear: bool,
    /// Whether a step goes on with the actions that must follow it. Its cost leaves them out.
    pub is_eager: bool,
    /// If it is there, every elementary step is added to it.
    log: Option<Vec<[u32; 3]>>,
}

impl<'a> Progression<'a> {
    pub fn new(model: &'a Model, grounded: &'a Grounded) -> Self {
        let forward = Forward::new(&grounded.analysis.task);
        Self {
            model,
            grounded,
            forward,
            networks: Networks::new(model),
            steps: Interner::default(),
            is_linear: false,
            is_eager: false,
            log: None,
        }
    }

    fn is_compound(&self, task: u32) -> bool {
        self.grounded.tasks[task].first().is_none_or(|&number| number as usize >= self.model.actions.len())
    }

    /// What is to be done for an action or a test, if it can be in `state`.
    fn primitive(&self, entry: Entry, state: &[Word]) -> Option<[u32; 2]> {
        let (kind, operator) = match entry {
            Entry::Task(task) => (APPLY, self.grounded.operators[task as usize]?),
            Entry::Test(method) => (PASS, self.grounded.methods[method as usize].test?),
            Entry::Group(_) => return None,
        };
        self.forward.is_applicable(state, operator).then_some([kind, operator.0])
    }

    /// The network after an elementary step. `subtasks` are the entries for those of a method.
    fn advance(
        grounded: &Grounded,
        is_linear: bool,
        networks: &mut Networks,
        list: u32,
        [index, kind, method]: [u32; 3],
        subtasks: impl Iterator<Item = u32>,
    ) -> u32 {
        let mut new = Entries::new();
        if kind == DECOMPOSE {
            let ground = grounded.methods[method as usize];
            // Where nothing can come in between, the test has been made already.
            new.extend(
                ground
                    .test
                    .filter(|_| matches!(networks.split(list), Some((Entry::Group(_), _))))
                    .map(|_| Entry::Test(method)),
            );
            new.extend(networks.body(ground.lifted, subtasks, is_linear));
        }
        networks.replace(list, index as usize, &new)
    }

    fn take(&mut self, state: &mut [Word], step: [u32; 3], budget: &mut Budget) -> Result<(), Stop> {
        let (network, words) = state.split_last_mut().expect("a state has its network");
        let subtasks = if step[1] == DECOMPOSE { &self.grounded.subtasks[step[2]] } else { &[] };
        budget.tick(40 + 20 * subtasks.len() + self.networks.take_work())?;
        *network = Self::advance(
            self.grounded,
            self.is_linear,
            &mut self.networks,
            *network as u32,
            step,
            subtasks.iter().copied(),
        )
        .into();
        self.log.iter_mut().for_each(|log| log.push(step));
        match step[1] {
            _ if !self.networks.has_room() => Err(Stop::Memory),
            APPLY => self.forward.apply(words, OperatorId(step[2]), budget),
            _ => Ok(()),
        }
    }

    /// The decomposition that a path stands for. It is found by taking the path again, with nodes in place of tasks.
    pub fn tree(&mut self, path: &[Step], budget: &mut Budget) -> Result<Vec<Node>, Stop> {
        let mut state = vec![0; self.width()];
        self.initial(&mut state, budget)?;
        self.log = Some(Vec::new());
        path.iter().try_for_each(|&step| self.apply(&mut state, step, budget))?;
        let (mut networks, mut nodes, mut actions) = (Networks::new(self.model), vec![Node::default()], 0..);
        let mut list = networks.prepend(&[Entry::Task(0)], EMPTY);
        for step @ [index, kind, method] in self.log.take().unwrap_or_default() {
            budget.tick(100 + networks.take_work())?;
            let (mut firsts, first) = (Entries::new(), nodes.len() as u32);
            networks.firsts(list, &mut firsts);
            match (firsts[index as usize], kind) {
                (Entry::Task(node), DECOMPOSE) => {
                    for row in self.grounded.subtasks[method].iter().map(|&task| &self.grounded.tasks[task]) {
                        nodes.push(Node {
                            task: Some((
                                named(self.model, row[0] as usize),
                                row[1..].iter().copied().map(ObjectId).collect(),
                            )),
                            ..Node::default()
                        });
                    }
                    let children = (first..nodes.len() as u32).collect();
                    (nodes[node as usize].choice, nodes[node as usize].children) =
                        (self.grounded.methods[method as usize].lifted, children);
                }
                (Entry::Task(node), _) => nodes[node as usize].choice = actions.next().unwrap_or_default(),
                _ => {}
            }
            list = Self::advance(
                self.grounded,
                self.is_linear,
                &mut networks,
                list,
                step,
                first..nodes.len() as u32,
            );
        }
        Ok(nodes)
    }
}

impl Space for Progression<'_> {
    fn width(&self) -> usize {
        self.forward.width() + 1
    }

    fn initial(&mut self, state: &mut [Word], budget: &mut Budget) -> Result<(), Stop> {
        let width = self.forward.width();
        state[width] = self.networks.prepend(&[Entry::Task(0)], EMPTY).into();
        self.forward.initial(&mut state[..width], budget)
    }

    fn is_goal(&mut self, state: &[Word], budget: &mut Budget) -> Result<bool, Stop> {
        Ok(state.last() == Some(&EMPTY.into()) && self.forward.is_goal(state, budget)?)
    }

    fn steps(&mut self, state: &[Word], steps: &mut Vec<Step>, budget: &mut Budget) -> Result<(), Stop> {
        let (list, mut firsts) = (state[state.len() - 1] as u32, Entries::new());
        self.networks.firsts(list, &mut firsts);
        budget.tick(20 * firsts.len() + self.networks.take_work())?;
        let is_alone = !matches!(self.networks.split(list), Some((Entry::Group(_), _)));
        let compound = firsts.iter().zip(0..).find_map(|(&entry, index)| match entry {
            Entry::Task(task) if self.is_compound(task) => Some((task, index)),
            _ => None,
        });
        let mut found: Vec<[u32; 3]> = Vec::new();
        if let Some((task, index)) = compound {
            let methods = &self.grounded.methods_of[task];
            budget.tick(6 * methods.len())?;
            let may_pass = |&&method: &&u32| {
                !is_alone
                    || self.grounded.methods[method as usize]
                        .test
                        .is_none_or(|test| self.forward.is_applicable(state, test))
            };
            found.extend(methods.iter().filter(may_pass).map(|&method| [index, DECOMPOSE, method]));
        } else {
            found.extend(firsts.iter().zip(0..).filter_map(|(&entry, index)| {
                self.primitive(entry, state).map(|[kind, operator]| [index, kind, operator])
            }));
            // A test changes nothing, so passing it at once loses nothing.
            if let Some(&test) = found.iter().find(|step| step[1] == PASS) {
                found = vec![test];
            }
        }
        steps.extend(found.iter().map(|step| Step::new(self.steps.intern(step).0)));
        Ok(())
    }

    fn allows(&mut self, state: &[Word], step: Step, budget: &mut Budget) -> Result<bool, Stop> {
        let mut steps = Vec::new();
        self.steps(state, &mut steps, budget).map(|()| steps.contains(&step))
    }

    fn apply(&mut self, state: &mut [Word], step: Step, budget: &mut Budget) -> Result<(), Stop> {
        let (row, last) = (&self.steps.rows()[step], state.len() - 1);
        self.take(state, [row[0], row[1], row[2]], budget)?;
        while let Some((entry, _)) = self.networks.split(state[last] as u32).filter(|_| self.is_eager) {
            match (entry, self.primitive(entry, state)) {
                (_, Some([kind, operator])) => self.take(state, [0, kind, operator], budget)?,
                (Entry::Group(_), _) => break,
                (Entry::Task(task), _) if self.is_compound(task) => break,
                _ => {
                    state.fill(STUCK);
                    break;
                }
            }
        }
        Ok(())
    }

    fn cost(&self, step: Step) -> Cost {
        let row = &self.steps.rows()[step];
        if row[1] == APPLY { self.forward.task.costs[row[2] as usize] } else { 0 }
    }
}
