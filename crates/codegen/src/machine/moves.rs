//! Parallel moves: every destination gets the value that its source had before any of them ran.
//!
//! A move may run once nothing still reads its destination. When none can, the rest are cycles, and
//! setting one value aside opens a cycle up.

use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Makes the move with this index.
    Move(usize),
    /// Copies the source of the move with this index to a spare place. One is in use at a time.
    SetAside(usize),
    /// Makes the move with this index from the spare place.
    Restore(usize),
}

/// Puts moves, each a destination and a source, in an order that works one at a time. No two have the
/// same destination. A move from a place to itself is left out.
pub fn sequence<P: Copy + Ord>(moves: &[(P, P)], mut emit: impl FnMut(Step)) {
    let mut by_destination: SmallVec<[usize; 8]> = (0..moves.len()).collect();
    by_destination.sort_unstable_by_key(|&index| moves[index].0);
    // The move that overwrites each move's source, and how many moves each one waits for.
    let overwriter = |&(_, source): &(P, P)| {
        by_destination.binary_search_by_key(&source, |&index| moves[index].0).ok().map(|at| by_destination[at])
    };
    let overwriters: SmallVec<[Option<usize>; 8]> = moves.iter().map(overwriter).collect();
    let mut readers: SmallVec<[u32; 8]> = smallvec::smallvec![0; moves.len()];
    overwriters.iter().flatten().for_each(|&index| readers[index] += 1);
    const DONE: u32 = u32::MAX;
    for cycles in [false, true] {
        for first in 0..moves.len() {
            if readers[first] == DONE || overwriters[first] == Some(first) || !cycles && readers[first] != 0 {
                continue;
            }
            emit(if cycles { Step::SetAside(first) } else { Step::Move(first) });
            readers[first] = DONE;
            let mut last = first;
            while let Some(next) = overwriters[last].filter(|&next| readers[next] != DONE) {
                readers[next] -= 1;
                if readers[next] != 0 {
                    break;
                }
                emit(Step::Move(next));
                (readers[next], last) = (DONE, next);
            }
            if cycles {
                emit(Step::Restore(first));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mapping_of_five_places_comes_out_right() {
        for code in 0..6usize.pow(5) {
            // The sixth source is a place that no move writes.
            let moves: Vec<(usize, usize)> = (0..5).map(|to| (to, code / 6usize.pow(to as u32) % 6)).collect();
            let (mut values, mut spare) = ([0, 1, 2, 3, 4, 5], None);
            sequence(&moves, |step| match step {
                Step::Move(index) => values[moves[index].0] = values[moves[index].1],
                Step::SetAside(index) => assert_eq!(spare.replace(values[moves[index].1]), None),
                Step::Restore(index) => values[moves[index].0] = spare.take().unwrap(),
            });
            assert!(moves.iter().all(|&(to, from)| values[to] == from), "{moves:?} gave {values:?}");
        }
    }
}
