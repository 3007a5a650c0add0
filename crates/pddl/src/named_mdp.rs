//! Reads an MDP with named states and actions from TOML.

use indexmap::{IndexMap, IndexSet};
use planward_model::{Diagnostic, Explicit, FileId, Source, Span, suggest};
use serde::Deserialize;
use toml::Spanned;

/// The action of a terminal state, which collects its value.
const END: &str = "end";
const TOLERANCE: f64 = 1e-3;
const MAX_ROWS: usize = Explicit::MAX_ROWS;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    discount: Option<f64>,
    start: Option<Spanned<String>>,
    #[serde(default)]
    terminal: IndexMap<Spanned<String>, f64>,
    states: IndexMap<String, IndexMap<String, Action>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Action {
    #[serde(default)]
    reward: f64,
    to: IndexMap<Spanned<String>, f64>,
}

fn error(range: Option<std::ops::Range<usize>>, message: impl Into<String>) -> Box<Diagnostic> {
    Box::new(Diagnostic::error(
        "syntax",
        range.map(|range| Span { file: FileId(0), start: range.start as u32, end: range.end as u32 }),
        message,
    ))
}

/// The model, or its first error.
pub fn read_named_mdp(source: &Source) -> Result<Explicit<'static>, Box<Diagnostic>> {
    let file: File =
        toml::from_str(source.text()).map_err(|failure| error(failure.span(), failure.message()))?;
    if let Some(both) = file.terminal.keys().find(|name| file.states.contains_key(name.get_ref())) {
        return Err(error(Some(both.span()), "a terminal state cannot have actions"));
    }
    let states: IndexSet<&str> =
        file.states.keys().chain(file.terminal.keys().map(Spanned::get_ref)).map(String::as_str).collect();
    let actions: IndexSet<&str> = file
        .states
        .values()
        .flat_map(IndexMap::keys)
        .map(String::as_str)
        .chain(file.terminal.iter().map(|_| END))
        .collect();
    if states.len() * actions.len() > MAX_ROWS {
        return Err(error(None, format!("states times actions are limited to {MAX_ROWS}")));
    }
    let place = |name: &Spanned<String>| {
        let unknown = || {
            Box::new(
                error(Some(name.span()), format!("unknown state `{name}`"))
                    .help(suggest(name.get_ref(), states.iter().copied())),
            )
        };
        states.get_index_of(name.get_ref().as_str()).ok_or_else(unknown)
    };
    let names = |set: &IndexSet<&str>| set.iter().map(|&name| name.to_owned()).collect::<Vec<_>>().into();
    let mut model = Explicit {
        states: names(&states),
        actions: names(&actions),
        discount: file.discount,
        ..Explicit::default()
    };
    for action in file.states.values().flat_map(|own| actions.iter().map(|&name| own.get(name))) {
        let entries = action
            .into_iter()
            .flat_map(|action| &action.to)
            .map(|(next, &probability)| Ok((place(next)?, probability)));
        model.transitions.push(entries.collect::<Result<Vec<_>, Box<Diagnostic>>>()?);
        model.rewards.to_mut().push(action.map_or(f64::NEG_INFINITY, |action| action.reward));
    }
    for (&value, &action) in
        file.terminal.values().flat_map(|value| actions.iter().map(move |action| (value, action)))
    {
        model.transitions.push([]);
        model.rewards.to_mut().push(if action == END { value } else { f64::NEG_INFINITY });
    }
    if let Some(start) = file.start.as_ref().map(place).transpose()? {
        model.start = (0..states.len()).map(|state| f64::from(state == start)).collect();
    }
    let first_terminal = file.states.len() * actions.len();
    model
        .normalise(TOLERANCE, |row| row >= first_terminal)
        .map_err(|message| Diagnostic::error("probability", None, message))?;
    Ok(model)
}
