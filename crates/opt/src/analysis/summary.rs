//! What a call may do to its caller's memory.
//!
//! A summary tells the memory that a function reaches through its pointer parameters from all other
//! memory, and lists the kinds of access that it makes to each. A function's own slots do not count.

use brisk_base::IdVec;
use brisk_ir::{Access, AliasClass};
use brisk_symbols::SymbolId;

/// A set of [`Access`]es that may hold more than was put in: a mask of hashed fields for each class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AccessSet([u64; 7]);

impl AccessSet {
    pub const NONE: AccessSet = AccessSet([0; 7]);
    pub const ALL: AccessSet = AccessSet([!0; 7]);

    /// A variable of this class that is no record's field, such as `errno`.
    pub const fn outside_records(access: Access) -> AccessSet {
        let mut set = Self::NONE;
        set.0[access.class() as usize - 1] = 1 << 63;
        set
    }

    fn fields(access: Access) -> u64 {
        if access.field() == 0 { !0 } else { 1 << (access.field() % 61) }
    }

    pub fn insert(&mut self, access: Access) {
        match access.class() {
            AliasClass::Any => *self = Self::ALL,
            class => self.0[class as usize - 1] |= Self::fields(access),
        }
    }

    pub fn add(&mut self, other: &AccessSet) {
        self.0.iter_mut().zip(other.0).for_each(|(fields, more)| *fields |= more);
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::NONE
    }

    #[inline]
    pub fn may_alias(&self, access: Access) -> bool {
        match access.class() {
            AliasClass::Any => !self.is_empty(),
            class => self.0[class as usize - 1] & Self::fields(access) != 0,
        }
    }
}

/// The memory that a function reads, or that it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// A [`Summary::bit`] for each parameter into whose object `through_parameters` goes.
    pub parameters: u32,
    pub through_parameters: AccessSet,
    /// The accesses to globals, and through pointers that were loaded or are otherwise unknown.
    pub elsewhere: AccessSet,
    /// A [`Summaries::static_bit`] for each object that no pointer reaches. These are not `elsewhere`.
    pub statics: u64,
}

impl Footprint {
    pub const NONE: Footprint = Footprint::of_parameters(0);
    pub const ALL: Footprint = Footprint { elsewhere: AccessSet::ALL, statics: !0, ..Footprint::of_parameters(!0) };

    /// Any access to the objects that these parameters point into, and no other.
    pub const fn of_parameters(parameters: u32) -> Footprint {
        let through_parameters = if parameters == 0 { AccessSet::NONE } else { AccessSet::ALL };
        Footprint { parameters, through_parameters, elsewhere: AccessSet::NONE, statics: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.parameters == 0 && self.statics == 0 && self.elsewhere.is_empty()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    pub reads: Footprint,
    pub writes: Footprint,
    /// A [`Summary::bit`] for each parameter that may outlive the call, or be used in ways that the
    /// footprints do not show: stored, returned, or passed to a function that captures it.
    pub captures: u32,
    /// It always returns, and does nothing that can be observed but `writes`. So if it writes nothing,
    /// an unused call can go, and two equal calls can be one.
    pub removable: bool,
}

impl Summary {
    pub const UNKNOWN: Summary =
        Summary { reads: Footprint::ALL, writes: Footprint::ALL, captures: !0, removable: false };
    pub const NOTHING: Summary =
        Summary { reads: Footprint::NONE, writes: Footprint::NONE, captures: 0, removable: true };

    /// The bit for a parameter. The last stands for all that follow too.
    #[inline]
    pub const fn bit(parameter: usize) -> u32 {
        1 << if parameter < 31 { parameter } else { 31 }
    }
}

/// What has been inferred from the whole unit.
#[derive(Clone, Debug, Default)]
pub struct Summaries {
    /// For the functions whose definition is final.
    functions: IdVec<SymbolId, Option<Box<Summary>>>,
    static_bits: IdVec<SymbolId, u64>,
    static_count: u32,
}

impl Summaries {
    pub fn set(&mut self, function: SymbolId, summary: Summary) {
        if self.functions.len() <= function.index() {
            self.functions.resize(function.index() + 1, None);
        }
        self.functions[function] = Some(Box::new(summary));
    }

    #[inline]
    pub fn get(&self, function: SymbolId) -> Option<&Summary> {
        self.functions.get(function.index())?.as_deref()
    }

    /// Notes that an object's address never leaves the function that takes it.
    pub fn add_static(&mut self, object: SymbolId) {
        if self.static_bits.len() <= object.index() {
            self.static_bits.resize(object.index() + 1, 0);
        }
        self.static_bits[object] = 1u64.rotate_left(self.static_count);
        self.static_count += 1;
    }

    /// The bit, perhaps shared, that stands for such an object. It is zero for any other symbol.
    #[inline]
    pub fn static_bit(&self, object: SymbolId) -> u64 {
        self.static_bits.get(object.index()).copied().unwrap_or(0)
    }
}
