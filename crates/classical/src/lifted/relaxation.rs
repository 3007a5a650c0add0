//! h-add without grounding: Dijkstra's algorithm over the atoms of the split Datalog program, stopping at the last
//! goal (Corrêa et al., 2021).

use fixedbitset::FixedBitSet;
use planward_base::{Budget, Stop};
use planward_ground::datalog::{Database, Join, Relation};
use planward_ground::normal::{Normal, variables_of};
use planward_heuristics::MonotoneQueue;
use planward_model::{Model, ObjectId};

use super::split::{Program, Rule};

/// No node.
pub const NONE: u32 = u32::MAX;

/// A derived atom that is not static.
pub struct Node {
    pub relation: u32,
    row: u32,
    pub cost: u32,
    /// The nodes of its best rule's body.
    pub parts: [u32; 2],
    /// That rule, and where its static atom, if any, is in [`Relaxation::witnesses`].
    witness: (u32, u32),
}

pub struct Relaxation<'a> {
    normal: &'a Normal<'a>,
    program: Program,
    /// Every node, stamped with its number.
    seen: Database,
    /// The static atoms, and the nodes whose cost is final.
    settled: Database,
    /// For each relation, the rules that use it: rule, place in the body, and the join of the rest.
    triggers: Vec<Vec<(usize, usize, Join)>>,
    /// The rules with static bodies, and their joins.
    sources: Vec<(usize, Join)>,
    /// Only atoms over these objects take part.
    objects: FixedBitSet,
    pub nodes: Vec<Node>,
    /// The node of each goal atom.
    pub goals: Vec<u32>,
    witnesses: Vec<ObjectId>,
    queue: MonotoneQueue,
    binding: Vec<ObjectId>,
}

impl<'a> Relaxation<'a> {
    pub fn new(normal: &'a Normal<'a>, budget: &mut Budget) -> Result<Self, Stop> {
        let (model, program) = (normal.model, Program::new(normal, budget)?);
        let seen: Database =
            program.columns.iter().map(|columns| Relation::new(model, columns.iter().copied())).collect();
        let (mut settled, mut triggers, mut sources) =
            (seen.clone(), vec![Vec::new(); seen.len()], Vec::new());
        for (index, Rule { types, body, .. }) in program.rules.iter().enumerate() {
            budget.tick(500)?;
            let mut join = |body: &_| {
                Join::new(
                    body,
                    types,
                    &variables_of(&program.rules[index].body.atoms),
                    0,
                    model,
                    &mut settled,
                )
            };
            if body.atoms.iter().all(|atom| program.is_static[atom.relation]) {
                sources.push((index, join(body)));
            }
            for (place, atom) in
                body.atoms.iter().enumerate().filter(|(_, atom)| !program.is_static[atom.relation])
            {
                triggers[atom.relation].push((index, place, join(&body.without(place))));
            }
        }
        let binding =
            vec![ObjectId::default(); program.rules.iter().map(|rule| rule.types.len()).max().unwrap_or(0)];
        let (objects, nodes, goals, witnesses, queue) = Default::default();
        Ok(Self {
            normal,
            program,
            seen,
            settled,
            triggers,
            sources,
            objects,
            nodes,
            goals,
            witnesses,
            queue,
            binding,
        })
    }

    /// From now on, ignores atoms that name other objects than these. `state` has the static atoms.
    pub fn restrict(
        &mut self,
        objects: &FixedBitSet,
        state: &Database,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        if self.objects == *objects && !objects.is_empty() {
            return Ok(());
        }
        self.objects = FixedBitSet::new();
        let model = self.normal.model;
        self.settled.iter_mut().for_each(Relation::clear);
        for (relation, rows) in
            state.iter().enumerate().filter(|&(relation, _)| self.program.is_static[relation])
        {
            budget.tick(5 * rows.len())?;
            within(rows, objects)
                .for_each(|tuple| _ = self.settled[relation].insert(tuple.iter().copied(), NONE));
        }
        for (kind, rows) in model.types.iter().zip(&mut self.settled[state.len()..]) {
            budget.tick(kind.objects.len())?;
            kind.members
                .intersection(objects)
                .for_each(|object| _ = rows.insert([ObjectId::new(object)].into_iter(), NONE));
        }
        for (rule, join) in &self.sources {
            let head = &self.program.rules[*rule].head;
            if self.program.is_static[head.relation] {
                let mut rows =
                    std::mem::replace(&mut self.settled[head.relation], Relation::new(model, [].into_iter()));
                let result = join.prepare(&mut self.settled, budget).and_then(|()| {
                    join.run(model, &self.settled, NONE, &mut self.binding, budget, &mut |binding, budget| {
                        rows.insert(head.resolve(binding), NONE);
                        budget.tick(5).map(|()| true)
                    })
                });
                self.settled[head.relation] = rows;
                result?;
            }
        }
        self.objects = objects.clone();
        Ok(())
    }

    /// Explores from the atoms of `state`, and says whether all goal atoms are reached.
    pub fn run(&mut self, state: &Database, budget: &mut Budget) -> Result<bool, Stop> {
        let Self { normal, program, seen, settled, nodes, witnesses, queue, binding, .. } = self;
        let model = normal.model;
        for relation in (0..seen.len()).filter(|&relation| !program.is_static[relation]) {
            budget.tick(5 + seen[relation].len())?;
            seen[relation].clear();
            settled[relation].clear();
        }
        nodes.clear();
        witnesses.clear();
        queue.clear();
        let mut frontier = Frontier { model, is_static: &program.is_static, seen, nodes, witnesses, queue };
        // The goals come first, so that their numbers tell them apart.
        let goals = normal.goal.condition.atoms.iter().filter(|atom| !program.is_static[atom.relation]);
        self.goals = goals.map(|atom| frontier.node(atom.relation, atom.resolve(&[]))).collect();
        let goal_nodes = frontier.nodes.len();
        for (relation, rows) in state.iter().enumerate().filter(|&(relation, _)| !program.is_static[relation])
        {
            budget.tick(5 * rows.len())?;
            for tuple in within(rows, &self.objects) {
                let node = frontier.node(relation, tuple.iter().copied());
                frontier.nodes[node as usize].cost = 0;
                frontier.queue.push(0, node);
            }
        }
        for (rule, join) in
            self.sources.iter().filter(|(rule, _)| !program.is_static[program.rules[*rule].head.relation])
        {
            frontier.fire(&program.rules[*rule], join, settled, binding, budget)?;
        }
        let mut missing = goal_nodes;
        while missing > 0 {
            let Some((cost, node)) = frontier.queue.pop() else { return Ok(false) };
            let Node { relation, row, cost: best, .. } = frontier.nodes[node as usize];
            let relation = relation as usize;
            budget.tick(8)?;
            if best < cost {
                continue;
            }
            missing -= usize::from((node as usize) < goal_nodes);
            settled[relation].insert(frontier.seen[relation].row(row as usize).iter().copied(), node);
            for (rule, place, join) in self.triggers[relation].iter().filter(|_| missing > 0) {
                let rule = &program.rules[*rule];
                budget.tick(3)?;
                if rule.body.atoms[*place].unify(
                    frontier.seen[relation].row(row as usize),
                    &rule.types,
                    model,
                    binding,
                ) {
                    frontier.fire(rule, join, settled, binding, budget)?;
                }
            }
        }
        Ok(true)
    }

    /// The objects of a node's atom.
    pub fn tuple(&self, node: &Node) -> &[ObjectId] {
        self.seen[node.relation as usize].row(node.row as usize)
    }

    /// The objects of the static atoms in a node's best rule.
    pub fn witnesses(&self, node: &Node) -> &[ObjectId] {
        &self.witnesses[node.witness.0 as usize..node.witness.1 as usize]
    }
}

fn within<'a>(rows: &'a Relation, objects: &'a FixedBitSet) -> impl Iterator<Item = &'a [ObjectId]> {
    (0..rows.len())
        .map(|row| rows.row(row))
        .filter(|tuple| tuple.iter().all(|object| objects.contains(object.index())))
}

/// The part of a [`Relaxation`] that changes while a join reads the settled atoms.
struct Frontier<'a> {
    model: &'a Model,
    is_static: &'a [bool],
    seen: &'a mut Database,
    nodes: &'a mut Vec<Node>,
    witnesses: &'a mut Vec<ObjectId>,
    queue: &'a mut MonotoneQueue,
}

impl Frontier<'_> {
    #[inline]
    fn node(&mut self, relation: usize, tuple: impl Iterator<Item = ObjectId> + Clone) -> u32 {
        let rows = &mut self.seen[relation];
        let node = rows.stamp_or_insert(tuple, self.nodes.len() as u32);
        if node as usize == self.nodes.len() {
            self.nodes.push(Node {
                relation: relation as u32,
                row: rows.len() as u32 - 1,
                cost: NONE,
                parts: [NONE; 2],
                witness: (0, 0),
            });
        }
        node
    }

    fn fire(
        &mut self,
        rule: &Rule,
        join: &Join,
        settled: &mut Database,
        binding: &mut [ObjectId],
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        join.prepare(settled, budget)?;
        join.run(self.model, settled, NONE, binding, budget, &mut |binding, budget| {
            let (mut parts, mut cost) = ([NONE; 2], u32::from(rule.is_step));
            for (part, atom) in
                parts.iter_mut().zip(&rule.body.atoms).filter(|(_, atom)| !self.is_static[atom.relation])
            {
                *part = settled[atom.relation].find(atom.resolve(binding)).unwrap_or(NONE);
                cost = (cost + self.nodes[*part as usize].cost).min(1 << 30);
            }
            let index = self.node(rule.head.relation, rule.head.resolve(binding));
            let node = &mut self.nodes[index as usize];
            if cost < node.cost {
                let first = self.witnesses.len() as u32;
                self.witnesses.extend(
                    rule.body
                        .atoms
                        .iter()
                        .filter(|atom| self.is_static[atom.relation])
                        .flat_map(|atom| atom.resolve(binding)),
                );
                (node.cost, node.parts, node.witness) = (cost, parts, (first, self.witnesses.len() as u32));
                self.queue.push(cost, index);
            }
            budget.tick(10).map(|()| true)
        })
    }
}
