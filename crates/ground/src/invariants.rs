//! Guesses, from the action schemas, which atoms exclude each other.
//!
//! This is the refinement of Helmert (2009): start from one predicate, and whenever an action adds an atom of
//! the candidate without deleting one, try each predicate that it does delete. The result is only a guess:
//! `mutex` proves or rejects each ground group, which is simpler and finds more than a lifted proof.

use std::collections::VecDeque;

use planward_base::{Budget, Stop};
use planward_model::Term;
use rustc_hash::FxHashSet;

use crate::normal::{Normal, Pattern};

/// Bounds the guessing, which can be exponential. Real domains need a few hundred.
const MAX_CANDIDATES: usize = 4000;

/// A predicate, and the positions that hold the candidate's parameters. At most one position is left over.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Part {
    /// The predicate.
    pub predicate: usize,
    /// For each parameter of the candidate, its position.
    pub positions: Vec<usize>,
}

/// "For any objects for the parameters, at most one matching atom is true."
pub type Candidate = Vec<Part>;

/// An atom that a schema adds, and the atoms that it both needs and deletes whenever it does so.
struct Exchange<'a> {
    added: &'a Pattern,
    consumed: Vec<&'a Pattern>,
}

/// The candidates that no action seems to break. The initial state may.
pub fn candidates(normal: &Normal, budget: &mut Budget) -> Result<Vec<Candidate>, Stop> {
    let exchanges = exchanges(normal, budget)?;
    let mut queue = VecDeque::new();
    for (predicate, declaration) in
        normal.model.predicates.iter().enumerate().filter(|(_, predicate)| predicate.changes)
    {
        let arity = declaration.parameters.len();
        let without = |counted| {
            vec![Part { predicate, positions: (0..arity).filter(|&position| position != counted).collect() }]
        };
        queue.extend((0..=arity).map(without));
    }
    let mut seen: FxHashSet<Candidate> = queue.iter().cloned().collect();
    let mut balanced = Vec::new();
    while let Some(candidate) = queue.pop_front() {
        let key = |pattern: &Pattern| {
            let part = candidate.iter().find(|part| part.predicate == pattern.relation)?;
            Some(part.positions.iter().map(|&position| pattern.terms[position]).collect::<Vec<_>>())
        };
        let mut checked = 0;
        let mut threats =
            candidate.iter().flat_map(|part| &exchanges[part.predicate]).inspect(|_| checked += 1);
        let threat = threats
            .find(|exchange| exchange.consumed.iter().all(|consumed| key(consumed) != key(exchange.added)));
        budget.tick(100 + 30 * checked)?;
        let Some(threat) = threat else {
            balanced.push(candidate);
            continue;
        };
        let terms = key(threat.added).unwrap_or_default();
        for part in threat
            .consumed
            .iter()
            .filter(|consumed| key(consumed).is_none())
            .filter_map(|consumed| matching(consumed, &terms))
        {
            let refined = canonical([&candidate[..], &[part]].concat());
            if seen.len() < MAX_CANDIDATES && seen.insert(refined.clone()) {
                queue.push_back(refined);
            }
        }
    }
    Ok(balanced)
}

/// For each predicate, the ways in which actions add it without needing it.
fn exchanges<'a>(normal: &'a Normal, budget: &mut Budget) -> Result<Vec<Vec<Exchange<'a>>>, Stop> {
    let mut exchanges: Vec<Vec<Exchange>> = normal.model.predicates.iter().map(|_| Vec::new()).collect();
    for schema in normal.actions() {
        let stages = schema.stages();
        let blocks = stages
            .clone()
            .flat_map(|stage| &stage.blocks)
            .map(|block| (&block.when.atoms[..], &block.adds, &block.deletes[..]));
        for (condition, adds, deletes) in
            stages.clone().map(|stage| (&[][..], &stage.adds, &[][..])).chain(blocks)
        {
            let needed: FxHashSet<_> =
                stages.clone().flat_map(|stage| &stage.condition.atoms).chain(condition).collect();
            let deleted = stages.clone().flat_map(|stage| &stage.deletes).chain(deletes);
            let consumed: Vec<_> = deleted.filter(|atom| needed.contains(atom)).collect();
            for added in adds.iter().filter(|atom| !needed.contains(atom)) {
                budget.tick(50 + consumed.len())?;
                exchanges[added.relation].push(Exchange { added, consumed: consumed.clone() });
            }
        }
    }
    Ok(exchanges)
}

/// The part under which `pattern` has `terms` as the parameters.
fn matching(pattern: &Pattern, terms: &[Term]) -> Option<Part> {
    let mut positions = Vec::new();
    for term in terms {
        positions.push(
            (0..pattern.terms.len())
                .find(|position| pattern.terms[*position] == *term && !positions.contains(position))?,
        );
    }
    (pattern.terms.len() <= terms.len() + 1).then_some(Part { predicate: pattern.relation, positions })
}

/// Sorts the parts, and the parameters by their positions in the first part.
fn canonical(mut candidate: Candidate) -> Candidate {
    candidate.sort();
    let mut order: Vec<_> = (0..candidate[0].positions.len()).collect();
    order.sort_by_key(|&parameter| candidate[0].positions[parameter]);
    for part in &mut candidate {
        part.positions = order.iter().map(|&parameter| part.positions[parameter]).collect();
    }
    candidate
}
