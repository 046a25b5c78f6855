//! What a header calls each type, and which types it must define.
//!
//! A type without a name is spelled out at each use, and an anonymous member is defined in place. Either
//! can double the text at every level, so past a limit they are given names instead.

use std::collections::{BTreeSet, HashSet};

use super::names::{Namespace, is_header_name};
use crate::merge::given_names;
use crate::{Field, Module, Record, Shapes, Step, Symbol, Type, TypeId};

/// The most types that one declarator spells out.
const HEAVIEST_DECLARATOR: usize = 100;
const DEEPEST_MEMBER: usize = 60;

#[derive(Clone, Default)]
pub struct Entry {
    /// As in `size_t` or `struct point`.
    pub name: Option<String>,
    /// The header has to define that name.
    pub is_defined: bool,
    /// An enumeration's constants, as they are spelled.
    pub constants: Vec<String>,
    weight: usize,
    depth: usize,
}

pub struct Plan<'a> {
    module: &'a Module,
    shapes: &'a Shapes,
    pub entries: Vec<Entry>,
    pub includes: BTreeSet<&'a str>,
    /// The anonymous members that are defined in place, by their record and their own type.
    in_place: HashSet<(TypeId, TypeId)>,
    pub ordinary: Namespace,
    tags: Namespace,
}

/// The header that defines a type, if the header that is being made can leave that to it.
fn system_header(ty: &Type) -> Option<&str> {
    let (Type::Record(Record { header, .. }) | Type::Enum { header, .. }) = ty else { return None };
    header.as_deref().filter(|name| is_header_name(name))
}

fn tag(ty: &Type) -> Option<&str> {
    let (Type::Record(Record { name, .. }) | Type::Enum { name, .. }) = ty else { return None };
    name.as_deref()
}

/// The compiler's own records have no tag that a program can write.
fn built_in_name(ty: &Type) -> Option<&'static str> {
    match tag(ty)? {
        "__va_list_tag" => Some("__typeof__(**(__builtin_va_list *)0)"),
        "__va_list" => Some("__builtin_va_list"),
        _ => None,
    }
}

impl<'a> Plan<'a> {
    pub fn new(module: &'a Module, shapes: &'a Shapes, symbols: &[&Symbol], ordinary: Namespace) -> Self {
        let entries = vec![Entry::default(); module.types.len()];
        let (includes, in_place, tags) = Default::default();
        let mut plan = Plan { module, shapes, entries, includes, in_place, ordinary, tags };
        plan.choose_members_in_place();
        let needed = plan.reach(symbols.iter().filter_map(|symbol| symbol.ty).collect());
        plan.name_types(&needed);
        plan
    }

    /// The record that an anonymous member is, if it is defined in place.
    pub fn in_place(&self, record: TypeId, field: &Field) -> Option<TypeId> {
        let inner = self.shapes.core(field.ty);
        (field.name.is_none() && self.in_place.contains(&(record, inner))).then_some(inner)
    }

    fn choose_members_in_place(&mut self) {
        let mut room = 100_000 + DEEPEST_MEMBER * self.module.types.len();
        for &step in &self.shapes.steps {
            let Step::Complete(id) = step else { continue };
            let Type::Record(record) = &self.module[id] else { continue };
            let (mut weight, mut depth) = (record.fields.len() + 1, 0);
            for field in record.fields.iter().filter(|field| field.name.is_none()) {
                let core = self.shapes.core(field.ty);
                let inner = &self.entries[core.index()];
                let is_record = matches!(self.module[core], Type::Record(_));
                let is_plain = is_record && self.shapes.layout(core) == self.shapes.layout(field.ty);
                if is_plain && inner.depth < DEEPEST_MEMBER && inner.weight <= room {
                    (room, weight, depth) = (room - inner.weight, weight + inner.weight, depth.max(inner.depth + 1));
                    self.in_place.insert((id, core));
                } else {
                    self.in_place.remove(&(id, core));
                }
            }
            (self.entries[id.index()].weight, self.entries[id.index()].depth) = (weight, depth);
        }
    }

    /// Which types the header mentions.
    fn reach(&mut self, roots: Vec<TypeId>) -> Vec<bool> {
        let (module, given) = (self.module, given_names(self.module));
        let (mut needed, mut opened) = (vec![false; module.types.len()], vec![false; module.types.len()]);
        let mut stack: Vec<_> = roots.into_iter().map(|id| (id, false)).collect();
        while let Some((id, is_in_place)) = stack.pop() {
            let ty = &module[id];
            if !is_in_place {
                needed[id.index()] = true;
                let name = tag(ty).or(given.get(&id).copied());
                if let Some(header) = system_header(ty).filter(|_| name.is_some()) {
                    self.includes.insert(header);
                    continue;
                } else if built_in_name(ty).is_some() {
                    continue;
                }
                self.entries[id.index()].is_defined = true;
            }
            match ty {
                _ if std::mem::replace(&mut opened[id.index()], true) => {}
                Type::Record(record) => stack.extend(
                    record
                        .fields
                        .iter()
                        .map(|field| self.in_place(id, field).map_or((field.ty, false), |inner| (inner, true))),
                ),
                Type::Custom { representation, .. } => stack.push((*representation, false)),
                _ => stack.extend(ty.references().into_iter().map(|other| (other, false))),
            }
        }
        needed
    }

    fn name_types(&mut self, needed: &[bool]) {
        let (module, given) = (self.module, given_names(self.module));
        // Made-up names start with the module's, so that the headers of two libraries can meet.
        let prefix = module.name.split('.').next().unwrap_or_default();
        let [anonymous, attributed, vector, part] =
            ["anonymous", "attributed", "vector", "part"].map(|it| format!("{prefix}_{it}"));
        let ids: Vec<_> = module.type_ids().filter(|id| needed[id.index()]).collect();
        // The system's tags cannot give way, and made-up ones give way to all others.
        let mut tagged = ids.clone();
        tagged.retain(|&id| matches!(module[id], Type::Record(_) | Type::Enum { .. }));
        tagged.sort_by_key(|&id| (self.entries[id.index()].is_defined, tag(&module[id]).is_none()));
        for id in tagged {
            let (ty, entry, given) = (&module[id], &mut self.entries[id.index()], given.get(&id).copied());
            let keyword = match ty {
                Type::Record(record) => {
                    if record.is_union {
                        "union"
                    } else {
                        "struct"
                    }
                }
                _ => "enum",
            };
            entry.name = Some(match (built_in_name(ty), tag(ty), entry.is_defined) {
                (Some(name), ..) => name.into(),
                (_, None, false) => claim_fixed(&mut self.ordinary, given.unwrap_or_default()),
                (_, Some(tag), false) => format!("{keyword} {}", claim_fixed(&mut self.tags, tag)),
                (_, tag, true) => format!("{keyword} {}", self.tags.claim(tag.or(given).unwrap_or(&anonymous))),
            });
            entry.weight = 1;
        }
        for id in ids {
            let weight = module[id].references().iter().map(|other| self.entries[other.index()].weight).sum::<usize>();
            let wanted = match &module[id] {
                Type::Record(_) => continue,
                Type::Enum { constants, .. } => {
                    let spelled = constants.iter().map(|constant| self.ordinary.claim(&constant.name));
                    self.entries[id.index()].constants = spelled.collect();
                    continue;
                }
                // This is the system's typedef of a type without a tag, so it cannot be repeated.
                Type::Alias { name: Some(name), of, .. }
                    if self.entries[of.index()].name.as_ref() == Some(name) && !self.entries[of.index()].is_defined =>
                {
                    None
                }
                Type::Alias { name: Some(name), .. } => Some(name.as_str()),
                Type::Alias { align: Some(_), .. } | Type::Alias { may_alias: true, .. } => Some(&*attributed),
                Type::Vector { .. } => Some(&*vector),
                _ => (weight >= HEAVIEST_DECLARATOR).then_some(&*part),
            };
            let entry = &mut self.entries[id.index()];
            entry.name = wanted.map(|name| self.ordinary.claim(name));
            (entry.is_defined, entry.weight) = (wanted.is_some(), if wanted.is_some() { 1 } else { weight + 1 });
        }
    }
}

/// Takes a name that another header defines. Two modules may have seen it differently, and it is one here.
fn claim_fixed(space: &mut Namespace, name: &str) -> String {
    if space.has(name) { name.into() } else { space.claim(name) }
}
