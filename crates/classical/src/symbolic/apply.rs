//! The operations that can blow up, written against the library's node table and cache so that they count ticks
//! and can be stopped midway. What a stopped one has finished stays in the cache for its next try.
//!
//! The image renames next-state bits as it goes, which saves a pass over its result (van Dijk and van de Pol, 2017).

use oxidd::{BooleanFunction, Function, HasLevel, LevelNo, Manager, Node};
use oxidd_core::util::{EdgeDropGuard, Ref};
use oxidd_core::{ApplyCache, DiagramRules, HasApplyCache};
use oxidd_rules_bdd::complement_edge::{BCDDOp, BCDDTerminal, EdgeTag};
use planward_base::{Budget, Stop};

use super::encoding::{Bdd, fits};

/// A step that misses the cache takes about this long: it waits for memory several times.
const TICKS_PER_STEP: usize = 100;

/// The bits that a relation changes.
pub struct Changed {
    /// Tells this set apart in the cache.
    pub id: u32,
    /// For each bit up to the last changed one, whether it changes.
    pub bits: Vec<bool>,
}

pub fn and(left: &Bdd, right: &Bdd, budget: &mut Budget) -> Result<Bdd, Stop> {
    left.with_manager_shared(|manager, left| {
        Ok(Bdd::from_edge(manager, Apply { manager, budget }.and(left, right.as_edge(manager))?.into_edge()))
    })
}

pub fn or(left: &Bdd, right: &Bdd, budget: &mut Budget) -> Result<Bdd, Stop> {
    fits(minus(&fits(left.not())?, right, budget)?.not())
}

pub fn minus(left: &Bdd, right: &Bdd, budget: &mut Budget) -> Result<Bdd, Stop> {
    and(left, &fits(right.not())?, budget)
}

/// The states that `pairs` leads to from `states`, or those that it leads from.
pub fn image(
    states: &Bdd,
    pairs: &Bdd,
    changed: &Changed,
    forward: bool,
    budget: &mut Budget,
) -> Result<Bdd, Stop> {
    states.with_manager_shared(|manager, states| {
        Ok(Bdd::from_edge(
            manager,
            Apply { manager, budget }.image(states, pairs.as_edge(manager), changed, forward)?.into_edge(),
        ))
    })
}

struct Apply<'a, 'b, M> {
    manager: &'a M,
    budget: &'b mut Budget,
}

type Made<'a, M> = Result<EdgeDropGuard<'a, M>, Stop>;

impl<'a, M> Apply<'a, '_, M>
where
    M: Manager<EdgeTag = EdgeTag, Terminal = BCDDTerminal> + HasApplyCache<M, BCDDOp>,
    M::InnerNode: HasLevel,
{
    #[inline]
    fn keep(&self, edge: Ref<'_, M::Edge>) -> Made<'a, M> {
        Ok(EdgeDropGuard::new(self.manager, self.manager.clone_edge(edge)))
    }

    /// The level of a function's first bit, or the highest number if it is constant.
    #[inline]
    fn level(&self, edge: Ref<'_, M::Edge>) -> LevelNo {
        self.manager.get_node(edge).level()
    }

    /// The function with the bit at `level`, which is not below its first, set to one and to zero.
    #[inline]
    fn cofactors<'c>(&self, edge: Ref<'c, M::Edge>, level: LevelNo) -> [Ref<'c, M::Edge>; 2]
    where
        'a: 'c,
    {
        match self.manager.get_node(edge) {
            Node::Inner(node) if node.level() == level => {
                [0, 1].map(|side| M::Rules::cofactor(edge.tag(), node, side))
            }
            _ => [edge; 2],
        }
    }

    #[inline]
    fn node(&self, level: LevelNo, one: EdgeDropGuard<'a, M>, zero: EdgeDropGuard<'a, M>) -> Made<'a, M> {
        let node = M::Rules::reduce(self.manager, level, [one.into_edge(), zero.into_edge()])
            .then_insert(self.manager, level);
        fits(node).map(|edge| EdgeDropGuard::new(self.manager, edge))
    }

    fn and(&mut self, left: Ref<'_, M::Edge>, right: Ref<'_, M::Edge>) -> Made<'a, M> {
        let (manager, (left, right)) =
            (self.manager, if left < right { (left, right) } else { (right, left) });
        let levels = [self.level(left), self.level(right)];
        for (level, constant, other) in [(levels[0], left, right), (levels[1], right, left)] {
            if level == LevelNo::MAX {
                return self.keep(if constant.tag() == EdgeTag::None { other } else { constant });
            }
        }
        if left == right {
            return self.keep(left);
        } else if left == right.with_tag(!right.tag()) {
            return fits(manager.get_terminal(BCDDTerminal))
                .map(|truth| EdgeDropGuard::new(manager, truth.with_tag(EdgeTag::Complemented)));
        } else if let Some(known) = manager.apply_cache().get(manager, BCDDOp::And, &[left, right]) {
            return Ok(EdgeDropGuard::new(manager, known));
        }
        self.budget.tick(TICKS_PER_STEP)?;
        let level = levels[0].min(levels[1]);
        let (lefts, rights) = (self.cofactors(left, level), self.cofactors(right, level));
        let (one, zero) = (self.and(lefts[0], rights[0])?, self.and(lefts[1], rights[1])?);
        let result = self.node(level, one, zero)?;
        manager.apply_cache().add(manager, BCDDOp::And, &[left, right], result.borrowed());
        Ok(result)
    }

    fn or(&mut self, left: &EdgeDropGuard<'a, M>, right: &EdgeDropGuard<'a, M>) -> Made<'a, M> {
        let [left, right] = [left.borrowed(), right.borrowed()].map(|edge| edge.with_tag(!edge.tag()));
        let neither = self.and(left, right)?.into_edge();
        let tag = !neither.tag();
        Ok(EdgeDropGuard::new(self.manager, neither.with_tag(tag)))
    }

    fn image(
        &mut self,
        states: Ref<'_, M::Edge>,
        pairs: Ref<'_, M::Edge>,
        changed: &Changed,
        forward: bool,
    ) -> Made<'a, M> {
        let (manager, levels) = (self.manager, [self.level(states), self.level(pairs)]);
        if let Some((empty, _)) = [states, pairs]
            .into_iter()
            .zip(levels)
            .find(|(edge, level)| *level == LevelNo::MAX && edge.tag() != EdgeTag::None)
        {
            return self.keep(empty);
        }
        let level = levels[0].min(levels[1]) & !1;
        let Some(&is_changed) = changed.bits.get(level as usize / 2) else { return self.and(states, pairs) };
        // The library is never asked for unique quantification, so its codes for that are free.
        let (code, key) = (
            if forward { BCDDOp::UniqueAnd } else { BCDDOp::UniqueXor },
            (&[states, pairs][..], &[changed.id][..]),
        );
        if let Some(([known], [])) = manager.apply_cache().get_extended(manager, code, key) {
            return Ok(EdgeDropGuard::new(manager, known));
        }
        self.budget.tick(TICKS_PER_STEP)?;
        let (sets, by_now) = (self.cofactors(states, level), self.cofactors(pairs, level));
        let parts = by_now.map(|pairs| self.cofactors(pairs, level + 1));
        let mut side = |side: usize| {
            if !is_changed {
                return self.image(sets[side], by_now[side], changed, forward);
            }
            let part = |from: usize| if forward { parts[from][side] } else { parts[side][from] };
            let (first, second) = (
                self.image(sets[0], part(0), changed, forward)?,
                self.image(sets[1], part(1), changed, forward)?,
            );
            self.or(&first, &second)
        };
        let (one, zero) = (side(0)?, side(1)?);
        let result = self.node(level, one, zero)?;
        manager.apply_cache().add_extended(manager, code, key, (&[result.borrowed()], &[]));
        Ok(result)
    }
}
