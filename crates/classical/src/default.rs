//! The members that run when the user names no method.

use planward_heuristics::{GoalCount, LandmarkCount, Novelty, RelaxedPlan, tune};
use planward_search::{Evaluation, Measure, Queue, Settings};

use crate::analysis::Reduction;
use crate::forward::{BOOST, ForwardSolver, Heuristics};
use crate::{Analysis, Member, Solver};

/// The members that look for a first plan.
pub fn default_members(whole: &Analysis, seed: u64) -> Vec<Member<'_>> {
    vec![Member::new("greedy search", move |_, budget| {
        let mut analysis = whole;
        if tune("h2", 0) > 0
            && let Reduction::Smaller(part) = whole.reduction(tune("h2", 0) as u64 * 1_000_000, budget)?
        {
            analysis = part;
        }
        if tune("v", 0) > 0 {
            eprintln!(
                "ops {} -> {} facts {} vars {} t {:?} size {}",
                whole.task.operator_count(),
                analysis.task.operator_count(),
                whole.task.fact_count(),
                whole.task.variable_count(),
                budget.elapsed(),
                analysis.unit_relaxation(budget)?.size()
            );
        }
        let task = &analysis.task;
        let mut heuristics: Heuristics = Vec::new();
        let [a, b, c] = [0, 1, 2].map(Measure::Heuristic);
        let m = tune("m", 0);
        if m < 10 {
            let ff = RelaxedPlan::new(task, analysis.unit_relaxation(budget)?);
            heuristics.push(Box::new(if tune("la", 0) > 0 { ff.with_lookahead() } else { ff }));
        }
        let mut evaluation = Evaluation::Lazy;
        let mut progress = vec![0, 1];
        let pairs = tune("pairs", 1) > 0;
        if m != 1 && m != 3 {
            heuristics.push(Box::new(LandmarkCount::new(analysis.landmarks(budget)?)));
        }
        let queues = match m {
            0 => {
                heuristics.push(Box::new(Novelty::new(task, &[1], pairs)));
                vec![
                    Queue::by(&[a]),
                    Queue::by(&[a]).preferred(),
                    Queue::by(&[b]).preferred(),
                    Queue::by(&[c, b, Measure::Depth]),
                ]
            }
            1 => {
                progress = vec![0];
                vec![Queue::by(&[a]), Queue::by(&[a]).preferred()]
            }
            2 => vec![
                Queue::by(&[a]),
                Queue::by(&[a]).preferred(),
                Queue::by(&[b]),
                Queue::by(&[b]).preferred(),
            ],
            3 => {
                heuristics.push(Box::new(GoalCount));
                heuristics.push(Box::new(Novelty::new(task, &[0, 1], pairs)));
                vec![Queue::by(&[c, b, a]), Queue::by(&[c, a, b]).preferred(), Queue::by(&[b, a]).preferred()]
            }
            4 => {
                heuristics.push(Box::new(Novelty::new(task, &[0, 1], pairs)));
                vec![
                    Queue::by(&[c, b, a]),
                    Queue::by(&[c, a, b]),
                    Queue::by(&[a, b]).preferred(),
                    Queue::by(&[b, a]).preferred(),
                ]
            }
            _ => {
                evaluation = if m == 10 { Evaluation::Eager } else { Evaluation::Lazy };
                progress = vec![];
                heuristics.push(Box::new(Novelty::new(task, &[0], pairs)));
                vec![Queue::by(&[b, a, Measure::Depth])]
            }
        };
        let settings = Settings {
            evaluation,
            queues,
            progress,
            boost: tune("boost", BOOST),
            seed: (tune("shuffle", 1) > 0).then_some(seed),
            ..Settings::default()
        };
        Ok(Box::new(ForwardSolver::new(whole, analysis, heuristics, settings)) as Box<dyn Solver>)
    })]
}
