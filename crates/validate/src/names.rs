//! Looks up the names in a plan's steps.

use planward_model::{ActionId, Diagnostic, GroundAction, Model, ObjectId, WrittenStep, suggest};
use rustc_hash::FxHashMap;

use crate::Flaw;

/// The model's names in lower case.
pub struct Names<'a> {
    model: &'a Model,
    actions: FxHashMap<String, Vec<ActionId>>,
    objects: FxHashMap<String, ObjectId>,
}

impl<'a> Names<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut actions: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, action) in model.actions.iter().enumerate() {
            actions.entry(action.name.to_ascii_lowercase()).or_default().push(ActionId::new(index));
        }
        let objects = model
            .objects
            .iter()
            .map(|object| object.name.to_ascii_lowercase())
            .zip(0..)
            .map(|(name, id)| (name, ObjectId(id)));
        Self { model, actions, objects: objects.collect() }
    }

    /// The step with this `number`, unless it names something wrongly.
    pub fn step(&self, written: &WrittenStep, number: usize) -> Result<GroundAction, Box<Flaw>> {
        self.look_up(written).map_err(|(problem, help)| {
            let message = format!("step {number}, {written}, {problem}");
            Box::new(Flaw {
                step: Some(number),
                diagnostic: Diagnostic::error("unknown-step", written.span, message).help(help),
            })
        })
    }

    /// The step, or what is wrong with its names and perhaps a correction.
    fn look_up(&self, written: &WrittenStep) -> Result<GroundAction, (String, Option<String>)> {
        let Model { actions, objects, types, .. } = self.model;
        let Some(named) = self.actions.get(&written.name) else {
            return Err((
                "names no action".to_owned(),
                suggest(&written.name, actions.iter().map(|action| action.name.as_str())),
            ));
        };
        let Some(&action) = named.iter().find(|&&action| actions[action].arity == written.arguments.len())
        else {
            return Err((
                format!("has {} arguments in place of {}", written.arguments.len(), actions[named[0]].arity),
                None,
            ));
        };
        let argument = |(name, parameter): (&String, &planward_model::Variable)| match self.objects.get(name)
        {
            None => Err((
                format!("names the unknown object `{name}`"),
                suggest(name, objects.iter().map(|object| object.name.as_str())),
            )),
            Some(&object) if types[parameter.kind].contains(object) => Ok(object),
            Some(_) => Err((
                format!(
                    "passes `{name}` for `{}`, which takes type `{}`",
                    parameter.name, types[parameter.kind].name
                ),
                None,
            )),
        };
        let arguments = written
            .arguments
            .iter()
            .zip(&actions[action].variables)
            .map(argument)
            .collect::<Result<_, _>>()?;
        Ok(GroundAction { action, arguments })
    }
}
