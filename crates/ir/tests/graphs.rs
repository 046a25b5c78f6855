//! Holds the analyses of flow to their definitions, on random graphs, and the text reader to damaged input.

use brisk_base::Names;
use brisk_ir::{
    BlockId, Builder, Cfg, Condition, Dominators, Frequencies, Function, Loops, Operand, Type, text, verify,
};
use brisk_symbols::{SymbolId, SymbolTable};

fn random_function(seed: u64) -> Function {
    let mut state = seed;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % limit
    };
    let mut function = Function::new(SymbolId::new(0));
    let blocks: Vec<_> = (0..2 + below(14)).map(|_| function.new_block()).collect();
    let mut builder = Builder::new(&mut function, blocks[0]);
    for &block in &blocks {
        builder.start(block);
        let [first, second] = [(); 2].map(|()| blocks[1 + below(blocks.len() - 1)]);
        match below(8) {
            0 => builder.ret(&[]),
            1 | 2 => builder.jump(first, &[]),
            _ => builder.branch(Condition::Equal, Type::I32, Operand::ZERO, Operand::ONE, first, second),
        }
    }
    function
}

/// Whether a path leads from one block to another without leaving `avoided`.
fn reaches(function: &Function, from: BlockId, to: BlockId, avoided: BlockId) -> bool {
    let (mut seen, mut work) = (Vec::new(), vec![from]);
    while let Some(block) = work.pop() {
        if block != avoided && !seen.contains(&block) {
            seen.push(block);
            work.extend(function[block].edges.iter().map(|edge| edge.target));
        }
    }
    seen.contains(&to)
}

#[test]
fn dominators_and_loops_match_their_definitions() {
    for function in (0..3000).map(random_function) {
        let cfg = Cfg::new(&function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        for (&above, &below) in cfg.order().iter().flat_map(|above| cfg.order().iter().map(move |below| (above, below)))
        {
            assert_eq!(dominators.dominates(above, below), !reaches(&function, function.entry(), below, above));
            let mut latches = cfg.predecessors(above).iter().filter(|edge| dominators.dominates(above, edge.block));
            let is_inside = latches.any(|latch| below == above || reaches(&function, below, latch.block, above));
            assert_eq!(loops.headed_by(above).is_some_and(|id| loops.contains(id, below)), is_inside);
            if function[above].edges.iter().any(|edge| edge.target == below) && cfg.rank(above) < cfg.rank(below) {
                assert!(loops.position(above) < loops.position(below));
            }
        }
    }
}

#[test]
fn frequencies_multiply_through_nested_loops() {
    let source = "function @f(i32) {
        entry(x: i32):
            jump outer
        outer:
            jump inner
        inner:
            branch i32 eq x, 0, inner 75%, latch 25%
        latch:
            branch i32 eq x, 1, outer 90%, done 10%
        done:
            return
        }";
    let mut names = Names::default();
    let mut symbols = SymbolTable::new(&mut names);
    let function = &text::parse(source, &mut names, &mut symbols).unwrap()[0];
    let cfg = Cfg::new(function);
    let frequencies = Frequencies::new(function, &Loops::new(&cfg, &Dominators::new(&cfg)));
    let rounded: Vec<_> = function.layout.iter().map(|&block| frequencies[block].round()).collect();
    assert_eq!(rounded, [1.0, 10.0, 40.0, 10.0, 1.0]);
}

#[test]
fn text_with_any_one_word_removed_or_replaced_is_read_or_refused() {
    let file = include_str!("../../opt/tests/passes/text/everything.ir");
    let words: Vec<_> = file.split("; expected:").next().unwrap().split_inclusive([' ', '\n', '(', ',']).collect();
    let mut refused = 0;
    for at in 0..words.len() {
        for other in ["", "void ", "none ", "-1 ", "0x7fffffffffff ", "x ", "é", "result ", "call ", "\n"] {
            let (mut names, source) = (Names::default(), [&words[..at], &[other], &words[at + 1..]].concat().concat());
            let mut symbols = SymbolTable::new(&mut names);
            let functions = text::parse(&source, &mut names, &mut symbols);
            refused += usize::from(!functions.is_ok_and(|all| all.iter().all(|each| verify(each, &symbols).is_ok())));
        }
    }
    assert!(refused > words.len() * 5);
}
