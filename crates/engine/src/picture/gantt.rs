//! A timeline as a Gantt chart.

use super::Shape;
use super::chart::{Bar, Chart};
use crate::Timeline;

/// The most lanes, windows and curves that are drawn.
const MOST: [usize; 3] = [60, 24, 12];

impl Timeline {
    /// The Gantt chart as SVG: a lane for each agent, then the time windows, then the resources.
    pub fn to_svg(&self) -> String {
        let (lanes, windows, curves) = (
            self.lanes.iter().take(MOST[0]),
            self.windows.iter().take(MOST[1]),
            self.curves.iter().take(MOST[2]),
        );
        let left_out = self.lanes.len() + self.windows.len() + self.curves.len()
            - lanes.len()
            - windows.len()
            - curves.len();
        let names = lanes.clone().filter_map(|lane| lane.agent.as_deref());
        let names = names
            .chain(windows.clone().map(|window| &*window.atom))
            .chain(curves.clone().map(|curve| &*curve.fluent));
        let mut chart = Chart::new(self.horizon, names);
        for lane in lanes {
            let bars: Vec<_> = lane
                .activities
                .iter()
                .map(|step| Bar { from: step.start, to: step.end, label: &step.action })
                .collect();
            chart.bars(lane.agent.as_deref().unwrap_or(""), &bars, Shape::Action);
        }
        for window in windows {
            let bars: Vec<_> = window.open.iter().map(|&(from, to)| Bar { from, to, label: "" }).collect();
            chart.bars(&window.atom, &bars, Shape::Marked);
        }
        curves.for_each(|curve| chart.curves(&curve.fluent, &[&curve.points], 52.0));
        let cut = if left_out > 0 { format!("; {left_out} rows are left out") } else { String::new() };
        chart.finish(&format!("Schedule with makespan {}{cut}", self.makespan))
    }
}
