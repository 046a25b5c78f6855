//! Joining the modules of a library into one, in which each type appears once.
//!
//! Two records are one if nothing that can be reached from them tells them apart. So all records of one name
//! start as one class, and each round splits the classes whose members differ, until none does. A record
//! that a module only declares stands for the first definition of its name.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use crate::{Error, Module, Record, Symbol, Type, TypeId};

/// A round finds differences one record further away. Past this many, no records are joined at all.
const MOST_ROUNDS: usize = 100;

/// Numbers keys in the order in which they first come.
fn number<K: Hash + Eq>(numbers: &mut HashMap<K, u32>, key: K) -> u32 {
    let next = numbers.len() as u32;
    *numbers.entry(key).or_insert(next)
}

/// The result has the first module's name and language. Of two symbols with one name, the first that is
/// not weak stays.
pub fn merge(modules: &[Module]) -> Result<Module, Error> {
    let mut all = concatenate(modules)?;
    let records: Vec<(TypeId, &Record)> = all
        .type_ids()
        .filter_map(|id| if let Type::Record(record) = &all[id] { Some((id, record)) } else { None })
        .collect();
    let mut definitions = HashMap::new();
    for &(id, record) in records.iter().filter(|(_, record)| record.layout.is_some() && record.name.is_some()) {
        definitions.entry((&record.name, record.is_union)).or_insert((id, record));
    }

    let (names, mut first_classes) = (given_names(&all), HashMap::new());
    let mut classes = vec![TypeId(0); all.types.len()];
    for &(id, record) in &records {
        let given = names.get(&id).filter(|_| record.name.is_none());
        classes[id.index()].0 = number(&mut first_classes, (&record.name, given));
    }
    let (mut count, mut types) = (first_classes.len(), Vec::new());
    for round in 1.. {
        let others = classify_others(&all, &mut classes, count);
        let (mut split, mut next) = (HashMap::new(), classes.clone());
        types.clear();
        for &(id, record) in &records {
            let (defined, record) = match definitions.get(&(&record.name, record.is_union)) {
                Some(&definition) if record.layout.is_none() => definition,
                _ => (id, record),
            };
            let shape = renumbered(Type::Record(Record { header: None, ..record.clone() }), &classes);
            let apart = (round >= MOST_ROUNDS).then_some(defined);
            next[id.index()].0 = number(&mut split, (classes[id.index()], apart, record.header.is_some(), shape));
            if next[id.index()].index() == types.len() {
                types.push(renumbered(Type::Record(record.clone()), &classes));
            }
        }
        if split.len() == count {
            types.extend(others);
            break;
        }
        (classes, count) = (next, split.len());
    }
    all.types = types;
    all.symbols.iter_mut().for_each(|symbol| symbol.ty = symbol.ty.map(|ty| classes[ty.index()]));
    Ok(all)
}

/// For each type that an alias names directly, the first such name.
pub(crate) fn given_names(module: &Module) -> HashMap<TypeId, &str> {
    let given = module.types.iter().rev().filter_map(|ty| match ty {
        Type::Alias { name: Some(name), of, .. } => Some((*of, name.as_str())),
        _ => None,
    });
    given.collect()
}

fn renumbered(mut ty: Type, classes: &[TypeId]) -> Type {
    ty.for_each_reference_mut(|id| *id = classes[id.index()]);
    ty
}

/// Given the `count` classes of records, puts the other types in classes after those, and gives one of each.
fn classify_others(all: &Module, classes: &mut [TypeId], count: usize) -> Vec<Type> {
    let (mut numbers, mut types) = (HashMap::new(), Vec::new());
    for id in all.type_ids().filter(|&id| !matches!(all[id], Type::Record(_))) {
        let ty = renumbered(all[id].clone(), classes);
        let mut key = ty.clone();
        if let Type::Enum { header: Some(header), .. } = &mut key {
            header.clear();
        }
        let class = number(&mut numbers, key);
        if class as usize == types.len() {
            types.push(ty);
        }
        classes[id.index()] = TypeId(count as u32 + class);
    }
    types
}

fn concatenate(modules: &[Module]) -> Result<Module, Error> {
    let Some(first) = modules.first() else { return Ok(Module::default()) };
    let (name, language, target) = (first.name.clone(), first.language.clone(), first.target.clone());
    let mut all = Module { name, language, target, ..Module::default() };
    let mut places = HashMap::new();
    for module in modules {
        module.check()?;
        if module.target != all.target {
            return Err(Error::Targets(all.target, module.target.clone()));
        }
        let moved: Vec<_> = module.type_ids().map(|id| TypeId(id.0 + all.types.len() as u32)).collect();
        all.types.extend(module.types.iter().map(|ty| renumbered(ty.clone(), &moved)));
        for symbol in &module.symbols {
            let copy = Symbol { ty: symbol.ty.map(|ty| moved[ty.index()]), ..symbol.clone() };
            match places.entry((&symbol.name, &symbol.link_name, &symbol.kind)) {
                Entry::Vacant(place) => {
                    place.insert(all.symbols.len());
                    all.symbols.push(copy);
                }
                Entry::Occupied(place) if all.symbols[*place.get()].has(Symbol::WEAK) && !copy.has(Symbol::WEAK) => {
                    all.symbols[*place.get()] = copy;
                }
                Entry::Occupied(_) => {}
            }
        }
        for (key, value) in &module.properties {
            all.properties.entry(key.clone()).or_insert_with(|| value.clone());
        }
    }
    Ok(all)
}
