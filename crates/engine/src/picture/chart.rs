//! Bands of bars and curves, one below the other over a shared horizontal axis, as SVG.

use std::fmt::Write;

use super::svg::{CHARACTER, document, escaped, width};
use super::{Shape, Stroke, shorten};

const PLOT: f64 = 1000.0;
const TOP: f64 = 40.0;
const ROW: f64 = 22.0;
/// Bars that overlap more deeply are drawn over each other.
const MAX_ROWS: usize = 24;

/// A bar from one place on the axis to another.
pub struct Bar<'a> {
    pub from: f64,
    pub to: f64,
    pub label: &'a str,
}

pub struct Chart {
    left: f64,
    end: f64,
    bottom: f64,
    body: String,
}

/// A number with at most four significant digits.
fn brief(value: f64) -> String {
    let rounded: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-3..1e7).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

impl Chart {
    /// A chart from zero to `end`, with room for the `names` of its bands.
    pub fn new<'a>(end: f64, names: impl Iterator<Item = &'a str>) -> Self {
        let left = names.map(|name| width(&shorten(name))).fold(40.0, f64::max) + 90.0;
        Self { left, end: if end > 0.0 { end } else { 1.0 }, bottom: TOP, body: String::new() }
    }

    fn x(&self, place: f64) -> f64 {
        self.left + place / self.end * PLOT
    }

    /// Starts a band, and returns its top.
    fn band(&mut self, name: &str, height: f64) -> f64 {
        let (top, right) = (self.bottom, self.left + PLOT);
        self.bottom += height + 8.0;
        _ = writeln!(
            self.body,
            "<path d=\"M16 {top:.0}H{right:.0}\" stroke=\"{}\"/><text x=\"16\" y=\"{:.0}\">{}</text>",
            Stroke::Faint.colour(),
            top + height / 2.0 + 8.0,
            escaped(&shorten(name))
        );
        top + 4.0
    }

    /// Adds a band of `bars`, which are sorted by their start. A label that does not fit stands behind its bar.
    pub fn bars(&mut self, name: &str, bars: &[Bar], shape: Shape) {
        let (mut ends, mut placed) = (Vec::<f64>::new(), Vec::new());
        for bar in bars {
            let (label, from, to) = (shorten(bar.label), self.x(bar.from), self.x(bar.to));
            let (needed, is_crowded) = (width(&label) * 10.0 / 12.0 + 6.0, bars.len() > 60);
            let text = if needed <= to - from { Some(from) } else { (!is_crowded).then_some(to) };
            let row = ends.iter().position(|&end| end <= from + 0.5).unwrap_or(ends.len().min(MAX_ROWS - 1));
            ends.resize(ends.len().max(row + 1), 0.0);
            ends[row] = ends[row].max(to).max(text.filter(|_| !label.is_empty()).map_or(0.0, |x| x + needed));
            placed.push((bar, label, row, text));
        }
        let (top, (fill, outline)) = (self.band(name, ROW * ends.len().max(1) as f64), shape.colours());
        for (bar, label, row, text) in placed {
            let (x, y) = (self.x(bar.from), top + ROW * row as f64);
            _ = writeln!(
                self.body,
                "<rect x=\"{x:.1}\" y=\"{:.0}\" width=\"{:.1}\" height=\"18\" rx=\"2\" fill=\"{fill}\" stroke=\"{outline}\"><title>{} {} to {}</title></rect>",
                y + 2.0,
                (self.x(bar.to) - x).max(1.5),
                escaped(&label),
                bar.from,
                bar.to
            );
            if let Some(x) = text.filter(|_| !label.is_empty()) {
                _ = writeln!(
                    self.body,
                    "<text x=\"{:.0}\" y=\"{:.0}\" font-size=\"10\">{}</text>",
                    x + 4.0,
                    y + 15.0,
                    escaped(&label)
                );
            }
        }
    }

    /// Adds a band with `lines` on one vertical scale.
    pub fn curves(&mut self, name: &str, lines: &[&[(f64, f64)]], height: f64) {
        let finite = |point: &&(f64, f64)| point.1.is_finite();
        let values = lines.iter().copied().flatten().filter(finite).map(|point| point.1);
        let Some((low, high)) = values.clone().reduce(f64::min).zip(values.reduce(f64::max)) else { return };
        let top = self.band(name, height) + 4.0;
        let y =
            |value: f64| top + (height - 8.0) * if high > low { (high - value) / (high - low) } else { 0.5 };
        for value in [low, high] {
            _ = writeln!(
                self.body,
                "<text x=\"{:.0}\" y=\"{:.0}\" font-size=\"10\" text-anchor=\"end\" fill=\"#5f6b7a\">{}</text>",
                self.left - 6.0,
                y(value) + 3.0,
                brief(value)
            );
        }
        for (line, shape) in lines.iter().zip([Shape::Action, Shape::Marked].into_iter().cycle()) {
            let points: String = line
                .iter()
                .filter(finite)
                .map(|point| format!("{:.1},{:.1} ", self.x(point.0), y(point.1)))
                .collect();
            _ = writeln!(
                self.body,
                "<polyline points=\"{points}\" fill=\"none\" stroke-width=\"1.8\" stroke=\"{}\"/>",
                shape.colours().1
            );
        }
    }

    /// The SVG, with the axis below.
    pub fn finish(self, title: &str) -> String {
        let magnitude = 10f64.powf((self.end / 12.0).log10().floor());
        let step = [1.0, 2.0, 5.0]
            .into_iter()
            .find(|factor| self.end / (factor * magnitude) <= 12.0)
            .unwrap_or(10.0)
            * magnitude;
        let mut grid = String::new();
        for place in (0..=12).map(|index| f64::from(index) * step).filter(|&place| place <= self.end) {
            let (x, y) = (self.x(place), self.bottom);
            _ = writeln!(
                grid,
                "<path d=\"M{x:.0} {TOP}V{y:.0}\" stroke=\"#eceff2\"/><text x=\"{x:.0}\" y=\"{:.0}\" text-anchor=\"middle\" fill=\"#5f6b7a\">{}</text>",
                y + 16.0,
                brief(place)
            );
        }
        document(self.left + PLOT + 20.0 * CHARACTER, self.bottom + 32.0, title)
            + &grid
            + &self.body
            + "</svg>\n"
    }
}
