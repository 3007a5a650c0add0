//! Replaces sections in the text of a problem.

use planward_base::{Budget, Stop};
use planward_model::{FileId, Source};

use crate::Log;
use crate::tree::{Node, Tree};

/// The problem in `old` with `sections` in place of those that have their keywords. All objects are kept.
pub fn splice(old: &Source, sections: &str, budget: &mut Budget) -> Result<String, Stop> {
    // Whoever reads the result reports its mistakes.
    let (new, log) = (Source::new("", sections), &mut Log::default());
    let (old, new) = (Tree::parse(old, FileId(0), log, budget)?, Tree::parse(&new, FileId(0), log, budget)?);
    let is_problem = |node: &Node| node.tail().next().and_then(Node::head) == Some("problem");
    let is_kept =
        |node: &Node| node.head() == Some(":objects") || new.roots().all(|other| other.head() != node.head());
    let kept = old.roots().find(is_problem).into_iter().flat_map(Node::tail).filter(is_kept);
    Ok(kept.fold("(define".to_owned(), |text, node| text + "\n" + node.spelling())
        + "\n"
        + sections
        + "\n)\n")
}
