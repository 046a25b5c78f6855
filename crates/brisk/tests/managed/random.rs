//! Random programs that keep managed pointers in every kind of place while they allocate.
//!
//! No pointer is ever null, and the values of nodes go into a running checksum. A missing root shows as a different
//! checksum, or a crash, when the program collects at every safe point.

use brisk::tree::{BinaryOp, Comparison, Expr, Flags, Heap, Symbol, Type};

use crate::Program;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    Number,
    Link,
    /// A record that is copied to the frame.
    Pair,
    /// A record that is too large for that.
    Row,
    Closure,
}

const SORTS: [Sort; 5] = [Sort::Number, Sort::Link, Sort::Pair, Sort::Row, Sort::Closure];
const ROW: usize = 9;

struct Generator<'a> {
    p: &'a Program,
    random: fastrand::Rng,
    types: [Type; 5],
    cells: Type,
    signature: Type,
    checksum: Symbol,
    /// The variables in scope.
    places: Vec<(Sort, Expr)>,
    functions: Vec<(Sort, Vec<Sort>, Symbol)>,
    /// A closure calls no other, so every program ends.
    may_call: bool,
}

pub fn statements(p: &Program, seed: u64) {
    let (pair, row, cells) = (p.record("pair"), p.record("row"), p.array_of(p.link, ROW as u64));
    p.set_fields(pair, &[("first", p.link), ("count", Type::I64), ("second", p.link)]);
    p.set_fields(row, &[("cells", cells)]);
    let (signature, checksum) = (p.signature(&[p.link], p.link), p.variable("checksum", Type::I64, Flags::STATIC));
    let types = [Type::I64, p.link, pair, row, p.closure_of(signature)];
    let (random, places, functions) = (fastrand::Rng::with_seed(seed), Vec::new(), Vec::new());
    let mut generator = Generator { p, random, types, cells, signature, checksum, places, functions, may_call: true };
    let global = p.variable("global", p.link, Flags::STATIC);
    p.assign(global, p.leaf(p.number(1)));
    generator.places.push((Sort::Link, global.into()));
    for number in 0..4 {
        generator.function(number);
    }
    for _ in 0..12 {
        generator.statement(3);
        p.print(checksum.into());
    }
}

impl Generator<'_> {
    fn sort(&mut self) -> Sort {
        if self.random.bool() { Sort::Link } else { SORTS[self.random.usize(..SORTS.len())] }
    }

    fn function(&mut self, number: u32) {
        let (p, result, sorts) = (self.p, self.sort(), vec![self.sort(), self.sort()]);
        let types: Vec<_> = sorts.iter().map(|&sort| self.types[sort as usize]).collect();
        let symbol = p.function(&format!("f{number}"), p.signature(&types, self.types[result as usize]), Flags::STATIC);
        let parameters = p.begin_function(symbol, &["a", "b"]);
        let value = self.scope(sorts.iter().copied().zip(parameters).collect(), 2, |this| this.value(result, 2));
        p.return_value(value);
        p.end();
        self.functions.push((result, sorts, symbol));
    }

    /// Some statements, with these variables to begin with.
    fn scope<R>(&mut self, places: Vec<(Sort, Expr)>, depth: u32, last: impl FnOnce(&mut Self) -> R) -> R {
        let known = self.places.len();
        self.places.extend(places);
        (0..self.random.u32(1..4)).for_each(|_| self.statement(depth));
        let result = last(self);
        self.places.truncate(known);
        result
    }

    fn variable(&mut self, sort: Sort) -> Option<Expr> {
        let fitting: Vec<_> = self.places.iter().filter(|place| place.0 == sort).map(|place| place.1).collect();
        self.random.choice(fitting)
    }

    fn observe(&mut self, depth: u32) {
        let (p, value) = (self.p, self.value(Sort::Number, depth));
        p.update(BinaryOp::Add, self.checksum, value);
        p.update(BinaryOp::Multiply, self.checksum, p.number(31));
    }

    fn statement(&mut self, depth: u32) {
        let (p, sort, less) = (self.p, self.sort(), depth.saturating_sub(1));
        match self.random.u32(..if depth == 0 { 7 } else { 11 }) {
            0 | 1 => {
                let local = p.local("local", self.value(sort, depth));
                self.places.push((sort, local));
            }
            2 if let Some(place) = self.variable(sort) => p.assign(place, self.value(sort, depth)),
            3 if let Some(pair) = self.variable(Sort::Pair) => {
                p.assign(p.field(pair, "second"), self.value(Sort::Link, depth))
            }
            4 if let Some(place) = self.variable(Sort::Link) => {
                p.assign(p.deref(p.address_of(place)), self.value(Sort::Link, depth))
            }
            5 => p.assign(p.field(self.value(Sort::Link, less), "next"), self.value(Sort::Link, depth)),
            7 => p.repeat(2, |_| self.scope(Vec::new(), less, |_| ())),
            8 => {
                p.begin_if(self.condition(less));
                self.scope(Vec::new(), less, |_| ());
                p.end();
            }
            9 => match self.variable(Sort::Closure).zip(self.variable(Sort::Link)).filter(|_| self.may_call) {
                Some((closure, link)) => p.defer(p.call(closure, &[link])),
                None => p.defer(p.leaf(p.number(0))),
            },
            _ => self.observe(depth),
        }
    }

    fn condition(&mut self, depth: u32) -> Expr {
        let bit = self.p.binary(BinaryOp::And, self.value(Sort::Number, depth), self.p.number(1));
        self.p.compare(Comparison::Equal, bit, self.p.number(0))
    }

    fn value(&mut self, sort: Sort, depth: u32) -> Expr {
        let (p, less) = (self.p, depth.saturating_sub(1));
        let callable = self.functions.iter().filter(|function| function.0 == sort && self.may_call).cloned();
        let function = self.random.choice(callable.collect::<Vec<_>>());
        match self.random.u32(..if depth == 0 { 3 } else { 10 }) {
            0 | 1 if let Some(variable) = self.variable(sort) => variable,
            3 => p.select(self.condition(less), self.value(sort, less), self.value(sort, less)),
            4 => {
                p.begin_scope();
                p.end_with(self.scope(Vec::new(), less, |this| this.value(sort, less)))
            }
            5 if let Some((_, sorts, function)) = function => {
                p.call(function, &sorts.into_iter().map(|sort| self.value(sort, less)).collect::<Vec<_>>())
            }
            _ => self.compound(sort, depth),
        }
    }

    fn compound(&mut self, sort: Sort, depth: u32) -> Expr {
        let (p, less) = (self.p, depth.saturating_sub(1));
        match (sort, if depth == 0 { 0 } else { self.random.u32(..6) }) {
            (Sort::Number, 0) if let Some(link) = self.variable(Sort::Link) => p.field(link, "value"),
            (Sort::Number, 1) => p.add(self.value(sort, less), self.value(sort, less)),
            (Sort::Number, 2) => p.deref(p.address_of(p.field(self.value(Sort::Link, less), "value"))),
            (Sort::Number, 3) => {
                // The node is reached only through a plain pointer while the index is computed.
                let first = p.address_of(p.field(self.value(Sort::Link, less), "value"));
                p.index(first, p.binary(BinaryOp::And, self.value(sort, less), p.number(0)))
            }
            (Sort::Number, _) => p.field(self.value(Sort::Link, less), "value"),
            (Sort::Link, 0) => p.leaf(p.number(self.random.i64(..))),
            (Sort::Link, 1) => {
                p.field(self.value(Sort::Pair, less), if self.random.bool() { "first" } else { "second" })
            }
            (Sort::Link, 2) => {
                let cells = p.field(self.value(Sort::Row, less), "cells");
                p.index(cells, p.binary(BinaryOp::And, self.value(Sort::Number, less), p.number(7)))
            }
            (Sort::Link, 3) if self.may_call => p.call(self.value(Sort::Closure, less), &[self.value(sort, less)]),
            (Sort::Link, _) => {
                let (value, next) = (self.value(Sort::Number, less), self.value(sort, less));
                p.field(p.call(p.cons, &[value, next]), "next")
            }
            (Sort::Pair, _) => {
                let parts = [Sort::Link, Sort::Number, Sort::Link].map(|sort| self.value(sort, less));
                p.compose(self.types[sort as usize], &parts)
            }
            (Sort::Row, _) => {
                let cells = [(); ROW].map(|()| self.value(Sort::Link, 0));
                p.compose(self.types[sort as usize], &[p.compose(self.cells, &cells)])
            }
            (Sort::Closure, _) => {
                let parameter = p.begin_closure("", self.signature, &["link"], Some(Heap::Traced))[0];
                let could_call = std::mem::replace(&mut self.may_call, false);
                let result = match depth {
                    0 => parameter,
                    _ => self.scope(vec![(Sort::Link, parameter)], less, |this| this.value(Sort::Link, less)),
                };
                self.may_call = could_call;
                p.return_value(result);
                p.end_closure()
            }
        }
    }
}
