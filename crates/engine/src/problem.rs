//! A loaded domain and problem.

mod derived;

use std::fmt;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use planward_base::Stop;
use planward_model::{self as model, Explicit, FileId, Model, PartialOrder};
use planward_pddl::Need;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::outcome::json_number;
use crate::{
    Budget, Diagnostic, Event, Number, Options, Outcome, PartialPlan, Reason, Source, Status, Step,
    Violation, Worth, order, run,
};

/// Why an input could not be used. It displays as its diagnostics.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Error {
    /// What kind of failure it is. Never [`Status::Solved`].
    pub status: Status,
    /// Every error and warning.
    pub diagnostics: Vec<Diagnostic>,
}

impl Error {
    /// An error that has no place in a file.
    pub fn new(status: Status, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, diagnostics: vec![model::Diagnostic::error(code, None, message).locate(&[])] }
    }

    /// The validator has rejected a result of ours.
    pub(crate) fn internal(flaw: &str) -> Self {
        let message = format!("planward made a plan that its validator rejects; please report this: {flaw}");
        Self::new(Status::Unknown(Reason::InternalError), "internal", message)
    }

    #[doc(hidden)]
    pub fn from_diagnostics(diagnostics: &[model::Diagnostic], sources: &[&Source]) -> Self {
        // Next to a dialect that is not read, other errors may only be its unknown syntax.
        let has = |code| diagnostics.iter().any(|diagnostic| diagnostic.code == code);
        let status = if has(model::Diagnostic::UNSUPPORTED) && !has("unbalanced") {
            Status::Unsupported
        } else {
            Status::InputError
        };
        Self {
            status,
            diagnostics: diagnostics.iter().map(|diagnostic| diagnostic.locate(sources)).collect(),
        }
    }
}

impl From<Stop> for Error {
    fn from(stop: Stop) -> Self {
        Self { status: Status::Unknown(stop.into()), diagnostics: Vec::new() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status {
            Status::Unknown(reason) => writeln!(formatter, "stopped: {}", reason.name())?,
            Status::Unsolvable => writeln!(formatter, "no plan exists")?,
            _ => {}
        }
        self.diagnostics.iter().try_for_each(|diagnostic| writeln!(formatter, "{}", diagnostic.plain))
    }
}

impl std::error::Error for Error {}

/// Reads a file as a [`Source`].
pub fn read_file(path: impl AsRef<Path>) -> Result<Source, Error> {
    let (name, mut bytes) = (path.as_ref().display().to_string(), Vec::new());
    let problem = match std::fs::File::open(path)
        .and_then(|file| file.take(Source::MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
    {
        Ok(length) if length <= Source::MAX_BYTES => return Ok(Source::from_bytes(name, &bytes)),
        Ok(_) => format!("it is larger than the limit of {} MiB", Source::MAX_BYTES >> 20),
        Err(error) => error.to_string(),
    };
    Err(Error::new(Status::InputError, "unreadable", format!("cannot read `{name}`: {problem}")))
}

/// Replaces a file so that a reader sees the old text or the new, never a part. Devices and pipes are just written.
pub fn write_file(path: &Path, text: &str) -> std::io::Result<()> {
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return std::fs::write(path, text);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut file = tempfile::Builder::new()
        .make_in(path.parent().unwrap_or(&path), |path| std::fs::File::create_new(path))?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    Ok(file.persist(path).map(drop)?)
}

/// A domain or problem with its white space laid out. Comments and line breaks stay, and a second time changes nothing.
pub fn format(source: &Source, budget: &mut Budget) -> Result<String, Error> {
    planward_pddl::format(source, budget)?.map_err(|errors| Error::from_diagnostics(&errors, &[source]))
}

/// The verdict on a plan.
#[derive(Clone, Debug)]
pub enum Validation {
    /// It reaches the goal.
    Valid {
        /// The metric's exact value.
        cost: Number,
        /// The number of steps.
        steps: usize,
        /// The preferences that it gives up, the dearest first.
        violations: Vec<Violation>,
    },
    /// It is a policy or a branching plan that keeps its promise.
    ValidPolicy(Worth),
    /// It does not.
    Invalid {
        /// The failing step, counted from one. Without one, the goal fails.
        step: Option<usize>,
        /// The unmet condition, and what last changed it.
        diagnostic: Box<Diagnostic>,
    },
}

impl Validation {
    /// The object that `--json` prints.
    pub fn to_json(&self) -> Value {
        match self {
            Self::Valid { cost, steps, violations } => {
                let mut object = json!({ "status": "valid", "cost": json_number(cost), "steps": steps });
                Violation::describe(violations, &mut object);
                object["diagnostics"] = json!([]);
                object
            }
            Self::ValidPolicy(worth) => {
                let mut object = json!({ "status": "valid" });
                worth.describe(&mut object);
                object["diagnostics"] = json!([]);
                object
            }
            Self::Invalid { step, diagnostic } => {
                json!({ "status": "invalid", "step": step, "diagnostics": [diagnostic] })
            }
        }
    }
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

    /// Judges the text of a plan file.
    pub fn validate(&self, plan: &str) -> Result<Validation, Error> {
        self.validate_within(&Source::new("plan", plan), &mut Budget::default())
    }

    /// Judges a plan file within `budget`: a sequence, a schedule, a decomposition, or in JSON a partial order or a policy.
    pub fn validate_within(&self, plan: &Source, budget: &mut Budget) -> Result<Validation, Error> {
        budget.phase("validating");
        let mut violations = Vec::new();
        let (steps, verdict) = if self.model.uncertainty().is_some() {
            let policy = self.read_policy(plan, budget)?;
            match (self.judge(&policy, budget)?, &policy.form) {
                (Ok(Worth { worst_case: Some(cost), .. }), model::PolicyForm::Graph { nodes })
                    if !plan.text().trim_start().starts_with('{') =>
                {
                    (nodes.len(), Ok(cost))
                }
                (Ok(worth), _) => return Ok(Validation::ValidPolicy(worth)),
                (Err(flaw), _) => (0, Err(flaw)),
            }
        } else if plan.text().trim_start().starts_with('{') {
            self.require_sequences("a partial order")?;
            let order = read_partial_order(plan)?;
            (order.steps.len(), planward_validate::validate_partial_order(&self.model, &order, budget)?)
        } else if self.model.network.is_some() {
            let read = planward_pddl::read_decomposition(plan, FileId::new(self.sources.len()), budget)?;
            let (steps, decomposition) =
                read.map_err(|error| Error::from_diagnostics(&[error], &self.sources_with(plan)))?;
            (
                steps.len(),
                planward_validate::validate_decomposition(&self.model, &steps, &decomposition, budget)?,
            )
        } else {
            let steps = self.read_plan(plan, budget)?;
            let verdict = planward_validate::assess(&self.model, &steps, budget)?.map(|(cost, found)| {
                violations = Violation::list(&self.model, found);
                cost
            });
            (steps.len(), verdict)
        };
        Ok(match verdict {
            Ok(cost) => Validation::Valid { cost, steps, violations },
            Err(flaw) => Validation::Invalid {
                step: flaw.step,
                diagnostic: Box::new(flaw.diagnostic.locate(&self.sources_with(plan))),
            },
        })
    }

    fn sources_with<'a>(&'a self, plan: &'a Source) -> Vec<&'a Source> {
        self.sources().chain([plan]).collect()
    }

    /// The steps of a sequential plan file, without judging them.
    pub fn read_plan(&self, plan: &Source, budget: &mut Budget) -> Result<Vec<Step>, Error> {
        let steps = planward_pddl::read_plan(plan, FileId::new(self.sources.len()), budget)?;
        steps.map_err(|diagnostics| Error::from_diagnostics(&diagnostics, &self.sources_with(plan)))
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

fn read_partial_order(plan: &Source) -> Result<PartialOrder, Error> {
    let invalid = |problem: String| {
        Error::new(
            Status::InputError,
            "plan-syntax",
            format!("`{}` is not a partial order: {problem}", plan.name()),
        )
    };
    let object: Value = serde_json::from_str(plan.text()).map_err(|error| invalid(error.to_string()))?;
    let written = PartialPlan::deserialize(object.get("partial_order").unwrap_or(&object))
        .map_err(|error| invalid(error.to_string()))?;
    let count = written.steps.len();
    if count > order::MAX_STEPS {
        return Err(invalid(format!("it has more steps than the limit of {}", order::MAX_STEPS)));
    }
    if let Some(pair) =
        written.orderings.iter().find(|pair| [pair.0, pair.1].iter().any(|step| !(1..=count).contains(step)))
    {
        return Err(invalid(format!("the ordering {pair:?} names a step that is not between 1 and {count}")));
    }
    let step = |(text, number): (&String, usize)| {
        Step::parse(text).ok_or_else(|| invalid(format!("step {number} is not one action")))
    };
    let steps = written.steps.iter().zip(1..).map(step).collect::<Result<_, _>>()?;
    Ok(PartialOrder {
        steps,
        orderings: written.orderings.iter().map(|(earlier, later)| (earlier - 1, later - 1)).collect(),
    })
}
