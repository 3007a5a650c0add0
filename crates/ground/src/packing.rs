//! States as rows of words, each variable in as few bits as its values need.

use planward_search::Word;

use crate::{FactId, Task, VariableId};

/// Where a variable lies, or a fact: its variable's place and its own value there.
#[derive(Clone, Copy, Debug, Default)]
struct Field {
    word: u32,
    shift: u32,
    mask: u32,
    /// For a variable its first fact; for a fact its value.
    number: u32,
}

/// The layout of a task's states.
#[derive(Clone, Debug)]
pub struct Packing {
    width: usize,
    variables: Vec<Field>,
    facts: Vec<Field>,
}

impl Packing {
    /// Fills each word with the widest variables that still fit.
    pub fn new(task: &Task) -> Self {
        let mut by_bits = vec![Vec::new(); 33];
        for variable in task.variables().rev() {
            by_bits[(task.range(variable).len() - 1).max(1).ilog2() as usize + 1].push(variable);
        }
        let mut variables = vec![Field::default(); task.variable_count()];
        let (mut word, mut shift) = (0, 0);
        for _ in task.variables() {
            let widest =
                |free: u32| (1..=free.min(32)).rev().find(|&bits| !by_bits[bits as usize].is_empty());
            if widest(Word::BITS - shift).is_none() {
                (word, shift) = (word + 1, 0);
            }
            let bits = widest(Word::BITS - shift).expect("a variable is left");
            let variable = by_bits[bits as usize].pop().expect("a variable is left");
            variables[variable] =
                Field { word, shift, mask: u32::MAX >> (32 - bits), number: task.first_facts[variable] };
            shift += bits;
        }
        let field = |fact| Field { number: task.value(fact) as u32, ..variables[task.variable_of[fact]] };
        Self {
            width: word as usize + 1,
            facts: FactId::all(task.fact_count()).map(field).collect(),
            variables,
        }
    }

    /// The number of words in a state.
    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    /// The place of `variable`'s fact among its facts.
    #[inline]
    pub fn value(&self, state: &[Word], variable: VariableId) -> usize {
        self.variables[variable].read(state) as usize
    }

    /// The fact that `variable` has in `state`.
    #[inline]
    pub fn fact(&self, state: &[Word], variable: VariableId) -> FactId {
        let field = self.variables[variable];
        FactId(field.number + field.read(state))
    }

    /// The fact of each variable.
    #[inline]
    pub fn facts(&self, state: &[Word]) -> impl Iterator<Item = FactId> {
        self.variables.iter().map(|field| FactId(field.number + field.read(state)))
    }

    /// Whether `fact` holds in `state`.
    #[inline]
    pub fn holds(&self, state: &[Word], fact: FactId) -> bool {
        let field = self.facts[fact];
        field.read(state) == field.number
    }

    /// Whether all `facts` hold in `state`.
    #[inline]
    pub fn all_hold(&self, state: &[Word], facts: &[FactId]) -> bool {
        facts.iter().all(|&fact| self.holds(state, fact))
    }

    /// Makes `fact` hold in `state`.
    #[inline]
    pub fn set(&self, state: &mut [Word], fact: FactId) {
        let field = self.facts[fact];
        let word = &mut state[field.word as usize];
        *word = *word & !(Word::from(field.mask) << field.shift) | Word::from(field.number) << field.shift;
    }
}

impl Field {
    #[inline]
    fn read(self, state: &[Word]) -> u32 {
        (state[self.word as usize] >> self.shift) as u32 & self.mask
    }
}
