//! Reads plan files and schedules, as this and other planners write them.

use planward_base::{Budget, Stop};
use planward_model::{Diagnostic, FileId, Source, Timing, WrittenStep, number};

use crate::Log;
use crate::tree::{Node, Tree};

/// The steps of a plan, or the errors in its syntax.
///
/// A step is `(name object ...)`. It may have a time or number such as `3:` in front and a duration such as `[1]`
/// behind. If all steps have numbers, those give the order.
pub fn read_plan(
    source: &Source,
    file: FileId,
    budget: &mut Budget,
) -> Result<Result<Vec<WrittenStep>, Vec<Diagnostic>>, Stop> {
    let mut log = Log::default();
    let tree = Tree::parse(source, file, &mut log, budget)?;
    let mut steps: Vec<WrittenStep> = Vec::new();
    // A duration may be written in several words, and the next step's time may touch it.
    let (mut start, mut bracket): (_, Option<String>) = (None, None);
    for node in tree.roots() {
        budget.tick(50)?;
        let Some(mut word) = node.word() else {
            let timing = start.take().map(|start| Box::new(Timing { start, duration: None }));
            match step(node).filter(|_| bracket.take().is_none()) {
                Some(step) => steps.push(WrittenStep { timing, ..step }),
                None => log.add(not_a_step(node)),
            }
            continue;
        };
        if let Some(rest) = word.strip_prefix('[').filter(|_| !steps.is_empty()) {
            (bracket, word) = (Some(String::new()), rest);
        }
        if let Some(inside) = &mut bracket {
            let Some((last, rest)) = word.split_once(']') else {
                inside.push_str(word);
                continue;
            };
            match (
                number::parse(&format!("{inside}{last}")),
                steps.last_mut().and_then(|step| step.timing.as_mut()),
            ) {
                (None, _) => log.add(not_a_step(node)),
                (duration, Some(timing)) => timing.duration = duration,
                _ => {}
            }
            (bracket, word) = (None, rest);
        }
        let stamp = word.trim_end_matches(':');
        match number::parse(stamp) {
            Some(stamp) => start = Some(stamp),
            None if stamp.is_empty() => {}
            None => log.add(not_a_step(node)),
        }
    }
    if log.errors > 0 {
        return Ok(Err(log.finish()));
    }
    if steps.iter().all(|step| step.timing.is_some()) {
        steps.sort_by_cached_key(|step| step.timing.as_ref().map(|timing| timing.start.clone()));
    }
    Ok(Ok(steps))
}

fn step(node: Node) -> Option<WrittenStep> {
    let arguments = node.tail().map(|argument| argument.word().map(str::to_owned)).collect::<Option<_>>()?;
    Some(WrittenStep { name: node.head()?.to_owned(), arguments, timing: None, span: Some(node.span()) })
}

fn not_a_step(node: Node) -> Diagnostic {
    Diagnostic::error("plan-syntax", node.span(), format!("expected a step, found {}", node.quote()))
        .help("write each step as `(action object ...)`, and start comments with `;`".to_owned())
}
