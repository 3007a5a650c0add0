//! Runs by name and their results as rows, for `compare` and `batch`.

use std::num::NonZeroUsize;

use serde_json::Value;

use crate::{Heuristic, Method, Options};

pub type Row = Vec<String>;

const HEADER: [&str; 8] =
    ["problem", "method", "heuristic", "status", "length", "cost", "expanded", "seconds"];
pub const STATUS: usize = 3;

/// A method with its heuristics, on one thread.
#[derive(Clone)]
pub struct Run {
    pub name: String,
    pub options: Options,
}

impl Run {
    /// `default`, `METHOD` or `METHOD:HEURISTIC`.
    pub fn named(text: &str) -> Result<Self, String> {
        let mut names = text.split(':');
        let method = names
            .next()
            .filter(|&name| name != "default")
            .map(|name| Method::named(name).ok_or(format!("unknown method `{name}`")));
        let heuristics = names
            .map(|name| Heuristic::named(name).ok_or(format!("unknown heuristic `{name}`")))
            .collect::<Result<_, _>>()?;
        let options = Options {
            method: method.transpose()?,
            heuristics,
            threads: Some(NonZeroUsize::MIN),
            ..Options::default()
        };
        options.check().map(|()| Self { name: text.to_owned(), options })
    }

    pub fn heuristics(&self) -> Vec<&'static str> {
        self.options.heuristics.iter().map(|heuristic| heuristic.name()).collect()
    }

    /// The row for an `outcome` as `solve --json` prints it.
    pub fn row(&self, problem: &str, outcome: &Value) -> Row {
        let status = outcome["reason"].as_str().or(outcome["status"].as_str()).unwrap_or_default();
        let number = |value: &Value| value.as_number().map(ToString::to_string);
        vec![
            problem.to_owned(),
            self.options.method.map_or("default", |method| method.name()).to_owned(),
            self.heuristics().join(" "),
            if status == "solved" && outcome["optimal"] == true { "optimal" } else { status }.to_owned(),
            outcome["plan"].as_array().map(|steps| steps.len().to_string()).unwrap_or_default(),
            number(&outcome["cost"]).or(number(&outcome["value"])).unwrap_or_default(),
            number(&outcome["statistics"]["expanded"]).unwrap_or_default(),
            outcome["statistics"]["seconds"]
                .as_f64()
                .map(|seconds| format!("{seconds:.4}"))
                .unwrap_or_default(),
        ]
    }
}

pub fn header() -> Row {
    HEADER.map(str::to_owned).into()
}

/// Aligned columns, of which the first `text_columns` are words and the others numbers.
pub fn text(rows: &[Row], text_columns: usize) -> String {
    let widths: Vec<_> = (0..rows[0].len())
        .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0))
        .collect();
    let cell = |(column, text): (usize, &String)| {
        let width = widths[column];
        if column < text_columns { format!("{text:<width$}") } else { format!("{text:>width$}") }
    };
    rows.iter().map(|row| row.iter().enumerate().map(cell).collect::<Vec<_>>().join("  ") + "\n").collect()
}

pub fn csv(rows: &[Row]) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for mut row in rows.iter().cloned() {
        // A spreadsheet would run such a name as a formula. With `./` in front it is the same path.
        if row[0].trim_start().starts_with(['=', '+', '-', '@']) {
            row[0].insert_str(0, "./");
        }
        writer.write_record(row).expect("writing to memory cannot fail");
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}
