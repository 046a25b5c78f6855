//! Whatever calls the tree's interface accepts, the later tiers can compile: nothing panics and no verifier objects.
//!
//! Calls are made at random with the handles so far. One that is a mistake is dropped, by replaying those before it.

use brisk::target::OptLevel;
use brisk::tree::{BinaryOp, Builtin, Comparison, Constant, Error, Expr, Flags, Heap, Label, Module, Type};
use fastrand::Rng;

const TRIES: usize = 150;

struct Builder {
    module: Module,
    types: Vec<Type>,
    exprs: Vec<Expr>,
    labels: Vec<Label>,
    /// Those with effects that no call has been given yet.
    unused: Vec<Expr>,
    /// For each open construct, the result if it is a closure.
    open: Vec<Option<Type>>,
}

/// Half of the time, one of the latest.
fn pick<T: Copy>(random: &mut Rng, items: &[T]) -> T {
    let oldest = if random.bool() { items.len().saturating_sub(3) } else { 0 };
    items[random.usize(oldest..items.len())]
}

impl Builder {
    fn replay(level: OptLevel, calls: &[u64]) -> Builder {
        let mut options = brisk::Options::default();
        (options.code.level, options.code.checking, options.code.debug_info) =
            (level, true, calls.len().is_multiple_of(2));
        let module = Module::new("random", &options);
        let (record, managed) = (module.record("r"), module.managed_pointer_to(Type::I64));
        module.set_fields(record, &[("a", Type::I64), ("b", managed), ("c", module.array_of(Type::U8, 3))]);
        let types = vec![
            Type::VOID,
            Type::U8,
            Type::I16,
            Type::F32,
            Type::F64,
            record,
            managed,
            Type::BOOL,
            Type::U64,
            Type::I64,
        ];
        let function = module.function("f", module.signature(&types[1..], Type::VOID), Flags::PUBLIC);
        let (exprs, labels) = (module.begin_function(function, &["p"; 9]), vec![module.label()]);
        module.place(labels[0]);
        let mut builder = Builder { module, types, exprs, labels, unused: Vec::new(), open: Vec::new() };
        calls.iter().for_each(|&seed| builder.call(&mut Rng::with_seed(seed)));
        builder
    }

    fn call(&mut self, random: &mut Rng) {
        let Builder { module: m, types, exprs, labels, unused, open } = self;
        let (ty, other, label) = (pick(random, types), pick(random, types), pick(random, labels));
        let [first, second, third] = [(); 3].map(|()| pick(random, exprs));
        let mut used = |expr| {
            unused.retain(|&other| other != expr);
            expr
        };
        let op = pick(random, &[BinaryOp::Divide, BinaryOp::ShiftRight, BinaryOp::Xor, BinaryOp::Add]);
        let heap = pick(random, &[Heap::Pool, Heap::Traced]);
        let expr = match random.u32(..48) {
            0 => m.zero(ty),
            1 => m.int(ty, random.i8(..)),
            2 => m.binary(op, used(first), used(second)),
            3 => m.compare(pick(random, &[Comparison::Less, Comparison::Equal]), used(first), used(second)),
            4 => m.negate(used(first)),
            5 => m.not(used(first)),
            6 => m.or(used(first), used(second)),
            7 => m.select(m.convert(exprs[0], Type::BOOL), used(second), used(third)),
            8 => m.convert(used(first), ty),
            9 => m.builtin(pick(random, &[Builtin::Sqrt, Builtin::Abs, Builtin::PopCount]), used(first)),
            10 => m.call(used(first), &[]),
            11 => {
                let signature = m.variadic_signature(&[m.type_of(first)], ty);
                m.call(m.function(&format!("g{}", exprs.len()), signature, Flags::EXTERN), &[used(first), used(second)])
            }
            12 => m.local("v", used(first)),
            13 => m.field(used(first), pick(random, &["a", "b", "c"])),
            14 => m.index(used(first), used(second)),
            15 => m.deref(used(first)),
            16 => m.address_of(used(first)),
            17 => m.offset(used(first), used(second)),
            18 => m.compose(ty, &[used(first)]),
            19 => m.allocate(heap, ty),
            20 => m.allocate_array(heap, ty, used(first)),
            21 => {
                let variable = m.variable("v", ty, Flags::STATIC);
                m.initialize(
                    variable,
                    &pick(random, &[&Constant::Zero, &Constant::List(vec![Constant::Int(1)])]).clone(),
                );
                variable.into()
            }
            22 | 23 if open.pop().is_some_and(|result| result.is_some()) => m.end_closure(),
            22 | 23 => m.end_with(used(first)),
            24 => return types.push(m.pointer_to(ty)),
            25 => return types.push(m.managed_pointer_to(ty)),
            26 => return types.push(m.array_of(ty, random.u64(..20))),
            27 => {
                let record = if random.bool() { m.record("s") } else { m.union("u") };
                m.set_fields(record, &[("a", ty), ("b", other)][..random.usize(..3)]);
                return types.push(record);
            }
            28 => return types.push(m.type_of(first)),
            29 | 30 => return m.assign(used(first), used(second)),
            31 => return m.update(op, used(first), used(second)),
            32 => return m.evaluate(used(first)),
            33 => return m.defer(used(first)),
            34 => return m.return_value(used(first)),
            35 => return labels.push(m.label()),
            36 => return m.place(label),
            37 => return m.goto(label),
            38 => return m.begin_else(),
            39 => return m.begin_step(),
            40 => return m.begin_case(&[random.i8(..).into()]),
            41 if open.pop().is_some() => return m.end(),
            choice => {
                match choice {
                    42 => m.begin_if(used(first)),
                    43 => labels.extend([m.begin_while(used(first))].map(|it| [it.next, it.exit]).as_flattened()),
                    44 => {
                        m.begin_switch(used(first));
                        m.begin_case(&[1]);
                    }
                    45 => _ = m.begin_closure("", m.signature(&[], ty), &[], Some(heap).filter(|_| random.bool())),
                    _ => m.begin_scope(),
                }
                return open.push((choice == 45).then_some(ty));
            }
        };
        exprs.push(expr);
        unused.extend((!m.is_repeatable(expr)).then_some(expr));
    }

    /// Uses what is unused, and ends what is open.
    fn end(mut self) -> Module {
        let m = self.module;
        self.unused.drain(..).for_each(|expr| m.evaluate(expr));
        while let Some(construct) = self.open.pop() {
            match construct {
                Some(_) => {
                    m.trap();
                    m.evaluate(m.end_closure());
                }
                None => m.end(),
            }
        }
        m.end();
        m
    }
}

#[test]
fn what_is_accepted_compiles() {
    let seeds = std::env::var("SEEDS").map_or(40, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let (mut random, mut calls) = (Rng::with_seed(seed), Vec::new());
        for _ in 0..TRIES {
            calls.push(random.u64(..));
            if Builder::replay(OptLevel::O0, &calls).end().mistake().is_some() {
                calls.pop();
            }
        }
        assert!(calls.len() > TRIES / 10, "seed {seed} tests too little");
        for level in [OptLevel::O0, OptLevel::O2] {
            let result: Result<_, Error> = Builder::replay(level, &calls).end().object();
            assert!(result.is_ok(), "seed {seed} at {level:?}: {}", result.unwrap_err());
        }
    }
}
