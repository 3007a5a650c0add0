//! Finds the domain file that goes with a problem file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use planward_pddl::{Kind, symbols};

use crate::{Budget, Error, Source, Status, read_file, text};

/// What a file defines. Names are in lower case.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// The name of its domain.
    pub domain: Option<String>,
    /// If it has a problem, the name of the domain that this asks for, which may be empty.
    pub problem: Option<String>,
}

impl Outline {
    /// Looks at the heads of the definitions only, so errors elsewhere do not matter.
    pub fn of(source: &Source) -> Self {
        let mut outline = Self::default();
        for symbol in symbols(source, true, &mut Budget::default()).unwrap_or_default() {
            match (symbol.kind, symbol.declaration) {
                (Kind::Domain, Some(_)) => outline.domain = Some(symbol.name),
                (Kind::Domain, None) => outline.problem = Some(symbol.name),
                _ => _ = outline.problem.get_or_insert_default(),
            }
        }
        outline
    }
}

/// The model files of folders. A file is read again only when it has changed.
#[derive(Default)]
pub struct Shelf(HashMap<PathBuf, (Option<SystemTime>, Outline)>);

impl Shelf {
    /// The files in `folder` that end in `.pddl`, `.hddl` or `.ppddl`, sorted.
    pub fn list(&mut self, folder: &Path) -> Vec<(PathBuf, Outline)> {
        let entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
        let is_model = |path: &PathBuf| {
            path.extension().is_some_and(|ending| {
                ["pddl", "hddl", "ppddl"].iter().any(|known| ending.eq_ignore_ascii_case(known))
            }) && path.is_file()
        };
        let mut paths: Vec<_> =
            entries.map(|entry| folder.join(entry.file_name())).filter(is_model).collect();
        paths.sort();
        paths.into_iter().map(|path| (path.clone(), self.outline(path))).collect()
    }

    fn outline(&mut self, path: PathBuf) -> Outline {
        let changed = path.metadata().and_then(|metadata| metadata.modified()).ok();
        if self.0.get(&path).is_none_or(|(known, _)| *known != changed) {
            let outline = read_file(&path).map(|source| Outline::of(&source)).unwrap_or_default();
            self.0.insert(path.clone(), (changed, outline));
        }
        self.0[&path].1.clone()
    }

    /// The model files beside `file`, and those one folder up.
    pub fn around(&mut self, file: &Path) -> Vec<(PathBuf, Outline)> {
        file.ancestors().skip(1).take(2).flat_map(|folder| self.list(folder)).collect()
    }
}

/// The one of the `files` that best suits a `problem` that asks for the domain `wanted`.
///
/// A file that is named after the problem, as `p01-domain.pddl` is, goes first; then one that defines that domain;
/// then a nearer one; then one with the problem's ending; then `domain.*`. One of the first two or the last must apply.
pub fn domain_for(problem: &Path, wanted: &str, files: &[(PathBuf, Outline)]) -> Result<PathBuf, Error> {
    let words = |path: &Path| -> Vec<String> {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let words = stem.split(['-', '_', '.']).filter(|word| !["domain", "problem"].contains(word));
        words.map(str::to_owned).collect()
    };
    let own = words(problem);
    let rank = |(path, outline): &(PathBuf, Outline)| {
        let (is_wanted, words) = (outline.domain.as_deref()? == wanted, words(path));
        let is_namesake = !words.is_empty() && own.starts_with(&words);
        (is_namesake || is_wanted || words.is_empty()).then(|| {
            let closeness = [
                path.parent() == problem.parent(),
                path.extension() == problem.extension(),
                words.is_empty(),
            ];
            (if is_namesake { words.len() } else { 0 }, is_wanted, outline.problem.is_none(), closeness)
        })
    };
    let best = files.iter().filter_map(rank).max();
    let chosen: Vec<_> =
        files.iter().filter(|file| best.is_some() && rank(file) == best).map(|(path, _)| path).collect();
    let message = match chosen[..] {
        [only] => return Ok(only.clone()),
        [] => format!("no file beside `{}` or one folder up defines its domain", problem.display()),
        _ => format!(
            "the domain of `{}` could be any of {}",
            problem.display(),
            text::list(chosen.iter().map(|path| format!("`{}`", path.display())))
        ),
    };
    Err(Error::new(Status::InputError, "no-domain", message))
}

/// The domain file of a problem file. It may be that file itself.
pub fn find_domain(problem: &Path) -> Result<PathBuf, Error> {
    match Outline::of(&read_file(problem)?) {
        Outline { domain: None, problem: Some(wanted) } => {
            domain_for(problem, &wanted, &Shelf::default().around(problem))
        }
        _ => Ok(problem.to_owned()),
    }
}
