//! Why a search that has run out of work found no plan.

use planward_base::{Budget, Stop};
use planward_ground::normal::{Pattern, Query};
use planward_model::{Span, TaskName, Term};

use super::world::UNBOUND;
use super::{Binding, Cause, NONE, Position, Tabled, named};

/// The most tasks that are explained.
const MAX_TASKS: usize = 4;

/// A task that cannot be decomposed where it is needed.
pub struct Obstacle {
    /// What cannot be done.
    pub message: String,
    /// Its declaration.
    pub span: Span,
    /// Each of its methods, with why that fails.
    pub methods: Vec<(Span, String)>,
}

impl Tabled<'_> {
    /// The first of the problem's tasks that is never done, and then those below it that are to blame.
    pub fn obstacles(&mut self, budget: &mut Budget) -> Result<Vec<Obstacle>, Stop> {
        // For each item at which a method begins, the first item that gets furthest from it.
        let (mut origins, mut furthest) = (Vec::new(), (0..self.items.len()).collect::<Vec<_>>());
        for (index, item) in self.items.iter().enumerate() {
            budget.tick(5)?;
            let origin = match item.cause {
                Cause::Begin { .. } => index,
                Cause::Action { previous, .. } | Cause::Answer { previous, .. } => origins[previous as usize],
            };
            origins.push(origin);
            if item.at.stage > self.items[furthest[origin]].at.stage {
                furthest[origin] = index;
            }
        }
        let (program, mut blamed, at) = (self.program, Vec::new(), self.items[furthest[0]].at);
        let (model, root) = (program.model, program.routines[at.routine as usize].method);
        if at.stage as usize == root.subtasks.len() && at.stage > 0 {
            return Ok(vec![Obstacle {
                message: "the tasks can be done, but never so that the goal holds at the end".to_owned(),
                span: model.goal.span,
                methods: Vec::new(),
            }]);
        }
        let message = format!("the problem's task network {}", self.failure(at, &mut blamed, budget)?);
        let mut obstacles = vec![Obstacle { message, span: root.span, methods: Vec::new() }];
        while let Some(&(task, state)) =
            blamed.get(obstacles.len() - 1).filter(|_| obstacles.len() <= MAX_TASKS)
        {
            let TaskName::Compound(compound) = named(model, self.tasks.rows()[task][0] as usize) else {
                break;
            };
            let mut methods = Vec::new();
            for &routine in &program.methods_of[compound] {
                budget.tick(self.items.len())?;
                let begins = |item: &super::Item| {
                    matches!(item.cause, Cause::Begin { task: own, .. } if own == task)
                        && (item.at.routine, item.at.state) == (routine, state)
                };
                let reason = match self.items.iter().position(begins) {
                    Some(first) => self.failure(self.items[furthest[first]].at, &mut blamed, budget)?,
                    None => "is not for these objects".to_owned(),
                };
                let method = &model.methods[routine as usize];
                methods.push((method.span, format!("`{}` {reason}", method.name)));
            }
            let problem = if methods.is_empty() { "has no method" } else { "cannot be decomposed" };
            obstacles.push(Obstacle {
                message: format!("the task {} {problem}", self.show_task(task)),
                span: model.tasks[compound].span,
                methods,
            });
        }
        Ok(obstacles)
    }

    fn show_task(&self, task: u32) -> String {
        let (model, row) = (self.program.model, &self.tasks.rows()[task]);
        row[1..]
            .iter()
            .fold(format!("({}", model.signature(named(model, row[0] as usize)).0), |text, &object| {
                text + " " + &model.objects[object as usize].name
            })
            + ")"
    }

    /// Why a method gets no further than `at`. A compound subtask that fails is added to `blamed`, with its state.
    fn failure(
        &mut self,
        at: Position,
        blamed: &mut Vec<(u32, u32)>,
        budget: &mut Budget,
    ) -> Result<String, Stop> {
        let (model, routine) = (self.program.model, &self.program.routines[at.routine as usize]);
        let (mut binding, choices) =
            (Binding::from_slice(&self.bindings.rows()[at.binding]), self.choices(at, budget)?);
        let show = |name: &str, terms: &[Term], binding: &Binding| {
            let word =
                |term: &Term| match term.variable().filter(|variable| binding[variable.index()] == UNBOUND) {
                    Some(variable) => &routine.method.variables[variable].name,
                    None => &model.objects[term.resolve(binding)].name,
                };
            terms.iter().map(word).fold(format!("({name}"), |text, word| text + " " + word) + ")"
        };
        let Some(subtask) = routine.method.subtasks.get(at.stage as usize).filter(|_| !choices.is_empty())
        else {
            // The first literal that has no answer together with those before it.
            let (whole, mut part) = (&routine.stages[at.stage as usize].query, Query::default());
            let literals = whole
                .atoms
                .iter()
                .map(|atom| (atom, true))
                .chain(whole.negated.iter().map(|atom| (atom, false)));
            let place =
                routine.method.subtasks.get(at.stage as usize).map(|next| {
                    format!(" before {}", show(model.signature(next.name).0, &next.terms, &binding))
                });
            for (atom @ Pattern { relation, terms }, value) in literals {
                part.variables.extend(atom.variables());
                if value { &mut part.atoms } else { &mut part.negated }.push(atom.clone());
                if !self.world.holds(&part, routine.types, &mut binding, budget)? {
                    let others = if atom.variables().any(|variable| binding[variable.index()] == UNBOUND) {
                        ", for any objects that fit its other conditions"
                    } else {
                        ""
                    };
                    return Ok(format!(
                        "needs {} to be {value}{}, and it is not{others}",
                        show(&model.predicates[*relation].name, terms, &binding),
                        place.unwrap_or_default()
                    ));
                }
            }
            return Ok(if choices.is_empty() {
                "has a precondition that does not hold"
            } else {
                "ends without the goal"
            }
            .to_owned());
        };
        let task = choices.iter().find_map(|&choice| self.subtask(at, choice)).unwrap_or(NONE);
        if task == NONE {
            return Ok(format!(
                "passes objects of the wrong type to {}",
                show(model.signature(subtask.name).0, &subtask.terms, &binding)
            ));
        }
        blamed.extend(
            Some((task, at.state))
                .filter(|entry| matches!(subtask.name, TaskName::Compound(_)) && !blamed.contains(entry)),
        );
        let others = if choices.len() > 1 { ", as with every other choice of objects" } else { "" };
        Ok(format!("gets stuck at {}{others}", self.show_task(task)))
    }
}
