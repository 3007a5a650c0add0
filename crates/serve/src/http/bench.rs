//! One model with its workbench. Every change is in its file before it is acknowledged.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use planward_engine::internal::write_file;
use planward_engine::{Budget, Diagnostic, Error, Problem, Source};
use planward_workbench::{Document, Draft, Edit, Workbench};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Refusal;
use super::folder::{Folder, storage};
use super::jobs::Job;

const FORMAT: u64 = 1;
pub const FILE: &str = "bench.json";
/// Lints are not worth a longer wait while someone types.
const LINTING: Duration = Duration::from_millis(300);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub name: String,
    pub text: String,
}

impl File {
    pub fn source(&self) -> Source {
        Source::from_bytes(&*self.name, self.text.as_bytes())
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Texts {
    format: u64,
    /// It goes up with each change of the files.
    pub revision: u64,
    pub files: Vec<File>,
    /// What the files in the folder held when they were last read or written here.
    known: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct Stored<T, D> {
    #[serde(flatten)]
    texts: T,
    workbench: D,
}

pub struct Bench {
    folder: PathBuf,
    /// Keeps other servers out.
    _lock: std::fs::File,
    pub texts: Texts,
    /// While the model has errors, the work on its plan waits.
    work: Result<Arc<Workbench>, Box<(Document, Error)>>,
    /// It goes up with each change of the files or the plan.
    pub changes: u64,
    pub job: Option<(Arc<Job>, Value)>,
}

fn check(files: &[File]) -> Result<(), Refusal> {
    match files {
        [_] => Ok(()),
        [domain, problem] if domain.name != problem.name => Ok(()),
        _ => Err(Refusal::bad("a model has one file, or a domain and a problem with different names")),
    }
}

fn read(
    files: &[File],
    document: Document,
    budget: &mut Budget,
) -> Result<Arc<Workbench>, Box<(Document, Error)>> {
    match Problem::read(files.iter().map(File::source).collect(), budget) {
        Ok(problem) => Ok(Workbench::with_document(problem, document).into()),
        Err(error) => Err((document, error).into()),
    }
}

pub fn lock(folder: &Path) -> Result<std::fs::File, Refusal> {
    let file = std::fs::File::create(folder.join("lock")).map_err(storage)?;
    file.try_lock().map_err(|_| Refusal::new(StatusCode::CONFLICT, "another server has this bench open"))?;
    Ok(file)
}

fn load(folder: &Path) -> Result<(Texts, Document), Refusal> {
    let damaged = |problem: &dyn std::fmt::Display| {
        Refusal::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            format!("cannot open the bench, and it is left as it is: {problem}"),
        )
    };
    let bytes = std::fs::read(folder.join(FILE)).map_err(|error| damaged(&error))?;
    let value: Value = serde_json::from_slice(&bytes).map_err(|error| damaged(&error))?;
    if value["format"].as_u64() > Some(FORMAT) {
        return Err(damaged(&"it needs a newer planward"));
    }
    let Stored { texts, workbench } = serde_json::from_value(value).map_err(|error| damaged(&error))?;
    Ok((texts, Document::from_json(workbench)?))
}

impl Bench {
    /// A new bench in an empty `folder`. The files may be `on_disk` under their names.
    pub fn create(
        folder: PathBuf,
        files: Vec<File>,
        on_disk: bool,
        document: Document,
        budget: &mut Budget,
    ) -> Result<Self, Refusal> {
        check(&files)?;
        let known =
            files.iter().filter(|_| on_disk).map(|file| (file.name.clone(), file.text.clone())).collect();
        let work = read(&files, document, budget);
        let bench = Self {
            _lock: lock(&folder)?,
            folder,
            texts: Texts { format: FORMAT, revision: 0, files, known },
            work,
            changes: 0,
            job: None,
        };
        bench.write().map(|()| bench)
    }

    pub fn open(folder: PathBuf, budget: &mut Budget) -> Result<Self, Refusal> {
        let (lock, (texts, document)) = (lock(&folder)?, load(&folder)?);
        Ok(Self {
            _lock: lock,
            folder,
            work: read(&texts.files, document, budget),
            texts,
            changes: 0,
            job: None,
        })
    }

    fn write(&self) -> Result<(), Refusal> {
        let text = serde_json::to_string(&Stored { texts: &self.texts, workbench: self.document() })
            .expect("it has only strings as keys");
        write_file(&self.folder.join(FILE), &text).map_err(storage)
    }

    /// Stores a change or, if that fails, goes back to what is stored.
    fn commit(&mut self) -> Result<(), Refusal> {
        self.changes += 1;
        self.write().inspect_err(|_| {
            if let Ok((texts, document)) = load(&self.folder) {
                (self.work, self.texts) = (read(&texts.files, document, &mut Budget::default()), texts);
            }
        })
    }

    pub fn document(&self) -> &Document {
        self.work.as_ref().map_or_else(|waiting| &waiting.0, |workbench| workbench.document())
    }

    pub fn workbench(&self) -> Result<&Arc<Workbench>, Refusal> {
        self.work.as_ref().map_err(|waiting| waiting.1.clone().into())
    }

    pub fn rehearsal(&self) -> PathBuf {
        self.folder.join("rehearsal")
    }

    pub fn edit(&mut self, edit: Edit, budget: &mut Budget) -> Result<(), Refusal> {
        Arc::make_mut(self.work.as_mut().map_err(|waiting| waiting.1.clone())?).edit(edit, budget)?;
        self.commit()
    }

    /// Takes a job's draft. If the bench has had other `changes` meanwhile they stand, and it becomes a snapshot.
    pub fn adopt(
        &mut self,
        draft: Draft,
        label: &str,
        changes: u64,
        budget: &mut Budget,
    ) -> Result<Option<String>, Refusal> {
        if changes == self.changes {
            return self.edit(Edit::Adopt { draft, label: label.to_owned() }, budget).map(|()| None);
        }
        let name = format!("{label} {}", &super::secret()[..4]);
        self.edit(Edit::Snapshot { name: name.clone(), draft: Some(draft) }, budget).map(|()| Some(name))
    }

    /// Replaces the texts, unless they have changed since the `revision` that the client has.
    pub fn retype(&mut self, revision: u64, files: Vec<File>, budget: &mut Budget) -> Result<(), Refusal> {
        check(&files)?;
        if files == self.texts.files {
            return Ok(());
        } else if revision != self.texts.revision {
            return Err(Refusal::new(StatusCode::CONFLICT, "the model has been edited elsewhere meanwhile"));
        }
        // It was for another model.
        _ = std::fs::remove_dir_all(self.rehearsal());
        self.work = read(&files, self.document().clone(), budget);
        (self.texts.revision, self.texts.files) = (revision + 1, files);
        self.commit()
    }

    /// Writes a text into the served folder. If it is one of the model's files, that takes the `name`.
    pub fn save(
        &mut self,
        folder: &Folder,
        file: Option<usize>,
        name: String,
        budget: &mut Budget,
    ) -> Result<(), Refusal> {
        let mut files = self.texts.files.clone();
        let text = match file {
            Some(place) => {
                let file = files.get_mut(place).ok_or_else(|| Refusal::bad("there is no such file"))?;
                file.name = name.clone();
                file.text.clone()
            }
            None if files.iter().any(|file| file.name == name) => {
                return Err(Refusal::bad("the plan cannot take the place of the model"));
            }
            None => self.workbench()?.export(budget)?.text,
        };
        check(&files)?;
        folder.write(&name, &text, self.texts.known.get(&name))?;
        self.texts.known.insert(name, text);
        self.retype(self.texts.revision, files, budget)?;
        self.write()
    }

    /// The model's messages, and how it stands with the folder.
    pub fn describe_model(&self, budget: &mut Budget) -> Value {
        let diagnostics = match self.work.as_ref().map_err(Box::as_ref) {
            Ok(workbench) => {
                let lints = budget.at_most(LINTING, |budget| workbench.problem().lints(budget));
                [workbench.problem().warnings().to_vec(), lints.unwrap_or_default()].concat()
            }
            Err((_, error)) if error.diagnostics.is_empty() => {
                Error::new(error.status, "limit", error.to_string().trim()).diagnostics
            }
            Err((_, error)) => error.diagnostics.clone(),
        };
        let with_length = |diagnostic: &Diagnostic| {
            let mut object = json!(diagnostic);
            object["length"] = json!(diagnostic.bytes.as_ref().map(ExactSizeIterator::len));
            object
        };
        json!({
            "revision": self.texts.revision,
            "saved": Value::from_iter(self.texts.files.iter().map(|file| self.texts.known.get(&file.name) == Some(&file.text))),
            "readable": self.work.is_ok(),
            "diagnostics": Value::from_iter(diagnostics.iter().map(with_length)),
            "catalogue": self.work.as_ref().ok().map(|workbench| workbench.catalogue()),
            "rehearsing": self.rehearsal().exists(),
        })
    }
}
