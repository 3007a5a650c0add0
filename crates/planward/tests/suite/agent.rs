//! The knowledge base and the agent's loop, for every kind of plan.

use planward::agent::{Agent, Event, Goal, KnowledgeBase, Log, Report, Settings, Simulated, Update};
use planward::{Budget, Mode, Problem, Status, Validation};

use crate::chance::{Kind, Task};
use crate::oracle::seeds;
use crate::support::{example, options, pick, root};

fn agent_with(problem: &Problem, agents: Option<&str>) -> Agent {
    let settings = Settings {
        options: options(Mode::First, None, &[]),
        agents: agents.map(str::to_owned),
        ..Settings::default()
    };
    Agent::new(KnowledgeBase::new(problem).unwrap(), settings).unwrap()
}

fn tell(text: &str) -> Update {
    Update::Tell(text.to_owned())
}

fn goal(condition: &str) -> Update {
    Update::Goal(Goal { condition: condition.to_owned(), ..Goal::default() })
}

fn finish(agent: &mut Agent, failure_rate: f64, seed: u64) -> Vec<Event> {
    assert!((0..5000).any(|_| !Simulated { failure_rate, seed }.step(agent).unwrap()), "it does not end");
    agent.take_events()
}

fn finished(events: &[Event]) -> Vec<&str> {
    events
        .iter()
        .filter_map(|event| if let Event::Finished { action, .. } = event { Some(&**action) } else { None })
        .collect()
}

/// What the plan loses and gains by the updates, if it changes.
fn change(agent: &mut Agent, updates: &[Update]) -> Option<(Vec<String>, Vec<String>)> {
    agent.knowledge().update(updates).unwrap();
    agent.review().unwrap();
    agent.take_events().into_iter().find_map(|event| {
        if let Event::Planned { removed, added, .. } = event { Some((removed, added)) } else { None }
    })
}

#[test]
fn queries_use_rules_and_a_wrong_update_changes_nothing() {
    let mut knowledge = KnowledgeBase::new(&example("hospital")).unwrap();
    let oxygen = Update::Object { name: "Oxygen".to_owned(), kind: "supply".to_owned() };
    knowledge.update(&[oxygen, tell("(carries r2 oxygen)"), tell("(not (free r2))")]).unwrap();
    let mut ask = |query| {
        knowledge
            .query(query, &mut Budget::default())
            .unwrap()
            .into_iter()
            .map(|answer| Vec::from_iter(answer.into_values()).join(" "))
            .collect::<Vec<_>>()
    };
    assert_eq!(ask("(on-the-way ?s)"), ["oxygen"]);
    assert_eq!(
        ask(
            "(and (free ?r) (exists (?p - place) (and (at ?r ?p) (corridor ?p ?next) (not (= ?next hall)) (stores ?next ?s))))"
        ),
        ["laundry r3 linen", "pharmacy r1 medicine"]
    );
    assert_eq!([ask("(free r1)").len(), ask("(free r2)").len()], [1, 0]);
    let before = (knowledge.facts().unwrap(), knowledge.objects().unwrap(), knowledge.goals().unwrap());
    for (wrong, expected) in [
        (tell("(at r1 lobyy)"), "did you mean `lobby`?"),
        (tell("(at linen lobby)"), "takes type `robot`"),
        (tell("(on-the-way linen)"), "is derived"),
        (goal("(stocked surgery)"), "takes 2 arguments"),
        (Update::Object { name: "x) (:init".to_owned(), kind: "ward".to_owned() }, "is not a name"),
        (Update::Object { name: "x".to_owned(), kind: "wart".to_owned() }, "did you mean `ward`?"),
        (Update::Forget("r1".to_owned()), "not an object that was added"),
        (Update::Cancel("nothing".to_owned()), "no open goal"),
    ] {
        let error = knowledge.update(&[tell("(not (free r1))"), wrong]).unwrap_err();
        assert!(error.status == Status::InputError && error.to_string().contains(expected), "{error}");
        assert_eq!(
            (knowledge.facts().unwrap(), knowledge.objects().unwrap(), knowledge.goals().unwrap()),
            before
        );
    }
    knowledge.update(&[goal("(stocked surgery oxygen)"), Update::Forget("oxygen".to_owned())]).unwrap();
    assert!(!knowledge.facts().unwrap().concat().contains("oxygen") && knowledge.goals().unwrap().len() == 1);
    assert_eq!(knowledge.entries(Log::History, 10).unwrap().len(), 2);
}

#[test]
fn the_plan_changes_only_for_what_it_depends_on() {
    let agent = &mut agent_with(
        &example("hospital").revise("(:goal (at r1 recovery))", &mut Budget::default()).unwrap(),
        None,
    );
    change(agent, &[tell("(not (works service))")]).unwrap();
    assert_eq!(
        agent.plan(),
        [
            "(ride r1 main lobby landing)",
            "(move r1 landing gallery)",
            "(move r1 gallery upper-bay)",
            "(move r1 upper-bay recovery)"
        ]
    );
    for harmless in [
        &[][..],
        &[tell("(works service)")],
        &[tell("(not (stores kitchen meals))")],
        &[Update::Object { name: "r4".to_owned(), kind: "robot".to_owned() }],
    ] {
        assert_eq!(change(agent, harmless), None);
    }
    let (removed, added) = change(agent, &[goal("(carries r3 linen)")]).unwrap();
    assert!(removed.is_empty() && added.len() == 2);
    // A failure three steps ahead is seen at once, and the other goal keeps its steps.
    let (removed, new) = change(agent, &[tell("(not (corridor gallery upper-bay))")]).unwrap();
    assert!(
        removed.len() == 3 && new.contains(&"(ride r1 service bay upper-bay)".to_owned()),
        "{removed:?} {new:?}"
    );
    assert_eq!(
        change(agent, &[tell("(not (at r1 lobby))"), tell("(at r1 upper-bay)")]),
        Some((new, Vec::new()))
    );
    assert_eq!(change(agent, &[Update::Cancel("(carries r3 linen)".to_owned())]), Some((added, Vec::new())));
    assert_eq!(finished(&finish(agent, 0.0, 0)), ["(move r1 upper-bay recovery)"]);
    assert_eq!(agent.status(), Status::Solved);
}

#[test]
fn an_impossible_or_late_request_is_reported_and_blocks_no_other() {
    let agent = &mut agent_with(&example("hospital"), None);
    let [urgent, hasty] = [("(at r2 kitchen)", 5, None), ("(stocked emergency linen)", -1, Some(3.0))].map(
        |(condition, priority, deadline)| {
            Update::Goal(Goal { condition: condition.to_owned(), priority, deadline, ..Goal::default() })
        },
    );
    agent
        .knowledge()
        .update(&[
            tell("(not (stores kitchen meals))"),
            goal("(stocked children meals)"),
            goal("(at r2 hall)"),
            urgent,
            hasty,
        ])
        .unwrap();
    let events = finish(agent, 0.0, 0);
    let blocked: Vec<_> = events
        .iter()
        .filter(|event| matches!(event, Event::Blocked { .. } | Event::Missed { .. }))
        .map(Event::to_string)
        .collect();
    assert_eq!(
        blocked,
        [
            "blocked (stocked children meals): no plan exists",
            "missed the deadline of (stocked emergency linen)"
        ]
    );
    assert_eq!(
        (finished(&events)[0], agent.summary().achieved, agent.summary().open),
        ("(move r2 bay kitchen)", 3, 1)
    );
    agent.knowledge().update(&[tell("(stores laundry meals)")]).unwrap();
    assert!(finish(agent, 0.0, 0).contains(&Event::Achieved { goal: "(stocked children meals)".to_owned() }));
}

#[test]
fn an_action_that_keeps_failing_or_has_no_effect_is_given_up() {
    for is_vain in [false, true] {
        let (agent, mut tries) = (
            &mut agent_with(
                &example("hospital").revise("(:goal (at r1 landing))", &mut Budget::default()).unwrap(),
                None,
            ),
            0,
        );
        let execute = |attempt: &planward::agent::Dispatch| {
            let is_stuck = attempt.action == "(ride r1 main lobby landing)";
            tries += usize::from(is_stuck);
            let observed = if is_stuck && is_vain {
                vec![tell("(at r1 lobby)"), tell("(not (at r1 landing))")]
            } else {
                Vec::new()
            };
            Report { failed: is_stuck && !is_vain, observed, ..Report::default() }
        };
        let summary = agent.run(execute, |_| {}).unwrap();
        assert_eq!((tries, summary.executed, summary.achieved), (10, 15, 1));
    }
    let agent = &mut agent_with(&example("delivery"), None);
    finish(agent, 1.0, 0);
    assert_eq!((agent.status(), agent.summary().open), (Status::Unknown(planward::Reason::GaveUp), 1));
}

/// Replays what was executed and told on a second knowledge base, whose queries check each precondition.
#[test]
fn robots_in_parallel_never_take_a_step_that_they_cannot() {
    let (hospital, mut most) = (example("hospital"), 0);
    for seed in seeds(12) {
        let (agent, random) =
            (&mut agent_with(&hospital, Some("robot")), &mut fastrand::Rng::with_seed(seed));
        for round in 0..300 {
            agent.dispatch().unwrap();
            let running = agent.running();
            most = most.max(running.len());
            if let Some(attempt) = random.choice(&running) {
                let (state, text) = (agent.knowledge().facts().unwrap().join(" "), &attempt.action);
                let now = hospital
                    .revise(&format!("(:init {state}) (:goal (and))"), &mut Budget::default())
                    .unwrap();
                assert!(
                    matches!(now.validate(text).unwrap(), Validation::Valid { .. }),
                    "seed {seed}: {text}"
                );
                agent
                    .finish(attempt.id, &Report { failed: random.f64() < 0.2, ..Report::default() })
                    .unwrap();
            }
            if round < 60 && round % 5 == 0 {
                let request = format!(
                    "(stocked {} {})",
                    pick(random, &["surgery", "children", "emergency"]),
                    pick(random, &["linen", "meals", "medicine"])
                );
                let is_riding = agent.running().iter().any(|attempt| attempt.action.contains("main"));
                let lift = if random.bool() || is_riding { "(works main)" } else { "(not (works main))" };
                agent
                    .knowledge()
                    .update(&[Update::Retract(request.clone()), goal(&request), tell(lift)])
                    .unwrap();
            }
        }
        assert_eq!(agent.status(), Status::Solved, "seed {seed}");
        assert!(agent.groundings() < 20, "{}", agent.groundings());
    }
    assert_eq!(most, 3);
}

#[test]
fn every_kind_of_plan_is_run_to_its_goal_despite_failures() {
    let file = |name: &str| root().join("examples/delivery").join(name);
    let hierarchy = Problem::load(file("domain.hddl"), file("problem.hddl")).unwrap();
    for (problem, rate) in [
        (example("delivery"), 0.3),
        (example("lift"), 0.3),
        (hierarchy, 0.3),
        (example("rover"), 0.0),
        (example("surgery"), 0.0),
    ] {
        for seed in 0..3 {
            let agent = &mut agent_with(&problem, None);
            let events = finish(agent, rate, seed);
            assert_eq!((agent.status(), agent.summary().replans), (Status::Solved, 0), "{events:#?}");
            assert!(agent.summary().executed > 5);
        }
    }
}

#[test]
fn a_new_task_is_decomposed_and_a_broken_one_again() {
    let file = |name: &str| root().join("examples/delivery").join(name);
    let agent = &mut agent_with(&Problem::load(file("domain.hddl"), file("problem.hddl")).unwrap(), None);
    Simulated::default().step(agent).unwrap();
    let parcel = Update::Object { name: "p4".to_owned(), kind: "parcel".to_owned() };
    agent
        .knowledge()
        .update(&[parcel, tell("(at p4 hall)"), goal("(deliver p4 library)"), tell("(not (door hall lab))")])
        .unwrap();
    let events = finish(agent, 0.2, 1);
    assert!(
        agent.status() == Status::Solved && !finished(&events).contains(&"(move hall lab)"),
        "{events:#?}"
    );
    assert_eq!(agent.knowledge().query("(at ?parcel library)", &mut Budget::default()).unwrap().len(), 2);
}

#[test]
fn a_schedule_keeps_its_running_actions_and_its_clock() {
    let problem = Problem::from_text(
        "(define (domain kitchen) (:types dish) (:predicates (hot) (cooked ?d - dish) (idle)) (:functions (gas))
           (:durative-action heat :duration (= ?duration 30) :condition (at start (idle))
             :effect (and (at start (not (idle))) (at start (hot)) (at end (not (hot))) (at end (idle)) (decrease (gas) (* #t 2))))
           (:durative-action cook :parameters (?d - dish) :duration (= ?duration 10) :condition (over all (hot)) :effect (at end (cooked ?d))))",
        "(define (problem dinner) (:domain kitchen) (:objects soup rice pie - dish) (:init (idle) (= (gas) 100)) (:goal (cooked soup)))",
    ).unwrap();
    let agent = &mut agent_with(&problem, None);
    while agent.running().len() < 2 {
        let time = agent.wake_time().unwrap_or(0.0);
        agent.knowledge().update(&[Update::Time(time)]).unwrap();
        agent.dispatch().unwrap();
    }
    let by = |condition: &str, deadline| {
        Update::Goal(Goal { condition: condition.to_owned(), deadline: Some(deadline), ..Goal::default() })
    };
    agent
        .knowledge()
        .update(&[Update::Time(5.0), by("(cooked rice)", 16.0), by("(cooked pie)", 9.0)])
        .unwrap();
    let events = finish(agent, 0.0, 0);
    assert_eq!(finished(&events), ["(cook soup)", "(cook rice)", "(heat)"], "{events:#?}");
    assert_eq!((agent.summary().achieved, agent.summary().missed, agent.clock()), (2, 1, 30.0));
    assert_eq!(agent.knowledge().numbers().unwrap()["(gas)"], planward::number::from_integer(40));
    for seed in 0..5 {
        let agent = &mut agent_with(&problem, None);
        let events = finish(agent, 0.4, seed);
        assert_eq!(agent.status(), Status::Solved, "{events:#?}");
    }
}

#[test]
fn policies_reach_the_goal_whenever_the_planner_has_promised_it() {
    let mut runs = 0;
    for (seed, kind) in seeds(150).flat_map(|seed| {
        [Kind::Fond, Kind::Conformant, Kind::Contingent, Kind::Probabilistic].map(|kind| (seed, kind))
    }) {
        let problem = Task::random(seed, kind).problem();
        let outcome = problem.solve(&options(Mode::First, None, &[]));
        let is_sure = outcome.status == Status::Solved
            && outcome.policy.is_none_or(|found| {
                found.policy.objective != Some(planward::Objective::Probability)
                    || found.worth.value == Some(1.0)
            });
        let agent = &mut agent_with(&problem, None);
        let events = finish(agent, 0.1, seed);
        assert!(
            !is_sure || agent.status() == Status::Solved && agent.summary().replans == 0,
            "seed {seed}: {events:#?}"
        );
        runs += usize::from(is_sure && agent.summary().executed > 1);
    }
    assert!(runs > 40, "{runs}");
}

#[test]
fn a_contingent_plan_goes_by_what_is_observed_and_told() {
    let agent = &mut agent_with(&example("lift"), None);
    let works =
        |agent: &mut Agent| agent.knowledge().query("(works ?lift)", &mut Budget::default()).unwrap().len();
    let call = loop {
        match agent.dispatch().unwrap().remove(0) {
            attempt if attempt.observes.is_empty() => agent.finish(attempt.id, &Report::default()).unwrap(),
            attempt => break attempt,
        }
    };
    assert!(
        works(agent) == 0
            && agent
                .finish(call.id, &Report::default())
                .unwrap_err()
                .to_string()
                .contains("must say whether")
    );
    agent
        .finish(
            call.id,
            &Report { observed: vec![Update::Retract(call.observes[0].clone())], ..Report::default() },
        )
        .unwrap();
    assert_eq!(works(agent), 1);
    agent.take_events();
    assert_eq!(change(agent, &[tell("(supplies-at hall)")]), None);
    assert!(change(agent, &[goal("(at bay)")]).is_some());
    finish(agent, 0.0, 0);
    assert_eq!(agent.status(), Status::Solved);
}

#[test]
fn a_pomdp_policy_listens_before_it_acts() {
    let problem = Problem::from_text(
        "(define (domain doors) (:predicates (left) (out) (hurt))
           (:action listen :observe (probabilistic 0.85 (left)))
           (:action go-left :precondition (not (hurt)) :effect (and (when (left) (out)) (when (not (left)) (hurt))))
           (:action go-right :precondition (not (hurt)) :effect (and (when (left) (hurt)) (when (not (left)) (out)))))",
        "(define (problem p) (:domain doors) (:init (probabilistic 0.5 (left))) (:goal (out)))",
    ).unwrap();
    let escapes = (0..20).filter(|&seed| {
        let agent = &mut agent_with(&problem, None);
        let events: Vec<_> = (0..40)
            .flat_map(|_| (Simulated { failure_rate: 0.0, seed }.step(agent).unwrap(), agent.take_events()).1)
            .collect();
        assert_eq!(finished(&events)[0], "(listen)");
        agent.status() == Status::Solved
    });
    assert!(escapes.count() >= 17);
}

#[test]
fn a_robot_that_is_halfway_keeps_its_request_when_its_route_breaks() {
    let hospital = example("hospital").revise("(:goal (and))", &mut Budget::default()).unwrap();
    let mut agent = agent_with(&hospital, Some("robot"));
    assert!(
        change(&mut agent, &[goal("(stocked surgery medicine)")])
            .unwrap()
            .1
            .iter()
            .all(|step| step.contains(" r1 "))
    );
    Simulated { failure_rate: 0.0, seed: 0 }.step(&mut agent).unwrap();
    assert_eq!(agent.dispatch().unwrap()[0].action, "(load r1 medicine pharmacy)");
    let (_, added) = change(&mut agent, &[tell("(not (works main))")]).unwrap();
    assert!(added.iter().all(|step| step.contains(" r1 ")), "{added:?}");
}
