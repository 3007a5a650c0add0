//! MDPs, PPDDL and POMDPs against enumeration, and the honesty of their bounds at any limit.

use fastrand::Rng;
use planward::{
    Budget, Method, Mode, Objective, Options, Outcome, PolicyForm, Problem, Source, Status, Trials,
    Validation,
};

use crate::chance::{Kind, STATES, Task};
use crate::oracle::seeds;
use crate::support::{example, options, pick, root, run, solve_within};

const TICKS: u64 = 4_000_000_000;

fn read(name: &str, text: &str) -> Result<Problem, planward::Error> {
    Problem::read(vec![Source::new(name, text)], &mut Budget::default())
}

fn bundled(path: &str) -> Problem {
    read(path, &std::fs::read_to_string(root().join("examples").join(path)).unwrap()).unwrap()
}

fn asking(method: Option<Method>) -> Options {
    options(Mode::First, method, &[])
}

/// Checks that the bounds hold the `truth`, and the value that the validator gives the policy.
fn check_bounds(problem: &Problem, outcome: &Outcome, truth: f64, slack: f64, context: &str) {
    let Some(found) = &outcome.policy else {
        return assert!(matches!(outcome.status, Status::Unknown(_)), "{context}");
    };
    let [lower, upper] = found.worth.bounds.unwrap();
    let Validation::ValidPolicy(own) = problem.validate(&found.to_file()).unwrap() else {
        panic!("{context}")
    };
    for (value, slack) in [(truth, slack), (own.value.unwrap(), 1e-9)] {
        assert!(
            lower - slack <= value && value <= upper + slack,
            "{context}: {value} is not in [{lower}, {upper}]"
        );
    }
}

/// Rows of probabilities in eighths.
fn rows(random: &mut Rng, count: usize, width: usize) -> Vec<Vec<f64>> {
    let mut row = || {
        let mut row = vec![0.0; width];
        pick(random, &[&[8][..], &[4, 4], &[1, 7], &[1, 2, 5]])
            .iter()
            .for_each(|&eighths| row[random.usize(..width)] += f64::from(eighths) / 8.0);
        row
    };
    (0..count).map(|_| row()).collect()
}

/// A model with three actions, by action and then state.
struct Listed {
    transitions: Vec<Vec<Vec<f64>>>,
    signals: Vec<Vec<Vec<f64>>>,
    rewards: Vec<Vec<f64>>,
}

impl Listed {
    fn random(random: &mut Rng, states: usize, observations: usize) -> Self {
        Self {
            transitions: (0..3).map(|_| rows(random, states, states)).collect(),
            signals: (0..3)
                .take_while(|_| observations > 0)
                .map(|_| rows(random, states, observations))
                .collect(),
            rewards: (0..3).map(|_| (0..states).map(|_| f64::from(random.i32(-4..=4))).collect()).collect(),
        }
    }

    fn problem(&self, discount: f64) -> Problem {
        let mut text =
            format!("discount: {discount}\nvalues: reward\nstates: {}\nactions: 3\n", self.rewards[0].len());
        text.extend(self.signals.first().map(|rows| format!("observations: {}\n", rows[0].len())));
        for (keyword, matrices) in [("T", &self.transitions), ("O", &self.signals)] {
            for (action, matrix) in matrices.iter().enumerate() {
                text += &format!(
                    "{keyword}: {action}\n{}\n",
                    matrix.concat().iter().map(|entry| format!("{entry} ")).collect::<String>()
                );
            }
        }
        for (action, rewards) in self.rewards.iter().enumerate() {
            text.extend(
                rewards
                    .iter()
                    .enumerate()
                    .map(|(state, reward)| format!("R: {action} : {state} : * : * {reward}\n")),
            );
        }
        read("model.pomdp", &text).unwrap()
    }

    /// The values of a policy by Gauss-Jordan elimination. Without a discount the last state is worth nothing.
    fn values(&self, policy: &[usize], discount: f64) -> Vec<f64> {
        let count = policy.len();
        let equation = |(state, &action): (usize, &usize)| {
            let weight = if discount == 1.0 && state == count - 1 { 0.0 } else { discount };
            (0..count)
                .map(|next| f64::from(next == state) - weight * self.transitions[action][state][next])
                .chain([self.rewards[action][state]])
                .collect()
        };
        let mut system: Vec<Vec<f64>> = policy.iter().enumerate().map(equation).collect();
        for pivot in 0..count {
            let row: Vec<_> = system[pivot].iter().map(|entry| entry / system[pivot][pivot]).collect();
            system.iter_mut().for_each(|other| {
                *other = other.iter().zip(&row).map(|(entry, own)| entry - other[pivot] * own).collect()
            });
            system[pivot] = row;
        }
        // A state that cannot get to the end pays for ever.
        system.iter().map(|row| if row[count].abs() < 1e9 { row[count] } else { f64::NEG_INFINITY }).collect()
    }

    /// The best reward of the next `depth` steps, for a belief that need not add up to one.
    fn lookahead(&self, belief: &[f64], discount: f64, depth: usize) -> f64 {
        let value = |action: usize| {
            let after = |seen: usize| {
                (0..belief.len())
                    .map(|next| {
                        (0..belief.len())
                            .map(|state| belief[state] * self.transitions[action][state][next])
                            .sum::<f64>()
                            * self.signals[action][next][seen]
                    })
                    .collect::<Vec<_>>()
            };
            let ahead: f64 = (0..2)
                .filter(|_| depth > 1)
                .map(|seen| self.lookahead(&after(seen), discount, depth - 1))
                .sum();
            belief.iter().zip(&self.rewards[action]).map(|(share, reward)| share * reward).sum::<f64>()
                + discount * ahead
        };
        (0..3).map(value).fold(f64::MIN, f64::max)
    }
}

#[test]
fn mdps_agree_with_the_enumeration_of_policies() {
    for seed in seeds(300) {
        let random = &mut Rng::with_seed(seed);
        let (mut model, discount) =
            (Listed::random(random, 5, 0), pick(random, &[0.0, 0.5, 0.9, 0.999, 1.0, 1.0]));
        for action in (0..3).filter(|_| discount == 1.0) {
            model.rewards[action].iter_mut().for_each(|reward| *reward = -1.0 - reward.abs());
            (model.transitions[action][4], model.rewards[action][4]) = (vec![0.0, 0.0, 0.0, 0.0, 1.0], 0.0);
            // One action always makes some way, so that the best values are finite.
            (0..4).for_each(|state| {
                model.transitions[0][state] = (0..5)
                    .map(|next| if next == state + 1 { 0.25 } else { 0.75 * f64::from(next == 0) })
                    .collect()
            });
        }
        let policies = (0..3usize.pow(5)).map(|code| {
            model.values(&(0..5).map(|state| code / 3usize.pow(state) % 3).collect::<Vec<_>>(), discount)
        });
        let best = policies
            .filter(|values| values.iter().all(|value| value.is_finite()))
            .reduce(|best, own| best.iter().zip(own).map(|(best, own)| best.max(own)).collect())
            .unwrap();
        let (problem, mean) = (model.problem(discount), best.iter().sum::<f64>() / 5.0);
        for method in [None, Some(Method::ValueIteration), Some(Method::PolicyIteration)] {
            let (outcome, context) =
                (solve_within(&problem, &asking(method), TICKS), format!("seed {seed}, {method:?}"));
            assert_eq!(outcome.status, Status::Solved, "{context}");
            check_bounds(&problem, &outcome, mean, 1e-8, &context);
            let PolicyForm::States { values, .. } = outcome.policy.unwrap().policy.form else { panic!() };
            assert!(
                values.iter().zip(&best).all(|(value, best)| (value.unwrap() - best).abs() <= 1e-6),
                "{context}"
            );
            check_bounds(
                &problem,
                &solve_within(&problem, &asking(method), 10 << (seed % 10)),
                mean,
                1e-8,
                &context,
            );
        }
        let finite = (0..3).fold(vec![0.0; 5], |ahead: Vec<f64>, _| {
            let value = |state: usize, action: usize| {
                model.rewards[action][state]
                    + discount
                        * model.transitions[action][state]
                            .iter()
                            .zip(&ahead)
                            .map(|(share, value)| share * value)
                            .sum::<f64>()
            };
            (0..5).map(|state| (0..3).map(|action| value(state, action)).fold(f64::MIN, f64::max)).collect()
        });
        check_bounds(
            &problem,
            &problem.solve(&Options { horizon: Some(3), ..asking(None) }),
            finite.iter().sum::<f64>() / 5.0,
            1e-9,
            "with a horizon",
        );
    }
}

#[test]
fn pomdp_bounds_hold_the_value_of_a_deep_lookahead() {
    const DISCOUNT: f64 = 0.3;
    for seed in seeds(60) {
        let model = Listed::random(&mut Rng::with_seed(seed), 3, 2);
        let (problem, truth) = (model.problem(DISCOUNT), model.lookahead(&[1.0 / 3.0; 3], DISCOUNT, 6));
        for ticks in [TICKS, 1000 << (seed % 4)] {
            let outcome = solve_within(&problem, &asking(None), ticks);
            assert!(ticks < TICKS || outcome.status == Status::Solved, "seed {seed}");
            check_bounds(
                &problem,
                &outcome,
                truth,
                4.0 * DISCOUNT.powi(6) / (1.0 - DISCOUNT),
                &format!("seed {seed}"),
            );
        }
    }
}

#[test]
fn a_pomdp_that_shows_its_state_has_the_value_of_its_mdp_at_a_discount_near_one() {
    const COUNT: usize = 6;
    for seed in seeds(20) {
        let random = &mut Rng::with_seed(seed);
        let mut body = String::new();
        for (place, row) in rows(random, 2 * COUNT, COUNT).into_iter().enumerate() {
            let (row, head) = (
                row.iter().map(f64::to_string).collect::<Vec<_>>(),
                format!("{} : {}", place % 2, place / 2),
            );
            body += &format!("T: {head}\n{}\nR: {head} : * : * {}\n", row.join(" "), random.u8(..5));
        }
        let head = format!("discount: 0.999\nvalues: reward\nstates: {COUNT}\nactions: 2\n");
        let mdp = read("model.mdp", &format!("{head}start: 0\n{body}")).unwrap();
        let truth = solve_within(&mdp, &asking(None), TICKS).policy.unwrap().worth.bounds.unwrap()[0];
        let pomdp =
            read("model.pomdp", &format!("{head}observations: {COUNT}\nstart: 0\nO: *\nidentity\n{body}"))
                .unwrap();
        let outcome = solve_within(&pomdp, &Options { epsilon: Some(0.1), ..asking(None) }, TICKS);
        assert_eq!(outcome.status, Status::Solved, "seed {seed}");
        check_bounds(&pomdp, &outcome, truth, 1e-5, &format!("seed {seed}"));
    }
}

/// The highest probability of the goal, or the least expected cost of surely getting there.
fn iterate(task: &Task, objective: Objective) -> f64 {
    let (is_cost, safe) = (objective == Objective::Cost, task.almost_sure(&|_, _| true));
    let table: Vec<Vec<_>> = (0..STATES)
        .map(|state| {
            task.actions
                .iter()
                .map(|action| (f64::from(action.cost), action.outcomes(state)))
                .filter(|choice| !choice.1.is_empty())
                .collect()
        })
        .collect();
    // Both come from the worse side, so that a free loop gains nothing.
    let mut values: [f64; STATES] =
        std::array::from_fn(
            |state| if is_cost { if safe[state] { -1e4 } else { f64::NEG_INFINITY } } else { 0.0 },
        );
    loop {
        let next = std::array::from_fn(|state| {
            let gains = table[state].iter().map(|(cost, next)| {
                next.iter().map(|&(share, next)| share * values[next]).sum::<f64>()
                    - if is_cost { *cost } else { 0.0 }
            });
            if task.goal.hold(state) { f64::from(!is_cost) } else { gains.fold(values[state], f64::max) }
        });
        if next
            .iter()
            .zip(values)
            .all(|(&new, old): (&f64, _)| new <= old + 1e-13 * new.abs().clamp(1.0, 1e4))
        {
            return next[task.starts[0]].abs();
        }
        values = next;
    }
}

#[test]
fn ppddl_agrees_with_iteration_over_listed_states() {
    let mut risky = 0;
    for seed in seeds(400) {
        let task = Task::random(seed, Kind::Probabilistic);
        let (problem, [chance, cost]) = (
            task.problem(),
            [Objective::Probability, Objective::Cost].map(|objective| iterate(&task, objective)),
        );
        risky += usize::from(chance > 0.0 && cost.is_infinite());
        let default = if task.has_costs && cost.is_finite() { cost } else { chance };
        for (objective, truth) in
            [(None, default), (Some(Objective::Probability), chance), (Some(Objective::Cost), cost)]
        {
            for method in
                [None, Some(Method::ValueIteration), Some(Method::PolicyIteration), Some(Method::Lrtdp)]
            {
                let (asked, context) = (
                    Options { objective, ..asking(method) },
                    format!("seed {seed}, {objective:?}, {method:?}"),
                );
                let outcome = solve_within(&problem, &asked, TICKS);
                assert_eq!(
                    outcome.status,
                    if chance == 0.0 || truth.is_infinite() { Status::Unsolvable } else { Status::Solved },
                    "{context}: {:?}",
                    outcome.diagnostics
                );
                if outcome.status == Status::Solved {
                    check_bounds(&problem, &outcome, truth, 1e-7, &context);
                    if objective.is_some() {
                        check_bounds(
                            &problem,
                            &solve_within(&problem, &asked, 4000 + 97 * (seed % 200)),
                            truth,
                            1e-7,
                            &context,
                        );
                    }
                }
            }
        }
    }
    assert!(risky > 5, "{risky}");
}

#[test]
fn early_treatment_is_worth_more_and_the_best_policy_treats_at_once() {
    let problem = bundled("treatment/model.toml");
    for method in [Method::ValueIteration, Method::PolicyIteration] {
        let found = problem.solve(&asking(Some(method))).policy.unwrap();
        let PolicyForm::States { states, actions, choices, values } = &found.policy.form else { panic!() };
        assert_eq!(
            [&states[0], &actions[choices[0][0] as usize], &states[1]],
            ["untreated", "treat now", "treated early"]
        );
        let (early, late) = (0.95 * 6.0 / (1.0 - 0.95 * 0.35), 0.95 * 3.0 / (1.0 - 0.95 * 0.45));
        assert!(
            values.iter().zip([0.95 * 0.95 * early, early, late, 10.0, 0.0]).all(|(value, truth)| (value
                .unwrap()
                - truth)
                .abs()
                < 1e-6),
            "{found}"
        );
        let [low, high] = problem
            .simulate(Some(&found.policy), Trials::default(), &mut Budget::default())
            .unwrap()
            .total
            .interval;
        assert!(low < found.worth.value.unwrap() && found.worth.value.unwrap() < high && high - low < 0.5);
    }
    let points = problem.sweep("discount", &[0.2, 0.95], &asking(None), &mut Budget::default()).unwrap();
    assert_eq!(
        points[1].changes.iter().map(|change| [&change.state, &change.from, &change.to]).collect::<Vec<_>>(),
        [["untreated", "watch and wait", "treat now"]]
    );
}

#[test]
fn beds_are_kept_free_only_if_urgent_patients_gain_more() {
    let (problem, asked) = (example("beds"), Options { discount: Some(0.999), ..asking(None) });
    let points = problem.sweep("routine-benefit", &[10.0, 2.0], &asked, &mut Budget::default()).unwrap();
    assert_eq!(
        points.iter().map(|point| &point.actions["(routine-waits) (= (taken) 5)"]).collect::<Vec<_>>(),
        ["(admit-routine)", "(refer)"]
    );
    let endless = problem.solve(&asking(None));
    assert!(
        endless.status == Status::InputError && endless.diagnostics[0].message.contains("without end"),
        "{:?}",
        endless.diagnostics
    );
}

#[test]
fn a_noisy_sensor_in_pddl_gives_the_value_of_the_same_pomdp() {
    let problem = Problem::from_text(
        "(define (domain tiger) (:predicates (left))
           (:action listen :effect (decrease (reward) 1) :observe (probabilistic 0.85 (left)))
           (:action open-left :effect (and (when (left) (decrease (reward) 110)) (increase (reward) 10) (probabilistic 0.5 (left) 0.5 (not (left)))))
           (:action open-right :effect (and (when (left) (increase (reward) 110)) (decrease (reward) 100) (probabilistic 0.5 (left) 0.5 (not (left))))))",
        "(define (problem doors) (:domain tiger) (:init (probabilistic 0.5 (left))))",
    ).unwrap();
    for problem in [problem, bundled("tiger/model.pomdp")] {
        let outcome = problem.solve(&asking(None));
        assert_eq!(outcome.status, Status::Solved);
        check_bounds(&problem, &outcome, 19.3714, 1e-4, "tiger");
        let trials = Trials { runs: 400, steps: 200, seed: 1 };
        let [low, high] = problem
            .simulate(Some(&outcome.policy.unwrap().policy), trials, &mut Budget::default())
            .unwrap()
            .total
            .interval;
        assert!(low < 19.37 && 19.37 < high && high - low < 8.0, "{low} {high}");
    }
}

#[test]
fn wrong_numbers_are_named_with_their_state_and_action() {
    let named = |to: &str, reward: &str| {
        read("model.toml", &format!("discount = 0.9\n[states.idle.work]\nreward = {reward}\nto = {{ {to} }}"))
    };
    let listed =
        |rest: &str| read("model.mdp", &format!("discount: 0.9\nstates: idle\nactions: work\n{rest}"));
    for (result, expected) in [
        (named("idle = 0.5", "1"), "state `idle` and action `work` add up to 0.5"),
        (named("idle = nan", "1"), "state `idle` and action `work` include NaN"),
        (named("idle = 1", "nan"), "state `idle` and action `work` is NaN"),
        (named("idel = 1", "1"), "did you mean `idle`?"),
        (listed("T: work : idle : idle 1.5"), "state `idle` and action `work`"),
        (listed("T: wrok : idle : idle 1"), "did you mean `work`?"),
        (
            Problem::from_text(
                "(define (domain d) (:predicates (a)) (:action x :effect (probabilistic .8 (a) 2/5 (and))))",
                "(define (problem p) (:domain d))",
            ),
            "add up to 1.2",
        ),
    ] {
        let error = result.map(drop).unwrap_err();
        assert!(error.status == Status::InputError && error.to_string().contains(expected), "{error}");
    }
    for discount in [-0.1, 1.5, f64::NAN] {
        assert_eq!(
            named("idle = 1", "1")
                .unwrap()
                .solve(&Options { discount: Some(discount), ..asking(None) })
                .status,
            Status::UsageError
        );
    }
}

#[test]
fn the_command_solves_validates_draws_and_exports_a_pomdp() {
    let (folder, model) = (tempfile::tempdir().unwrap(), root().join("examples/tiger/model.pomdp"));
    let with = |before: &[&str], after: &[&str]| {
        run(folder.path(), &[before, &[model.to_str().unwrap()], after].concat())
    };
    let solved =
        with(&["solve"], &["--json", "--plan-file", "policy.json", "--alpha-file", "tiger.alpha"]).json();
    let value = solved["value"].as_f64().unwrap();
    assert!(
        (with(&["validate"], &["policy.json", "--json"]).json()["value"].as_f64().unwrap() - value).abs()
            < 1e-9
    );
    let alpha = std::fs::read_to_string(folder.path().join("tiger.alpha")).unwrap();
    let at_start =
        |entry: &str| entry.split_whitespace().skip(1).map(|word| word.parse::<f64>().unwrap() / 2.0).sum();
    assert!((alpha.trim().split("\n\n").map(at_start).fold(f64::MIN, f64::max) - value).abs() < 1e-6);
    assert!(with(&["draw", "policy"], &["--plan", "policy.json"]).stdout.contains("hear-left"));
    assert!(with(&["draw", "convergence"], &[]).stdout.contains("<polyline"));
    assert_eq!(with(&["solve"], &["--discount", "1"]).code, 34);
}

#[test]
fn a_controller_is_judged_within_its_error_whatever_the_guess() {
    let (source, budget) =
        (planward::read_file(root().join("examples/tiger/model.pomdp")).unwrap(), &mut Budget::default());
    let (model, mut random) =
        (planward_pddl::read_cassandra(&source, budget).unwrap().unwrap(), fastrand::Rng::with_seed(0));
    for _ in 0..200 {
        let node = |_| planward::ControllerNode {
            action: random.u32(..3),
            next: vec![random.u32(..6), random.u32(..6)],
        };
        let nodes: Vec<_> = (0..6).map(node).collect();
        let guess = (0..12).map(|_| 2000.0 * random.f64() - 1000.0).collect();
        let [exact, rough] = [(None, 0.0), (Some(guess), 1.0)].map(|(guess, slack)| {
            planward_validate::evaluate_controller(&model, &nodes, 0.95, guess, slack, budget).unwrap()
        });
        assert!(rough.error <= 1.0);
        assert!(
            exact
                .values
                .iter()
                .zip(&rough.values)
                .all(|(exact, own)| (exact - own).abs() <= rough.error + 1e-8)
        );
    }
}
