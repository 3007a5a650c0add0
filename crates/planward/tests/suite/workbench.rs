//! Edited plans: their reviews against the validator, and their repairs against brute force.

use std::collections::{BTreeSet, HashSet};

use fastrand::Rng;
use planward::workbench::{Activity, Cue, Edit, Proposal, Workbench};
use planward::{Budget, Options, Problem, Status, Validation};
use planward_model::Model;
use planward_validate::{Interpreter, State};

use crate::oracle::{all_steps, cases, seeds, sorted};
use crate::support::{example, root};
use crate::toy::Toy;

fn budget() -> Budget {
    Budget::default()
}

fn edit(bench: &mut Workbench, edit: Edit) {
    bench.edit(edit, &mut budget()).unwrap();
}

fn adopt(bench: &mut Workbench, proposal: &Proposal) {
    edit(bench, Edit::Adopt { draft: proposal.draft.clone().unwrap(), label: String::new() });
}

fn solved(problem: Problem) -> Workbench {
    let mut bench = Workbench::new(problem);
    let options = Options { threads: Some(std::num::NonZeroUsize::MIN), ..Options::default() };
    let proposal = bench.solve(&options, &mut budget(), &mut |_| {}).unwrap();
    if proposal.draft.is_some() {
        adopt(&mut bench, &proposal);
    }
    bench
}

fn find(bench: &Workbench, action: &str) -> Activity {
    bench.draft().activities.iter().find(|activity| activity.action.starts_with(action)).unwrap().clone()
}

fn is_valid(bench: &Workbench) -> bool {
    let export = bench.export(&mut budget()).unwrap();
    assert_eq!(
        export.valid,
        matches!(bench.problem().validate(&export.text).unwrap(), Validation::Valid { .. })
    );
    export.valid
}

/// One edit of the plan itself, at a whole time or place.
fn disturb(bench: &mut Workbench, random: &mut Rng) {
    let (model, activities) = (bench.problem().model(), &bench.draft().activities);
    let (at, steps) = (random.usize(..=activities.len() + 1) as f64, all_steps(model));
    let change = match (
        random.choice(activities).map(|activity| activity.id),
        random.choice(&steps),
        random.u8(..4),
    ) {
        (Some(id), _, 0) => Edit::Delete { id },
        (Some(id), _, 1) => Edit::Move { id, to: at, push: random.bool() },
        (Some(id), _, 2) => Edit::Pin { id, pinned: true },
        (_, Some(step), _) => Edit::Insert { action: model.write_step(step).to_string(), at, duration: None },
        _ => return,
    };
    edit(bench, change);
}

/// The fewest steps to add and to drop, by Dijkstra over the states and the places in the draft.
fn edit_distance(model: &Model, draft: &[Activity]) -> Option<usize> {
    let (interpreter, steps) = (Interpreter::new(model), all_steps(model));
    let (mut open, mut closed) =
        (BTreeSet::from([(0, 0, sorted(&interpreter.initial_state()))]), HashSet::new());
    while let Some((cost, place, atoms)) = open.pop_first() {
        let state = State { atoms: atoms.iter().cloned().collect(), ..State::default() };
        if !closed.insert((place, atoms.clone())) {
            continue;
        } else if place == draft.len() && interpreter.is_goal(&state, &mut budget()).unwrap() {
            return Some(cost);
        }
        open.extend(draft.get(place).filter(|next| !next.pinned).map(|_| (cost + 1, place + 1, atoms)));
        for step in &steps {
            let (Some(change), mut next) =
                (interpreter.change(&state, step, &mut budget()).unwrap(), state.clone())
            else {
                continue;
            };
            change.apply(model, &mut next);
            let is_next =
                draft.get(place).is_some_and(|next| next.action == model.write_step(step).to_string());
            open.extend(is_next.then(|| (cost, place + 1, sorted(&next))));
            open.insert((cost + 1, place, sorted(&next)));
        }
    }
    None
}

#[test]
fn the_repair_of_a_sequence_is_the_least_that_brute_force_finds() {
    let (mut changed, mut impossible) = (0, 0);
    for case in cases(2500).filter(|case| case.cost.is_some()) {
        let (mut bench, random) = (
            solved(Problem::from_text(&case.texts[0], &case.texts[1]).unwrap()),
            &mut Rng::with_seed(case.seed),
        );
        (0..4).for_each(|_| disturb(&mut bench, random));
        let (least, proposal) =
            (edit_distance(&case.model, &bench.draft().activities), bench.repair(&mut budget()).unwrap());
        let context = format!("{case}\n{:?}\n{proposal:?}", bench.draft());
        let Some(least) = least else {
            assert_eq!(proposal.status, Status::Unsolvable, "{context}");
            impossible += 1;
            continue;
        };
        let difference = &proposal.difference;
        assert!(proposal.status == Status::Solved && proposal.optimal, "{context}");
        assert_eq!(
            difference.added.len() + difference.removed.len() + 2 * difference.moved.len(),
            least,
            "{context}"
        );
        adopt(&mut bench, &proposal);
        assert!(is_valid(&bench), "{context}");
        changed += usize::from(least > 0);
    }
    assert!(changed > 20 && impossible > 0, "{changed} {impossible}");
}

#[test]
fn reviews_and_ranges_agree_with_the_validator_and_every_edit_can_be_undone() {
    let (mut valid, mut tried) = (0, 0);
    for seed in seeds(150) {
        let (toy, random) = (Toy::with_pddl3(seed, seed % 2 == 0), &mut Rng::with_seed(seed));
        let mut bench = Workbench::new(toy.problem());
        let mut drafts = vec![bench.draft().clone()];
        for _ in 0..8 {
            disturb(&mut bench, random);
            drafts.push(bench.draft().clone());
            let (review, context) =
                (bench.review(&mut budget()).unwrap(), format!("{:?}\n{:?}", toy.texts(), bench.draft()));
            assert_eq!(review.valid, is_valid(&bench), "{context}");
            let Some(activity) = review.activities.first().filter(|_| review.valid) else { continue };
            valid += 1;
            let (id, freedom) =
                (activity.activity.id, bench.freedom(activity.activity.id, &mut budget()).unwrap());
            let works = |to: f64, push: bool| {
                let mut moved = bench.clone();
                edit(&mut moved, Edit::Move { id, to, push });
                is_valid(&moved)
            };
            assert!(freedom.alone.iter().flatten().all(|&end| works(end, false)), "{freedom:?}\n{context}");
            assert!(freedom.pushing.iter().flatten().all(|&end| works(end, true)), "{freedom:?}\n{context}");
            for place in
                (0..review.activities.len()).filter(|_| review.kind == "sequence").map(|place| place as f64)
            {
                assert_eq!(
                    freedom.alone.iter().any(|&[from, to]| (from..=to).contains(&place)),
                    works(place, false),
                    "{freedom:?}\n{context}"
                );
                tried += 1;
            }
        }
        drafts.dedup();
        let mut bench = Workbench::load(toy.problem(), &bench.save()).unwrap();
        drafts
            .iter()
            .rev()
            .skip(1)
            .for_each(|draft| assert_eq!((edit(&mut bench, Edit::Undo {}), bench.draft()).1, draft));
        drafts
            .iter()
            .skip(1)
            .for_each(|draft| assert_eq!((edit(&mut bench, Edit::Redo {}), bench.draft()).1, draft));
    }
    assert!(valid > 30 && tried > 20, "{valid} {tried}");
}

#[test]
fn an_observation_out_of_its_window_is_moved_back_unless_it_is_pinned() {
    let mut bench = solved(example("rover"));
    let observation = find(&bench, "(observe camera scout ridge");
    edit(&mut bench, Edit::Move { id: observation.id, to: 260.0, push: true });
    let flaws = bench.review(&mut budget()).unwrap().flaws;
    let own = flaws.iter().find(|flaw| flaw.activity == Some(observation.id)).unwrap();
    assert!(own.diagnostic.message.contains("is broken"), "{flaws:?}");
    assert!(!bench.freedom(observation.id, &mut budget()).unwrap().alone.is_empty());

    edit(&mut bench, Edit::Pin { id: observation.id, pinned: true });
    let refusal = bench.repair(&mut budget()).unwrap();
    assert!(refusal.status == Status::Unsolvable && refusal.draft.is_none(), "{refusal:?}");
    assert!(
        refusal.diagnostics[0].message.contains("no plan can keep the pinned (observe camera"),
        "{refusal:?}"
    );

    edit(&mut bench, Edit::Undo {});
    let repair = bench.repair(&mut budget()).unwrap();
    assert_eq!(
        (repair.difference.added.len(), repair.difference.removed.len(), repair.difference.moved.len()),
        (0, 0, 1)
    );
    adopt(&mut bench, &repair);
    assert!(is_valid(&bench));
}

#[test]
fn a_schedule_is_repaired_around_its_pins() {
    let rover = solved(example("rover"));
    let last =
        rover.draft().activities.iter().max_by(|one, other| one.start.total_cmp(&other.start)).unwrap();
    let (first, warming) = (find(&rover, "(drive scout lander"), find(&rover, "(warm-up camera"));
    let edits = [
        vec![
            Edit::Move { id: first.id, to: first.start + 10.0, push: false },
            Edit::Pin { id: first.id, pinned: true },
        ],
        vec![Edit::Delete { id: warming.id }, Edit::Pin { id: last.id, pinned: true }],
        vec![
            Edit::Insert { action: "observe camera scout crater".to_owned(), at: 460.0, duration: None },
            Edit::Pin { id: rover.draft().activities.len() as u64 + 1, pinned: true },
        ],
    ];
    for (edits, most) in edits.into_iter().zip([0, 1, 8]) {
        let mut bench = rover.clone();
        edits.into_iter().for_each(|change| edit(&mut bench, change));
        let (pinned, repair) = (
            bench.draft().activities.iter().find(|own| own.pinned).unwrap().clone(),
            bench.repair(&mut budget()).unwrap(),
        );
        assert!(
            !is_valid(&bench) && repair.difference.added.len() + repair.difference.removed.len() <= most,
            "{repair:?}"
        );
        adopt(&mut bench, &repair);
        assert!(
            bench.draft().activities.contains(&pinned)
                && bench.review(&mut budget()).unwrap().flaws.is_empty(),
            "{repair:?}"
        );
        assert_eq!(is_valid(&bench), repair.status == Status::Solved);
    }
}

#[test]
fn priorities_decide_and_an_unplanned_request_is_explained() {
    let problem = Problem::from_text(
        "(define (domain d) (:requirements :numeric-fluents) (:predicates (has ?x)) (:functions (money) (price ?x))
           (:action buy :parameters (?x) :precondition (>= (money) (price ?x)) :effect (and (has ?x) (decrease (money) (price ?x)))))",
        "(define (problem p) (:domain d) (:objects a b c d)
           (:init (= (money) 5) (= (price a) 2) (= (price b) 2) (= (price c) 3) (= (price d) 9)) (:goal (and (has a) (has b) (has c))))",
    );
    let mut bench = Workbench::new(problem.unwrap());
    edit(&mut bench, Edit::Request { condition: "(HAS  b)".to_owned(), priority: Some(2), wanted: None });
    edit(&mut bench, Edit::Request { condition: "(has d)".to_owned(), priority: Some(9), wanted: None });
    let proposal = bench.solve(&Options::default(), &mut budget(), &mut |_| {}).unwrap();
    assert_eq!(
        (proposal.status, &proposal.given_up[..]),
        (Status::Unsolvable, &["(has d)", "(has c)"].map(String::from)[..])
    );
    adopt(&mut bench, &proposal);

    let hopeless = bench.why_not("(has d)", &mut budget()).unwrap();
    assert!(hopeless.status == Status::Unsolvable && hopeless.draft.is_none(), "{hopeless:?}");
    let exchange = bench.why_not("(has c)", &mut budget()).unwrap();
    assert_eq!(exchange.given_up, ["(has a)"]);
    adopt(&mut bench, &exchange);
    let requests = bench.review(&mut budget()).unwrap().requests;
    assert_eq!(
        Vec::from_iter(requests.iter().map(|own| (own.planned, own.wish.wanted))),
        [(false, false), (true, true), (true, true), (false, true)]
    );
    assert_eq!(bench.state_at(2.0, &mut budget()).unwrap().numbers["(money)"], 0.0);
    assert_eq!(bench.state_at(0.0, &mut budget()).unwrap().numbers["(money)"], 5.0);
}

#[test]
fn a_rehearsal_follows_the_draft_and_keeps_its_bans() {
    let mut bench = solved(example("hospital"));
    assert!(
        bench
            .links(&mut budget())
            .unwrap()
            .iter()
            .any(|link| link.to.is_none() && link.condition == "(stocked surgery medicine)")
    );
    edit(&mut bench, Edit::Forbid { pattern: "ride _ main".to_owned() });
    assert!(bench.rehearse(None, &mut budget()).is_err());
    let repair = bench.repair(&mut budget()).unwrap();
    adopt(&mut bench, &repair);
    let mut rehearsal = bench.rehearse(None, &mut budget()).unwrap();
    assert_eq!(
        rehearsal.to_json(&mut budget()).unwrap()["activities"].as_array().unwrap().len(),
        bench.draft().activities.len()
    );
    rehearsal.cue(Cue::Tell { fact: "(not (works service))".to_owned() }, &mut budget()).unwrap();
    assert!(rehearsal.to_json(&mut budget()).unwrap()["goals"][0]["blocked"].is_string());

    let mut rehearsal = solved(example("rover")).rehearse(None, &mut budget()).unwrap();
    rehearsal.cue(Cue::Finish {}, &mut budget()).unwrap();
    let summary = &rehearsal.to_json(&mut budget()).unwrap()["summary"];
    assert!(summary["achieved"] == 1 && summary["replans"] == 0, "{summary}");
}

#[test]
fn a_workbench_of_format_1_opens_whole_and_a_damaged_one_is_refused() {
    let stored = std::fs::read_to_string(root().join("crates/planward/tests/stored/bench-1.json")).unwrap();
    let text = serde_json::from_str::<serde_json::Value>(&stored).unwrap()["workbench"].to_string();
    let mut bench = Workbench::load(example("hospital"), &text).unwrap();
    let review = bench.review(&mut budget()).unwrap();
    assert!(
        review.valid
            && review.activities[0].activity.pinned
            && review.snapshots == ["first"]
            && review.forbidden == ["(ride _ service)"]
    );
    while bench.edit(Edit::Undo {}, &mut budget()).is_ok() {}
    assert_eq!(*bench.draft(), Default::default());
    for (old, new) in [("\"format\":1", "\"format\":2"), ("\"end\":", "\"end\":9"), ("\"(move", "\"((move")] {
        assert!(
            text.contains(old) && Workbench::load(example("hospital"), &text.replace(old, new)).is_err(),
            "{new}"
        );
    }
}
