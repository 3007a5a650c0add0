//! `planward batch`

use std::collections::HashMap;
use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::{Read, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Mutex;
use std::time::Duration;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::solve::save;
use super::table::{self, Row, Run};
use super::{Launcher, LimitArguments, output, watchdog};
use crate::internal::{Outline, Shelf, domain_for};
use crate::{Budget, Error, Outcome, Status, read_file};

const DEFAULT_TIME: Duration = Duration::from_secs(60);

#[derive(Args)]
#[command(
    after_help = "By default each run gets 60 seconds and an equal share of the memory. The same command again runs only what is missing."
)]
pub struct Arguments {
    /// Problem files, or folders to search for them. Each one's domain lies beside it or one folder up
    #[arg(required_unless_present = "list")]
    paths: Vec<PathBuf>,
    /// A file with one task a line: PROBLEM, or DOMAIN and PROBLEM with a comma between them
    #[arg(long, value_name = "FILE")]
    list: Option<PathBuf>,
    /// The folder for results.jsonl, results.csv and report.html
    #[arg(long, value_name = "FOLDER", default_value = "results")]
    output: PathBuf,
    /// What to run: `default`, METHOD or METHOD:HEURISTIC, separated by commas
    #[arg(long, value_name = "RUNS", value_parser = Run::named, value_delimiter = ',', default_value = "default")]
    runs: Vec<Run>,
    /// Find cheapest plans, with proofs
    #[arg(long, conflicts_with = "anytime")]
    optimal: bool,
    /// Improve each plan until its time limit
    #[arg(long)]
    anytime: bool,
    /// The processes that run at once, each with one thread [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    limits: LimitArguments,
}

struct Task {
    problem: PathBuf,
    domain: Result<PathBuf, Error>,
}

/// One run on one task.
struct Job<'a> {
    task: &'a Task,
    run: &'a Run,
    options: Vec<String>,
    /// Changes with the files' names and contents and with the options, so that a stale result is never reused.
    key: String,
}

fn failure(path: &Path, error: impl std::fmt::Display) -> Error {
    Error::new(Status::InputError, "unreadable", format!("cannot use `{}`: {error}", path.display()))
}

/// Finds the tasks. Each folder is listed once, however many problems it has.
#[derive(Default)]
struct Finder {
    shelf: Shelf,
    domains: HashMap<PathBuf, Vec<(PathBuf, Outline)>>,
    tasks: Vec<Task>,
}

impl Finder {
    fn add(&mut self, path: &Path) -> Result<(), Error> {
        if !path.is_dir() {
            let outline = Outline::of(&read_file(path)?);
            self.pair(path.to_owned(), outline);
            return Ok(());
        }
        for (problem, outline) in self.shelf.list(path) {
            // A file that defines nothing is run too, so that its mistake is seen.
            if outline.problem.is_some() || outline.domain.is_none() {
                self.pair(problem, outline);
            }
        }
        let mut entries: Vec<_> = path.read_dir().map_err(|error| failure(path, error))?.flatten().collect();
        entries.sort_by_key(std::fs::DirEntry::path);
        let is_wanted = |entry: &&std::fs::DirEntry| {
            entry.file_type().is_ok_and(|kind| kind.is_dir())
                || entry.path().extension().is_some_and(|ending| ending == "mdp" || ending == "pomdp")
        };
        entries.iter().filter(is_wanted).try_for_each(|entry| self.add(&entry.path()))
    }

    fn pair(&mut self, problem: PathBuf, outline: Outline) {
        let domain = match outline {
            Outline { domain: None, problem: Some(wanted) } => {
                let files = self.domains.entry(problem.with_file_name("")).or_insert_with(|| {
                    self.shelf
                        .around(&problem)
                        .into_iter()
                        .filter(|(_, outline)| outline.domain.is_some())
                        .collect()
                });
                domain_for(&problem, &wanted, files)
            }
            _ => Ok(problem.clone()),
        };
        self.tasks.push(Task { problem, domain });
    }

    fn add_list(&mut self, list: &Path) -> Result<(), Error> {
        let (source, folder) = (read_file(list)?, list.parent().unwrap_or(Path::new("")));
        let mut reader = csv::ReaderBuilder::new();
        reader.has_headers(false).flexible(true).comment(Some(b'#')).trim(csv::Trim::All);
        for record in reader.from_reader(source.text().as_bytes()).records() {
            let record = record.map_err(|error| failure(list, error))?;
            match &record
                .iter()
                .filter(|name| !name.is_empty())
                .map(|name| folder.join(name))
                .collect::<Vec<_>>()[..]
            {
                [] => {}
                [problem] => self.add(problem)?,
                [domain, problem] => {
                    self.tasks.push(Task { problem: problem.clone(), domain: Ok(domain.clone()) })
                }
                _ => {
                    return Err(failure(
                        list,
                        format!(
                            "line {} names more than two files",
                            record.position().map_or(0, csv::Position::line)
                        ),
                    ));
                }
            }
        }
        Ok(())
    }
}

/// The file of results, to which each is added as it comes.
struct Journal {
    file: File,
    known: HashMap<String, Value>,
}

impl Journal {
    fn open(path: &Path) -> std::io::Result<Self> {
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(std::io::Error::other("another batch is writing to it"));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        // A kill may have cut the last line short.
        bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        file.set_len(bytes.len() as u64)?;
        let entries =
            bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok());
        Ok(Self {
            file,
            known: entries.filter_map(|entry| Some((entry["key"].as_str()?.to_owned(), entry))).collect(),
        })
    }
}

pub fn run(arguments: &Arguments, launcher: &Launcher) -> u8 {
    arguments.run(launcher).unwrap_or_else(|error| output::outcome(&error.into(), false))
}

impl Arguments {
    fn run(&self, launcher: &Launcher) -> Result<u8, Error> {
        let mut finder = Finder::default();
        self.paths.iter().try_for_each(|path| finder.add(path))?;
        self.list.iter().try_for_each(|list| finder.add_list(list))?;
        if finder.tasks.is_empty() {
            return Err(Error::new(Status::UsageError, "usage", "no problem file was found"));
        }
        let mut keys = std::collections::HashSet::new();
        let jobs = finder.tasks.iter().flat_map(|task| self.runs.iter().map(move |run| self.job(task, run)));
        let jobs: Vec<_> = jobs.filter(|job| keys.insert(job.key.clone())).collect();
        let path = self.output.join("results.jsonl");
        let journal = std::fs::create_dir_all(&self.output)
            .and_then(|()| Journal::open(&path))
            .map_err(|error| failure(&path, error))?;
        let waiting: Vec<_> = jobs.iter().filter(|job| !journal.known.contains_key(&job.key)).collect();
        let style =
            ProgressStyle::with_template("{wide_bar} {pos}/{len} {elapsed}").expect("the template is right");
        let bar = ProgressBar::new(jobs.len() as u64)
            .with_style(style)
            .with_position((jobs.len() - waiting.len()) as u64);
        let workers = self
            .jobs
            .or(std::thread::available_parallelism().ok())
            .map_or(1, usize::from)
            .min(waiting.len().max(1));
        let megabytes = self
            .limits
            .memory_limit
            .unwrap_or_else(|| (Budget::default().free_memory() >> 20) / workers as u64);
        let (shared, stop) = (Mutex::new((waiting.into_iter(), journal)), watchdog::signals());
        let lock = || shared.lock().expect("no worker panics");
        let next = || lock().0.next().filter(|_| !stop.is_cancelled());
        let work = || -> std::io::Result<()> {
            while let Some(job) = next() {
                let entry = job.execute(launcher, megabytes)?;
                // A run that Ctrl-C has cut short says nothing about its task.
                if !stop.is_cancelled() && entry["reason"] != "interrupted" {
                    let journal = &mut lock().1;
                    journal.file.write_all(format!("{entry}\n").as_bytes())?;
                    journal.known.insert(job.key.clone(), entry);
                    bar.inc(1);
                }
            }
            Ok(())
        };
        let worked = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("no worker panics"))
        });
        bar.finish_and_clear();
        worked.map_err(|error| failure(&path, error))?;
        let known = &lock().1.known;
        let done: Vec<_> = jobs.iter().filter_map(|job| Some((job, known.get(&job.key)?))).collect();
        Ok(self.report(&done, if done.len() < jobs.len() { 130 } else { 0 }))
    }

    fn job<'a>(&self, task: &'a Task, run: &'a Run) -> Job<'a> {
        let mut options =
            vec![format!("--time-limit={}", self.limits.time_limit.unwrap_or(DEFAULT_TIME).as_secs_f64())];
        options.extend(run.options.method.map(|method| format!("--method={}", method.name())));
        options.extend(run.heuristics().iter().map(|name| format!("--heuristic={name}")));
        options.extend(
            [(self.optimal, "--optimal"), (self.anytime, "--anytime")]
                .into_iter()
                .filter(|flag| flag.0)
                .map(|flag| flag.1.to_owned()),
        );
        let mut hasher = std::hash::DefaultHasher::new();
        (&options, self.limits.memory_limit).hash(&mut hasher);
        for path in task.domain.iter().chain([&task.problem]) {
            (path.canonicalize().unwrap_or(path.clone()), std::fs::read(path).ok()).hash(&mut hasher);
        }
        Job { task, run, options, key: format!("{:016x}", hasher.finish()) }
    }

    fn report(&self, done: &[(&Job, &Value)], code: u8) -> u8 {
        let rows = done.iter().map(|(job, entry)| job.run.row(&job.task.problem.to_string_lossy(), entry));
        let rows: Vec<Row> = [table::header()].into_iter().chain(rows).collect();
        let mut statuses: Vec<_> = rows[1..].iter().map(|row| row[table::STATUS].clone()).collect();
        statuses.sort();
        statuses.dedup();
        let (mut summary, mut times) =
            (vec![[vec!["run".to_owned()], statuses.clone()].concat()], Vec::new());
        for run in &self.runs {
            let own = done.iter().zip(&rows[1..]).filter(|((job, _), _)| job.run.name == run.name);
            let counts = statuses.iter().map(|status| {
                own.clone().filter(|(_, row)| row[table::STATUS] == *status).count().to_string()
            });
            summary.push([run.name.clone()].into_iter().chain(counts).collect());
            let answered = own
                .map(|((_, entry), _)| entry)
                .filter(|entry| entry["status"] == "solved" || entry["status"] == "unsolvable");
            times.push((
                run.name.as_str(),
                answered.filter_map(|entry| entry["statistics"]["seconds"].as_f64()).collect(),
            ));
        }
        let is_saved = save(&self.output.join("results.csv"), &table::csv(&rows))
            & save(&self.output.join("report.html"), &crate::internal::report(&summary, &times, &rows));
        output::answer(&table::text(&summary, 1), if is_saved { code } else { output::WRITE_FAILED })
    }
}

impl Job<'_> {
    fn execute(&self, launcher: &Launcher, megabytes: u64) -> std::io::Result<Value> {
        let Task { problem, domain } = self.task;
        let outcome = match domain {
            Err(error) => Outcome::from(error.clone()).to_json(),
            Ok(domain) => {
                let mut command = launcher.command();
                command
                    .args(["solve", "--json", "--threads=1", &format!("--memory-limit={megabytes}")])
                    .args(&self.options);
                let ended = command.arg("--").args([domain, problem]).stdin(Stdio::null()).output()?;
                serde_json::from_slice(&ended.stdout).unwrap_or_else(|_| {
                    json!({ "status": "unknown", "reason": "crashed", "exit": ended.status.to_string(), "stderr": String::from_utf8_lossy(&ended.stderr) })
                })
            }
        };
        let domain = domain.as_ref().ok().map(|domain| domain.to_string_lossy());
        let mut entry = json!({ "key": self.key, "domain": domain, "problem": problem.to_string_lossy(), "run": self.run.name, "options": self.options });
        outcome.as_object().into_iter().flatten().for_each(|(key, value)| entry[key] = value.clone());
        Ok(entry)
    }
}
