//! The preferences that a plan gives up.

use std::fmt;

use planward_model::Model;
use serde_json::{Value, json};

use crate::outcome::json_number;
use crate::{Number, number};

/// A preference that a plan gives up. It displays as a line of a report.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// The preference's name, which may be empty.
    pub name: String,
    /// The objects for the `forall` that it stands in.
    pub objects: Vec<String>,
    /// What does not hold. A preference in a precondition has none, since it may fail at several steps.
    pub condition: Option<String>,
    /// How often it fails: once, unless it is in a precondition.
    pub count: Number,
    /// How much better the metric would be without this violation, all else being equal.
    pub price: Option<Number>,
}

impl Violation {
    /// The violations in the model's names, the dearest first.
    #[doc(hidden)]
    pub fn list(model: &Model, found: Vec<planward_validate::Violation>) -> Vec<Self> {
        let named = |planward_validate::Violation { counter, instance, condition, count, price }| {
            let objects = instance
                .iter()
                .flat_map(|instance| &instance.1)
                .map(|&object| model.objects[object].name.clone());
            let name =
                model.preference(counter).map(|preference| preference.name.clone()).unwrap_or_default();
            Self { name, objects: objects.collect(), condition, count, price }
        };
        let mut violations: Vec<_> = found.into_iter().map(named).collect();
        violations.sort_by(|left, right| right.price.cmp(&left.price));
        violations
    }

    /// Adds the violations to the object that `--json` prints, if there are any.
    pub(crate) fn describe(violations: &[Self], object: &mut Value) {
        let entry = |Self { name, objects, condition, count, price }: &Self| {
            let (count, price) = (json_number(count), price.as_ref().and_then(json_number));
            json!({ "name": name, "objects": objects, "condition": condition, "count": count, "price": price })
        };
        if !violations.is_empty() {
            object["violations"] = violations.iter().map(entry).collect();
        }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if self.name.is_empty() { "a preference" } else { &self.name })?;
        self.objects.iter().try_for_each(|object| write!(formatter, " {object}"))?;
        self.price
            .iter()
            .try_for_each(|price| write!(formatter, " at a price of {}", number::format(price)))?;
        match (&self.condition, number::format(&self.count).as_str()) {
            (Some(condition), _) => write!(formatter, ": {condition}"),
            (_, "1") => write!(formatter, ": in one step"),
            (_, count) => write!(formatter, ": {count} times in the steps"),
        }
    }
}
