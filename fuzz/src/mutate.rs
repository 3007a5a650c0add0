//! Changes whole words, lines and bracketed groups, since most changes of single bytes end at the first syntax error.

use std::ops::Range;

use fastrand::Rng;

const NUMBERS: &str = "0 1 -1 2 0.5 1/3 -0.0 0.0000001 0.9999999 1e-320 1e12 1e18 1e308 -1e308 1e400 nan inf -inf \
    65536 16777216 4294967295 4294967296 9223372036854775807 18446744073709551615 null";

/// The places of the words, the numbers, the groups and the lines.
fn parts(text: &[u8]) -> [Vec<Range<usize>>; 4] {
    let ([mut words, mut numbers, mut groups, mut lines], mut open): ([Vec<_>; 4], _) =
        (Default::default(), Vec::new());
    let (mut word, mut line) = (0, 0);
    for (at, byte) in text.iter().enumerate().filter(|(_, byte)| b" \t\n()[]{},\"".contains(byte)) {
        if word < at {
            if text[word].is_ascii_digit() { &mut numbers } else { &mut words }.push(word..at);
        }
        word = at + 1;
        match byte {
            b'(' | b'[' | b'{' => open.push(at),
            b')' | b']' | b'}' => groups.extend(open.pop().map(|start| start..at + 1)),
            b'\n' => lines.push(std::mem::replace(&mut line, at + 1)..at + 1),
            _ => {}
        }
    }
    [words, numbers, groups, lines]
}

/// The `host` with a part left out, or with a like part of the `donor` before it or in its place.
pub fn graft(host: &[u8], donor: &[u8], seed: u32) -> Option<Vec<u8>> {
    let mut random = Rng::with_seed(seed.into());
    let kind = random.choice([0, 1, 2, 2, 3])?;
    let old = random.choice(&parts(host)[kind])?.clone();
    let new = match kind {
        1 if random.bool() => random.choice(NUMBERS.split(' ').collect::<Vec<_>>())?.as_bytes(),
        _ => &donor[random.choice(&parts(donor)[kind])?.clone()],
    };
    let middle = match random.u8(..6) {
        0 => Vec::new(),
        1 | 2 => [new, &host[old.clone()]].join(&b' '),
        _ => new.to_vec(),
    };
    Some([&host[..old.start], &middle, &host[old.end..]].concat())
}

/// Copies as much as fits, and says how much that is.
pub fn store(text: &[u8], out: &mut [u8]) -> usize {
    let length = text.len().min(out.len());
    out[..length].copy_from_slice(&text[..length]);
    length
}
