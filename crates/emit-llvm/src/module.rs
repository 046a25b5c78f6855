//! The module: types and constants, globals, the functions' heads and attributes.

use std::collections::{BTreeMap, BTreeSet};

use brisk_base::HashMap;
use brisk_base::int::IntType;
use brisk_emit::data::{Element, Image};
use brisk_emit::{Effects, Entity, Kind, Module, Role, Scalar, tool};
use brisk_ir::{Function, Op, Type};
use brisk_symbols::{Details, Linkage, Reference, SymbolFlags, SymbolId, TlsModel, Visibility};
use brisk_target::{Arch, Features, OptLevel, Position, StackProtector};

use crate::calls::{parameter, result_type};
use crate::function::{self, block_name};
use crate::metadata::Metadata;

/// What the functions share.
pub struct Shared<'a> {
    pub module: &'a Module<'a>,
    pub metadata: Metadata,
    /// The declarations of the intrinsics that are used.
    pub intrinsics: BTreeSet<String>,
    attribute_groups: BTreeMap<String, usize>,
    /// The constant for the address of each label.
    labels: HashMap<SymbolId, String>,
}

pub fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => text.push_str(&format!("\\{byte:02X}")),
        }
    }
    text + "\""
}

/// A name as it follows `@` or `%`.
pub fn identifier(name: &[u8]) -> String {
    let is_plain = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(byte));
    if is_plain && name.first().is_some_and(|first| !first.is_ascii_digit()) {
        name.escape_ascii().to_string()
    } else {
        quoted(name)
    }
}

pub fn type_name(scalar: Scalar) -> String {
    let name = match scalar.ty {
        _ if scalar.kind == Kind::Pointer => "ptr",
        Type::F16 => "half",
        Type::F32 => "float",
        Type::F64 => "double",
        Type::F80 => "x86_fp80",
        Type::F128 => "fp128",
        ty if ty.is_vector() => return format!("<{} x {}>", ty.lanes(), type_name(scalar.lane())),
        ty => ty.name(),
    };
    name.to_owned()
}

/// A constant of the IR, without its type.
pub fn constant(scalar: Scalar, bits: i128) -> String {
    let (low, high) = (bits as u64, (bits >> 64) as u64);
    match scalar.ty {
        _ if scalar.kind == Kind::Pointer && bits == 0 => "null".to_owned(),
        _ if scalar.kind == Kind::Pointer => format!("inttoptr (i64 {bits} to ptr)"),
        Type::F16 => format!("0xH{:04X}", low as u16),
        // It is written as the double of the same value. Converting a NaN would set its quiet bit.
        Type::F32 if f32::from_bits(low as u32).is_nan() => {
            format!("0x{:016X}", (low >> 31 & 1) << 63 | 0x7ff << 52 | (low & 0x7f_ffff) << 29)
        }
        Type::F32 => format!("0x{:016X}", f64::from(f32::from_bits(low as u32)).to_bits()),
        Type::F64 => format!("0x{low:016X}"),
        Type::F80 => format!("0xK{:04X}{low:016X}", high as u16),
        Type::F128 => format!("0xL{low:016X}{high:016X}"),
        ty if ty.is_vector() && bits == 0 => "zeroinitializer".to_owned(),
        ty if ty.is_vector() => {
            let lane = |index: u32| constant(scalar.lane(), bits.checked_shr(index * ty.lane().bits()).unwrap_or(0));
            vector(scalar.lane(), (0..ty.lanes()).map(lane))
        }
        ty => IntType::signed(ty.bits()).wrap(bits).to_string(),
    }
}

pub fn vector(lane: Scalar, values: impl Iterator<Item = String>) -> String {
    let ty = type_name(lane);
    format!("<{}>", values.map(|value| format!("{ty} {value}")).collect::<Vec<_>>().join(", "))
}

fn global_name(module: &Module<'_>, entity: &Entity) -> String {
    // A first byte of one keeps LLVM from adding the target's prefix, and from taking the name for an intrinsic's.
    match module.lacks_prefix(entity) || entity.name.starts_with(b"llvm.") {
        true => format!("@{}", quoted(&[b"\x01", &module.assembler_name(entity)[..]].concat())),
        false => format!("@{}", identifier(&entity.name)),
    }
}

fn target_features(arch: Arch, features: Features) -> String {
    let own = |name: String| match &name[..] {
        "rdma" => "+rdm".to_owned(),
        "fp16" => "+fullfp16".to_owned(),
        _ => format!("+{name}"),
    };
    let baseline = match (arch, features.contains(Features::NO_SSE)) {
        (Arch::X86_64, false) => "+sse2",
        (Arch::X86_64, true) => "-sse,-sse2,-mmx",
        (Arch::Aarch64, false) => "+neon",
        (Arch::Aarch64, true) => "-neon,-fp-armv8",
    };
    [baseline.to_owned()].into_iter().chain(tool::feature_names(features).map(own)).collect::<Vec<_>>().join(",")
}

impl Shared<'_> {
    /// A constant of type `ptr`.
    pub fn address(&self, id: SymbolId) -> String {
        self.labels.get(&id).cloned().unwrap_or_else(|| global_name(self.module, &self.module[id]))
    }

    /// The words between `define` or `=` and the type.
    fn linkage(&self, entity: &Entity) -> String {
        let (symbol, code, is_defined) = (&entity.symbol, self.module.code, entity.role == Role::Defined);
        let is_weak = symbol.linkage == Linkage::Weak;
        let linkage = match is_defined {
            true if entity.is_local() && symbol.name.is_none() && !entity.is_pinned => "private ",
            true if entity.is_local() => "internal ",
            true if entity.is_common() && !symbol.has(SymbolFlags::READ_ONLY) => "common ",
            true if is_weak => "weak ",
            false if is_weak => "extern_weak ",
            false if !entity.is_function() => "external ",
            _ => "",
        };
        let is_near = match entity.role {
            _ if matches!(symbol.details().alias, Some(brisk_symbols::Alias::Indirect(_))) => false,
            _ if entity.is_local() => !is_defined,
            Role::Imported => {
                code.position == Position::Fixed && !is_weak && !symbol.has(SymbolFlags::THREAD_LOCAL) && code.plt
            }
            _ => {
                code.position != Position::SharedLibrary && !is_weak
                    || entity.is_function() && !code.semantic_interposition && !is_weak
            }
        };
        let visibility = match symbol.visibility {
            _ if entity.is_local() => "",
            Visibility::Default => "",
            Visibility::Protected => "protected ",
            Visibility::Hidden | Visibility::Internal => "hidden ",
        };
        let is_near = is_near && (!self.module.target.is_macos() || entity.is_local());
        format!("{linkage}{}{visibility}", if is_near { "dso_local " } else { "" })
    }

    fn element(&self, ty: Scalar, element: Element) -> String {
        let Reference { target, minus, addend, .. } = match element {
            Element::Number(bits) => return constant(ty, bits),
            Element::Address(reference) => reference,
        };
        let mut address = self.address(target);
        if addend != 0 {
            address = format!("getelementptr (i8, ptr {address}, i64 {addend})");
        }
        let Some(minus) = minus else { return address };
        let distance =
            format!("sub (i64 ptrtoint (ptr {address} to i64), i64 ptrtoint (ptr {} to i64))", self.address(minus));
        if ty.ty == Type::I64 { distance } else { format!("trunc (i64 {distance} to {})", type_name(ty)) }
    }

    /// The type and the value. A long run of zeros at the end is a member of its own.
    fn contents(&self, image: Image<'_>) -> String {
        let (ty, given) = (type_name(image.element), image.elements().len() as u64);
        let zeros = |count: u64| format!("[{count} x {ty}] zeroinitializer");
        if given == 0 {
            return zeros(image.length);
        }
        let written = if image.length - given > 64 { given } else { image.length };
        let elements = image.elements().chain(std::iter::repeat(Element::Number(0))).take(written as usize);
        let value = match image.element.ty == Type::I8 && image.elements().all(|it| matches!(it, Element::Number(_))) {
            true => format!("c{}", quoted(&[image.bytes(), &vec![0; (written - given) as usize]].concat())),
            false => format!(
                "[{}]",
                elements.map(|it| format!("{ty} {}", self.element(image.element, it))).collect::<Vec<_>>().join(", ")
            ),
        };
        match image.length - written {
            0 => format!("[{written} x {ty}] {value}"),
            rest => format!(
                "<{{ [{written} x {ty}], [{rest} x {ty}] }}> <{{ [{written} x {ty}] {value}, {} }}>",
                zeros(rest)
            ),
        }
    }

    fn section(&self, entity: &Entity) -> Option<String> {
        let name = entity.symbol.details().section.filter(|_| entity.role == Role::Defined)?;
        Some(format!(" section {}", quoted(self.module.names.bytes(name))))
    }

    fn object(&self, entity: &Entity) -> String {
        let symbol = &entity.symbol;
        let least = [TlsModel::GlobalDynamic, TlsModel::LocalDynamic, TlsModel::InitialExec, TlsModel::LocalExec]
            [self.module.code.tls_model as usize];
        let thread = match symbol.details().tls_model.unwrap_or(least) {
            _ if !symbol.has(SymbolFlags::THREAD_LOCAL) => "",
            TlsModel::GlobalDynamic => "thread_local ",
            TlsModel::LocalDynamic => "thread_local(localdynamic) ",
            TlsModel::InitialExec => "thread_local(initialexec) ",
            TlsModel::LocalExec => "thread_local(localexec) ",
        };
        let kind = match symbol.has(SymbolFlags::READ_ONLY) {
            true if symbol.name.is_none() && entity.role == Role::Defined => "unnamed_addr constant",
            true => "constant",
            false => "global",
        };
        let scalar = entity.declaration.value.filter(|_| !entity.declaration.is_array);
        let contents = match entity.image() {
            // LLVM's passes over globals know scalars best.
            Some(image) if image.length == 1 && scalar.is_some() => {
                let value = self.element(image.element, image.elements().next().unwrap_or(Element::Number(0)));
                format!("{} {value}", type_name(image.element))
            }
            Some(image) => self.contents(image),
            None => scalar.map_or("[0 x i8]".to_owned(), type_name),
        };
        let section = self.section(entity).map_or_else(String::new, |section| format!(",{section}"));
        let (name, linkage) = (self.address(entity.id), self.linkage(entity));
        format!("{name} = {linkage}{thread}{kind} {contents}{section}, align {}\n", 1u64 << symbol.align_log2)
    }

    /// Those that say how a function's code is made.
    fn code_attributes(&self, entity: &Entity, function: &Function) -> Vec<String> {
        let (code, target) = (self.module.code, self.module.target);
        // A frame that is looked at must stay. Programs also call `alloca` to be sure of one.
        let needs_frame =
            brisk_emit::instructions(function).any(|inst| matches!(inst.op, Op::Alloca | Op::FrameAddress));
        let flags = [
            (code.unwind_tables, "uwtable"),
            (code.level == OptLevel::Size, "optsize"),
            (!code.red_zone, "noredzone"),
            (self.module.null_is_valid, "null_pointer_is_valid"),
            (code.keep_frame_pointer || !code.optimizes() || needs_frame, "\"frame-pointer\"=\"all\""),
            (!code.builtins, "\"no-builtins\""),
            (!code.jump_tables, "\"no-jump-tables\"=\"true\""),
            (!code.sibling_calls || needs_frame, "\"disable-tail-calls\"=\"true\""),
            (code.stack_clash_protection, "\"probe-stack\"=\"inline-asm\""),
            (code.stack_protector == StackProtector::Plain, "ssp"),
            (code.stack_protector == StackProtector::Strong, "sspstrong"),
            (code.stack_protector == StackProtector::All, "sspreq"),
            (function.features.contains(Features::NO_SSE), "noimplicitfloat"),
            (entity.symbol.has(SymbolFlags::INLINE_HINT | SymbolFlags::ALWAYS_INLINE), "inlinehint"),
            (target.arch == Arch::X86_64, "\"target-cpu\"=\"x86-64\" \"tune-cpu\"=\"generic\""),
        ];
        let chosen = flags.into_iter().filter_map(|(applies, text)| applies.then_some(text.to_owned()));
        chosen.chain([format!("\"target-features\"=\"{}\"", target_features(target.arch, function.features))]).collect()
    }

    /// `parameters` are the names of a definition's.
    pub fn function_head(&mut self, entity: &Entity, function: Option<&Function>, parameters: &[String]) -> String {
        let (symbol, prototype, code) = (&entity.symbol, &entity.prototype, self.module.code);
        let flags = [
            (!code.exceptions, "nounwind"),
            (symbol.has(SymbolFlags::NO_RETURN), "noreturn"),
            (symbol.has(SymbolFlags::RETURNS_TWICE), "returns_twice"),
            (symbol.has(SymbolFlags::NO_INLINE | SymbolFlags::NO_INTERPROCEDURAL), "noinline"),
            (symbol.has(SymbolFlags::COLD), "cold"),
            (symbol.has(SymbolFlags::HOT) && !symbol.has(SymbolFlags::COLD), "hot"),
            (entity.effects() == Effects::None, "readnone willreturn"),
            (entity.effects() == Effects::Reads, "readonly willreturn"),
            (entity.is_no_builtin(), "nobuiltin"),
            (entity.role == Role::Imported && !code.plt, "nonlazybind"),
        ];
        let mut attributes: Vec<String> =
            flags.into_iter().filter_map(|(applies, text)| applies.then_some(text.to_owned())).collect();
        attributes.extend(function.into_iter().flat_map(|function| self.code_attributes(entity, function)));
        let next = self.attribute_groups.len();
        let group = (!attributes.is_empty())
            .then(|| format!(" #{}", self.attribute_groups.entry(attributes.join(" ")).or_insert(next)));
        let arch = self.module.target.arch;
        let declare = |(at, &(scalar, passing))| {
            Some(
                parameter(scalar, passing, arch)?
                    + &parameters.get(at).map_or_else(String::new, |name| format!(" {name}")),
            )
        };
        let mut list: Vec<String> = prototype.parameters.iter().enumerate().filter_map(declare).collect();
        list.extend(prototype.is_variadic.then(|| "...".to_owned()));
        let is_fresh = symbol.has(SymbolFlags::MALLOC) && prototype.results == [Scalar::POINTER];
        let align = if function.is_some() && symbol.align_log2 != 0 {
            format!(" align {}", 1u64 << symbol.align_log2)
        } else {
            String::new()
        };
        format!(
            "{}{}{} {}({}){}{}{align}",
            self.linkage(entity),
            if is_fresh { "noalias " } else { "" },
            result_type(prototype),
            self.address(entity.id),
            list.join(", "),
            group.unwrap_or_default(),
            self.section(entity).unwrap_or_default(),
        )
    }

    /// The arrays by which LLVM knows what to keep, and what runs before and after `main`.
    fn write_lists(&self, out: &mut String) {
        let mut list = |name: &str, ty: &str, items: Vec<String>, after: &str| {
            if !items.is_empty() {
                let items: Vec<String> = items.iter().map(|item| format!("{ty} {item}")).collect();
                out.push_str(&format!(
                    "@llvm.{name} = appending global [{} x {ty}] [{}]{after}\n",
                    items.len(),
                    items.join(", ")
                ));
            }
        };
        let defined = self.module.entities.iter().filter(|entity| entity.role == Role::Defined);
        let pinned = defined.filter(|entity| entity.is_pinned || entity.symbol.has(SymbolFlags::NO_INTERPROCEDURAL));
        list(
            "compiler.used",
            "ptr",
            pinned.map(|entity| self.address(entity.id)).collect(),
            ", section \"llvm.metadata\"",
        );
        let entries = |priority: fn(&Details) -> Option<u16>| {
            let entry = |id: SymbolId| {
                Some(format!(
                    "{{ i32 {}, ptr {}, ptr null }}",
                    priority(self.module[id].symbol.details())?,
                    self.address(id)
                ))
            };
            self.module.functions.iter().filter_map(|function| entry(function.symbol)).collect()
        };
        list("global_ctors", "{ i32, ptr, ptr }", entries(|details| details.constructor), "");
        list("global_dtors", "{ i32, ptr, ptr }", entries(|details| details.destructor), "");
    }

    fn write_flags(&mut self, out: &mut String) {
        let code = self.module.code;
        let flags = [
            (true, 1, "wchar_size", 4),
            (code.position != Position::Fixed, 7, "PIC Level", 2),
            (code.position == Position::Executable, 7, "PIE Level", 2),
            (code.interposable(), 1, "SemanticInterposition", 1),
            (code.unwind_tables, 7, "uwtable", 2),
            (!code.plt, 7, "RtLibUseGOT", 1),
            (code.branch_protection, 4, "cf-protection-branch", 1),
            (code.return_protection, 4, "cf-protection-return", 1),
            (code.debug_info, 7, "Dwarf Version", code.dwarf_version),
            (code.debug_info, 2, "Debug Info Version", 3),
        ];
        let node = |(_, merging, name, value)| {
            format!("!{}", self.metadata.node(format!("!{{i32 {merging}, !\"{name}\", i32 {value}}}")))
        };
        let nodes: Vec<String> = flags.into_iter().filter(|flag| flag.0).map(node).collect();
        out.push_str(&format!("\n!llvm.module.flags = !{{{}}}\n", nodes.join(", ")));
        out.extend(self.metadata.unit.map(|unit| format!("!llvm.dbg.cu = !{{!{unit}}}\n")));
    }
}

pub fn write(module: &Module<'_>) -> String {
    let (metadata, intrinsics, attribute_groups, mut labels): (_, _, _, HashMap<_, _>) = Default::default();
    for function in &module.functions {
        let name = global_name(module, &module[function.symbol]);
        let address = |&block: &brisk_ir::BlockId| {
            Some((function[block].label?, format!("blockaddress({name}, %{})", block_name(block))))
        };
        labels.extend(function.layout.iter().filter_map(address));
    }
    let mut shared = Shared { module, metadata, intrinsics, attribute_groups, labels };
    if module.code.debug_info {
        shared.metadata.begin_unit(module);
    }
    let layout = match (module.target.arch, module.target.is_macos()) {
        (Arch::X86_64, false) => "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128",
        (Arch::X86_64, true) => "e-m:o-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128",
        (Arch::Aarch64, false) => "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128",
        (Arch::Aarch64, true) => "e-m:o-i64:64-i128:128-n32:64-S128",
    };
    let source = quoted(module.places.source.file_name().unwrap_or_default().as_encoded_bytes());
    let triple = tool::llvm_triple(module.target);
    let mut out =
        format!("source_filename = {source}\ntarget datalayout = \"{layout}\"\ntarget triple = \"{triple}\"\n\n");
    let lines = module.assembly.split_inclusive(|&byte| byte == b'\n');
    lines.for_each(|line| out.extend(["module asm ", &quoted(line.trim_ascii_end()), "\n"]));
    module.entities.iter().filter(|entity| !entity.is_function()).for_each(|entity| out += &shared.object(entity));
    shared.write_lists(&mut out);
    module.functions.iter().for_each(|function| function::write(&mut shared, function, &mut out));
    out.push('\n');
    for entity in module.entities.iter().filter(|entity| entity.is_function() && entity.role != Role::Defined) {
        out.extend(["declare ", &shared.function_head(entity, None, &[]), "\n"]);
    }
    shared.intrinsics.iter().for_each(|declaration| out.extend(["declare ", declaration, "\n"]));
    out.push('\n');
    shared
        .attribute_groups
        .iter()
        .for_each(|(text, number)| out.push_str(&format!("attributes #{number} = {{ {text} }}\n")));
    shared.write_flags(&mut out);
    shared.metadata.write(&mut out);
    out
}
