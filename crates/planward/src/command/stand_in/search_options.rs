//! What Fast Downward's aliases and search options promise. The search itself is planward's own choice.

use crate::Mode;

/// Evaluators whose estimates can exceed the true cost.
const INADMISSIBLE: [&str; 9] =
    ["add", "cea", "cg", "ff", "goalcount", "landmark_sum", "lmcount", "sum", "weight"];
const SEARCHES: [&str; 9] = [
    "astar",
    "eager",
    "eager_greedy",
    "eager_wastar",
    "ehc",
    "iterated",
    "lazy",
    "lazy_greedy",
    "lazy_wastar",
];

pub const ALIASES: &str = "lama lama-first seq-opt-bjolp seq-opt-fdss-1 seq-opt-fdss-2 seq-opt-fdss-2023 seq-opt-lmcut \
    seq-opt-merge-and-shrink seq-sat-fd-autotune-1 seq-sat-fd-autotune-2 seq-sat-fdss-1 seq-sat-fdss-2 seq-sat-fdss-2014 \
    seq-sat-fdss-2018 seq-sat-fdss-2023 seq-sat-lama-2011";

pub fn alias(name: &str) -> Option<Mode> {
    ALIASES.split(' ').any(|known| known == name).then_some(match name {
        "lama-first" => Mode::First,
        _ if name.starts_with("seq-opt") => Mode::Optimal,
        _ => Mode::Anytime,
    })
}

/// The promise of a search `configuration`, with the definitions of its evaluators; or the option that is refused.
pub fn configuration(configuration: &str) -> Result<Mode, String> {
    let text = configuration.to_ascii_lowercase().replace(char::is_whitespace, "");
    let words: Vec<_> = text.split(['(', ')', '[', ']', ',', ';']).collect();
    let called: Vec<_> = text
        .split_inclusive('(')
        .filter_map(|part| part.strip_suffix('(')?.rsplit([')', '[', ',', '=', ';']).next())
        .collect();
    let search =
        *called.iter().find(|name| SEARCHES.contains(name)).ok_or(format!("the search `{configuration}`"))?;
    let is_admissible = !called.iter().any(|name| INADMISSIBLE.contains(name));
    let is_unweighted = words.iter().all(|word| word.strip_prefix("w=").is_none_or(|weight| weight == "1"));
    let mode = match search {
        "iterated" => Mode::Anytime,
        "astar" if is_admissible => Mode::Optimal,
        "eager_wastar" if is_admissible && is_unweighted => Mode::Optimal,
        // An open list that is ordered by path cost spells out A* or uniform-cost search.
        "eager"
            if called.contains(&"g")
                && called.iter().all(|name| *name == "sum" || !INADMISSIBLE.contains(name)) =>
        {
            Mode::Optimal
        }
        _ => Mode::First,
    };
    for (key, value) in words.iter().filter_map(|word| word.split_once('=')) {
        let changes_meaning = match key {
            "bound" | "max_time" => value != "infinity",
            "cost_type" => value != "normal" && mode == Mode::Optimal,
            _ => false,
        };
        if changes_meaning {
            return Err(format!("the option `{key}={value}`"));
        }
    }
    Ok(mode)
}
