//! The open documents, the files that belong with them, and their mistakes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use planward_engine::internal::{Outline, Shelf, domain_for};
use planward_engine::{Budget, Diagnostic, Error, Limits, Problem, Severity, Source, read_file};
use serde_json::{Value, json};

use super::document::{Document, uri_of};

/// Lints ground the task. After this long they are left out, so that typing is never held up.
const LINT_TIME: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Workspace {
    pub open: BTreeMap<PathBuf, Rc<Document>>,
    shelf: Shelf,
}

impl Workspace {
    fn document(&self, path: &Path) -> Option<Rc<Document>> {
        self.open
            .get(path)
            .cloned()
            .or_else(|| Some(Rc::new(Document::new(uri_of(path), read_file(path).ok()?.text()))))
    }

    /// The `files`, with what is open in place of what is saved.
    fn with_open(&self, mut files: Vec<(PathBuf, Outline)>) -> Vec<(PathBuf, Outline)> {
        files.retain(|(path, _)| !self.open.contains_key(path));
        files.extend(self.open.iter().map(|(path, document)| (path.clone(), document.outline.clone())));
        files
    }

    /// The files that define a domain and lie near `problem`, or are open.
    fn domains(&mut self, problem: &Path) -> Vec<(PathBuf, Outline)> {
        let saved = self.shelf.around(problem);
        self.with_open(saved).into_iter().filter(|(_, outline)| outline.domain.is_some()).collect()
    }

    /// The document, after its domain if that is in another file.
    pub fn model(&mut self, document: &Rc<Document>) -> Result<Vec<Rc<Document>>, Error> {
        let domain = match &document.outline {
            Outline { domain: None, problem: Some(wanted) } => {
                Some(choose(document.path(), wanted, &self.domains(document.path()))?)
            }
            _ => None,
        };
        Ok(domain.and_then(|path| self.document(&path)).into_iter().chain([document.clone()]).collect())
    }

    /// A domain, and its problems that are open, beside it or one folder down.
    pub fn family(&mut self, domain: &Rc<Document>) -> Vec<Rc<Document>> {
        let folder = domain.path().parent().unwrap_or(Path::new(""));
        let below = folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| path.is_dir());
        let saved = [folder.to_owned()]
            .into_iter()
            .chain(below)
            .flat_map(|folder| self.shelf.list(&folder))
            .collect();
        let (mut family, mut domains) = (vec![domain.clone()], BTreeMap::new());
        for (path, outline) in self.with_open(saved) {
            if let Outline { domain: None, problem: Some(wanted) } = outline
                && choose(
                    &path,
                    &wanted,
                    domains.entry(path.with_file_name("")).or_insert_with(|| self.domains(&path)),
                )
                .is_ok_and(|found| found == domain.path())
            {
                family.extend(self.document(&path));
            }
        }
        family
    }

    /// The document's diagnostics. Each carries its quick fix, if it has one, as `data`.
    pub fn diagnose(&mut self, document: &Rc<Document>) -> Vec<Value> {
        let model = match self.model(document) {
            Ok(model) => model,
            Err(error) => {
                return error
                    .diagnostics
                    .iter()
                    .map(|found| shown(found, std::slice::from_ref(document), Severity::Warning))
                    .collect();
            }
        };
        let sources = || model.iter().map(|part| Source::new(part.source.name(), part.text())).collect();
        let found = match Problem::read_loosely(sources(), &mut Budget::default()) {
            Ok(problem) => {
                let lints =
                    problem.lints(&mut Budget::new(Limits { time: Some(LINT_TIME), ..Limits::default() }));
                [problem.warnings(), &lints.unwrap_or_default()].concat()
            }
            Err(error) => error.diagnostics,
        };
        let is_here =
            |found: &&Diagnostic| found.file.as_deref().is_none_or(|file| file == document.source.name());
        let first_elsewhere = found.iter().find(|found| !is_here(found) && found.severity == Severity::Error);
        found
            .iter()
            .filter(is_here)
            .chain(first_elsewhere)
            .map(|found| shown(found, &model, found.severity))
            .collect()
    }
}

/// An open file that lies elsewhere counts only by the name of its domain.
fn choose(problem: &Path, wanted: &str, domains: &[(PathBuf, Outline)]) -> Result<PathBuf, Error> {
    let is_near =
        |path: &Path| problem.ancestors().skip(1).take(2).any(|folder| path.parent() == Some(folder));
    let files =
        domains.iter().filter(|(path, outline)| is_near(path) || outline.domain.as_deref() == Some(wanted));
    domain_for(problem, wanted, &files.cloned().collect::<Vec<_>>())
}

/// A diagnostic for the last document of `model`. One from the domain stands where the problem names that.
fn shown(found: &Diagnostic, model: &[Rc<Document>], severity: Severity) -> Value {
    let document = &model[model.len() - 1];
    let is_here = found.file.as_deref() == Some(document.source.name());
    let reference = document
        .symbols
        .iter()
        .find(|symbol| symbol.kind == planward_pddl::Kind::Domain)
        .map(|symbol| symbol.bytes.clone());
    let bytes = found.bytes.clone().filter(|_| is_here).or(reference).unwrap_or(0..0);
    let place = found
        .file
        .as_ref()
        .zip(found.line)
        .filter(|_| !is_here)
        .map(|(file, line)| format!("{file}:{line}: "));
    let help = found.help.as_ref().map(|help| format!("\n{help}"));
    json!({
        "range": document.range(&bytes),
        "severity": match severity { Severity::Error => 1, Severity::Warning => 2, Severity::Note => 3 },
        "code": found.code,
        "source": "planward",
        "message": format!("{}{}{}", place.unwrap_or_default(), found.message, help.unwrap_or_default()),
        "data": is_here.then(|| fix(found, model)).flatten(),
    })
}

fn fix(found: &Diagnostic, model: &[Rc<Document>]) -> Option<Value> {
    let (mut document, mut bytes) = (&model[model.len() - 1], found.bytes.clone()?);
    let quoted = |text: &str| text.rsplit('`').nth(1).map(str::to_owned);
    let (help, written) = (found.help.as_deref()?, document.text().get(bytes.clone())?);
    let (title, text) = if help.starts_with("did you mean") {
        // The mistake is in the first word of a list that is marked as a whole.
        let word = written.trim_start_matches(['(', ' ']);
        bytes.start += written.len() - word.len();
        bytes.end = bytes.start
            + word
                .find(|character: char| character.is_whitespace() || "()".contains(character))
                .unwrap_or(word.len());
        (format!("Change to `{}`", quoted(help)?), quoted(help)?)
    } else if found.code == "missing-requirement" {
        document = &model[0];
        let (requirement, end) =
            (quoted(&found.message)?, planward_pddl::end_of_requirements(&document.source)?);
        bytes = end..end;
        (format!("Require `{requirement}`"), format!(" {requirement}"))
    } else if help.starts_with("remove it,") && written == ")" {
        ("Remove this parenthesis".to_owned(), String::new())
    } else {
        return None;
    };
    Some(
        json!({ "title": title, "kind": "quickfix", "edit": { "changes": { &document.uri: [document.edit(&bytes, &text)] } } }),
    )
}
