//! Words for counts and lists, and text for markup.

/// "1 step", "2 steps".
pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "a", "a and b", "a, b and c". A long list ends with the number of the others.
pub(crate) fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const LONGEST: usize = 8;
    let mut items: Vec<_> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    if items.len() > LONGEST {
        let others = items.drain(LONGEST - 2..).count();
        items.push(format!("{others} more"));
    }
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// A text as the content of an element of XML or HTML.
pub fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
