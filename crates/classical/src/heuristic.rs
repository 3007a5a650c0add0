//! The heuristics that users can ask for by name, and what is guaranteed of each.

use planward_base::{Budget, Stop};
use planward_ground::Forward;
use planward_heuristics::{
    Additive, Blind, GoalCount, Kinds, LandmarkCount, LandmarkCut, LevelSum, Max, OptimalRelaxedPlan,
    PlanningGraph, RelaxedPlan, SetLevel,
};
use planward_search::{Cost, Heuristic};

use crate::Analysis;
use crate::optimal::grown_once;

macro_rules! heuristics {
    ($($variant:ident $name:literal $admissible:literal $summary:literal,)*) => {
        /// A heuristic for forward search.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum HeuristicName {
            $(#[doc = $summary] $variant,)*
        }

        impl HeuristicName {
            /// All of them.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name on the command line.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What it is, in a line.
            pub fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary,)* }
            }

            /// Whether it never overestimates.
            pub fn is_admissible(self) -> bool {
                match self { $(Self::$variant => $admissible,)* }
            }
        }
    };
}

heuristics! {
    Blind "blind" true "zero in a goal, else the cheapest action's cost",
    GoalCount "goal-count" false "the number of unmet goals",
    Max "hmax" true "the relaxed cost of the dearest goal",
    Additive "hadd" false "the sum of the goals' relaxed costs",
    RelaxedPlan "ff" false "the cost of a relaxed plan",
    Landmarks "landmarks" false "the number of landmarks left",
    LandmarkCut "lmcut" true "the cost of a set of disjoint action landmarks",
    OptimalRelaxedPlan "hplus" true "the cost of the best relaxed plan; for small tasks",
    PatternDatabases "pdb" true "pattern databases under saturated cost partitioning",
    Cartesian "cegar" true "Cartesian abstractions under saturated cost partitioning",
    Abstractions "scp" true "pattern databases and Cartesian abstractions together",
    MaxLevel "max-level" true "the first level of the relaxed planning graph with all goals",
    LevelSum "level-sum" false "the sum of the goals' first levels in the relaxed planning graph",
    SetLevel "set-level" true "the first level of the planning graph where no two goals are mutex",
}

impl HeuristicName {
    /// The heuristic with this name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|heuristic| heuristic.name().eq_ignore_ascii_case(name))
    }

    /// Whether its values are costs. If not, they count something.
    pub fn measures_cost(self) -> bool {
        !matches!(self, Self::GoalCount | Self::Landmarks | Self::LevelSum)
    }

    /// Whether it names preferred operators.
    pub fn prefers(self) -> bool {
        matches!(self, Self::Additive | Self::RelaxedPlan)
    }

    /// Whether it needs [`Analysis::plain`].
    pub fn needs_plain_task(self) -> bool {
        self == Self::SetLevel
    }

    /// Whether it can estimate a task with numeric fluents.
    pub fn handles_numbers(self) -> bool {
        !self.needs_plain_task() && self.kinds().is_none()
    }

    pub(crate) fn kinds(self) -> Option<Kinds> {
        matches!(self, Self::PatternDatabases | Self::Cartesian | Self::Abstractions).then_some(Kinds {
            projections: self != Self::Cartesian,
            cartesian: self != Self::PatternDatabases,
        })
    }

    /// The heuristic for a task, with its real costs. A level counts as much as the cheapest operator.
    pub fn build<'a>(
        self,
        analysis: &'a Analysis,
        budget: &mut Budget,
    ) -> Result<Box<dyn Heuristic<Forward<'a>> + 'a>, Stop> {
        let task = &analysis.task;
        let cheapest: Cost = task.cheapest_cost();
        Ok(match self {
            Self::Blind => Box::new(Blind::new(task)),
            Self::GoalCount => Box::new(GoalCount),
            Self::Max => Box::new(Max::new(task, analysis.real_relaxation(budget)?, 1)),
            Self::Additive => Box::new(Additive::new(task, analysis.real_relaxation(budget)?)),
            Self::RelaxedPlan => Box::new(RelaxedPlan::new(task, analysis.real_relaxation(budget)?)),
            Self::Landmarks => Box::new(LandmarkCount::new(analysis.landmarks(budget)?)),
            Self::LandmarkCut => Box::new(LandmarkCut::new(task, budget)?),
            Self::OptimalRelaxedPlan => Box::new(OptimalRelaxedPlan::new(task, budget)?),
            Self::PatternDatabases | Self::Cartesian | Self::Abstractions => {
                Box::new(grown_once(analysis, self.kinds().expect("these are abstractions"), budget)?)
            }
            Self::MaxLevel => Box::new(Max::new(task, analysis.unit_relaxation(budget)?, cheapest)),
            Self::LevelSum => Box::new(LevelSum::new(analysis.unit_relaxation(budget)?)),
            Self::SetLevel => {
                let plain = analysis.plain(budget)?.expect("the caller has checked for a plain form");
                Box::new(SetLevel(
                    PlanningGraph::new(&plain.task, plain.reachable_pairs(budget)?, budget)?,
                    cheapest,
                ))
            }
        })
    }
}
