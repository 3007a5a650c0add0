//! The examples that are part of the program. `models` links to the repository's `examples`, so that they are packaged.

use planward_serve::http::Example;

macro_rules! example {
    ($name:literal: $folder:literal $($file:literal)*) => {
        ($name, &[$(($file, include_str!(concat!("../../models/", $folder, "/", $file)))),*])
    };
}

pub const ALL: &[Example] = &[
    example!("rover": "rover" "domain.pddl" "problem.pddl"),
    example!("surgery": "surgery" "domain.pddl" "problem.pddl"),
    example!("hospital": "hospital" "domain.pddl" "problem.pddl"),
    example!("starter": "starter" "domain.pddl" "problem.pddl"),
    example!("errands": "errands" "domain.pddl" "problem.pddl"),
    example!("delivery": "delivery" "domain.hddl" "problem.hddl"),
    example!("lift": "lift" "domain.pddl" "problem.pddl"),
    example!("beds": "beds" "domain.pddl" "problem.pddl"),
    example!("treatment": "treatment" "model.toml"),
    example!("tiger": "tiger" "model.pomdp"),
];
