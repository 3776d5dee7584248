//! Reduces a set of parts to a minimal subset that still satisfies a test, as in delta debugging.

use super::{Graph, Search, Side};

/// Finds a subset of `parts` that `is_enough`, and from which no single part can be dropped. If one
/// part out of n is enough, finding it costs log2(n) + 1 tests.
///
/// All the `parts` together must be enough, and the empty set must not be. `is_enough` returns
/// `None` if it cannot tell. The `guesses` are tried first. If most subsets cannot be tested, as
/// when the parts need each other to build, each of the `singles` is tried alone.
pub fn minimise<T: Clone + PartialEq, E>(
    mut parts: Vec<T>,
    guesses: Vec<Vec<T>>,
    singles: &[T],
    mut is_enough: impl FnMut(&[T]) -> Result<Option<bool>, E>,
) -> Result<Vec<T>, E> {
    if parts.len() < 2 {
        return Ok(parts);
    }
    for guess in guesses {
        if is_enough(&guess)? == Some(true) {
            parts = guess;
            break;
        }
    }
    let (first, end) = shortest_start(&parts, &mut is_enough)?;
    parts.truncate(end);
    if first > 0 && is_enough(&parts[first..])? == Some(true) {
        parts.drain(..first);
    }
    // Bisection leaves several parts undecided only if the prefixes between them were untestable.
    if end - first > 1 {
        for single in singles.iter().filter(|single| parts.contains(single)) {
            if is_enough(std::slice::from_ref(single))? == Some(true) {
                return Ok(vec![single.clone()]);
            }
        }
    }
    drop_chunks(parts, is_enough)
}

/// Bisects the prefixes of the list. Most prefixes can be tested if each part comes before the
/// parts that it needs. Returns the lengths of the longest prefix that is not enough and of the
/// shortest prefix that is.
fn shortest_start<T, E>(
    parts: &[T],
    is_enough: &mut impl FnMut(&[T]) -> Result<Option<bool>, E>,
) -> Result<(usize, usize), E> {
    let mut graph = Graph::default();
    (0..parts.len()).for_each(|last| graph.push(last.checked_sub(1), last == 0));
    let mut search = Search::new(&graph);
    // Give up once most of the prefixes turn out to be untestable.
    let mut patience = 1 + parts.len().ilog2() / 2;
    search.bisect(1, |last| {
        if patience == 0 {
            return Ok(None);
        }
        let is_enough = is_enough(&parts[..=last])?;
        patience = if is_enough.is_some() {
            patience + 1
        } else {
            patience - 1
        };
        Ok(Some(is_enough.map(|is_enough| {
            if is_enough { Side::New } else { Side::Old }
        })))
    })?;
    Ok((search.candidates.minimum().unwrap_or(0), search.tip + 1))
}

fn drop_chunks<T: Clone, E>(
    mut parts: Vec<T>,
    mut is_enough: impl FnMut(&[T]) -> Result<Option<bool>, E>,
) -> Result<Vec<T>, E> {
    let mut size = parts.len();
    while parts.len() > 1 {
        size = size.min(parts.len()).div_ceil(2);
        let before = parts.len();
        let mut start = 0;
        while start < parts.len() && (start > 0 || size < parts.len()) {
            let rest = [&parts[..start], &parts[parts.len().min(start + size)..]].concat();
            match is_enough(&rest)? {
                Some(true) => parts = rest,
                _ => start += size,
            }
        }
        // Parts that need each other cannot be dropped one chunk at a time, but the chunk with the
        // cause may work alone.
        if parts.len() == before && parts.len() > 2 * size {
            for chunk in parts.clone().chunks(size) {
                if is_enough(chunk)? == Some(true) {
                    parts = chunk.to_vec();
                    break;
                }
            }
        }
        if size == 1 && parts.len() == before {
            break;
        }
    }
    Ok(parts)
}
