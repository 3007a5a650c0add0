//! Complete branching plans.
//!
//! A weak plan is found for a belief; then, from its end back, the other observations of each sensing step get plans
//! of their own. If one has none, the step is forbidden in that belief and another weak plan is tried. Sensing is not
//! fair, so a belief that is still being solved counts as having no plan.

use indexmap::IndexSet;
use planward_base::{Budget, Stop};
use planward_ground::OperatorId;
use planward_heuristics::Possibilities;
use planward_model::PlanNode;
use planward_search::{Statistics, Word};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::plan::{Next, Plan, Sequel, share, write};
use super::space::{Belief, Beliefs};
use super::weak::{Forbidden, Outlook, Weak};
use crate::mdp::graph::{Graph, Kind, NONE, Process};

/// The most branchings on one path that are still being solved.
const MAX_DEPTH: usize = 2000;

struct Builder<'a, 'b> {
    beliefs: &'b mut Beliefs<'a>,
    estimator: Possibilities<'b>,
    outlook: Outlook,
    plan: Plan,
    forbidden: Forbidden,
    dead: FxHashSet<Belief>,
    unfinished: Vec<Belief>,
    /// Whether a belief has been met again while it was being solved. A failure may then depend on the way there.
    has_looped: bool,
    statistics: &'b mut Statistics,
}

impl Builder<'_, '_> {
    fn solve(&mut self, belief: &[Word], budget: &mut Budget) -> Result<Option<Next>, Stop> {
        if let Some(next) = self.plan.join(self.beliefs, belief, budget)? {
            return Ok(Some(next));
        }
        let is_unfinished = self.unfinished.iter().any(|other| other == belief);
        self.has_looped |= is_unfinished;
        if is_unfinished || self.dead.contains(belief) {
            return Ok(None);
        } else if self.unfinished.len() > MAX_DEPTH {
            return Err(Stop::Memory);
        }
        self.unfinished.push(belief.to_vec());
        let found = loop {
            budget.report([("nodes", self.plan.steps.len() as u64), ("", 0)]);
            let mut weak = Weak {
                beliefs: self.beliefs,
                plan: &self.plan,
                forbidden: &self.forbidden,
                start: belief,
                steps: Default::default(),
                may_branch: true,
                outlook: self.outlook,
            };
            let Some(path) = weak.search(&mut self.estimator, self.statistics, budget)? else {
                break None;
            };
            if let Some(next) = self.complete(belief, path, budget)? {
                break Some(next);
            }
        };
        self.dead.extend(self.unfinished.pop().filter(|_| found.is_none()));
        Ok(found)
    }

    /// The node for a weak plan with all its branches, unless one of its steps has to be forbidden.
    fn complete(
        &mut self,
        start: &[Word],
        path: Vec<Vec<u32>>,
        budget: &mut Budget,
    ) -> Result<Option<Next>, Stop> {
        let (mut belief, mut steps) = (start.to_vec(), Vec::new());
        for row in path {
            let outcomes = self.beliefs.outcomes(&belief, OperatorId(row[0]), budget)?;
            let taken = outcomes
                .iter()
                .position(|outcome| outcome.0.iter().map(|fact| &fact.0).eq(&row[1..]))
                .expect("the search has taken it");
            steps.push((
                std::mem::replace(&mut belief, outcomes[taken].1.clone()),
                OperatorId(row[0]),
                outcomes,
                taken,
            ));
        }
        let mut next = self.plan.join(self.beliefs, &belief, budget)?.expect("the search has ended there");
        for (belief, operator, outcomes, taken) in steps.into_iter().rev() {
            if let Some(known) = self.plan.join(self.beliefs, &belief, budget)? {
                next = known;
                continue;
            }
            let mut sequels = Vec::new();
            for (place, (seen, after)) in outcomes.iter().enumerate() {
                let Some(node) = (if place == taken { Some(next) } else { self.solve(after, budget)? })
                else {
                    self.forbidden.entry(belief).or_default().insert(operator);
                    return Ok(None);
                };
                sequels.push((seen.clone(), node));
            }
            next = self.plan.add(
                self.beliefs,
                [&belief, &outcomes[0].1],
                operator,
                Sequel::new(&sequels, 0),
                budget,
            )?;
        }
        Ok(Some(next))
    }
}

/// A plan for `start`, or none if it is proved that there is none.
pub(super) fn build(
    beliefs: &mut Beliefs,
    start: &[Word],
    outlook: Outlook,
    statistics: &mut Statistics,
    budget: &mut Budget,
) -> Result<Option<Vec<PlanNode>>, Stop> {
    let (branching, plan, (forbidden, dead, unfinished)) =
        (beliefs.branching.clone(), Plan::new(beliefs), Default::default());
    let estimator = Possibilities::new(branching.analysis.unit_relaxation(budget)?);
    let mut builder = Builder {
        beliefs,
        estimator,
        outlook,
        plan,
        forbidden,
        dead,
        unfinished,
        has_looped: false,
        statistics,
    };
    match builder.solve(start, budget)? {
        None if builder.has_looped => cheapest(builder.beliefs, start, budget),
        root => Ok(root.map(|root| write(builder.beliefs, &builder.plan.steps, root))),
    }
}

struct Listing<'a, 'b>(&'b mut Beliefs<'a>, IndexSet<Belief, FxBuildHasher>);

impl Listing<'_, '_> {
    fn discover(&mut self, belief: Belief, graph: &mut Graph, budget: &mut Budget) -> Result<u32, Stop> {
        let (place, is_new) = self.1.insert_full(belief);
        if is_new {
            graph.add_state(
                if self.0.is_goal(&self.1[place], budget)? { Kind::Terminal } else { Kind::Tip },
                0.0,
            );
        }
        budget.tick(60).map(|()| place as u32)
    }
}

impl Process for Listing<'_, '_> {
    fn expand(&mut self, state: u32, graph: &mut Graph, budget: &mut Budget) -> Result<(), Stop> {
        let belief = self.1[state as usize].clone();
        for operator in self.0.applicable(&belief, budget)? {
            let outcomes = self
                .0
                .outcomes(&belief, operator, budget)?
                .into_iter()
                .map(|outcome| Ok((self.discover(outcome.1, graph, budget)?, 1.0)));
            let outcomes = outcomes.collect::<Result<Vec<_>, Stop>>()?;
            graph.add_choice(state, operator.0, 0.0, false, outcomes);
        }
        Ok(())
    }
}

/// The plan with the least worst-case cost, found among all beliefs that can be reached, if there is one.
pub(super) fn cheapest(
    beliefs: &mut Beliefs,
    start: &[Word],
    budget: &mut Budget,
) -> Result<Option<Vec<PlanNode>>, Stop> {
    let (branching, mut listing, mut graph) =
        (beliefs.branching.clone(), Listing(beliefs, IndexSet::default()), Graph::default());
    listing.discover(start.to_vec(), &mut graph, budget)?;
    graph.expand_all(&mut listing, budget)?;
    let best = graph.minimax(|operator| branching.task().costs[operator as usize], budget)?;
    let (reached, mut places) =
        (graph.reach([0].into_iter(), |state| best[state as usize]), vec![None; best.len()]);
    reached.iter().zip(0..).for_each(|(pair, place)| places[pair.0 as usize] = Some(place));
    let mut steps = Vec::new();
    for (state, choice) in reached {
        let operator = OperatorId(graph.labels[choice as usize]);
        let seen = listing
            .0
            .outcomes(&listing.1[state as usize], operator, budget)?
            .into_iter()
            .map(|outcome| outcome.0);
        steps.push((
            operator,
            Sequel::new(
                &seen
                    .zip(graph.outcomes[choice].iter().map(|next| places[next.0 as usize]))
                    .collect::<Vec<_>>(),
                0,
            ),
        ));
    }
    share(&mut steps);
    Ok((best[0] != NONE || graph.kinds[0] == Kind::Terminal).then(|| write(listing.0, &steps, places[0])))
}
