//! The chain of missing facts behind a goal that is out of reach even if no effect is ever undone.
//!
//! Every way to such a goal fails. The one that is shown is the way that opens if a likely fact is assumed.

use planward_base::{Budget, Stop};
use planward_ground::Reachable;
use planward_ground::normal::{Equality, Normal, Pattern, Schema};
use planward_model::{
    Condition, Diagnostic, GroundAction, GroundAtom, Model, ObjectId, PredicateId, Span, Term,
};
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::{Inquiry, written};
use crate::text::list;

/// The most links of a chain that get a source line.
const SHOWN: usize = 8;

/// A step that would give the fact before it, and a fact that it needs and never has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Lack {
    /// The action with its objects, or a rule.
    pub step: String,
    /// The atom that is never true.
    pub needs: String,
}

/// A goal that is never true, and one way to it that fails.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Chain {
    /// The goal.
    pub goal: String,
    /// From the goal back to the first fact that is missing.
    pub chain: Vec<Lack>,
    /// The actions that add that fact, or the goal if the chain is empty. None of them can do so.
    pub added_by: Vec<String>,
}

struct Link {
    schema: usize,
    arguments: Vec<ObjectId>,
    needs: GroundAtom,
}

pub fn instantiate(pattern: &Pattern, binding: &[ObjectId]) -> GroundAtom {
    GroundAtom {
        predicate: PredicateId::new(pattern.relation),
        arguments: pattern.resolve(binding).collect(),
    }
}

/// What a schema adds, each with the atoms that it needs for that, and the equalities of its effect's condition.
fn additions<'a>(schema: &'a Schema) -> Vec<(&'a Pattern, Vec<&'a Pattern>, &'a [Equality])> {
    let (mut found, mut needs) = (Vec::new(), Vec::new());
    for stage in schema.stages() {
        needs.extend(&stage.condition.atoms);
        found.extend(stage.adds.iter().map(|add| (add, needs.clone(), &[][..])));
        for block in &stage.blocks {
            found.extend(block.adds.iter().map(|add| {
                (add, needs.iter().copied().chain(&block.when.atoms).collect(), &block.when.equalities[..])
            }));
        }
    }
    found
}

impl Inquiry<'_> {
    /// The schemas with an effect that might be `atom`.
    fn adders(&self, atom: &GroundAtom) -> Vec<usize> {
        let adds = |schema: &Schema| {
            let mut binding = vec![ObjectId::default(); schema.types.len()];
            let mut patterns =
                additions(schema).into_iter().filter(|(add, ..)| add.relation == atom.predicate.index());
            patterns.any(|(add, ..)| add.unify(&atom.arguments, &schema.types, self.model, &mut binding))
        };
        (0..self.normal.schemas.len()).filter(|&schema| adds(&self.normal.schemas[schema])).collect()
    }

    /// The way by which `atom` comes about in `wider`, if that needs an atom that is not in `reachable`.
    fn link(
        &self,
        atom: &GroundAtom,
        [reachable, wider]: [&Reachable; 2],
        budget: &mut Budget,
    ) -> Result<Option<Link>, Stop> {
        let (rank, mut best) = (wider.rank(atom), None::<(usize, Link)>);
        for place in self.adders(atom) {
            let schema = &self.normal.schemas[place];
            for (add, needs, equalities) in
                additions(schema).into_iter().filter(|(add, ..)| add.relation == atom.predicate.index())
            {
                budget.tick(8 * wider.instances(place).len())?;
                let mut binding = vec![ObjectId::default(); schema.types.len()];
                for arguments in wider.instances(place) {
                    binding[..arguments.len()].copy_from_slice(arguments);
                    if !add.unify(&atom.arguments, &schema.types, self.model, &mut binding)
                        || !binding.starts_with(arguments)
                    {
                        continue;
                    }
                    let has_object = |term: &Term| {
                        term.variable()
                            .is_none_or(|own| own.index() < arguments.len() || add.terms.contains(term))
                    };
                    let fails = |(left, right, value): &Equality| {
                        has_object(left)
                            && has_object(right)
                            && (left.resolve(&binding) == right.resolve(&binding)) != *value
                    };
                    if equalities.iter().any(fails) {
                        continue;
                    }
                    let is_bound = |need: &&&Pattern| need.terms.iter().all(has_object);
                    let missing: Vec<_> = needs
                        .iter()
                        .filter(is_bound)
                        .map(|need| instantiate(need, &binding))
                        .filter(|need| reachable.rank(need).is_none())
                        .collect();
                    let is_earlier =
                        missing.iter().all(|need| wider.rank(need).is_some_and(|own| Some(own) < rank));
                    if is_earlier && best.as_ref().is_none_or(|best| missing.len() < best.0) {
                        let (count, last) =
                            (missing.len(), missing.into_iter().max_by_key(|need| wider.rank(need)));
                        best = last
                            .map(|needs| {
                                (count, Link { schema: place, arguments: arguments.to_vec(), needs })
                            })
                            .or(best);
                    }
                }
            }
        }
        Ok(best.map(|best| best.1))
    }

    /// The name of a schema, an instance of it, and where it needs an atom of `predicate`.
    fn introduce(&self, schema: usize, arguments: &[ObjectId], needs: &GroundAtom) -> (String, String, Span) {
        let model = self.model;
        let (name, step, variables, conditions, span): (_, _, _, Vec<&Condition>, _) =
            match model.actions.get(schema) {
                Some(action) => {
                    let step = GroundAction {
                        action: planward_model::ActionId::new(schema),
                        arguments: arguments.into(),
                    };
                    (
                        format!("`{}`", action.name),
                        model.write_step(&step).to_string(),
                        &action.variables,
                        action.conditions().collect(),
                        action.span,
                    )
                }
                None => {
                    let Some(rule) = model.rules.get(schema - model.actions.len()) else {
                        return ("a timed literal".to_owned(), String::new(), Span::default());
                    };
                    let name = format!("a rule for `{}`", model.predicates[rule.predicate].name);
                    (name.clone(), name, &rule.variables, vec![&rule.body], rule.span)
                }
            };
        let mut binding = arguments.to_vec();
        binding.resize(variables.len(), ObjectId::default());
        let mut atoms = conditions
            .into_iter()
            .flat_map(Condition::conjuncts)
            .filter_map(|part| if let Condition::Atom(atom) = part { Some(atom) } else { None });
        (name, step, atoms.find(|atom| atom.resolve(&binding) == *needs).map_or(span, |atom| atom.span))
    }

    pub(super) fn trace_chains(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let Some(reachable) = self.reachable else { return Ok(()) };
        let mut chains: Vec<(usize, GroundAtom, Option<Vec<Link>>)> = self
            .goals
            .atoms()
            .filter(|(_, atom)| reachable.rank(atom).is_none())
            .map(|(goal, atom)| (goal, atom, None))
            .collect();
        let search = |chains: &mut Vec<(usize, GroundAtom, Option<Vec<Link>>)>, budget: &mut Budget| {
            let batches = self.batches(budget)?;
            let likely = batches
                .iter()
                .filter(|batch| batch.value && batch.likelihood < super::candidates::Likelihood::Result);
            let singly = |is_likely| {
                batches
                    .iter()
                    .filter(move |batch| {
                        batch.value && (batch.likelihood < super::candidates::Likelihood::Result) == is_likely
                    })
                    .map(|batch| vec![batch])
            };
            for assumed in singly(true).chain([likely.collect()]).chain(singly(false)) {
                if chains.iter().all(|chain| chain.2.is_some() || self.adders(&chain.1).is_empty()) {
                    break;
                }
                let assumed: FxHashSet<_> = assumed
                    .iter()
                    .flat_map(|batch| &batch.atoms)
                    .filter(|atom| reachable.rank(atom).is_none())
                    .collect();
                if assumed.is_empty() {
                    continue;
                }
                let mut model: Model = self.model.clone();
                model.init.extend(assumed.iter().copied().cloned());
                budget.tick(30 * model.init.len())?;
                let wider = budget.within(self.ticks(super::SEARCH), |budget| {
                    Reachable::new(&Normal::new(&model, budget)?, usize::MAX, budget)
                })?;
                let Some(wider) = wider.flatten() else { continue };
                for (_, goal, chain) in
                    chains.iter_mut().filter(|chain| chain.2.is_none() && wider.rank(&chain.1).is_some())
                {
                    let mut links: Vec<Link> = Vec::new();
                    while let Some(atom) = Some(links.last().map_or(&*goal, |link| &link.needs))
                        .filter(|atom| !assumed.contains(atom))
                        && let Some(link) = self.link(atom, [reachable, &wider], budget)?
                    {
                        links.push(link);
                    }
                    *chain = Some(links);
                }
            }
            Ok(())
        };
        let result = if chains.is_empty() { Ok(()) } else { search(&mut chains, budget) };
        let chains: Vec<_> =
            chains.into_iter().map(|(goal, atom, links)| (goal, atom, links.unwrap_or_default())).collect();
        self.tell_chains(&chains);
        result
    }

    /// One note for each missing fact, or for each predicate whose facts are missing alike.
    fn tell_chains(&mut self, chains: &[(usize, GroundAtom, Vec<Link>)]) {
        let (model, mut told) = (self.model, Vec::new());
        let root = |(_, goal, links): &(usize, GroundAtom, Vec<Link>)| {
            links.last().map_or(goal, |link| &link.needs).clone()
        };
        for entry @ (goal, _, links) in chains {
            let (missing, show) = (root(entry), |atom| model.show_atom(atom).to_ascii_lowercase());
            let adders: Vec<_> = self
                .adders(&missing)
                .into_iter()
                .map(|schema| self.introduce(schema, &[], &missing).0)
                .collect();
            let steps: Vec<_> =
                links.iter().map(|link| self.introduce(link.schema, &link.arguments, &link.needs)).collect();
            self.explanation.unreachable.push(Chain {
                goal: self.goals.text(*goal).to_owned(),
                chain: links
                    .iter()
                    .zip(&steps)
                    .map(|(link, step)| Lack { step: step.1.clone(), needs: show(&link.needs) })
                    .collect(),
                added_by: adders.iter().map(|name| name.trim_matches('`').to_owned()).collect(),
            });
            let is_alike = |other: &(usize, GroundAtom, Vec<Link>)| {
                root(other) == missing
                    || links.is_empty()
                        && other.2.is_empty()
                        && other.1.predicate == missing.predicate
                        && self.adders(&other.1) == self.adders(&missing)
            };
            if told.contains(goal)
                || told.len() >= chains.len()
                || self.explanation.diagnostics.len() >= SHOWN
            {
                continue;
            }
            let alike: Vec<_> = chains.iter().filter(|other| is_alike(other)).map(|other| other.0).collect();
            let cause = match &adders[..] {
                [] => "which nothing makes true".to_owned(),
                [adder] => format!("which is false at the start and which only {adder} adds"),
                _ => format!("which is false at the start and which only {} add", list(&adders)),
            };
            let subject = format!(
                "{} {}",
                if alike.len() == 1 { "the goal" } else { "the goals" },
                list(alike.iter().map(|&goal| self.goals.text(goal)))
            );
            let message = match steps.last() {
                Some((name, ..)) => {
                    format!("{subject} cannot be reached: {name} needs {}, {cause}", show(&missing))
                }
                None => {
                    format!("{subject} cannot be reached: there is no way to {}, {cause}", show(&missing))
                }
            };
            let help = (!adders.is_empty())
                .then(|| format!("{} can never be applied so as to add {}", list(&adders), show(&missing)));
            let mut note = Diagnostic::note("unreachable-goal", self.goals.span(*goal), message).help(help);
            let mut wanted = self.goals.text(*goal).to_owned();
            for (place, (link, (_, step, span))) in links.iter().zip(&steps).enumerate() {
                let label = format!("{step} could give {wanted}, but {} is never true", show(&link.needs));
                note.related.extend(
                    written(*span)
                        .filter(|_| place < SHOWN / 2 || place + SHOWN / 2 >= links.len())
                        .map(|span| (span, label)),
                );
                wanted = show(&link.needs);
            }
            told.extend(alike);
            self.say(note);
        }
    }
}
