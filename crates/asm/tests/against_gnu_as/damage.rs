//! Damages the test files at random. The assembler may refuse the result, but it must not panic or hang.

use libtest_mimic::Failed;

const SPLINTERS: &str = ", ( ) [ ] { } \" ' \\ @ % $ * - + : ; . 0 1b 1f -1 0x7fffffffffffffff -0x8000000000000000 4294967296 é %zmm31 %rip {%k1} {z} {sae} # = ! sp v31.2d :lo12: @PAGE";

pub fn check(machine: crate::Machine, texts: &[Vec<u8>]) -> Result<(), Failed> {
    let rounds = std::env::var("ASSEMBLY_ROUNDS").map_or(Ok(300), |text| text.parse())?;
    let (mut state, mut accepted) = (1u64, 0);
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    for text in texts.iter().cycle().take(texts.len() * rounds) {
        let words: Vec<_> = text.split_inclusive(|byte| !byte.is_ascii_alphanumeric()).collect();
        let pool: Vec<_> = SPLINTERS.split(' ').map(str::as_bytes).collect();
        let mut damaged: Vec<&[u8]> =
            words.iter().flat_map(|word| <[_; 2]>::from(word.split_at(word.len() - 1))).collect();
        for _ in 0..1 + below(2) {
            let (at, other) = (below(damaged.len()), below(damaged.len()));
            damaged[at] = [b"", damaged[other], pool[below(pool.len())]][below(3)];
        }
        let damaged = damaged.concat();
        let outcome = std::panic::catch_unwind(|| machine.built_in(&damaged).is_ok());
        accepted +=
            usize::from(outcome.map_err(|_| format!("it panicked on:\n{}", String::from_utf8_lossy(&damaged)))?);
    }
    if accepted > rounds / 10 { Ok(()) } else { Err("too few texts got as far as the object file".into()) }
}
