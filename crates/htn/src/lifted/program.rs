//! Methods as stages, each a query and then a subtask.
//!
//! A variable is bound when a subtask first needs it. What a later subtask is sure to need, and no earlier one can
//! bring about, is asked as soon as its variables are there, so that most bad choices are never made.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;
use planward_base::{Budget, Stop};
use planward_ground::normal::{Normal, Pattern, Query, Schema};
use planward_model::{ActionId, Method, Model, TaskId, TaskName, Term, TypeId, VariableId};

use super::deadlines::deadlines;

/// How many levels of the hierarchy a condition is pulled up.
const ROUNDS: usize = 5;
/// How many subtasks it is pulled past, which keeps the analysis linear in a long network.
const REACH: usize = 16;
/// The search does without deadlines if they take more ticks than this.
const DEADLINE_TICKS: u64 = 20_000_000;

/// An atom, and the value that it needs.
type Literal = (Pattern, bool);

pub struct Stage {
    pub query: Query,
    /// The variables that nothing needs after this stage's subtask.
    pub dead: Vec<VariableId>,
}

pub struct Routine<'a> {
    pub method: &'a Method,
    pub types: &'a [TypeId],
    /// One for each subtask, and at least one.
    pub stages: Vec<Stage>,
}

pub struct Program<'a> {
    pub model: &'a Model,
    pub flat: &'a Normal<'a>,
    /// The methods, and last the problem's network.
    pub routines: Vec<Routine<'a>>,
    /// For each compound task, the places of its methods.
    pub methods_of: Vec<Vec<u32>>,
    /// Atoms of the goal, each with the stage of the problem's network from which it must hold, earliest first.
    pub deadlines: Vec<(usize, &'a Pattern)>,
}

struct Analysis<'a> {
    model: &'a Model,
    actions: &'a [Schema<'a>],
    /// For each task by its number, the actions that it may lead to.
    below: Vec<FixedBitSet>,
    /// For each task by its number, what holds whenever it can be done, over its parameters.
    needs: Vec<Vec<Literal>>,
}

/// The number of a task: the actions come first.
pub fn number(model: &Model, name: TaskName) -> usize {
    match name {
        TaskName::Primitive(action) => action.index(),
        TaskName::Compound(task) => model.actions.len() + task.index(),
    }
}

/// The task with this [`number`].
pub fn named(model: &Model, number: usize) -> TaskName {
    number
        .checked_sub(model.actions.len())
        .map_or(TaskName::Primitive(ActionId::new(number)), |task| TaskName::Compound(TaskId::new(task)))
}

fn literals(query: &Query) -> impl Iterator<Item = Literal> {
    query
        .atoms
        .iter()
        .map(|atom| (atom.clone(), true))
        .chain(query.negated.iter().map(|atom| (atom.clone(), false)))
}

/// The literal with each variable replaced, if all can be.
fn rename((atom, value): &Literal, mut image: impl FnMut(VariableId) -> Option<Term>) -> Option<Literal> {
    let terms = atom
        .terms
        .iter()
        .map(|term| term.variable().map_or(Some(*term), &mut image))
        .collect::<Option<_>>()?;
    Some((Pattern { relation: atom.relation, terms }, *value))
}

impl<'a> Analysis<'a> {
    fn new(model: &'a Model, actions: &'a [Schema<'a>], budget: &mut Budget) -> Result<Self, Stop> {
        let tasks = 0..model.actions.len() + model.tasks.len();
        let mut below: Vec<FixedBitSet> = tasks
            .clone()
            .map(|task| (task < model.actions.len()).then_some(task).into_iter().collect())
            .collect();
        let mut above = vec![Vec::new(); below.len()];
        for (method, head) in model.methods.iter().filter_map(|method| Some((method, method.task.as_ref()?)))
        {
            method
                .subtasks
                .iter()
                .for_each(|subtask| above[number(model, subtask.name)].push(number(model, head.name)));
        }
        let mut grown: VecDeque<_> = (0..model.actions.len()).collect();
        while let Some(task) = grown.pop_front() {
            let more = below[task].clone();
            for &head in &above[task] {
                budget.tick(10 + model.actions.len() / 32)?;
                if !more.is_subset(&below[head]) {
                    below[head].union_with(&more);
                    grown.push_back(head);
                }
            }
        }
        let needs = tasks
            .map(|task| {
                actions[..model.actions.len()]
                    .get(task)
                    .map(|action| literals(&action.condition).collect())
                    .unwrap_or_default()
            })
            .collect();
        Ok(Self { model, actions, below, needs })
    }

    fn may_achieve(&self, task: TaskName, (atom, value): &Literal, types: &[TypeId]) -> bool {
        let members = |kind: TypeId| &self.model.types[kind].members;
        self.model.predicates[atom.relation].changes
            && self.below[number(self.model, task)].ones().map(|action| &self.actions[action]).any(|action| {
                let may_meet = |pair: (&Term, &Term)| match pair {
                    (Term::Object(one), Term::Object(other)) => one == other,
                    (Term::Object(object), Term::Variable(variable)) => {
                        members(action.types[*variable]).contains(object.index())
                    }
                    (Term::Variable(variable), Term::Object(object)) => {
                        members(types[*variable]).contains(object.index())
                    }
                    (Term::Variable(one), Term::Variable(other)) => {
                        !members(types[*one]).is_disjoint(members(action.types[*other]))
                    }
                };
                let lists = [(&action.adds, &action.deletes)]
                    .into_iter()
                    .chain(action.blocks.iter().map(|block| (&block.adds, &block.deletes)));
                let mut effects = lists.flat_map(|(adds, deletes)| if *value { adds } else { deletes });
                effects.any(|effect| {
                    effect.relation == atom.relation && atom.terms.iter().zip(&effect.terms).all(may_meet)
                })
            })
    }

    /// What the subtasks need, each with the first stage at which it must already hold.
    fn pulled_up(
        &self,
        method: &Method,
        types: &[TypeId],
        budget: &mut Budget,
    ) -> Result<Vec<(usize, Literal)>, Stop> {
        let mut found = Vec::new();
        for (place, subtask) in method.subtasks.iter().enumerate() {
            for literal in self.needs[number(self.model, subtask.name)]
                .iter()
                .filter_map(|need| rename(need, |parameter| Some(subtask.terms[parameter])))
            {
                budget.tick(200)?;
                let passed = method.subtasks[..place]
                    .iter()
                    .rev()
                    .take(REACH)
                    .take_while(|earlier| !self.may_achieve(earlier.name, &literal, types));
                found.push((place - passed.count(), literal));
            }
        }
        Ok(found)
    }
}

impl<'a> Program<'a> {
    pub fn new(model: &'a Model, flat: &'a Normal<'a>, budget: &mut Budget) -> Result<Self, Stop> {
        let (mut analysis, tests) =
            (Analysis::new(model, flat.actions(), budget)?, &flat.actions()[model.actions.len()..]);
        let mut methods_of = vec![Vec::new(); model.tasks.len()];
        for (method, place) in model.methods.iter().zip(0..) {
            method
                .task
                .iter()
                .for_each(|head| methods_of[number(model, head.name) - model.actions.len()].push(place));
        }
        for (task, methods) in (0..ROUNDS).flat_map(|_| methods_of.iter().enumerate()) {
            let mut common: Option<Vec<Literal>> = None;
            for (method, test) in
                methods.iter().map(|&place| (&model.methods[place as usize], &tests[place as usize]))
            {
                let head = method.task.as_ref().map_or(&[][..], |head| &head.terms);
                let parameter = |variable| {
                    Some(Term::Variable(VariableId::new(
                        head.iter().position(|&term| term == Term::Variable(variable))?,
                    )))
                };
                let first = analysis
                    .pulled_up(method, &test.types, budget)?
                    .into_iter()
                    .filter(|pair| pair.0 == 0)
                    .map(|pair| pair.1);
                let mut own = Vec::new();
                for literal in
                    literals(&test.condition).chain(first).filter_map(|literal| rename(&literal, parameter))
                {
                    own.extend(Some(literal).filter(|literal| {
                        !own.contains(literal)
                            && common.as_ref().is_none_or(|common| common.contains(literal))
                    }));
                }
                common = Some(own);
            }
            analysis.needs[model.actions.len() + task] = common.unwrap_or_default();
        }
        let routine = |(method, test): (&'a Method, &'a Schema)| {
            Ok(Routine {
                method,
                types: &test.types,
                stages: stages(method, test, analysis.pulled_up(method, &test.types, budget)?),
            })
        };
        Ok(Self {
            model,
            flat,
            routines: model.all_methods().zip(tests).map(routine).collect::<Result<_, Stop>>()?,
            methods_of,
            deadlines: budget
                .within(DEADLINE_TICKS, |budget| deadlines(model, flat, budget))?
                .unwrap_or_default(),
        })
    }
}

fn stages(method: &Method, test: &Schema, pulled_up: Vec<(usize, Literal)>) -> Vec<Stage> {
    // The first and the last stage that mention each parameter.
    let mut uses = vec![None; method.arity];
    let mut note = |term: Term, stage: usize| {
        if let Some(span) = term.variable().and_then(|variable| uses.get_mut(variable.index())) {
            *span = Some((span.map_or(stage, |(first, _)| first), stage));
        }
    };
    method.task.iter().flat_map(|head| &head.terms).for_each(|&term| note(term, 0));
    method.precondition.each_term(&mut |term| note(term, 0));
    method
        .subtasks
        .iter()
        .enumerate()
        .for_each(|(stage, subtask)| subtask.terms.iter().for_each(|&term| note(term, stage)));
    let mut stages: Vec<_> = (0..method.subtasks.len().max(1))
        .map(|_| Stage { query: Query::default(), dead: Vec::new() })
        .collect();
    stages[0].query = Query { variables: Vec::new(), ..test.condition.clone() };
    for (variable, (first, last)) in
        VariableId::all(method.arity).zip(uses.iter().map(|span| span.unwrap_or_default()))
    {
        stages[first].query.variables.push(variable);
        stages[last].dead.push(variable);
    }
    for (earliest, (atom, value)) in pulled_up {
        let stage = atom
            .variables()
            .filter_map(|variable| uses[variable])
            .map(|span| span.0)
            .fold(earliest, usize::max);
        let query = &mut stages[stage].query;
        let list = if value { &mut query.atoms } else { &mut query.negated };
        list.extend(Some(atom).filter(|atom| !list.contains(atom)));
    }
    stages
}
