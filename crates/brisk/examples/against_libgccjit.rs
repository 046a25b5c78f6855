//! Times building and calling a small function through this library and through libgccjit, at -O0 and at -O2.
//!
//!     cargo run --profile quick -p brisk --example against_libgccjit
//!
//! A round starts from nothing, builds the sum of the squares below `n`, calls it and frees it. The two take turns.
//! The time is the processor's, with that of the assembler and the linker that libgccjit starts.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};
use std::ptr::null_mut;
use std::time::Duration;

use brisk::target::OptLevel;
use brisk::tree::{BinaryOp, Comparison, Flags, Module, Type};
use libloading::Library;

const TURNS: u32 = 10;
const OUR_ROUNDS_A_TURN: u32 = 20;

type SumOfSquares = unsafe extern "C" fn(i32) -> i32;

fn with_brisk(level: OptLevel) -> i32 {
    let mut options = brisk::Options::default();
    options.code.level = level;
    let module = Module::new("squares", &options);
    let function = module.function("squares", module.signature(&[Type::I32], Type::I32), Flags::PUBLIC);
    let n = module.begin_function(function, &["n"])[0];
    let (i, sum) = (module.local("i", module.zero(Type::I32)), module.local("sum", module.zero(Type::I32)));
    module.begin_while(module.compare(Comparison::Less, i, n));
    module.update(BinaryOp::Add, sum, module.binary(BinaryOp::Multiply, i, i));
    module.update(BinaryOp::Add, i, module.int(Type::I32, 1));
    module.end();
    module.return_value(sum);
    module.end();
    let program = module.load(&[]).unwrap();
    // SAFETY: the function touches no memory.
    unsafe { program.function::<SumOfSquares>("squares").unwrap()(10) }
}

fn with_libgccjit(library: &Library, level: c_int) -> i32 {
    type Object = *mut c_void;
    // The values of the enumerations in libgccjit.h.
    let (optimization_level, int_type, exported, plus, times, less): (c_int, c_int, c_int, c_int, c_int, c_int) =
        (0, 8, 0, 0, 2, 2);
    macro_rules! call {
        ($name:literal $(, $argument:expr => $ty:ty)*) => {
            library.get::<unsafe extern "C" fn($($ty),*) -> Object>(concat!("gcc_jit_", $name)).unwrap()($($argument),*)
        };
    }
    // SAFETY: each call has the arguments that libgccjit.h declares. A variable is an rvalue at the same address.
    unsafe {
        let (context, nowhere): (_, Object) = (call!("context_acquire"), null_mut());
        call!("context_set_int_option", context => Object, optimization_level => c_int, level => c_int);
        let int = call!("context_get_type", context => Object, int_type => c_int);
        let n = call!("context_new_param", context => Object, nowhere => Object, int => Object, c"n".as_ptr() => *const c_char);
        let function = call!("context_new_function", context => Object, nowhere => Object, exported => c_int,
            int => Object, c"squares".as_ptr() => *const c_char, 1 => c_int, &n => *const Object, 0 => c_int);
        let [i, sum] = [c"i", c"sum"].map(|name| {
            call!("function_new_local", function => Object, nowhere => Object, int => Object, name.as_ptr() => *const c_char)
        });
        let [start, test, body, end] =
            [(); 4].map(|()| call!("function_new_block", function => Object, nowhere => Object));
        let zero = call!("context_zero", context => Object, int => Object);
        let one = call!("context_one", context => Object, int => Object);
        for local in [i, sum] {
            call!("block_add_assignment", start => Object, nowhere => Object, local => Object, zero => Object);
        }
        let goes_on = call!("context_new_comparison", context => Object, nowhere => Object, less => c_int, i => Object, n => Object);
        call!("block_end_with_conditional", test => Object, nowhere => Object, goes_on => Object, body => Object, end => Object);
        let square = call!("context_new_binary_op", context => Object, nowhere => Object, times => c_int, int => Object,
            i => Object, i => Object);
        for (local, more) in [(sum, square), (i, one)] {
            call!("block_add_assignment_op", body => Object, nowhere => Object, local => Object, plus => c_int, more => Object);
        }
        for block in [start, body] {
            call!("block_end_with_jump", block => Object, nowhere => Object, test => Object);
        }
        call!("block_end_with_return", end => Object, nowhere => Object, sum => Object);
        let result = call!("context_compile", context => Object);
        assert!(!result.is_null(), "libgccjit has failed");
        let code = call!("result_get_code", result => Object, c"squares".as_ptr() => *const c_char);
        let answer = std::mem::transmute::<Object, SumOfSquares>(code)(10);
        call!("result_release", result => Object);
        call!("context_release", context => Object);
        answer
    }
}

fn processor_time() -> Duration {
    let of = |who| {
        // SAFETY: all zeros is a `rusage`, and the call only fills it.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(who, &mut usage);
            usage
        };
        [usage.ru_utime, usage.ru_stime].map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000))
    };
    [of(libc::RUSAGE_SELF), of(libc::RUSAGE_CHILDREN)].as_flattened().iter().sum()
}

fn time(rounds: u32, round: impl Fn() -> i32) -> Duration {
    let start = processor_time();
    (0..rounds).for_each(|_| assert_eq!(round(), 285));
    (processor_time() - start) / rounds
}

fn main() {
    // SAFETY: libgccjit does nothing harmful as it is loaded.
    let library = unsafe { Library::new("libgccjit.so.0") }.expect("libgccjit is installed");
    for (level, number) in [(OptLevel::O0, 0), (OptLevel::O2, 2)] {
        let (mut ours, mut theirs) = (Duration::ZERO, Duration::ZERO);
        for _ in 0..TURNS {
            ours += time(OUR_ROUNDS_A_TURN, || with_brisk(level)) / TURNS;
            theirs += time(1, || with_libgccjit(&library, number)) / TURNS;
        }
        println!(
            "-O{number}: brisk {ours:.1?}, libgccjit {theirs:.1?}: {:.0} times quicker",
            theirs.div_duration_f64(ours)
        );
    }
}
