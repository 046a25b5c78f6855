//! Trees that are built through the public interface do what they say, and malformed ones are refused by name.
#![allow(unsafe_code)]

use std::os::unix::fs::PermissionsExt;

use brisk::target::OptLevel;
use brisk::tree::BinaryOp::{self, *};
use brisk::tree::{Builtin, Comparison, Constant, Error, Expr, Flags, Heap, Kind, Module, Type};
use brisk::{Options, meta};

const INT: Type = Type::I64;
type Unary = unsafe extern "C" fn(i64) -> i64;

fn module_at(level: OptLevel) -> Module {
    let mut options = Options::default();
    (options.code.level, options.code.checking) = (level, true);
    Module::new("test", &options)
}

/// A module in which `build` has written the body of `long f(long x)`.
fn with_body(level: OptLevel, build: impl Fn(&Module, Expr)) -> Module {
    let module = module_at(level);
    let function = module.function("f", module.signature(&[INT], INT), Flags::PUBLIC);
    build(&module, module.begin_function(function, &["x"])[0]);
    module.end();
    module
}

extern "C" fn twice(x: i64) -> i64 {
    2 * x
}

fn call_twice(m: &Module, x: Expr) -> Expr {
    m.call(m.function("twice", m.signature(&[INT], INT), Flags::EXTERN), &[x])
}

#[track_caller]
fn computes(pairs: &[(i64, i64)], build: impl Fn(&Module, Expr)) {
    static FAR_AWAY: i64 = 1000;
    for level in [OptLevel::O0, OptLevel::O2] {
        let symbols = [("twice", twice as *const ()), ("far_away", (&raw const FAR_AWAY).cast())];
        let program = with_body(level, &build).load(&symbols).unwrap();
        for &(argument, result) in pairs {
            assert_eq!(
                unsafe { program.function::<Unary>("f").unwrap()(argument) },
                result,
                "{level:?}: f({argument})"
            );
        }
    }
}

#[track_caller]
fn refuses(text: &str, build: impl Fn(&Module, Expr)) {
    let module = with_body(OptLevel::O0, |m, x| {
        build(m, x);
        m.return_value(x);
    });
    let Err(Error::Malformed(mistake)) = module.object() else { panic!("no mistake is found") };
    assert!(mistake.to_string().contains(text), "{mistake}");
    assert_eq!(mistake.caller.file(), file!());
}

fn pair(m: &Module) -> Type {
    let record = m.record("pair");
    m.set_fields(record, &[("small", Type::U8), ("large", INT)]);
    record
}

#[test]
fn every_operator_at_every_width() {
    macro_rules! check {
        ($($rust:ty: $ty:expr),*) => {$(
            let operators: [(BinaryOp, fn($rust) -> $rust); 10] = [
                (Add, |x| x.wrapping_add(5)), (Subtract, |x| x.wrapping_sub(5)), (Multiply, |x| x.wrapping_mul(5)),
                (Divide, |x| x / 5), (Remainder, |x| x % 5), (And, |x| x & 5), (Or, |x| x | 5), (Xor, |x| x ^ 5),
                (ShiftLeft, |x| x << 5), (ShiftRight, |x| x >> 5),
            ];
            let arguments = [1, -77, <$rust>::MAX as i64, 0x1234_5678_9abc_def8];
            for (op, expected) in operators {
                computes(&arguments.map(|x| (x, expected(x as $rust) as i64)), |m, x| {
                    let five = m.local("five", m.int($ty, 5));
                    m.return_value(m.convert(m.binary(op, m.convert(x, $ty), five), INT));
                });
            }
            let counts: [(Builtin, fn($rust) -> u32); 3] = [
                (Builtin::LeadingZeros, <$rust>::leading_zeros), (Builtin::TrailingZeros, <$rust>::trailing_zeros),
                (Builtin::PopCount, <$rust>::count_ones),
            ];
            for (builtin, expected) in counts {
                computes(&arguments.map(|x| (x, expected(!(x as $rust).wrapping_neg() | 64).into())), |m, x| {
                    let operand = m.binary(Or, m.not(m.negate(m.convert(x, $ty))), m.int($ty, 64));
                    m.return_value(m.convert(m.builtin(builtin, operand), INT));
                });
            }
        )*};
    }
    check!(i8: Type::I8, u8: Type::U8, i16: Type::I16, u16: Type::U16, i32: Type::I32, u32: Type::U32, i64: INT, u64: Type::U64);
}

#[test]
fn floats_and_conditions() {
    computes(&[(-16, -4), (9, 5), (0, 0)], |m, x| {
        let root = m.builtin(Builtin::Sqrt, m.builtin(Builtin::Abs, m.convert(x, Type::F32)));
        let is = |comparison| m.compare(comparison, x, m.zero(INT));
        let is_positive =
            m.and(m.not(is(Comparison::Less)), m.or(m.bool(false), m.expect(is(Comparison::NotEqual), true)));
        let chosen = m.select(is_positive, m.binary(Subtract, root, m.float(Type::F32, -2.5)), m.negate(root));
        m.return_value(m.convert(chosen, INT));
    });
    computes(&[(-5, 5)], |m, x| m.return_value(m.convert(m.builtin(Builtin::Abs, m.convert(x, Type::I8)), INT)));
}

#[test]
fn loops_switches_and_labels() {
    computes(&[(0, 0), (4, 1200), (100, 2203)], |m, x| {
        let (sum, i) = (m.local("sum", m.zero(INT)), m.local("i", m.zero(INT)));
        let labels = m.begin_while(m.compare(Comparison::Less, i, x));
        m.begin_switch(i);
        m.begin_case(&[0, 2]);
        m.update(Add, sum, m.int(INT, 100));
        m.begin_case(&[1]);
        m.goto(labels.next);
        m.begin_else();
        m.update(Add, sum, m.int(INT, 1000));
        m.begin_case(&[5]);
        m.update(Add, sum, m.int(INT, 3));
        m.goto(labels.exit);
        m.end();
        m.begin_step();
        m.update(Add, i, m.int(INT, 1));
        m.end();
        m.return_value(sum);
    });
    computes(&[(3, 192), (500, 500)], |m, x| {
        let (again, done) = (m.label(), m.label());
        m.place(again);
        m.begin_if(m.compare(Comparison::Greater, x, m.int(INT, 100)));
        m.goto(done);
        m.end();
        m.assign(x, call_twice(m, x));
        m.goto(again);
        m.place(done);
        m.return_value(x);
    });
}

#[test]
fn records_arrays_and_static_data() {
    computes(&[(0, 7 + 98 + 1000), (1, 20 + 98 + 1000)], |m, x| {
        let (pair, text) = (pair(m), m.pointer_to(Type::U8));
        assert_eq!((m.size_of(pair), m.align_of(pair), m.offset_of(pair, "large")), (16, 8, 8));
        let (table, name) =
            (m.variable("table", m.array_of(pair, 3), Flags::STATIC), m.variable("name", text, Flags::READ_ONLY));
        let row = |large| Constant::List(vec![Constant::Zero, Constant::Int(large)]);
        m.initialize(table, &Constant::List(vec![row(7), row(20)]));
        m.initialize(name, &Constant::Bytes(b"ab".into()));
        let pointer = m.variable("pointer", m.pointer_to(pair), Flags::PUBLIC);
        m.initialize(pointer, &Constant::Address(table));
        let copy = m.local("copy", m.compose(pair, &[m.index(name.into(), m.int(Type::U8, 1))]));
        m.update(Add, m.field(copy, "large"), m.field(m.offset(pointer.into(), x), "large"));
        let sum = m.binary(Add, m.field(m.address_of(copy), "large"), m.convert(m.field(copy, "small"), INT));
        m.return_value(m.binary(Add, sum, m.variable("far_away", INT, Flags::EXTERN).into()));
    });
}

#[test]
fn operands_are_evaluated_in_order_and_actions_on_the_way_out() {
    computes(&[(5, 5)], |m, x| {
        let pair = pair(m);
        let first = m.function("first", m.signature(&[pair, INT], INT), Flags::STATIC);
        m.return_value({
            let record = m.local("record", m.compose(pair, &[m.zero(Type::U8), x]));
            m.begin_scope();
            m.assign(m.field(record, "large"), m.int(INT, -1));
            m.call(first, &[record, m.end_with(x)])
        });
        let parameters = m.begin_function(first, &["record", "unused"]);
        m.return_value(m.field(parameters[0], "large"));
        m.end();
    });
    computes(&[(0, 0x0101_0101_0101_0102)], |m, x| {
        let memset =
            m.function("memset", m.signature(&[Type::POINTER, Type::I32, Type::U64], Type::POINTER), Flags::EXTERN);
        let fill = |byte, count| {
            m.call(
                memset,
                &[m.convert(m.address_of(x), Type::POINTER), m.int(Type::I32, byte), m.int(Type::U64, count)],
            )
        };
        m.begin_scope();
        m.defer(fill(2, 1));
        m.defer(fill(1, 8));
        m.end();
        m.return_value(x);
    });
}

#[test]
fn the_process_gives_its_functions_and_static_names_stay_private() {
    computes(&[(12345, 9 + 1)], |m, x| {
        let text = m.pointer_to(Type::U8);
        let snprintf = m.function("snprintf", m.variadic_signature(&[text, Type::U64, text], Type::I32), Flags::EXTERN);
        let own = m.function("snprintf", m.signature(&[], INT), Flags::NO_INLINE);
        let arguments =
            [m.zero(text), m.zero(Type::U64), m.string("%ld%.1f%d"), x, m.float(Type::F32, 1.5), m.bool(true)];
        m.return_value(m.binary(Add, m.convert(m.call(snprintf, &arguments), INT), m.call(own, &[])));
        m.begin_function(own, &[]);
        m.return_value(m.int(INT, 1));
        m.end();
    });
}

#[test]
fn closures_and_roots_work_in_this_process() {
    computes(&[(1, 1), (10, 11), (100, 111)], |m, x| {
        let kept = m.variable("kept", m.managed_pointer_to(INT), Flags::STATIC);
        m.begin_if(m.compare(Comparison::Equal, kept.into(), m.zero(m.type_of(kept.into()))));
        m.assign(kept, m.allocate(Heap::Traced, INT));
        m.end();
        m.evaluate(m.collect());
        m.assign(m.deref(m.allocate(Heap::Traced, INT)), m.int(INT, -1));
        m.begin_closure("add", m.signature(&[], Type::VOID), &[], Some(Heap::Traced));
        m.update(Add, m.deref(kept.into()), x);
        m.evaluate(m.call(m.end_closure(), &[]));
        m.return_value(m.deref(kept.into()));
    });
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let module = with_body(OptLevel::O0, |m, x| m.return_value((0..50_000).fold(x, |sum, _| m.binary(Add, sum, x))));
    assert_eq!(unsafe { module.load(&[]).unwrap().function::<Unary>("f").unwrap()(2) }, 100_002);
}

#[test]
fn each_kind_of_output() {
    let identity = || with_body(OptLevel::O2, Module::return_value);
    assert!(identity().object().unwrap().starts_with(b"\x7fELF"));
    assert!(identity().assembly().unwrap().contains("\nf:"));
    assert!(matches!(identity().executable(), Err(Error::Link(text)) if text.contains("main")));
    let program = identity().load(&[]).unwrap();
    let wrong = program.function::<unsafe extern "C" fn(i32) -> i64>("f").err().unwrap();
    assert!(wrong.to_string().starts_with("'f' has type fn(i64) -> i64, not"), "{wrong}");
    assert!(program.function::<Unary>("g").is_err());
    let unresolved = with_body(OptLevel::O0, |m, x| m.return_value(call_twice(m, x))).load(&[]);
    assert_eq!(unresolved.err(), Some(Error::Link("undefined reference to 'twice'".into())));

    let m = module_at(OptLevel::O0);
    m.begin_function(m.function("main", m.signature(&[], Type::I32), Flags::PUBLIC), &[]);
    m.return_value(m.int(Type::I32, 42));
    m.end();
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("answer");
    std::fs::write(&path, m.executable().unwrap()).unwrap();
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    assert_eq!(std::process::Command::new(path).status().unwrap().code(), Some(42));
}

#[test]
fn metadata_goes_round() {
    let m = Module::new("library", &Options { metadata: true, ..Options::default() });
    m.variable("callback", m.closure_of(m.signature(&[m.managed_pointer_to(INT)], pair(&m))), Flags::PUBLIC);
    let graph = meta::read(&m.object().unwrap()).unwrap().remove(0);

    let m = module_at(OptLevel::O0);
    let ty = m.import(&graph).unwrap()[graph.symbol("callback").unwrap().ty.unwrap().index()];
    let Kind::Closure { signature } = m.kind(ty) else { panic!("{:?}", m.kind(ty)) };
    let Kind::Signature { parameters, result, .. } = m.kind(signature) else { panic!() };
    assert_eq!((ty, &parameters[..]), (m.closure_of(signature), &[m.managed_pointer_to(INT)][..]));
    let fields = vec![("small".into(), Type::U8), ("large".into(), INT)];
    assert_eq!(m.kind(result), Kind::Record { fields, is_complete: true });
}

#[test]
fn errors_in_the_source_come_before_later_mistakes() {
    let m = module_at(OptLevel::O0);
    let file = m.add_file("a.src".as_ref(), b"\xef\xbb\xbfone \xff\ntwo three\n");
    assert_eq!(m.line_and_column(file.at(usize::MAX)), (2, 10));
    m.error_with_notes(file.find(&file.text()[10..]), "too many", &[(file.at(0), "from here".into())]);
    m.end();
    let Err(Error::Reported(text)) = m.object() else { panic!() };
    assert!(
        text.starts_with("a.src:2:5: error: too many\n    2 | two three\n")
            && text.contains("a.src:1:1: note: from here"),
        "{text}"
    );
}

#[test]
fn mistakes_in_types_and_symbols() {
    let other = module_at(OptLevel::O0);
    let (foreign_type, foreign_symbol) = (pair(&other), other.variable("v", INT, Flags::STATIC));
    refuses("pointer_to: the type belongs to another module", |m, _| _ = m.pointer_to(foreign_type));
    refuses("the symbol belongs to another module", |m, _| m.initialize(foreign_symbol, &Constant::Zero));
    refuses("belongs to another function", |m, x| m.assign(foreign_symbol, x));
    refuses("no values of type void", |m, _| _ = m.array_of(Type::VOID, 1));
    refuses("too large", |m, _| _ = m.array_of(INT, u64::MAX));
    refuses("an array cannot be passed", |m, _| _ = m.signature(&[m.array_of(INT, 2)], INT));
    refuses("record 'r' has no fields yet", |m, _| m.set_fields(m.record("s"), &[("r", m.record("r"))]));
    refuses("has its fields already", |m, _| m.set_fields(pair(m), &[]));
    refuses("two fields are named 'a'", |m, _| m.set_fields(m.record(""), &[("a", INT), ("a", INT)]));
    refuses("it is in a union", |m, _| m.set_fields(m.union(""), &[("a", m.managed_pointer_to(INT))]));
    refuses("i64 is not a signature", |m, _| _ = m.function("g", INT, Flags::EXTERN));
    refuses("cannot name a symbol", |m, _| _ = m.variable("a b", INT, Flags::STATIC));
    refuses("a variable cannot be PURE", |m, _| _ = m.variable("v", INT, Flags::PURE));
    refuses("both PUBLIC and EXTERN", |m, _| _ = m.variable("v", INT, Flags::PUBLIC | Flags::EXTERN));
    refuses("'f' is declared twice", |m, _| _ = m.variable("f", INT, Flags::EXTERN));
    refuses("'g' is never defined", |m, _| _ = m.function("g", m.signature(&[], INT), Flags::STATIC));
    refuses("is EXTERN", |m, _| _ = m.begin_function(m.function("g", m.signature(&[], INT), Flags::EXTERN), &[]));
    refuses("256 does not fit in u8", |m, _| {
        m.initialize(m.variable("v", Type::U8, Flags::STATIC), &Constant::Int(256))
    });
    refuses("too many for record 'pair'", |m, _| {
        m.initialize(m.variable("v", pair(m), Flags::STATIC), &Constant::List(vec![Constant::Zero; 3]))
    });
}

#[test]
fn mistakes_in_expressions() {
    refuses("binary: the operands have types i64 and i32 (in 'f'", |m, x| _ = m.binary(Add, x, m.zero(Type::I32)));
    refuses("Remainder does not take f64", |m, _| _ = m.binary(Remainder, m.zero(Type::F64), m.zero(Type::F64)));
    refuses("cannot be compared", |m, _| {
        let record = m.local("", m.zero(pair(m)));
        _ = m.compare(Comparison::Equal, record, record);
    });
    refuses("the condition has type i64, not bool", |m, x| m.begin_if(x));
    refuses("-1 does not fit in u64", |m, _| _ = m.int(Type::U64, -1));
    refuses("f64 does not convert to *void", |m, _| _ = m.convert(m.zero(Type::F64), Type::POINTER));
    refuses("i64 cannot be called", |m, x| _ = m.call(x, &[]));
    refuses("argument 1 has type bool, not i64", |m, _| _ = call_twice(m, m.bool(true)));
    refuses("is called with 0 arguments", |m, _| _ = m.call(m.zero(m.pointer_to(m.signature(&[INT], INT))), &[]));
    refuses("has no field 'medium'", |m, _| _ = m.field(m.zero(pair(m)), "medium"));
    refuses("no values of type void", |m, _| _ = m.deref(m.zero(Type::POINTER)));
    refuses("not a place", |m, x| m.assign(m.negate(x), x));
    refuses("not a place", |m, _| _ = m.address_of(m.field(m.zero(pair(m)), "large")));
    refuses("not a place", |m, _| _ = m.address_of(m.string("text")));
    refuses("read-only", |m, x| m.assign(m.variable("v", INT, Flags::READ_ONLY), x));
    refuses("with effects is never used", |m, x| _ = call_twice(m, x));
    refuses("with effects is used twice", |m, x| {
        let call = call_twice(m, x);
        _ = m.binary(Add, call, call);
    });
    refuses("a very large expression is used twice", |m, x| _ = (0..64).fold(x, |sum, _| m.binary(Add, sum, sum)));
}

#[test]
fn mistakes_in_statements() {
    let unit = |m: &Module| m.signature(&[], Type::VOID);
    refuses("a scope that has ended", |m, x| {
        m.begin_scope();
        let inner = m.negate(m.local("inner", x));
        m.end();
        m.assign(x, inner);
    });
    refuses("belongs to another function", |m, x| {
        m.begin_function(m.function("g", unit(m), Flags::STATIC), &[]);
        m.evaluate(x);
    });
    refuses("begun and never ended", |m, _| m.begin_scope());
    refuses("the end with no result", |m, _| m.end());
    refuses("the function must return i64", |m, _| m.return_void());
    refuses("not a switch or the first part of an `if`", |m, _| m.begin_else());
    refuses("not a loop's body", |m, _| m.begin_step());
    refuses("only a scope from `begin_scope`", |m, x| _ = m.end_with(x));
    refuses("not a closure's", |m, _| _ = m.end_closure());
    refuses("before the first case", |m, x| m.begin_switch(x));
    refuses("two cases have the value 1", |m, x| {
        m.begin_switch(x);
        m.begin_case(&[1, 2, 1]);
    });
    refuses("never placed", |m, _| m.goto(m.label()));
    refuses("skips a local", |m, x| {
        let label = m.label();
        m.goto(label);
        _ = m.local("skipped", x);
        m.place(label);
    });
    refuses("the label's scope has ended", |m, _| {
        let labels = m.begin_while(m.bool(false));
        m.end();
        m.goto(labels.next);
    });
    refuses("cannot leave a closure", |m, _| {
        let label = m.label();
        m.begin_closure("", unit(m), &[], None);
        m.goto(label);
    });
    refuses("built outside this closure", |m, x| {
        m.begin_scope();
        let block = m.end_with(x);
        m.begin_closure("", unit(m), &[], None);
        m.evaluate(block);
    });
    refuses("the action holds statements", |m, _| m.defer(m.zero(pair(m))));
}
