//! Several plans for one problem, against brute force.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use planward::{Mode, Options, Status, number};

use crate::oracle::seeds;
use crate::support::{DELIVERY, delivery, example, options, root, run, solve_within};
use crate::toy::Toy;

const WANTED: usize = 5;
const LENGTH: usize = 6;

fn several(mode: Mode) -> Options {
    Options { plans: NonZeroUsize::new(WANTED), ..options(mode, None, &[]) }
}

#[test]
fn the_cheapest_plans_agree_with_brute_force() {
    let mut counts = [0; 2];
    for seed in seeds(120) {
        let toy = if seed % 4 == 1 && seed % 11 > 0 && seed % 13 > 0 {
            Toy::with_pddl3(seed, false)
        } else {
            Toy::plain(&mut fastrand::Rng::with_seed(seed), 4, 2)
        };
        // For each multiset of steps, the value of its best order.
        let mut values = BTreeMap::new();
        for mut plan in toy.sequences(LENGTH) {
            let Some(value) = toy.value(&toy.in_turn(&plan)) else { continue };
            plan.sort_unstable();
            values.entry(plan).and_modify(|best: &mut f64| *best = best.min(value)).or_insert(value);
        }
        for mode in [Mode::Optimal, Mode::First] {
            let outcome = solve_within(&toy.problem(), &several(mode), 2_000_000_000);
            let (context, mut rest, mut found) =
                (format!("seed {seed}: {}\n{outcome:?}", toy.texts().concat()), values.clone(), Vec::new());
            assert!(matches!(outcome.status, Status::Solved | Status::Unsolvable), "{context}");
            for solution in outcome.solution.iter().chain(&outcome.alternatives) {
                let (plan, value) = (toy.read(&solution.steps), number::to_f64(&solution.cost));
                let mut steps: Vec<_> = plan.iter().map(|step| step.1).collect();
                steps.sort_unstable();
                assert!(toy.value(&plan) == Some(value) && !found.contains(&steps), "{context}");
                assert!(mode == Mode::First || rest.values().all(|&other| value <= other), "{context}");
                rest.remove(&steps);
                found.push(steps);
            }
            assert!(found.len() == WANTED || rest.is_empty(), "{context}");
            let says_so = outcome.diagnostics.iter().any(|diagnostic| diagnostic.code == "no-more-plans");
            assert_eq!(says_so, (1..WANTED).contains(&found.len()), "{context}");
            counts[usize::from(found.len() == WANTED)] += usize::from(!found.is_empty());
        }
    }
    assert!(counts[0] > 0 && counts[1] > 60, "{counts:?}");
}

#[test]
fn each_printed_plan_is_valid() {
    let output = run(&root(), &[&["solve"][..], &DELIVERY, &["--plans", "3", "--optimal"]].concat());
    let plans: Vec<_> = output
        .stdout
        .split("; plan ")
        .skip(1)
        .map(|plan| delivery().validate(&plan[1..]).unwrap().to_json()["cost"].clone())
        .collect();
    assert!(plans.len() == 3 && plans[0] == 12, "{}", output.stdout);
    let json =
        run(&root(), &[&["solve"][..], &DELIVERY, &["--plans", "3", "--optimal", "--json"]].concat()).json();
    assert_eq!(
        [&json["cost"], &json["alternatives"][0]["cost"], &json["alternatives"][1]["cost"]].map(Clone::clone),
        plans[..]
    );
    assert_eq!(run(&root(), &[&["solve"][..], &DELIVERY, &["--plans", "3", "--anytime"]].concat()).code, 2);
}

#[test]
fn schedules_have_alternatives_too() {
    let (problem, outcome) =
        (example("surgery"), solve_within(&example("surgery"), &several(Mode::First), 500_000_000));
    assert!(outcome.status == Status::Solved && !outcome.alternatives.is_empty(), "{outcome:?}");
    assert!(
        outcome
            .alternatives
            .iter()
            .all(|plan| problem.validate(&plan.to_string()).unwrap().to_json()["status"] == "valid")
    );
}
