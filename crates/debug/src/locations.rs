//! The location lists of optimized variables. A mark's site says which value each variable has, and its
//! view says where that value is.

use std::ops::Range;

use brisk_base::IdVec;
use brisk_ir::debug::{Binding, Held, Home, Place, ScopeId, View};
use gimli::write::{AttributeValue, Expression, Location, LocationList, UnitEntryId};
use gimli::{Register, constants as dw};

use crate::{Builder, Code};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Whereabouts {
    Place(Place),
    Constant(i64),
}

/// A variable stays in one place for a run of steps. Step 0 is the prologue, and each mark is the next.
#[derive(Clone)]
pub(crate) struct Stay {
    steps: Range<usize>,
    whereabouts: Whereabouts,
}

/// Where several versions of a value are at hand in different places, nothing says which is current.
fn find(binding: &Binding, view: &View) -> Option<Whereabouts> {
    let place = |held: &Held| match held {
        Held::Value(value) => view.places.binary_search_by_key(value, |fact| fact.0).ok().map(|at| view.places[at].1),
        _ => None,
    };
    let mut places = binding.versions.iter().filter_map(place);
    match binding.versions[..] {
        [Held::Constant(bits)] => Some(Whereabouts::Constant(bits)),
        _ => places.next().filter(|&first| places.all(|other| other == first)).map(Whereabouts::Place),
    }
}

/// The stays of each variable, in order.
pub(crate) fn stays(code: &Code) -> Vec<Vec<Stay>> {
    let info = &code.info;
    if info.bindings.is_empty() {
        return Vec::new();
    }
    let mut bound = IdVec::<ScopeId, Vec<&[Binding]>>::filled(Vec::new(), info.scopes.len());
    for bindings in info.bindings.chunk_by(|one, next| one.variable == next.variable) {
        let variable = &info.variables[bindings[0].variable as usize];
        bound[variable.scope].extend((variable.home == Home::Bound).then_some(bindings));
    }
    let mut stays = vec![Vec::<Stay>::new(); info.variables.len()];
    let views = [info.entry_view()].into_iter().chain(code.marks.iter().map(|mark| info.view(mark.1)));
    let offset = |step: usize| step.checked_sub(1).map_or(0, |mark| code.marks.get(mark).map_or(u32::MAX, |it| it.0));
    let mut start = 0;
    for (step, view) in views.enumerate().filter(|&(step, _)| code.size.is_none() || offset(step) != offset(step + 1)) {
        let steps = std::mem::replace(&mut start, step + 1)..step + 1;
        let Some(view) = view else { continue };
        let mut site = view.site;
        for scope in std::iter::successors(info.site(site).map(|site| site.scope), |&scope| info.scopes[scope].outer) {
            for bindings in &bound[scope] {
                let binding = bindings.get(bindings.partition_point(|binding| binding.sites.end <= site.0));
                let Some(binding) = binding.filter(|binding| binding.sites.contains(&site.0)) else { continue };
                let Some(whereabouts) = find(binding, view) else { continue };
                let stays = &mut stays[binding.variable as usize];
                match stays.last_mut() {
                    Some(last) if last.steps.end == steps.start && last.whereabouts == whereabouts => {
                        last.steps.end = steps.end
                    }
                    _ => stays.push(Stay { steps: steps.clone(), whereabouts }),
                }
            }
            // The caller's variables are as they were at the call.
            site = info.scopes[scope].inlined.map_or(site, |(_, call)| call);
        }
    }
    stays
}

impl Builder<'_> {
    pub(crate) fn set_location_list(&mut self, entry: UnitEntryId, code: &Code, stays: &[Stay]) {
        if stays.is_empty() {
            return;
        }
        let start = self.addresses.symbol(code.symbol, 0);
        let mut list = Vec::from_iter(code.size.map(|_| Location::BaseAddress { address: start }));
        for Stay { steps, whereabouts } in stays {
            let mut data = Expression::new();
            match *whereabouts {
                Whereabouts::Place(Place::Register(number)) => data.op_reg(Register(number.into())),
                Whereabouts::Place(Place::Slot(slot)) => {
                    let (register, offset) = code.slots[slot.index()];
                    data.op_breg(Register(register.into()), offset.into());
                }
                Whereabouts::Constant(bits) => {
                    data.op_consts(bits);
                    data.op(dw::DW_OP_stack_value);
                }
            }
            let marks = [steps.start, steps.end].map(|step| step.checked_sub(1));
            list.push(match code.size {
                Some(size) => {
                    let offset = |mark: usize| code.marks.get(mark).map_or(size, |mark| mark.0);
                    let [begin, end] = marks.map(|mark| mark.map_or(0, offset).into());
                    if begin == end {
                        continue;
                    }
                    Location::OffsetPair { begin, end, data }
                }
                None => {
                    let [begin, end] = marks.map(|mark| mark.map_or(start, |mark| self.addresses.mark(code, mark)));
                    Location::StartEnd { begin, end, data }
                }
            });
        }
        let list = self.dwarf.unit.locations.add(LocationList(list));
        self.set(entry, dw::DW_AT_location, AttributeValue::LocationListRef(list));
    }
}
