//! Writes a random C function full of loops, and a function that calls it in many ways and prints a checksum.
//!
//! There is no undefined behaviour. Each integer expression carries a bound on its size, and is made unsigned
//! before it could overflow; counters stay near 100, and every pointer has hundreds of elements on each side.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::dice::Dice;

#[derive(Clone, Copy, PartialEq)]
struct Scalar {
    name: &'static str,
    /// Zero for a floating type.
    bits: u32,
}

const fn scalar(name: &'static str, bits: u32) -> Scalar {
    Scalar { name, bits }
}

const SCALARS: [Scalar; 10] = [
    scalar("u8", 8),
    scalar("i8", 8),
    scalar("u16", 16),
    scalar("i16", 16),
    scalar("i32", 32),
    scalar("u32", 32),
    scalar("i64", 64),
    scalar("u64", 64),
    scalar("f32", 0),
    scalar("f64", 0),
];

/// An integer's text, and how many bits its magnitude may need.
type Integer = (String, u32);

struct Generator {
    random: Rng,
    /// Of the pointers `a`, `b` and `c`.
    pointees: [Scalar; 3],
    /// Of the variables `v0` to `v2`.
    variables: [Scalar; 3],
    /// The counters of the loops that are open.
    counters: Vec<String>,
    /// Keeps to what a vectorizer could handle, as most loops should.
    is_plain: bool,
    labels: u32,
}

/// Defines `test{number}`, and adds the definitions of the arrays that it needs to `pools`.
pub fn kernel(mut random: Rng, number: u64, pools: &mut BTreeSet<String>) -> String {
    let usual = SCALARS[random.usize(..SCALARS.len())];
    let mut related = || match random.u32(..6) {
        0..3 => usual,
        3..5 => SCALARS[random.usize(..6)],
        _ => SCALARS[random.usize(..SCALARS.len())],
    };
    let (pointees, variables) = ([(); 3].map(|()| related()), [(); 3].map(|()| related()));
    pools.extend(pointees.map(|ty| match ty.bits {
        0 => format!("POOL({}, (i16)draw() / 7.0)\n", ty.name),
        _ => format!("POOL({}, draw())\n", ty.name),
    }));
    let is_plain = random.u32(..3) != 0;
    Generator { random, pointees, variables, counters: Vec::new(), is_plain, labels: 0 }.function(number)
}

impl Dice for Generator {
    fn random(&mut self) -> &mut Rng {
        &mut self.random
    }
}

impl Generator {
    fn function(&mut self, number: u64) -> String {
        let ([a, b, c], is_restricted) = (self.pointees.map(|it| it.name), self.one_in(4));
        let restrict = if is_restricted { "restrict " } else { "" };
        let mut text = format!(
            "KERNEL kernel{number}({a} *{restrict}a, {b} *{restrict}b, {c} *{restrict}c, int n, int k, struct state *s) {{\n"
        );
        for (at, variable) in self.variables.into_iter().enumerate() {
            text += &format!("{} v{at} = {};\n", variable.name, self.pick(&["0", "1", "k", "n + 3"]));
        }
        let length = if self.one_in(6) { "n + 8" } else { "8" };
        text += &format!("{a} local[{length}];\nfor (int i = 0; i < 8; i++) local[i] = i + k;\n");
        for _ in 0..self.random.u32(1..=2) {
            text += &self.repetition();
        }
        text += "KEEP(v0); KEEP(v1); KEEP(v2); KEEP(local[1]); KEEP(local[6]);\n}\n";
        text + &format!("TEST({number}, {a}, {b}, {c}, {})\n", u8::from(is_restricted))
    }

    fn repetition(&mut self) -> String {
        let i = format!("i{}", self.counters.len());
        let ty = self.pick(&["int", "int", "int", "unsigned", "long", "u64", "short", "u8"]);
        let constant = self.pick(&[1, 2, 3, 4, 5, 8, 12, 16, 17, 32, 40, 64, 96]).to_string();
        let bound = self.pick(&["n", "n", "n", "s->count", &constant, &constant]).to_owned();
        let start = match self.counters.last().cloned() {
            Some(outer) if self.one_in(3) => format!("({outer} & 7)"),
            _ => self.pick(&["0", "0", "0", "1", "k"]).to_owned(),
        };
        let step = self.pick(&[1, 1, 1, 1, 1, 2, 3, 4]);
        self.counters.push(i.clone());
        let mut body: String = (0..self.random.u32(1..=3)).map(|_| self.statement(2)).collect();
        let (shape, mut way_in) = (self.random.u32(..12), String::new());
        if shape > 7 && !self.is_plain {
            // A second entry, straight to the top of an inner loop.
            self.labels += 1;
            let (label, repeated) = (self.labels, self.statement(0));
            way_in = format!("int again{label} = 0; if (k & 1) goto top{label}; goto middle{label}; top{label}:");
            body += &format!("middle{label}: {repeated}if (++again{label} & 3) goto middle{label};\n");
        }
        self.counters.pop();
        let (before, head, tail) = match shape {
            0 => (start, format!("for (; {i} <= {bound}; {i} += {step})"), String::new()),
            1 => (bound, format!("for (; {i} > {start}; {i}--)"), String::new()),
            2 => (bound, format!("while ({i}-- > 0)"), String::new()),
            3 => ("0".to_owned(), format!("for (; {i} != {bound}; ++{i})"), String::new()),
            4 => (start, "do".to_owned(), format!("while (({i} += {step}) < {bound});")),
            5 => (bound, format!("for (; {i}; {i}--, a++, b += {}, c++)", self.pick(&[1, 1, 2, -1])), String::new()),
            6 => {
                ("0".to_owned(), format!("for (typeof(b) end = b + {bound}; b < end; a++, b++, {i}++)"), String::new())
            }
            _ => (start, format!("for (; {i} < {bound}; {i} += {step})"), String::new()),
        };
        let after = if self.one_in(3) { format!("KEEP({i}); KEEP(a - from);") } else { String::new() };
        // The pointers are put back, so that nested loops cannot walk them away.
        format!(
            "{{ SAVE_POINTERS {ty} {i} = {before}; {way_in}\n{head} {{\n{body}}} {tail} {after} RESTORE_POINTERS }}\n"
        )
    }

    fn statement(&mut self, depth: u32) -> String {
        let at = self.random.usize(..3);
        let choice = if self.is_plain { self.random.u32(..11) } else { self.random.u32(..22) };
        match choice {
            0..6 => {
                let (place, ty) = self.element(at);
                self.assignment(&place, ty)
            }
            6..8 => self.assignment(&format!("v{at}"), self.variables[at]),
            8 => {
                let (item, order) = (self.value(self.variables[at], 1), self.pick(&["<", ">", "<=", ">="]));
                format!("{{ typeof(v{at}) item = {item}; if (item {order} v{at}) v{at} = item; }}\n")
            }
            9 => format!("if ({}) {}", self.condition(1), self.assignment(&format!("v{at}"), self.variables[at])),
            10 => {
                let (count, i, ty) = (self.pick(&[2, 2, 4, 3]), self.counter(), self.pointees[at]);
                (0..count)
                    .map(|field| format!("{}[{count} * {i} + {field}] = {};\n", ["a", "b", "c"][at], self.value(ty, 1)))
                    .collect()
            }
            11 => self.assignment("s->total", SCALARS[5]),
            12 => self.assignment("global", SCALARS[7]),
            13 => {
                let place = format!("local[{} & 7]", self.counter());
                self.assignment(&place, self.pointees[0])
            }
            14 => {
                format!("if ({}) {};\n", self.condition(1), self.pick(&["break", "continue", "touch(s)", "s->total++"]))
            }
            15 | 16 if depth > 0 => {
                format!(
                    "if ({}) {{\n{}}} else {{\n{}}}\n",
                    self.condition(1),
                    self.statement(depth - 1),
                    self.statement(depth - 1)
                )
            }
            17 if depth > 0 => {
                let [first, second, third] = [(); 3].map(|()| self.statement(depth - 1));
                format!(
                    "switch ({} & 7) {{ case 0: {first}case 1: case 4: {second}break; case 2: {third}}}\n",
                    self.integer(1).0
                )
            }
            18 if depth > 0 => {
                self.labels += 1;
                let (label, condition, skipped) = (self.labels, self.condition(1), self.statement(depth - 1));
                format!("goto *({condition} ? &&near{label} : &&far{label});\nnear{label}: {skipped}far{label}:;\n")
            }
            19 => format!("s->both.bytes[{} & 7] ^= s->both.word >> 9;\n", self.counter()),
            _ if self.counters.len() < 2 => self.repetition(),
            _ => format!("s->wide += (u128){} * {};\n", self.integer(1).0, self.counter()),
        }
    }

    fn assignment(&mut self, place: &str, ty: Scalar) -> String {
        let depth = self.random.u32(..4);
        let (value, is_update) = (self.value(ty, depth), self.one_in(3) || place.starts_with('v') && !self.one_in(5));
        let op = self.pick(if ty.bits == 0 { &["+", "-"] } else { &["+", "+", "+", "-", "^", "|", "&", "*"] });
        match ty.bits {
            _ if !is_update => format!("{place} = {value};\n"),
            0 => format!("{place} {op}= {value};\n"),
            bits => format!("{place} {op}= (u{})({value});\n", bits.max(32)),
        }
    }

    fn counter(&mut self) -> String {
        let outward = usize::from(self.counters.len() > 1 && self.one_in(5));
        self.counters[self.counters.len() - 1 - outward].clone()
    }

    fn element(&mut self, at: usize) -> (String, Scalar) {
        let (i, offset, ty) = (self.counter(), self.pick(&[1, 1, 2, 3, 4, 7, 16]), self.pointees[at]);
        let index = match self.random.u32(..if self.is_plain { 24 } else { 28 }) {
            0..13 => i,
            13..16 => format!("{i} + {offset}"),
            16 => format!("(int){i} - {offset}"),
            17 => format!("{i} + {}", self.pick(&["k", "s->count"])),
            18 => format!("n - (int){i}"),
            19 => format!("{} * {i} + {}", self.pick(&[2, 2, 3]), offset % 3),
            20 => format!("4 * {i} + {}", offset % 5),
            21 => self.pick(&["0", "k"]).to_owned(),
            22 | 23 => return (format!("table_{}[{i}]", ty.name), ty),
            24 => format!("{i} * (k & 3)"),
            25 => format!("(u8)({i} + 200)"),
            _ => format!("{} & 63", self.integer(0).0),
        };
        (format!("{}[{index}]", ["a", "b", "c"][at]), ty)
    }

    fn value(&mut self, ty: Scalar, depth: u32) -> String {
        if ty.bits == 0 { self.real(ty, depth) } else { self.integer(depth).0 }
    }

    fn leaf(&mut self) -> (String, Scalar) {
        let at = self.random.usize(..3);
        match self.random.u32(..if self.is_plain { 13 } else { 18 }) {
            0..9 => self.element(at),
            9 => (format!("(int){}", self.counter()), SCALARS[0]),
            10 => ("k".to_owned(), SCALARS[0]),
            11 | 12 => (self.pick(&[0, 1, 2, 3, 7, 100, 127, 128, 255]).to_string(), SCALARS[0]),
            13 => ("s->total".to_owned(), SCALARS[5]),
            14 => ("global".to_owned(), SCALARS[7]),
            15 => (format!("local[{} & 7]", self.counter()), self.pointees[0]),
            _ => (format!("v{at}"), self.variables[at]),
        }
    }

    fn integer(&mut self, depth: u32) -> Integer {
        if depth == 0 {
            return match self.leaf() {
                (text, Scalar { bits: 0, .. }) => (format!("TO_INT({text})"), 20),
                (text, ty) => (text, ty.bits),
            };
        }
        let right_depth = self.random.u32(..depth);
        let ((left, left_bits), (right, right_bits)) = (self.integer(depth - 1), self.integer(right_depth));
        let (wider, count) = (left_bits.max(right_bits), self.pick(&[1, 2, 3, 7, 8, 9, 15, 16]));
        // `int` arithmetic is kept for as long as it is safe.
        let arithmetic = |text: &str, bits: u32| match bits {
            ..31 => (format!("({left} {text})"), bits),
            _ => (format!("((u{}){left} {text})", if wider > 32 { 64 } else { 32 }), wider.max(32).next_power_of_two()),
        };
        match self.random.u32(..16) {
            0..4 => arithmetic(&format!("{} {right}", self.pick(&["+", "+", "-"])), wider + 1),
            4 | 5 => arithmetic(&format!("* {right}"), left_bits + right_bits),
            6 => (
                format!("({left} {} {right})", self.pick(&["&", "|", "^"])),
                if wider < 30 { wider + 1 } else { wider.max(32) },
            ),
            7 => arithmetic(&format!("* {}", 1 << count), left_bits + count),
            8 | 9 => (format!("({left} >> {})", self.pick(&[&count.to_string(), &count.to_string(), "k"])), left_bits),
            10 => (format!("{}({left}, {right})", self.pick(&["MIN", "MAX"])), wider),
            11 => (format!("({} ? {left} : {right})", self.condition(depth - 1)), wider),
            12 => (self.condition(depth - 1), 1),
            13 if wider < 30 => (format!("abs({left} - {right})"), wider + 1),
            14 => (
                format!("({left} {} {})", self.pick(&["/", "%"]), self.pick(&["3", "7", "8", "255", "(k + 1)"])),
                left_bits,
            ),
            _ => {
                let ty = SCALARS[self.random.usize(..8)];
                (format!("({}){left}", ty.name), ty.bits)
            }
        }
    }

    fn real(&mut self, ty: Scalar, depth: u32) -> String {
        if depth == 0 {
            return format!("({}){}", ty.name, self.leaf().0);
        }
        let (left, right) = (self.real(ty, depth - 1), self.real(ty, 0));
        match self.random.u32(..10) {
            0 => format!("{}({left}, {right})", self.pick(&["MIN", "MAX"])),
            1 => format!("({} ? {left} : {right})", self.condition(depth - 1)),
            2 => format!("({left} * {})", self.pick(&["0.5f", "0.25", "-1.5f"])),
            3 => format!("(-{left})"),
            4 => format!("({})__builtin_fabs({left})", ty.name),
            _ => format!("({left} {} {right})", self.pick(&["+", "-", "*", "/"])),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let (ty, order) = (self.pick(&self.pointees.clone()), self.pick(&["<", "<=", ">", ">=", "==", "!="]));
        match self.random.u32(..10) {
            0 => self.pick(&["(k > 2)", "(k & 1)", "(s->count != 8)"]).to_owned(),
            1 if depth > 0 => {
                format!("({} {} {})", self.condition(depth - 1), self.pick(&["&&", "||", "&"]), self.condition(0))
            }
            _ => format!("({} {order} {})", self.value(ty, depth), self.value(ty, 0)),
        }
    }
}
