//! What is asked for: the parts of the problem's goal, and conditions that people have added.

use std::sync::Arc;

use planward_engine::{Budget, Error, Problem, Source};
use planward_model::{Features, FileId, Goal, Model, Scope, Span, Term, VariableId};
use planward_validate::{Interpreter, State};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::Wish;

/// A condition on the end of the plan.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Request {
    /// The condition and what has been decided about it.
    #[serde(flatten)]
    pub wish: Wish,
    /// Whether it holds at the end of the draft.
    pub planned: bool,
    /// Why it cannot be read, if the model has changed since it was added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

struct Table {
    list: Vec<(Wish, Result<planward_model::Condition, String>)>,
    variables: Vec<planward_model::Variable>,
    features: Features,
}

#[derive(Clone)]
pub struct Requests(Arc<Table>);

/// Reads a condition. Its text is spelled as a part of the goal would be.
pub fn read(problem: &Problem, text: &str) -> Result<(String, Goal, Features), Error> {
    let (model, source) = (problem.model(), Source::new("request", text));
    let read = planward_pddl::read_formula(
        model,
        &source,
        FileId::new(problem.sources().count()),
        false,
        &mut Budget::default(),
    )?;
    let (mut goal, _, features) = read.map_err(|errors| {
        Error::from_diagnostics(&errors, &problem.sources().chain([&source]).collect::<Vec<_>>())
    })?;
    goal.condition.relocate(Span::default());
    let text = Scope { model, variables: &goal.variables, binding: &[] }.show_condition(&goal.condition);
    Ok((text.to_ascii_lowercase(), goal, features))
}

impl Requests {
    pub fn new(problem: &Problem, wishes: &[Wish]) -> Self {
        let mut decided: FxHashMap<_, _> = wishes.iter().map(|wish| (&wish.condition, wish)).collect();
        let own = |(condition, text): (_, String)| {
            let wish = decided.remove(&text).map(|wish| Wish { added: false, ..wish.clone() });
            (wish.unwrap_or(Wish { condition: text, priority: 0, wanted: true, added: false }), Ok(condition))
        };
        let mut table = Table {
            list: problem.goal_parts().into_iter().map(own).collect(),
            variables: problem.model().goal.variables.clone(),
            features: Features::default(),
        };
        for wish in wishes.iter().filter(|wish| wish.added && decided.contains_key(&wish.condition)) {
            let condition = read(problem, &wish.condition).map(|(_, goal, features)| {
                let first = table.variables.len();
                table.variables.extend(goal.variables);
                features
                    .iter()
                    .for_each(|(feature, _)| table.features.note(feature, problem.model().goal.span));
                goal.condition.renamed(&|variable| Term::Variable(VariableId::new(first + variable.index())))
            });
            let message = |error: Error| {
                error.diagnostics.into_iter().map(|diagnostic| diagnostic.message).next().unwrap_or_default()
            };
            table.list.push((wish.clone(), condition.map_err(message)));
        }
        Self(Arc::new(table))
    }

    pub fn wishes(&self) -> impl Iterator<Item = &Wish> {
        self.0.list.iter().map(|request| &request.0)
    }

    pub fn wish(&self, request: usize) -> &Wish {
        &self.0.list[request].0
    }

    pub fn is_readable(&self, request: usize) -> bool {
        self.0.list[request].1.is_ok()
    }

    /// Those that the planner is to try, the most important first.
    pub fn wanted(&self) -> Vec<usize> {
        let mut wanted: Vec<_> = (0..self.0.list.len())
            .filter(|&place| self.wish(place).wanted && self.is_readable(place))
            .collect();
        wanted.sort_by_key(|&request| std::cmp::Reverse(self.wish(request).priority));
        wanted
    }

    /// Whether each holds in `state`.
    pub fn met(&self, model: &Model, state: &State, budget: &mut Budget) -> Result<Vec<bool>, Error> {
        let interpreter = Interpreter::new(model);
        let mut holds =
            |condition| Ok(interpreter.reads(state, condition, (&self.0.variables, &[]), budget)?.is_some());
        self.0.list.iter().map(|request| request.1.as_ref().map_or(Ok(false), &mut holds)).collect()
    }

    pub fn list(&self, met: &[bool]) -> Vec<Request> {
        let request = |((wish, condition), &planned): (&(Wish, Result<_, String>), _)| Request {
            wish: wish.clone(),
            planned,
            error: condition.as_ref().err().cloned(),
        };
        self.0.list.iter().zip(met).map(request).collect()
    }

    /// Makes these the goal of `model`.
    pub fn ask(&self, model: &mut Model, requests: impl IntoIterator<Item = usize>) {
        let conditions = requests.into_iter().filter_map(|request| self.0.list[request].1.clone().ok());
        model.goal.condition = planward_model::Condition::And(conditions.collect());
        model.goal.variables = self.0.variables.clone();
        self.0.features.iter().for_each(|(feature, span)| model.features.note(feature, span));
    }
}
