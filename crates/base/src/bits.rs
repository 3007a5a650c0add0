//! Bit sets over borrowed words, for tables that keep many sets in one allocation.

/// The number of words that hold `bits` bits.
#[inline]
pub fn words_for(bits: usize) -> usize {
    bits.div_ceil(64)
}

/// Whether `bit` is in the set.
#[inline]
pub fn contains(words: &[u64], bit: usize) -> bool {
    words[bit / 64] >> (bit % 64) & 1 != 0
}

/// Adds `bit` to the set and says whether it is new.
#[inline]
pub fn insert(words: &mut [u64], bit: usize) -> bool {
    let (word, mask) = (&mut words[bit / 64], 1 << (bit % 64));
    let new = *word & mask == 0;
    *word |= mask;
    new
}

/// Takes `bit` out of the set.
#[inline]
pub fn remove(words: &mut [u64], bit: usize) {
    words[bit / 64] &= !(1 << (bit % 64));
}

/// Takes a range of bits out of the set.
#[inline]
pub fn remove_range(words: &mut [u64], range: std::ops::Range<usize>) {
    let mut bit = range.start;
    while bit < range.end {
        let count = (64 - bit % 64).min(range.end - bit);
        words[bit / 64] &= !(u64::MAX >> (64 - count) << (bit % 64));
        bit += count;
    }
}

/// The members of one word, lowest first, each plus `base`.
#[inline]
pub fn ones_of(mut word: u64, base: usize) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        (word != 0).then(|| {
            let bit = word.trailing_zeros() as usize;
            word &= word - 1;
            base + bit
        })
    })
}

/// The members of the set, lowest first.
#[inline]
pub fn ones(words: &[u64]) -> impl Iterator<Item = usize> {
    words.iter().enumerate().flat_map(|(index, &word)| ones_of(word, index * 64))
}
