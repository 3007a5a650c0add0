//! Where a knowledge base keeps its rows.

use planward_engine::Error;

/// The code of the diagnostic when a store fails.
pub const FAILURE: &str = "store";

/// Rows of a key and a value, both text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Table {
    /// The texts of the domain and the problem.
    Model,
    /// The objects that were added to the problem's, with their types.
    Objects,
    /// The atoms that are known to be true.
    Facts,
    /// The fluents with their values.
    Numbers,
    /// The goals that are still open.
    Goals,
    /// The steps that are planned or running.
    Steps,
    /// The clock, and whatever else an agent needs to go on.
    Agent,
}

impl Table {
    /// All of them.
    pub const ALL: [Self; 7] =
        [Self::Model, Self::Objects, Self::Facts, Self::Numbers, Self::Goals, Self::Steps, Self::Agent];

    /// Its name in the file.
    pub fn name(self) -> &'static str {
        ["model", "objects", "facts", "numbers", "goals", "steps", "agent"][self as usize]
    }
}

/// Entries in JSON that are only ever added to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Log {
    /// Each plan that the agent has adopted.
    Plans,
    /// Each [`Event`](crate::Event).
    History,
}

impl Log {
    /// All of them.
    pub const ALL: [Self; 2] = [Self::Plans, Self::History];

    /// Its name in the file.
    pub fn name(self) -> &'static str {
        ["plans", "history"][self as usize]
    }
}

/// One change to a store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Write {
    /// Gives a key its value.
    Put(Table, String, String),
    /// Removes a key.
    Remove(Table, String),
    /// Adds an entry.
    Append(Log, String),
}

/// Storage with transactions. The knowledge base keeps a copy of the tables, and reads them again only when someone
/// else has changed the revision.
pub trait Store: Send {
    /// Starts a transaction, and gives the revision that it sees. If it `will_write`, no other may until it ends.
    fn begin(&mut self, will_write: bool) -> Result<u64, Error>;

    /// Within a transaction, all rows of a table.
    fn rows(&mut self, table: Table) -> Result<Vec<(String, String)>, Error>;

    /// Within a transaction, the `last` entries of a log, oldest first.
    fn entries(&mut self, log: Log, last: usize) -> Result<Vec<String>, Error>;

    /// Ends the transaction by making all `writes`, in order, or on failure none. If there are any, the revision rises
    /// by one.
    fn commit(&mut self, writes: &[Write]) -> Result<(), Error>;
}
