//! The `__atomic` builtins, and the older `__sync` ones, which are those with the strongest order.

use super::Call;
use crate::prelude::*;

const SEQUENTIAL: i128 = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Operation {
    action: Action,
    style: Style,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Load,
    Store,
    Fetch(AtomicOp),
    Update(AtomicOp),
    CompareExchange,
    /// Gives the old value, not whether it was replaced.
    CompareAndSwap,
    TestAndSet,
    Clear,
    Fence(Intrinsic),
    IsLockFree,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    ByValue,
    /// Values come and go through pointers, and may have any type.
    ByPointer,
    /// No order is given, and any further arguments are ignored.
    Sync,
}

fn arithmetic(name: &[u8], before: &[u8], after: &[u8]) -> Option<Action> {
    let op = |word: &[u8]| match word {
        b"add" => Some(AtomicOp::Add),
        b"sub" => Some(AtomicOp::Subtract),
        b"and" => Some(AtomicOp::And),
        b"or" => Some(AtomicOp::Or),
        b"xor" => Some(AtomicOp::Xor),
        b"nand" => Some(AtomicOp::Nand),
        _ => None,
    };
    name.strip_prefix(before)
        .and_then(op)
        .map(Action::Fetch)
        .or_else(|| name.strip_suffix(after).and_then(op).map(Action::Update))
}

pub fn find(name: &[u8]) -> Option<Operation> {
    use Action::*;
    let sized = [&b"_n"[..], b"_1", b"_2", b"_4", b"_8", b"_16"].iter().find_map(|suffix| name.strip_suffix(*suffix));
    let stem = sized.unwrap_or(name);
    if let Some(stem) = stem.strip_prefix(b"__sync_") {
        let action = match stem {
            b"bool_compare_and_swap" => CompareExchange,
            b"val_compare_and_swap" => CompareAndSwap,
            b"lock_test_and_set" => Fetch(AtomicOp::Exchange),
            b"lock_release" => Clear,
            b"synchronize" => Fence(Intrinsic::ThreadFence),
            _ => arithmetic(stem, b"fetch_and_", b"_and_fetch")?,
        };
        return Some(Operation { action, style: Style::Sync });
    }
    let generic = if sized.is_some() { Style::ByValue } else { Style::ByPointer };
    let (action, style) = match stem.strip_prefix(b"__atomic_")? {
        b"load" => (Load, generic),
        b"store" => (Store, generic),
        b"exchange" => (Fetch(AtomicOp::Exchange), generic),
        b"compare_exchange" => (CompareExchange, generic),
        b"test_and_set" => (TestAndSet, Style::ByValue),
        b"clear" => (Clear, Style::ByValue),
        b"thread_fence" => (Fence(Intrinsic::ThreadFence), Style::ByValue),
        b"signal_fence" => (Fence(Intrinsic::SignalFence), Style::ByValue),
        b"always_lock_free" | b"is_lock_free" => (IsLockFree, Style::ByValue),
        other => (arithmetic(other, b"fetch_", b"_fetch")?, Style::ByValue),
    };
    Some(Operation { action, style })
}

impl Operation {
    /// The least and the greatest number of arguments.
    pub fn arguments(self) -> (usize, usize) {
        use Action::*;
        let before_order = match self.action {
            Fence(_) => 0,
            Load | TestAndSet | Clear | IsLockFree => 1,
            Store | Fetch(_) | Update(_) => 2,
            CompareExchange | CompareAndSwap if self.style == Style::Sync => 3,
            CompareExchange | CompareAndSwap => 5,
        };
        let count =
            before_order + 1 + usize::from(self.style == Style::ByPointer && matches!(self.action, Load | Fetch(_)));
        if self.style == Style::Sync { (before_order, usize::MAX) } else { (count, count) }
    }
}

impl Parser {
    pub(super) fn atomic_builtin(&mut self, Operation { action, style }: Operation, call: Call<'_>) -> Operand {
        use Action::*;
        let (loc, last) = (call.loc, call.arguments.len().wrapping_sub(1));
        if action == IsLockFree {
            return self.is_lock_free(call);
        }
        let order = match (style, action) {
            (Style::Sync, Clear) => self.body.constant(INT, 3),
            (Style::Sync, _) => self.body.constant(INT, SEQUENTIAL),
            (_, CompareExchange) => self.argument(call, last - 1, INT).expr,
            _ => self.argument(call, last, INT).expr,
        };
        if let Fence(fence) = action {
            return self.intrinsic(Type::VOID, fence, &[order], loc);
        }

        let pointer = self.value(call.arguments[0]);
        let is_flag = matches!(action, TestAndSet | Clear) && style != Style::Sync;
        let object = self.unit.types.pointee(pointer.ty).map(|ty| if is_flag { Type::U8 } else { ty.unqualified() });
        let is_allowed = |&ty: &Type| match style {
            Style::ByPointer => self.is_complete(ty) && !self.is_array(ty) && !self.unit.types.has_runtime_size(ty),
            _ => self.is_integer(ty) || self.is_pointer(ty),
        };
        let Some(ty) = object.filter(is_allowed) else {
            return self.wrong_argument(
                call,
                0,
                if style == Style::ByPointer {
                    "a pointer to an object"
                } else {
                    "a pointer to an integer or a pointer"
                },
            );
        };
        let operand = |parser: &mut Parser, index: usize| parser.atomic_operand(call, index, ty, style).expr;
        let result = match action {
            Load => self.intrinsic(ty, Intrinsic::AtomicLoad, &[pointer.expr, order], loc),
            Store | Clear => {
                let value = if action == Store { operand(self, 1) } else { self.body.constant(ty, 0) };
                return self.intrinsic(Type::VOID, Intrinsic::AtomicStore, &[pointer.expr, value, order], loc);
            }
            Fetch(op) | Update(op) => {
                let (value, intrinsic) = (
                    operand(self, 1),
                    if action == Fetch(op) { Intrinsic::AtomicFetch(op) } else { Intrinsic::AtomicUpdate(op) },
                );
                self.intrinsic(ty, intrinsic, &[pointer.expr, value, order], loc)
            }
            TestAndSet => {
                let one = self.body.constant(ty, 1);
                let old =
                    self.intrinsic(ty, Intrinsic::AtomicFetch(AtomicOp::Exchange), &[pointer.expr, one, order], loc);
                return self.converted(old, Type::BOOL);
            }
            _ if style == Style::Sync => {
                let (room, first) = (self.temporary(ty, loc), operand(self, 1));
                let expected = self.node(ty, ExprKind::Local(room), loc);
                let address = self.body.expr(Type::VOID_POINTER, ExprKind::AddressOf(expected.expr));
                let (setup, desired) = (self.body.expr(ty, ExprKind::Assign(expected.expr, first)), operand(self, 2));
                let swapped = self.intrinsic(
                    Type::BOOL,
                    Intrinsic::AtomicCompareExchange,
                    &[pointer.expr, address, desired, order],
                    loc,
                );
                let result = if action == CompareAndSwap { self.after(Some(swapped.expr), expected) } else { swapped };
                return self.after(Some(setup), result);
            }
            _ => {
                let expected = self.atomic_operand(call, 1, ty, Style::ByPointer);
                let expected = self.body.expr(Type::VOID_POINTER, ExprKind::AddressOf(expected.expr));
                let desired = operand(self, 2);
                let result = self.intrinsic(
                    Type::BOOL,
                    Intrinsic::AtomicCompareExchange,
                    &[pointer.expr, expected, desired, order],
                    loc,
                );
                return self.after_arguments(&[call.arguments[3], call.arguments[5]], result);
            }
        };
        if style != Style::ByPointer {
            return result;
        }
        let place = self.atomic_operand(call, last - 1, ty, style);
        let stored = self.body.expr(ty, ExprKind::Assign(place.expr, result.expr));
        self.node(Type::VOID, ExprKind::Convert(stored), loc)
    }

    /// A value for an object of type `ty`, or the place that holds one.
    fn atomic_operand(&mut self, call: Call<'_>, index: usize, ty: Type, style: Style) -> Operand {
        let value = self.value(call.arguments[index]);
        if style != Style::ByPointer {
            return if self.is_scalar(value.ty) {
                self.converted(value, ty)
            } else {
                self.wrong_argument(call, index, "a scalar")
            };
        }
        let fits = |other: Type| self.is_void(other) || self.unit.types.size(other) == self.unit.types.size(ty);
        if !self.unit.types.pointee(value.ty).is_some_and(fits) {
            return self.wrong_argument(call, index, "a pointer to an object of the first one's size");
        }
        let place = self.body.expr(ty, ExprKind::Deref(value.expr));
        Operand::new(self.view(place, 0, ty), ty, value.loc)
    }

    fn is_lock_free(&mut self, call: Call<'_>) -> Operand {
        let size = self.argument(call, 0, SIZE);
        let saved = self.save(size);
        let below = self.with_number(BinaryOp::Subtract, saved.value, 1);
        let shared_bits = self.compute(BinaryOp::And, SIZE, saved.value, below);
        let (is_small, is_power) =
            (self.compared_with(Comparison::Less, below, 8), self.compared_with(Comparison::Equal, shared_bits, 0));
        let both = self.compute(BinaryOp::And, INT, is_small, is_power);
        let result = self.converted(both, Type::BOOL);
        self.after(saved.setup, result)
    }
}
