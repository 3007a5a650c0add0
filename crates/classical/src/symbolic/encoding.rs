//! Sets of states as binary decision diagrams. Each bit of a variable is followed by its copy for the next state.
//! A derived variable has no bits: it is the set of states in which it is true (Speck et al., 2019).

use oxidd::bcdd::{BCDDFunction, BCDDManagerRef};
use oxidd::util::{AllocResult, OptBool};
use oxidd::{BooleanFunction, Function, Manager, ManagerRef};
use planward_base::{Budget, Stop};
use planward_ground::{FactId, Task, VariableId};

use super::apply::{and, or};

pub type Bdd = BCDDFunction;

/// Operations recurse once for each bit, on the caller's stack.
pub const MAX_BITS: usize = 1000;
const MAX_NODES: u64 = 1 << 26;
const BYTES_PER_NODE: u64 = 48;
const MIN_COLLECTION: usize = 1 << 19;
const CACHE_ENTRIES: usize = 1 << 18;

/// A full node table means that memory has run out.
pub fn fits<T>(result: AllocResult<T>) -> Result<T, Stop> {
    result.map_err(|_| Stop::Memory)
}

/// The number of nodes.
pub fn size(set: &Bdd, budget: &mut Budget) -> Result<usize, Stop> {
    let nodes = set.node_count();
    budget.tick(100 + 8 * nodes).map(|()| nodes)
}

fn bit_count(task: &Task, variable: VariableId) -> u32 {
    task.range(variable).len().next_power_of_two().ilog2()
}

/// The bits that a state of `task` takes.
pub fn bits_of(task: &Task) -> usize {
    task.variables()
        .filter(|&variable| task.layers[variable].is_none())
        .map(|variable| bit_count(task, variable) as usize)
        .sum()
}

pub struct Encoding<'a> {
    pub task: &'a Task,
    manager: BCDDManagerRef,
    pub order: Vec<VariableId>,
    /// For each variable, the numbers of its bits in the current state. Each next-state bit is one higher.
    pub bits: Vec<Vec<u32>>,
    /// For each fact, the states in which it holds now and next.
    facts: Vec<[Bdd; 2]>,
    pub all: Bdd,
    pub none: Bdd,
    /// The number of nodes at which the unused ones are freed next.
    next_collection: usize,
}

impl<'a> Encoding<'a> {
    pub fn new(task: &'a Task, budget: &mut Budget) -> Result<Self, Stop> {
        let order = super::order::order(task, budget)?;
        // A tiny task needs no large tables, and clearing them would be most of its time.
        let reach = 1u64 << (bits_of(task) + 4).clamp(16, 40);
        let nodes = (budget.free_memory() / BYTES_PER_NODE).min(MAX_NODES).min(reach << 2);
        let manager =
            oxidd::bcdd::new_manager(nodes.max(1 << 16) as usize, CACHE_ENTRIES.min(reach as usize >> 4), 1);
        let (mut bits, mut count) = (vec![Vec::new(); task.variable_count()], 0);
        for &variable in &order {
            bits[variable] = (count..count + bit_count(task, variable)).map(|bit| 2 * bit).collect();
            count += bit_count(task, variable);
        }
        let (all, none) = manager.with_manager_exclusive(|manager| {
            manager.add_vars(2 * count);
            (Bdd::t(manager), Bdd::f(manager))
        });
        let mut encoding = Self {
            task,
            manager,
            order,
            bits,
            facts: Vec::new(),
            all,
            none,
            next_collection: MIN_COLLECTION,
        };
        for fact in FactId::all(task.fact_count()) {
            budget.tick(300)?;
            let bits = encoding.bits[task.variable_of[fact]].iter().rev().enumerate();
            let cube = |next| {
                bits.clone().try_fold(encoding.all.clone(), |cube, (place, bit)| {
                    fits(encoding.literal(bit + next, task.value(fact) >> place & 1 == 1)?.and(&cube))
                })
            };
            encoding.facts.push([cube(0)?, cube(1)?]);
        }
        encoding.derive(budget)?;
        Ok(encoding)
    }

    /// Frees unused nodes whenever their number has doubled. The library alone would wait until its table is full.
    pub fn collect_garbage(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        self.manager.with_manager_shared(|manager| {
            let nodes = manager.num_inner_nodes();
            if nodes < self.next_collection {
                return Ok(());
            }
            self.next_collection = MIN_COLLECTION.max(2 * (nodes - manager.gc()));
            budget.tick(10 * nodes)
        })
    }

    pub fn literal(&self, bit: u32, value: bool) -> Result<Bdd, Stop> {
        fits(self.manager.with_manager_shared(|manager| {
            if value { Bdd::var(manager, bit) } else { Bdd::not_var(manager, bit) }
        }))
    }

    /// Computes the least fixed point of the axioms, layer by layer.
    fn derive(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let task = self.task;
        for &denial in task.initial.iter().filter(|&&fact| task.is_derived(fact)) {
            self.facts[task.opposite(denial)][0] = self.none.clone();
        }
        let layer = |axiom: &planward_ground::Axiom| task.layers[task.variable_of[axiom.head]];
        let mut axioms = task.axioms.clone();
        axioms.sort_by_key(layer);
        for axioms in axioms.chunk_by(|left, right| layer(left) == layer(right)) {
            let mut grew = true;
            while std::mem::take(&mut grew) {
                for axiom in axioms {
                    let holds = or(
                        self.now(axiom.head),
                        &self.conjunction(&task.conditions[axiom.body], budget)?,
                        budget,
                    )?;
                    grew |= holds != *self.now(axiom.head);
                    self.facts[task.opposite(axiom.head)][0] = fits(holds.not())?;
                    self.facts[axiom.head][0] = holds;
                }
            }
        }
        Ok(())
    }

    pub fn now(&self, fact: FactId) -> &Bdd {
        &self.facts[fact][0]
    }

    pub fn next(&self, fact: FactId) -> &Bdd {
        &self.facts[fact][1]
    }

    /// The states in which all `facts` hold.
    pub fn conjunction(&self, facts: &[FactId], budget: &mut Budget) -> Result<Bdd, Stop> {
        facts.iter().try_fold(self.all.clone(), |set, &fact| and(&set, self.now(fact), budget))
    }

    /// The states in which one of `facts` holds.
    pub fn disjunction(&self, mut facts: impl Iterator<Item = FactId>) -> Result<Bdd, Stop> {
        facts.try_fold(self.none.clone(), |set, fact| fits(set.or(self.now(fact))))
    }

    /// The pairs of states in which `variable` keeps its value.
    pub fn frame(&self, variable: VariableId) -> Result<Bdd, Stop> {
        let same = |set: Bdd, &bit: &u32| {
            fits(fits(self.literal(bit, true)?.equiv(&self.literal(bit + 1, true)?))?.and(&set))
        };
        self.bits[variable].iter().rev().try_fold(self.all.clone(), same)
    }

    /// The set of just the state with these facts. Derived ones are ignored.
    pub fn single(&self, state: &[FactId], budget: &mut Budget) -> Result<Bdd, Stop> {
        self.conjunction(
            &self.order.iter().rev().map(|&variable| state[variable]).collect::<Vec<_>>(),
            budget,
        )
    }

    /// The facts of some state in `set`, whose members must all be states. Derived variables are left false.
    pub fn pick(&self, set: &Bdd) -> Option<Vec<FactId>> {
        let cube = set.pick_cube(|_, _, _| false)?;
        let mut state = self.task.initial.clone();
        for &variable in &self.order {
            let value = self.bits[variable]
                .iter()
                .fold(0, |value, &bit| value << 1 | usize::from(cube[bit as usize] == OptBool::True));
            state[variable] = FactId::new(self.task.range(variable).start + value);
        }
        Some(state)
    }
}
