//! Changes that a knowledge base is told of, and its goals.

use planward_engine::{Budget, Error, Source, Status, number};
use planward_model::{self as model, Cell, Features, FileId, Subtask, Term};
use planward_validate::{Interpreter, Names};
use serde::{Deserialize, Serialize};

use super::KnowledgeBase;
use crate::{Event, Table, exact, input_error, rounded, to_json};

/// The condition that stands for the problem's own network of tasks.
pub const NETWORK: &str = "(:htn)";
/// Times are whole millionths in 64 bits.
const MAX_TIME: f64 = 1e12;

/// Something that is wanted. It is dropped once it is reached.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Goal {
    /// Its name. By default, its condition. A goal replaces one of the same name.
    #[serde(default)]
    pub name: String,
    /// Any PDDL condition or, in a hierarchical domain, a compound task.
    pub condition: String,
    /// Goals with a higher one are planned for first.
    #[serde(default)]
    pub priority: i64,
    /// The time on the clock after which it is of no use.
    #[serde(default)]
    pub deadline: Option<f64>,
    /// Why the agent has no plan for it, if it has tried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked: Option<String>,
}

/// One change to a knowledge base. In JSON it is an object with one key, such as `{"tell": "(at r1 lab)"}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Update {
    /// `ATOM`, `(not ATOM)` or `(= FLUENT NUMBER)` holds.
    Tell(String),
    /// An atom is false, or a fluent has no value.
    Retract(String),
    /// There is a new object.
    Object {
        /// Its name.
        name: String,
        /// Its type.
        #[serde(rename = "type")]
        kind: String,
    },
    /// An object that was added is gone, with all facts, numbers and goals that name it.
    Forget(String),
    /// There is a new goal.
    Goal(Goal),
    /// The goal with this name is no longer wanted.
    Cancel(String),
    /// The clock has got to this time. An earlier one than it shows changes nothing.
    Time(f64),
    /// An action that was given up may be tried again.
    Allow(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Row {
    pub goal: Goal,
    /// Goals are numbered as they come.
    order: u64,
}

pub enum Aim {
    Condition(model::Goal),
    Task(Subtask),
    Network,
}

/// A goal with its names looked up.
pub struct Wish {
    pub row: Row,
    pub aim: Aim,
}

/// A cell with its value: for an atom, any if it is true.
pub type Assertion = (Cell, Option<number::Number>);

fn misfit(problem: String) -> Error {
    input_error("update", problem)
}

/// What `ATOM`, `(not ATOM)` or `(= FLUENT NUMBER)` says.
pub fn assertion(names: &Names, text: &str) -> Result<Assertion, Error> {
    let equation = text.trim().strip_prefix("(=").and_then(|rest| rest.strip_suffix(')')?.rsplit_once(')'));
    let Some((fluent, value)) = equation else {
        return names
            .literal(&text.to_ascii_lowercase())
            .map(|(atom, value)| (Cell::Atom(atom), value.then(Default::default)))
            .map_err(misfit);
    };
    let value = number::parse(value.trim())
        .ok_or_else(|| misfit(format!("expected a number, found `{}`", value.trim())))?;
    Ok((Cell::Fluent(names.fluent(&format!("{fluent})")).map_err(misfit)?), Some(value)))
}

impl KnowledgeBase {
    /// A condition, the number of its free variables, and the features that it uses.
    pub(crate) fn formula(
        &self,
        name: &str,
        text: &str,
        may_be_open: bool,
    ) -> Result<(model::Goal, usize, Features), Error> {
        let source = Source::new(name, text);
        let read = planward_pddl::read_formula(
            &self.world,
            &source,
            FileId::new(self.problem.sources().count()),
            may_be_open,
            &mut Budget::default(),
        )?;
        read.map_err(|diagnostics| {
            Error::from_diagnostics(
                &diagnostics,
                &self.problem.sources().chain([&source]).collect::<Vec<_>>(),
            )
        })
    }

    pub(super) fn understand(&self, row: Row) -> Result<Wish, Error> {
        let (text, head) =
            (&row.goal.condition, planward_engine::Step::parse(&row.goal.condition).map(|step| step.name));
        let aim = if text == NETWORK && self.world.network.is_some() {
            Aim::Network
        } else if head
            .is_some_and(|head| self.world.tasks.iter().any(|task| task.name.eq_ignore_ascii_case(&head)))
        {
            let (name, arguments) = Names::new(&self.world).task(text).map_err(misfit)?;
            Aim::Task(Subtask { name, terms: arguments.into_iter().map(Term::Object).collect() })
        } else {
            Aim::Condition(self.formula("goal", text, false)?.0)
        };
        Ok(Wish { row, aim })
    }

    pub(super) fn add_goal(&mut self, goal: &Goal) -> Result<(), Error> {
        if goal.deadline.is_some_and(|deadline| !(0.0..=MAX_TIME).contains(&deadline)) {
            return Err(misfit(format!("a deadline must be between 0 and {MAX_TIME}")));
        }
        let name = if goal.name.is_empty() { &goal.condition } else { &goal.name };
        let order = self.wishes.values().map(|wish| wish.row.order + 1).max().unwrap_or(0);
        let wish =
            self.understand(Row { goal: Goal { name: name.clone(), blocked: None, ..goal.clone() }, order })?;
        self.put(Table::Goals, name, to_json(&wish.row));
        self.wishes.insert(name.clone(), wish);
        self.news.has_new_goals = true;
        Ok(())
    }

    pub(crate) fn drop_goal(&mut self, name: &str) -> bool {
        self.remove(Table::Goals, name);
        self.wishes.remove(name).is_some()
    }

    /// Notes why a goal has no plan, or that it has one. A new reason is an event.
    pub(crate) fn block(&mut self, name: &str, reason: Option<String>) {
        let Some(wish) = self.wishes.get_mut(name).filter(|wish| wish.row.goal.blocked != reason) else {
            return;
        };
        wish.row.goal.blocked.clone_from(&reason);
        let row = to_json(&wish.row);
        self.put(Table::Goals, name, row);
        reason.into_iter().for_each(|reason| self.record(Event::Blocked { goal: name.to_owned(), reason }));
    }

    /// The goals by priority, then by deadline, then as they came.
    pub(crate) fn by_urgency(&self) -> Vec<&Wish> {
        let mut wishes: Vec<_> = self.wishes.values().collect();
        wishes.sort_by_key(|wish| {
            (
                std::cmp::Reverse(wish.row.goal.priority),
                wish.row.goal.deadline.unwrap_or(f64::INFINITY).to_bits(),
                wish.row.order,
            )
        });
        wishes
    }

    /// Makes all `updates` in order or, if one is wrong, none.
    pub fn update(&mut self, updates: &[Update]) -> Result<(), Error> {
        self.transact(|own| own.update_within(updates))
    }

    /// Like [`Self::update`], and moves the [`Self::bookmark`] on in the same transaction.
    pub fn update_with_bookmark(&mut self, updates: &[Update]) -> Result<(), Error> {
        self.transact(|own| {
            own.set("bookmark", &(own.get::<usize>("bookmark")? + 1));
            own.update_within(updates)
        })
    }

    /// How often [`Self::update_with_bookmark`] has succeeded, so that a feed can go on where a crash has stopped it.
    pub fn bookmark(&mut self) -> Result<usize, Error> {
        self.read(|own| own.get("bookmark"))
    }

    pub(crate) fn update_within(&mut self, updates: &[Update]) -> Result<(), Error> {
        let is_assertion = |update: &Update| matches!(update, Update::Tell(_) | Update::Retract(_));
        for run in updates.chunk_by(|one, other| {
            std::mem::discriminant(one) == std::mem::discriminant(other)
                || is_assertion(one) && is_assertion(other)
        }) {
            let (world, names) = (self.world.clone(), std::cell::OnceCell::new());
            run.iter()
                .try_for_each(|update| self.make(update, || names.get_or_init(|| Names::new(&world))))?;
            if matches!(run[0], Update::Object { .. } | Update::Forget(_)) {
                self.rebuild()?;
            }
        }
        if updates.iter().any(|update| !matches!(update, Update::Time(_))) {
            self.record(Event::Updated { updates: updates.to_vec() });
        }
        Ok(())
    }

    /// What an update says of the state, if anything.
    pub(crate) fn assertion_of(names: &Names, update: &Update) -> Result<Option<Assertion>, Error> {
        Ok(Some(match update {
            Update::Tell(text) => assertion(names, text)?,
            Update::Retract(text) => (
                names
                    .atom(text)
                    .map(Cell::Atom)
                    .or_else(|problem| names.fluent(text).map(Cell::Fluent).map_err(|_| misfit(problem)))?,
                None,
            ),
            _ => return Ok(None),
        }))
    }

    fn make<'a, 'b: 'a>(&mut self, update: &Update, names: impl Fn() -> &'a Names<'b>) -> Result<(), Error> {
        match update {
            Update::Tell(_) | Update::Retract(_) => Self::assertion_of(names(), update)?
                .into_iter()
                .try_for_each(|assertion| self.assert(assertion))?,
            Update::Object { name, kind } => {
                let [name, kind] = [name, kind].map(|word| word.to_ascii_lowercase());
                let is_name = |word: &&String| {
                    word.starts_with(char::is_alphanumeric)
                        && word
                            .chars()
                            .all(|character| character.is_alphanumeric() || "-_.".contains(character))
                };
                let old = self
                    .world
                    .objects
                    .iter()
                    .find(|object| object.name.eq_ignore_ascii_case(&name))
                    .map(|object| &self.world.types[object.kind].name)
                    .or(self.rows(Table::Objects).get(&name));
                match (old, [&name, &kind].into_iter().find(|word| !is_name(word)).cloned()) {
                    (_, Some(word)) => {
                        return Err(misfit(format!(
                            "`{word}` is not a name: use letters, digits, `-`, `_` and `.`"
                        )));
                    }
                    (Some(old), _) if !old.eq_ignore_ascii_case(&kind) => {
                        return Err(misfit(format!("`{name}` already has the type `{old}`")));
                    }
                    (Some(_), _) => {}
                    (None, _) => self.put(Table::Objects, &name, kind.clone()),
                }
            }
            Update::Forget(name) => self.forget(&name.to_ascii_lowercase())?,
            Update::Goal(goal) => self.add_goal(goal)?,
            Update::Cancel(name) if self.drop_goal(name) => self.news.has_new_goals = true,
            Update::Cancel(name) => return Err(misfit(format!("there is no open goal `{name}`"))),
            Update::Time(time) => self.advance(*time)?,
            Update::Allow(action) => {
                let step = self.world.write_step(&names().action(action).map_err(misfit)?);
                self.remove(Table::Agent, &format!("failures {step}"));
                self.news.gives_hope = true;
            }
        }
        Ok(())
    }

    fn assert(&mut self, (cell, value): Assertion) -> Result<(), Error> {
        let changes = match &cell {
            Cell::Atom(atom) if self.world.predicates[atom.predicate].stratum.is_some() => {
                return Err(misfit(format!(
                    "{} is derived, so it follows from other facts",
                    self.world.show_atom(atom)
                )));
            }
            Cell::Atom(atom) => self.learn(atom, value.is_some()) | self.set_atom(atom, value.is_some()),
            Cell::Fluent(fluent) => self.set_value(fluent, value),
        };
        self.news.gives_hope |= changes;
        self.news.cells.extend(changes.then_some(cell));
        Ok(())
    }

    fn forget(&mut self, name: &str) -> Result<(), Error> {
        let names_it = |text: &str| {
            text.split(['(', ')'])
                .flat_map(|part| part.split_whitespace().skip(1))
                .any(|word| word.eq_ignore_ascii_case(name))
        };
        let steps = self
            .rows(Table::Steps)
            .values()
            .map(|row| crate::from_json(row))
            .collect::<Result<Vec<crate::agent::Task>, _>>()?;
        if !self.rows(Table::Objects).contains_key(name) {
            return Err(misfit(format!("`{name}` is not an object that was added to the problem's")));
        } else if let Some(task) = steps.iter().find(|task| task.attempt.is_some() && names_it(&task.action))
        {
            return Err(misfit(format!("`{name}` is in use by {}, which is running", task.action)));
        }
        let goals: Vec<_> = self
            .wishes
            .iter()
            .filter(|(_, wish)| names_it(&wish.row.goal.condition))
            .map(|(name, _)| name.clone())
            .collect();
        goals.iter().for_each(|goal| _ = self.drop_goal(goal));
        for table in [Table::Facts, Table::Numbers, Table::Agent] {
            let keys: Vec<_> = self
                .rows(table)
                .keys()
                .filter(|key| key.contains('(') && names_it(&key[key.find('(').unwrap_or(0)..]))
                .cloned()
                .collect();
            keys.iter().for_each(|key| self.remove(table, key));
        }
        self.remove(Table::Objects, name);
        Ok(())
    }

    /// Moves the clock on, and lets the problem's timed literals happen.
    pub(crate) fn advance(&mut self, time: f64) -> Result<(), Error> {
        if !(0.0..=MAX_TIME).contains(&time) {
            return Err(Error::new(
                Status::InputError,
                "update",
                format!("a time must be between 0 and {MAX_TIME}"),
            ));
        }
        let (world, time, is_first) = (
            self.world.clone(),
            rounded(time).max(self.clock),
            !self.rows(Table::Agent).contains_key("clock"),
        );
        let (interpreter, [from, to]) = (Interpreter::new(&world), [self.clock, time].map(exact));
        for event in world.events.iter().filter(|event| (is_first || from < event.time) && event.time <= to) {
            let change =
                interpreter.effects(&self.state, &event.effect, (&[], &[]), None, &mut Budget::default())?;
            self.apply(&change.unwrap_or_default());
        }
        self.clock = time;
        self.set("clock", &time);
        Ok(())
    }
}
