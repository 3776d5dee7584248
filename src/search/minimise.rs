//! Drops parts of a change for as long as what is left still shows it.

use super::Side;

/// No single part can be dropped from the result. One guilty part among n costs at most 2 log2(n)
/// tests.
///
/// All the `parts` together are on the new side, and none at all on the old. `test` gives `None` if
/// it cannot tell.
/// The `guesses` are tried first.
pub fn minimise<T: Clone, E>(
    mut parts: Vec<T>,
    guesses: Vec<Vec<T>>,
    mut test: impl FnMut(&[T]) -> Result<Option<Side>, E>,
) -> Result<Vec<T>, E> {
    for guess in guesses {
        if test(&guess)? == Some(Side::New) {
            parts = guess;
            break;
        }
    }
    let mut size = parts.len();
    while parts.len() > 1 {
        size = size.min(parts.len()).div_ceil(2);
        let before = parts.len();
        let mut start = 0;
        let mut is_entangled = false;
        while start < parts.len() && (start > 0 || size < parts.len()) {
            let rest = [&parts[..start], &parts[parts.len().min(start + size)..]].concat();
            match test(&rest)? {
                Some(Side::New) => parts = rest,
                side => (start, is_entangled) = (start + size, is_entangled || side.is_none()),
            }
        }
        // Parts that need each other to build cannot be dropped one at a time, but the guilty may
        // stand alone.
        if is_entangled && parts.len() > 2 * size {
            for chunk in parts.clone().chunks(size) {
                if test(chunk)? == Some(Side::New) {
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
