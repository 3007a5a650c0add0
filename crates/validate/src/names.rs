//! Looks up the names in a plan's steps.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use planward_model::{
    ActionId, Arguments, Diagnostic, Fluent, FunctionId, GroundAction, GroundAtom, Method, Model, ObjectId,
    PredicateId, Refinement, TaskName, Variable, WrittenStep, suggest,
};
use rustc_hash::FxHashMap;

use crate::Flaw;

/// Indexing the objects takes about as long as this many passes over them, and one fact or step needs only a few.
const SCANS: usize = 16;

/// "step 3, (move a b)," or, without a number, "(move a b)".
pub fn introduce(written: &WrittenStep, number: Option<usize>) -> String {
    number.map_or(written.to_string(), |number| format!("step {number}, {written},"))
}

fn find<'a, T>(table: &'a FxHashMap<String, T>, name: &str) -> Option<&'a T> {
    table.get(name).or_else(|| table.get(&name.to_ascii_lowercase()))
}

/// The model's names in lower case.
pub struct Names<'a> {
    model: &'a Model,
    actions: FxHashMap<String, Vec<ActionId>>,
    objects: OnceLock<FxHashMap<String, ObjectId>>,
    scans: AtomicUsize,
    methods: FxHashMap<String, &'a Method>,
}

impl<'a> Names<'a> {
    /// Indexes the names of `model`.
    pub fn new(model: &'a Model) -> Self {
        let mut actions: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, action) in model.actions.iter().enumerate() {
            actions.entry(action.name.to_ascii_lowercase()).or_default().push(ActionId::new(index));
        }
        Self {
            model,
            actions,
            objects: OnceLock::new(),
            scans: AtomicUsize::new(0),
            methods: model.methods.iter().map(|method| (method.name.to_ascii_lowercase(), method)).collect(),
        }
    }

    fn object(&self, name: &str) -> Option<ObjectId> {
        let mut all = self.model.objects.iter().map(|object| &object.name).zip((0..).map(ObjectId));
        if self.objects.get().is_none() && self.scans.fetch_add(1, Ordering::Relaxed) < SCANS {
            return all.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, id)| id);
        }
        let index =
            self.objects.get_or_init(|| all.map(|(own, id)| (own.to_ascii_lowercase(), id)).collect());
        find(index, name).copied()
    }

    /// The step with this `number`, unless it names something wrongly.
    pub fn step(&self, written: &WrittenStep, number: Option<usize>) -> Result<GroundAction, Box<Flaw>> {
        self.look_up(written).map_err(|(problem, help)| {
            let message = format!("{} {problem}", introduce(written, number));
            Box::new(Flaw {
                step: number,
                diagnostic: Diagnostic::error("unknown-step", written.span, message).help(help),
            })
        })
    }

    /// The method and the task of a refinement, or what is wrong with them.
    pub(crate) fn refinement(
        &self,
        refinement: &Refinement,
    ) -> Result<(&'a Method, (TaskName, Arguments)), String> {
        let method = *find(&self.methods, &refinement.method).ok_or("names no method")?;
        let is_named =
            |task: &TaskName| self.model.signature(*task).0.eq_ignore_ascii_case(&refinement.task.name);
        let task = method
            .task
            .as_ref()
            .map(|head| head.name)
            .filter(is_named)
            .ok_or("has a method of another task")?;
        Ok((
            method,
            (
                task,
                self.arguments(&refinement.task.arguments, self.model.signature(task).1)
                    .map_err(|problem| problem.0)?,
            ),
        ))
    }

    /// The atom that a text such as `(at p1 lab)` names.
    pub fn atom(&self, text: &str) -> Result<GroundAtom, String> {
        let declared = self.model.predicates.iter().map(|predicate| (&predicate.name, &predicate.parameters));
        let (place, arguments) = self.application(text, "predicate", declared)?;
        Ok(GroundAtom { predicate: PredicateId::new(place), arguments })
    }

    /// The atom that a text such as `(not (at p1 lab))` names, and whether it is said to be true.
    pub fn literal(&self, text: &str) -> Result<(GroundAtom, bool), String> {
        let negated = text
            .trim()
            .strip_prefix("(not")
            .and_then(|rest| rest.strip_suffix(')'))
            .filter(|rest| rest.contains('('));
        Ok((self.atom(negated.unwrap_or(text))?, negated.is_none()))
    }

    /// The step that a text such as `(move r1 lab)` names.
    pub fn action(&self, text: &str) -> Result<GroundAction, String> {
        let written = WrittenStep::parse(text)
            .ok_or_else(|| format!("expected `(action object ...)`, found `{text}`"))?;
        self.step(&written, None).map_err(|flaw| flaw.diagnostic.message)
    }

    /// The compound task that a text such as `(deliver p1 lab)` names.
    pub fn task(&self, text: &str) -> Result<(TaskName, Arguments), String> {
        let declared = self.model.tasks.iter().map(|task| (&task.name, &task.parameters));
        let (place, arguments) = self.application(text, "task", declared)?;
        Ok((TaskName::Compound(planward_model::TaskId::new(place)), arguments))
    }

    /// The fluent that a text such as `(fuel truck)` names.
    pub fn fluent(&self, text: &str) -> Result<Fluent, String> {
        let declared = self.model.functions.iter().map(|function| (&function.name, &function.parameters));
        let (place, arguments) = self.application(text, "function", declared)?;
        Ok(Fluent { function: FunctionId::new(place), arguments })
    }

    /// The place of the head of `text` among the `declared` names, and its objects.
    fn application<'b>(
        &self,
        text: &str,
        what: &str,
        declared: impl Iterator<Item = (&'b String, &'b Vec<Variable>)> + Clone,
    ) -> Result<(usize, Arguments), String> {
        let written = WrittenStep::parse(text)
            .ok_or_else(|| format!("expected `(name object ...)`, found `{text}`"))?;
        let found =
            declared.clone().enumerate().find(|(_, (name, _))| name.eq_ignore_ascii_case(&written.name));
        let result = match found {
            Some((place, (_, parameters))) => {
                self.arguments(&written.arguments, parameters).map(|arguments| (place, arguments))
            }
            None => Err((
                format!("names no {what}"),
                suggest(&written.name, declared.map(|(name, _)| name.as_str())),
            )),
        };
        result.map_err(|(problem, help)| {
            format!("{written} {problem}{}", help.map(|help| format!("; {help}")).unwrap_or_default())
        })
    }

    /// The step, or what is wrong with its names and perhaps a correction.
    fn look_up(&self, written: &WrittenStep) -> Result<GroundAction, (String, Option<String>)> {
        let actions = &self.model.actions;
        let Some(named) = find(&self.actions, &written.name) else {
            return Err((
                "names no action".to_owned(),
                suggest(&written.name, actions.iter().map(|action| action.name.as_str())),
            ));
        };
        let action = *named
            .iter()
            .find(|&&action| actions[action].arity == written.arguments.len())
            .unwrap_or(&named[0]);
        let arguments =
            self.arguments(&written.arguments, &actions[action].variables[..actions[action].arity])?;
        Ok(GroundAction { action, arguments })
    }

    pub(crate) fn arguments(
        &self,
        names: &[String],
        parameters: &[Variable],
    ) -> Result<Arguments, (String, Option<String>)> {
        let Model { objects, types, .. } = self.model;
        if names.len() != parameters.len() {
            return Err((format!("has {} arguments in place of {}", names.len(), parameters.len()), None));
        }
        let argument = |(name, parameter): (&String, &Variable)| match self.object(name) {
            None => Err((
                format!("names the unknown object `{name}`"),
                suggest(name, objects.iter().map(|object| object.name.as_str())),
            )),
            Some(object) if types[parameter.kind].contains(object) => Ok(object),
            Some(_) => Err((
                format!(
                    "passes `{name}` for `{}`, which takes type `{}`",
                    parameter.name, types[parameter.kind].name
                ),
                None,
            )),
        };
        names.iter().zip(parameters).map(argument).collect()
    }
}
