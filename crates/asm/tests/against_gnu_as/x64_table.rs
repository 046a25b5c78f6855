//! Tries every mnemonic with operands of every kind and keeps the instructions that the table has. The
//! emitter's bytes for each must be what both assemblers make of its listing, and they must also agree
//! on its AVX-512 decorations and on objdump's Intel syntax for it.

use std::collections::{BTreeMap, BTreeSet};

use brisk_object::Fragment;
use brisk_symbols::SymbolId;
use brisk_x64::{Cond, Emitter, Inst, Layout, Mem, Op, Operand, Printer, Reg, Size};
use libtest_mimic::Failed;
use object::{Object, ObjectSection};

use crate::{X86_64, run};

/// Each instruction gets this many bytes, so that a difference does not move the rest.
const SLOT: usize = 16;

/// Variants of each kind of operand. An instruction takes the same variant throughout, moved on by the position.
fn operand_kinds() -> Vec<Vec<Operand>> {
    let registers = |first: Reg, numbers: &[u32]| numbers.iter().map(|number| Reg(first.0 + number).into()).collect();
    let addresses = [
        Mem::at(Reg::RAX, 0),
        Mem::at(Reg::R13, 0),
        Mem::at(Reg::RSP, 64),
        Mem::indexed(Reg::RBP, Reg::R9, 2, -128),
        Mem::indexed(Reg::R12, Reg::RCX, 3, 4096),
        Mem::indexed(Reg::NONE, Reg::RDX, 1, 8),
        Mem::at(Reg::RIP, 16),
        Mem::thread(40),
    ];
    vec![
        registers(Reg::XMM0, &[0, 9, 3, 14, 5, 17, 30, 2]),
        [1, 5, 127, -128, 200, 0x1234, -0x1234_5678, 0x12_3456_789a].map(Operand::Imm).to_vec(),
        registers(Reg::RAX, &[0, 3, 6, 9, 13, 1, 0, 12]),
        addresses.map(Operand::Mem).to_vec(),
        [4, 12, 20].map(|number| Mem::indexed(Reg::RSI, Reg::xmm(number), 2, 64).into()).to_vec(),
        registers(Reg::K0, &[1, 2, 7]),
        registers(Reg::MM0, &[0, 5, 6]),
        registers(Reg::ST0, &[1, 3]),
    ]
}

fn instructions() -> Vec<Inst> {
    let kinds = operand_kinds();
    let mut found = Vec::new();
    for (&op, size) in Op::all().iter().flat_map(|op| Size::ALL.map(|size| (op, size))) {
        for count in 0..=4 {
            // Only the first operands are ever of the rare kinds.
            let choices = |position| [kinds.len(), kinds.len(), kinds.len() - 2, 2][position];
            for combination in 0..(0..count).map(choices).product() {
                let build = |variant: usize| {
                    let (mut inst, mut rest) = (Inst::new(op, size), combination);
                    for position in 0..count {
                        let kind = &kinds[rest % choices(position)];
                        rest /= choices(position);
                        inst = inst.with(position, kind[(variant + position) % kind.len()]);
                    }
                    if matches!(op, Op::Setcc | Op::Cmovcc) {
                        inst.when(Cond::from_number(variant as u8 * 3))
                    } else {
                        inst
                    }
                };
                let fits = |inst: &Inst| {
                    (0..4).all(
                        |at| !matches!(inst.operand(at), Some(Operand::Imm(value)) if size.sign_extend(value) != value),
                    )
                };
                let is_direct_branch = matches!(build(0).operand(0), Some(Operand::Imm(_)))
                    && ["j", "call", "loop", "xbegin"].iter().any(|start| op.name().starts_with(start));
                if !is_direct_branch && [0, 6].iter().any(|&variant| build(variant).is_valid()) {
                    found.extend((0..8).map(build).filter(|inst| inst.is_valid() && fits(inst)));
                }
            }
        }
    }
    found
}

fn code_of(object: &[u8]) -> Result<Vec<u8>, Failed> {
    Ok(object::File::parse(object)?.section_by_name(".text").ok_or("there is no code")?.data()?.to_vec())
}

fn in_slots(header: &str, lines: &[String]) -> Vec<u8> {
    lines.iter().fold(header.to_owned(), |text, line| text + line + "; .balign 16, 0xcc\n").into_bytes()
}

/// What is wrong, by mnemonic, so that one fault is not reported for each operand.
type Faults = BTreeMap<String, String>;

fn note(faults: &mut Faults, line: &str, fault: String) {
    let mnemonic = line.trim_start_matches("{evex}").split_whitespace().next().unwrap_or_default();
    faults.entry(mnemonic.into()).or_insert(format!("{line}: {fault}\n"));
}

/// Compares the assemblers with each other, and with any bytes given for a line. Returns GNU's object.
fn assemble_both(
    header: &str,
    lines: &[String],
    encoded: &[Vec<u8>],
    faults: &mut Faults,
    may_refuse: bool,
) -> Result<Vec<u8>, Failed> {
    let mut accepted = lines.to_vec();
    if let Err(error) = X86_64.by_peer(&in_slots(header, lines)) {
        for report in error.message().unwrap_or_default().lines().filter(|report| report.contains(": Error: ")) {
            let at = report.split(':').nth(1).unwrap_or_default().parse::<usize>()? - 1 - header.lines().count();
            if !may_refuse {
                note(faults, &lines[at], report.into());
            }
            accepted[at] = "int3".into();
        }
    }
    let object = X86_64.by_peer(&in_slots(header, &accepted))?;
    for (at, theirs) in code_of(&object)?.chunks(SLOT).enumerate() {
        let assembled = X86_64
            .built_in(&in_slots(header, &accepted[at..=at]))
            .map_err(Failed::from)
            .and_then(|ours| code_of(&ours));
        for ours in [Ok(encoded.get(at).map_or(theirs, |bytes| bytes).to_vec()), assembled] {
            if ours.as_deref().ok() != Some(theirs) {
                note(faults, &lines[at], format!("ours {ours:02x?}, GNU's {theirs:02x?}").replace(", cc", ""));
            }
        }
    }
    Ok(object)
}

/// The forms of a line with a mask, a broadcast or a rounding mode that the built-in assembler accepts.
fn decorated(line: &str) -> impl Iterator<Item = String> {
    let is_plain_register_form = !line.contains(['(', '$', ':']) && !line.contains("si2s");
    let broadcasts = [2, 4, 8, 16].map(|count| line.replacen("),", &format!("){{1to{count}}},"), 1));
    let roundings =
        ["{rz-sae}", "{sae}"].map(|mode| line.replacen('\t', &format!("\t{mode}, "), is_plain_register_form.into()));
    let all = broadcasts.into_iter().chain(roundings).chain([format!("{{evex}} {line}")]);
    all.filter(move |form| form != line && X86_64.built_in(form.as_bytes()).is_ok())
}

/// The forms of a line without its suffix or an operand that can be only one thing, which the built-in assembler accepts.
fn shortened(line: &str) -> impl Iterator<Item = String> {
    let (name, operands) = line.split_once('\t').unwrap_or((line, ""));
    let without_operand =
        ["\t%st(0), ", "\t%cl, ", "\t%xmm0, ", "\t$1, "].map(|operand| line.replacen(operand, "\t", 1));
    let others = [
        line.trim_end_matches(", %st(0)").into(),
        format!("{}\t{operands}", name.strip_suffix(['b', 'w', 'l', 'q']).unwrap_or(name)),
    ];
    without_operand
        .into_iter()
        .chain(others)
        .filter(move |form| form.trim_end() != line && X86_64.built_in(form.as_bytes()).is_ok())
}

pub fn check() -> Result<(), Failed> {
    let (mut emitter, mut fragment) = (Emitter::new(false), Fragment::default());
    let (mut lines, mut encoded, mut seen, mut covered) = (Vec::new(), Vec::new(), BTreeSet::new(), BTreeSet::new());
    let (mut intel_lines, mut intel_encoded) = (Vec::new(), Vec::new());
    for inst in instructions() {
        let mut text = Vec::new();
        Printer::default().write_inst(&mut text, &inst);
        let mut line = String::from_utf8(text)?;
        emitter.begin(SymbolId::new(0), Layout::OnePass);
        emitter.emit_any(&inst);
        emitter.finish(&mut fragment);
        covered.insert(inst.op as usize);
        // These need a mask, which the compiler cannot give. And `movd` of 64 bits is printed as `movq`, which has a shorter way to memory.
        let is_evex_gather =
            inst.address().is_some_and(|address| address.index.is_vector()) && inst.shape().count() == 2;
        let is_wide_movd =
            matches!(inst.op, Op::Movd | Op::Vmovd) && inst.size == Size::Qword && inst.address().is_some();
        if is_evex_gather {
            line += "{%k1}";
            fragment.code.bytes = code_of(&X86_64.built_in(line.as_bytes())?)?;
        }
        if !is_wide_movd && seen.insert((line.clone(), fragment.code.bytes.clone())) {
            lines.push(line);
            encoded.push([&fragment.code.bytes[..], &[0xcc; SLOT]].concat()[..SLOT].to_vec());
            if !is_evex_gather {
                let mut text = Vec::new();
                Printer::default().write_intel_inst(&mut text, &inst);
                intel_lines.push(String::from_utf8(text)?);
                intel_encoded.extend(encoded.last().cloned());
            }
        }
    }
    let missing: Vec<_> =
        Op::all().iter().filter(|&&op| !covered.contains(&(op as usize))).map(|op| op.name()).collect();
    assert_eq!(
        missing,
        ["jcc", "loopne", "loope", "loop", "jrcxz", "jecxz", "xbegin"],
        "only branches may be left to the files"
    );

    // GNU as need not accept each of these, but it must not read one differently.
    let (mut faults, short_lines) =
        (Faults::new(), lines.iter().flat_map(|line| shortened(line)).collect::<BTreeSet<_>>());
    assemble_both("", &Vec::from_iter(short_lines), &[], &mut faults, true)?;

    let vector_lines = lines.iter().filter(|line| line.starts_with('v') && !line.contains("%k1}"));
    lines.extend(vector_lines.flat_map(|line| decorated(line)).collect::<Vec<_>>());
    let dump = run(
        "objdump",
        &["-d", "-Mintel", "--no-show-raw-insn"],
        &assemble_both("", &lines, &encoded, &mut faults, false)?,
    )?;
    let intel = dump.lines().filter_map(|line| line.split_once('\t')).filter(|(address, _)| address.ends_with("0:"));
    // A prefix that stands alone is shown with the padding after it, and `xlat` with an operand that nobody writes.
    let intel = intel
        .filter_map(|(_, text)| text.split('#').next())
        .filter(|text| !text.contains("int3") && !text.starts_with("xlat"));
    intel_lines.extend(intel.map(String::from));
    assemble_both(".intel_syntax noprefix\n", &intel_lines, &intel_encoded, &mut faults, false)?;
    if faults.is_empty() { Ok(()) } else { Err(faults.into_values().collect::<String>().into()) }
}
