//! What is known of the world, mirrored from a [`Store`] in the forms that planning needs.

mod belief;
mod query;
mod update;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use planward_engine::{Budget, Error, Number, Problem, Source, number};
use planward_model::{self as model, Cell, Feature, Fluent, GroundAtom, Model, Scope};
use planward_validate::{Change, Names, State};
use rustc_hash::FxHashSet;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::store::FAILURE;
use crate::{Event, Log, Sqlite, Store, Table, Write, from_json, input_error, to_json};
pub(crate) use update::{Aim, Wish};
pub use update::{Goal, Update};

/// The name of the problem's own goal.
const FIRST_GOAL: &str = "goal";

/// What has changed since the agent last looked, other than by its own actions going as planned.
#[derive(Default)]
pub(crate) struct News {
    /// Everything was read again, so the ids of objects may have changed.
    pub is_reloaded: bool,
    pub has_new_goals: bool,
    /// Something was told that may open a way that was closed.
    pub gives_hope: bool,
    pub cells: FxHashSet<Cell>,
}

/// Objects, facts, numbers and goals, with the plans and the history. Each call is one transaction, and sees what other
/// processes have committed.
pub struct KnowledgeBase {
    store: Box<dyn Store>,
    /// The revision that is mirrored, unless a failure has left the mirror in doubt.
    revision: Option<u64>,
    tables: [BTreeMap<String, String>; Table::ALL.len()],
    writes: Vec<Write>,
    /// The stored problem, and the same with the added objects.
    base: Arc<Problem>,
    pub(crate) problem: Arc<Problem>,
    /// A model in which anything can change, so that a state holds all that is known.
    pub(crate) world: Arc<Model>,
    pub(crate) state: State,
    /// Where the state is hidden: each possible set of further atoms, with its probability.
    pub(crate) worlds: Vec<(f64, Vec<GroundAtom>)>,
    pub(crate) wishes: BTreeMap<String, Wish>,
    pub(crate) clock: f64,
    pub(crate) news: News,
    /// The events of the present transaction.
    pub(crate) events: Vec<Event>,
}

fn is_hidden(model: &Model) -> bool {
    !model.chances.is_empty()
        || !matches!(
            model.uncertainty(),
            None | Some((model::Uncertainty::Nondeterministic | model::Uncertainty::Probabilistic, _))
        )
}

/// Refuses what an agent cannot follow.
fn check(problem: &Problem) -> Result<(), Error> {
    let model = problem.model();
    let deferred = model
        .actions
        .iter()
        .find(|action| action.durative.as_ref().is_some_and(|durative| !durative.deferred.is_empty()));
    let judged = model
        .features
        .iter()
        .find(|(feature, _)| matches!(feature, Feature::Preferences | Feature::Constraints));
    let (what, span) = match (deferred, judged) {
        _ if model.types.is_empty() => {
            ("an explicit model, which has no facts; run its policy step by step", None)
        }
        (Some(action), _) => {
            ("effects at the end that depend on the start or on the whole of an action", Some(action.span))
        }
        (_, Some((feature, span))) => (feature.name(), Some(span)),
        _ => return Ok(()),
    };
    Err(problem.refusal(&model::Diagnostic::error(
        model::Diagnostic::UNSUPPORTED,
        span,
        format!("a knowledge base cannot handle {what}"),
    )))
}

impl KnowledgeBase {
    /// A knowledge base in memory that starts with the problem's initial state and goal.
    pub fn new(problem: &Problem) -> Result<Self, Error> {
        Self::with_store(Box::new(Sqlite::in_memory()?), Some(problem))
    }

    /// The knowledge base in a file. If there is none yet, it starts from `problem`; otherwise that must be its own.
    pub fn open(path: impl AsRef<Path>, problem: Option<&Problem>) -> Result<Self, Error> {
        problem.map_or(Ok(()), check)?;
        Self::with_store(Box::new(Sqlite::open(path, problem.is_some())?), problem)
    }

    /// Like [`Self::open`], with a store of your own.
    pub fn with_store(mut store: Box<dyn Store>, problem: Option<&Problem>) -> Result<Self, Error> {
        store.begin(false)?;
        let stored = BTreeMap::from_iter(store.rows(Table::Model)?);
        store.commit(&[])?;
        let base = Arc::new(match (problem, stored.get("domain").zip(stored.get("problem"))) {
            (Some(problem), _) => problem.clone(),
            (None, Some((domain, problem))) => Problem::read(
                vec![Source::new("stored domain", domain), Source::new("stored problem", problem)],
                &mut Budget::default(),
            )?,
            (None, None) => {
                return Err(input_error(
                    FAILURE,
                    "the knowledge base has no model yet; give it a domain and a problem",
                ));
            }
        });
        check(&base)?;
        let (tables, writes, world, state, worlds, wishes, news, events) = Default::default();
        let mut knowledge = Self {
            store,
            revision: None,
            tables,
            writes,
            problem: base.clone(),
            base,
            world,
            state,
            worlds,
            wishes,
            clock: 0.0,
            news,
            events,
        };
        knowledge.transact(|own| {
            if own.tables[Table::Model as usize].is_empty() { own.start() } else { Ok(()) }
        })?;
        Ok(knowledge)
    }

    fn texts(&self) -> [(&'static str, &str); 2] {
        let (first, last) = (self.base.sources().next(), self.base.sources().next_back());
        [("domain", first), ("problem", last)].map(|(key, source)| (key, source.map_or("", Source::text)))
    }

    /// Fills an empty store.
    fn start(&mut self) -> Result<(), Error> {
        let base = self.base.clone();
        let model = base.model();
        self.texts()
            .map(|(key, text)| (key, text.to_owned()))
            .into_iter()
            .for_each(|(key, text)| self.put(Table::Model, key, text));
        model.init.iter().for_each(|atom| _ = self.set_atom(atom, true));
        for (function, declared) in model::FunctionId::all(model.functions.len()).zip(&model.functions) {
            declared.values.iter().for_each(|(arguments, value)| {
                _ = self.set_value(&Fluent { function, arguments: arguments.clone() }, Some(value.clone()))
            });
        }
        if is_hidden(model) {
            self.start_belief()?;
        }
        let scope = Scope { model, variables: &model.goal.variables, binding: &[] };
        let wanted: Vec<_> = match &model.network {
            // Tasks in a row can each be done, repaired and reported on their own.
            Some(network) if network.arity == 0 && network.is_totally_ordered() && !model.has_goal() => {
                let show = |task: &model::Subtask| {
                    model.show_task(
                        task.name,
                        &Vec::from_iter(task.terms.iter().map(|term| term.resolve(&[]))),
                    )
                };
                network
                    .subtasks
                    .iter()
                    .zip(1..)
                    .map(|(task, number)| (format!("task-{number}"), show(task)))
                    .collect()
            }
            Some(_) => vec![(FIRST_GOAL.to_owned(), update::NETWORK.to_owned())],
            None if model.has_goal() => {
                vec![(FIRST_GOAL.to_owned(), scope.show_condition(&model.goal.condition))]
            }
            None => Vec::new(),
        };
        wanted
            .into_iter()
            .try_for_each(|(name, condition)| self.add_goal(&Goal { name, condition, ..Goal::default() }))
    }

    /// Starts a transaction with a mirror that is up to date.
    pub(crate) fn begin(&mut self, will_write: bool) -> Result<(), Error> {
        let revision = self.store.begin(will_write)?;
        self.events.clear();
        if self.revision != Some(revision) {
            self.reload().or_else(|error| self.end(Err(error)))?;
            self.revision = Some(revision);
        }
        Ok(())
    }

    /// Commits if all went well. Otherwise the mirror is read again next time.
    pub(crate) fn end<T>(&mut self, result: Result<T, Error>) -> Result<T, Error> {
        let mut writes = std::mem::take(&mut self.writes);
        writes.truncate(if result.is_ok() { writes.len() } else { 0 });
        let committed = self.store.commit(&writes);
        let result = result.and_then(|value| committed.map(|()| value));
        self.revision =
            self.revision.filter(|_| result.is_ok()).map(|revision| revision + u64::from(!writes.is_empty()));
        result
    }

    fn transact<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        self.begin(true)?;
        let result = work(self);
        self.end(result)
    }

    fn read<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        self.begin(false)?;
        let result = work(self);
        let ended = self.store.commit(&[]);
        result.and_then(|value| ended.map(|()| value))
    }

    fn reload(&mut self) -> Result<(), Error> {
        for table in Table::ALL {
            self.tables[table as usize] = self.store.rows(table)?.into_iter().collect();
        }
        let words = |text: &'_ str| {
            text.to_ascii_lowercase().split_whitespace().map(str::to_owned).collect::<Vec<_>>()
        };
        let differs = |(key, text): &(&str, &str)| {
            self.rows(Table::Model)
                .get(*key)
                .is_some_and(|stored| stored != text && words(stored) != words(text))
        };
        let other = self.texts().into_iter().find(differs).map(|text| text.0);
        match other {
            Some(key) => Err(input_error(
                "other-model",
                format!(
                    "the knowledge base was made for another {key}; open it without one, or use a new file"
                ),
            )),
            None => self.rebuild(),
        }
    }

    /// Works everything out from the tables.
    fn rebuild(&mut self) -> Result<(), Error> {
        let objects: String =
            self.rows(Table::Objects).iter().map(|(name, kind)| format!(" {name} - {kind}")).collect();
        self.problem = if objects.is_empty() {
            self.base.clone()
        } else {
            Arc::new(self.base.revise(&format!("(:objects{objects})"), &mut Budget::default())?)
        };
        let mut world = Model {
            init: Vec::new(),
            doubts: Vec::new(),
            chances: Vec::new(),
            ..self.problem.model().clone()
        };
        world.predicates.iter_mut().for_each(|predicate| predicate.changes = predicate.stratum.is_none());
        world
            .functions
            .iter_mut()
            .for_each(|function| (function.changes, function.values) = (true, Default::default()));
        let (names, damaged) = (Names::new(&world), |problem: String| {
            input_error("unknown-object", format!("the knowledge base holds {problem}"))
        });
        let value = |(fluent, value): (&String, &String)| {
            Ok((
                names.fluent(fluent)?,
                number::restore(value).ok_or_else(|| format!("`{value}`, which is no number"))?,
            ))
        };
        let atoms = self
            .rows(Table::Facts)
            .keys()
            .map(|atom| names.atom(atom))
            .collect::<Result<_, _>>()
            .map_err(damaged)?;
        self.state = State {
            atoms,
            values: self
                .rows(Table::Numbers)
                .iter()
                .map(value)
                .collect::<Result<_, String>>()
                .map_err(damaged)?,
        };
        let world_of = |(share, atoms): (f64, Vec<String>)| {
            Ok((share, atoms.iter().map(|atom| names.atom(atom)).collect::<Result<_, _>>()?))
        };
        self.worlds = self
            .get::<Vec<_>>("worlds")?
            .into_iter()
            .map(world_of)
            .collect::<Result<_, String>>()
            .map_err(damaged)?;
        (self.world, self.clock) = (Arc::new(world), self.get("clock")?);
        self.wishes = self
            .rows(Table::Goals)
            .iter()
            .map(|(name, row)| Ok((name.clone(), self.understand(from_json(row)?)?)))
            .collect::<Result<_, Error>>()?;
        self.news.is_reloaded = true;
        Ok(())
    }

    pub(crate) fn rows(&self, table: Table) -> &BTreeMap<String, String> {
        &self.tables[table as usize]
    }

    pub(crate) fn put(&mut self, table: Table, key: &str, value: String) {
        if self.tables[table as usize].insert(key.to_owned(), value.clone()).as_ref() != Some(&value) {
            self.writes.push(Write::Put(table, key.to_owned(), value));
        }
    }

    pub(crate) fn remove(&mut self, table: Table, key: &str) {
        self.writes
            .extend(self.tables[table as usize].remove(key).map(|_| Write::Remove(table, key.to_owned())));
    }

    /// A row of the agent's table, or its default.
    pub(crate) fn get<T: DeserializeOwned + Default>(&self, key: &str) -> Result<T, Error> {
        self.rows(Table::Agent).get(key).map_or(Ok(T::default()), |row| from_json(row))
    }

    pub(crate) fn set(&mut self, key: &str, value: &impl Serialize) {
        self.put(Table::Agent, key, to_json(value));
    }

    /// Adds an entry to a log, with the clock and the time of day.
    pub(crate) fn append(&mut self, log: Log, entry: &impl Serialize) {
        #[derive(Serialize)]
        struct Stamped<'a, T> {
            time: f64,
            unix_time: f64,
            #[serde(flatten)]
            entry: &'a T,
        }
        let unix_time =
            std::time::UNIX_EPOCH.elapsed().map_or(0.0, |since| since.as_millis() as f64 / 1000.0);
        self.writes.push(Write::Append(log, to_json(&Stamped { time: self.clock, unix_time, entry })));
    }

    pub(crate) fn record(&mut self, event: Event) {
        self.append(Log::History, &event);
        self.events.push(event);
    }

    /// Says whether that changes anything.
    fn set_atom(&mut self, atom: &GroundAtom, value: bool) -> bool {
        let changes =
            if value { self.state.atoms.insert(atom.clone()) } else { self.state.atoms.remove(atom) };
        if changes {
            let key = self.world.show_atom(atom).to_ascii_lowercase();
            if value { self.put(Table::Facts, &key, String::new()) } else { self.remove(Table::Facts, &key) }
        }
        changes
    }

    fn set_value(&mut self, fluent: &Fluent, value: Option<Number>) -> bool {
        let key = self.world.show_fluent(fluent).to_ascii_lowercase();
        let Some(value) = value else {
            return (self.remove(Table::Numbers, &key), self.state.values.remove(fluent).is_some()).1;
        };
        self.put(Table::Numbers, &key, number::exact(&value));
        self.state.values.insert(fluent.clone(), value.clone()) != Some(value)
    }

    /// Makes a change, and gives what that has altered.
    pub(crate) fn apply(&mut self, change: &Change) -> Vec<Cell> {
        let literals = change
            .deletes
            .iter()
            .filter(|atom| !change.adds.contains(atom))
            .map(|atom| (atom, false))
            .chain(change.adds.iter().map(|atom| (atom, true)));
        let mut cells: Vec<_> = literals
            .filter(|&(atom, value)| self.set_atom(atom, value))
            .map(|(atom, _)| Cell::Atom(atom.clone()))
            .collect();
        let shifted: Vec<_> = change
            .shifts
            .iter()
            .filter_map(|(fluent, shift)| Some((fluent, self.state.values.get(fluent)? + shift)))
            .collect();
        for (fluent, value) in
            change.assignments.iter().map(|(fluent, value)| (fluent, value.clone())).chain(shifted)
        {
            cells.extend(self.set_value(fluent, Some(value)).then(|| Cell::Fluent(fluent.clone())));
        }
        cells
    }

    /// The model for planning from `state`, without a goal.
    pub(crate) fn model_at(&self, state: &State) -> Model {
        let (world, own) = (&*self.world, self.problem.model());
        let mut model = Model {
            init: state.atoms.iter().cloned().collect(),
            predicates: own.predicates.clone(),
            goal: Default::default(),
            network: None,
            ..world.clone()
        };
        // The order of a hash set would let the past decide between equally good plans.
        model.init.sort_unstable();
        model
            .functions
            .iter_mut()
            .zip(&own.functions)
            .for_each(|(function, own)| function.changes = own.changes);
        state.values.iter().for_each(|(fluent, value)| {
            _ = model.functions[fluent.function].values.insert(fluent.arguments.clone(), value.clone())
        });
        model.features.remove(Feature::Hierarchy);
        model
    }

    /// The problem that it started from, with the objects added since.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    /// Every object with its type.
    pub fn objects(&mut self) -> Result<BTreeMap<String, String>, Error> {
        self.read(|own| {
            Ok(own
                .world
                .objects
                .iter()
                .map(|object| {
                    (object.name.to_ascii_lowercase(), own.world.types[object.kind].name.to_ascii_lowercase())
                })
                .collect())
        })
    }

    /// The atoms that are known to be true, sorted. Derived ones are not listed.
    pub fn facts(&mut self) -> Result<Vec<String>, Error> {
        self.read(|own| Ok(own.rows(Table::Facts).keys().cloned().collect()))
    }

    /// The fluents that have a value.
    pub fn numbers(&mut self) -> Result<BTreeMap<String, Number>, Error> {
        self.read(|own| {
            Ok(own
                .state
                .values
                .iter()
                .map(|(fluent, value)| (own.world.show_fluent(fluent).to_ascii_lowercase(), value.clone()))
                .collect())
        })
    }

    /// The open goals, the most urgent first.
    pub fn goals(&mut self) -> Result<Vec<Goal>, Error> {
        self.read(|own| Ok(own.by_urgency().into_iter().map(|wish| wish.row.goal.clone()).collect()))
    }

    /// The time.
    pub fn clock(&mut self) -> Result<f64, Error> {
        self.read(|own| Ok(own.clock))
    }

    /// The `last` entries of a log, oldest first.
    pub fn entries(&mut self, log: Log, last: usize) -> Result<Vec<serde_json::Value>, Error> {
        self.read(|own| own.store.entries(log, last)?.iter().map(|entry| from_json(entry)).collect())
    }
}
