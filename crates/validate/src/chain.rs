//! The expected total reward of a Markov chain, with a bound on its error.
//!
//! Components are solved from the last to the first. In each, the expected number of steps until it is left is found
//! along with the values: a residual times that number bounds the error, whatever the discount.

use planward_base::{Budget, Jagged, Stop, components};
use planward_model::Sparse;

/// Iteration ends at this error, or where rounding keeps it from getting there.
const ERROR: f64 = 1e-10;

/// A value for each state, and how far any of them may be off.
pub struct Values {
    /// Infinite where rewards of one sign never end, and not a number where those of both signs do not.
    pub values: Vec<f64>,
    /// The bound.
    pub error: f64,
}

/// The nodes of a graph by component, each component after all that it leads to.
pub(crate) fn sorted_components(graph: &Jagged<u32>) -> (Vec<u32>, Jagged<u32>) {
    let component = components(graph);
    let count = component.iter().max().map_or(0, |&last| last as usize + 1);
    let members = Jagged::group(
        count,
        component.iter().enumerate().rev().map(|(node, &component)| (component as usize, node as u32)),
    );
    (component, members)
}

/// The values of the chain with these `transitions` and `rewards`. An empty row ends it.
pub fn evaluate_chain(
    transitions: &Sparse,
    rewards: &[f64],
    discount: f64,
    budget: &mut Budget,
) -> Result<Values, Stop> {
    let entries = |state: usize| transitions.row(state).filter(|entry| entry.1 > 0.0);
    budget.tick(10 * transitions.columns.len())?;
    let (component, members) = sorted_components(
        &(0..rewards.len()).map(|state| entries(state).map(|entry| entry.0 as u32)).collect(),
    );
    let (mut values, mut steps, mut errors) =
        (vec![0.0; rewards.len()], vec![0.0; rewards.len()], vec![0.0; members.len()]);
    for (own, members) in members.iter().enumerate() {
        let states = || members.iter().map(|&state| state as usize);
        let exits =
            states().flat_map(entries).map(|entry| entry.0).filter(|&next| component[next] as usize != own);
        let (inherited, beyond) = exits.clone().fold((0.0, 0.0), |(error, sum): (f64, f64), next| {
            (
                error.max(errors[component[next] as usize]),
                sum + if f64::is_finite(values[next]) { 0.0 } else { values[next] },
            )
        });
        let is_endless =
            discount == 1.0 && exits.count() == 0 && states().all(|state| entries(state).count() > 0);
        if is_endless || beyond != 0.0 {
            let forever = states()
                .map(|state| rewards[state])
                .filter(|&reward| is_endless && reward != 0.0)
                .map(|reward| reward * f64::INFINITY);
            let value = beyond + forever.sum::<f64>();
            states().for_each(|state| values[state] = value);
            continue;
        }
        errors[own] = inherited
            + loop {
                // The largest change of a value and of a number of steps, the most steps, and the largest value.
                let mut largest = [0f64; 4];
                for state in states() {
                    budget.tick(6 + 3 * transitions.parts(state).0.len())?;
                    let (mut value, mut length, mut stay) = (rewards[state], 1.0, 0.0);
                    for (next, probability) in
                        entries(state).map(|(next, probability)| (next, discount * probability))
                    {
                        if next == state {
                            stay += probability;
                        } else {
                            value += probability * values[next];
                            length +=
                                if component[next] as usize == own { probability * steps[next] } else { 0.0 };
                        }
                    }
                    let (value, length) = (value / (1.0 - stay), length / (1.0 - stay));
                    let sizes = [value - values[state], length - steps[state], length, value];
                    largest = std::array::from_fn(|place| largest[place].max(sizes[place].abs()));
                    (values[state], steps[state]) = (value, length);
                }
                let [change, growth, longest, size] = largest;
                let error = change * longest / (1.0 - growth);
                if members.len() == 1 {
                    break 0.0;
                } else if growth < 0.5 && (error <= ERROR || change <= 4.0 * f64::EPSILON * size) {
                    break error;
                }
            };
    }
    Ok(Values { values, error: errors.into_iter().fold(0.0, f64::max) })
}
