//! Reads PDDL into a checked [`Model`], and plan files into steps.
//!
//! Text becomes S-expressions first (`tree`) and meaning second (`reader`). Neither stops at an error, so one
//! run reports them all.

mod balance;
mod cassandra;
mod decomposition;
mod format;
mod named_mdp;
mod plan;
mod reader;
mod revise;
mod symbols;
mod tree;

use planward_base::{Budget, Stop};
use planward_model::{Diagnostic, FileId, Model, Source};

pub use cassandra::read_cassandra;
pub use decomposition::read_decomposition;
pub use format::format;
pub use named_mdp::read_named_mdp;
pub use plan::read_plan;
pub use reader::requirements::known as requirements;
pub use revise::{find_in_init, splice};
pub use symbols::{Kind, Symbol, end_of_requirements, symbols};
pub use tree::MAX_DEPTH;

/// No more than this many errors, and as many warnings, are reported.
pub const MAX_DIAGNOSTICS: usize = 200;

/// What reading gave.
pub struct Reading {
    /// The model, unless there is an error.
    pub model: Option<Model>,
    /// The model as it was before its initial state, goal and metric were read.
    pub domain: Model,
    /// Errors and warnings, in the order of the text.
    pub diagnostics: Vec<Diagnostic>,
}

/// Whether a domain alone will do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// A problem is checked if there is one.
    Domain,
    /// A missing problem is an error.
    Problem,
}

/// Reads a domain from the first source and a problem from the last. They may be the same.
pub fn read(sources: &[&Source], need: Need, budget: &mut Budget) -> Result<Reading, Stop> {
    let mut log = Log::default();
    let mut trees = Vec::new();
    for (file, source) in FileId::all(sources.len()).zip(sources) {
        trees.push(tree::Tree::parse(source, file, &mut log, budget)?);
    }
    let (domain, model) = reader::read(&trees, need, &mut log, budget)?;
    Ok(Reading { model: (log.errors == 0).then_some(model), domain, diagnostics: log.finish() })
}

/// Reads another problem for the [`Reading::domain`] of an earlier reading, whose objects stay declared.
pub fn read_problem(
    domain: Model,
    source: &Source,
    file: FileId,
    budget: &mut Budget,
) -> Result<Reading, Stop> {
    let mut log = Log::default();
    let tree = tree::Tree::parse(source, file, &mut log, budget)?;
    let model = reader::resume(domain, &tree, &mut log, budget)?;
    Ok(Reading {
        model: (log.errors == 0).then_some(model),
        domain: Model::default(),
        diagnostics: log.finish(),
    })
}

/// A condition, the number of its free variables, which come first, and the features that it uses.
pub type Formula = (planward_model::Goal, usize, planward_model::Features);

/// Reads one condition in the names of `model`. Unless it `may_be_open`, a free variable is an error.
pub fn read_formula(
    model: &Model,
    source: &Source,
    file: FileId,
    may_be_open: bool,
    budget: &mut Budget,
) -> Result<Result<Formula, Vec<Diagnostic>>, Stop> {
    let mut log = Log::default();
    let tree = tree::Tree::parse(source, file, &mut log, budget)?;
    let formula = reader::formula(model, &tree, may_be_open, &mut log);
    Ok(if log.errors == 0 { Ok(formula) } else { Err(log.finish()) })
}

/// The diagnostics so far.
#[derive(Default)]
struct Log {
    diagnostics: Vec<Diagnostic>,
    errors: usize,
    warnings: usize,
    hidden_errors: usize,
}

impl Log {
    fn add(&mut self, diagnostic: Diagnostic) {
        // One unknown type serves a whole list of objects.
        if self.diagnostics.last() == Some(&diagnostic) {
            return;
        }
        let count = if diagnostic.is_error() { &mut self.errors } else { &mut self.warnings };
        *count += 1;
        // A refusal decides the exit code, so it is never left out.
        if *count <= MAX_DIAGNOSTICS || diagnostic.code == Diagnostic::UNSUPPORTED {
            self.diagnostics.push(diagnostic);
        } else {
            self.hidden_errors += usize::from(diagnostic.is_error());
        }
    }

    fn is_full(&self) -> bool {
        self.errors >= MAX_DIAGNOSTICS
    }

    fn finish(mut self) -> Vec<Diagnostic> {
        self.diagnostics.sort_by_key(|diagnostic| diagnostic.span.map(|span| (span.file, span.start)));
        self.diagnostics.dedup();
        if self.hidden_errors > 0 {
            let message = format!("{} more errors are not shown", self.hidden_errors);
            self.diagnostics.push(Diagnostic::error("too-many-errors", None, message));
        }
        self.diagnostics
    }
}
