//! Plans and their steps.

use crate::{ActionId, Arguments, Span, Timing, time};

/// An action applied to objects.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GroundAction {
    /// The action.
    pub action: ActionId,
    /// One object for each of its parameters.
    pub arguments: Arguments,
}

/// Actions in the order of their execution.
pub type Plan = Vec<GroundAction>;

/// Steps that may run in any order that respects the orderings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartialOrder {
    /// The steps.
    pub steps: Vec<WrittenStep>,
    /// The places of an earlier and a later step.
    pub orderings: Vec<(usize, usize)>,
}

/// A step as a plan file has it, before its names are looked up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrittenStep {
    /// The action's name: in lower case, except in a hierarchical plan.
    pub name: String,
    /// The objects' names, likewise.
    pub arguments: Vec<String>,
    /// When it runs, in a schedule.
    pub timing: Option<Box<Timing>>,
    /// Where it is written.
    pub span: Option<Span>,
}

impl WrittenStep {
    /// Reads `(name word ...)`, the form in which JSON holds steps, atoms and fluents.
    pub fn parse(text: &str) -> Option<Self> {
        let inside =
            text.trim().strip_prefix('(')?.strip_suffix(')').filter(|inside| !inside.contains(['(', ')']))?;
        let mut words = inside.split_whitespace().map(str::to_ascii_lowercase);
        Some(Self { name: words.next()?, arguments: words.collect(), timing: None, span: None })
    }

    /// Its line in a plan file: with its start and duration if it has them.
    pub fn line(&self) -> String {
        let Some(timing) = &self.timing else { return self.to_string() };
        let duration = timing.duration.as_ref().map(|duration| format!(" [{}]", time::format(duration)));
        format!("{}: {self}{}", time::format(&timing.start), duration.unwrap_or_default())
    }
}

impl std::fmt::Display for WrittenStep {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&crate::display::list(&self.name, &self.arguments))
    }
}
