//! Handing an inlined call's variadic arguments to the calls in its body that end in a pack.
//!
//! Lowering has cut records to suit their places in the inlined call. Where they would be cut otherwise in their new
//! places, the pack stays as it is, and the back end reports it.

use brisk_ir::{BlockId, Function, Inst, Op, Operand, Pack, Parameter, Passing};

/// The inlined call.
pub(super) struct Variadic<'a> {
    pub named: &'a [Parameter],
    pub parameters: &'a [Parameter],
    pub args: &'a [Operand],
    pub pack: Option<Pack>,
}

fn is_pack(parameter: &Parameter) -> bool {
    parameter.passing == Passing::VariadicPack
}

/// How many take a general register, a vector register, and neither or one that depends on the target.
fn places(parameters: &[Parameter]) -> [u16; 3] {
    let mut counts = [0u16; 3];
    for parameter in parameters {
        let is_direct = matches!(parameter.passing, Passing::Direct | Passing::Restrict);
        let count = &mut counts[if is_direct { usize::from(!parameter.ty.is_int()) } else { 2 }];
        *count = count.saturating_add(1);
    }
    counts
}

impl Variadic<'_> {
    pub fn forward(&self, function: &mut Function, block: BlockId) {
        let ends_in_pack = self.parameters.last().is_some_and(is_pack);
        let pack = self.pack.unwrap_or(Pack::of_scalars(self.args.len() - usize::from(ends_in_pack)));
        let count = Operand::int(pack.count.into());
        for (at, value) in function[block].insts.clone().into_iter().enumerate().rev() {
            let inst = function[value];
            match inst.op {
                Op::VariadicCount if ends_in_pack => {
                    let callers_own = function.insert(block, at, inst, function.location(value));
                    function[value] = Inst::binary(Op::Add, inst.ty, callers_own.into(), count);
                }
                Op::VariadicCount => function.replace(value, count),
                Op::Call => function[value] = self.with_arguments(function, inst, pack).unwrap_or(inst),
                _ => {}
            }
        }
    }

    fn with_arguments(&self, function: &mut Function, call: Inst, pack: Pack) -> Option<Inst> {
        let old = *function.call_signature(&call);
        let (_, before) = function.parameters(&old).split_last().filter(|(last, _)| is_pack(last))?;
        let unnamed = before.len().saturating_sub(old.fixed? as usize);
        let differences = places(before).into_iter().zip(places(self.named)).map(|(new, old)| new.abs_diff(old));
        let leeway = pack.leeway.checked_sub(differences.fold(0, u16::saturating_add).max(unnamed.min(1) as u16))?;

        let args = [&function.list(call.b)[..before.len()], self.args].concat();
        let mut signature =
            old.with_parameters_of(function.new_signature(&[before, self.parameters].concat(), old.results));
        if self.pack.is_some() || old.pack.is_some() {
            let own = old.pack.unwrap_or(Pack::of_scalars(unnamed));
            signature.pack = Some(Pack { count: own.count.saturating_add(pack.count), leeway: own.leeway.min(leeway) });
        }
        let c = Operand::int(function.signatures.push(signature).index() as i32);
        Some(Inst { b: function.new_list(&args), c, ..call })
    }
}
