//! The delete relaxation as Datalog rules with at most two atoms each (Helmert, 2009).
//!
//! A variable is projected away as soon as nothing else needs it, so a relation is never as large as the set of
//! ground actions. Tests on a variable that is gone are dropped, which only relaxes further.

use planward_base::{Budget, Stop};
use planward_ground::datalog::Body;
use planward_ground::normal::{Normal, Pattern, variables_of};
use planward_model::{Term, TypeId, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Rule {
    pub types: Vec<TypeId>,
    pub body: Body,
    pub head: Pattern,
    /// Whether applying it stands for a step.
    pub is_step: bool,
}

/// The relations are the predicates, then one for the objects of each type, then intermediate results.
pub struct Program {
    /// Those whose bodies are static come before their users.
    pub rules: Vec<Rule>,
    /// For each relation, the types of its columns.
    pub columns: Vec<Vec<TypeId>>,
    /// For each relation, whether it is the same in all states.
    pub is_static: Vec<bool>,
    /// Intermediate results by their rule, with the variables numbered in order of appearance.
    known: FxHashMap<Rule, usize>,
}

impl Program {
    pub fn new(normal: &Normal, budget: &mut Budget) -> Result<Self, Stop> {
        let model = normal.model;
        let predicates = model
            .predicates
            .iter()
            .map(|predicate| predicate.parameters.iter().map(|parameter| parameter.kind).collect());
        let columns: Vec<_> =
            predicates.chain(TypeId::all(model.types.len()).map(|kind| vec![kind])).collect();
        let is_static = (0..columns.len())
            .map(|relation| relation >= model.predicates.len() || normal.is_static(relation))
            .collect();
        let mut program = Self { rules: Vec::new(), columns, is_static, known: FxHashMap::default() };
        let mut distinct: FxHashMap<(usize, usize), FxHashSet<_>> = FxHashMap::default();
        for atom in model.init.iter().filter(|atom| normal.is_static(atom.predicate.index())) {
            budget.tick(20)?;
            for (position, &object) in atom.arguments.iter().enumerate() {
                distinct.entry((atom.predicate.index(), position)).or_default().insert(object);
            }
        }
        for (index, schema) in normal.schemas.iter().enumerate() {
            let blocks = schema.blocks.iter().map(|block| (Some(&block.when), &block.adds));
            for (when, adds) in [(None, &schema.adds)].into_iter().chain(blocks) {
                let mut body = Body::relaxed(&schema.condition, normal);
                if let Some(when) = when.map(|when| Body::relaxed(when, normal)) {
                    body.atoms.extend(when.atoms);
                    body.negated.extend(when.negated);
                    body.equalities.extend(when.equalities);
                }
                let mut sizes: Vec<_> =
                    schema.types.iter().map(|&kind| model.types[kind].objects.len() as f64).collect();
                for atom in body.atoms.iter().filter(|atom| normal.is_static(atom.relation)) {
                    for (position, variable) in atom
                        .terms
                        .iter()
                        .enumerate()
                        .filter_map(|(position, term)| Some((position, term.variable()?)))
                    {
                        sizes[variable] = sizes[variable]
                            .min(distinct.get(&(atom.relation, position)).map_or(0, FxHashSet::len) as f64);
                    }
                }
                for head in adds {
                    let mut rule = Rule {
                        types: schema.types.clone(),
                        body: body.clone(),
                        head: head.clone(),
                        is_step: index < normal.actions().len(),
                    };
                    let bound = variables_of(&body.atoms);
                    let free = variables_of([head]).into_iter().filter(|variable| !bound.contains(variable));
                    rule.body.atoms.extend(free.map(|variable| {
                        Pattern::over(model.predicates.len() + schema.types[variable].index(), [variable])
                    }));
                    program.split(rule, &sizes, budget)?;
                }
            }
        }
        Ok(program)
    }

    /// Adds `rule` as a tree of joins. Each variable has about this many `sizes` objects.
    fn split(&mut self, mut rule: Rule, sizes: &[f64], budget: &mut Budget) -> Result<(), Stop> {
        loop {
            let atoms = &rule.body.atoms;
            budget.tick(100 + 20 * atoms.len() * atoms.len())?;
            let mut uses = vec![0; sizes.len()];
            let variables: Vec<_> = atoms.iter().map(|atom| variables_of([atom])).collect();
            variables
                .iter()
                .flatten()
                .copied()
                .chain(rule.head.variables())
                .for_each(|variable| uses[variable] += 1);
            // The variables of some atoms, and those of them that something else needs.
            let scope = |places: &[usize]| {
                let all = variables_of(places.iter().map(|&place| &atoms[place]));
                let own =
                    |variable| places.iter().filter(|&&place| variables[place].contains(&variable)).count();
                (
                    all.iter()
                        .copied()
                        .filter(|&variable| uses[variable] > own(variable))
                        .collect::<Vec<_>>(),
                    all,
                )
            };
            let volume = |variables: &[VariableId]| {
                variables.iter().map(|&variable| sizes[variable].max(1.1)).product::<f64>()
            };
            let rank = |places: &Vec<usize>| {
                let (kept, all) = scope(places);
                let widest = places.iter().map(|&place| variables[place].len()).max().unwrap_or(0);
                let is_product =
                    all.len() == places.iter().map(|&place| variables[place].len()).sum::<usize>();
                (
                    all.len() > widest,
                    kept.len() > widest,
                    is_product && all.len() > widest,
                    volume(&kept),
                    volume(&all),
                )
            };
            let projection = (0..atoms.len()).find(|&place| {
                atoms.len() > 1 && variables[place].iter().any(|&variable| uses[variable] == 1)
            });
            let pairs = (0..atoms.len())
                .flat_map(|second| (0..second).map(move |first| vec![first, second]))
                .filter(|_| atoms.len() > 2);
            let best = || {
                pairs
                    .map(|places| (rank(&places), places))
                    .min_by(|left, right| left.0.partial_cmp(&right.0).expect("sizes are numbers"))
            };
            let Some(places) = projection.map(|place| vec![place]).or_else(|| Some(best()?.1)) else { break };
            let kept = scope(&places).0;
            let mut body = Body {
                atoms: places.iter().rev().map(|&place| rule.body.atoms.remove(place)).collect(),
                ..rule.body.clone()
            };
            body.narrow_to_atoms();
            let relation = self.intermediate(&body, &kept, &rule.types);
            rule.body.atoms.push(relation);
        }
        rule.body.narrow_to_atoms();
        self.rules.push(rule);
        Ok(())
    }

    /// An atom that holds for the `kept` variables if `body` does.
    fn intermediate(&mut self, body: &Body, kept: &[VariableId], types: &[TypeId]) -> Pattern {
        let mut order = Vec::new();
        for variable in body.atoms.iter().flat_map(Pattern::variables) {
            order.extend((!order.contains(&variable)).then_some(variable));
        }
        let term = |term: Term| {
            order
                .iter()
                .position(|&variable| term == Term::Variable(variable))
                .map_or(term, |at| Term::Variable(VariableId::new(at)))
        };
        let pattern = |pattern: &Pattern| Pattern {
            terms: pattern.terms.iter().copied().map(term).collect(),
            ..*pattern
        };
        let mut head = Pattern::over(0, order.iter().copied().filter(|variable| kept.contains(variable)));
        let body = Body {
            variables: VariableId::all(order.len()).collect(),
            atoms: body.atoms.iter().map(pattern).collect(),
            negated: body.negated.iter().map(pattern).collect(),
            equalities: body
                .equalities
                .iter()
                .map(|&(left, right, same)| (term(left), term(right), same))
                .collect(),
        };
        let rule = Rule {
            types: order.iter().map(|&variable| types[variable]).collect(),
            body,
            head: pattern(&head),
            is_step: false,
        };
        head.relation = *self.known.entry(rule).or_insert_with_key(|rule| {
            self.columns.push(head.variables().map(|variable| types[variable]).collect());
            self.is_static.push(rule.body.atoms.iter().all(|atom| self.is_static[atom.relation]));
            self.rules.push(Rule {
                head: Pattern { relation: self.columns.len() - 1, ..rule.head.clone() },
                ..rule.clone()
            });
            self.columns.len() - 1
        });
        head
    }
}
