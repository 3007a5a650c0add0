//! Objects, predicates and functions.

use planward_base::{Budget, Stop};
use planward_model::{
    Diagnostic, Feature, Function, FunctionId, Object, ObjectId, Predicate, PredicateId, Span, TypeId,
    Variable,
};

use super::types::alternatives;
use super::{Layout, Reader};
use crate::tree::Node;

impl<'a> Reader<'a> {
    pub(super) fn declare_objects(&mut self, layout: &Layout<'a>, budget: &mut Budget) -> Result<(), Stop> {
        let mut declared = vec![Vec::new(); self.model.types.len()];
        for keyword in [":constants", ":objects"] {
            self.foreign_objects = self.model.objects.len();
            for section in layout.sections(keyword) {
                for (name, written) in self.typed_list(section.tail()) {
                    budget.tick(50)?;
                    let mut kinds = Vec::new();
                    for node in written.map(alternatives).into_iter().flatten() {
                        // An object of an unknown type fits everywhere, so that the error is not repeated at each use.
                        kinds.extend(
                            self.named_type(node)
                                .map_or(TypeId::all(declared.len()).collect(), |kind| vec![kind]),
                        );
                    }
                    kinds.push(TypeId::OBJECT);
                    if let Some(object) = self.declare_object(name, kinds[0]) {
                        kinds.iter().for_each(|&kind| declared[kind].push(object.index()));
                    }
                }
            }
        }
        let mut memberships = 0;
        for (kind, objects) in
            TypeId::all(declared.len()).zip(&declared).filter(|(_, objects)| !objects.is_empty())
        {
            let ancestors = self.ancestors(kind);
            memberships += ancestors.count_ones(..) * objects.len();
            if !self.allows_memberships(memberships, self.model.objects[objects[0]].span) {
                break;
            }
            for ancestor in ancestors.ones() {
                budget.tick(objects.len())?;
                self.model.types[ancestor].members.extend(objects.iter().copied());
            }
        }
        for kind in &mut self.model.types {
            kind.objects = kind.members.ones().map(ObjectId::new).collect();
        }
        Ok(())
    }

    fn declare_object(&mut self, node: Node<'a>, kind: TypeId) -> Option<ObjectId> {
        let name = self.name(node, "an object")?;
        let object = *self.objects.entry(name).or_insert_with(|| {
            self.model.objects.push(Object { name: node.spelling().to_owned(), kind, span: node.span() });
            ObjectId::new(self.model.objects.len() - 1)
        });
        let first = &self.model.objects[object];
        if first.kind != kind {
            let message = format!("{} is declared again with another type, so it has both", node.quote());
            self.report(
                Diagnostic::warning("duplicate", node.span(), message)
                    .related(first.span, "first declared here"),
            );
        }
        Some(object)
    }

    pub(super) fn declare_predicates_and_functions(
        &mut self,
        layout: &Layout<'a>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        for node in layout.items(":predicates") {
            budget.tick(100)?;
            if node.head() == Some(":private") {
                self.note(Feature::MultipleAgents, node);
            } else {
                self.declare_predicate(node);
            }
        }
        for (node, kind) in self.typed_list(layout.items(":functions")) {
            budget.tick(100)?;
            if let Some(kind) = kind
                .filter(|kind| !matches!(kind.word(), Some("number" | "int" | "integer" | "float" | "real")))
            {
                self.named_type(kind);
                self.note(Feature::ObjectFluents, kind);
            }
            let Some((name, first, parameters)) = self.signature(node, "a function") else { continue };
            match self.functions.get(name).map(|&earlier| &self.model.functions[earlier]) {
                Some(earlier) => {
                    self.report(redeclared(first, &parameters, earlier.span, &earlier.parameters))
                }
                None => self.add_function(name, first, parameters),
            }
        }
        Ok(())
    }

    pub(super) fn add_function(&mut self, name: &'a str, node: Node, parameters: Vec<Variable>) {
        self.functions.insert(name, FunctionId::new(self.model.functions.len()));
        let (name, span) = (node.spelling().to_owned(), node.span());
        self.model.functions.push(Function {
            name,
            parameters,
            values: Default::default(),
            changes: false,
            span,
        });
    }

    pub(super) fn declare_predicate(&mut self, node: Node<'a>) {
        let Some((name, first, parameters)) = self.signature(node, "a predicate") else { return };
        if let Some(earlier) = self.predicates.get(name).map(|&earlier| &self.model.predicates[earlier]) {
            return self.report(redeclared(first, &parameters, earlier.span, &earlier.parameters));
        }
        self.predicates.insert(name, PredicateId::new(self.model.predicates.len()));
        let (name, span) = (first.spelling().to_owned(), first.span());
        self.model.predicates.push(Predicate { name, parameters, stratum: None, changes: false, span });
    }

    /// Reads `(NAME ?variable - type ...)`.
    fn signature(&mut self, node: Node<'a>, what: &str) -> Option<(&'a str, Node<'a>, Vec<Variable>)> {
        let Some(first) = node.first() else {
            self.expected(&format!("{what} such as `(name ?x - type)`"), node);
            return None;
        };
        let name = self.name(first, what)?;
        Some((name, first, self.parameters(node.tail()).into_iter().map(|(_, variable)| variable).collect()))
    }
}

fn redeclared(name: Node, parameters: &[Variable], first: Span, earlier: &[Variable]) -> Diagnostic {
    let diagnostic =
        if parameters.iter().map(|variable| variable.kind).eq(earlier.iter().map(|variable| variable.kind)) {
            Diagnostic::warning("duplicate", name.span(), format!("{} is declared twice", name.quote()))
        } else {
            Diagnostic::error(
                "duplicate",
                name.span(),
                format!("{} is declared again with other parameters", name.quote()),
            )
        };
    diagnostic.related(first, "first declared here")
}
