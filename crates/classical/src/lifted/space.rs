//! The forward space of a lifted model. A state is the interned set of atoms in which it differs from the initial
//! state, and successors are answers to conjunctive queries.

use planward_base::{Budget, Interner, Stop};
use planward_ground::Costs;
use planward_ground::datalog::Body;
use planward_ground::normal::{Normal, Pattern};
use planward_model::{ActionId, GroundAction, ObjectId};
use planward_search::{Cost, Space, Step, Word};

use super::evaluator::Evaluator;

/// A state's successors beyond this many are not listed, and the search then proves nothing.
const MAX_SUCCESSORS: usize = 1 << 18;
/// Interned rows count their items in 32 bits.
const MAX_ITEMS: usize = 1 << 31;

/// An action, one of its plain adds, and the join that finds the other parameters.
#[derive(Clone, Copy)]
struct Achiever {
    action: usize,
    add: usize,
    join: usize,
}

#[derive(Clone)]
pub struct LiftedSpace<'a> {
    pub evaluator: Evaluator<'a>,
    costs: Costs<'a>,
    /// Rows of a predicate's number and objects. The first `initial` are the initial state, sorted by predicate.
    atoms: Interner<ObjectId>,
    initial: usize,
    states: Interner<u32>,
    /// Rows of an action's number and objects.
    steps: Interner<ObjectId>,
    /// The state that the database holds.
    loaded: Option<Word>,
    /// For each action, the join that tests its precondition.
    tests: Vec<usize>,
    /// For each predicate, the ways to add it.
    achievers: Vec<Vec<Achiever>>,
    /// The changing atoms that the goal names outright, each with its wanted value.
    pub goals: Vec<(u32, bool)>,
    is_complete: bool,
    binding: Vec<ObjectId>,
    row: Vec<ObjectId>,
}

/// The number of a row that starts with `head`.
fn intern(
    table: &mut Interner<ObjectId>,
    row: &mut Vec<ObjectId>,
    head: usize,
    objects: impl Iterator<Item = ObjectId>,
) -> u32 {
    row.clear();
    row.extend([ObjectId::new(head)].into_iter().chain(objects));
    table.intern(row).0 as u32
}

impl<'a> LiftedSpace<'a> {
    pub fn new(normal: &'a Normal<'a>, budget: &mut Budget) -> Result<Self, Stop> {
        let (model, costs) = (normal.model, Costs::new(normal));
        let mut evaluator = Evaluator::new(normal, &costs, budget)?;
        let (mut atoms, mut row) = (Interner::default(), Vec::new());
        for (predicate, relation) in evaluator
            .database
            .iter()
            .enumerate()
            .filter(|&(predicate, _)| model.predicates[predicate].changes)
        {
            (0..relation.len()).for_each(|index| {
                _ = intern(&mut atoms, &mut row, predicate, relation.row(index).iter().copied())
            });
        }
        let initial = atoms.rows().len();
        let goal = &normal.goal.condition;
        let literals =
            goal.atoms.iter().map(|atom| (atom, true)).chain(goal.negated.iter().map(|atom| (atom, false)));
        let literals = literals.filter(|(atom, _)| model.predicates[atom.relation].changes);
        let goals = literals
            .map(|(atom, value)| (intern(&mut atoms, &mut row, atom.relation, atom.resolve(&[])), value))
            .collect();
        let (mut tests, mut achievers) = (Vec::new(), vec![Vec::new(); model.predicates.len()]);
        for (action, schema) in normal.actions().iter().enumerate() {
            let body = Body::new(&schema.condition);
            tests.push(evaluator.add_join(&Body { variables: Vec::new(), ..body.clone() }, schema));
            for (add, atom) in schema.adds.iter().enumerate() {
                budget.tick(100 + 10 * body.atoms.len() * body.variables.len())?;
                achievers[atom.relation].push(Achiever {
                    action,
                    add,
                    join: evaluator.add_join(&body.clone().given(atom), schema),
                });
            }
        }
        let binding = vec![
            ObjectId::default();
            normal
                .schemas
                .iter()
                .chain([&normal.goal])
                .map(|schema| schema.types.len())
                .max()
                .unwrap_or(0)
        ];
        let (states, steps) = Default::default();
        Ok(Self {
            evaluator,
            costs,
            atoms,
            initial,
            states,
            steps,
            loaded: None,
            tests,
            achievers,
            goals,
            is_complete: true,
            binding,
            row,
        })
    }

    /// Whether every list of successors so far was whole.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    pub fn action(&self, step: Step) -> GroundAction {
        let row = &self.steps.rows()[step];
        GroundAction { action: ActionId(row[0].0), arguments: row[1..].into() }
    }

    /// The atoms in which `state` differs from the initial state, sorted.
    pub fn changes(&self, state: &[Word]) -> &[u32] {
        &self.states.rows()[state[0] as usize]
    }

    pub fn is_true(&self, state: &[Word], atom: u32) -> bool {
        ((atom as usize) < self.initial) != self.changes(state).binary_search(&atom).is_ok()
    }

    /// Makes the database hold `state`. Only the relations that differ are filled again.
    pub fn load(&mut self, state: &[Word], budget: &mut Budget) -> Result<(), Stop> {
        if self.loaded == Some(state[0]) {
            return Ok(());
        }
        let (atoms, states, database) = (self.atoms.rows(), self.states.rows(), &mut self.evaluator.database);
        let (old, new) =
            (self.loaded.map_or(&[][..], |old| &states[old as usize]), &states[state[0] as usize]);
        let is_in = |set: &[u32], atom: u32| set.binary_search(&atom).is_ok();
        let mut is_stale = vec![false; database.len()];
        old.iter()
            .chain(new)
            .filter(|&&atom| is_in(old, atom) != is_in(new, atom))
            .for_each(|&atom| is_stale[atoms[atom][0]] = true);
        database
            .iter_mut()
            .zip(&is_stale)
            .filter(|(_, is_stale)| **is_stale)
            .for_each(|(relation, _)| relation.clear());
        let added = new.iter().copied().filter(|&atom| atom as usize >= self.initial);
        for atom in (0..self.initial as u32).chain(added) {
            let row = &atoms[atom];
            if is_stale[row[0]] && (atom as usize >= self.initial || !is_in(new, atom)) {
                database[row[0]].insert(row[1..].iter().copied(), 0);
            }
        }
        budget.tick(20 + 4 * self.initial + 10 * new.len())?;
        self.loaded = Some(state[0]);
        self.evaluator.refresh(budget)
    }

    /// A step that is possible in `state` and adds this atom.
    pub fn achiever(
        &mut self,
        state: &[Word],
        predicate: usize,
        tuple: &[ObjectId],
        budget: &mut Budget,
    ) -> Result<Option<Step>, Stop> {
        self.load(state, budget)?;
        let Self { evaluator, costs, steps, binding, row, .. } = self;
        let mut found = None;
        for &Achiever { action, add, join } in &self.achievers[predicate] {
            let schema = &evaluator.normal.schemas[action];
            budget.tick(5)?;
            if found.is_none()
                && schema.adds[add].unify(tuple, &schema.types, evaluator.normal.model, binding)
            {
                evaluator.answers(join, &schema.condition, binding, budget, &mut |binding, _| {
                    let arguments = binding[..schema.condition.variables.len()].iter().copied();
                    found = costs.class(action, binding).map(|_| Step(intern(steps, row, action, arguments)));
                    Ok(found.is_some())
                })?;
            }
        }
        Ok(found)
    }

    /// Binds the parameters of `step`, and returns its action.
    fn bind(&mut self, step: Step) -> usize {
        let row = &self.steps.rows()[step];
        self.binding[..row.len() - 1].copy_from_slice(&row[1..]);
        row[0].index()
    }
}

impl Space for LiftedSpace<'_> {
    fn width(&self) -> usize {
        1
    }

    fn initial(&mut self, state: &mut [Word], _: &mut Budget) -> Result<(), Stop> {
        state[0] = self.states.intern(&[]).0 as Word;
        Ok(())
    }

    fn is_goal(&mut self, state: &[Word], budget: &mut Budget) -> Result<bool, Stop> {
        if self.goals.iter().any(|&(atom, value)| self.is_true(state, atom) != value) {
            return Ok(false);
        }
        self.load(state, budget)?;
        let goal = &self.evaluator.normal.goal.condition;
        self.evaluator.holds(goal.id, goal, &mut self.binding, budget)
    }

    fn steps(&mut self, state: &[Word], found: &mut Vec<Step>, budget: &mut Budget) -> Result<(), Stop> {
        self.load(state, budget)?;
        let Self { evaluator, costs, steps, binding, row, is_complete, .. } = self;
        for (action, schema) in evaluator.normal.actions().iter().enumerate() {
            let (query, first) = (&schema.condition, found.len());
            let listed = evaluator.answers(query.id, query, binding, budget, &mut |binding, budget| {
                budget.tick(20)?;
                if found.len() - first == MAX_SUCCESSORS || steps.rows().items().len() > MAX_ITEMS {
                    return Err(Stop::Effort);
                }
                let arguments = binding[..query.variables.len()].iter().copied();
                found.extend(
                    costs.class(action, binding).map(|_| Step(intern(steps, row, action, arguments))),
                );
                Ok(true)
            });
            if listed == Err(Stop::Effort) && budget.tick(0).is_ok() {
                *is_complete = false;
            } else {
                listed?;
            }
        }
        Ok(())
    }

    fn allows(&mut self, state: &[Word], step: Step, budget: &mut Budget) -> Result<bool, Stop> {
        self.load(state, budget)?;
        let action = self.bind(step);
        self.evaluator.holds(
            self.tests[action],
            &self.evaluator.normal.schemas[action].condition,
            &mut self.binding,
            budget,
        )
    }

    fn apply(&mut self, state: &mut [Word], step: Step, budget: &mut Budget) -> Result<(), Stop> {
        let schema = &self.evaluator.normal.schemas[self.steps.rows()[step][0]];
        if !schema.blocks.is_empty() {
            self.load(state, budget)?;
        }
        self.bind(step);
        let Self { evaluator, atoms, binding, row, .. } = self;
        // Each atom with whether it is deleted, so that after sorting an add comes first and wins.
        let mut effects = Vec::new();
        let mut collect = |adds: &[Pattern], deletes: &[Pattern], binding: &[ObjectId]| {
            let literals =
                adds.iter().map(|atom| (atom, false)).chain(deletes.iter().map(|atom| (atom, true)));
            effects.extend(literals.map(|(atom, is_delete)| {
                (intern(atoms, row, atom.relation, atom.resolve(binding)), is_delete)
            }));
        };
        collect(&schema.adds, &schema.deletes, binding);
        for block in &schema.blocks {
            evaluator.answers(block.when.id, &block.when, binding, budget, &mut |binding, _| {
                collect(&block.adds, &block.deletes, binding);
                Ok(true)
            })?;
        }
        effects.sort_unstable();
        effects.dedup_by_key(|effect| effect.0);
        let mut changes = self.changes(state).to_vec();
        changes.retain(|atom| effects.binary_search_by_key(atom, |effect| effect.0).is_err());
        changes.extend(
            effects
                .iter()
                .filter(|&&(atom, is_delete)| is_delete == ((atom as usize) < self.initial))
                .map(|effect| effect.0),
        );
        changes.sort();
        state[0] = self.states.intern(&changes).0 as Word;
        if self.states.rows().items().len().max(self.atoms.rows().items().len()) > MAX_ITEMS {
            return Err(Stop::Memory);
        }
        budget.tick(40 + 12 * effects.len() + 2 * changes.len())
    }

    /// Costs cannot be scaled to integers before all are known, so this space counts steps.
    fn cost(&self, _: Step) -> Cost {
        1
    }
}
