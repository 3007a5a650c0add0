//! Checks a decomposition: that it is a tree, that each node fits its method, and that the steps follow it.
//!
//! The tree is executed along with the steps. A task is ready when its parent has begun and all that is ordered before
//! it has ended. A step must be ready at its turn, and a ready method begins in the first state where its precondition
//! holds. Beginning early only allows more, so this decides the question. Nothing recurses over the tree.

use planward_base::{Budget, Stop};
use planward_model::{
    Arguments, Condition, Decomposition, Diagnostic, Method, Model, Number, ObjectId, Subtask, TaskName,
    Term, VariableId, WrittenStep, number,
};
use rustc_hash::FxHashMap;

use crate::evaluate::{Evaluation, Frame};
use crate::explain::{Author, History};
use crate::{Failure, Flaw, Interpreter, State, conclude};

/// The child for each subtask of a method, and the objects of its variables.
type Assignment = (Vec<usize>, Vec<ObjectId>);

const UNBOUND: ObjectId = ObjectId(u32::MAX);
/// So few subtasks are quickly tried in every order.
const FEW: usize = 4;

#[derive(Default)]
struct Node<'a> {
    task: Option<(TaskName, Arguments)>,
    method: Option<&'a Method>,
    binding: Vec<ObjectId>,
    /// In the order of the method's subtasks, once they are matched.
    children: Vec<usize>,
    /// The parent, and the place among its children.
    parent: Option<(usize, usize)>,
    /// The first and the last step below it.
    steps: Option<(usize, usize)>,
    /// The predecessors, with the parent, that it waits for.
    waits: usize,
    unfinished: usize,
}

struct Tree<'a, 'b> {
    interpreter: &'b Interpreter<'a>,
    steps: &'b [WrittenStep],
    decomposition: &'b Decomposition,
    /// The steps, the refinements, and last the problem's network.
    nodes: Vec<Node<'a>>,
    /// The methods that are ready and have not begun.
    ready: Vec<usize>,
    budget: &'b mut Budget,
}

/// The value of the plan's metric, or its first flaw. All numbers in the decomposition must be in range.
pub fn validate_decomposition(
    model: &Model,
    steps: &[WrittenStep],
    decomposition: &Decomposition,
    budget: &mut Budget,
) -> Result<Result<Number, Flaw>, Stop> {
    let mut tree = Tree {
        interpreter: &Interpreter::new(model),
        steps,
        decomposition,
        nodes: Vec::new(),
        ready: Vec::new(),
        budget,
    };
    Failure::split(tree.look_up().and_then(|()| tree.fit()).and_then(|()| tree.execute()))
}

impl<'a> Tree<'a, '_> {
    fn flaw(&self, node: usize, problem: &str) -> Failure {
        let refinement =
            node.checked_sub(self.steps.len()).and_then(|place| self.decomposition.refinements.get(place));
        let (subject, span) = match (self.steps.get(node), refinement) {
            (Some(step), _) => (format!("step {}, {step},", node + 1), step.span),
            (_, Some(refinement)) => {
                (format!("the task {}, by {},", refinement.task, refinement.method), refinement.task.span)
            }
            _ => ("the root".to_owned(), None),
        };
        let diagnostic = Diagnostic::error("decomposition", span, format!("{subject} {problem}"));
        Flaw { step: (node < self.steps.len()).then_some(node + 1), diagnostic }.into()
    }

    fn look_up(&mut self) -> Result<(), Failure> {
        let (model, names) = (self.interpreter.model, self.interpreter.names());
        for (step, number) in self.steps.iter().zip(1..) {
            self.budget.tick(100)?;
            let step = names.step(step, Some(number)).map_err(Failure::Flaw)?;
            let task = Some((TaskName::Primitive(step.action), step.arguments));
            self.nodes.push(Node { task, steps: Some((number - 1, number - 1)), ..Node::default() });
        }
        for refinement in &self.decomposition.refinements {
            self.budget.tick(100)?;
            let (method, task) =
                names.refinement(refinement).map_err(|problem| self.flaw(self.nodes.len(), &problem))?;
            self.nodes.push(Node {
                task: Some(task),
                method: Some(method),
                children: refinement.subtasks.clone(),
                ..Node::default()
            });
        }
        self.nodes.push(Node {
            method: model.network.as_ref(),
            children: self.decomposition.roots.clone(),
            ..Node::default()
        });
        Ok(())
    }

    /// Checks that the nodes form a tree, and matches each with its method, children first.
    fn fit(&mut self) -> Result<(), Failure> {
        let (mut order, mut is_seen) = (vec![self.nodes.len() - 1], vec![false; self.nodes.len() - 1]);
        let mut next = 0;
        while let Some(&node) = order.get(next) {
            next += 1;
            for &child in &self.nodes[node].children {
                if std::mem::replace(&mut is_seen[child], true) {
                    return Err(self.flaw(child, "is a subtask twice"));
                }
                order.push(child);
            }
        }
        if let Some(stray) = is_seen.iter().rposition(|&is_seen| !is_seen) {
            return Err(self.flaw(stray, "is not below the root"));
        }
        for &node in order.iter().rev() {
            let Some(method) = self.nodes[node].method else { continue };
            let Some((children, binding)) = self.assign(node, method)? else {
                return Err(
                    self.flaw(node, "does not have the subtasks that its method asks for, in their order")
                );
            };
            let steps = children
                .iter()
                .filter_map(|&child| self.nodes[child].steps)
                .reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)));
            for (place, &child) in children.iter().enumerate() {
                (self.nodes[child].parent, self.nodes[child].waits) = (Some((node, place)), 1);
            }
            method.orderings.iter().for_each(|&(_, later)| self.nodes[children[later]].waits += 1);
            let node = &mut self.nodes[node];
            (node.unfinished, node.children, node.binding, node.steps) =
                (children.len(), children, binding, steps);
        }
        Ok(())
    }

    fn unify(&self, method: &Method, subtask: &Subtask, node: usize, binding: &mut [ObjectId]) -> bool {
        let Some((_, arguments)) = self.nodes[node].task.as_ref().filter(|task| task.0 == subtask.name)
        else {
            return false;
        };
        subtask.terms.iter().zip(arguments).all(|(term, &object)| match *term {
            Term::Variable(variable) if binding[variable] == UNBOUND => {
                binding[variable] = object;
                self.interpreter.model.types[method.variables[variable].kind].contains(object)
            }
            _ => term.resolve(binding) == object,
        })
    }

    /// Whether there are enough children of each name, and of each ground subtask. Backtracking would find that out
    /// only after trying equal children in every order.
    fn has_enough(&self, method: &Method, children: &[usize]) -> bool {
        let mut left = FxHashMap::<(TaskName, Option<Arguments>), usize>::default();
        for (name, arguments) in children.iter().filter_map(|&child| self.nodes[child].task.clone()) {
            [None, Some(arguments)].into_iter().for_each(|key| *left.entry((name, key)).or_default() += 1);
        }
        let mut take =
            |key| left.get_mut(&key).filter(|count| **count > 0).map(|count| *count -= 1).is_some();
        method.subtasks.iter().all(|Subtask { name, terms }| {
            let ground: Option<Arguments> =
                terms.iter().map(|term| term.variable().is_none().then(|| term.resolve(&[]))).collect();
            take((*name, None)) && (ground.is_none() || take((*name, ground)))
        })
    }

    /// A child for each subtask, by backtracking. The order in which they are listed is tried first.
    fn assign(&mut self, node: usize, method: &Method) -> Result<Option<Assignment>, Stop> {
        let (listed, mut binding) = (&self.nodes[node].children, vec![UNBOUND; method.variables.len()]);
        if listed.len() != method.subtasks.len()
            || method.task.as_ref().is_some_and(|head| !self.unify(method, head, node, &mut binding))
            || listed.len() > FEW && !self.has_enough(method, listed)
        {
            return Ok(None);
        }
        let earlier = planward_base::Jagged::group(
            listed.len(),
            method.orderings.iter().map(|&(earlier, later)| (later, earlier)),
        );
        // In a total order, the children that have steps can only come as their steps do.
        let mut starts: Vec<_> =
            listed.iter().filter_map(|&child| Some(self.nodes[child].steps?.0)).collect();
        starts.sort_unstable();
        let (is_total, mut started) = (method.is_totally_ordered(), 0);
        // For each matched subtask: how far its child is from its own place, and the binding before.
        let (mut chosen, mut is_used, mut offset) =
            (Vec::<(usize, Vec<ObjectId>)>::new(), vec![false; listed.len()], 0);
        let place = |subtask: usize, offset: usize| (subtask + offset) % listed.len();
        while chosen.len() < listed.len() {
            self.budget.tick(30)?;
            let subtask = chosen.len();
            if offset == listed.len() {
                let Some(last) = chosen.pop() else { return Ok(None) };
                is_used[place(subtask - 1, last.0)] = false;
                started -= usize::from(self.nodes[listed[place(subtask - 1, last.0)]].steps.is_some());
                (offset, binding) = (last.0 + 1, last.1);
                continue;
            }
            let (child, mut extended) = (listed[place(subtask, offset)], binding.clone());
            let follows = |&other: &usize| {
                self.nodes[listed[place(other, chosen[other].0)]]
                    .steps
                    .zip(self.nodes[child].steps)
                    .is_none_or(|(one, other)| one.1 < other.0)
            };
            if !is_used[place(subtask, offset)]
                && self.nodes[child].steps.is_none_or(|steps| !is_total || steps.0 == starts[started])
                && self.unify(method, &method.subtasks[subtask], child, &mut extended)
                && earlier[subtask].iter().all(follows)
            {
                is_used[place(subtask, offset)] = true;
                started += usize::from(self.nodes[child].steps.is_some());
                chosen.push((std::mem::take(&mut offset), std::mem::replace(&mut binding, extended)));
            } else {
                offset += 1;
            }
        }
        Ok(Some((
            chosen.iter().enumerate().map(|(subtask, choice)| listed[place(subtask, choice.0)]).collect(),
            binding,
        )))
    }

    fn execute(&mut self) -> Result<Number, Failure> {
        let (model, mut state) = (self.interpreter.model, self.interpreter.initial_state());
        let mut history = History::new(self.steps, &|place| place + 1);
        self.ready.push(self.nodes.len() - 1);
        for (place, written) in self.steps.iter().enumerate() {
            self.begin_methods(&state)?;
            if self.nodes[place].waits > 0 {
                return Err(self.blocked(place));
            }
            let change =
                self.interpreter.numbered_step(&state, written, Some(place + 1), &history, self.budget)??;
            history.record(Author::Step(place), &state, &change);
            change.apply(model, &mut state);
            self.end(place);
        }
        self.begin_methods(&state)?;
        if !self.ready.is_empty() {
            return Err(self.blocked(self.steps.len()));
        }
        let length = self.steps.len();
        Ok(conclude(
            self.interpreter,
            &state,
            (length, &number::from_integer(length)),
            &history,
            &mut drop,
            self.budget,
        )??)
    }

    /// Why the step at `place`, or else the end, is not ready.
    fn blocked(&self, place: usize) -> Failure {
        let is_due = |&&node: &&usize| self.nodes[node].steps.is_none_or(|steps| steps.0 <= place);
        match self.ready.iter().find(is_due) {
            Some(&node) => self.flaw(node, "has a precondition that does not hold in time"),
            None => self.flaw(place, "comes before a task that is ordered before it"),
        }
    }

    fn begin_methods(&mut self, state: &State) -> Result<(), Stop> {
        let mut waiting = Vec::new();
        while let Some(node) = self.ready.pop() {
            let Node { method: Some(method), binding, .. } = &self.nodes[node] else { continue };
            let mut frame = Frame::new(&method.variables, binding);
            let free: Vec<_> =
                VariableId::all(method.arity).filter(|&variable| binding[variable] == UNBOUND).collect();
            let mut parts = Vec::new();
            conjuncts(&method.precondition, &free, &mut parts);
            if !satisfy(
                &mut Evaluation::new(self.interpreter, state, self.budget),
                &parts,
                &free,
                &mut frame,
            )? {
                waiting.push(node);
            } else if method.subtasks.is_empty() {
                self.end(node);
            } else {
                (0..method.subtasks.len()).for_each(|place| self.release(self.nodes[node].children[place]));
            }
        }
        self.ready = waiting;
        Ok(())
    }

    fn release(&mut self, node: usize) {
        self.nodes[node].waits -= 1;
        self.ready.extend((self.nodes[node].waits == 0 && node >= self.steps.len()).then_some(node));
    }

    /// Ends a node, and each ancestor that has nothing else left.
    fn end(&mut self, mut node: usize) {
        while let Some((parent, place)) = self.nodes[node].parent {
            let orderings = self.nodes[parent].method.map_or(&[][..], |method| &method.orderings);
            let later = orderings[orderings.partition_point(|pair| pair.0 < place)..]
                .iter()
                .take_while(|pair| pair.0 == place);
            later.for_each(|pair| self.release(self.nodes[parent].children[pair.1]));
            self.nodes[parent].unfinished -= 1;
            if self.nodes[parent].unfinished > 0 {
                break;
            }
            node = parent;
        }
    }
}

/// The parts of a conjunction, each with how many of the `free` variables are still unbound when it can be tested.
fn conjuncts<'a>(condition: &'a Condition, free: &[VariableId], parts: &mut Vec<(&'a Condition, usize)>) {
    if let Condition::And(inner) = condition {
        return inner.iter().for_each(|part| conjuncts(part, free, parts));
    }
    let mut left = free.len();
    condition.each_term(&mut |term| {
        left = left
            .min(free.iter().rev().position(|&variable| term == Term::Variable(variable)).unwrap_or(left));
    });
    parts.push((condition, left));
}

/// Whether some objects for the `free` variables make all `parts` hold.
fn satisfy<'a>(
    evaluation: &mut Evaluation<'a, '_>,
    parts: &[(&'a Condition, usize)],
    free: &[VariableId],
    frame: &mut Frame,
) -> Result<bool, Stop> {
    for (part, _) in parts.iter().filter(|part| part.1 == free.len()) {
        if !evaluation.holds(part, frame)? {
            return Ok(false);
        }
    }
    if free.is_empty() {
        return Ok(true);
    }
    evaluation
        .any(&free[..1], None, frame, &mut |evaluation, frame| satisfy(evaluation, parts, &free[1..], frame))
}
