//! Reads sequential plan files, as this and other planners write them.

use planward_base::{Budget, Stop};
use planward_model::{Diagnostic, FileId, Source, WrittenStep, number};

use crate::Log;
use crate::tree::{Node, Tree};

/// The steps of a plan, or the errors in its syntax.
///
/// A step is `(name object ...)`. It may have a number such as `3:` in front and a duration such as `[1]`
/// behind. If all steps have numbers, those give the order.
pub fn read_plan(
    source: &Source,
    file: FileId,
    budget: &mut Budget,
) -> Result<Result<Vec<WrittenStep>, Vec<Diagnostic>>, Stop> {
    let mut log = Log::default();
    let tree = Tree::parse(source, file, &mut log, budget)?;
    let mut steps = Vec::new();
    let mut time = None;
    for node in tree.roots() {
        budget.tick(50)?;
        let Some(word) = node.word() else {
            match step(node) {
                Some(step) => steps.push((time.take(), step)),
                None => log.add(not_a_step(node)),
            }
            continue;
        };
        // A duration may be written apart from the next number, or touch it.
        let stamp = word.rsplit(']').next().unwrap_or(word).trim_end_matches(':');
        let is_duration = word.starts_with('[') && !steps.is_empty();
        match number::parse(stamp) {
            Some(stamp) => time = Some(stamp),
            None if is_duration || stamp.is_empty() => {}
            None => log.add(not_a_step(node)),
        }
    }
    if log.errors > 0 {
        return Ok(Err(log.finish()));
    }
    if steps.iter().all(|(time, _)| time.is_some()) {
        steps.sort_by(|left, right| left.0.cmp(&right.0));
    }
    Ok(Ok(steps.into_iter().map(|(_, step)| step).collect()))
}

fn step(node: Node) -> Option<WrittenStep> {
    let arguments = node.tail().map(|argument| argument.word().map(str::to_owned)).collect::<Option<_>>()?;
    Some(WrittenStep { name: node.head()?.to_owned(), arguments, span: Some(node.span()) })
}

fn not_a_step(node: Node) -> Diagnostic {
    Diagnostic::error("plan-syntax", node.span(), format!("expected a step, found {}", node.quote()))
        .help("write each step as `(action object ...)`, and start comments with `;`".to_owned())
}
