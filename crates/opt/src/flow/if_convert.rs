//! Replaces a short, unpredictable branch with `Select`s.
//!
//! ```text
//!   branch lt a, b, b1, b2(x)           y = add x, 1
//! b1: y = add x, 1              =>      z = select (cmp lt a, b), y, x
//!   jump b2(y)                          jump b2(z)
//! ```
//!
//! Both arms then run, so they must be cheap and harmless. Their only effect may be a store that both make
//! to one place. Later blocks go first, so that nested conditions collapse from the inside.

use brisk_base::IdVec;
use brisk_ir::{BlockId, Builder, Condition, Edge, Function, Inst, Op, Operand, Type, Value};

use super::estimate::is_rare;
use super::speculate::{can_load_after, cost, is_harmless, orders_floats, raises_flags};
use crate::{Changed, Context, Pass, Unit};

/// A misprediction costs as much as dozens of instructions, but most branches are predicted well, and a
/// `Select` waits for its condition where a branch does not.
const BUDGET: u32 = 5;
const BUDGET_IN_LOOP: u32 = 7;

#[derive(Default)]
pub struct IfConvert {
    predecessor_counts: IdVec<BlockId, u32>,
}

/// One way from a branch to the join.
struct Arm {
    /// The block on the way, if there is one.
    block: Option<BlockId>,
    body: Vec<Value>,
    store: Option<Value>,
    edge: Edge,
}

impl Pass for IfConvert {
    const NAME: &'static str = "if-convert";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        if function.layout.len() == 1 {
            return Changed::Nothing;
        }
        let (cfg, loops) = (context.pruned_cfg(function), context.loops(function));
        self.predecessor_counts.clear();
        self.predecessor_counts.extend(function.blocks.ids().map(|block| cfg.predecessors(block).len() as u32));
        let mut changed = Changed::Nothing;
        for &block in cfg.order().iter().rev() {
            let budget = if loops.innermost(block).is_some() { BUDGET_IN_LOOP } else { BUDGET };
            let Some(arms) = self.arms(function, block) else { continue };
            if shift_exact_division(function, block, &arms).is_some() {
                changed = Changed::Flow;
            }
            if price(&context.unit, function, block, &arms).is_some_and(|price| price <= budget) {
                self.convert(function, block, arms);
                changed = Changed::Flow;
            }
        }
        if changed == Changed::Flow {
            function.layout.retain(|&block| !function.blocks[block].insts.is_empty());
            function.remove_copies();
        }
        changed
    }
}

impl IfConvert {
    fn is_private(&self, function: &Function, block: BlockId) -> bool {
        self.predecessor_counts[block] == 1 && function[block].label.is_none()
    }

    fn arms(&self, function: &Function, block: BlockId) -> Option<[Arm; 2]> {
        let [first, second] = &function[block].edges[..] else { return None };
        if function[function.terminator(block)].op != Op::Branch
            || is_rare(first.probability)
            || is_rare(second.probability)
        {
            return None;
        }
        let ways = [first, second].map(|edge| {
            let (arm, is_private) = (&function[edge.target], self.is_private(function, edge.target));
            let is_short = arm.params.is_empty() && arm.insts.len() <= 2 * BUDGET_IN_LOOP as usize;
            let passes = is_private && is_short && function[function.terminator(edge.target)].op == Op::Jump;
            if passes { (Some(edge.target), &arm.edges[0]) } else { (None, edge) }
        });
        (ways[0].1.target == ways[1].1.target).then(|| {
            ways.map(|(block, edge)| {
                let mut body = block.map_or(Vec::new(), |block| function[block].insts.clone());
                body.pop();
                let last_access = body.iter().rposition(|&value| function[value].op.has_access());
                let store = last_access.filter(|&at| function[body[at]].op == Op::Store).map(|at| body.remove(at));
                Arm { block, body, store, edge: edge.clone() }
            })
        })
    }

    fn convert(&mut self, function: &mut Function, block: BlockId, [first, second]: [Arm; 2]) {
        let (branch, join) = (function[function.terminator(block)], first.edge.target);
        let args = function.before_terminator(block, |builder| {
            builder.function[block].insts.extend(first.body.iter().chain(&second.body));
            let mut condition = None;
            let mut choose = |builder: &mut Builder<'_>, ty, then, otherwise| {
                choose(builder, &branch, &mut condition, ty, then, otherwise)
            };
            if let (Some(then), Some(otherwise)) = (first.store, second.store) {
                let (store, other) = (builder.function[then], builder.function[otherwise]);
                let stored = choose(builder, store.ty, store.c, other.c);
                builder.append(Inst { c: stored, ..store });
            }
            let types: Vec<_> = builder.function[join].params.iter().map(|&param| builder.function[param].ty).collect();
            let pairs = types.into_iter().zip(first.edge.args.iter().zip(&second.edge.args));
            pairs.map(|(ty, (&then, &otherwise))| choose(builder, ty, then, otherwise)).collect()
        });
        function.set_jump(block, Edge { args, ..Edge::to(join) });
        for arm in [first.block, second.block].into_iter().flatten() {
            function[arm] = Default::default();
        }
        self.predecessor_counts[join] -= 1;
        // Only a short join is absorbed: it may be part of an outer arm, and long ones would be moved often.
        if self.is_private(function, join) && function[join].insts.len() <= 2 * BUDGET_IN_LOOP as usize {
            let joined = std::mem::take(&mut function[join]);
            let args = std::mem::take(&mut function[block].edges[0].args);
            joined.params.iter().zip(args).for_each(|(&param, arg)| function.replace(param, arg));
            function[block].insts.pop();
            function[block].insts.extend(joined.insts);
            function[block].edges = joined.edges;
        }
    }
}

/// In `if (x % 4 == 0) x /= 4` there is nothing to round, so the division becomes a shift, which is cheap enough.
fn shift_exact_division(function: &mut Function, block: BlockId, arms: &[Arm; 2]) -> Option<()> {
    let branch = function[function.terminator(block)];
    let arm = [Condition::Equal, Condition::NotEqual].iter().position(|&test| test == branch.condition())?;
    let tested = function[branch.a.as_value()?];
    let zero_bits = tested.b.as_int().filter(|_| tested.op == Op::And && branch.b == Operand::ZERO)?.trailing_ones();
    let (value, count) = arms[arm].body.iter().find_map(|&value| {
        let Inst { op: Op::SDiv, a, b, .. } = function[value] else { return None };
        let count = b.as_int().filter(|&divisor| divisor > 0 && divisor.count_ones() == 1)?.trailing_zeros();
        (a == tested.a && count <= zero_bits).then_some((value, count))
    })?;
    function[value] = Inst::binary(Op::AShr, tested.ty, tested.a, Operand::int(count as i32));
    Some(())
}

/// The cost of running both arms and choosing, if that can be done.
fn price(unit: &Unit<'_>, function: &Function, block: BlockId, [first, second]: &[Arm; 2]) -> Option<u32> {
    let branch = &function[function.terminator(block)];
    let mut total = cost(branch) - 1;
    for inst in first.body.iter().chain(&second.body).map(|&value| &function[value]) {
        let is_safe = match inst.op {
            Op::Nop => true,
            Op::Load => !inst.access().is_volatile() && can_load_after(unit, function, block, inst),
            // Any other test may be there to keep a NaN from the comparison.
            _ if orders_floats(inst) => orders_floats(branch),
            _ => is_harmless(function, inst) && !raises_flags(inst),
        };
        total += is_safe.then(|| cost(inst))?;
    }
    let choice = |ty: Type, then: Operand, otherwise: Operand| match ty {
        _ if then == otherwise || then == Operand::UNDEFINED || otherwise == Operand::UNDEFINED => Some(0),
        Type::I8 | Type::I16 | Type::I32 | Type::I64 => {
            Some(if then.is_constant() && otherwise.is_constant() { 1 } else { 2 })
        }
        // Only a minimum or a maximum of floats is one instruction.
        Type::F32 | Type::F64 if branch.ty == ty && is_extreme(branch, then, otherwise) => {
            matches!(branch.condition(), Condition::Less | Condition::Greater).then_some(1)
        }
        _ => None,
    };
    match (first.store.map(|store| function[store]), second.store.map(|store| function[store])) {
        (None, None) => {}
        (Some(store), Some(other)) if store == (Inst { c: store.c, ..other }) && !store.access().is_volatile() => {
            total += choice(store.ty, store.c, other.c)?;
        }
        _ => return None,
    }
    let params = function[first.edge.target].params.iter().zip(first.edge.args.iter().zip(&second.edge.args));
    params.into_iter().try_fold(total, |total, (&param, (&then, &otherwise))| {
        Some(total + choice(function[param].ty, then, otherwise)?)
    })
}

/// Whether the choice is between the two operands that are compared.
fn is_extreme(branch: &Inst, then: Operand, otherwise: Operand) -> bool {
    (then, otherwise) == (branch.a, branch.b) || (then, otherwise) == (branch.b, branch.a)
}

/// `condition` keeps the comparison, once one was needed.
fn choose(
    builder: &mut Builder<'_>,
    branch: &Inst,
    condition: &mut Option<Operand>,
    ty: Type,
    then: Operand,
    otherwise: Operand,
) -> Operand {
    use Condition::*;
    if then == otherwise || otherwise == Operand::UNDEFINED {
        return then;
    }
    if then == Operand::UNDEFINED {
        return otherwise;
    }
    let order = if then == branch.a { branch.condition() } else { branch.condition().swapped() };
    let extreme = match order {
        _ if ty != branch.ty || !ty.is_int() || !is_extreme(branch, then, otherwise) => None,
        Less | LessEqual => Some(Op::SMin),
        Greater | GreaterEqual => Some(Op::SMax),
        Below | BelowEqual => Some(Op::UMin),
        Above | AboveEqual => Some(Op::UMax),
        _ => None,
    };
    match extreme {
        Some(op) => builder.binary(op, ty, branch.a, branch.b),
        None => {
            let test =
                *condition.get_or_insert_with(|| builder.compare(branch.condition(), branch.ty, branch.a, branch.b));
            builder.select(ty, test, then, otherwise)
        }
    }
}
