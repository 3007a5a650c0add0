//! The type hierarchy, and typed lists such as `?from ?to - room`.

use fixedbitset::FixedBitSet;
use planward_base::{Budget, Stop};
use planward_model::{Diagnostic, Feature, Type, TypeId, Variable, VariableId};

use super::{Layout, Reader};
use crate::tree::Node;

/// Checks of the hierarchy walk all types, so their number is bounded, far above real use.
const MAX_TYPES: usize = 5000;
/// Every type lists its objects, also those of its subtypes.
const MAX_MEMBERSHIPS: usize = 50_000_000;

/// An item of a typed list, and its type as written.
type Typed<'a> = (Node<'a>, Option<Node<'a>>);

impl<'a> Reader<'a> {
    pub(super) fn typed_list(&mut self, mut nodes: impl Iterator<Item = Node<'a>>) -> Vec<Typed<'a>> {
        let mut items: Vec<Typed> = Vec::new();
        let mut untyped = 0;
        while let Some(node) = nodes.next() {
            if node.head() == Some(":private") {
                self.note(Feature::MultipleAgents, node);
            } else if !node.word().is_some_and(|word| ["-", "‐", "‑", "–", "—", "−"].contains(&word))
            {
                items.push((node, None));
            } else if let Some(kind) = nodes.next() {
                if node.word() != Some("-") {
                    let message = format!("{} is a typographic dash", node.quote());
                    self.report(
                        Diagnostic::error("syntax", node.span(), message).help("write `-`".to_owned()),
                    );
                }
                items[untyped..].iter_mut().for_each(|item| item.1 = Some(kind));
                untyped = items.len();
            } else {
                self.report(Diagnostic::error("syntax", node.span(), "expected a type after `-`"));
            }
        }
        items
    }

    pub(super) fn declare_types(&mut self, layout: &Layout<'a>, budget: &mut Budget) -> Result<(), Stop> {
        self.model.types.push(Type { name: "object".to_owned(), ..Type::default() });
        self.types.insert("object", TypeId::OBJECT);
        for section in layout.sections(":types") {
            for (name, parents) in self.typed_list(section.tail()) {
                budget.tick(self.model.types.len())?;
                self.note(Feature::Typing, name);
                let kind = self.declare_type(name);
                // Naming a type as a parent declares it.
                for node in parents.map(alternatives).into_iter().flatten() {
                    if let (Some(kind), Some(parent)) = (kind, self.declare_type(node)) {
                        self.add_parent(kind, parent, name);
                    }
                }
            }
        }
        self.declare_evident_types(layout, budget)
    }

    /// Declares the types that both objects and parameters have, unless they look like a declared one misspelt.
    fn declare_evident_types(&mut self, layout: &Layout<'a>, budget: &mut Budget) -> Result<(), Stop> {
        let types_in = |list: Node<'a>| {
            list.children().zip(list.tail()).filter(|pair| pair.0.word() == Some("-")).map(|pair| pair.1)
        };
        let is_new =
            |node: &Node| node.word().is_some_and(|word| !self.types.contains_key(word) && word != "number");
        let of_objects: Vec<_> = layout
            .sections(":constants")
            .chain(layout.sections(":objects"))
            .flat_map(types_in)
            .filter(is_new)
            .collect();
        if of_objects.is_empty() {
            return Ok(());
        }
        let lists =
            [":predicates", ":action", ":sensor"].into_iter().flat_map(|keyword| layout.items(keyword));
        let of_parameters: rustc_hash::FxHashSet<_> =
            lists.flat_map(types_in).filter_map(Node::word).collect();
        let declared = self.model.types.len();
        for node in
            of_objects.into_iter().filter(|node| node.word().is_some_and(|word| of_parameters.contains(word)))
        {
            budget.tick(100 * declared)?;
            let known = self.model.types[..declared].iter().map(|kind| kind.name.as_str());
            if !self.types.contains_key(node.word().unwrap_or_default())
                && planward_model::suggest(node.spelling(), known).is_none()
            {
                self.declare_type(node);
                let warning = Diagnostic::warning(
                    "undeclared-type",
                    node.span(),
                    format!("the type {} is not declared", node.quote()),
                );
                self.report(warning.help("declare it in the domain's `(:types ...)`".to_owned()));
            }
        }
        Ok(())
    }

    fn declare_type(&mut self, node: Node<'a>) -> Option<TypeId> {
        let name = self.name(node, "a type")?;
        if !self.types.contains_key(name) {
            let kind = self.add_type(Type { name: node.spelling().to_owned(), ..Type::default() }, node)?;
            self.types.insert(name, kind);
        }
        Some(self.types[name])
    }

    fn add_type(&mut self, kind: Type, node: Node) -> Option<TypeId> {
        if self.model.types.len() == MAX_TYPES {
            let message = format!("there are more types than the limit of {MAX_TYPES}");
            self.report(Diagnostic::error("too-large", node.span(), message));
            return None;
        }
        self.model.types.push(kind);
        Some(TypeId::new(self.model.types.len() - 1))
    }

    /// Whether the types may list this many objects between them. If not, that is reported.
    pub(super) fn allows_memberships(&mut self, count: usize, span: planward_model::Span) -> bool {
        if count > MAX_MEMBERSHIPS {
            let message = format!(
                "the objects, counted once for each of their types, are more than the limit of {MAX_MEMBERSHIPS}"
            );
            self.report(Diagnostic::error("too-large", span, message));
        }
        count <= MAX_MEMBERSHIPS
    }

    fn add_parent(&mut self, kind: TypeId, parent: TypeId, node: Node) {
        if parent == kind || parent == TypeId::OBJECT || self.model.types[kind].parents.contains(&parent) {
        } else if self.ancestors(parent).contains(kind.index()) {
            let parent = &self.model.types[parent].name;
            let message =
                format!("{} cannot be a kind of `{parent}`, which is itself a kind of it", node.quote());
            let help = (kind == TypeId::OBJECT)
                .then(|| "`object` is the built-in type of everything: choose another name".to_owned());
            self.report(Diagnostic::error("type-cycle", node.span(), message).help(help));
        } else {
            self.model.types[kind].parents.push(parent);
        }
    }

    /// The types that contain `kind`, itself included.
    pub(super) fn ancestors(&self, kind: TypeId) -> FixedBitSet {
        let mut found = FixedBitSet::with_capacity(self.model.types.len());
        let mut stack = vec![kind, TypeId::OBJECT];
        while let Some(next) = stack.pop() {
            if !found.put(next.index()) {
                stack.extend(&self.model.types[next].parents);
            }
        }
        found
    }

    /// Whether an object could have both types.
    pub(super) fn overlap(&mut self, left: TypeId, right: TypeId) -> bool {
        if left == right || left == TypeId::OBJECT || right == TypeId::OBJECT {
            return true;
        }
        if let Some(&known) = self.overlaps.get(&(left, right)) {
            return known;
        }
        let below_both =
            |kind| [left, right].iter().all(|above| self.ancestors(kind).contains(above.index()));
        let types = &self.model.types;
        let overlap = !types[left].members.is_disjoint(&types[right].members)
            || [left, right].into_iter().chain(TypeId::all(types.len())).any(below_both);
        self.overlaps.insert((left, right), overlap);
        overlap
    }

    /// A type's name. An unknown one is reported.
    pub(super) fn named_type(&mut self, node: Node<'a>) -> Option<TypeId> {
        self.note(Feature::Typing, node);
        let name = self.name(node, "a type")?;
        let kind = self.types.get(name).copied();
        if kind.is_none() && name == "number" {
            self.note(Feature::NumericParameters, node);
        } else if kind.is_none() {
            let mut error = self.unknown(
                "unknown-type",
                "type",
                node,
                self.model.types.iter().map(|kind| kind.name.as_str()),
            );
            error.help.get_or_insert_with(|| "declare it in the domain's `(:types ...)`".to_owned());
            self.report(error);
        }
        kind
    }

    /// A type's name or an `either`. After an error it is `object`, which fits everywhere.
    fn variable_type(&mut self, node: Node<'a>) -> Option<TypeId> {
        let members: Vec<_> = alternatives(node).into_iter().map(|member| self.named_type(member)).collect();
        let mut members: Vec<_> = members.into_iter().collect::<Option<_>>()?;
        members.sort();
        members.dedup();
        if members.len() == 1 || members[0] == TypeId::OBJECT {
            return Some(members[0]);
        }
        if let Some(&union) = self.unions.get(&members) {
            return Some(union);
        }
        let size = |kind: &Type| kind.objects.len();
        let count =
            self.model.types.iter().chain(members.iter().map(|&member| &self.model.types[member])).map(size);
        self.allows_memberships(count.sum(), node.span()).then_some(())?;
        let mut union = Type { name: "(either".to_owned(), ..Type::default() };
        for &member in &members {
            union.name = format!("{} {}", union.name, self.model.types[member].name);
            union.members.union_with(&self.model.types[member].members);
        }
        union.name.push(')');
        union.objects = union.members.ones().map(planward_model::ObjectId::new).collect();
        let union = self.add_type(union, node)?;
        members.iter().for_each(|&member| self.model.types[member].parents.push(union));
        self.unions.insert(members, union);
        Some(union)
    }

    /// The variables of a typed list, each with its node.
    pub(super) fn parameters(&mut self, nodes: impl Iterator<Item = Node<'a>>) -> Vec<(Node<'a>, Variable)> {
        let mut parameters = Vec::new();
        for (node, kind) in self.typed_list(nodes) {
            if !node.word().is_some_and(|word| word.starts_with('?') && word.len() > 1) {
                let error = Diagnostic::error(
                    "syntax",
                    node.span(),
                    format!("expected a variable, found {}", node.quote()),
                );
                self.report(
                    error.help(
                        "variables are written like `?x - type`, with a space before the dash".to_owned(),
                    ),
                );
            }
            let kind = kind.and_then(|kind| self.variable_type(kind)).unwrap_or(TypeId::OBJECT);
            parameters.push((node, Variable { name: node.spelling().to_owned(), kind }));
        }
        parameters
    }

    /// Brings the variables of a typed list into scope.
    pub(super) fn bind(&mut self, nodes: impl Iterator<Item = Node<'a>>) -> Vec<VariableId> {
        let outer = self.scope.len();
        for (node, variable) in self.parameters(nodes) {
            let name = node.word().unwrap_or_default();
            if self.scope[outer..].iter().any(|&(other, _)| other == name) {
                self.report(Diagnostic::error(
                    "duplicate",
                    node.span(),
                    format!("{} is listed twice", node.quote()),
                ));
            }
            if self.scope.len() == super::atom::MAX_VARIABLES {
                let message = format!("more variables are in scope than the limit of {}", self.scope.len());
                self.report(Diagnostic::error("too-large", node.span(), message));
                break;
            }
            self.scope.push((name, VariableId::new(self.variables.len())));
            self.variables.push(variable);
        }
        self.scope[outer..].iter().map(|&(_, variable)| variable).collect()
    }

    /// Reads `(QUANTIFIER (VARIABLES) BODY)`.
    pub(super) fn quantified<T>(
        &mut self,
        node: Node<'a>,
        form: &str,
        body: impl FnOnce(&mut Self, Node<'a>) -> T,
    ) -> Option<(Vec<VariableId>, T)> {
        if let Some(bare) = node.tail().next().filter(|list| !list.is_list()) {
            self.expected("variables in parentheses", bare);
            return None;
        }
        let [list, inner] = self.operands(node, form)?;
        let outer = self.scope.len();
        let result = (self.bind(list.children()), body(self, inner));
        self.scope.truncate(outer);
        Some(result)
    }
}

/// The members of an `either`, or else the node itself.
pub(super) fn alternatives(node: Node) -> Vec<Node> {
    if node.head() == Some("either") && node.tail().next().is_some() {
        node.tail().collect()
    } else {
        vec![node]
    }
}
