//! Gives integer division a meaning for every divisor, as some languages do: `x / 0` is 0, and `x % 0` is `x`.
//!
//! It works on the IR, where each is one instruction whatever the source wrote, and before the optimizer can
//! assume that no divisor is zero.

use brisk_plugin::{Compiler, Handle, Level, Setup, Side};

fn guard_divisions(compiler: &Compiler, function: Handle) {
    for instruction in compiler.children(function).into_iter().flat_map(|block| compiler.children(block)) {
        let kind = compiler.kind(instruction);
        if !["sdiv", "udiv", "srem", "urem"].contains(&kind.as_str()) {
            continue;
        }
        let [dividend, divisor] = compiler.children(instruction)[..] else { continue };
        let ty = compiler.type_of(instruction);
        if compiler.kind(ty) != "integer" || compiler.integer(divisor).is_some_and(|known| known != 0) {
            continue;
        }
        // The instruction stays, with a divisor that is safe, and what uses it gets a choice.
        compiler.replace(divisor, compiler.binary(divisor, "|", compiler.unary("!", divisor)));
        let for_zero = if kind.ends_with("div") { compiler.constant(ty, 0) } else { dividend };
        compiler.replace(instruction, compiler.choose(divisor, instruction, for_zero));
    }
}

fn start(setup: &Setup) -> Result<(), String> {
    setup.add_pass("total-division", Level::Ir, Side::After, "lower", guard_divisions);
    Ok(())
}

brisk_plugin::plugin!(start);
