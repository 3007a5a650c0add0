//! Reads hierarchical plans in the format of the International Planning Competition.

use planward_base::{Budget, Stop};
use planward_model::{Decomposition, Diagnostic, FileId, Refinement, Source, Span, WrittenStep};
use rustc_hash::FxHashMap;

type Read = (Vec<WrittenStep>, Decomposition);

/// The steps and the decomposition between `==>` and `<==`, or the first error. Other lines are passed over.
pub fn read_decomposition(
    source: &Source,
    file: FileId,
    budget: &mut Budget,
) -> Result<Result<Read, Diagnostic>, Stop> {
    budget.tick(4 * source.text().len())?;
    Ok(read(source.text(), file).map_err(|(span, problem)| {
        let help = "write `==>`, a line `ID action objects` for each step, `root IDs`, lines `ID task objects -> method IDs`, and `<==`";
        Diagnostic::error("plan-syntax", span, problem).help(help.to_owned())
    }))
}

fn read(text: &str, file: FileId) -> Result<Read, (Span, String)> {
    let span = |part: &str| {
        let start = (part.as_ptr() as usize - text.as_ptr() as usize) as u32;
        Span { file, start, end: start + part.len() as u32 }
    };
    let lines = text.split(['\n', '\r']).map(|line| line.split(';').next().unwrap_or(line).trim());
    let lines = lines.skip_while(|&line| line != "==>").skip(1).take_while(|&line| line != "<==");
    let (mut steps, mut refinements, mut roots, mut places) =
        (Vec::new(), Vec::new(), None, FxHashMap::default());
    for line in lines.filter(|line| !line.is_empty()) {
        let (left, right) = line.split_once("->").map_or((line, None), |(left, right)| (left, Some(right)));
        let mut words = left
            .split(|letter: char| letter.is_whitespace() || "()".contains(letter))
            .filter(|word| !word.is_empty());
        let id = words.next().unwrap_or(line);
        if id.eq_ignore_ascii_case("root") && roots.is_none() {
            roots = Some(words.collect::<Vec<_>>());
            continue;
        }
        let name = words.next().ok_or((span(line), "expected an ID and a task".to_owned()))?;
        let task = WrittenStep {
            name: name.to_owned(),
            arguments: words.map(str::to_owned).collect(),
            timing: None,
            span: Some(span(line)),
        };
        if places
            .insert(id, (right.is_some(), if right.is_some() { refinements.len() } else { steps.len() }))
            .is_some()
        {
            return Err((span(id), format!("the ID {id} is given twice")));
        }
        match right {
            Some(right) => refinements.push((task, right.split_whitespace())),
            None => steps.push(task),
        }
    }
    let number = |id: &str| match places.get(id) {
        Some(&(is_compound, place)) => Ok(place + if is_compound { steps.len() } else { 0 }),
        None => Err((span(id), format!("no line has the ID {id}"))),
    };
    let roots = roots
        .ok_or((span(&text[..0]), "a hierarchical problem needs a plan with its decomposition".to_owned()))?;
    let roots = roots.into_iter().map(number).collect::<Result<_, _>>()?;
    let refinement = |(task, mut words): (WrittenStep, std::str::SplitWhitespace)| {
        let method = words
            .next()
            .ok_or((task.span.unwrap_or_default(), "expected a method after `->`".to_owned()))?
            .to_owned();
        Ok(Refinement { task, method, subtasks: words.map(number).collect::<Result<_, _>>()? })
    };
    let refinements = refinements.into_iter().map(refinement).collect::<Result<_, _>>()?;
    Ok((steps, Decomposition { roots, refinements }))
}
