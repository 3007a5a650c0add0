//! The number of landmarks that are still to be achieved (Richter, Helmert and Westphal, 2008).
//!
//! It depends on the path: each state remembers which landmarks were true on the way to it. One that was counts
//! again if it is a goal, if a later one needs it, or if it came before one that will destroy it. Not admissible.

use planward_base::{Budget, Stop, bits};
use planward_ground::Forward;
use planward_search::{Advice, Cost, Heuristic, Visit};

use crate::Landmarks;
use crate::relaxation::NONE;

/// The landmark count heuristic.
pub struct LandmarkCount<'a> {
    landmarks: &'a Landmarks,
    /// For each state, the landmarks reached.
    past: Vec<u64>,
    reached: Vec<u64>,
    holding: Vec<u64>,
}

impl<'a> LandmarkCount<'a> {
    /// Counts `landmarks`.
    pub fn new(landmarks: &'a Landmarks) -> Self {
        let words = bits::words_for(landmarks.facts.len());
        Self { landmarks, past: Vec::new(), reached: vec![0; words], holding: vec![0; words] }
    }
}

impl Heuristic<Forward<'_>> for LandmarkCount<'_> {
    fn evaluate(
        &mut self,
        space: &mut Forward,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        let Self { landmarks, past, reached, holding } = self;
        let words = reached.len();
        for (word, facts) in holding.iter_mut().zip(landmarks.facts.chunks(64)) {
            *word = facts
                .iter()
                .rev()
                .fold(0, |word, &fact| word << 1 | u64::from(space.packing.holds(visit.state, fact)));
        }
        reached.copy_from_slice(holding);
        if let Some(parent) = visit.parent {
            reached
                .iter_mut()
                .zip(&past[parent.index() * words..])
                .for_each(|(word, earlier)| *word |= earlier);
        }
        for landmark in visit
            .steps
            .iter()
            .flat_map(|&step| &space.task.effects[step])
            .map(|&fact| landmarks.index_of[fact])
        {
            if landmark != NONE {
                bits::insert(reached, landmark as usize);
            }
        }
        past.resize(past.len().max((visit.id.index() + 1) * words), 0);
        past[visit.id.index() * words..][..words].copy_from_slice(reached);

        let is_missing = |&landmark: &u32| !bits::contains(reached, landmark as usize);
        let mut count = landmarks.facts.len();
        for landmark in bits::ones(reached) {
            let is_lost = !bits::contains(holding, landmark)
                && (landmarks.is_goal[landmark] || landmarks.enables[landmark].iter().any(is_missing));
            count -= usize::from(!is_lost && !landmarks.awaits[landmark].iter().any(is_missing));
        }
        budget.tick(10 + 3 * landmarks.facts.len() + landmarks.awaits.items().len() / 4)?;
        Ok(Some(count as Cost))
    }
}
