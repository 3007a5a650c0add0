//! Questions about the name under the cursor.

use std::rc::Rc;

use planward_pddl::{Kind, Symbol};
use serde_json::{Map, Value, json};

use super::document::Document;
use super::workspace::Workspace;

const CONNECTIVES: &str = "and or not imply forall exists when increase decrease assign scale-up scale-down at over oneof \
    probabilistic unknown preference is-violated always sometime within at-most-once sometime-after sometime-before \
    always-within hold-during hold-after either define domain problem total-time";
const KEYWORDS: &str = ":requirements :types :constants :predicates :functions :derived :action :durative-action :task \
    :method :parameters :precondition :effect :duration :condition :observe :subtasks :ordered-subtasks :ordering \
    :constraints :domain :objects :htn :init :goal :metric";
/// Words with a meaning of their own, which a declaration does not free.
const FIXED: [&str; 4] = ["object", "total-cost", "reward", "?duration"];

pub struct Cursor {
    /// The domain, and last the document with the cursor.
    model: Vec<Rc<Document>>,
    offset: usize,
}

impl Cursor {
    pub fn new(workspace: &mut Workspace, document: &Rc<Document>, position: &Value) -> Option<Self> {
        Some(Self {
            model: workspace.model(document).unwrap_or(vec![document.clone()]),
            offset: document.offset(position)?,
        })
    }

    fn here(&self) -> &Rc<Document> {
        &self.model[self.model.len() - 1]
    }

    /// A function without arguments may stand bare, where it looks like an object.
    fn kind_of(&self, document: &Document, symbol: &Symbol) -> Kind {
        let declares =
            |kind| [&*self.model[0], document].iter().any(|part| part.declares(kind, &symbol.name));
        if symbol.kind == Kind::Object && !declares(Kind::Object) && declares(Kind::Relation) {
            Kind::Relation
        } else {
            symbol.kind
        }
    }

    fn declaration(&self) -> Option<(&Rc<Document>, &Symbol)> {
        let wanted = self.here().symbol_at(self.offset)?;
        let kind = self.kind_of(self.here(), wanted);
        let places =
            if matches!(kind, Kind::Variable(_)) { std::slice::from_ref(self.here()) } else { &self.model };
        let all =
            places.iter().flat_map(|document| document.symbols.iter().map(move |symbol| (document, symbol)));
        let mut same = all.filter(|(_, symbol)| symbol.kind == kind && symbol.name == wanted.name);
        // Standing as a parent declares a type.
        same.clone()
            .find(|(_, symbol)| symbol.declaration.is_some())
            .or_else(|| same.next().filter(|_| kind == Kind::Type))
    }

    pub fn definition(&self) -> Option<Value> {
        self.declaration().map(|(document, symbol)| document.location(&symbol.bytes))
    }

    pub fn hover(&self) -> Option<Value> {
        let (document, symbol) = self.declaration()?;
        let (signature, comments) = document.about(symbol);
        Some(
            json!({ "contents": { "kind": "plaintext", "value": format!("{signature}\n\n{comments}").trim_end() } }),
        )
    }

    /// The files in which the name can occur.
    fn reach(&self, workspace: &mut Workspace) -> Option<Vec<Rc<Document>>> {
        let (document, symbol) = self.declaration()?;
        let is_local = matches!(symbol.kind, Kind::Variable(_)) || document.outline.domain.is_none();
        Some(if is_local { vec![document.clone()] } else { workspace.family(document) })
    }

    fn occurrences<'a>(&self, document: &'a Document, declared: &Symbol) -> Vec<&'a Symbol> {
        let mut named: Vec<_> =
            document.symbols.iter().filter(|symbol| symbol.name == declared.name).collect();
        let bare = named
            .iter()
            .find(|symbol| symbol.kind == Kind::Object)
            .map(|symbol| self.kind_of(document, symbol));
        named.retain(|symbol| {
            bare.filter(|_| symbol.kind == Kind::Object).unwrap_or(symbol.kind) == declared.kind
        });
        named
    }

    pub fn references(&self, workspace: &mut Workspace, with_declaration: bool) -> Option<Value> {
        let (declared, mut found) = (self.declaration()?.1, Vec::new());
        for document in self.reach(workspace)? {
            let wanted = self
                .occurrences(&document, declared)
                .into_iter()
                .filter(|symbol| with_declaration || symbol.declaration.is_none());
            found.extend(wanted.map(|symbol| document.location(&symbol.bytes)));
        }
        Some(json!(found))
    }

    pub fn rename(&self, workspace: &mut Workspace, name: &str) -> Result<Value, String> {
        let found = self
            .declaration()
            .zip(self.reach(workspace))
            .filter(|((_, symbol), _)| !FIXED.contains(&symbol.name.as_str()));
        let ((_, declared), documents) = found.ok_or("only a name that the model declares can be renamed")?;
        let (is_variable, stem) = (matches!(declared.kind, Kind::Variable(_)), name.trim_start_matches('?'));
        let name = if is_variable { format!("?{stem}") } else { stem.to_owned() };
        let lower = name.to_ascii_lowercase();
        if !stem.starts_with(char::is_alphabetic)
            || !stem.chars().all(|character| character.is_alphanumeric() || "-_".contains(character))
        {
            return Err(format!(
                "`{name}` is not a name: use a letter, and then letters, digits, `-` and `_`"
            ));
        }
        if FIXED.contains(&lower.as_str())
            || declared.kind == Kind::Relation
                && lower != "at"
                && CONNECTIVES.split(' ').any(|word| word == lower)
        {
            return Err(format!("`{name}` has a meaning of its own"));
        }
        let clashes = |other: &Symbol| match (declared.kind, other.kind) {
            (Kind::Variable(_), Kind::Variable(_)) => {
                other.scope.start < declared.scope.end && declared.scope.start < other.scope.end
            }
            (kind, other) => kind == other,
        };
        if lower != declared.name
            && documents
                .iter()
                .flat_map(|document| &document.symbols)
                .any(|other| other.name == lower && clashes(other))
        {
            return Err(format!("`{name}` is already in use"));
        }
        let edits = |document: &Document| {
            Value::from_iter(
                self.occurrences(document, declared).iter().map(|symbol| document.edit(&symbol.bytes, &name)),
            )
        };
        let changes: Map<_, _> = documents
            .iter()
            .map(|document| (document.uri.clone(), edits(document)))
            .filter(|(_, edits)| *edits != json!([]))
            .collect();
        Ok(json!({ "changes": changes }))
    }

    pub fn completion(&self) -> Value {
        let before = &self.here().text()[..self.offset];
        let lead = before
            .trim_end_matches(|character: char| !character.is_whitespace() && !"()".contains(character));
        let (word, previous) = (&before[lead.len()..], lead.trim_end());
        let item = |label: &str, kind: u8, detail: String| json!({ "label": label, "kind": kind, "detail": detail, "textEdit": self.here().edit(&(lead.len()..self.offset), label) });
        let is_in_requirements = lead.rsplit('(').next().is_some_and(|list| {
            list.to_ascii_lowercase().starts_with(":requirements") && !list.contains(')')
        });
        let (words, kinds): (Vec<_>, &[Kind]) = match () {
            _ if is_in_requirements => (planward_pddl::requirements().collect(), &[]),
            _ if word.starts_with(':') => (KEYWORDS.split(' ').collect(), &[]),
            _ if previous.ends_with('(') && !word.starts_with('?') => {
                (CONNECTIVES.split(' ').collect(), &[Kind::Relation, Kind::Task])
            }
            _ if previous.ends_with(" -") => (vec!["object"], &[Kind::Type]),
            _ => (Vec::new(), if word.starts_with('?') { &[] } else { &[Kind::Object] }),
        };
        let takes_terms = words.is_empty();
        let mut items: Vec<_> = words.into_iter().map(|word| item(word, 14, String::new())).collect();
        for document in &self.model {
            let is_offered = |symbol: &&Symbol| {
                kinds.contains(&symbol.kind)
                    || takes_terms
                        && Rc::ptr_eq(document, self.here())
                        && (symbol.scope.start + 1..=symbol.scope.end).contains(&self.offset)
            };
            items.extend(document.declarations().filter(is_offered).map(|symbol| {
                let kind = match symbol.kind {
                    Kind::Type => 7,
                    Kind::Object => 21,
                    Kind::Variable(_) => 6,
                    _ => 3,
                };
                item(
                    &document.text()[symbol.bytes.clone()],
                    kind,
                    document.about(symbol).0.lines().next().unwrap_or_default().to_owned(),
                )
            }));
        }
        json!(items)
    }
}

/// The outline of a document.
pub fn outline(document: &Document) -> Value {
    let entry = |symbol: &Symbol| {
        let kind = match symbol.kind {
            Kind::Variable(_) => return None,
            Kind::Domain | Kind::Problem => 2,
            Kind::Type => 5,
            Kind::Object => 14,
            Kind::Relation | Kind::Preference => 7,
            Kind::Task | Kind::Method => 12,
        };
        Some(
            json!({ "name": &document.text()[symbol.bytes.clone()], "kind": kind, "location": document.location(symbol.declaration.as_ref()?) }),
        )
    };
    document.symbols.iter().filter_map(entry).collect()
}
