//! Rows of different lengths in one allocation (compressed sparse rows).

use std::ops::{Index, Range};

use crate::Position;

/// A list of rows that grows only at its end. It holds fewer than 2³² items.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Jagged<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T> Default for Jagged<T> {
    fn default() -> Self {
        Self { starts: vec![0], items: Vec::new() }
    }
}

impl<T> Jagged<T> {
    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether there is no row.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Appends a row and returns its index.
    #[inline]
    pub fn push(&mut self, row: impl IntoIterator<Item = T>) -> usize {
        self.items.extend(row);
        self.starts.push(u32::try_from(self.items.len()).expect("callers keep to the stated size limits"));
        self.starts.len() - 2
    }

    /// Removes the last row, which must be there.
    pub fn pop(&mut self) {
        self.starts.pop();
        self.items.truncate(self.starts[self.len()] as usize);
    }

    /// Where a row lies in [`Self::items`].
    #[inline]
    pub fn range(&self, row: impl Position) -> Range<usize> {
        let row = row.position();
        let bounds = &self.starts[row..row + 2];
        bounds[0] as usize..bounds[1] as usize
    }

    /// The items of all rows, in order.
    #[inline]
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// One row, to change in place.
    #[inline]
    pub fn row_mut(&mut self, row: impl Position) -> &mut [T] {
        let range = self.range(row);
        &mut self.items[range]
    }

    /// All rows, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[T]> + ExactSizeIterator + Clone {
        self.starts.windows(2).map(|bounds| &self.items[bounds[0] as usize..bounds[1] as usize])
    }

    /// Removes all rows and keeps the memory.
    pub fn clear(&mut self) {
        self.starts.truncate(1);
        self.items.clear();
    }
}

impl<T: Copy + Default> Jagged<T> {
    /// Sorts `(row, item)` pairs into `rows` rows, keeping their order within each. Walks the pairs twice.
    pub fn group(rows: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0u32; rows + 2];
        pairs.clone().for_each(|(row, _)| starts[row + 2] += 1);
        for row in 2..starts.len() {
            starts[row] += starts[row - 1];
        }
        let mut items = vec![T::default(); starts[rows + 1] as usize];
        pairs.for_each(|(row, item)| {
            items[starts[row + 1] as usize] = item;
            starts[row + 1] += 1;
        });
        starts.pop();
        Self { starts, items }
    }
}

impl<T: Copy> Jagged<T> {
    /// For each of `columns` possible items, the rows that contain it.
    pub fn transpose<R: Copy + Default>(&self, columns: usize, name: impl Fn(usize) -> R + Copy) -> Jagged<R>
    where
        T: Position,
    {
        let rows = self.iter().enumerate();
        Jagged::group(
            columns,
            rows.flat_map(|(row, items)| items.iter().map(move |item| (item.position(), name(row)))),
        )
    }
}

impl<T, I: Position> Index<I> for Jagged<T> {
    type Output = [T];

    #[inline]
    fn index(&self, row: I) -> &[T] {
        &self.items[self.range(row)]
    }
}

impl<T, R: IntoIterator<Item = T>> FromIterator<R> for Jagged<T> {
    fn from_iter<I: IntoIterator<Item = R>>(rows: I) -> Self {
        let mut jagged = Self::default();
        for row in rows {
            jagged.push(row);
        }
        jagged
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn transposing_lists_the_rows_of_each_item() {
        let rows: Jagged<usize> = [vec![2, 0], vec![], vec![2]].into_iter().collect();
        let columns = rows.transpose(4, |row| row);
        assert_eq!(columns.iter().collect::<Vec<_>>(), [&[0][..], &[], &[0, 2], &[]]);
    }
}
