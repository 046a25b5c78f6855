//! The types of a kernel, and its constants. A kernel draws its variables from a short palette of types, so that
//! pointers and copies find partners.

use std::fmt::{self, Display, Write};
use std::rc::Rc;

use super::function::Generator;
use crate::dice::Dice;

#[derive(Clone, Copy, PartialEq)]
pub struct Integer {
    /// One for `_Bool`.
    pub bits: u32,
    pub is_signed: bool,
    pub is_bit_precise: bool,
}

#[derive(Clone, PartialEq)]
pub enum Type {
    Integer(Integer),
    Float(&'static str),
    Vector {
        lane: Rc<Type>,
        count: u32,
    },
    /// A length of zero stands for one that varies.
    Array {
        element: Rc<Type>,
        length: u32,
    },
    Record(Rc<Record>),
    /// `anchor` names a global that it can always point to.
    Pointer {
        to: Rc<Type>,
        anchor: Rc<str>,
    },
}

#[derive(PartialEq)]
pub struct Record {
    pub name: String,
    pub members: Vec<Member>,
    pub is_union: bool,
    pub is_packed: bool,
    /// If it has no padding.
    size: Option<u32>,
}

#[derive(PartialEq)]
pub struct Member {
    pub ty: Type,
    /// Of a bit-field.
    pub width: Option<u32>,
}

impl Integer {
    pub const fn new(bits: u32, is_signed: bool) -> Integer {
        Integer { bits, is_signed, is_bit_precise: false }
    }

    pub fn with_sign(self, is_signed: bool) -> Integer {
        Integer { is_signed, ..self }
    }

    /// The unsigned type in which its arithmetic wraps: one that is not promoted to `int`.
    pub fn wrapping(self) -> Integer {
        Integer { bits: if self.is_bit_precise { self.bits } else { self.bits.max(32) }, ..self.with_sign(false) }
    }

    pub fn wrap(self, value: i128) -> i128 {
        let unused = 128 - self.bits;
        if self.is_signed { value << unused >> unused } else { ((value as u128) << unused >> unused) as i128 }
    }

    pub fn greatest(self) -> i128 {
        (u128::MAX >> (128 - self.bits + u32::from(self.is_signed))) as i128
    }

    pub fn literal(self, value: i128) -> String {
        match self.wrap(value) {
            value @ -0x7fff_ffff..=0x7fff_ffff => format!("({self}){value}"),
            value if self.bits <= 64 || value >> 64 == 0 => format!("({self}){:#x}ul", value as u64),
            value => format!("({self})WIDE({:#x}ul, {:#x}ul)", (value >> 64) as u64, value as u64),
        }
    }
}

impl Display for Integer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Integer { bits: 1, .. } => write!(out, "_Bool"),
            Integer { bits, is_signed, is_bit_precise: true } => {
                write!(out, "{}_BitInt({bits})", if is_signed { "" } else { "unsigned " })
            }
            Integer { bits, is_signed, .. } => write!(out, "{}{bits}", if is_signed { 'i' } else { 'u' }),
        }
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Integer(integer) => integer.fmt(out),
            Type::Float(name) => name.fmt(out),
            Type::Vector { lane, count } => write!(out, "{lane}_v{}", count * lane.lane_size()),
            Type::Array { element, length } => write!(out, "typeof({element}[{length}])"),
            Type::Record(record) => record.name.fmt(out),
            Type::Pointer { to, .. } => write!(out, "{to} *"),
        }
    }
}

impl Type {
    pub fn is_number(&self) -> bool {
        matches!(self, Type::Integer(_) | Type::Float(_))
    }

    /// Whether it keeps its type as a variadic argument.
    pub fn is_promoted(&self) -> bool {
        !matches!(self, Type::Integer(Integer { bits: ..32, .. }) | Type::Float("f32" | "_Float16"))
    }

    pub fn lane_size(&self) -> u32 {
        match self {
            Type::Integer(integer) => integer.bits / 8,
            _ => 4 << u32::from(*self == Type::Float("f64")),
        }
    }

    /// Its size, if every byte of it has a known value and may be given any other.
    pub fn dense_size(&self) -> Option<u32> {
        match self {
            Type::Integer(Integer { bits: bits @ 8.., is_bit_precise: false, .. }) => Some(bits / 8),
            Type::Vector { lane: element, count: length } | Type::Array { element, length: length @ 1.. } => {
                Some(element.dense_size()? * length)
            }
            Type::Record(record) => record.size,
            _ => None,
        }
    }

    pub fn has_pointer(&self) -> bool {
        match self {
            Type::Array { element, .. } => element.has_pointer(),
            Type::Record(record) => record.members.iter().any(|member| member.ty.has_pointer()),
            _ => matches!(self, Type::Pointer { .. }),
        }
    }

    /// The numbers and pointers in an object of this type, and whatever else is dense.
    pub fn leaves(&self, path: String) -> Vec<(String, &Type)> {
        match self {
            _ if self.dense_size().is_some() => vec![(path, self)],
            Type::Vector { lane: element, count: length } | Type::Array { element, length } => {
                // Of a long array of numbers, a few will do.
                (0..*length)
                    .step_by(1 + *length as usize / 5)
                    .flat_map(|at| element.leaves(format!("{path}[{at}]")))
                    .collect()
            }
            Type::Record(record) => {
                (record.members.iter().enumerate()).flat_map(|(at, it)| it.ty.leaves(format!("{path}.m{at}"))).collect()
            }
            _ => vec![(path, self)],
        }
    }
}

impl Generator {
    pub fn standard_integer(&mut self) -> Integer {
        Integer::new(self.pick(&[8, 8, 16, 16, 32, 32, 32, 64, 64, 64]), self.one_in(2))
    }

    fn new_integer(&mut self) -> Integer {
        match self.roll(..12) {
            0..6 if self.is_for_clang => {
                let any = self.roll(4..=128);
                let bits = self.pick(&[any, any, any, 7, 8, 24, 31, 32, 33, 63, 64, 65, 127, 128]);
                Integer { bits, is_signed: self.one_in(2), is_bit_precise: true }
            }
            6 | 7 => Integer::new(128, self.one_in(2)),
            _ => self.standard_integer(),
        }
    }

    fn new_float(&mut self) -> Type {
        let quad = if self.is_for_clang { "f64" } else { "_Float128" };
        Type::Float(self.pick(&["f32", "f32", "f32", "f64", "f64", "f64", "f64", "long double", "_Float16", quad]))
    }

    pub fn new_lane(&mut self) -> Type {
        if self.one_in(4) { Type::Float(self.pick(&["f32", "f64"])) } else { Type::Integer(self.standard_integer()) }
    }

    /// An integer type other than `_Bool`, mostly one of the kernel's own.
    pub fn some_integer(&mut self) -> Integer {
        match self.some_type() {
            Type::Integer(integer) if integer.bits > 1 && !self.one_in(5) => integer,
            _ if self.one_in(3) => self.standard_integer(),
            _ => self.usual,
        }
    }

    pub fn some_float(&mut self) -> Type {
        let floats = Vec::from_iter(self.palette.iter().filter(|ty| matches!(ty, Type::Float(_))).cloned());
        if floats.is_empty() || self.one_in(6) { self.new_float() } else { self.pick(&floats) }
    }

    pub fn some_type(&mut self) -> Type {
        let at = self.roll(..self.palette.len() as u32);
        self.palette[at as usize].clone()
    }

    /// Any type that can be assigned, passed and returned.
    pub fn some_value_type(&mut self) -> Type {
        match self.some_type() {
            Type::Array { element, .. } => (*element).clone(),
            ty => ty,
        }
    }

    /// Chooses the palette, and defines a global of each type.
    pub fn choose_types(&mut self) {
        self.usual = self.new_integer();
        self.palette = vec![Type::Integer(self.usual); 2];
        // Each kernel leaves some kinds out, and so goes deeper into the others.
        let mut kinds = Vec::from_iter((0..11).filter(|_| self.one_in(2)));
        kinds.push(0);
        for _ in 0..self.roll(3..8) {
            let ty = match self.pick(&kinds) {
                0 | 1 if self.one_in(8) => Type::Integer(Integer::new(1, false)),
                0 | 1 => Type::Integer(self.new_integer()),
                2 => self.new_float(),
                3 => {
                    let lane = self.new_lane();
                    Type::Vector { count: self.pick(&[8, 16, 16, 16, 32]) / lane.lane_size(), lane: lane.into() }
                }
                4 | 10 => {
                    let element = self.some_value_type();
                    let longest = if element.is_number() { self.pick(&[9, 40]) } else { 3 };
                    let length = self.roll(1..longest);
                    Type::Array { element: element.into(), length }
                }
                5 => self.new_union(),
                6 | 7 => self.new_structure(),
                _ => {
                    let to = self.some_type();
                    Type::Pointer { anchor: self.define_global(&to, false).into(), to: to.into() }
                }
            };
            if !self.one_in(3) {
                self.define_global(&ty, true);
            }
            self.palette.push(ty);
        }
        self.define_global(&Type::Integer(self.usual), false);
    }

    fn new_structure(&mut self) -> Type {
        let bit_field_odds = self.pick(&[1, 3, 100, 100]);
        let members = (0..self.roll(1..6)).map(|_| match self.some_type() {
            _ if self.one_in(bit_field_odds) => {
                let integer = Some(self.some_integer()).filter(|it| it.bits <= 64).unwrap_or(Integer::new(32, true));
                Member { ty: Type::Integer(integer), width: Some(self.roll(1..=integer.bits)) }
            }
            ty if ty.leaves(String::new()).len() > 5 => Member { ty: Type::Integer(self.usual), width: None },
            ty => Member { ty, width: None },
        });
        let members = members.collect();
        let is_packed = self.one_in(6);
        self.define_record(Record { name: "struct".into(), members, is_union: false, is_packed, size: None })
    }

    /// Its first member covers it, so an initializer leaves no byte unknown.
    fn new_union(&mut self) -> Type {
        let size = self.pick(&[4, 8, 8, 16, 16]);
        let mut members = vec![Member { ty: self.dense_array(size), width: None }];
        for _ in 0..self.roll(1..4) {
            let part = if self.one_in(4) { size / 2 } else { size };
            members.push(Member { ty: self.dense_type(part), width: None });
        }
        if self.one_in(4) {
            members.push(Member { ty: Type::Integer(Integer::new(32, self.one_in(2))), width: Some(self.roll(1..32)) });
        }
        self.define_record(Record { name: "union".into(), members, is_union: true, is_packed: false, size: Some(size) })
    }

    fn dense_array(&mut self, size: u32) -> Type {
        let element = Integer::new(self.pick(&[8, 8, 16, 32, 64]).min(size * 8), self.one_in(3));
        Type::Array { element: Type::Integer(element).into(), length: size * 8 / element.bits }
    }

    /// A type of `size` bytes without padding, for a member of a union.
    fn dense_type(&mut self, size: u32) -> Type {
        match (self.roll(..7), size) {
            (0 | 1, 4) => Type::Float("f32"),
            (0 | 1, 8) => Type::Float("f64"),
            (2, _) => self.dense_array(size),
            (3, 8..) => {
                let lane = Type::Integer(self.standard_integer());
                Type::Vector { count: size / lane.lane_size(), lane: lane.into() }
            }
            (4 | 5, 2..) => {
                let members = [(); 2].map(|()| Member { ty: self.dense_type(size / 2), width: None }).into();
                let (name, size) = ("struct".into(), Some(size));
                self.define_record(Record { name, members, is_union: false, is_packed: false, size })
            }
            _ => Type::Integer(Integer::new(size * 8, self.one_in(2))),
        }
    }

    fn define_record(&mut self, mut record: Record) -> Type {
        record.name = format!("{} {}", record.name, self.new_name("r"));
        _ = write!(self.definitions, "{} {{", record.name);
        for (at, Member { ty, width }) in record.members.iter().enumerate() {
            _ = write!(self.definitions, " {ty} m{at}{};", width.map_or(String::new(), |width| format!(" : {width}")));
        }
        self.definitions += if record.is_packed { " } __attribute__((packed));\n" } else { " };\n" };
        Type::Record(record.into())
    }

    /// A number for `ty`. Many are related to the one before, since that is when comparisons and masks combine.
    pub fn number(&mut self, ty: Integer) -> i128 {
        let (near, last) = (i128::from(self.roll(..3)) - 1, self.last_number);
        let power = 1i128 << self.roll(..ty.bits);
        self.last_number = ty.wrap(match self.roll(..16) {
            0..3 => near,
            3..6 => self.roll(2..20).into(),
            6 => -i128::from(self.roll(2..20)),
            7 | 8 => power.wrapping_add(near),
            9 => power.wrapping_neg(),
            10 => (ty.with_sign(true).greatest() >> self.pick(&[0, 0, ty.bits / 2])).wrapping_add(near),
            11 => self.pick(&[0xff, 0xffff, 0xffff_ffff, 3, 15]) << (8 * self.roll(..ty.bits.div_ceil(8))),
            12 | 13 => last.wrapping_add(near),
            14 => (!last).wrapping_add(near.abs()),
            _ => self.random().i128(..),
        });
        self.last_number
    }

    pub fn constant(&mut self, ty: &Type) -> String {
        const REALS: &[&str] = &[
            "0.0",
            "-0.0",
            "1",
            "-1",
            "2",
            "0.5",
            "-0.25",
            "3",
            "0.1",
            "10",
            "1e30",
            "0x1p31",
            "0x1p63",
            "0x1p-140",
            "16777217",
            "__builtin_inf()",
            "__builtin_nan(\"\")",
        ];
        match ty {
            Type::Integer(Integer { bits: 1, .. }) => format!("({ty}){}", self.roll(..2)),
            Type::Integer(integer) => integer.literal(self.number(*integer)),
            Type::Float(_) => format!("({ty}){}", self.pick(REALS)),
            Type::Pointer { anchor, .. } => format!("&{anchor}"),
            _ => self.braces(ty, &mut Generator::constant),
        }
    }

    /// An initializer for a vector, an array or a record. Now and then it leaves the end to be zero.
    pub fn braces(&mut self, ty: &Type, item: &mut dyn FnMut(&mut Generator, &Type) -> String) -> String {
        let mut parts = match ty {
            Type::Vector { lane: element, count: length } | Type::Array { element, length } => {
                vec![&**element; *length as usize]
            }
            Type::Record(record) if record.is_union => vec![&record.members[0].ty],
            Type::Record(record) => record.members.iter().map(|member| &member.ty).collect(),
            _ => vec![ty],
        };
        if !ty.has_pointer() && (self.one_in(4) || parts.len() > 8) {
            parts.truncate(self.roll(1..=parts.len().min(8) as u32) as usize);
        }
        let is_designated = !matches!(ty, Type::Vector { .. }) && self.one_in(4);
        let mut items = Vec::from_iter(parts.into_iter().enumerate().map(|(at, part)| match ty {
            Type::Array { .. } if is_designated => format!("[{at}] = {}", item(self, part)),
            _ if is_designated => format!(".m{at} = {}", item(self, part)),
            _ => item(self, part),
        }));
        if is_designated {
            self.random().shuffle(&mut items);
        }
        format!("{{{}}}", items.join(", "))
    }
}
