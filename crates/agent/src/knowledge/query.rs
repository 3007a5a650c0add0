//! Questions with variables.

use std::collections::BTreeMap;

use planward_engine::{Budget, Error};
use planward_model::{Action, Feature, Model};
use planward_validate::Interpreter;

use super::KnowledgeBase;

impl KnowledgeBase {
    /// The objects for the free variables of a PDDL condition under which it is known to hold, sorted. Derived
    /// predicates follow their rules. A condition without variables has one empty answer, or none.
    pub fn query(
        &mut self,
        condition: &str,
        budget: &mut Budget,
    ) -> Result<Vec<BTreeMap<String, String>>, Error> {
        self.read(|own| {
            let (query, arity, features) = own.formula("query", condition, true)?;
            let mut states = own.possible_states();
            // The grounder's joins find the candidates, among the atoms of any possible state.
            let mut union = own.state.clone();
            union.atoms.extend(own.worlds.iter().flat_map(|world| world.1.iter().cloned()));
            let question = Action {
                variables: query.variables.clone(),
                arity,
                precondition: query.condition.clone(),
                ..Action::default()
            };
            let mut model = Model {
                actions: vec![question],
                metric: None,
                events: Vec::new(),
                features,
                ..own.model_at(&union)
            };
            model.predicates.iter_mut().for_each(|predicate| predicate.changes = false);
            own.worlds
                .iter()
                .flat_map(|world| &world.1)
                .for_each(|atom| model.predicates[atom.predicate].changes = true);
            model.functions.iter_mut().for_each(|function| function.changes = false);
            own.world
                .features
                .iter()
                .filter(|(feature, _)| *feature <= Feature::NumericFluents)
                .for_each(|(feature, span)| model.features.note(feature, span));
            let (candidates, interpreter) =
                (own.problem.with_model(model).possible_actions(budget)?, Interpreter::new(&own.world));
            let mut answers = Vec::new();
            'candidates: for candidate in candidates {
                for (_, state) in &mut states {
                    if interpreter
                        .reads(state, &query.condition, (&query.variables, &candidate.arguments), budget)?
                        .is_none()
                    {
                        continue 'candidates;
                    }
                }
                let pairs = query.variables.iter().zip(&candidate.arguments);
                answers.push(
                    pairs
                        .map(|(variable, &object)| {
                            (
                                variable.name[1..].to_owned(),
                                own.world.objects[object].name.to_ascii_lowercase(),
                            )
                        })
                        .collect(),
                );
            }
            answers.sort_unstable();
            Ok(answers)
        })
    }
}
