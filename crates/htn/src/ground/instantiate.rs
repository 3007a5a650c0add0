//! Grounds a hierarchy with the classical grounder.
//!
//! First each variable's type is narrowed to what can be passed down to it. Then a method becomes an action that needs
//! its subtasks "done" and makes its task done, so that relaxed reachability finds the methods that can work. Of
//! those, only what the problem's network leads to is kept.

use fixedbitset::FixedBitSet;
use planward_base::{Budget, Interner, Jagged, Stop};
use planward_classical::Analysis;
use planward_ground::normal::Normal;
use planward_ground::{MAX_GROUND_SIZE, OperatorId, reachable_actions, sequential};
use planward_model::{
    Atom, Condition, Effect, GroundAction, GroundAtom, Model, ObjectId, PredicateId, Term, Type, TypeId,
    Variable, VariableId,
};
use rustc_hash::FxHashMap;

use crate::lifted::{named, number};

/// An instance of a method.
#[derive(Clone, Copy)]
pub struct GroundMethod {
    pub lifted: u32,
    /// The ground task that it does.
    pub task: u32,
    /// The operator that tests its precondition, unless that always holds.
    pub test: Option<OperatorId>,
}

/// Ground task zero stands for the problem's network.
pub struct Grounded {
    pub analysis: Analysis,
    /// Whether the operators' costs add up to the metric.
    pub is_additive: bool,
    /// Each as its number and objects.
    pub tasks: Jagged<u32>,
    /// For each ground task that is an action that can be applied, its operator.
    pub operators: Vec<Option<OperatorId>>,
    pub methods: Vec<GroundMethod>,
    /// For each ground method.
    pub subtasks: Jagged<u32>,
    /// For each ground task, its methods and those that it is a subtask of.
    pub methods_of: Jagged<u32>,
    pub users: Jagged<u32>,
}

/// Gives each parameter of the actions and methods in `flat` a type with only the objects that can reach it.
fn narrow(model: &Model, flat: &mut Model, budget: &mut Budget) -> Result<(), Stop> {
    let empty = |task| vec![FixedBitSet::new(); model.signature(named(model, task)).1.len()];
    let mut passed: Vec<_> = (0..model.actions.len() + model.tasks.len()).map(empty).collect();
    let mut domains = vec![Vec::new(); model.methods.len() + 1];
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for (method, domain) in model.all_methods().zip(&mut domains) {
            budget.tick((20 + model.objects.len() / 32) * (method.arity + 4 * method.subtasks.len()))?;
            *domain = method.variables[..method.arity]
                .iter()
                .map(|variable| model.types[variable.kind].members.clone())
                .collect();
            if let Some(head) = &method.task {
                let pairs = head.terms.iter().zip(&passed[number(model, head.name)]);
                pairs.for_each(|(term, objects)| {
                    term.variable().into_iter().for_each(|variable| domain[variable].intersect_with(objects))
                });
            }
            for subtask in &method.subtasks {
                for (term, objects) in subtask.terms.iter().zip(&mut passed[number(model, subtask.name)]) {
                    let before = objects.count_ones(..);
                    match *term {
                        Term::Variable(variable) => objects.union_with(&domain[variable]),
                        Term::Object(object) => objects.grow_and_insert(object.index()),
                    }
                    has_grown |= objects.count_ones(..) > before;
                }
            }
        }
    }
    for (action, domain) in
        flat.actions.iter_mut().zip(passed.into_iter().take(model.actions.len()).chain(domains))
    {
        for (variable, mut members) in action.variables.iter_mut().zip(domain) {
            members.intersect_with(&model.types[variable.kind].members);
            if members.count_ones(..) < model.types[variable.kind].objects.len() {
                let objects = members.ones().map(ObjectId::new).collect();
                flat.types.push(Type { name: String::new(), parents: vec![variable.kind], objects, members });
                variable.kind = TypeId::new(flat.types.len() - 1);
            }
        }
    }
    Ok(())
}

fn parameters(arity: usize) -> Vec<Term> {
    VariableId::all(arity).map(Term::Variable).collect()
}

fn atom(predicate: PredicateId, terms: Vec<Term>) -> Atom {
    Atom { predicate, terms, span: Default::default() }
}

/// The instances of the actions, and of the methods as actions after them, that can be done in the relaxation.
fn feasible(model: &Model, mut flat: Model, budget: &mut Budget) -> Result<Vec<GroundAction>, Stop> {
    let signatures =
        (0..model.actions.len() + model.tasks.len()).map(|task| model.signature(named(model, task)).1);
    let done: Vec<_> = signatures.map(|parameters| flat.add_predicate(parameters, true)).collect();
    let (actions, methods) = flat.actions.split_at_mut(model.actions.len());
    for (action, &predicate) in actions.iter_mut().zip(&done) {
        action.effect = Effect::And(vec![
            std::mem::take(&mut action.effect),
            Effect::Add(atom(predicate, parameters(action.arity))),
        ]);
    }
    for (action, method) in methods.iter_mut().zip(model.all_methods()) {
        let is_done =
            |task: &planward_model::Subtask| atom(done[number(model, task.name)], task.terms.clone());
        let needs = method
            .subtasks
            .iter()
            .filter(|task| method.task.is_some() || task.terms.iter().any(|term| term.variable().is_some()));
        action.precondition = Condition::And(
            needs.map(is_done).map(Condition::Atom).chain([method.precondition.clone()]).collect(),
        );
        action.effect = Effect::And(method.task.iter().map(is_done).map(Effect::Add).collect());
    }
    reachable_actions(&Normal::new(&flat, budget)?, MAX_GROUND_SIZE, budget)
}

impl Grounded {
    /// The ground hierarchy, unless that shows that there is no plan.
    pub fn new(model: &Model, normal: &Normal, budget: &mut Budget) -> Result<Option<Self>, Stop> {
        budget.phase("grounding");
        let mut flat = normal.model.clone();
        narrow(model, &mut flat, budget)?;
        let (instances, lifted): (_, Vec<_>) =
            (feasible(model, flat.clone(), budget)?, model.all_methods().collect());
        let row = |task: &planward_model::Subtask, binding: &[ObjectId]| -> Vec<u32> {
            [number(model, task.name) as u32]
                .into_iter()
                .chain(task.terms.iter().map(|term| term.resolve(binding).0))
                .collect()
        };
        let mut by_task = FxHashMap::<_, Vec<_>>::default();
        for instance in &instances {
            budget.tick(60)?;
            if let Some(place) = instance.action.index().checked_sub(model.actions.len()) {
                by_task
                    .entry(
                        lifted[place]
                            .task
                            .as_ref()
                            .map(|head| row(head, &instance.arguments))
                            .unwrap_or_default(),
                    )
                    .or_default()
                    .push((place, instance));
            }
        }
        // A conjunction of unchanging literals has been tested in full.
        let needs_test = |place: usize| {
            let query = &normal.schemas[model.actions.len() + place].condition;
            !(query.nested.is_empty()
                && query.comparisons.is_empty()
                && query.atoms.iter().chain(&query.negated).all(|atom| normal.is_static(atom.relation)))
        };
        let needs_test: Vec<_> = (0..lifted.len()).map(needs_test).collect();
        let (mut tasks, mut subtasks, mut methods) = (Interner::default(), Jagged::default(), Vec::new());
        // The actions and tests that are wanted, each with its ground task or method.
        let mut wanted: FxHashMap<GroundAction, usize> = FxHashMap::default();
        tasks.intern(&[]);
        let mut next = 0;
        while next < tasks.rows().len() {
            let task = tasks.rows()[next].to_vec();
            let fits = |(&object, parameter): (&u32, &Variable)| {
                model.types[parameter.kind].contains(ObjectId(object))
            };
            let is_typed = task.split_first().is_none_or(|(&name, objects)| {
                objects.iter().zip(model.signature(named(model, name as usize)).1).all(fits)
            });
            if let Some((&name, objects)) =
                task.split_first().filter(|(name, _)| (**name as usize) < model.actions.len())
            {
                wanted.insert(
                    GroundAction {
                        action: planward_model::ActionId(name),
                        arguments: objects.iter().copied().map(ObjectId).collect(),
                    },
                    next,
                );
            }
            for &(place, instance) in by_task.get(&task).into_iter().flatten().filter(|_| is_typed) {
                budget.tick(60 + 40 * lifted[place].subtasks.len())?;
                subtasks.push(
                    lifted[place]
                        .subtasks
                        .iter()
                        .map(|subtask| tasks.intern(&row(subtask, &instance.arguments)).0 as u32),
                );
                wanted.extend(needs_test[place].then(|| (instance.clone(), methods.len())));
                methods.push(GroundMethod { lifted: place as u32, task: next as u32, test: None });
            }
            next += 1;
        }
        let allowed: Vec<_> = (0..flat.actions.len())
            .map(|action| {
                let parameters = flat.actions[action].variables[..flat.actions[action].arity].to_vec();
                flat.add_predicate(&parameters, false)
            })
            .collect();
        for (action, &predicate) in flat.actions.iter_mut().zip(&allowed) {
            action.precondition = Condition::And(vec![
                Condition::Atom(atom(predicate, parameters(action.arity))),
                std::mem::take(&mut action.precondition),
            ]);
        }
        let is_wanted = |instance: &&GroundAction| wanted.contains_key(instance);
        flat.init.extend(instances.iter().filter(is_wanted).map(|instance| GroundAtom {
            predicate: allowed[instance.action],
            arguments: instance.arguments.clone(),
        }));
        // With the cost so far in the state, a loop would never come back to where it was.
        let normal = Normal { keeps_totals: false, ..Normal::whole(&flat, budget)? };
        let Some((task, is_additive)) = sequential(&normal, budget)? else {
            return Ok(None);
        };
        let mut operators = vec![None; tasks.rows().len()];
        for operator in task.operators() {
            budget.tick(40)?;
            let action = task.action(operator);
            *if action.action.index() < model.actions.len() {
                &mut operators[wanted[&action]]
            } else {
                &mut methods[wanted[&action]].test
            } = Some(operator);
        }
        let is_possible =
            |place: &usize| methods[*place].test.is_some() || !needs_test[methods[*place].lifted as usize];
        let possible = (0..methods.len()).filter(is_possible);
        let (subtasks, methods): (Jagged<_>, Vec<_>) = (
            possible.clone().map(|place| subtasks[place].iter().copied()).collect(),
            possible.map(|place| methods[place]).collect(),
        );
        Ok(Some(Self {
            analysis: Analysis::new(task),
            is_additive,
            methods_of: Jagged::group(
                operators.len(),
                methods.iter().zip(0..).map(|(method, place)| (method.task as usize, place)),
            ),
            users: subtasks.transpose(operators.len(), |method| method as u32),
            tasks: tasks.into_rows(),
            operators,
            methods,
            subtasks,
        }))
    }
}
