//! The delete relaxation with shared disjunctions factored out.
//!
//! Edges that differ in one needed fact ("any driver", "from anywhere", "with any load") become one edge from a new
//! node, which each of those facts achieves for free. That is the ground form of splitting a Datalog rule (Helmert,
//! 2009). It pays where many edges share the disjunction, and changes no fact's h-add or h-max.

use std::cmp::Reverse;

use planward_base::{Budget, Interner, Jagged, Stop};

use crate::relaxation::{Edge, NONE, Relaxation};

/// Each round factors out at most one fact of an edge.
const ROUNDS: usize = 3;
/// Wider conjunctions are left alone, as they would give many long keys.
const MAX_MEMBERS: usize = 8;
/// A further node costs an exploration about as much as this many edges.
const NODE_PRICE: usize = 8;
/// Marks an origin that is a row of [`Factored::choices`].
const CHOICE: u32 = 1 << 31;

/// A graph like a [`Relaxation`], whose fact nodes are followed by disjunctions and then by conjunctions.
pub struct Factored {
    /// The number of facts and disjunctions.
    pub nodes: usize,
    pub members: Jagged<u32>,
    pub edges: Jagged<Edge>,
    /// For an edge into a disjunction, its place in it. For another, its edge in the relaxation, or a choice.
    pub origins: Vec<u32>,
    /// Each row has a disjunction, and then an origin for each of its places.
    choices: Jagged<u32>,
}

#[derive(Clone, Copy)]
struct Rule {
    condition: u32,
    edge: Edge,
    origin: u32,
}

/// A rule seen as one fact and the rest. The order brings together those that differ only in that fact.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Split {
    rest: u32,
    weight: u32,
    fact: u32,
    rule: u32,
}

/// Rules that differ in one fact.
struct Family {
    splits: Vec<Split>,
    /// Those facts as a disjunction, without and with the target. An edge that has a weight gains nothing from its
    /// own target, and "from anywhere else" then is the same for every target.
    disjunctions: [usize; 2],
}

struct Builder<'a> {
    graph: &'a Relaxation,
    nodes: usize,
    conditions: Interner<u32>,
    rules: Vec<Rule>,
    /// The rules that lead into disjunctions.
    feeders: Vec<Rule>,
    choices: Jagged<u32>,
}

impl Factored {
    /// The factored form of `graph`, if that is markedly smaller.
    pub fn new(graph: &Relaxation, budget: &mut Budget) -> Result<Option<Self>, Stop> {
        let (conditions, rules, feeders, choices) = Default::default();
        let mut builder = Builder { graph, nodes: graph.facts(), conditions, rules, feeders, choices };
        for (node, members) in graph.members.iter().enumerate() {
            budget.tick(20 + 2 * graph.edges[node].len())?;
            let condition = builder.conditions.intern(members).0 as u32;
            let edges = graph.edges[node].iter().zip(graph.edges.range(node));
            builder.rules.extend(edges.map(|(&edge, origin)| Rule {
                condition,
                edge,
                origin: origin as u32,
            }));
        }
        let whole = builder.price();
        for _ in 0..ROUNDS {
            let before = builder.price();
            builder.factor(budget)?;
            if 10 * builder.price() > 9 * before {
                break;
            }
        }
        (5 * builder.price() < 4 * whole).then(|| builder.finish(budget)).transpose()
    }

    /// The edge of the relaxation that `edge` stands for, given the edge that supports each disjunction.
    #[inline]
    pub fn original(&self, edge: u32, supporter: impl Fn(u32) -> u32) -> u32 {
        let mut origin = self.origins[edge as usize];
        while origin != NONE && origin & CHOICE != 0 {
            let choice = &self.choices[(origin ^ CHOICE) as usize];
            origin = choice[1 + self.origins[supporter(choice[0]) as usize] as usize];
        }
        origin
    }
}

impl Builder<'_> {
    fn price(&self) -> usize {
        self.rules.len() + self.feeders.len() + NODE_PRICE * self.nodes
    }

    /// The splits of the rules into each fact.
    fn splits(&mut self, budget: &mut Budget) -> Result<Jagged<Split>, Stop> {
        let (mut splits, mut parts, mut rest, mut last) = (Vec::new(), Vec::new(), Vec::new(), NONE);
        // What a numeric help weighs depends on the state.
        let has_helps =
            |&node: &u32| self.graph.change_behind.get(node as usize).is_some_and(|&of| of != NONE);
        for (rule, &Rule { condition, edge, .. }) in (0..).zip(&self.rules) {
            if std::mem::replace(&mut last, condition) != condition {
                parts.clear();
                let members = &self.conditions.rows()[condition];
                let count = if members.len() > MAX_MEMBERS || members.iter().any(has_helps) {
                    0
                } else {
                    members.len()
                };
                for place in 0..count {
                    budget.tick(20)?;
                    self.conditions.rows()[condition].clone_into(&mut rest);
                    parts.push((rest.remove(place), self.conditions.intern(&rest).0 as u32));
                }
            }
            budget.tick(2 + 6 * parts.len())?;
            let split =
                |&(fact, rest)| (edge.target as usize, Split { rest, weight: edge.weight, fact, rule });
            splits.extend(parts.iter().map(split));
        }
        Ok(Jagged::group(self.graph.facts(), splits.iter().copied()))
    }

    fn families(
        &mut self,
        disjunctions: &mut Interner<u32>,
        budget: &mut Budget,
    ) -> Result<Vec<Family>, Stop> {
        let (mut splits, mut families, mut facts) = (self.splits(budget)?, Vec::new(), Vec::new());
        for target in 0..self.graph.facts() as u32 {
            let row = splits.row_mut(target);
            budget.tick(2 + 15 * row.len())?;
            row.sort_unstable();
            let alike = row.chunk_by(|one, other| (one.rest, one.weight) == (other.rest, other.weight));
            for splits in alike.filter(|splits| splits.len() > 1) {
                budget.tick(50)?;
                facts.clear();
                facts.extend(splits.iter().map(|split| split.fact));
                let own = disjunctions.intern(&facts).0;
                if let (Err(place), 1..) = (facts.binary_search(&target), splits[0].weight) {
                    facts.insert(place, target);
                }
                families.push(Family {
                    splits: splits.to_vec(),
                    disjunctions: [own, disjunctions.intern(&facts).0],
                });
            }
        }
        Ok(families)
    }

    /// Merges the families whose disjunction saves more than it costs, the largest first.
    fn factor(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let mut disjunctions = Interner::default();
        let mut families = self.families(&mut disjunctions, budget)?;
        let disjunctions = disjunctions.into_rows();
        let mut savings = vec![0; disjunctions.len()];
        for Family { splits, disjunctions: [own, wider] } in &families {
            savings[*own] += splits.len() - 1;
            savings[*wider] += if own == wider { 0 } else { splits.len() - 1 };
        }
        families.sort_by_key(|family| Reverse(family.splits.len()));
        let (mut node_of, mut is_merged) = (vec![NONE; disjunctions.len()], vec![false; self.rules.len()]);
        let mut merged = Vec::new();
        for Family { splits, disjunctions: [own, wider] } in families {
            budget.tick(30 + 5 * splits.len())?;
            let chosen = if savings[wider] > savings[own] { wider } else { own };
            let (facts, left) =
                (&disjunctions[chosen], splits.iter().filter(|split| !is_merged[split.rule as usize]));
            if savings[chosen] <= facts.len() + NODE_PRICE || 2 * left.count() <= splits.len() {
                continue;
            }
            if node_of[chosen] == NONE {
                node_of[chosen] = self.disjunction(facts);
            }
            splits.iter().for_each(|split| is_merged[split.rule as usize] = true);
            merged.push((splits[0].rule, self.merge(&splits, node_of[chosen], facts)));
        }
        // The order of the edges breaks ties between supporters, so a family takes the place of its first rule.
        merged.extend((0..).zip(self.rules.iter().copied()).filter(|&(rule, _)| !is_merged[rule as usize]));
        merged.sort_by_key(|&(place, _)| place);
        self.rules = merged.into_iter().map(|(_, rule)| rule).collect();
        budget.tick(10 * self.rules.len())
    }

    fn disjunction(&mut self, facts: &[u32]) -> u32 {
        let edge = Edge { target: self.nodes as u32, weight: 0 };
        self.nodes += 1;
        for (origin, &fact) in (0..).zip(facts) {
            self.feeders.push(Rule { condition: self.conditions.intern(&[fact]).0 as u32, edge, origin });
        }
        edge.target
    }

    /// One rule for `splits`, from the `node` of the disjunction of `facts`.
    fn merge(&mut self, splits: &[Split], node: u32, facts: &[u32]) -> Rule {
        let origin = |fact: &u32| {
            let place = splits.binary_search_by_key(fact, |split| split.fact);
            place.map_or(NONE, |place| self.rules[splits[place].rule as usize].origin)
        };
        let choice = self.choices.push([node].into_iter().chain(facts.iter().map(origin)));
        let members = [&self.conditions.rows()[splits[0].rest], &[node]].concat();
        Rule {
            condition: self.conditions.intern(&members).0 as u32,
            edge: self.rules[splits[0].rule as usize].edge,
            origin: CHOICE | choice as u32,
        }
    }

    fn finish(self, budget: &mut Budget) -> Result<Factored, Stop> {
        let Self { nodes, conditions, rules, feeders, choices, .. } = self;
        let mut members: Jagged<u32> = (0..nodes as u32).map(|node| [node]).collect();
        let (mut node_of, mut sourced) = (vec![None; conditions.rows().len()], Vec::new());
        for rule in rules.into_iter().chain(feeders) {
            budget.tick(15)?;
            let source = match &conditions.rows()[rule.condition] {
                &[node] => node as usize,
                all => {
                    *node_of[rule.condition as usize].get_or_insert_with(|| members.push(all.iter().copied()))
                }
            };
            sourced.push((source, (rule.edge, rule.origin)));
        }
        let rows = Jagged::group(members.len(), sourced.iter().copied());
        let edges = rows.iter().map(|row| row.iter().map(|entry| entry.0)).collect();
        let origins = rows.items().iter().map(|entry| entry.1).collect();
        Ok(Factored { nodes, members, edges, origins, choices })
    }
}
