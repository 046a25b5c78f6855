//! What users have stored must open whole, and what is damaged or hostile must be an error.

use brisk_meta::{
    Error, Field, Layout, Module, Record, Symbol, SymbolKind, Type, TypeId, VERSION, merge, read, to_header,
};
use serde_json::{Value, json};

/// An object of each version, as that version wrote it. They are never made again.
const STORED: [&[u8]; VERSION as usize] = [include_bytes!("stored/version-1.o")];

/// A note, framed as `docs/metadata.md` says.
fn note(version: u32, text: &str) -> Vec<u8> {
    let content = [&version.to_le_bytes(), text.as_bytes()].concat();
    let sizes = [6, content.len() as u32 + 4].map(u32::to_le_bytes).concat();
    let mut note = [&sizes[..], b"metabrisk\0\0\0", &crc32fast::hash(&content).to_le_bytes(), &content].concat();
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

fn with_types(types: Value) -> Result<Vec<Module>, Error> {
    read(&note(1, &json!({"name": "m", "language": "c", "target": "", "symbols": [], "types": types}).to_string()))
}

#[test]
fn stored_files_open_whole() {
    for bytes in STORED {
        let starts = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(b"metabrisk\0"));
        let text =
            |at: usize| serde_json::Deserializer::from_slice(&bytes[at + 20..]).into_iter().next().unwrap().unwrap();
        let (written, modules): (Vec<Value>, _) = (starts.map(text).collect(), read(bytes).unwrap());
        assert_eq!(written.len(), 2);
        assert_eq!(json!(modules), json!(written));
        assert_eq!(modules[1].symbol("twice").unwrap().kind, SymbolKind::Custom("x.macro".into()));
        let header = to_header(&modules).unwrap();
        assert!(header.contains("int renamed(int value) __asm__(\"other.name\");"), "{header}");
        assert!(header.contains("    void *code;\n    void *environment;\n"), "{header}");
    }
}

#[test]
fn newer_data_is_told_from_added_keys() {
    assert!(matches!(read(&note(VERSION + 1, "anything")), Err(Error::Newer(version)) if version == VERSION + 1));
    assert_eq!(with_types(json!([{"kind": "bool", "later": [1]}])).unwrap()[0].types, [Type::Bool]);
}

#[test]
fn no_damage_goes_unnoticed() {
    let whole = read(STORED[0]).unwrap()[1].encode().unwrap();
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 0x40;
        let is_padding = at >= 20 + u32::from_le_bytes(whole[4..8].try_into().unwrap()) as usize;
        assert_eq!(read(&changed).is_ok(), is_padding, "at {at}");
        assert!(read(&whole[..at]).is_err(), "at {at}");
    }
}

#[test]
fn malformed_graphs_are_errors() {
    let record = |ty: u32, offset: u64| json!({"kind": "record", "layout": {"size": 1, "align": 1}, "fields": [{"type": ty, "offset": offset}]});
    for (types, why) in [
        (json!([{"kind": "pointer", "to": 0}]), "missing or comes later"),
        (json!([record(9, 0)]), "missing or comes later"),
        (json!([record(1, 0), {"kind": "array", "element": 0, "length": 1}]), "contains itself"),
        (json!([{"kind": "bool"}, record(0, u64::MAX)]), "lies outside"),
        (json!([{"kind": "void"}, record(0, 0)]), "has no size"),
        (json!([{"kind": "bool"}, {"kind": "array", "element": 0, "length": u64::MAX}]), "too large"),
        (json!([{"kind": "bool"}, {"kind": "alias", "of": 0, "align": 0}]), "alignment is invalid"),
        (json!([{"kind": "int", "bits": 0, "signed": true}]), "that many bits"),
        (json!([{"kind": "quaternion"}]), "unknown variant"),
    ] {
        let message = with_types(types).unwrap_err().to_string();
        assert!(message.contains(why), "{message}");
    }
    let nested = format!("{{\"types\": [{{\"deep\": {}", "[".repeat(1_000_000));
    assert!(matches!(read(&note(1, &nested)), Err(Error::Malformed(_))));
}

/// A module that exports a type, which is `depth` wrappings of `innermost`.
fn tower(innermost: Type, depth: usize, wrap: fn(TypeId) -> Type) -> Module {
    let mut module = Module::default();
    let mut ty = module.add_type(innermost);
    for _ in 0..depth {
        ty = module.add_type(wrap(ty));
    }
    module.symbols.push(Symbol::new("top", SymbolKind::Type, Some(ty)));
    module
}

#[test]
fn deep_and_shared_types_print_in_linear_space() {
    let doubled = |ty| Type::Function { result: ty, parameters: vec![ty, ty], variadic: false, unprototyped: false };
    let mut callbacks = tower(Type::Bool, 0, doubled);
    let mut ty = TypeId(0);
    for _ in 0..200 {
        let to = callbacks.add_type(doubled(ty));
        ty = callbacks.add_type(Type::Pointer { to });
    }
    callbacks.symbols[0].ty = Some(ty);
    let members = |ty| {
        let fields = vec![Field { name: None, ..Field::new("", ty, 0) }; 2];
        Type::Record(Record { is_union: true, layout: Some(Layout { size: 1, align: 1 }), fields, ..Record::default() })
    };
    for module in [callbacks, tower(Type::Bool, 20_000, |to| Type::Pointer { to }), tower(Type::Bool, 200, members)] {
        let size = to_header(&read(&module.encode().unwrap()).unwrap()).unwrap().len();
        assert!((5_000..20_000_000).contains(&size), "{size}");
    }
}

#[test]
fn records_that_differ_far_away_stay_apart() {
    let holder = |ty| {
        let (layout, fields) = (Some(Layout { size: 1, align: 1 }), vec![Field::new("inner", ty, 0)]);
        Type::Record(Record { name: Some(format!("level{}", ty.0)), layout, fields, ..Record::default() })
    };
    let count =
        |other, depth| merge(&[tower(Type::Bool, depth, holder), tower(other, depth, holder)]).unwrap().types.len();
    let byte = || Type::Int { bits: 8, signed: true, name: None };
    assert_eq!([count(Type::Bool, 300), count(byte(), 30), count(byte(), 300)], [301, 62, 602]);
}
