//! The rules of the graph. Checking them also yields what any user of a graph needs, without recursion:
//! the layout of each type, and an order in which the types can be made.

use crate::{Error, Field, Layout, Module, Qualifier, Record, SymbolKind, Type, TypeId};

const LARGEST_SIZE: u64 = i64::MAX as u64;
const LARGEST_ALIGNMENT: u64 = 1 << 28;

/// One step in making a module's types. All that it needs has come before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Makes the type. A record gets no fields yet.
    Declare(TypeId),
    /// Gives a record its fields.
    Complete(TypeId),
}

/// What follows from a sound graph.
#[derive(Clone, Debug)]
pub struct Shapes {
    pub steps: Vec<Step>,
    layouts: Vec<Option<Layout>>,
    cores: Vec<TypeId>,
}

impl Shapes {
    /// None for `void`, functions, records that are only declared and arrays of unknown length.
    pub fn layout(&self, id: TypeId) -> Option<Layout> {
        self.layouts[id.index()]
    }

    /// The type under any qualifiers, aliases and custom types.
    pub fn core(&self, id: TypeId) -> TypeId {
        self.cores[id.index()]
    }

    /// A field's layout is its type's, except that an array of unknown length takes no room.
    pub fn field_layout(&self, module: &Module, field: &Field) -> Option<Layout> {
        match module[self.core(field.ty)] {
            Type::Array { element, length: None } => Some(Layout { size: 0, ..self.layout(element)? }),
            _ => self.layout(field.ty),
        }
    }
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn check_alignment(align: Option<u64>) -> Result<(), &'static str> {
    require(align.is_none_or(|align| align.is_power_of_two() && align <= LARGEST_ALIGNMENT), "an alignment is invalid")
}

fn malformed_type(id: TypeId, why: &str) -> Error {
    Error::Malformed(format!("type {}: {why}", id.0))
}

impl Module {
    /// Every module that is read or written passes this.
    pub fn check(&self) -> Result<Shapes, Error> {
        let mut cores = Vec::with_capacity(self.types.len());
        for id in self.type_ids() {
            let limit = if matches!(self[id], Type::Record(_)) { self.types.len() } else { id.index() };
            if self[id].references().iter().any(|other| other.index() >= limit) {
                return Err(malformed_type(id, "it refers to a type that is missing or comes later"));
            }
            cores.push(self[id].wrapped().map_or(id, |inner| cores[inner.index()]));
        }
        let mut shapes = Shapes { steps: Vec::new(), layouts: vec![None; self.types.len()], cores };
        for step in self.order()? {
            match step {
                Step::Declare(_) => shapes.steps.push(step),
                Step::Complete(id) => {
                    shapes.layouts[id.index()] = self.lay_out(id, &shapes).map_err(|why| malformed_type(id, why))?;
                    if matches!(self[id], Type::Record(Record { layout: Some(_), .. })) {
                        shapes.steps.push(step);
                    }
                }
            }
        }
        for symbol in &self.symbols {
            let core = symbol.ty.and_then(|ty| shapes.cores.get(ty.index())).map(|&core| &self[core]);
            let fits = match symbol.kind {
                SymbolKind::Function => matches!(core, Some(Type::Function { .. })),
                SymbolKind::Object => !matches!(core, None | Some(Type::Function { .. })),
                SymbolKind::Type => core.is_some(),
                SymbolKind::Custom(ref kind) => kind.contains('.') && core.is_some() == symbol.ty.is_some(),
            };
            if !fits {
                return Err(Error::Malformed(format!("symbol {:?} has the wrong kind or type", symbol.name)));
            }
        }
        Ok(shapes)
    }

    /// What must come before a step. Here every type has a `Complete`, at which its layout is known.
    fn needs(&self, step: Step) -> Vec<Step> {
        let (Step::Declare(id) | Step::Complete(id)) = step;
        let all = |make: fn(TypeId) -> Step| self[id].references().into_iter().map(make);
        match (step, &self[id]) {
            (Step::Declare(_), Type::Record(_)) => Vec::new(),
            (Step::Declare(_), Type::Array { .. } | Type::Complex { .. } | Type::Vector { .. } | Type::Enum { .. }) => {
                all(Step::Complete).collect()
            }
            (Step::Declare(_), _) => all(Step::Declare).collect(),
            (Step::Complete(_), Type::Record(_)) => all(Step::Complete).chain([Step::Declare(id)]).collect(),
            (Step::Complete(_), ty) => {
                ty.wrapped().map(Step::Complete).into_iter().chain([Step::Declare(id)]).collect()
            }
        }
    }

    fn order(&self) -> Result<Vec<Step>, Error> {
        #[derive(Clone, Copy, PartialEq)]
        enum State {
            New,
            Open,
            Done,
        }
        let mut states = vec![[State::New; 2]; self.types.len()];
        let mut order = Vec::new();
        let mut stack: Vec<_> = self.type_ids().rev().map(|id| (Step::Complete(id), false)).collect();
        while let Some((step, is_ready)) = stack.pop() {
            let (Step::Declare(id) | Step::Complete(id)) = step;
            let state = &mut states[id.index()][usize::from(step == Step::Complete(id))];
            match *state {
                _ if is_ready => {
                    *state = State::Done;
                    order.push(step);
                }
                State::Done => {}
                State::Open => return Err(malformed_type(id, "it contains itself")),
                State::New => {
                    *state = State::Open;
                    stack.push((step, true));
                    stack.extend(self.needs(step).into_iter().rev().map(|needed| (needed, false)));
                }
            }
        }
        Ok(order)
    }

    fn lay_out(&self, id: TypeId, shapes: &Shapes) -> Result<Option<Layout>, &'static str> {
        let scalar = |bits: u16| {
            let size = u64::from(bits).div_ceil(8).next_power_of_two();
            Some(Layout { size, align: size })
        };
        let core = |id| &self[shapes.core(id)];
        let number = |id| match core(id) {
            Type::Int { .. } | Type::Float { .. } | Type::Enum { .. } => shapes.layout(id).ok_or("a part has no size"),
            _ => Err("its parts are not numbers"),
        };
        Ok(match self[id] {
            Type::Void | Type::Function { .. } => {
                let count = self[id].references().len();
                require(count <= usize::from(u16::MAX) + 1, "it has too many parameters")?;
                None
            }
            Type::Bool => scalar(8),
            Type::Pointer { .. } => scalar(64),
            Type::Int { bits: bits @ 1..=128, .. } | Type::Float { bits: bits @ (16 | 32 | 64 | 80 | 128), .. } => {
                scalar(bits)
            }
            Type::Int { .. } | Type::Float { .. } => return Err("no number has that many bits"),
            Type::Complex { part } => Some(number(part).map(|part| Layout { size: part.size * 2, ..part })?),
            Type::Vector { lane, count } => {
                require(count.is_power_of_two(), "the number of lanes is not a power of two")?;
                let size = number(lane)?.size * u64::from(count);
                Some(Layout { size, align: size.min(LARGEST_ALIGNMENT) })
            }
            Type::Enum { underlying, .. } => {
                require(matches!(core(underlying), Type::Int { .. } | Type::Bool), "it is not stored as an integer")?;
                shapes.layout(underlying)
            }
            Type::Array { element, length } => {
                let is_variable = matches!(core(element), Type::Array { .. });
                require(is_variable || shapes.layout(element).is_some(), "its elements have no size")?;
                let Some((element, length)) = shapes.layout(element).zip(length) else { return Ok(None) };
                let size = element.size.checked_mul(length).filter(|&size| size.max(length) <= LARGEST_SIZE);
                Some(Layout { size: size.ok_or("it is too large")?, ..element })
            }
            Type::Qualified { of, ref qualifiers } => shapes.layout(of).map(|Layout { size, align }| {
                let is_word = qualifiers.contains(&Qualifier::Atomic) && size.is_power_of_two() && size <= 16;
                Layout { size, align: if is_word { align.max(size) } else { align } }
            }),
            Type::Alias { of, align, .. } => {
                check_alignment(align)?;
                shapes.layout(of).map(|layout| Layout { align: align.unwrap_or(layout.align), ..layout })
            }
            Type::Custom { representation, .. } => shapes.layout(representation),
            Type::Record(ref record) => {
                self.check_record(record, shapes)?;
                record.layout
            }
        })
    }

    fn check_record(&self, record: &Record, shapes: &Shapes) -> Result<(), &'static str> {
        let Some(Layout { size, align }) = record.layout else {
            return require(record.fields.is_empty(), "it has fields but no layout");
        };
        check_alignment(Some(align))?;
        require(size <= LARGEST_SIZE && size.is_multiple_of(align), "its size is invalid")?;
        for field in &record.fields {
            check_alignment(field.align)?;
            let mut length = shapes.field_layout(self, field).ok_or("a field has no size")?.size;
            if let Some(bits) = field.bits {
                let is_integer =
                    matches!(self[shapes.core(field.ty)], Type::Int { .. } | Type::Bool | Type::Enum { .. });
                require(is_integer && bits.start < 8 && u64::from(bits.width) <= length * 8, "a bit-field is invalid")?;
                length = (u64::from(bits.start) + u64::from(bits.width)).div_ceil(8);
            }
            require(field.offset.checked_add(length).is_some_and(|end| end <= size), "a field lies outside it")?;
        }
        Ok(())
    }
}
