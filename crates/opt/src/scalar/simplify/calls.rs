//! Calls to the C library that need no call.

use brisk_base::int::IntType;
use brisk_ir::{Access, Inst, Op, Operand, Passing, Type};
use brisk_symbols::Libcall;
use smallvec::SmallVec;

use super::{Rewrite, Walk, becomes, binary, to};
use crate::analysis::{Alias, constant_bytes, constant_string};

/// The most bytes that are moved or compared through registers.
const MOST_INLINE_BYTES: i64 = 32;

/// Words that cover `size` bytes. The last may overlap the one before it.
fn covering_words(size: i64) -> (Type, impl Iterator<Item = i32>) {
    let width = 1 << size.ilog2().min(3);
    (Type::int(width as u64), (0..size).step_by(width as usize).map(move |at| at.min(size - width) as i32))
}

impl Walk<'_> {
    pub(super) fn call(&mut self, call: &Inst) -> Option<Rewrite> {
        call.a.as_symbol()?;
        self.unit
            .library_callee(call)
            .filter(|_| !self.is_late)
            .and_then(|name| self.library_call(name, call))
            .or_else(|| self.repeated_call(call))
    }

    /// The arguments with their types, which a program that declares the function itself may have wrong.
    pub(super) fn typed_arguments(&self, call: &Inst) -> Option<SmallVec<[(Type, Operand); 4]>> {
        let signature = self.function.call_signature(call);
        let parameters = self.function.parameters(signature);
        let are_plain = parameters.iter().all(|each| matches!(each.passing, Passing::Direct | Passing::Restrict));
        (are_plain && parameters.len() <= 4 && signature.results().len() == 1)
            .then(|| parameters.iter().map(|each| each.ty).zip(self.function.list(call.b).iter().copied()).collect())
    }

    fn library_call(&mut self, name: &[u8], call: &Inst) -> Option<Rewrite> {
        use Type::{F32, F64, I32, I64};
        let ty = call.ty;
        match (name, ty, &self.typed_arguments(call)?[..]) {
            (b"memcpy" | b"memmove" | b"mempcpy", I64, &[(I64, target), (I64, source), (I64, size)]) => {
                self.copy(target, source, self.int(size)?, name == b"memmove")?;
                if name == b"mempcpy" { binary(Op::Add, I64, target, size) } else { to(target) }
            }
            (b"memset", I64, &[(I64, target), (I32, byte), (I64, size)]) if size.is_constant() => {
                let byte = self.build_resized(Type::I8, I32, Op::ZeroExtend, byte);
                self.build(Inst::new(Op::MemSet, Type::Void, target, byte, size));
                to(target)
            }
            (b"__memcpy_chk" | b"__memmove_chk" | b"__memset_chk", I64, &[first, second, (I64, size), (I64, room)]) => {
                self.decide(brisk_ir::Condition::BelowEqual, I64, size, room).filter(|&fits| fits)?;
                let plain = match name {
                    b"__memcpy_chk" => Libcall::MemCopy,
                    b"__memmove_chk" => Libcall::MemMove,
                    _ => Libcall::MemSet,
                };
                let signature = self
                    .function
                    .new_signature(&[first.0, second.0, I64].map(brisk_ir::Parameter::direct), [I64, Type::Void]);
                let number = Operand::int(self.function.signatures.push(signature).index() as i32);
                becomes(Inst::new(
                    Op::Call,
                    I64,
                    plain.symbol().into(),
                    self.function.new_list(&[first.1, second.1, size]),
                    number,
                ))
            }
            (b"strlen", I64, &[(I64, text)]) => to(self.constant(I64, self.string(text)?.len() as i64)),
            (b"strcpy" | b"stpcpy", I64, &[(I64, target), (I64, source)]) => {
                let length = self.string(source)?.len() as i64;
                self.copy(target, source, length + 1, false)?;
                becomes(self.with_constant(Op::Add, I64, target, if name == b"stpcpy" { length } else { 0 }))
            }
            (b"strchr" | b"strrchr", I64, &[(I64, text), (I32, wanted)]) => {
                let (bytes, wanted) = (self.string(text)?, self.int(wanted)? as u8);
                let mut places = bytes
                    .iter()
                    .chain(&[0])
                    .enumerate()
                    .filter(|&(_, &byte)| byte == wanted)
                    .map(|(at, _)| at)
                    .collect::<Vec<_>>()
                    .into_iter();
                match if name == b"strchr" { places.next() } else { places.next_back() } {
                    Some(at) => becomes(self.with_constant(Op::Add, I64, text, at as i64)),
                    None => to(Operand::ZERO),
                }
            }
            (b"strcmp", I32, &[(I64, first), (I64, second)]) => self.compare_strings(first, second, usize::MAX),
            (b"strncmp", I32, &[(I64, first), (I64, second), (I64, limit)]) => {
                self.compare_strings(first, second, self.int(limit)? as usize)
            }
            (b"memcmp", I32, &[(I64, first), (I64, second), (I64, size)]) => match self.int(size)? as usize {
                size @ (0 | 1) => self.compare_strings(first, second, size),
                size => to(Operand::int(self.bytes(first)?.get(..size)?.cmp(self.bytes(second)?.get(..size)?) as i32)),
            },
            (b"abs", I32, &[(I32, a)]) | (b"labs" | b"llabs", I64, &[(I64, a)]) => becomes(Inst::unary(Op::Abs, ty, a)),
            (b"fabs", F64, &[(F64, a)]) | (b"fabsf", F32, &[(F32, a)]) => becomes(Inst::unary(Op::FAbs, ty, a)),
            (b"sqrt", F64, &[(F64, a)]) | (b"sqrtf", F32, &[(F32, a)])
                if !self.unit.code.math_errno || self.is_never_negative(a, 0) =>
            {
                becomes(Inst::unary(Op::FSqrt, ty, a))
            }
            (b"pow", F64, &[(F64, a), (F64, power)]) if self.int(power) == Some(2f64.to_bits().cast_signed()) => {
                binary(Op::FMul, ty, a, a)
            }
            (b"copysign", F64, &[(F64, a), (F64, b)]) | (b"copysignf", F32, &[(F32, a), (F32, b)]) => {
                let int = Type::int(ty.size().into());
                let sign = IntType::signed(int.bits()).min() as i64;
                let [a, b] = [(a, !sign), (b, sign)].map(|(float, mask)| {
                    let bits = self.build(Inst::convert(Op::Bitcast, int, ty, float));
                    self.build_with_constant(Op::And, int, bits, mask)
                });
                becomes(Inst::convert(Op::Bitcast, ty, int, self.build_binary(Op::Or, int, a, b)))
            }
            _ => None,
        }
    }

    /// Whether a float is zero, positive or a NaN.
    pub(super) fn is_never_negative(&self, float: Operand, depth: u32) -> bool {
        let inst = self.definition(float);
        match inst.op {
            Op::FAbs | Op::UnsignedToFloat => true,
            Op::FMul if inst.a == inst.b => true,
            _ if depth > 4 => false,
            Op::FAdd | Op::FMul => {
                self.is_never_negative(inst.a, depth + 1) && self.is_never_negative(inst.b, depth + 1)
            }
            Op::FloatConvert => self.is_never_negative(inst.a, depth + 1),
            _ => self.int(float).is_some_and(|bits| bits >= 0),
        }
    }

    fn copy(&mut self, target: Operand, source: Operand, size: i64, may_overlap: bool) -> Option<()> {
        let [first, second] = [target, source].map(|address| self.alias.object(self.function, address));
        if size == 0 || !may_overlap || !self.alias.objects_may_overlap(&self.unit, first, second) {
            let size = self.constant(Type::I64, size);
            self.build(Inst::new(Op::MemCopy, Type::Void, target, source, size));
            return Some(());
        }
        let (ty, offsets) = (1..=MOST_INLINE_BYTES).contains(&size).then(|| covering_words(size))?;
        let words: SmallVec<[_; 4]> =
            offsets.map(|at| (at, self.build(Inst::load(ty, source, at, Access::ANY)))).collect();
        words.into_iter().for_each(|(at, word)| _ = self.build(Inst::store(ty, target, at, word, Access::ANY)));
        Some(())
    }

    fn bytes(&self, address: Operand) -> Option<&[u8]> {
        Some(constant_bytes(self.unit.symbols, self.unit.code.interposable(), self.function, address)?.0)
    }

    fn string(&self, address: Operand) -> Option<&[u8]> {
        constant_string(self.unit.symbols, self.unit.code.interposable(), self.function, address)
    }

    fn compare_strings(&mut self, first: Operand, second: Operand, limit: usize) -> Option<Rewrite> {
        let [one, other] =
            [first, second].map(|address| self.string(address).map(|text| &text[..text.len().min(limit)]));
        match (one, other) {
            _ if limit == 0 => to(Operand::ZERO),
            (Some(one), Some(other)) => to(Operand::int(one.cmp(other) as i32)),
            _ if limit == 1 || one == Some(&[]) || other == Some(&[]) => {
                let [a, b] = [first, second].map(|address| {
                    let byte = self.build(Inst::load(Type::I8, address, 0, Access::ANY));
                    self.build_resized(Type::I32, Type::I8, Op::ZeroExtend, byte)
                });
                binary(Op::Sub, Type::I32, a, b)
            }
            _ => None,
        }
    }

    /// A word that is zero exactly when a `memcmp` of a few bytes, which has just been called, gave zero.
    pub(super) fn memory_difference(&mut self, result: Operand) -> Option<(Type, Operand)> {
        let call = self.definition(result);
        if !matches!(self.unit.library_callee(&call)?, b"memcmp" | b"bcmp") || !self.is_used_once(result) {
            return None;
        }
        let mut recent = self.tables.placed.iter().rev().take(8);
        let is_last_write =
            recent.find(|&&value| Alias::writes_memory(&self.function[value])) == result.as_value().as_ref();
        let &[(Type::I64, first), (Type::I64, second), (Type::I64, size)] = &self.typed_arguments(&call)?[..] else {
            return None;
        };
        let (ty, offsets) =
            covering_words(self.int(size).filter(|size| is_last_write && (1..=MOST_INLINE_BYTES).contains(size))?);
        let difference = offsets.fold(Operand::ZERO, |so_far, at| {
            let [a, b] = [first, second].map(|address| self.build(Inst::load(ty, address, at, Access::ANY)));
            let difference = self.build_binary(Op::Xor, ty, a, b);
            self.build_binary(Op::Or, ty, so_far, difference)
        });
        Some((ty, difference))
    }
}
