//! Writes the vector loop.
//!
//! Accesses are written in the program's order, and everything else when something asks for it. Whoever asks
//! says how wide the lanes should be, so arithmetic whose upper bits nobody reads is done in narrow lanes;
//! and so is arithmetic whose range is small, which is extended afterward.

use brisk_base::HashMap;
use brisk_base::int::IntType;
use brisk_ir::{BlockId, Builder, Condition, Function, Inst, Op, Operand, Type, mask_type};
use brisk_target::Arch;
use smallvec::SmallVec;

use super::body::Body;
use super::cost::vector_cost;
use super::memory::{Memory, Stream};
use super::reductions::Reduction;
use crate::analysis::Known;
use crate::loops::affine::{Sum, multiple, offset_pointer};

/// The vectors that hold a value for all the trips, the earliest first.
pub(super) type Parts = SmallVec<[Operand; 4]>;

/// The two blocks lack their terminators, and are not in the layout.
pub(super) struct MainLoop {
    /// What is computed once.
    pub setup: BlockId,
    pub block: BlockId,
    /// For each of the block's parameters. The first counts the scalar trips.
    pub inits: Vec<Operand>,
    pub nexts: Vec<Operand>,
    /// The last values of each reduction.
    pub totals: Vec<Parts>,
    pub cost: u32,
}

pub(super) struct Lanes<'a> {
    pub builder: Builder<'a>,
    pub body: &'a Body<'a>,
    main: MainLoop,
    arch: Arch,
    /// The bytes in a vector, and the trips that are done at once.
    size: u32,
    factor: u32,
    /// By scalar operand and type of lane.
    pub made: HashMap<(Operand, Type), Parts>,
    emitted: HashMap<Inst, Operand>,
    /// By start and step.
    addresses: Vec<(Sum, i64, Operand)>,
    /// Whether the machine has every instruction so far.
    is_possible: bool,
}

impl<'a> Lanes<'a> {
    pub fn write(
        function: &'a mut Function,
        body: &'a Body<'a>,
        memory: &Memory,
        arch: Arch,
        size: u32,
        factor: u32,
    ) -> Option<MainLoop> {
        let (setup, block) = (function.new_block(), function.new_block());
        let main = MainLoop { setup, block, inits: Vec::new(), nexts: Vec::new(), totals: Vec::new(), cost: 1 };
        let builder = Builder { loc: function.location(function.terminator(body.each.header)), function, block };
        let (made, emitted, addresses) = Default::default();
        let mut lanes = Lanes { builder, body, main, arch, size, factor, made, emitted, addresses, is_possible: true };
        let trip = lanes.new_counter(Type::I64, Operand::ZERO, Operand::int(factor as i32));
        for (at, stream) in memory.streams.iter().enumerate() {
            lanes.builder.loc = lanes.builder.function.location(stream.value);
            lanes.is_possible &=
                lanes.packed_type(stream.inst.ty).is_none() || stream.step == stream.size() || stream.step == 0;
            match stream.inst.op {
                _ if !lanes.is_possible => return None,
                Op::Load => lanes.load(stream, trip),
                _ => lanes.store(stream, &memory.streams[..=at], trip)?,
            }
        }
        body.reductions.iter().try_for_each(|reduction| lanes.reduce(reduction))?;
        lanes.is_possible.then_some(lanes.main)
    }

    pub fn vector(&self, lane: Type) -> Type {
        lane.vector(self.size).unwrap_or(lane)
    }

    pub fn part_count(&self, lane: Type) -> usize {
        (self.factor * lane.size()).div_ceil(self.size) as usize
    }

    /// A type that holds all the trips' lanes, if they fill only the start of one vector. It is a floating
    /// type, so that it is loaded straight into a vector register.
    fn packed_type(&self, lane: Type) -> Option<Type> {
        Some(self.factor * lane.size())
            .filter(|&size| size < self.size)
            .map(|size| if size == 4 { Type::F32 } else { Type::F64 })
    }

    /// Appends an instruction to the loop, unless it is there already.
    pub fn emit(&mut self, inst: Inst) -> Operand {
        if inst.op == Op::Bitcast && inst.ty == inst.source() {
            return inst.a;
        }
        *self.emitted.entry(inst).or_insert_with(|| {
            let cost = vector_cost(&inst, self.arch, self.builder.function.features);
            self.main.cost += cost.unwrap_or(0);
            self.is_possible &= cost.is_some();
            self.builder.emit(inst)
        })
    }

    fn before_loop<R>(&mut self, build: impl FnOnce(&mut Builder<'_>) -> R) -> R {
        build(&mut Builder { function: self.builder.function, block: self.main.setup, loc: self.builder.loc })
    }

    /// An invariant of type `ty` in every lane. An integer is cut to the lane's width.
    pub fn splat(&mut self, operand: Operand, ty: Type, lane: Type) -> Parts {
        let vector = self.vector(lane);
        let splat = self.before_loop(|builder| {
            let scalar = builder.resize(lane, ty, true, operand);
            builder.unary(Op::Splat, vector, scalar)
        });
        Parts::from_elem(splat, self.part_count(lane))
    }

    /// All ones if an invariant `I32` is not zero.
    pub fn invariant_mask(&mut self, operand: Operand, lane: Type) -> Parts {
        let ones = self.before_loop(|builder| builder.select(Type::I32, operand, Operand::int(-1), Operand::ZERO));
        self.splat(ones, Type::I32, lane)
    }

    /// An invariant count for a shift of vectors.
    pub fn shift_count(&mut self, count: Operand, ty: Type) -> Operand {
        self.before_loop(|builder| builder.resize(Type::I32, ty, false, count))
    }

    pub fn unary(&mut self, op: Op, lane: Type, parts: &[Operand]) -> Parts {
        self.with_scalar(op, lane, parts, Operand::NONE)
    }

    pub fn with_scalar(&mut self, op: Op, lane: Type, parts: &[Operand], scalar: Operand) -> Parts {
        parts.iter().map(|&part| self.emit(Inst::binary(op, self.vector(lane), part, scalar))).collect()
    }

    pub fn binary(&mut self, op: Op, lane: Type, left: &[Operand], right: &[Operand]) -> Parts {
        self.convert(op, lane, Type::Void, left, right)
    }

    /// An operation that has a source type, unless that is `Void`. `right` may be empty.
    pub fn convert(&mut self, op: Op, lane: Type, source: Type, left: &[Operand], right: &[Operand]) -> Parts {
        let (ty, source) = (self.vector(lane), self.vector(source));
        let right = right.iter().copied().chain(std::iter::repeat(Operand::NONE));
        left.iter().zip(right).map(|(&a, b)| self.emit(Inst::binary(op, ty, a, b).with_source(source))).collect()
    }

    pub fn compare(&mut self, condition: Condition, lane: Type, left: &[Operand], right: &[Operand]) -> Parts {
        let source = self.vector(lane);
        let compare = |(&a, &b)| self.emit(Inst { ty: mask_type(source), ..Inst::compare(condition, source, a, b) });
        left.iter().zip(right).map(compare).collect()
    }

    /// The lanes of two values in turn, in twice as many vectors.
    pub fn interleave(&mut self, lane: Type, left: &[Operand], right: &[Operand]) -> Parts {
        if self.packed_type(lane).is_some() {
            return self.binary(Op::InterleaveLow, lane, left, right);
        }
        let [low, high] = [Op::InterleaveLow, Op::InterleaveHigh].map(|op| self.binary(op, lane, left, right));
        low.into_iter().zip(high).flat_map(<[Operand; 2]>::from).collect()
    }

    /// Applies an operation to each two vectors that are neighbours, or to a lone one and itself.
    pub fn pairwise(&mut self, op: Op, lane: Type, source: Type, parts: &[Operand]) -> Parts {
        parts.chunks(2).flat_map(|pair| self.convert(op, lane, source, &pair[..1], &pair[pair.len() - 1..])).collect()
    }

    /// Truncates or extends integer lanes.
    pub fn resize(&mut self, mut parts: Parts, mut from: Type, to: Type, signed: bool) -> Parts {
        while from < to {
            let (wider, zeros) = (Type::int(u64::from(from.size()) * 2), Parts::from_elem(Operand::ZERO, parts.len()));
            let upper = if signed { self.compare(Condition::Less, from, &parts, &zeros) } else { zeros };
            let paired = self.interleave(from, &parts, &upper);
            (parts, from) = (self.convert(Op::Bitcast, wider, from, &paired, &[]), wider);
        }
        while from > to {
            let narrower = Type::int(u64::from(from.size()) / 2);
            let upper_half = |&part: &Operand| {
                let shift = self.builder.function.definition(part)?;
                (shift.op == Op::LShr && shift.b == Operand::int(narrower.bits() as i32)).then_some(shift.a)
            };
            let unshifted: Option<Parts> = parts.iter().map(upper_half).collect();
            let op = if unshifted.is_some() { Op::OddLanes } else { Op::EvenLanes };
            let halves = self.convert(Op::Bitcast, narrower, from, &unshifted.unwrap_or(parts), &[]);
            (parts, from) = (self.pairwise(op, narrower, Type::Void, &halves), narrower);
        }
        parts
    }

    fn new_param(&mut self, ty: Type, init: Operand) -> Operand {
        self.main.inits.push(init);
        self.main.nexts.push(Operand::NONE);
        self.builder.function.add_param(self.main.block, ty).into()
    }

    fn new_counter(&mut self, ty: Type, init: Operand, step: Operand) -> Operand {
        let (at, param) = (self.main.nexts.len(), self.new_param(ty, init));
        self.main.nexts[at] = self.emit(Inst::binary(Op::Add, ty, param, step));
        param
    }

    /// The values of the scalar loop's counter that is parameter number `number`.
    pub fn count(&mut self, number: usize, lane: Type) -> Option<Parts> {
        let (counter, vector) = (self.body.counters[number].as_ref()?, self.vector(lane));
        let step = i128::from(counter.step.as_constant()?);
        let ahead = |lanes: &mut Self, trips: u32| {
            let distance = lanes.builder.constant(Type::I64, step * i128::from(trips));
            lanes.splat(distance, Type::I64, lane)[0]
        };
        let mut first = self.splat(counter.init, counter.ty, lane)[0];
        if vector.size() == 16 {
            let lane_bits =
                |trip: u32| IntType::unsigned(lane.bits()).wrap(step * i128::from(trip)) << (trip * lane.bits());
            let distances =
                self.builder.constant(vector, (0..vector.lanes()).fold(0, |bits, trip| bits | lane_bits(trip)));
            first = self.before_loop(|builder| builder.binary(Op::Add, vector, first, distances));
        } else {
            // Each round interleaves the lanes so far with those half as far ahead as in the round before.
            for round in (0..vector.lanes().ilog2()).rev() {
                let distance = ahead(self, 1 << round);
                first = self.before_loop(|builder| {
                    let later = builder.binary(Op::Add, vector, first, distance);
                    builder.binary(Op::InterleaveLow, vector, first, later)
                });
            }
        }
        let stride = ahead(self, self.factor);
        let param = self.new_counter(vector, first, stride);
        let later = (1..self.part_count(lane) as u32).map(|part| {
            let distance = ahead(self, part * vector.lanes());
            self.emit(Inst::binary(Op::Add, vector, param, distance))
        });
        Some(std::iter::once(param).chain(later).collect())
    }

    /// The lowest address that a stream's vectors cover, as a base and an offset.
    fn address(&mut self, stream: &Stream, trip: Operand) -> (Operand, i32) {
        let (each, mut start) = (self.body.each, stream.start.clone());
        let below = i64::from(self.factor - 1) * stream.stride().min(0) - stream.phase;
        let lowest = start.constant.wrapping_add(below * stream.size());
        let offset = if lowest.unsigned_abs() < 1 << 24 { lowest } else { 0 };
        start.constant = lowest - offset;
        let inits = self.builder.function[each.entry()].args.clone();
        if let Some(&(_, _, address)) =
            self.addresses.iter().find(|(its, step, _)| *step == stream.step && start.distance_from(its) == Some(0))
        {
            return (address, offset as i32);
        }
        let base = self.before_loop(|builder| start.emit(builder, each, &inits));
        let distance = multiple(&mut self.builder, Type::I64, trip, stream.step);
        let address = match start.pointer {
            Some(_) => offset_pointer(&mut self.builder, base, distance),
            None => self.builder.binary(Op::Add, Type::I64, base, distance),
        };
        self.addresses.push((start, stream.step, address));
        (address, offset as i32)
    }

    fn reverse(&mut self, lane: Type, mut parts: Parts) -> Parts {
        parts.reverse();
        self.unary(Op::ReverseLanes, lane, &parts)
    }

    /// A vector of the first lanes of some others.
    fn gather(&mut self, vector: Type, singles: &[Operand]) -> Operand {
        let mut merged = singles.to_vec();
        while merged.len() > 1 {
            let (first, second) = merged.split_at(merged.len() / 2);
            merged = self.binary(Op::InterleaveLow, vector.lane(), first, second).to_vec();
        }
        merged[0]
    }

    /// Each trip's scalar, in order.
    fn extract(&mut self, lane: Type, parts: &[Operand]) -> Vec<Operand> {
        let vector = self.vector(lane);
        let places =
            parts.iter().flat_map(|&part| (0..vector.lanes() as i32).map(move |number| (part, Operand::int(number))));
        places
            .map(|(part, number)| self.emit(Inst::binary(Op::ExtractLane, lane, part, number).with_source(vector)))
            .collect()
    }

    fn load(&mut self, stream: &Stream, trip: Operand) {
        let (lane, stride) = (stream.inst.ty, stream.stride());
        if !self.body.needs(stream.value.into()) {
            return;
        }
        let (address, offset) = self.address(stream, trip);
        let (vector, count, factor) = (self.vector(lane), self.part_count(lane), self.factor as i32);
        let mut parts = if stream.is_scattered {
            let fetch = |trip: i32| {
                let scalar =
                    self.builder.emit(Inst::load(lane, address, offset + trip * stream.step as i32, stream.access()));
                self.emit(Inst::new(Op::InsertLane, vector, Operand::UNDEFINED, Operand::ZERO, scalar))
            };
            let singles: Vec<_> = (0..factor).map(fetch).collect();
            singles.chunks(vector.lanes() as usize).map(|singles| self.gather(vector, singles)).collect()
        } else if stride == 0 {
            let scalar = self.builder.emit(Inst::load(lane, address, offset, stream.inst.access()));
            self.unary(Op::Splat, lane, &Parts::from_elem(scalar, count))
        } else if let Some(packed) = self.packed_type(lane) {
            let scalar = self.builder.emit(Inst::load(packed, address, offset, stream.access()));
            let first =
                self.emit(Inst::new(Op::InsertLane, self.vector(packed), Operand::UNDEFINED, Operand::ZERO, scalar));
            self.convert(Op::Bitcast, lane, packed, &[first], &[])
        } else {
            let offsets = (0..count as i32 * stride.abs() as i32)
                .map(|part| offset + part * self.size as i32)
                .collect::<Vec<_>>();
            offsets.into_iter().map(|offset| self.emit(Inst::load(vector, address, offset, stream.access()))).collect()
        };
        if stride < 0 {
            parts = self.reverse(lane, parts);
        }
        for bit in 0..stride.max(1).ilog2() {
            let op = if stream.phase >> bit & 1 == 0 { Op::EvenLanes } else { Op::OddLanes };
            parts = self.pairwise(op, lane, Type::Void, &parts);
        }
        self.made.insert((stream.value.into(), lane), parts);
    }

    /// `so_far` ends with the stream. A store to some of the elements waits for those to the others.
    fn store(&mut self, stream: &Stream, so_far: &[Stream], trip: Operand) -> Option<()> {
        let (lane, stride) = (stream.inst.ty, stream.stride());
        let mut fields = vec![stream];
        if stride > 1 {
            fields = so_far.iter().filter(|other| stream.field_distance(other).is_some()).collect();
            fields.sort_by_key(|field| field.phase);
        }
        if (fields.len() as i64) < stride {
            return Some(());
        }
        let mut values: Vec<_> =
            fields.iter().map(|field| self.value(field.inst.c, lane, lane)).collect::<Option<_>>()?;
        while values.len() > 1 {
            let (first, second) = values.split_at(values.len() / 2);
            values = first.iter().zip(second).map(|(first, second)| self.interleave(lane, first, second)).collect();
        }
        let parts = if stride < 0 { self.reverse(lane, values.pop()?) } else { values.pop()? };
        let (address, offset) = self.address(stream, trip);
        let (ty, spacing, pieces) = match self.packed_type(lane) {
            Some(packed) => {
                let whole = self.convert(Op::Bitcast, packed, lane, &parts, &[])[0];
                (
                    packed,
                    0,
                    vec![self.emit(
                        Inst::binary(Op::ExtractLane, packed, whole, Operand::ZERO).with_source(self.vector(packed)),
                    )],
                )
            }
            None if stream.is_scattered => (lane, stream.step as i32, self.extract(lane, &parts)),
            None => (self.vector(lane), self.size as i32, parts.to_vec()),
        };
        for (piece, at) in pieces.into_iter().zip(0..) {
            self.emit(Inst::store(ty, address, offset + at * spacing, piece, stream.access()));
        }
        self.emitted.retain(|inst, _| !inst.op.has_access());
        Some(())
    }

    fn reduce(&mut self, reduction: &Reduction) -> Option<()> {
        let (&Reduction { ty, op, .. }, vector) = (reduction, self.vector(reduction.ty));
        if let Some(item) = reduction.item.filter(|_| reduction.is_ordered) {
            let (at, param, parts) =
                (self.main.nexts.len(), self.new_param(ty, reduction.init), self.value(item, ty, ty)?);
            let items = self.extract(ty, &parts);
            let total = items.into_iter().fold(param, |total, item| self.emit(Inst::binary(op, ty, total, item)));
            self.main.nexts[at] = total;
            self.main.totals.push(Parts::from_elem(total, 1));
            return Some(());
        }
        let start = reduction.start(self.builder.function);
        self.is_possible &= self.packed_type(ty).is_none();
        let mut starts = self.splat(start, ty, ty);
        starts.truncate(if reduction.item.is_some() { 1 } else { starts.len() });
        let first = self.main.nexts.len();
        let params: Parts = starts.into_iter().map(|start| self.new_param(vector, start)).collect();
        let totals = if let Some(item) = reduction.item {
            let mut parts = self.partial_sums(reduction, item).or_else(|| self.value(item, ty, ty))?;
            while parts.len() > 1 {
                parts = self.pairwise(op, ty, Type::Void, &parts);
            }
            self.binary(op, ty, &params, &parts)
        } else {
            self.made.insert((reduction.param, ty), params);
            self.value(reduction.next, ty, ty)?
        };
        self.main.nexts[first..][..totals.len()].copy_from_slice(&totals);
        self.main.totals.push(totals);
        Some(())
    }

    /// For a sum of narrow items: fewer, wider lanes with the same total.
    fn partial_sums(&mut self, &Reduction { op, ty, .. }: &Reduction, item: Operand) -> Option<Parts> {
        if op != Op::Add || ty < Type::I32 {
            return None;
        }
        let (body, function) = (self.body, &*self.builder.function);
        let made_by = |operand, op| {
            function.definition(operand).copied().filter(|inst| inst.op == op && !body.each.is_invariant(operand))
        };
        let all_fit = |pair: (Operand, Operand), fits: fn(Known, Type) -> bool, lane: Type| {
            body.narrowest <= lane.size()
                && [pair.0, pair.1].iter().all(|&operand| fits(body.range(function, operand, ty), lane))
        };
        let difference = made_by(item, Op::Abs).and_then(|inst| made_by(inst.a, Op::Sub)).map(|inst| (inst.a, inst.b));
        let bytes = difference
            .into_iter()
            .chain([(item, Operand::ZERO)])
            .find(|&pair| all_fit(pair, Known::fits_unsigned, Type::I8));
        let product = made_by(item, Op::Mul).map(|inst| (inst.a, inst.b));
        let words = product
            .into_iter()
            .chain([(item, Operand::ONE)])
            .find(|&pair| all_fit(pair, Known::fits_signed, Type::I16));
        let ((a, b), op, lane, source) = match (bytes, words) {
            (Some(pair), _) => (pair, Op::SumDistances, Type::I64, Type::I8),
            (_, Some(pair)) if ty == Type::I32 => (pair, Op::MultiplyAddPairs, Type::I32, Type::I16),
            _ => return None,
        };
        let (left, right) = (self.value(a, ty, source)?, self.value(b, ty, source)?);
        let (mut sums, mut lane) = (self.convert(op, lane, source, &left, &right), lane);
        if let Some(packed) = self.packed_type(source) {
            self.is_possible &= packed.size() == 8;
            let packed = Type::I64;
            let halves = self.convert(Op::Bitcast, packed, lane, &sums, &[]);
            (sums, lane) = (self.with_scalar(Op::InterleaveLow, packed, &halves, Operand::ZERO), packed);
        }
        Some(self.convert(Op::Bitcast, ty, lane, &sums, &[]))
    }
}
