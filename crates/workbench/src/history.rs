//! Undo and redo. Each entry holds only what an edit has changed.

use planward_engine::Error;
use serde::{Deserialize, Serialize};

use crate::{Activity, Draft, Wish, usage};

/// The oldest edits are forgotten beyond these: their number, and the activities that they hold.
const MAX_EDITS: usize = 500;
const MAX_ACTIVITIES: usize = 100_000;

/// Turns one draft into another.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Patch {
    label: String,
    /// These places of the activities get those below.
    places: std::ops::Range<usize>,
    activities: Vec<Activity>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    decisions: Option<(Vec<String>, Vec<Wish>)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    solution: Option<(Option<String>,)>,
}

impl Patch {
    fn between(from: &Draft, to: Draft, label: String) -> Self {
        let (old, mut new) = (&from.activities, to.activities);
        let first = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        let same = old[first..]
            .iter()
            .rev()
            .zip(new[first..].iter().rev())
            .take_while(|(old, new)| old == new)
            .count();
        Self {
            label,
            places: first..old.len() - same,
            activities: new.drain(first..new.len() - same).collect(),
            decisions: (from.forbidden != to.forbidden || from.wishes != to.wishes)
                .then_some((to.forbidden, to.wishes)),
            solution: (from.solution != to.solution).then_some((to.solution,)),
        }
    }

    /// Applies it, and gives the one that takes that back.
    fn apply(mut self, draft: &mut Draft) -> Self {
        let places = self.places.start..self.places.start + self.activities.len();
        let activities = draft.activities.splice(self.places, self.activities).collect();
        if let Some((forbidden, wishes)) = &mut self.decisions {
            std::mem::swap(forbidden, &mut draft.forbidden);
            std::mem::swap(wishes, &mut draft.wishes);
        }
        self.solution.iter_mut().for_each(|(solution,)| std::mem::swap(solution, &mut draft.solution));
        Self { places, activities, ..self }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    undo: Vec<Patch>,
    redo: Vec<Patch>,
}

impl History {
    /// Replaces the draft, unless that changes nothing.
    pub fn change(&mut self, draft: &mut Draft, new: Draft, label: String) {
        if *draft == new {
            return;
        }
        self.undo.push(Patch::between(draft, new, label).apply(draft));
        self.redo.clear();
        let mut held = 0;
        let fits = |patch: &&Patch| {
            held += patch.activities.len()
                + patch.solution.iter().flat_map(|file| &file.0).map(|file| file.len() / 50).sum::<usize>();
            held <= MAX_ACTIVITIES
        };
        let kept = self.undo.iter().rev().take_while(fits).count().clamp(1, MAX_EDITS);
        self.undo.drain(..self.undo.len() - kept);
    }

    pub fn undo(&mut self, draft: &mut Draft) -> Result<(), Error> {
        self.redo.push(self.undo.pop().ok_or_else(|| usage("there is nothing to undo"))?.apply(draft));
        Ok(())
    }

    pub fn redo(&mut self, draft: &mut Draft) -> Result<(), Error> {
        self.undo.push(self.redo.pop().ok_or_else(|| usage("there is nothing to redo"))?.apply(draft));
        Ok(())
    }

    /// The names of the edits that undo and redo would go back on.
    pub fn labels(&self) -> [Option<String>; 2] {
        [&self.undo, &self.redo].map(|patches| patches.last().map(|patch| patch.label.clone()))
    }

    /// The drafts before this one, the latest first.
    pub fn earlier(&self, draft: &Draft) -> impl Iterator<Item = Draft> {
        self.undo.iter().rev().scan(draft.clone(), |draft, patch| {
            patch.clone().apply(draft);
            Some(draft.clone())
        })
    }

    /// Refuses one from outside whose entries do not fit the draft.
    pub fn check(&self, draft: &Draft) -> Result<(), Error> {
        for patches in [&self.undo, &self.redo] {
            let mut count = draft.activities.len();
            for Patch { places, activities, .. } in patches.iter().rev() {
                if places.start > places.end || places.end > count {
                    return Err(usage("the history of the saved workbench does not fit its plan"));
                }
                count = count - places.len() + activities.len();
                activities.iter().try_for_each(Activity::check)?;
            }
        }
        Ok(())
    }
}
