//! The data clauses. A private copy is a new local that stands for its variable while the body is copied.

use brisk_tree::*;

use crate::expand::copy::Copier;
use crate::expand::outline::{Access, Binding, Region};

pub(super) struct PrivateCopy {
    pub variable: Variable,
    pub sharing: Sharing,
    /// The places of the copy, and of the original if it is needed.
    pub own: ExprId,
    pub original: Option<ExprId>,
    /// For a reduction of several elements.
    elements: Option<Elements>,
    hidden: Option<Binding>,
}

/// Pointers to the first element of the copy and of the original, and how many there are.
#[derive(Clone, Copy)]
struct Elements {
    own: ExprId,
    original: ExprId,
    count: ExprId,
}

impl Copier<'_, '_> {
    /// Deals with the clauses that say how a variable is passed into a region, and gives the others.
    pub(super) fn enter_region(&mut self, region: Region, data: &[(Variable, Sharing)]) -> Vec<(Variable, Sharing)> {
        let (is_task, mut rest, mut copies_in) = (region != Region::Parallel, Vec::new(), false);
        for &(variable, sharing) in data {
            match (variable, sharing) {
                (_, Sharing::Shared) if is_task => self.pass_shared(variable),
                (_, Sharing::Private { first: true, .. }) if is_task || self.is_small(variable) => {
                    self.pass_copy(variable)
                }
                (Variable::Global(symbol), Sharing::CopyIn) => {
                    let (primary, make) = (self.pass_instance(symbol), &mut *self.make);
                    let (start, own, primary) = (make.mark(), make.global(symbol), make.local(primary));
                    make.assign(own, primary);
                    let [own, primary] = [own, primary].map(|place| make.address(place));
                    let is_other_thread = make.compare(Comparison::NotEqual, own, primary);
                    make.close_if(start, is_other_thread);
                    copies_in = true;
                }
                _ => rest.push((variable, sharing)),
            }
        }
        if copies_in {
            self.barrier();
        }
        rest
    }

    /// Declares and sets the copies that the clauses ask for, which hold until [`Copier::merge_copies`].
    pub(super) fn make_copies(&mut self, data: &[(Variable, Sharing)]) -> Vec<PrivateCopy> {
        let mut made = Vec::new();
        for &(variable, sharing) in data {
            let original = match sharing {
                Sharing::Shared | Sharing::CopyIn | Sharing::CopyPrivate => continue,
                Sharing::Private { first: false, last: false } => None,
                _ => Some(self.place(variable)),
            };
            let local = self.make.body.locals.push(self.local_like(variable));
            let (own, mut elements) = (self.make.local(local), None);
            match (sharing, original) {
                (Sharing::Reduction(reduction), Some(original)) => {
                    elements = self.start_reduction(reduction, local, original)
                }
                _ => self.make.emit(StmtKind::Declare(local)),
            }
            if let (Sharing::Private { first: true, .. } | Sharing::Linear(_), Some(original)) = (sharing, original) {
                self.make.assign(own, original);
            }
            made.push((local, PrivateCopy { variable, sharing, own, original, elements, hidden: None }));
        }
        // The clauses' own expressions have named the originals.
        let bind = |(local, copy): (_, PrivateCopy)| PrivateCopy {
            hidden: self.rebind(copy.variable, Some(Binding { local, access: Access::Private })),
            ..copy
        };
        made.into_iter().map(bind).collect()
    }

    /// Keeps the thread with the last iteration from writing an original that another has yet to read.
    pub(super) fn wait_for_readers(&mut self, copies: &[PrivateCopy]) {
        if copies
            .iter()
            .any(|copy| matches!(copy.sharing, Sharing::Private { first: true, last: true } | Sharing::Linear(_)))
        {
            self.barrier();
        }
    }

    /// Leaves the last values in the originals.
    pub(super) fn copy_out(&mut self, copies: &[PrivateCopy]) {
        for copy in copies {
            if let (Sharing::Private { last: true, .. } | Sharing::Linear(_), Some(original)) =
                (copy.sharing, copy.original)
            {
                self.make.assign(original, copy.own);
            }
        }
    }

    /// Ends the copies, and merges the reductions. `locks` says that other threads may be doing the same.
    pub(super) fn merge_copies(&mut self, copies: Vec<PrivateCopy>, locks: bool) {
        let locks = locks && copies.iter().any(|copy| matches!(copy.sharing, Sharing::Reduction(_)));
        if locks {
            self.make.run("GOMP_atomic_start", &[]);
        }
        for copy in copies.into_iter().rev() {
            self.rebind(copy.variable, copy.hidden);
            match (copy.sharing, copy.original, copy.elements) {
                (Sharing::Reduction(reduction), _, Some(elements)) => {
                    self.for_each_element(elements, |this, original, own| this.combine(reduction, original, own))
                }
                (Sharing::Reduction(reduction), Some(original), None) => self.combine(reduction, original, copy.own),
                _ => {}
            }
        }
        if locks {
            self.make.run("GOMP_atomic_end", &[]);
        }
    }

    fn combine(&mut self, reduction: Reduction, original: ExprId, own: ExprId) {
        let operands = reduction.operands.map(Variable::Local);
        for (operand, value) in operands.into_iter().zip([original, own]) {
            let local = self.make.variable(value);
            self.rebind(operand, Some(Binding { local, access: Access::Private }));
        }
        let combined = self.expression(reduction.combined);
        self.make.assign(original, combined);
    }

    fn for_each_element(&mut self, elements: Elements, emit: impl FnOnce(&mut Self, ExprId, ExprId)) {
        let [zero, one] = [0, 1].map(|number| self.make.number(Type::U64, number));
        let index = self.make.variable(zero);
        let (index, start) = (self.make.local(index), self.make.mark());
        let ty = self.make.unit.types.pointee(self.make.type_of(elements.own)).unwrap_or(Type::U8);
        let [original, own] =
            [elements.original, elements.own].map(|first| self.make.body.expr(ty, ExprKind::Index(first, index)));
        emit(self, original, own);
        let (has_more, step) =
            (self.make.compare(Comparison::Less, index, elements.count), self.make.increase(index, one));
        self.make.close_loop(start, has_more, Some(step));
    }

    /// Declares the copy of a reduction, and fills it with the identity.
    fn start_reduction(&mut self, reduction: Reduction, local: LocalId, original: ExprId) -> Option<Elements> {
        let (identity, own) = (self.expression(reduction.identity), self.make.local(local));
        let (ty, element) = (self.make.type_of(own), self.make.type_of(identity));
        let (TypeKind::Array(row) | TypeKind::Pointer(row)) = self.make.unit.types.kind(ty) else {
            self.make.emit(StmtKind::Declare(local));
            self.make.assign(own, identity);
            return None;
        };
        let section = reduction.section.map(|section| section.map(|value| self.saved(value)));
        let make = &mut *self.make;
        let [skipped, bytes] = match section {
            Some(section) => {
                let row = make.size_of(row);
                section.map(|rows| make.compute(BinaryOp::Multiply, rows, row))
            }
            None => [make.number(Type::U64, 0), make.size_of(ty)],
        };
        let size = make.size_of(element);
        let count = make.binary(BinaryOp::Divide, bytes, size);
        let length = make.variable(count);
        let storage = make.unit.types.array_of(element, ArrayLength::Variable(length));
        let storage = make.declare(storage);

        // Only the section has storage, so the copy starts before it. Integers hide that from the optimizer.
        let first = make.address_of(Variable::Local(storage));
        let number = make.convert(Type::U64, first);
        let base = make.binary(BinaryOp::Subtract, number, skipped);
        let base = make.convert(Type::VOID_POINTER, base);
        let whole = if make.unit.types.pointee(ty).is_some() {
            make.emit(StmtKind::Declare(local));
            make.assign(own, base);
            make.convert(Type::VOID_POINTER, original)
        } else {
            make.emit(StmtKind::DeclareAt(local, base));
            make.address(original)
        };
        let part = make.body.expr(Type::VOID_POINTER, ExprKind::Offset(BinaryOp::Add, whole, skipped));
        let pointer = make.unit.types.pointer_to(element);
        let [own, original] = [first, part].map(|address| {
            let typed = make.convert(pointer, address);
            make.save(typed)
        });
        let elements = Elements { own, original, count: make.local(length) };
        self.for_each_element(elements, |this, _, own| this.make.assign(own, identity));
        Some(elements)
    }
}
