//! Solutions that are more than their steps: decompositions and policies.

use planward_engine::{Budget, Error, PolicySolution, Source, Status, Validation, Worth, number};
use planward_model::FileId;
use serde::Serialize;

use crate::{Flaw, Review, Workbench};

/// More rows than these are only in the file.
const MAX_ROWS: usize = 5000;

/// A task or a step of a decomposition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TreeNode {
    /// How many tasks it is part of.
    pub depth: usize,
    /// The task or the action, with its objects.
    pub text: String,
    /// The method of a task.
    pub method: Option<String>,
    /// The id of a step's activity.
    pub activity: Option<u64>,
}

/// The first 5000 rows of a solution that the validator has accepted.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Structure {
    /// A decomposition, each task before its parts.
    pub tree: Vec<TreeNode>,
    /// A policy: the headings, and then the rows.
    pub table: Vec<Vec<String>>,
    /// Whether there are more.
    pub is_cut: bool,
    /// A policy as a graph, in SVG.
    pub picture: Option<String>,
    /// How good a policy is.
    pub worth: Worth,
}

impl Workbench {
    pub(crate) fn review_structure(&self, review: &mut Review, budget: &mut Budget) -> Result<(), Error> {
        review.valid = false;
        let Some(text) = &self.draft().solution else { return Ok(()) };
        let (source, mut structure) = (Source::new("solution", text), Structure::default());
        let mut fail = |diagnostics: Vec<_>| {
            review
                .flaws
                .extend(diagnostics.into_iter().map(|diagnostic| Flaw { activity: None, diagnostic }));
            Ok(())
        };
        match self.problem.validate_within(&source, budget) {
            Ok(Validation::Valid { cost, .. }) => review.cost = Some(number::to_f64(&cost)),
            Ok(Validation::ValidPolicy(worth)) => {
                (review.cost, structure.worth) = (worth.worst_case.as_ref().map(number::to_f64), worth)
            }
            // The model has changed since.
            Ok(Validation::Invalid { diagnostic, .. }) => return fail(vec![*diagnostic]),
            Err(error) if error.status == Status::InputError => return fail(error.diagnostics),
            Err(error) => return Err(error),
        }
        if self.problem.is_uncertain() {
            let solution = PolicySolution::new(self.problem.read_policy(&source, budget)?, Worth::default());
            structure.picture = Some(self.problem.policy_picture(&solution.policy, budget)?.to_svg());
            let mut rows = solution.table();
            structure.table = rows.by_ref().take(MAX_ROWS + 1).collect();
            structure.is_cut = rows.next().is_some();
        } else if let Ok((steps, tree)) = planward_pddl::read_decomposition(&source, FileId::new(0), budget)?
        {
            let node = |(node, depth, _): (usize, usize, _)| {
                let task = node.checked_sub(steps.len()).map(|place| &tree.refinements[place]);
                TreeNode {
                    depth,
                    text: task.map_or_else(|| &steps[node], |task| &task.task).to_string(),
                    method: task.map(|task| task.method.clone()),
                    activity: self
                        .draft()
                        .activities
                        .get(node)
                        .filter(|_| task.is_none())
                        .map(|activity| activity.id),
                }
            };
            structure.tree = tree.preorder(steps.len()).take(MAX_ROWS).map(node).collect();
            structure.is_cut = steps.len() + tree.refinements.len() > MAX_ROWS;
        }
        (review.valid, review.structure) = (true, Some(structure));
        Ok(())
    }
}
