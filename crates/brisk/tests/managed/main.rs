//! Closures and managed memory, from the library down to running programs.
//!
//! Each program is built without and with optimization, and run both calmly and with a collection at every safe
//! point. All four runs must print the same.

mod random;

use std::process::Command;

use brisk::target::OptLevel;
use brisk::tree::{BinaryOp, Comparison, Expr, Flags, Heap, Module, Symbol, Type};

/// A module with a list's node and a few helpers.
struct Program {
    module: Module,
    node: Type,
    link: Type,
    /// `(value, next)`: a new node in the traced heap.
    cons: Symbol,
    printf: Symbol,
}

impl std::ops::Deref for Program {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.module
    }
}

impl Program {
    fn new(level: OptLevel) -> Self {
        let mut options = brisk::Options::default();
        (options.code.level, options.code.checking) = (level, true);
        let module = Module::new("managed", &options);
        let node = module.record("node");
        let link = module.managed_pointer_to(node);
        module.set_fields(node, &[("value", Type::I64), ("next", link)]);
        let printf = module.variadic_signature(&[module.pointer_to(Type::U8)], Type::I32);
        let printf = module.function("printf", printf, Flags::EXTERN);
        let cons = module.function("cons", module.signature(&[Type::I64, link], link), Flags::STATIC);
        let program = Self { module, node, link, cons, printf };
        let parameters = program.begin_function(cons, &["value", "next"]);
        program.return_value(program.new_node(Heap::Traced, parameters[0], parameters[1]));
        program.end();
        program
    }

    fn number(&self, value: i64) -> Expr {
        self.int(Type::I64, value)
    }

    fn add(&self, left: Expr, right: Expr) -> Expr {
        self.binary(BinaryOp::Add, left, right)
    }

    fn new_node(&self, heap: Heap, value: Expr, next: Expr) -> Expr {
        self.begin_scope();
        let node = self.local("node", self.allocate(heap, self.node));
        self.assign(self.field(node, "value"), value);
        self.assign(self.field(node, "next"), next);
        self.end_with(node)
    }

    fn leaf(&self, value: Expr) -> Expr {
        self.call(self.cons, &[value, self.zero(self.link)])
    }

    fn print(&self, value: Expr) {
        self.evaluate(self.call(self.printf, &[self.string("%ld "), self.convert(value, Type::I64)]));
    }

    fn repeat(&self, count: i64, body: impl FnOnce(Expr)) {
        let counter = self.local("counter", self.number(0));
        self.begin_while(self.compare(Comparison::Less, counter, self.number(count)));
        body(counter);
        self.begin_step();
        self.update(BinaryOp::Add, counter, self.number(1));
        self.end();
    }
}

/// Runs `main` with these statements, in at most 100 MB, and gives what it prints.
fn run(stresses: bool, statements: impl Fn(&Program)) -> String {
    let mut outputs = Vec::new();
    for level in [OptLevel::O0, OptLevel::O2] {
        let program = Program::new(level);
        program.begin_function(program.function("main", program.signature(&[], Type::I32), Flags::PUBLIC), &[]);
        statements(&program);
        program.return_value(program.int(Type::I32, 0));
        program.end();
        // The shell makes the copy that runs, because a file that this process has open for writing may be busy.
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("image"), program.module.executable().unwrap()).unwrap();
        for stress in ["0", "1"].into_iter().take(1 + usize::from(stresses)) {
            let script = "cp image program && chmod +x program && ulimit -v 100000 && ./program";
            let mut command = Command::new("sh");
            let output =
                command.args(["-c", script]).current_dir(&folder).env("BRISK_GC_STRESS", stress).output().unwrap();
            assert!(output.status.success(), "at {level:?} with stress {stress}: {output:?}");
            outputs.push(String::from_utf8(output.stdout).unwrap());
        }
    }
    assert!(outputs.iter().all(|output| *output == outputs[0]), "the runs differ: {outputs:#?}");
    outputs[0].trim_end().to_owned()
}

#[test]
fn closures_share_what_changes_and_outlive_their_maker() {
    let printed = run(true, |p| {
        let signature = p.signature(&[], Type::I64);
        let counter = p.function("counter", p.signature(&[Type::I64], p.closure_of(signature)), Flags::STATIC);
        let count = p.begin_function(counter, &["count"])[0];
        let step = p.local("step", p.leaf(p.number(10)));
        p.begin_closure("next", signature, &[], Some(Heap::Traced));
        p.update(BinaryOp::Add, count, p.field(step, "value"));
        p.return_value(count);
        let next = p.local("next", p.end_closure());
        p.update(BinaryOp::Add, count, p.number(1));
        p.return_value(next);
        p.end();
        let [first, second] = [0, 100].map(|start| p.local("", p.call(counter, &[p.number(start)])));
        [first, second, first].into_iter().for_each(|closure| p.print(p.call(closure, &[])));
    });
    assert_eq!(printed, "11 111 21");
}

#[test]
fn each_round_of_a_loop_has_its_own_variables() {
    let printed = run(true, |p| {
        let signature = p.signature(&[], Type::I64);
        let closures = p.local("", p.allocate_array(Heap::Traced, p.closure_of(signature), p.int(Type::U64, 3)));
        p.repeat(3, |counter| {
            let (copied, boxed) = (p.local("", counter), p.local("", counter));
            p.begin_closure("", signature, &[], Some(Heap::Traced));
            p.return_value(p.add(p.add(copied, boxed), counter));
            p.assign(p.index(closures, counter), p.end_closure());
            p.update(BinaryOp::Multiply, boxed, p.number(100));
        });
        p.repeat(3, |counter| p.print(p.call(p.index(closures, counter), &[])));
    });
    assert_eq!(printed, "3 104 205");
}

#[test]
fn closures_recurse_nest_and_stand_for_functions() {
    let printed = run(true, |p| {
        let signature = p.signature(&[Type::I64], Type::I64);
        let (calls, sum) = (p.local("calls", p.number(0)), p.local("sum", p.zero(p.closure_of(signature))));
        let n = p.begin_closure("sum", signature, &["n"], Some(Heap::Traced))[0];
        p.begin_closure("count", p.signature(&[], Type::VOID), &[], None);
        p.update(BinaryOp::Add, calls, p.number(1));
        p.evaluate(p.call(p.end_closure(), &[]));
        let rest = p.call(sum, &[p.add(n, p.number(-1))]);
        p.return_value(p.select(p.compare(Comparison::Equal, n, p.number(0)), n, p.add(n, rest)));
        p.assign(sum, p.end_closure());
        p.print(p.call(sum, &[p.number(4)]));
        p.print(calls);

        let labs = p.function("labs", signature, Flags::EXTERN);
        for function in [labs.into(), p.local("pointer", p.address_of(labs))] {
            p.print(p.call(p.convert(function, p.closure_of(signature)), &[p.number(-7)]));
        }
    });
    assert_eq!(printed, "10 5 7 7");
}

#[test]
fn roots_end_with_their_scopes() {
    let printed = run(true, |p| {
        let megabyte = || p.allocate_array(Heap::Traced, Type::U8, p.int(Type::U64, 1_000_000));
        p.begin_scope();
        let inside = p.local("inside", p.offset(megabyte(), p.number(1_000_000)));
        let table = p.local("table", p.zero(p.array_of(p.type_of(inside), 20)));
        p.assign(p.index(table, p.number(19)), megabyte());
        p.print(p.collect());
        p.end();
        p.print(p.compare(Comparison::Equal, megabyte(), megabyte()));
        p.print(p.collect());
    });
    assert_eq!(printed, "2000000 0 0");
}

#[test]
fn objects_of_every_size_are_zeroed_and_traced() {
    let printed = run(true, |p| {
        let (kept, sum) = (p.variable("kept", p.managed_pointer_to(p.link), Flags::STATIC), p.local("", p.number(0)));
        p.repeat(700, |last| {
            let count = p.convert(p.add(last, p.number(1)), Type::U64);
            p.assign(kept, p.allocate_array(Heap::Traced, p.link, count));
            let end = p.index(kept.into(), last);
            p.begin_if(p.compare(Comparison::Equal, end, p.zero(p.link)));
            p.assign(end, p.leaf(last));
            p.end();
            p.evaluate(p.leaf(p.number(-1)));
            p.update(BinaryOp::Add, sum, p.field(end, "value"));
        });
        p.print(sum);
    });
    assert_eq!(printed, (699 * 700 / 2).to_string());
}

#[test]
fn garbage_is_reused_while_a_long_list_lives() {
    let printed = run(false, |p| {
        let (list, sum) = (p.local("list", p.zero(p.link)), p.local("sum", p.number(0)));
        p.repeat(300_000, |counter| {
            p.assign(list, p.call(p.cons, &[counter, list]));
            p.repeat(10, |counter| p.evaluate(p.leaf(counter)));
            let size = p.binary(BinaryOp::Remainder, p.convert(counter, Type::U64), p.int(Type::U64, 6000));
            p.evaluate(p.allocate_array(Heap::Traced, Type::U8, size));
        });
        p.begin_while(p.compare(Comparison::NotEqual, list, p.zero(p.link)));
        p.update(BinaryOp::Add, sum, p.field(list, "value"));
        p.assign(list, p.field(list, "next"));
        p.end();
        p.print(sum);
    });
    assert_eq!(printed, (299_999i64 * 300_000 / 2).to_string());
}

#[test]
fn the_pool_is_freed_back_to_a_mark() {
    let printed = run(false, |p| {
        let (early, sum) = (p.local("", p.new_node(Heap::Pool, p.number(5), p.zero(p.link))), p.local("", p.number(0)));
        p.repeat(500, |_| {
            p.defer(p.pool_release(p.local("mark", p.pool_mark())));
            p.repeat(100, |counter| {
                let size = p.convert(p.binary(BinaryOp::Multiply, counter, counter), Type::U64);
                let bytes = p.local("", p.allocate_array(Heap::Pool, Type::U8, p.add(size, p.int(Type::U64, 1))));
                p.update(BinaryOp::Add, p.index(bytes, size), p.int(Type::U8, 1));
                p.update(BinaryOp::Add, sum, p.convert(p.index(bytes, size), Type::I64));
            });
            p.evaluate(p.allocate_array(Heap::Pool, Type::U8, p.int(Type::U64, 300_000)));
        });
        p.print(p.add(sum, p.field(early, "value")));
    });
    assert_eq!(printed, "50005");
}

#[test]
fn the_pool_holds_roots_until_it_is_freed() {
    let printed = run(true, |p| {
        let plain = p.pointer_to(p.node);
        let pooled =
            |value| p.local("", p.convert(p.new_node(Heap::Pool, p.number(0), p.leaf(p.number(value))), plain));
        let (outer, mark) = (pooled(1), p.local("mark", p.pool_mark()));
        let inner = pooled(2);
        p.print(p.collect());
        [outer, inner].into_iter().for_each(|node| p.print(p.field(p.field(node, "next"), "value")));
        for mark in [mark, p.zero(Type::POINTER)] {
            p.evaluate(p.pool_release(mark));
            p.print(p.collect());
        }
    });
    assert_eq!(printed, "48 1 2 24 0");
}

#[test]
fn deferred_code_sees_late_values_and_spares_the_result() {
    let printed = run(true, |p| {
        let function = p.function("deferring", p.signature(&[], p.link), Flags::STATIC);
        p.begin_function(function, &[]);
        p.defer(p.leaf(p.number(-1)));
        let holder = p.local("holder", p.leaf(p.number(3)));
        p.begin_scope();
        let late = p.local("late", p.zero(p.link));
        p.defer(p.call(p.printf, &[p.string("%ld "), p.field(late, "value")]));
        p.defer(p.leaf(p.number(-2)));
        p.assign(late, holder);
        p.assign(holder, p.zero(p.link));
        p.end();
        p.return_value(p.leaf(p.number(7)));
        p.end();
        p.print(p.field(p.call(function, &[]), "value"));
    });
    assert_eq!(printed, "3 7");
}

#[test]
fn a_longjmp_drops_the_roots_that_it_skips() {
    let printed = run(true, |p| {
        let buffer = p.variable("buffer", p.array_of(Type::U64, 64), Flags::STATIC);
        let address = || p.convert(p.address_of(buffer), Type::POINTER);
        let set = p.function("_setjmp", p.signature(&[Type::POINTER], Type::I32), Flags::EXTERN);
        let jump = p.function("_longjmp", p.signature(&[Type::POINTER, Type::I32], Type::VOID), Flags::EXTERN);
        let throw = p.function("throw", p.signature(&[], Type::VOID), Flags::NO_INLINE);
        p.begin_function(throw, &[]);
        p.print(p.field(p.local("lost", p.leaf(p.number(1))), "value"));
        p.evaluate(p.call(jump, &[address(), p.int(Type::I32, 1)]));
        p.end();
        let kept = p.local("kept", p.leaf(p.number(2)));
        p.begin_if(p.compare(Comparison::Equal, p.call(set, &[address()]), p.int(Type::I32, 0)));
        p.evaluate(p.call(throw, &[]));
        p.end();
        p.print(p.collect());
        p.print(p.field(kept, "value"));
    });
    assert_eq!(printed, "1 24 2");
}

#[test]
fn a_function_with_no_safe_point_has_no_roots() {
    let p = Program::new(OptLevel::O0);
    let plain = Module::new("plain", &brisk::Options::default());
    let numbers = plain.managed_pointer_to(Type::I64);
    let sum = plain.function("sum", plain.signature(&[numbers, Type::I64], Type::I64), Flags::PUBLIC);
    let &[numbers, count] = &plain.begin_function(sum, &["numbers", "count"])[..] else { unreachable!() };
    let fewer = plain.binary(BinaryOp::Subtract, count, plain.int(Type::I64, 1));
    let more = plain.binary(BinaryOp::Add, plain.index(numbers, fewer), plain.call(sum, &[numbers, fewer]));
    plain.return_value(plain.select(plain.compare(Comparison::Equal, count, plain.int(Type::I64, 0)), count, more));
    plain.end();
    assert!(!plain.assembly().unwrap().contains("__brisk"));
    assert!(p.module.assembly().unwrap().contains("__brisk_stack_roots"));
}

#[test]
fn random_programs_lose_no_object() {
    let count = std::env::var("BRISK_MANAGED_SEEDS").map_or(6, |count| count.parse().unwrap());
    for seed in 0..count {
        println!("seed {seed}");
        assert!(!run(true, |program| random::statements(program, seed)).is_empty());
    }
}
