//! Expressions, from tables of forms. An expression has no side effect, and is defined whatever the variables hold.
//! So it may be repeated anywhere in its scope, and often is: most rules of an optimizer need an operand twice.
//!
//! In a form, `$` and a letter stand for something random, the same at each mention. `Generator::blank` lists them.

use std::collections::BTreeMap;

use super::function::Generator;
use super::place::Pointers;
use super::types::{Integer, Type};
use crate::dice::Dice;

const INTEGER: &[&str] = &[
    "$x",
    "$x",
    "$x $B $y",
    "$a $B $b",
    "$a $B $c",
    "($a $B $c) $D $C",
    "($a $B $b) $D $a",
    "($a $B $b) $D ($a $B $c)",
    "~$a",
    "~$a $B $b",
    "($a & $c) | ($b & ~$c)",
    "($U)$a $m ($U)$b",
    "($U)$a $m ($U)$b",
    "($U)$a $m ($U)$c",
    "($U)$c $m ($U)$a",
    "(($U)$a $m ($U)$c) $M ($U)$C",
    "(($U)$a $m ($U)$b) $M ($U)$a",
    "(($U)$a $m ($U)$c) $M (($U)$a $m ($U)$C)",
    "(($U)$a $m ($U)$c) $M (($U)$b $m ($U)$c)",
    "-($U)$a",
    "($U)$a & (($U)$a - 1)",
    "$g + $G",
    "$g - $G",
    "-$g",
    "$g + $G - $g",
    "$h * $i",
    "$h * $i + $h",
    "$g < 0 ? -$g : $g",
    "$g < $G ? $G - $g : $g - $G",
    "$a < $Z - $d ? $a + $d : $b",
    "$a >= 0 && $a <= $Z / $d ? $a * $d : $b",
    "$a >> $k",
    "$a >> $n",
    "($U)$a << $k",
    "($U)$a << $n",
    "($U)1 << $n",
    "($T)(($U)$a << $k) >> $j",
    "($T)(($U)$a << $k) >> $k",
    "($U)($a >> $k) << $j",
    "($a >> $k) & $c",
    "($S)$a >> ($W - 1)",
    "($U)$a << $j | ($V)$a >> ($W - $j)",
    "($U)$a << $j $B ($V)$b >> ($W - $j)",
    "($U)$a << $n | ($V)$a >> ($W - $n) % $W",
    "$a $R $d",
    "$a $R $d",
    "$g $R -$d",
    "$a / $d $R $E",
    "$a / $d * $d",
    "$b > 0 ? $a $R $b : $a",
    "$b ? $g / $b ^ $g % $b : 0",
    "$a $o $b ? $a : $b",
    "$a $o $c ? $c : $a $O $C ? $C : $a",
    "$p ? $a : $b",
    "$p ? $c : $C",
    "$p ? $x : $y",
    "$p ? ($U)$a $m ($U)$b : ($U)$a",
    "$a ?: $b",
    "$p",
    "-$p & $a",
    "($U)$a + $p",
    "($a > $b) - ($a < $b)",
    "(u128)$x * (u64)$y >> 64",
    "(i128)(i64)$x * (i64)$y >> 64",
    "(u64)(u32)$x * (u32)$y >> 32",
    "__builtin_$I((u32)$a | (u32)1 << $k % 32)",
    "__builtin_$Ill((u64)$a | (u64)1 << $k % 64)",
    "(u32)$a ? __builtin_$I((u32)$a) : 32",
    "__builtin_bswap$w($a)",
    "({ $T result; __builtin_$A_overflow($a, $b, &result) ? $c : result; })",
    "({ $T result; __builtin_$A_overflow($x, $y, &result) ? ~result : result; })",
    "({ u64 value = $a; __asm__(\"\" : \"+m\"(value)); value; })",
    "({ __auto_type real = $f; real > $L && real < $H ? ($T)real : $c; })",
];

const CONDITION: &[&str] = &[
    "$a",
    "!$a",
    "$a $o $b",
    "$a $o $b",
    "$a $o $c",
    "$a $o $c",
    "$a $o $c",
    "$x $o $y",
    "$x $o $c",
    "$a $o 0",
    "($a $o $c) $l ($a $O $C)",
    "($a $o $b) $l ($a $O $b)",
    "($a $o $c) $l ($b $o $c)",
    "$a == $c || $a == $C || $a == $d || $a == $E",
    "$a != $c && $a != $C && $a $o $d",
    "($a & $c) $o 0",
    "($a $B $c) $o $C",
    "($a >> $k) $o $c",
    "($a >> $n) & 1",
    "(($U)$a $m ($U)$c) $o ($U)$C",
    "(($U)$a $m ($U)$b) $o ($U)$a",
    "$g + $G $o $g",
    "$g - $G $o 0",
    "$h + $i $o $c",
    "$h * $i $o $c",
    "$a $R $d $o $c",
    "$a % $d == 0",
    "!$p",
    "$p $l $q",
    "$p $l $q",
    "$p ? $q : $a $o $c",
    "__builtin_expect($p, $k & 1)",
    "$f $o $F",
    "!($f $o $F)",
    "($f $o $F) $l ($f $O $F)",
    "__builtin_$Q((f64)$f)",
    "__builtin_$P((f64)$f, (f64)$F)",
];

const FLOAT: &[&str] = &[
    "$a $m $b",
    "$a $m $b",
    "$a $m $b",
    "$a $m $c",
    "$c $m $a",
    "$a $m $a",
    "($T)($a $m $c) $M $C",
    "-$a",
    "-$a $m -$b",
    "$x",
    "$x",
    "$f",
    "(f64)$a $m (f64)$b",
    "$a $o $b ? $a : $b",
    "$a $o $b ? $b : $a",
    "$a $o 0 ? -$a : $a",
    "$p ? $a : $b",
    "$p ? $c : $C",
    "__builtin_$J((f64)$a)",
    "__builtin_$Jf((f32)$a)",
    "__builtin_copysign((f64)$a, ORDERED((f64)$b))",
];

const INTEGER_VECTOR: &[&str] = &[
    "($U)$a $m ($U)$b",
    "($U)$a $m ($U)$b",
    "($U)$a $m ($U)$c",
    "-($U)$a",
    "~$a",
    "$a $B $b",
    "$a $B $s",
    "$a >> $k",
    "($U)$a << $k",
    "$a >> ($b & ($W - 1))",
    "($U)$a << ($U)($b & ($W - 1))",
    "$a $R (($b & 15) + 1)",
    "$a $R 7",
    "$a $o $b",
    "$a $o $c",
    "($a & ($T)($a $o $b)) | ($b & ~($T)($a $o $b))",
    "$v",
    "__builtin_convertvector($u, $T)",
    "$p ? $a : $b",
    "__builtin_shufflevector($a, $b, $N)",
    "__builtin_shufflevector($a, $a, $N)",
];

const FLOAT_VECTOR: &[&str] = &[
    "$a $m $b",
    "$a $m $b",
    "$a $m $s",
    "-$a",
    "$p ? $a : $b",
    "__builtin_convertvector($u, $T)",
    "__builtin_convertvector($a $o $b, $T)",
    "__builtin_shufflevector($a, $b, $N)",
];

const COMPARISONS: &[&str] = &["<", "<=", ">", ">=", "==", "!="];

impl Generator {
    /// An expression of just this type. The pointers in it point no deeper than `limit`.
    pub fn value(&mut self, ty: &Type, depth: u32, limit: u32) -> String {
        match ty {
            Type::Integer(_) | Type::Float(_) | Type::Vector { .. } => self.arithmetic(ty, depth),
            Type::Array { .. } => self.braces(ty, &mut |this, part| this.value(part, 0, limit)),
            _ if depth > 0 && self.one_in(5) => {
                let [first, second] = [(); 2].map(|()| self.value(ty, 0, limit));
                format!("({} ? {first} : {second})", self.condition(depth - 1))
            }
            _ if !self.one_in(3)
                && let Some(place) = self.find(|it| it.ty == *ty && (it.reach <= limit || !ty.has_pointer())) =>
            {
                place.text
            }
            Type::Pointer { to, anchor } => {
                let target = self.find(|it| it.ty == **to && it.depth <= limit && it.pointers == Pointers::Any);
                format!("&{}", target.map_or(anchor.to_string(), |place| place.text))
            }
            Type::Record(_) => format!("(({ty}){})", self.braces(ty, &mut |this, part| this.value(part, 0, limit))),
        }
    }

    pub fn integer(&mut self, ty: Integer, depth: u32) -> String {
        self.arithmetic(&Type::Integer(ty), depth)
    }

    fn arithmetic(&mut self, ty: &Type, depth: u32) -> String {
        let longest = 24 << (2 * depth);
        let fits = |(its, text): &&(Type, String)| its == ty && text.len() <= longest;
        let known = Vec::from_iter(self.recent.iter().rev().filter(fits).take(4).map(|it| it.1.clone()));
        if !known.is_empty() && self.one_in(4) {
            return self.pick(&known);
        }
        let text = match ty {
            _ if depth == 0 => self.leaf(ty),
            Type::Integer(Integer { bits: 1, .. }) => format!("(({ty}){})", self.condition(depth - 1)),
            Type::Integer(_) => format!("(({ty})({}))", self.form(INTEGER, ty, depth)),
            Type::Vector { lane, .. } if matches!(**lane, Type::Float(_)) => {
                format!("({})", self.form(FLOAT_VECTOR, ty, depth))
            }
            Type::Vector { .. } => format!("(({ty})({}))", self.form(INTEGER_VECTOR, ty, depth)),
            _ => format!("(({ty})({}))", self.form(FLOAT, ty, depth)),
        };
        self.recent.push((ty.clone(), text.clone()));
        text
    }

    fn leaf(&mut self, ty: &Type) -> String {
        let is_exact = !self.one_in(5) || !ty.is_number();
        let place = self.find(|place| place.ty == *ty).filter(|_| is_exact);
        match (place, ty) {
            // A bit-field's own type is not its declared one.
            (Some(place), _) if place.pointers != Pointers::None => place.text,
            (Some(place), _) => format!("(({ty}){})", place.text),
            (None, Type::Vector { .. }) => {
                format!("(({ty}){})", self.braces(ty, &mut |this, lane| this.arithmetic(lane, 0)))
            }
            (None, Type::Integer(integer @ Integer { bits: 8.., .. })) if self.one_in(4) => self.gathered(*integer),
            (None, _) => match self.find(|place| matches!(place.ty, Type::Integer(_))) {
                Some(place) => format!("(({ty}){})", place.text),
                None => format!("({})", self.constant(ty)),
            },
        }
    }

    /// An integer that is read from an object's bytes: at once, or piece by piece in either order.
    fn gathered(&mut self, ty: Integer) -> String {
        let Some((address, total)) = self.bytes(false) else { return format!("({})", ty.literal(7)) };
        let size = self.pick(&[1, 2, 4, 4, 8]).min(1 << total.ilog2());
        let (offset, is_reversed) = (self.offset(size, total), self.one_in(2));
        if self.one_in(2) {
            return format!("(({ty})*({}_loose *)({address} + {offset}))", Integer::new(size * 8, is_reversed));
        }
        let (word, join) = (Integer::new(size.max(4) * 8, false), self.pick(&[" | ", " | ", " + ", " ^ "]));
        let mut pieces = Vec::from_iter((0..size).map(|at| {
            let byte = if self.one_in(16) { "(i8)" } else { "" };
            let position = if self.one_in(24) || is_reversed { size - 1 - at } else { at };
            format!("(({word}){byte}bytes[{at}] << {})", 8 * position)
        }));
        self.random().shuffle(&mut pieces);
        format!("({{ u8 *bytes = {address} + {offset}; ({ty})({}); }})", pieces.join(join))
    }

    /// An `int` that is zero or one.
    pub fn condition(&mut self, depth: u32) -> String {
        if self.one_in(12)
            && let Some(pointer) = self.find(|place| matches!(place.ty, Type::Pointer { .. }))
        {
            return format!("({} == {})", pointer.text, self.value(&pointer.ty, 0, u32::MAX));
        }
        let ty = Type::Integer(self.some_integer());
        let simple = CONDITION.iter().take_while(|form| !form.contains("$p")).count();
        let forms = if depth == 0 && !self.one_in(8) { &CONDITION[..simple] } else { CONDITION };
        format!("(!!({}))", self.form(forms, &ty, depth + 1))
    }

    fn form(&mut self, forms: &[&str], ty: &Type, depth: u32) -> String {
        let mut form = self.pick(forms);
        while form.contains("$f") && !self.palette.iter().any(|ty| matches!(ty, Type::Float(_))) && !self.one_in(4) {
            form = self.pick(forms);
        }
        self.fill(form, ty, depth - 1)
    }

    pub fn fill(&mut self, form: &str, ty: &Type, depth: u32) -> String {
        let (mut parts, mut blanks) = (form.split('$'), BTreeMap::new());
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (letter, rest) = part.split_at(1);
            // What is repeated stays small.
            let is_repeated = form.matches(&format!("${letter}")).count() > 1;
            let depth = if is_repeated { u32::from(depth > 0 && self.one_in(3)) } else { self.roll(..=depth) };
            text += blanks.entry(letter).or_insert_with(|| self.blank(letter, ty, depth)).as_str();
            text += rest;
        }
        text
    }

    fn blank(&mut self, letter: &str, ty: &Type, depth: u32) -> String {
        let (lane, count) = if let Type::Vector { lane, count } = ty { (&**lane, *count) } else { (ty, 0) };
        let vector_of = |lane: Type, count| Type::Vector { lane: lane.into(), count };
        match (letter, lane) {
            // Operands of this type, of its lanes' type, of any integer type and of any floating type, and conditions.
            ("a" | "b", _) => self.arithmetic(ty, depth),
            ("c" | "C", _) if count > 0 => format!("(({ty}){})", self.constant(ty)),
            ("c" | "C", _) => format!("({})", self.constant(ty)),
            ("s", _) => self.arithmetic(lane, depth),
            ("x" | "y", _) => {
                let other = self.some_integer();
                self.integer(other, depth)
            }
            ("f" | "F", _) => {
                let other = self.some_float();
                self.arithmetic(&other, depth)
            }
            ("p" | "q", _) => self.condition(depth.saturating_sub(1)),
            // Vectors of integers: with as many bytes, and with as many lanes.
            ("v", _) => {
                let other = Type::Integer(self.standard_integer());
                let count = count * lane.lane_size() / other.lane_size();
                self.arithmetic(&vector_of(other, count), depth)
            }
            ("u", _) => loop {
                let other = Type::Integer(self.standard_integer());
                if (8..=32).contains(&(count * other.lane_size())) {
                    break self.arithmetic(&vector_of(other, count), depth);
                }
            },
            ("N", _) => self.shuffle(count),
            ("T", _) => ty.to_string(),
            ("U", Type::Integer(lane)) if count > 0 => {
                vector_of(Type::Integer(lane.with_sign(false)), count).to_string()
            }
            ("o" | "O", _) => self.pick(COMPARISONS).into(),
            ("m" | "M", Type::Float(_)) => self.pick(&["+", "-", "*", "/"]).into(),
            ("m" | "M", _) => self.pick(&["+", "+", "-", "-", "*", "&", "|", "^"]).into(),
            ("B" | "D", _) => self.pick(&["&", "|", "^"]).into(),
            ("R", _) => self.pick(&["/", "%"]).into(),
            ("l", _) => self.pick(&["&&", "&&", "||", "||", "&", "|", "^"]).into(),
            // Names of builtins.
            ("A", _) => self.pick(&["add", "sub", "mul"]).into(),
            ("I", _) => self.pick(&["clz", "ctz", "popcount", "parity", "ffs", "clrsb"]).into(),
            ("w", _) => self.pick(&["16", "32", "64"]).into(),
            ("J", _) => self.pick(&["fabs", "fabs", "sqrt", "floor", "ceil", "trunc", "round", "rint"]).into(),
            ("Q", _) => self.pick(&["isnan", "isinf", "isfinite", "isnormal"]).into(),
            ("P", _) => self.pick(&["isless", "isgreaterequal", "islessgreater", "isunordered"]).into(),
            (_, Type::Integer(integer)) => self.integer_blank(letter, *integer, depth),
            _ => panic!("${letter} means nothing for {ty}"),
        }
    }

    fn integer_blank(&mut self, letter: &str, ty: Integer, depth: u32) -> String {
        let magnitude = ty.bits - u32::from(ty.is_signed);
        match letter {
            // Operands that are small enough to add, and to multiply.
            "g" | "G" => self.bounded(ty, ty.bits - 3, depth),
            "h" | "i" => self.bounded(ty, (ty.bits - 2) / 2, depth),
            // Positive constants.
            "d" | "E" => format!("({})", ty.literal((self.number(ty) & ty.with_sign(true).greatest()).max(1))),
            // Counts of shifts: constant, constant and not zero, and variable.
            "k" => self.roll(..ty.bits).to_string(),
            "j" => self.roll(1..ty.bits).to_string(),
            "n" => format!("((u32){} % {})", self.blank("x", &Type::Integer(ty), depth), ty.bits),
            // The type for arithmetic that wraps, the unsigned and signed types of this width, and the width.
            "U" => ty.wrapping().to_string(),
            "V" => ty.with_sign(false).to_string(),
            "S" => ty.with_sign(true).to_string(),
            "W" => ty.bits.to_string(),
            // The greatest value, and the floats between which a conversion is defined.
            "Z" => ty.literal(ty.greatest()),
            "L" if ty.is_signed => format!("-0x1p{magnitude}"),
            "L" => "-1.0".into(),
            "H" => format!("0x1p{magnitude}"),
            _ => panic!("${letter} means nothing for {ty}"),
        }
    }

    /// An expression whose magnitude is at most two to the power of `bits`.
    fn bounded(&mut self, ty: Integer, bits: u32, depth: u32) -> String {
        let (narrow, power) = (self.standard_integer(), 1 << self.roll(1..=bits));
        let text = match self.roll(..6) {
            0 => ty.literal((self.number(ty.with_sign(true)) % power) & if ty.is_signed { -1 } else { power - 1 }),
            1 => format!("{} & {}", self.integer(ty, depth), ty.literal(power - 1)),
            2 => format!("{} % {}", self.integer(ty, depth), ty.literal(power - 1)),
            3 | 4 if narrow.bits <= bits => self.integer(narrow.with_sign(narrow.is_signed && ty.is_signed), depth),
            _ => format!("{} >> {}", self.integer(ty, depth), ty.bits - bits),
        };
        format!("(({ty})({text}))")
    }

    /// The lanes for a shuffle of two vectors: one of the patterns that machines have instructions for, or any.
    fn shuffle(&mut self, count: u32) -> String {
        let (pattern, start) = (self.roll(..8), self.roll(..count));
        let lanes = (0..count).map(|at| match pattern {
            0 => start,
            1 => count - 1 - at,
            2 => start + at,
            3 => at / 2 + at % 2 * count + start % 2 * (count / 2),
            4 => at * 2 + start % 2,
            5 => at + self.roll(..2) * count,
            _ => self.roll(..2 * count),
        });
        Vec::from_iter(lanes.map(|lane| lane.to_string())).join(", ")
    }
}
