//! Reads a solution of any kind, and has the validator judge it.

use planward_model::{self as model, FileId, PartialOrder};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::outcome::json_number;
use crate::{
    Budget, Diagnostic, Error, Number, PartialPlan, Problem, Source, Status, Step, Violation, Worth, order,
};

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

impl Problem {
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
