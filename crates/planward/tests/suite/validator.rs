//! What the validator says about a bad plan.

use planward::{Status, Validation};

use crate::support::delivery;

fn flaw(plan: &str) -> (Option<usize>, String) {
    match delivery().validate(plan).unwrap() {
        Validation::Invalid { step, diagnostic } => {
            (step, format!("{} | {}", diagnostic.message, diagnostic.help.unwrap_or_default()))
        }
        valid => panic!("{valid:?}"),
    }
}

#[test]
fn it_names_the_step_the_condition_and_what_changed_it() {
    let expected = "step 3, (pick-up p2 mailroom), cannot be applied: (robot-at mailroom) is false | step 2, (move mailroom hall), made it false";
    assert_eq!(
        flaw("(pick-up p1 mailroom) (move mailroom hall) (pick-up p2 mailroom)"),
        (Some(3), expected.to_owned())
    );
    assert!(
        flaw("(move mailroom lab)").1.ends_with(
            "(door mailroom lab) is false | it is false at the start, and no action can change it"
        )
    );
    assert_eq!(flaw(""), (None, "the plan does not reach the goal: (at p1 library) is false | it is false at the start, and no step so far changes it".to_owned()));
}

#[test]
fn it_checks_names_and_types() {
    assert!(flaw("(mov mailroom hall)").1.ends_with("did you mean `move`?"));
    assert!(flaw("(move mailroom hal)").1.ends_with("did you mean `hall`?"));
    assert!(flaw("(move mailroom p1)").1.contains("takes type `room`"));
}

#[test]
fn it_reads_numbered_steps_in_their_order_and_rejects_prose() {
    assert_eq!(flaw("1.001: (move hall lab) [1.000]\n0.000: (move mailroom hall) [1.000]").0, None);
    assert_eq!(delivery().validate("First, (move mailroom hall)").unwrap_err().status, Status::InputError);
}
