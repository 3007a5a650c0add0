//! Task networks as shared lists, each named by a number.
//!
//! A list holds entries in their order. An entry is a task, the test of a method's precondition, or a group: what is
//! left of a partially ordered method, as one list for each of its subtasks.

use std::cell::Cell;

use planward_base::Interner;
use planward_model::{Method, Model};
use smallvec::SmallVec;

/// The network with nothing in it.
pub const EMPTY: u32 = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    Task(u32),
    /// The test of this ground method.
    Test(u32),
    Group(u32),
}

impl Entry {
    fn pack(self) -> u32 {
        match self {
            Self::Task(task) => task << 2,
            Self::Test(method) => method << 2 | 1,
            Self::Group(group) => group << 2 | 2,
        }
    }

    fn unpack(word: u32) -> Self {
        [Self::Task, Self::Test, Self::Group][word as usize & 3](word >> 2)
    }
}

pub type Entries = SmallVec<[Entry; 8]>;

pub struct Networks<'a> {
    methods: Vec<&'a Method>,
    /// A first entry and the rest.
    lists: Interner<u32>,
    /// A lifted method and its lists.
    groups: Interner<u32>,
    /// The ticks spent on groups that have not been charged yet. Recursion can nest them to any depth.
    work: Cell<usize>,
}

impl<'a> Networks<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut lists = Interner::default();
        lists.intern(&[]);
        Self {
            methods: model.all_methods().collect(),
            lists,
            groups: Interner::default(),
            work: Cell::new(0),
        }
    }

    /// The ticks spent on groups since the last call.
    pub fn take_work(&self) -> usize {
        self.work.take()
    }

    /// Whether there is room for more. An entry has 30 bits for a number.
    pub fn has_room(&self) -> bool {
        self.lists.rows().len() + self.groups.rows().items().len() < 1 << 29
    }

    pub fn split(&self, list: u32) -> Option<(Entry, u32)> {
        let row = &self.lists.rows()[list];
        Some((Entry::unpack(*row.first()?), row[1]))
    }

    fn entries(&self, list: u32) -> impl Iterator<Item = Entry> {
        std::iter::successors(self.split(list), |&(_, rest)| self.split(rest)).map(|(entry, _)| entry)
    }

    pub fn prepend(&mut self, entries: &[Entry], rest: u32) -> u32 {
        entries.iter().rev().fold(rest, |rest, entry| self.lists.intern(&[entry.pack(), rest]).0 as u32)
    }

    /// The entries for the subtasks of a lifted method: in a group, unless they are to be done in their order.
    pub fn body(&mut self, method: u32, subtasks: impl Iterator<Item = u32>, is_linear: bool) -> Entries {
        let entries: Entries = subtasks.map(Entry::Task).collect();
        if is_linear || self.methods[method as usize].is_totally_ordered() {
            return entries;
        }
        let row: Vec<_> =
            [method].into_iter().chain(entries.iter().map(|&entry| self.prepend(&[entry], EMPTY))).collect();
        [Entry::Group(self.groups.intern(&row).0 as u32)].into_iter().collect()
    }

    /// The places in a group's row of the lists that wait for no other.
    fn unblocked(&self, group: u32) -> SmallVec<[usize; 8]> {
        let row = &self.groups.rows()[group];
        self.work.update(|work| work + 15 + 2 * row.len() + self.methods[row[0] as usize].orderings.len());
        let mut is_blocked: SmallVec<[bool; 32]> = row.iter().map(|&list| list == EMPTY).collect();
        for &(earlier, later) in &self.methods[row[0] as usize].orderings {
            is_blocked[later + 1] |= row[earlier + 1] != EMPTY;
        }
        (1..row.len()).filter(|&place| !is_blocked[place]).collect()
    }

    /// Appends the tasks and tests that nothing is ordered before.
    pub fn firsts(&self, list: u32, found: &mut Entries) {
        let mut open: SmallVec<[u32; 8]> = [list].into_iter().collect();
        while let Some(list) = open.pop() {
            match self.split(list) {
                Some((Entry::Group(group), _)) => open.extend(
                    self.unblocked(group).iter().rev().map(|&place| self.groups.rows()[group][place]),
                ),
                Some((entry, _)) => found.push(entry),
                None => {}
            }
        }
    }

    /// The network with `new` in place of the first entry that has this `index` in [`Self::firsts`].
    pub fn replace(&mut self, mut list: u32, mut index: usize, new: &[Entry]) -> u32 {
        // The groups on the way down, each with the place that is entered and what follows the group. Each list that
        // is still to be entered has its entry there, and the length of the path above it.
        let (mut path, mut open) = (SmallVec::<[_; 8]>::new(), SmallVec::<[_; 8]>::new());
        loop {
            match self.split(list) {
                Some((Entry::Group(group), rest)) => open.extend(
                    self.unblocked(group).iter().rev().map(|&place| ((group, place, rest), path.len())),
                ),
                _ if index == 0 => break,
                _ => index -= 1,
            }
            let (entered @ (group, place, _), depth) =
                open.pop().expect("the index is that of a first entry");
            path.truncate(depth);
            path.push(entered);
            list = self.groups.rows()[group][place];
        }
        list = self.prepend(new, self.split(list).map_or(EMPTY, |(_, rest)| rest));
        for &(group, place, rest) in path.iter().rev() {
            let mut row = self.groups.rows()[group].to_vec();
            row[place] = list;
            let mut left = row[1..].iter().filter(|&&list| list != EMPTY);
            let entries: Entries = match (left.next(), left.next()) {
                (only, None) => self.entries(only.copied().unwrap_or(EMPTY)).collect(),
                _ => [Entry::Group(self.groups.intern(&row).0 as u32)].into_iter().collect(),
            };
            list = self.prepend(&entries, rest);
        }
        list
    }

    /// Visits every task and test.
    pub fn each(&self, list: u32, mut visit: impl FnMut(Entry)) {
        let mut open: SmallVec<[u32; 8]> = [list].into_iter().collect();
        while let Some(list) = open.pop() {
            for entry in self.entries(list) {
                match entry {
                    Entry::Group(group) => open.extend_from_slice(&self.groups.rows()[group][1..]),
                    _ => visit(entry),
                }
            }
        }
    }
}
