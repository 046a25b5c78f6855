//! Tries every form of the AArch64 table with many operands. Whatever the encoder takes is printed, and
//! GNU as and the built-in assembler must make the encoder's bits of that text.

use brisk_arm64::{Anchor, Cond, Emitter, Inst, Label, Layout, Mem, Modifier, Op, Operand, Reg, Size, TPIDR_EL0};
use brisk_object::Fragment;
use brisk_symbols::SymbolId;
use libtest_mimic::Failed;
use object::{Object, ObjectSection};

use crate::AARCH64;

/// The letters are those of `choices`.
const PATTERNS: &str = "- g gg ggg gggg sg gs ssg sgg gsg gzg zgg ggs gi si ggi ssi sgi gsi gzi gii ggii gggi gm zm ggm gggm \
    gt ggt git t i ig ii im it v vv vvv vvvv vi vvi vvvi vm vvm vt vg gv vgi gvi vl gl lg ll vvl lm";

fn choices(letter: char, position: usize) -> Vec<Operand> {
    let (base, index, number) = (Reg::x(21), Reg::x(13), [26, 4, 18, 11][position]);
    let small = [0, 1, 2, 3, 5, 8, 11, 16, 31, 32, 63, 90, 180, 255, 270, 4095, 0xffff, -1, -8, -4096, 0x7ff000];
    let large = [0x5555_5555, 0xf0f0_f0f0_f0f0_f0f0u64 as i64, 0xff00_00ff_ff00, 0x1234 << 32, !(0x1234 << 16), 0x7f80];
    let system = [TPIDR_EL0, 0xc799, 0x1806, 0x5ba1, 0x5ba9, 0x43a8, 0x43c2, 0x4439, 0x4438, 0x1ba1];
    let floats = [1.0f64, -0.125, 31.0].map(|value| value.to_bits() as i64);
    match letter {
        'g' => vec![Reg::x(number).into()],
        's' => vec![Reg::SP.into()],
        'z' => vec![Reg::ZR.into()],
        'v' => vec![Reg::v(number + 4).into()],
        'l' => [0, 1, 3, 6, 15].map(|lane| Operand::Lane(Reg::v(number / 2 + lane), lane)).into(),
        'i' => [&small[..], &large, &system, &floats].concat().into_iter().map(Operand::Imm).collect(),
        'm' => {
            let offsets = [0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, -16, -256, 255, 4080];
            let updates = [Mem::at, Mem::pre_indexed, Mem::post_indexed];
            let plain = updates.into_iter().flat_map(|make| offsets.map(|offset| make(base, offset)));
            let extensions = [Modifier::Lsl, Modifier::Uxtw, Modifier::Sxtw, Modifier::Sxtx];
            let indexed = (0..5).flat_map(|shift| extensions.map(|how| Mem::indexed(Reg::SP, index, how, shift)));
            plain.chain(indexed).chain([Mem { index, ..Mem::post_indexed(base, 0) }]).map(Operand::Mem).collect()
        }
        _ => vec![Operand::Target(Anchor::None, 0)],
    }
}

fn candidates() -> Vec<Inst> {
    use Modifier::*;
    let modifiers =
        [(Lsl, 3), (Lsl, 8), (Lsl, 12), (Lsl, 48), (Asr, 33), (Lsr, 1), (Ror, 7), (Msl, 16), (Uxtb, 0), (Sxtw, 4)];
    let mut all = Vec::new();
    for pattern in PATTERNS.split_whitespace() {
        let mut some = vec![Inst::new(Op::Nop, Size::X).when(Cond::Lt)];
        for (position, letter) in pattern.trim_matches('-').chars().enumerate() {
            let choices = choices(letter, position);
            some = some.iter().flat_map(|inst| choices.iter().map(|&choice| inst.with(position, choice))).collect();
        }
        if !pattern.contains(['m', 't']) && !pattern.contains("ii") {
            all.extend(
                modifiers.iter().flat_map(|&(how, amount)| some.iter().map(move |inst| inst.modified(how, amount))),
            );
        }
        // The quick encoders take only what has no condition.
        all.extend(some.iter().map(|inst| inst.when(Cond::Al)).chain(some.iter().copied().take(8)));
    }
    all.sort_by_key(|inst| inst.shape());
    all
}

/// The instructions that the table has, thinned out where there are many of one form.
fn instructions() -> Result<Vec<Inst>, Failed> {
    let (candidates, mut all) = (candidates(), Vec::new());
    for &op in Op::all().iter().filter(|&&op| op != Op::Lea) {
        let mut forms: Vec<_> = op.forms().collect();
        forms.sort();
        forms.dedup();
        for (shape, size) in forms {
            let first = candidates.partition_point(|inst| inst.shape() < shape);
            let mut valid: Vec<_> =
                candidates[first..].iter().take_while(|inst| inst.shape() == shape).copied().collect();
            valid.retain_mut(|inst| {
                (inst.op, inst.size) = (op, size);
                inst.is_valid()
            });
            if valid.is_empty() {
                return Err(format!("nothing was tried for {op:?} {size:?} {shape:x?}").into());
            }
            // These need a symbol, and have their cases in the files.
            let needs_symbol = |inst: &Inst| {
                let has_target = (0..4).any(|at| matches!(inst.operand(at), Some(Operand::Target(..))));
                has_target && matches!(op, Op::Add | Op::Adrp | Op::Movz | Op::Movn | Op::Movk)
            };
            let step = valid.len() / 100 * 2 + 1;
            all.extend(valid.into_iter().step_by(step).filter(|inst| !needs_symbol(inst)));
        }
    }
    Ok(all)
}

fn text_of(object: &[u8]) -> Result<Vec<u8>, Failed> {
    Ok(object::File::parse(object)?.section_by_name(".text").ok_or("there is no code")?.data()?.to_vec())
}

/// The code and the listing of a function must agree.
fn check_function(layout: Layout, body: impl Fn(&mut Emitter)) -> Result<Vec<u8>, Failed> {
    let [ours, listed] = [false, true].map(|wants_listing| {
        let (mut emitter, mut fragment) = (Emitter::new(wants_listing), Fragment::default());
        emitter.begin(SymbolId::new(0), layout);
        body(&mut emitter);
        emitter.finish(&mut fragment);
        fragment
    });
    let (ours, text) = (ours.code.bytes, String::from_utf8(listed.listing)?);
    for (who, object) in
        [("GNU as", AARCH64.by_peer(text.as_bytes())?), ("built in", AARCH64.built_in(text.as_bytes())?)]
    {
        let theirs = text_of(&object)?;
        let rows = text.lines().filter(|line| !line.ends_with(':')).zip(ours.chunks(4).zip(theirs.chunks(4)));
        let show = |(line, (ours, theirs))| format!("{line}: encoder {ours:02x?}, {who} {theirs:02x?}\n");
        if ours != theirs {
            return Err(rows
                .filter(|(_, (ours, theirs))| ours != theirs)
                .take(30)
                .map(show)
                .collect::<String>()
                .into());
        }
    }
    Ok(ours)
}

pub fn check() -> Result<(), Failed> {
    let all = instructions()?;
    check_function(Layout::OnePass, |emitter| all.iter().for_each(|inst| emitter.emit_any(inst))).map(drop)
}

/// Branches of each kind to labels within and beyond their reach, around a prologue that is written last.
pub fn check_far_branches() -> Result<(), Failed> {
    let body = |emitter: &mut Emitter| {
        let first = emitter.new_labels(4).0;
        for (at, filler) in [(0, 8170), (1, 253_960), (2, 7), (3, 0)] {
            emitter.bind(Label(first + at));
            for label in (first..first + 4).map(Label) {
                emitter.branch(Cond::Hi, label);
                emitter.emit(Inst::two(Op::Cbnz, Size::W, Reg::x(3), label));
                emitter.emit(Inst::three(Op::Tbz, Size::X, Reg::x(4), 40, label));
                emitter.jump(label);
            }
            (0..filler).for_each(|_| emitter.emit(Inst::two(Op::Mov, Size::X, Reg::x(1), Reg::x(2))));
        }
        emitter.start_prologue();
        emitter.emit(Inst::three(Op::Sub, Size::X, Reg::SP, Reg::SP, 16));
    };
    check_function(Layout::OnePass, body).map(drop)
}

/// What does not fit an instruction becomes several.
pub fn check_fitting() -> Result<(), Failed> {
    let (a, b, c) = (Reg::x(0), Reg::x(1), Reg::x(2));
    let load = |address| Inst::two(Op::Ldr, Size::X, a, address);
    let cases = [
        (Inst::two(Op::Mov, Size::X, a, 0x1234_0000_5678), "movz x0, #22136; movk x0, #4660, lsl #32"),
        (Inst::two(Op::Mov, Size::X, a, -0x1_0001), "movn x0, #1, lsl #16"),
        (Inst::two(Op::Mov, Size::X, a, -0x12_3456), "movn x0, #0x3455; movk x0, #0xffed, lsl #16"),
        (Inst::two(Op::Cmp, Size::W, a, 0xffff_fffe), "cmn w0, #2"),
        (Inst::two(Op::Cmp, Size::W, a, 4097), "mov w17, #4097; cmp w0, w17"),
        (Inst::three(Op::Eor, Size::X, a, b, 5), "mov x17, #5; eor x0, x1, x17"),
        (Inst::three(Op::Sub, Size::X, Reg::SP, Reg::SP, 0x1_2340), "sub sp, sp, #0x12000; sub sp, sp, #0x340"),
        (Inst::three(Op::Sub, Size::X, Reg::SP, Reg::SP, 1 << 24), "mov x17, #-0x1000000; add sp, sp, x17"),
        (load(Mem::at(Reg::FP, -264)), "sub x17, x29, #264; ldr x0, [x17]"),
        (load(Mem::at(Reg::FP, -0x1008)), "sub x17, x29, #0x2000; ldr x0, [x17, #0xff8]"),
        (load(Mem::indexed(b, c, Modifier::Sxtw, 2).offset(8)), "add x17, x1, w2, sxtw #2; ldr x0, [x17, #8]"),
        (load(Mem::indexed(b, c, Modifier::Uxtw, 6)), "ubfiz x17, x2, #6, #32; add x17, x1, x17; ldr x0, [x17]"),
        (load(Mem::post_indexed(b, 512)), "ldr x0, [x1]; add x1, x1, #512"),
        (Inst::two(Op::Ldar, Size::W, a, Mem::at(Reg::SP, 4)), "add x17, sp, #4; ldar w0, [x17]"),
        (Inst::two(Op::Lea, Size::X, a, Mem::at(Reg::FP, -16)), "sub x0, x29, #16"),
    ];
    for (inst, expected) in cases {
        let code = check_function(Layout::OnePass, |emitter| emitter.emit(inst))?;
        assert!(code == text_of(&AARCH64.built_in(expected.as_bytes())?)?, "{inst} is not {expected}");
    }
    Ok(())
}
