//! Conditions as nested conjunctive queries, and effects as flat blocks. The size stays linear: no DNF.

use planward_base::{Budget, Stop};
use planward_model::{
    Atom, Comparison, Condition, Effect, Expression, Model, ObjectId, Term, TypeId, Update, Variable,
    VariableId,
};
use smallvec::SmallVec;

/// A relation applied to terms. The first relations are the model's predicates.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    /// The relation.
    pub relation: usize,
    /// Its arguments.
    pub terms: SmallVec<[Term; 4]>,
}

impl Pattern {
    fn new(atom: &Atom) -> Self {
        Self { relation: atom.predicate.index(), terms: atom.terms.iter().copied().collect() }
    }

    /// The relation applied to variables.
    pub fn over(relation: usize, variables: impl IntoIterator<Item = VariableId>) -> Self {
        Self { relation, terms: variables.into_iter().map(Term::Variable).collect() }
    }

    /// The variables among the terms.
    pub fn variables(&self) -> impl Iterator<Item = VariableId> + Clone {
        self.terms.iter().filter_map(|term| term.variable())
    }

    /// Binds the variables, which have these `types`, so that the arguments are `tuple`. Says whether that worked.
    #[inline]
    pub fn unify(
        &self,
        tuple: &[ObjectId],
        types: &[TypeId],
        model: &Model,
        binding: &mut [ObjectId],
    ) -> bool {
        for (term, &object) in self.terms.iter().zip(tuple) {
            if let Term::Variable(variable) = *term {
                if !model.types[types[variable]].contains(object) {
                    return false;
                }
                binding[variable] = object;
            }
        }
        self.resolve(binding).eq(tuple.iter().copied())
    }

    /// The arguments under `binding`.
    #[inline]
    pub fn resolve<'a>(&'a self, binding: &'a [ObjectId]) -> impl Iterator<Item = ObjectId> + Clone {
        self.terms.iter().map(|term| term.resolve(binding))
    }
}

/// The variables in `patterns`, sorted and each once.
pub fn variables_of<'a>(patterns: impl IntoIterator<Item = &'a Pattern>) -> Vec<VariableId> {
    let mut variables: Vec<_> = patterns.into_iter().flat_map(Pattern::variables).collect();
    variables.sort_unstable();
    variables.dedup();
    variables
}

/// Two terms that must be the same object, or must differ.
pub type Equality = (Term, Term, bool);

/// "There are objects for `variables` such that all parts hold."
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// A number that no other query of the model has.
    pub id: usize,
    /// The variables that it binds.
    pub variables: Vec<VariableId>,
    /// Atoms that are true.
    pub atoms: Vec<Pattern>,
    /// Atoms that are false.
    pub negated: Vec<Pattern>,
    /// Comparisons of terms.
    pub equalities: Vec<Equality>,
    /// Places in [`Normal::comparisons`], each with the value that it must have.
    pub comparisons: Vec<(usize, bool)>,
    /// Alternatives of which some holds (with `true`) or none does (with `false`).
    pub nested: Vec<(bool, Vec<Query>)>,
}

impl Query {
    /// Visits this query and those inside it.
    pub fn each<'a>(&'a self, visit: &mut impl FnMut(&'a Query)) {
        visit(self);
        self.nested.iter().flat_map(|(_, alternatives)| alternatives).for_each(|query| query.each(visit));
    }
}

/// Effects that happen together, once for each answer to a query.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// The quantified variables and the condition.
    pub when: Query,
    /// Atoms that become true.
    pub adds: Vec<Pattern>,
    /// Atoms that become false.
    pub deletes: Vec<Pattern>,
    /// Places in [`Normal::updates`].
    pub updates: Vec<usize>,
}

/// An action, a rule or the goal.
#[derive(Clone, Debug, Default)]
pub struct Schema<'a> {
    /// The type of each variable.
    pub types: Vec<TypeId>,
    /// Its instances. The query's variables are the parameters.
    pub condition: Query,
    /// Atoms that always become true. For a rule, its head.
    pub adds: Vec<Pattern>,
    /// Atoms that always become false.
    pub deletes: Vec<Pattern>,
    /// Conditional and universal effects.
    pub blocks: Vec<Block>,
    /// The updates that always happen, as places in [`Normal::updates`].
    pub updates: Vec<usize>,
    /// For a durative action: its invariant with its continuous effects, and its end.
    pub later: Vec<Schema<'a>>,
    /// In a classical model, the terms of its cost.
    pub costs: Vec<&'a Expression>,
}

impl Schema<'_> {
    /// This schema and the later ones.
    pub fn stages(&self) -> impl Iterator<Item = &Self> + Clone {
        [self].into_iter().chain(&self.later)
    }
}

/// A model in normal form.
pub struct Normal<'a> {
    /// The model.
    pub model: &'a Model,
    /// The actions, then the rules, then the timed events.
    pub schemas: Vec<Schema<'a>>,
    /// The goal.
    pub goal: Schema<'a>,
    /// The number of query ids.
    pub queries: usize,
    /// Every comparison.
    pub comparisons: Vec<&'a Comparison>,
    /// Every update.
    pub updates: Vec<&'a Update>,
    /// Whether grounding keeps the actions and atoms that cannot matter to the goal.
    pub keeps_everything: bool,
    /// Whether it keeps the fluents that nothing reads, such as a running total.
    pub keeps_totals: bool,
}

impl<'a> Normal<'a> {
    /// Normalises `model`.
    pub fn new(model: &'a Model, budget: &mut Budget) -> Result<Self, Stop> {
        let mut normal = Self {
            model,
            schemas: Vec::new(),
            goal: Schema::default(),
            queries: 0,
            comparisons: Vec::new(),
            updates: Vec::new(),
            keeps_everything: false,
            keeps_totals: false,
        };
        for action in &model.actions {
            budget.tick(500)?;
            let mut stage =
                |condition, effect| normal.stage(&action.variables, action.arity, Some(condition), effect);
            let mut schema = stage(&action.precondition, &action.effect);
            if let Some(durative) = &action.durative {
                schema.later = vec![
                    stage(&durative.invariant, &durative.flow),
                    stage(&durative.end_condition, &durative.end_effect),
                ];
            }
            normal.schemas.push(schema);
        }
        for rule in &model.rules {
            budget.tick(500)?;
            let arity = model.predicates[rule.predicate].parameters.len();
            let schema = normal.schema(&rule.variables, arity, Some(&rule.body));
            normal.schemas.push(Schema {
                adds: vec![Pattern::over(rule.predicate.index(), VariableId::all(arity))],
                ..schema
            });
        }
        for event in &model.events {
            budget.tick(500)?;
            let schema = normal.stage(&[], 0, None, &event.effect);
            normal.schemas.push(schema);
        }
        normal.goal = normal.schema(&model.goal.variables, 0, Some(&model.goal.condition));
        Ok(normal)
    }

    /// Like [`Self::new`], for a task whose states are the model's in full.
    pub fn whole(model: &'a Model, budget: &mut Budget) -> Result<Self, Stop> {
        Ok(Self { keeps_everything: true, keeps_totals: true, ..Self::new(model, budget)? })
    }

    /// The schemas of the actions.
    pub fn actions(&self) -> &[Schema<'a>] {
        &self.schemas[..self.model.actions.len()]
    }

    /// Whether the initial state settles a relation for good.
    #[inline]
    pub fn is_static(&self, relation: usize) -> bool {
        self.model.predicates.get(relation).is_some_and(|predicate| predicate.is_static())
    }

    fn stage(
        &mut self,
        variables: &[Variable],
        arity: usize,
        condition: Option<&'a Condition>,
        effect: &'a Effect,
    ) -> Schema<'a> {
        let (mut schema, mut always) = (self.schema(variables, arity, condition), Block::default());
        self.effect(effect, &mut Vec::new(), &mut Vec::new(), &mut always, &mut schema);
        let costs = always.updates.iter().map(|&update| &self.updates[update].amount).collect();
        Schema { adds: always.adds, deletes: always.deletes, updates: always.updates, costs, ..schema }
    }

    fn schema(
        &mut self,
        variables: &[Variable],
        arity: usize,
        condition: Option<&'a Condition>,
    ) -> Schema<'a> {
        let mut query = self.query(VariableId::all(arity).collect());
        condition.into_iter().for_each(|condition| self.conjoin(condition, true, &mut query));
        Schema {
            types: variables.iter().map(|variable| variable.kind).collect(),
            condition: query,
            ..Schema::default()
        }
    }

    fn query(&mut self, variables: Vec<VariableId>) -> Query {
        self.queries += 1;
        Query { id: self.queries - 1, variables, ..Query::default() }
    }

    /// Adds to `query` that `condition` has this `value`.
    fn conjoin(&mut self, condition: &'a Condition, value: bool, query: &mut Query) {
        match (condition, value) {
            (Condition::Atom(atom), true) => query.atoms.push(Pattern::new(atom)),
            (Condition::Atom(atom), false) => query.negated.push(Pattern::new(atom)),
            (Condition::Equal(left, right), _) => query.equalities.push((*left, *right, value)),
            (Condition::Compare(comparison), _) => {
                query.comparisons.push((self.comparisons.len(), value));
                self.comparisons.push(comparison);
            }
            (Condition::Not(part), _) => self.conjoin(part, !value, query),
            (Condition::And(parts), true) | (Condition::Or(parts), false) => {
                parts.iter().for_each(|part| self.conjoin(part, value, query))
            }
            (Condition::And(_) | Condition::Or(_), _)
            | (Condition::Exists(..), true)
            | (Condition::Forall(..), false) => {
                query.nested.push((true, self.alternatives(condition, value, &[])));
            }
            (Condition::Exists(..) | Condition::Forall(..), _) => {
                query.nested.push((false, self.alternatives(condition, !value, &[])))
            }
        }
    }

    /// The ways for `condition` to have this `value` for some objects for `variables`.
    fn alternatives(
        &mut self,
        condition: &'a Condition,
        value: bool,
        variables: &[VariableId],
    ) -> Vec<Query> {
        match (condition, value) {
            (Condition::Not(part), _) => self.alternatives(part, !value, variables),
            (Condition::Or(parts), true) | (Condition::And(parts), false) => {
                parts.iter().flat_map(|part| self.alternatives(part, value, variables)).collect()
            }
            (Condition::Exists(more, part), true) | (Condition::Forall(more, part), false) => {
                self.alternatives(part, value, &[variables, more].concat())
            }
            _ => {
                let mut query = self.query(variables.to_vec());
                self.conjoin(condition, value, &mut query);
                vec![query]
            }
        }
    }

    /// Sorts `effect` into `block`, which is under `variables` and `conditions`, and new blocks of `schema`.
    fn effect(
        &mut self,
        effect: &'a Effect,
        variables: &mut Vec<VariableId>,
        conditions: &mut Vec<&'a Condition>,
        block: &mut Block,
        schema: &mut Schema<'a>,
    ) {
        let outer = (variables.len(), conditions.len());
        let part = match effect {
            Effect::Add(atom) => return block.adds.push(Pattern::new(atom)),
            Effect::Delete(atom) => return block.deletes.push(Pattern::new(atom)),
            Effect::Update(update) => {
                block.updates.push(self.updates.len());
                return self.updates.push(update);
            }
            Effect::And(parts) => {
                return parts.iter().for_each(|part| self.effect(part, variables, conditions, block, schema));
            }
            Effect::When(condition, part) => {
                conditions.push(condition);
                part
            }
            Effect::Choice(_) => unreachable!("choices are determinised before grounding"),
            Effect::Forall(more, part) => {
                variables.extend(more);
                part
            }
        };
        let mut inner = Block::default();
        self.effect(part, variables, conditions, &mut inner, schema);
        if !(inner.adds.is_empty() && inner.deletes.is_empty() && inner.updates.is_empty()) {
            inner.when = self.query(variables.clone());
            conditions.iter().for_each(|condition| self.conjoin(condition, true, &mut inner.when));
            schema.blocks.push(inner);
        }
        variables.truncate(outer.0);
        conditions.truncate(outer.1);
    }
}
