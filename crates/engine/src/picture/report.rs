//! A page about many runs.

use super::chart::Chart;
use super::svg::escaped;

/// A page with a `summary`, each run's count of answers over time, and the `details`. A table's first row is its head.
pub fn report(summary: &[Vec<String>], times: &[(&str, Vec<f64>)], details: &[Vec<String>]) -> String {
    let table = |rows: &[Vec<String>]| {
        let row = |(place, row): (usize, &Vec<String>)| {
            let tag = if place == 0 { "th" } else { "td" };
            row.iter()
                .fold("<tr>".to_owned(), |text, cell| text + &format!("<{tag}>{}</{tag}>", escaped(cell)))
                + "</tr>\n"
        };
        format!("<table>\n{}</table>", rows.iter().enumerate().map(row).collect::<String>())
    };
    let end = times.iter().flat_map(|(_, times)| times).copied().fold(0.0, f64::max) * 1.05;
    let mut chart = Chart::new(end, times.iter().map(|(name, _)| *name));
    for (name, times) in times {
        let mut times = times.clone();
        times.sort_by(f64::total_cmp);
        let steps = times
            .iter()
            .zip(0..)
            .flat_map(|(&time, before)| [(time, f64::from(before)), (time, f64::from(before + 1))]);
        let line: Vec<_> = [(0.0, 0.0)].into_iter().chain(steps).chain([(end, times.len() as f64)]).collect();
        chart.curves(name, &[&line], 140.0);
    }
    format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>planward batch</title>\n<style>\
         body{{font:14px system-ui,sans-serif;margin:2em}}table{{border-collapse:collapse}}svg{{max-width:100%;height:auto}}\
         th,td{{padding:.2em .8em;border-bottom:1px solid #d3d8de;text-align:left}}</style>\n\
         <h1>Summary</h1>\n{}\n{}<h1>Tasks</h1>\n{}\n</html>\n",
        table(summary),
        chart.finish("Tasks answered within so many seconds"),
        table(details)
    )
}
