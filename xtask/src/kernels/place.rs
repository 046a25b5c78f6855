//! Places: a variable, and a random way from it through members, elements and pointers.
//!
//! No pointer may dangle. Each object has a *depth*, that of the block which ends its life, and a *reach*: the greatest
//! depth that the pointers in it may point to. A store through a pointer cannot know its target's reach, so it stores
//! only pointers to depth zero, which is that of the globals and of the kernel's outermost variables.

use super::function::Generator;
use super::types::Type;
use crate::dice::Dice;

/// What may point to a place.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Pointers {
    None,
    /// It is in a union or in a packed structure.
    ToBytes,
    Any,
}

#[derive(Clone)]
pub struct Place {
    pub text: String,
    pub ty: Type,
    pub depth: u32,
    pub reach: u32,
    pub pointers: Pointers,
    pub is_writable: bool,
    pub is_volatile: bool,
    pub is_in_union: bool,
    pub is_indirect: bool,
    /// No store can change which object it is.
    pub is_fixed: bool,
}

impl Place {
    pub fn variable(name: String, ty: Type, depth: u32) -> Place {
        Place {
            text: name,
            ty,
            depth,
            reach: depth,
            pointers: Pointers::Any,
            is_writable: true,
            is_volatile: false,
            is_in_union: false,
            is_indirect: false,
            is_fixed: true,
        }
    }

    pub fn read_only(self) -> Place {
        Place { is_writable: false, pointers: Pointers::None, ..self }
    }

    /// The greatest depth that a pointer stored here may point to.
    pub fn limit(&self) -> u32 {
        if self.is_indirect { 0 } else { self.reach }
    }
}

impl Generator {
    /// A place that is `wanted`, if a few tries find one.
    pub fn find(&mut self, wanted: impl Fn(&Place) -> bool) -> Option<Place> {
        for _ in 0..24 {
            // The newest variables are the likeliest.
            let count = self.variables.len() as u32;
            let at = self.roll(..count).max(self.roll(..count)) as usize;
            let mut place = self.variables[at].clone();
            place.is_writable &= !self.frozen.contains(&at) || place.is_volatile && !self.is_quiet;
            let mut found = None;
            loop {
                let inner = self.part_of(&place);
                if wanted(&place) && (found.is_none() || self.one_in(2)) {
                    found = Some(place);
                }
                let Some(inner) = inner else { break };
                place = inner;
            }
            if found.is_some() {
                return found;
            }
        }
        None
    }

    fn part_of(&mut self, whole: &Place) -> Option<Place> {
        let (text, mut part) = (&whole.text, whole.clone());
        (part.text, part.ty) = match &whole.ty {
            Type::Integer(_) | Type::Float(_) => return None,
            Type::Vector { lane: element, count: length } | Type::Array { element, length } => {
                let sweep = self.sweep.clone().filter(|&(_, count)| count <= *length && !self.one_in(8));
                let is_constant = *length > 0 && sweep.is_none() && !self.one_in(3);
                part.is_fixed &= is_constant;
                if matches!(whole.ty, Type::Vector { .. }) {
                    part.pointers = Pointers::None;
                }
                let index = match *length {
                    _ if let Some((counter, count)) = sweep => match self.roll(..6) {
                        0 => format!("{} - {counter}", length - 1),
                        1 | 2 => format!("{counter} + {}", self.roll(..=length - count)),
                        _ => counter,
                    },
                    _ if is_constant => self.roll(..*length).to_string(),
                    0 => format!("{} % LENGTH({text})", self.index()),
                    _ => format!("{} % {length}", self.index()),
                };
                (format!("{text}[{index}]"), (**element).clone())
            }
            Type::Record(record) => {
                let at = self.roll(..record.members.len() as u32) as usize;
                part.is_in_union |= record.is_union;
                if record.members[at].width.is_some() {
                    part.pointers = Pointers::None;
                } else if (record.is_union || record.is_packed) && part.pointers == Pointers::Any {
                    part.pointers = Pointers::ToBytes;
                }
                (format!("{text}.m{at}"), record.members[at].ty.clone())
            }
            Type::Pointer { to, .. } => {
                let target = Place::variable(format!("(*{text})"), (**to).clone(), whole.reach);
                return Some(Place {
                    is_writable: self.frozen.is_empty(),
                    is_indirect: true,
                    is_fixed: false,
                    ..target
                });
            }
        };
        Some(part)
    }

    /// An unsigned number from a plain variable.
    pub fn index(&mut self) -> String {
        let is_integer = |variable: &&Place| matches!(variable.ty, Type::Integer(_));
        let names = Vec::from_iter(self.variables.iter().rev().filter(is_integer).take(4).map(|it| it.text.clone()));
        format!("(u32){}", self.pick(&names))
    }

    /// The address of some bytes that all have known values, and how many there are.
    pub fn bytes(&mut self, is_written: bool) -> Option<(String, u32)> {
        let is_open = |place: &Place| place.pointers > Pointers::None && (place.is_writable || !is_written);
        let least = self.pick(&[1, 4, 8]);
        let place = self.find(|place| is_open(place) && place.ty.dense_size() >= Some(least))?;
        Some((format!("(u8 *)&{}", place.text), place.ty.dense_size()?))
    }

    /// An offset at which `size` of `total` bytes fit.
    pub fn offset(&mut self, size: u32, total: u32) -> String {
        let choices = total - size + 1;
        if self.one_in(4) { format!("{} % {choices}", self.index()) } else { self.roll(..choices).to_string() }
    }
}
