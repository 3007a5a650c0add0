//! Replaces sections and finds facts in the text of a problem.

use planward_base::{Budget, Stop};
use planward_model::{FileId, Source, Span};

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

/// Where the initial state in `source` has the list of these `words`, or where it starts if there are none.
pub fn find_in_init(
    source: &Source,
    file: FileId,
    words: &[&str],
    budget: &mut Budget,
) -> Result<Option<Span>, Stop> {
    let tree = Tree::parse(source, file, &mut Log::default(), budget)?;
    let init = tree.roots().flat_map(Node::tail).find(|section| section.head() == Some(":init"));
    let is_wanted = |list: &Node| {
        list.children().count() == words.len()
            && list.children().zip(words).all(|(own, word)| own.spelling().eq_ignore_ascii_case(word))
    };
    let mut lists = init
        .into_iter()
        .flat_map(Node::tail)
        .flat_map(|item| [item].into_iter().chain(item.children()))
        .filter(|node| node.is_list());
    Ok(if words.is_empty() { init.and_then(Node::first) } else { lists.find(is_wanted) }.map(Node::span))
}
