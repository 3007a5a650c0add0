//! The table of methods. Help texts, checks of options and the manual's table come from here.

/// What a method can do beyond finding a first plan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ability {
    /// Prove a plan cheapest.
    Optimal,
    /// Go on after its first plan.
    Anytime,
    /// Take heuristics, lazy evaluation and preferred operators.
    Guided,
    /// Work with derived variables. Without this it needs a plain task, into which conditional effects compile.
    Derived,
    /// Work with numeric fluents.
    Numeric,
    /// Work with probabilities, and not without them.
    Probabilistic,
}

macro_rules! methods {
    ($($variant:ident $name:literal [$($ability:ident)*] $summary:literal,)*) => {
        /// A way to solve a task.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Method {
            $(#[doc = $summary] $variant,)*
        }

        impl Method {
            /// All of them.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name on the command line.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The method with this name, in any letter case.
            pub fn named(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|method| method.name().eq_ignore_ascii_case(name))
            }

            /// What it is, in a line.
            pub fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary,)* }
            }

            /// Whether it is for tasks with probabilities. The others are not.
            pub fn is_probabilistic(self) -> bool {
                self.can(Ability::Probabilistic)
            }

            #[doc(hidden)]
            pub fn can(self, ability: Ability) -> bool {
                match self { $(Self::$variant => [$(Ability::$ability),*].contains(&ability),)* }
            }
        }
    };
}

methods! {
    BreadthFirst "bfs" [Optimal Anytime Derived Numeric] "breadth-first search: the fewest steps, without guidance",
    AStar "astar" [Optimal Anytime Guided Derived Numeric] "A*, or weighted A* with --weight",
    Greedy "gbfs" [Anytime Guided Derived Numeric] "greedy best-first search",
    Lifted "lifted" [Derived] "search without grounding, for very large tasks",
    Symbolic "symbolic" [Optimal Anytime Derived] "bidirectional search over decision diagrams",
    Regression "regression" [Optimal Anytime] "backward search from the goal",
    GraphPlan "graphplan" [] "GraphPlan: the fewest parallel steps",
    Sat "sat" [Optimal] "planning as satisfiability",
    Pocl "pocl" [] "partial-order causal-link planning",
    ValueIteration "value-iteration" [Optimal Anytime Derived Numeric Probabilistic] "for MDPs: value iteration over all states",
    PolicyIteration "policy-iteration" [Optimal Anytime Derived Numeric Probabilistic] "for MDPs: policy iteration over all states",
    ModifiedPolicyIteration "modified-policy-iteration" [Optimal Anytime Derived Numeric Probabilistic] "for MDPs: policy iteration with a few sweeps for each policy",
    Lrtdp "lrtdp" [Optimal Anytime Derived Numeric Probabilistic] "for PPDDL: labelled real-time dynamic programming",
    Ilao "ilao" [Optimal Anytime Derived Numeric Probabilistic] "for PPDDL: improved LAO*",
}
