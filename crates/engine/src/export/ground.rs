//! The ground task as files for other planners.

use std::collections::HashSet;
use std::fmt::Write;

use planward_ground::normal::Normal;
use planward_ground::{FactId, OperatorId, Task, sequential};
use planward_model::{Diagnostic, Model, number};

use crate::{Budget, Error, Number, Problem, Status};

impl Problem {
    fn classical_task(&self, who: &str, budget: &mut Budget) -> Result<Task, Error> {
        if let Some((feature, span)) = self.model.beyond_classical() {
            return Err(self.refusal(&Diagnostic::unsupported(who, feature, span)));
        }
        match sequential(&Normal::new(&self.model, budget)?, budget)? {
            None => Err(Error { status: Status::Unsolvable, diagnostics: Vec::new() }),
            Some((task, true)) if task.scale.exact && task.numbers.is_empty() => Ok(task),
            Some(_) => {
                Err(self.costs_refused(who, "negative costs, or costs that differ by a factor above 10^17"))
            }
        }
    }

    fn costs_refused(&self, who: &str, what: &str) -> Error {
        let span = self.model.metric.as_ref().map(|metric| metric.span);
        self.refusal(&Diagnostic::error(Diagnostic::UNSUPPORTED, span, format!("{who} cannot handle {what}")))
    }

    /// The ground classical task in version 3 of Fast Downward's SAS format. It has the same cheapest cost, apart
    /// from the metric's initial value, and its operators are named as steps of this problem.
    pub fn to_sas(&self, budget: &mut Budget) -> Result<String, Error> {
        const WHO: &str = "the SAS format";
        let (task, model) = (&self.classical_task(WHO, budget)?, &self.model);
        let pair = |fact: FactId| format!("{} {}", task.variable_of[fact].index(), task.value(fact));
        let lines = |facts: &[FactId]| {
            facts.iter().fold(format!("{}\n", facts.len()), |text, &fact| text + &pair(fact) + "\n")
        };
        // Fast Downward refuses an empty goal, so one that already holds takes its place.
        let filler = task.goal.is_empty().then_some(task.variable_count());
        let mut out = format!(
            "begin_version\n3\nend_version\nbegin_metric\n{}\nend_metric\n{}\n",
            u8::from(model.metric.is_some()),
            task.variable_count() + filler.iter().len()
        );
        for variable in task.variables() {
            let (layer, facts) = (task.layers[variable].map_or(-1, i64::from), task.facts(variable));
            _ = writeln!(out, "begin_variable\nvar{}\n{layer}\n{}", variable.index(), facts.len());
            for fact in facts {
                _ = match task.atom(fact) {
                    Some(atom) => {
                        let objects: Vec<_> =
                            atom.arguments.iter().map(|&object| &*model.objects[object].name).collect();
                        let atom =
                            format!("{}({})", model.predicates[atom.predicate].name, objects.join(", "));
                        writeln!(out, "Atom {}", atom.to_ascii_lowercase())
                    }
                    None => writeln!(out, "<none of those>"),
                };
            }
            out += "end_variable\n";
        }
        out.extend(filler.map(|index| {
            format!("begin_variable\nvar{index}\n-1\n2\nAtom true()\n<none of those>\nend_variable\n")
        }));
        _ = writeln!(out, "{}", task.mutex_groups.len());
        out.extend(
            task.mutex_groups
                .iter()
                .map(|group| format!("begin_mutex_group\n{}end_mutex_group\n", lines(group))),
        );
        out += "begin_state\n";
        out.extend(
            task.initial
                .iter()
                .map(|&fact| task.value(fact))
                .chain(filler.map(|_| 0))
                .map(|value| format!("{value}\n")),
        );
        let goal = filler.map_or_else(|| lines(&task.goal), |index| format!("1\n{index} 0\n"));
        let operators: Vec<_> =
            task.operators().filter(|&operator| task.all_effects(operator).next().is_some()).collect();
        _ = writeln!(out, "end_state\nbegin_goal\n{goal}end_goal\n{}", operators.len());
        for operator in operators {
            budget.tick(200)?;
            let (needs, effects) = (&task.preconditions[operator], task.all_effects(operator));
            let changed: HashSet<_> = effects.clone().map(|(fact, _)| task.variable_of[fact]).collect();
            let prevail: Vec<_> =
                needs.iter().copied().filter(|&need| !changed.contains(&task.variable_of[need])).collect();
            let step = model.write_step(&task.action(operator));
            let name = [vec![step.name], step.arguments].concat().join(" ");
            _ = writeln!(out, "begin_operator\n{name}\n{}{}", lines(&prevail), effects.clone().count());
            for (fact, condition) in effects {
                let variable = task.variable_of[fact];
                let before = task.fact_in(needs, variable).map_or(-1, |need| task.value(need) as i64);
                let condition = lines(condition).replace('\n', " ");
                _ = writeln!(out, "{condition}{} {before} {}", variable.index(), task.value(fact));
            }
            let cost: i32 = number::format(&cost(task, operator))
                .parse()
                .map_err(|_| self.costs_refused(WHO, "costs that are not whole numbers below 2^31"))?;
            _ = writeln!(out, "{cost}\nend_operator");
        }
        _ = writeln!(out, "{}", task.axioms.len());
        for axiom in &task.axioms {
            budget.tick(100)?;
            let variable = task.variable_of[axiom.head].index();
            _ = writeln!(out, "begin_rule\n{}{variable} 1 0\nend_rule", lines(&task.conditions[axiom.body]));
        }
        Ok(out)
    }

    /// The ground classical task as a domain and a problem without parameters. It has the same cheapest cost, apart
    /// from the metric's initial value. A comment above each action gives the step that it stands for.
    pub fn to_ground_pddl(&self, budget: &mut Budget) -> Result<[String; 2], Error> {
        let (task, model) = (&self.classical_task("ground PDDL", budget)?, &self.model);
        let ground = Propositions::new(task, model);
        let (has_costs, mut body) = (model.metric.is_some(), String::new());
        for axiom in &task.axioms {
            budget.tick(100)?;
            _ = writeln!(
                body,
                "  (:derived {} {})",
                ground.all(&[axiom.head]),
                ground.all(&task.conditions[axiom.body])
            );
        }
        let mut names = Names::default();
        for operator in task.operators() {
            budget.tick(200)?;
            let (step, needs) = (model.write_step(&task.action(operator)), &task.preconditions[operator]);
            let mut effects = Vec::new();
            for (fact, condition) in task.all_effects(operator) {
                let before = task.fact_in(needs, task.variable_of[fact]);
                let ended = task
                    .facts(task.variable_of[fact])
                    .filter(|&other| other != fact && before.is_none_or(|before| before == other));
                let changes =
                    ground.names[fact].iter().cloned().chain(ended.filter_map(|other| ground.negated(other)));
                match condition {
                    [] => effects.extend(changes),
                    _ => effects.push(format!(
                        "(when {} {})",
                        ground.all(condition),
                        conjunction(changes.collect())
                    )),
                }
            }
            effects.extend(
                has_costs
                    .then(|| format!("(increase (total-cost) {})", number::format(&cost(task, operator)))),
            );
            _ = writeln!(
                body,
                "  ; {step}\n  (:action {}\n    :parameters ()\n    :precondition {}\n    :effect {})",
                names.fresh(&step.to_string()),
                ground.all(needs),
                conjunction(effects)
            );
        }
        let goal = ground.all(&task.goal);
        let mut conditions =
            task.preconditions.iter().chain(task.conditions.iter()).flatten().chain(&task.goal);
        let requirements = [
            (conditions.any(|&fact| ground.names[fact].is_none()), " :negative-preconditions"),
            (body.contains("(when "), " :conditional-effects"),
            (!task.axioms.is_empty(), " :derived-predicates"),
            (has_costs, " :action-costs"),
        ];
        let requirements: String =
            requirements.into_iter().filter_map(|(is_used, name)| is_used.then_some(name)).collect();
        let listed = |names: &mut dyn Iterator<Item = &String>| {
            names.map(|name| format!("\n    {name}")).collect::<String>()
        };
        let [functions, start, metric] = if has_costs {
            [
                "  (:functions (total-cost))\n",
                "\n    (= (total-cost) 0)",
                "\n  (:metric minimize (total-cost))",
            ]
        } else {
            [""; 3]
        };
        let (domain, problem) = (&model.domain_name, &model.problem_name);
        let predicates = listed(&mut ground.names.iter().flatten());
        let init = listed(&mut task.initial.iter().filter_map(|&fact| ground.names[fact].as_ref()));
        Ok([
            format!(
                "(define (domain {domain})\n  (:requirements :strips{requirements})\n  (:predicates{predicates})\n{functions}{body})\n"
            ),
            format!(
                "(define (problem {problem})\n  (:domain {domain})\n  (:init{init}{start})\n  (:goal {goal}){metric})\n"
            ),
        ])
    }
}

fn cost(task: &Task, operator: OperatorId) -> Number {
    &task.scale.unit * Number::from_integer(task.costs[operator].into())
}

fn conjunction(parts: Vec<String>) -> String {
    if parts.len() == 1 {
        parts.concat()
    } else {
        parts.iter().fold("(and".to_owned(), |text, part| text + " " + part) + ")"
    }
}

/// The names given so far.
#[derive(Default)]
struct Names(HashSet<String>);

impl Names {
    /// `(at p1 lab)` becomes `at_p1_lab`, with a number behind it if that is taken.
    fn fresh(&mut self, atom: &str) -> String {
        let stem = atom.trim_matches(['(', ')']).replace(' ', "_").to_ascii_lowercase();
        let mut name = stem.clone();
        for number in self.0.len().. {
            if self.0.insert(name.clone()) {
                break;
            }
            name = format!("{stem}-{number}");
        }
        name
    }
}

/// A proposition for each fact, but for one of each variable that is no atom: that says that the others are false.
struct Propositions<'a> {
    task: &'a Task,
    names: Vec<Option<String>>,
}

impl<'a> Propositions<'a> {
    fn new(task: &'a Task, model: &Model) -> Self {
        let (mut given, mut names) = (Names::default(), Vec::new());
        for variable in task.variables() {
            let rest = task.facts(variable).filter(|&fact| !task.is_atom(fact)).last();
            names.extend(task.facts(variable).map(|fact| {
                let atom = task.atom(fact).filter(|atom| !model.predicates[atom.predicate].name.is_empty());
                let atom = atom.map_or("auxiliary".to_owned(), |atom| model.show_atom(&atom));
                (Some(fact) != rest).then(|| format!("({})", given.fresh(&atom)))
            }));
        }
        Self { task, names }
    }

    fn negated(&self, fact: FactId) -> Option<String> {
        self.names[fact].as_ref().map(|name| format!("(not {name})"))
    }

    fn all(&self, facts: &[FactId]) -> String {
        let literals = |&fact: &FactId| match &self.names[fact] {
            Some(name) => vec![name.clone()],
            None => {
                self.task.facts(self.task.variable_of[fact]).filter_map(|other| self.negated(other)).collect()
            }
        };
        conjunction(facts.iter().flat_map(literals).collect())
    }
}
