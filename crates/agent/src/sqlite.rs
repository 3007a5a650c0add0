//! The built-in store.

use std::path::Path;
use std::time::Duration;

use planward_engine::Error;
use rusqlite::{Connection, OpenFlags};

use crate::store::FAILURE;
use crate::{Log, Store, Table, Write, input_error};

/// Marks a file as ours.
const APPLICATION: i32 = i32::from_be_bytes(*b"plnw");
/// How long to wait for another process's transaction, which may include planning.
const PATIENCE: Duration = Duration::from_secs(120);

/// A store on SQLite. Several processes may use one file at a time, and a commit is on the disk when it returns.
pub struct Sqlite {
    connection: Connection,
    name: String,
    is_in_memory: bool,
}

impl Sqlite {
    /// The version of the format.
    pub const FORMAT: i32 = 1;
    /// A store in memory keeps this many entries of each log, so that it does not grow without end.
    pub const KEPT_IN_MEMORY: i64 = 1000;

    /// An empty store in memory.
    pub fn in_memory() -> Result<Self, Error> {
        Self::prepare(Connection::open_in_memory(), "the knowledge base".to_owned(), true, true)
    }

    /// The store in a file. With `may_create`, a file that is missing or empty becomes a new one.
    pub fn open(path: impl AsRef<Path>, may_create: bool) -> Result<Self, Error> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
            | if may_create { OpenFlags::SQLITE_OPEN_CREATE } else { OpenFlags::empty() };
        // In front of a relative name, `./` keeps SQLite from taking it for `:memory:` or a URI.
        let opened =
            Connection::open_with_flags(Path::new(".").join(&path), flags | OpenFlags::SQLITE_OPEN_NO_MUTEX);
        Self::prepare(opened, format!("the knowledge base `{}`", path.as_ref().display()), false, may_create)
    }

    fn prepare(
        opened: rusqlite::Result<Connection>,
        name: String,
        is_in_memory: bool,
        may_create: bool,
    ) -> Result<Self, Error> {
        let connection =
            opened.map_err(|error| input_error(FAILURE, format!("cannot open {name}: {error}")))?;
        let mut store = Self { connection, name, is_in_memory };
        match store.with(|connection| set_up(connection, may_create))? {
            Some(problem) => Err(input_error(FAILURE, format!("{} {problem}", store.name))),
            None => Ok(store),
        }
    }

    /// A failure ends the transaction.
    fn with<T>(&mut self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, Error> {
        work(&self.connection).map_err(|error| {
            self.connection.execute_batch("ROLLBACK").ok();
            input_error(FAILURE, format!("cannot use {}, and nothing was changed: {error}", self.name))
        })
    }
}

/// Makes the tables of a new store, or says what is wrong with an old one, which it leaves alone.
fn set_up(connection: &Connection, may_create: bool) -> rusqlite::Result<Option<String>> {
    connection.busy_timeout(PATIENCE)?;
    connection.set_prepared_statement_cache_capacity(64);
    let header = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    match connection.query_row(header, [], |row| <(i32, i32, i64)>::try_from(row))? {
        (0, 0, 0) if may_create => {
            let tables = Table::ALL.map(|table| format!("CREATE TABLE IF NOT EXISTS {} (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;", table.name()));
            let logs = Log::ALL.map(|log| {
                format!(
                    "CREATE TABLE IF NOT EXISTS {} (id INTEGER PRIMARY KEY, value TEXT NOT NULL);",
                    log.name()
                )
            });
            connection.execute_batch(&format!(
                "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {} {} CREATE TABLE IF NOT EXISTS revision AS SELECT 0 AS number;
                 PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {}; COMMIT",
                tables.concat(), logs.concat(), Sqlite::FORMAT
            ))?;
        }
        (APPLICATION, Sqlite::FORMAT, _) => {
            let verdict: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            if verdict != "ok" {
                return Ok(Some(format!("is damaged: {}", verdict.lines().last().unwrap_or_default())));
            }
        }
        (APPLICATION, format, _) => {
            return Ok(Some(format!(
                "has format {format}, and this version of planward reads format {}; upgrade planward",
                Sqlite::FORMAT
            )));
        }
        _ => return Ok(Some("is not one of planward's".to_owned())),
    }
    connection.execute_batch("PRAGMA synchronous = FULL").map(|()| None)
}

impl Store for Sqlite {
    fn begin(&mut self, will_write: bool) -> Result<u64, Error> {
        self.with(|connection| {
            connection.prepare_cached(if will_write { "BEGIN IMMEDIATE" } else { "BEGIN" })?.execute([])?;
            connection
                .prepare_cached("SELECT number FROM revision")?
                .query_row([], |row| row.get(0).map(i64::cast_unsigned))
        })
    }

    fn rows(&mut self, table: Table) -> Result<Vec<(String, String)>, Error> {
        self.with(|connection| {
            connection
                .prepare_cached(&format!("SELECT key, value FROM {}", table.name()))?
                .query_map([], |row| row.try_into())?
                .collect()
        })
    }

    fn entries(&mut self, log: Log, last: usize) -> Result<Vec<String>, Error> {
        let query = format!(
            "SELECT value FROM (SELECT id, value FROM {} ORDER BY id DESC LIMIT ?) ORDER BY id",
            log.name()
        );
        self.with(|connection| {
            connection
                .prepare_cached(&query)?
                .query_map([i64::try_from(last).unwrap_or(-1)], |row| row.get(0))?
                .collect()
        })
    }

    fn commit(&mut self, writes: &[Write]) -> Result<(), Error> {
        let is_in_memory = self.is_in_memory;
        self.with(|connection| {
            let statement = |text: String| connection.prepare_cached(&text);
            for write in writes {
                match write {
                    Write::Put(table, key, value) => {
                        statement(format!("INSERT OR REPLACE INTO {} VALUES (?, ?)", table.name()))?
                            .execute([key, value])?
                    }
                    Write::Remove(table, key) => {
                        statement(format!("DELETE FROM {} WHERE key = ?", table.name()))?.execute([key])?
                    }
                    Write::Append(log, entry) => {
                        match statement(format!("INSERT INTO {} (value) VALUES (?)", log.name()))?
                            .insert([entry])?
                            - Self::KEPT_IN_MEMORY
                        {
                            old @ 1.. if is_in_memory => {
                                statement(format!("DELETE FROM {} WHERE id <= ?", log.name()))?
                                    .execute([old])?
                            }
                            _ => 0,
                        }
                    }
                };
            }
            if !writes.is_empty() {
                connection.prepare_cached("UPDATE revision SET number = number + 1")?.execute([])?;
            }
            connection.prepare_cached("COMMIT")?.execute([]).map(drop)
        })
    }
}
