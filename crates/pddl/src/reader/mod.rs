//! Gives S-expressions their meaning, and checks names, arities and types on the way.
//!
//! Sections are read in the order in which they depend on each other, whatever their order in the file. After
//! an error the reader goes on with a stand-in, so that one mistake gives one message. A construct of a dialect
//! that the model cannot hold yet is noted as a feature and refused by name at the end.

mod action;
mod atom;
mod condition;
mod declarations;
mod derived;
mod durative;
mod effect;
mod expression;
mod hierarchy;
mod layout;
mod leniency;
mod preferences;
mod problem;
pub(crate) mod requirements;
mod types;
mod uncertainty;

use planward_base::{Budget, Stop};
use planward_model::{
    ActionId, Diagnostic, Feature, Features, FunctionId, Goal, Model, ObjectId, PredicateId, Span, TaskId,
    TypeId, Variable, VariableId, suggest,
};
use rustc_hash::FxHashMap;

use crate::tree::{Node, Tree};
use crate::{Log, Need};
use layout::Layout;

/// Names in lower case.
type Names<'a, Id> = FxHashMap<&'a str, Id>;

struct Reader<'a> {
    model: Model,
    log: &'a mut Log,
    damaged: Vec<Span>,
    /// Whether an outcome of an action is being read.
    is_in_choice: bool,
    slips: Vec<(Diagnostic, leniency::Slip)>,
    types: Names<'a, TypeId>,
    /// The types made for `either`, by their sorted members.
    unions: FxHashMap<Vec<TypeId>, TypeId>,
    overlaps: FxHashMap<(TypeId, TypeId), bool>,
    objects: Names<'a, ObjectId>,
    /// Objects from this number on are the problem's, and the domain is being read.
    foreign_objects: usize,
    predicates: Names<'a, PredicateId>,
    functions: Names<'a, FunctionId>,
    /// Where each function's value is first used.
    first_reads: FxHashMap<FunctionId, Span>,
    actions: FxHashMap<(&'a str, usize), ActionId>,
    tasks: Names<'a, TaskId>,
    /// The counters of the preferences.
    preferences: FxHashMap<String, FunctionId>,
    /// The preferences of the action being read.
    wishes: Vec<preferences::Wish>,
    /// The variables of the action, rule or goal being read.
    variables: Vec<Variable>,
    /// Those that are visible, innermost last.
    scope: Vec<(&'a str, VariableId)>,
}

/// The model before and after the problem's own sections.
pub fn read<'a>(
    trees: &'a [Tree<'a>],
    need: Need,
    log: &'a mut Log,
    budget: &mut Budget,
) -> Result<(Model, Model), Stop> {
    let (mut reader, mut domain) = (Reader::new(trees, log), Model::default());
    if let Some(layout) = reader.layout(trees, need)
        && !trees[0].damaged.contains(&trees[0].everything())
    {
        reader.domain(&layout, budget)?;
        domain = reader.model.clone();
        reader.problem(&layout, budget)?;
        reader.check_requirements(&layout);
        reader.refuse_features();
    }
    Ok((domain, reader.model))
}

/// Goes on from `domain` with the problem in `tree`.
pub fn resume(domain: Model, tree: &Tree, log: &mut Log, budget: &mut Budget) -> Result<Model, Stop> {
    let names = lower_names(&domain);
    let mut reader = Reader::resumed(domain, &names, tree, log);
    if let Some(layout) = reader.problem_layout(tree) {
        reader.declare_objects(&layout, budget)?;
        reader.problem(&layout, budget)?;
        reader.refuse_features();
    }
    Ok(reader.model)
}

/// The one condition in `tree`, the number of its free variables if it `may_be_open`, and the features that it uses.
pub fn formula(model: &Model, tree: &Tree, may_be_open: bool, log: &mut Log) -> (Goal, usize, Features) {
    let names = lower_names(model);
    let mut reader =
        Reader::resumed(Model { features: Features::default(), ..model.clone() }, &names, tree, log);
    let mut roots = tree.roots();
    let (Some(root), None) = (roots.next(), roots.next()) else {
        reader.log.add(Diagnostic::error("syntax", tree.everything(), "expected one condition"));
        return Default::default();
    };
    if may_be_open {
        reader.bind_free(root, &mut Vec::new());
    }
    let (arity, condition) = (reader.variables.len(), reader.condition(root));
    reader.refuse_features();
    (Goal { variables: reader.variables, condition, span: root.span() }, arity, reader.model.features)
}

fn lower_names(domain: &Model) -> [Vec<String>; 5] {
    fn lower<T>(items: &[T], name: fn(&T) -> &String) -> Vec<String> {
        items.iter().map(|item| name(item).to_ascii_lowercase()).collect()
    }
    [
        lower(&domain.types, |kind| &kind.name),
        lower(&domain.objects, |object| &object.name),
        lower(&domain.predicates, |predicate| &predicate.name),
        lower(&domain.functions, |function| &function.name),
        lower(&domain.tasks, |task| &task.name),
    ]
}

impl<'a> Reader<'a> {
    /// A reader that knows what `domain` declares.
    fn resumed(domain: Model, names: &'a [Vec<String>; 5], tree: &Tree, log: &'a mut Log) -> Self {
        fn index<Id>(names: &[String], id: fn(u32) -> Id) -> Names<'_, Id> {
            names.iter().map(String::as_str).zip((0..).map(id)).collect()
        }
        Reader {
            preferences: domain
                .preferences
                .iter()
                .map(|known| (known.name.to_ascii_lowercase(), known.counter))
                .collect(),
            model: domain,
            types: index(&names[0], TypeId),
            objects: index(&names[1], ObjectId),
            predicates: index(&names[2], PredicateId),
            functions: index(&names[3], FunctionId),
            tasks: index(&names[4], TaskId),
            ..Reader::new(std::slice::from_ref(tree), log)
        }
    }

    /// Brings the variables in `node` that no quantifier binds into scope.
    fn bind_free(&mut self, node: Node<'a>, bound: &mut Vec<&'a str>) {
        let outer = bound.len();
        match node.word() {
            Some(word)
                if word.starts_with('?')
                    && !bound.contains(&word)
                    && self.scope.iter().all(|known| known.0 != word) =>
            {
                drop(self.bind([node].into_iter()))
            }
            None if matches!(node.head(), Some("exists" | "forall")) => {
                bound.extend(node.tail().take(1).flat_map(Node::children).filter_map(Node::word))
            }
            _ => {}
        }
        node.children().for_each(|child| self.bind_free(child, bound));
        bound.truncate(outer);
    }

    fn new(trees: &[Tree], log: &'a mut Log) -> Self {
        Self {
            model: Model::default(),
            log,
            damaged: trees.iter().flat_map(|tree| tree.damaged.iter().copied()).collect(),
            slips: Vec::new(),
            is_in_choice: false,
            types: Names::default(),
            unions: FxHashMap::default(),
            overlaps: FxHashMap::default(),
            objects: Names::default(),
            foreign_objects: usize::MAX,
            predicates: Names::default(),
            functions: Names::default(),
            first_reads: FxHashMap::default(),
            actions: FxHashMap::default(),
            tasks: Names::default(),
            preferences: FxHashMap::default(),
            wishes: Vec::new(),
            variables: Vec::new(),
            scope: Vec::new(),
        }
    }

    fn domain(&mut self, layout: &Layout<'a>, budget: &mut Budget) -> Result<(), Stop> {
        self.declare_types(layout, budget)?;
        self.declare_objects(layout, budget)?;
        self.declare_predicates_and_functions(layout, budget)?;
        self.rules(layout, budget)?;
        let mut actions: Vec<_> = [":action", ":durative-action", ":sensor"]
            .into_iter()
            .flat_map(|keyword| layout.sections(keyword))
            .collect();
        actions.sort_by_key(|action| action.span());
        for action in actions {
            budget.tick(4 * action.spelling().len())?;
            self.action(action);
        }
        self.check_flows_are_linear();
        self.constraint_sections(layout, layout::DOMAIN_CONSTRAINTS, budget)?;
        self.hierarchy(layout, budget)
    }

    fn refuse_features(&mut self) {
        self.report_slips();
        let features = &self.model.features;
        for &(one, others) in Feature::CONFLICTS.iter().chain(&self.belief_conflicts()) {
            for (other, span) in features
                .iter()
                .filter(|(other, _)| others.contains(other) && features.first_use(one).is_some())
            {
                let message = format!(
                    "this version of planward cannot handle {} together with {}",
                    other.name(),
                    one.name()
                );
                self.log.add(Diagnostic::error(Diagnostic::UNSUPPORTED, span, message));
            }
        }
        for (feature, span) in self.model.features.iter().filter(|(feature, _)| !feature.is_modelled()) {
            self.log.add(Diagnostic::unsupported("this version of planward", feature, span));
        }
    }

    fn is_damaged(&self, span: Span) -> bool {
        self.damaged.iter().any(|damaged| damaged.contains(span))
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        if !diagnostic.span.is_some_and(|span| self.is_damaged(span)) {
            self.log.add(diagnostic);
        }
    }

    fn note(&mut self, feature: Feature, node: Node) {
        self.model.features.note(feature, node.span());
    }

    fn expected(&mut self, what: &str, found: Node) {
        self.report(Diagnostic::error(
            "syntax",
            found.span(),
            format!("expected {what}, found {}", found.quote()),
        ));
    }

    /// The error for a name that is not declared, with the closest of the `known` names.
    fn unknown<'b>(
        &self,
        code: &'static str,
        what: &str,
        name: Node,
        known: impl IntoIterator<Item = &'b str>,
    ) -> Diagnostic {
        let help = if self.log.is_full() || self.is_damaged(name.span()) {
            None
        } else {
            suggest(name.spelling(), known)
        };
        Diagnostic::error(code, name.span(), format!("unknown {what} {}", name.quote())).help(help)
    }

    /// The word at `node`, if it can name something that is being declared.
    fn name(&mut self, node: Node<'a>, what: &str) -> Option<&'a str> {
        let Some(word) = node.word().filter(|word| !word.starts_with(['?', ':']) && *word != "-") else {
            self.expected(&format!("the name of {what}"), node);
            return None;
        };
        if word.contains(|character: char| character == char::REPLACEMENT_CHARACTER || character.is_control())
        {
            let error =
                Diagnostic::error("encoding", node.span(), "this name holds bytes that are not UTF-8 text");
            self.report(error.help("save the file as UTF-8".to_owned()));
        } else if word.contains(',') {
            let error = Diagnostic::error("syntax", node.span(), format!("{} holds a comma", node.quote()));
            self.report(error.help("separate names with spaces only".to_owned()));
        }
        Some(word)
    }

    /// The `N` items after the head of `list`, which should look like `form`.
    fn operands<const N: usize>(&mut self, list: Node<'a>, form: &str) -> Option<[Node<'a>; N]> {
        let mut items = list.tail();
        let mut operands = [list; N];
        for operand in &mut operands {
            let Some(item) = items.next() else {
                self.report(Diagnostic::error(
                    "syntax",
                    list.span(),
                    format!("too few parts: expected `{form}`"),
                ));
                return None;
            };
            *operand = item;
        }
        if let Some(extra) = items.next() {
            let error =
                Diagnostic::error("syntax", extra.span(), format!("too many parts: expected `{form}`"));
            let formulas = extra.is_list() && (form.ends_with("CONDITION)") || form.ends_with("EFFECT)"));
            self.report(
                error.help(formulas.then(|| "to combine several, put them inside `(and ...)`".to_owned())),
            );
        }
        Some(operands)
    }
}

/// "1 argument", "2 arguments".
fn arguments(count: usize) -> String {
    format!("{count} argument{}", if count == 1 { "" } else { "s" })
}
