//! A loaded domain and problem.

mod derived;
mod validation;

use std::path::Path;
use std::sync::Arc;

use planward_base::Stop;
use planward_model::{self as model, Explicit, FileId, Model};
use planward_pddl::Need;

use crate::{Budget, Diagnostic, Error, Event, Options, Outcome, Source, Status, read_file, run};
pub use validation::Validation;

/// A domain or problem with its white space laid out. Comments and line breaks stay, and a second time changes nothing.
pub fn format(source: &Source, budget: &mut Budget) -> Result<String, Error> {
    planward_pddl::format(source, budget)?.map_err(|errors| Error::from_diagnostics(&errors, &[source]))
}

/// A checked domain and problem, ready to be solved any number of times and from any thread.
#[derive(Clone, Debug)]
pub struct Problem {
    pub(crate) model: Model,
    /// An MDP or a POMDP from a file of its own. `model` then says only that there are probabilities.
    pub(crate) explicit: Option<Explicit<'static>>,
    /// The model without the problem's own sections, from which revisions start.
    domain: Arc<Model>,
    /// The files, and then the text of the latest revision if there is one.
    sources: Vec<Arc<Source>>,
    files: usize,
    /// Whether it is expected to have no plan, so that methods for proofs should start at once.
    pub(crate) is_doubted: bool,
    warnings: Vec<Diagnostic>,
}

impl Problem {
    /// Reads and checks a domain file and a problem file. They may be the same file.
    pub fn load(domain: impl AsRef<Path>, problem: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read(vec![read_file(domain)?, read_file(problem)?], &mut Budget::default())
    }

    /// Checks the texts of a domain and a problem.
    pub fn from_text(domain: &str, problem: &str) -> Result<Self, Error> {
        Self::read(
            vec![Source::new("domain", domain), Source::new("problem", problem)],
            &mut Budget::default(),
        )
    }

    /// Checks a domain in the first source and a problem in the last, within `budget`. One source whose name ends in
    /// `.mdp`, `.pomdp` or `.toml` is an explicit model.
    pub fn read(sources: Vec<Source>, budget: &mut Budget) -> Result<Self, Error> {
        Self::read_as(sources, Need::Problem, budget)
    }

    /// Like [`Self::read`], but a domain alone will do. Returns the warnings and the [lints](Self::lints).
    pub fn check(sources: Vec<Source>, budget: &mut Budget) -> Result<Vec<Diagnostic>, Error> {
        let problem = Self::read_loosely(sources, budget)?;
        Ok([problem.warnings.clone(), problem.lints(budget)?].concat())
    }

    /// Like [`Self::read`], but a domain alone will do.
    #[doc(hidden)]
    pub fn read_loosely(sources: Vec<Source>, budget: &mut Budget) -> Result<Self, Error> {
        Self::read_as(sources, Need::Domain, budget)
    }

    fn read_as(mut sources: Vec<Source>, need: Need, budget: &mut Budget) -> Result<Self, Error> {
        sources.dedup_by(|later, earlier| later.text() == earlier.text());
        if sources.is_empty() {
            return Err(Error::new(Status::UsageError, "usage", "no input was given"));
        }
        budget.phase("reading");
        let borrowed: Vec<_> = sources.iter().collect();
        if let [source] = borrowed[..]
            && let Some(read) = read_explicit(source, budget)?
        {
            let (explicit, mut model) =
                (Some(read.map_err(|error| Error::from_diagnostics(&[error], &borrowed))?), Model::default());
            model.features.note(model::Feature::ProbabilisticEffects, model::Span::default());
            return Ok(Self {
                model,
                explicit,
                is_doubted: false,
                domain: Arc::default(),
                sources: sources.into_iter().map(Arc::new).collect(),
                files: 1,
                warnings: Vec::new(),
            });
        }
        let reading = planward_pddl::read(&borrowed, need, budget)?;
        let error = Error::from_diagnostics(&reading.diagnostics, &borrowed);
        match reading.model {
            Some(model) => Ok(Self {
                model,
                explicit: None,
                is_doubted: false,
                domain: Arc::new(reading.domain),
                files: sources.len(),
                sources: sources.into_iter().map(Arc::new).collect(),
                warnings: error.diagnostics,
            }),
            None => Err(error),
        }
    }

    /// The problem with other `sections`, such as `(:init ...) (:goal ...)`. Each replaces the one with its keyword,
    /// except that `(:objects ...)` adds objects. The domain is not read again.
    pub fn revise(&self, sections: &str, budget: &mut Budget) -> Result<Self, Error> {
        if self.explicit.is_some() {
            return Err(crate::request::usage("an explicit model has no sections to revise"));
        }
        let text = planward_pddl::splice(&self.sources[self.sources.len() - 1], sections, budget)?;
        let sources =
            [&self.sources[..self.files], &[Arc::new(Source::new("revised problem", text))]].concat();
        let reading = planward_pddl::read_problem(
            Model::clone(&self.domain),
            &sources[self.files],
            FileId::new(self.files),
            budget,
        )?;
        let error = Error::from_diagnostics(
            &reading.diagnostics,
            &sources.iter().map(Arc::as_ref).collect::<Vec<_>>(),
        );
        match reading.model {
            Some(model) => Ok(Self {
                model,
                explicit: None,
                is_doubted: false,
                domain: self.domain.clone(),
                sources,
                files: self.files,
                warnings: error.diagnostics,
            }),
            None => Err(error),
        }
    }

    /// The texts: the domain is in the first, and the problem in the last.
    pub fn sources(&self) -> impl DoubleEndedIterator<Item = &Source> {
        self.sources.iter().map(Arc::as_ref)
    }

    /// Whether its plans are schedules.
    pub fn is_temporal(&self) -> bool {
        self.model.temporal().is_some()
    }

    /// Whether it has uncertain outcomes or a hidden state.
    pub fn is_uncertain(&self) -> bool {
        self.model.uncertainty().is_some()
    }

    /// Whether it has probabilities or rewards.
    pub fn is_probabilistic(&self) -> bool {
        self.model.is_probabilistic()
    }

    /// Whether it has probabilities, and states that are not seen.
    pub fn is_pomdp(&self) -> bool {
        self.explicit.as_ref().is_some_and(|model| model.observations.count > 0)
            || matches!(self.model.uncertainty(), Some((model::Uncertainty::PartiallyObservable, _)))
    }

    /// What is unusual about the input.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    #[doc(hidden)]
    pub fn locate(&self, diagnostic: &model::Diagnostic) -> Diagnostic {
        diagnostic.locate(&self.sources().collect::<Vec<_>>())
    }

    /// Solves the problem, with no time limit and the default memory limit.
    pub fn solve(&self, options: &Options) -> Outcome {
        self.solve_within(options, &mut Budget::default(), &mut |_| {})
    }

    /// Solves the problem within `budget`, telling `on_event` how it goes.
    pub fn solve_within(
        &self,
        options: &Options,
        budget: &mut Budget,
        on_event: &mut (dyn FnMut(Event) + Send),
    ) -> Outcome {
        run::solve(self, options, budget, on_event)
    }
}

/// The explicit model in `source`, if its name says that it holds one.
fn read_explicit(
    source: &Source,
    budget: &mut Budget,
) -> Result<Option<Result<Explicit<'static>, model::Diagnostic>>, Stop> {
    Ok(match Path::new(&source.name().to_ascii_lowercase()).extension().and_then(|ending| ending.to_str()) {
        Some("mdp" | "pomdp") => Some(planward_pddl::read_cassandra(source, budget)?),
        Some("toml") => Some(planward_pddl::read_named_mdp(source).map_err(|error| *error)),
        _ => None,
    })
}
