//! Effects that seem to be missing: a delete that would keep a thing in one place, and an add that would restore
//! what another action uses up.

use planward_base::{Budget, Stop};
use planward_ground::invariants::{Candidate, candidates};
use planward_ground::normal::{Normal, Pattern, Schema};
use planward_model::{Action, Diagnostic, Effect, Model, Span, Term};

use super::groups::taken;
use crate::Problem;
use crate::text::list;

/// What a schema needs, adds and deletes, whenever in its course. Conditional effects count.
struct Outline<'a> {
    needs: Vec<&'a Pattern>,
    adds: Vec<&'a Pattern>,
    deletes: Vec<&'a Pattern>,
}

impl<'a> Outline<'a> {
    fn new(schema: &'a Schema) -> Self {
        let blocks = || schema.stages().flat_map(|stage| &stage.blocks);
        Self {
            needs: schema.stages().flat_map(|stage| &stage.condition.atoms).collect(),
            adds: schema
                .stages()
                .flat_map(|stage| &stage.adds)
                .chain(blocks().flat_map(|block| &block.adds))
                .collect(),
            deletes: schema
                .stages()
                .flat_map(|stage| &stage.deletes)
                .chain(blocks().flat_map(|block| &block.deletes))
                .collect(),
        }
    }

    fn consumed(&self) -> impl Iterator<Item = &'a Pattern> {
        self.needs.iter().copied().filter(|need| self.deletes.contains(need) && !self.adds.contains(need))
    }

    fn produced(&self) -> impl Iterator<Item = &'a Pattern> {
        self.adds.iter().copied().filter(|add| !self.needs.contains(add))
    }

    fn consumes(&self, relation: usize) -> bool {
        self.consumed().any(|own| own.relation == relation)
    }

    /// Whether it adds two atoms to one group, which guessing the candidates does not look for.
    fn adds_two(&self, candidate: &Candidate) -> bool {
        let key = |add: &Pattern| {
            let part = candidate.iter().find(|part| part.predicate == add.relation)?;
            Some(part.positions.iter().map(|&position| add.terms[position]).collect::<Vec<_>>())
        };
        self.produced().any(|one| {
            key(one).is_some() && self.produced().any(|other| one != other && key(one) == key(other))
        })
    }

    fn produces(&self, relation: usize) -> bool {
        self.produced().any(|own| own.relation == relation)
    }
}

fn show(model: &Model, action: &Action, pattern: &Pattern) -> String {
    let name = |term: &Term| match *term {
        Term::Variable(variable) => &action.variables[variable].name,
        Term::Object(object) => &model.objects[object].name,
    };
    pattern
        .terms
        .iter()
        .fold(format!("({}", model.predicates[pattern.relation].name), |text, term| text + " " + name(term))
        + ")"
}

/// Where `action` adds or deletes an atom of a relation.
fn effect_span(action: &Action, relation: usize, is_add: bool) -> Span {
    let mut span = None;
    for effect in action.effects() {
        effect.each_leaf(&mut |leaf| match (leaf, is_add) {
            (Effect::Add(atom), true) | (Effect::Delete(atom), false)
                if atom.predicate.index() == relation =>
            {
                span = span.or(Some(atom.span))
            }
            _ => {}
        });
    }
    span.unwrap_or(action.span)
}

/// "`at` has one loc per robot", or "at most one of `at` and `in` holds per parcel".
fn describe(model: &Model, candidate: &Candidate) -> String {
    let (first, predicate) = (&candidate[0], &model.predicates[candidate[0].predicate]);
    let kind = |position: usize| model.types[predicate.parameters[position].kind].name.as_str();
    let per = if first.positions.is_empty() {
        String::new()
    } else {
        format!(" per {}", list(first.positions.iter().map(|&position| kind(position))))
    };
    match (0..predicate.parameters.len()).find(|position| !first.positions.contains(position)) {
        Some(counted) if candidate.len() == 1 => {
            format!("`{}` has one {}{per}", predicate.name, kind(counted))
        }
        _ => format!(
            "there is one fact of {}{per}",
            list(candidate.iter().map(|part| format!("`{}`", model.predicates[part.predicate].name)))
        ),
    }
}

/// An action needs one atom and adds another, and if it deleted the first, all actions would keep the two exclusive.
pub fn missing(
    problem: &Problem,
    normal: &Normal,
    found: &mut Vec<Diagnostic>,
    budget: &mut Budget,
) -> Result<(), Stop> {
    let (model, outlines): (_, Vec<_>) =
        (&problem.model, normal.actions().iter().map(Outline::new).collect());
    let (mut known, mut repaired) = (None, Normal::new(model, budget)?);
    for (place, (action, own)) in model.actions.iter().zip(&outlines).enumerate() {
        for &need in own
            .needs
            .iter()
            .filter(|need| own.deletes.iter().all(|deleted| deleted.relation != need.relation))
        {
            budget.tick(10 * outlines.len())?;
            // Either it moves something, or another action does the reverse.
            let is_exchange = |add: &&Pattern| {
                add.relation == need.relation
                    || outlines
                        .iter()
                        .any(|other| other.consumes(add.relation) && other.produces(need.relation))
            };
            let added: Vec<_> =
                own.produced().filter(is_exchange).filter(|_| !own.adds.contains(&need)).collect();
            if added.is_empty() {
                continue;
            }
            let known = match &mut known {
                Some(known) => known,
                empty => empty.insert(candidates(normal, budget)?),
            };
            repaired.schemas[place].deletes.push(need.clone());

            let new = candidates(&repaired, budget)?;
            repaired.schemas[place].deletes.pop();
            let covers = |candidate: &Candidate, pattern: &Pattern| {
                candidate.iter().any(|part| part.predicate == pattern.relation)
            };
            let is_shown = |candidate: &&Candidate| {
                let is_kept_elsewhere =
                    candidate.iter().any(|part| outlines.iter().any(|other| other.consumes(part.predicate)));
                let starts_so = taken(model, candidate).is_some_and(|keys| {
                    !keys.is_empty() || is_kept_elsewhere && model.problem_name.is_empty()
                });
                outlines.iter().all(|other| !other.adds_two(candidate))
                    && !known.contains(candidate)
                    && covers(candidate, need)
                    && added.iter().any(|add| covers(candidate, add))
                    && starts_so
            };
            if let Some(candidate) = new.iter().filter(is_shown).min_by_key(|candidate| candidate.len())
                && let Some(add) = added.iter().find(|add| covers(candidate, add))
            {
                let is_alone = outlines.iter().enumerate().all(|(other, outline)| {
                    other == place || candidate.iter().all(|part| !outline.produces(part.predicate))
                });
                let pattern = if is_alone {
                    "at the start, and `{}` adds a second"
                } else {
                    "in every action except `{}`"
                }
                .replace("{}", &action.name);
                let message =
                    format!("{} {pattern}: a delete is probably missing", describe(model, candidate));
                let help = format!(
                    "`{}` adds {} and keeps {}; is `(not {2})` missing from its effect?",
                    action.name,
                    show(model, action, add),
                    show(model, action, need)
                );
                found.push(
                    Diagnostic::warning("missing-delete", effect_span(action, add.relation, true), message)
                        .help(help),
                );
            }
        }
    }
    Ok(())
}

/// An action uses up an atom that nothing adds, and another undoes the rest of what it did.
pub fn unrestored(
    problem: &Problem,
    normal: &Normal,
    found: &mut Vec<Diagnostic>,
    budget: &mut Budget,
) -> Result<(), Stop> {
    let (model, outlines): (_, Vec<_>) = (&problem.model, normal.schemas.iter().map(Outline::new).collect());
    let mut is_passed = vec![false; model.predicates.len()];
    outlines.iter().flat_map(|outline| &outline.adds).for_each(|add| is_passed[add.relation] = true);
    for (action, own) in model.actions.iter().zip(&outlines) {
        for used in own.consumed() {
            budget.tick(20 * outlines.len())?;
            // Another action takes back what this one gets for the atom, as `drop` does with `(holding ?r ?i)` for `(free ?r)`.
            let undoes = |other: &Outline| {
                let gained = own.produced().filter(|gain| {
                    used.terms.iter().all(|term| gain.terms.contains(term)) && other.consumes(gain.relation)
                });
                let restores = own.consumed().any(|rest| {
                    rest != used && !own.produces(rest.relation) && other.produces(rest.relation)
                });
                let restores_all = own.consumed().all(|rest| rest == used || other.produces(rest.relation));
                gained.into_iter().any(|gain| {
                    restores && (gain.terms.len() > used.terms.len() || restores_all)
                        || other.adds.is_empty() && own.consumed().count() > 1
                })
            };
            let Some((other, _)) = model
                .actions
                .iter()
                .zip(&outlines)
                .find(|(_, other)| !is_passed[used.relation] && undoes(other))
            else {
                continue;
            };
            is_passed[used.relation] = true;
            let message =
                format!("`{}` uses up {} and nothing restores it", action.name, show(model, action, used));
            let help =
                format!("should `{}` add `{}` again?", other.name, model.predicates[used.relation].name);
            found.push(
                Diagnostic::warning("never-restored", effect_span(action, used.relation, false), message)
                    .related(other.span, "this undoes another part of it")
                    .help(help),
            );
        }
    }
    Ok(())
}
