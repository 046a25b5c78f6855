//! libgccjit, loaded when it is needed, behind safe functions.
//!
//! This is the only `unsafe` code of the back end: there is no other way to call into a shared library. It is
//! sound because every handle borrows the context that owns it, each has the type that the header gives it,
//! and the library checks its arguments, null ones too, and records a mistake as the context's first error.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_long, c_uint, c_void};
use std::marker::PhantomData;

/// A Rust value that stands for one argument.
pub trait Argument {
    type Raw;
    type Held;

    /// What must stay alive during the call.
    fn hold(self) -> Self::Held;
    fn raw(held: &Self::Held) -> Self::Raw;
}

macro_rules! as_themselves {
    ($($ty:ty),*) => {$(
        impl Argument for $ty {
            type Raw = Self;
            type Held = Self;

            fn hold(self) -> Self {
                self
            }

            fn raw(held: &Self) -> Self {
                *held
            }
        }
    )*};
}

macro_rules! handles {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $name<'c>(*mut c_void, PhantomData<&'c Context>);

        as_themselves!($name<'_>);
    )*};
}

handles!(Location, Type, Field, Record, Function, Parameter, Block, Value, Place, Case, Asm);
as_themselves!(c_int, c_uint, c_long, usize, f64, &Value<'_>);

impl Argument for &[u8] {
    type Raw = *const c_char;
    type Held = CString;

    fn hold(self) -> CString {
        CString::new(self.split(|&byte| byte == 0).next().unwrap_or_default()).unwrap_or_default()
    }

    fn raw(held: &CString) -> *const c_char {
        held.as_ptr()
    }
}

/// A null pointer, where a name or a list may be left out.
pub struct Absent;

impl Argument for Absent {
    type Raw = *const c_char;
    type Held = ();

    fn hold(self) {}

    fn raw((): &()) -> *const c_char {
        std::ptr::null()
    }
}

/// The length of a list of one value.
pub struct One;

impl Argument for One {
    type Raw = usize;
    type Held = ();

    fn hold(self) {}

    fn raw((): &()) -> usize {
        1
    }
}

impl Location<'_> {
    pub const NONE: Self = Location(std::ptr::null_mut(), PhantomData);
}

impl Type<'_> {
    pub fn exists(self) -> bool {
        !self.0.is_null()
    }
}

/// Each row is a function without its `gcc_jit_`. `&context` says that the context is its first argument, and a
/// list in brackets is passed as its length and its address.
macro_rules! functions {
    ($($name:ident($(&$this:ident;)? $($argument:ident: $ty:ty),*)
        $([$list:ident: $item:ty; $count:ty] ($($last:ident: $last_ty:ty)?))? $(-> $result:ty)?;)*) => {
        /// The functions' addresses.
        struct Table {
            $($name: unsafe extern "C" fn(),)*
        }

        impl Table {
            fn load(library: &libloading::Library) -> Result<Table, libloading::Error> {
                // SAFETY: each is a function, and is called only with its own type.
                unsafe { Ok(Table { $($name: *library.get(concat!("gcc_jit_", stringify!($name)))?,)* }) }
            }
        }

        impl<'c> Jit<'c> {$(
            pub fn $name(self $(, $argument: $ty)* $(, $list: &[$item] $(, $last: $last_ty)?)?) $(-> $result)? {
                $(let $this = self.0.raw;)?
                $(let $argument = $argument.hold();)*
                // SAFETY: the type is the header's, and all that the arguments point to outlives the call.
                unsafe {
                    let function = std::mem::transmute::<
                        unsafe extern "C" fn(),
                        unsafe extern "C" fn(
                            $(functions!(@pointer $this),)? $(<$ty as Argument>::Raw,)* $($count, *const $item $(, $last_ty)?)?
                        ) $(-> $result)?,
                    >(self.0.table.$name);
                    function($($this,)? $(<$ty>::raw(&$argument),)* $($list.len() as $count, $list.as_ptr() $(, $last)?)?)
                }
            }
        )*}
    };
    (@pointer $this:ident) => { *mut c_void };
}

functions! {
    context_add_command_line_option(&context; option: &[u8]);
    context_set_bool_option(&context; option: c_int, value: c_int);
    context_set_bool_allow_unreachable_blocks(&context; value: c_int);
    context_set_bool_print_errors_to_stderr(&context; value: c_int);
    context_compile_to_file(&context; kind: c_int, path: &[u8]);
    context_new_location(&context; file: &[u8], line: c_int, column: c_int) -> Location<'c>;

    context_get_type(&context; number: c_int) -> Type<'c>;
    type_get_pointer(ty: Type<'c>) -> Type<'c>;
    type_get_const(ty: Type<'c>) -> Type<'c>;
    type_get_aligned(ty: Type<'c>, bytes: usize) -> Type<'c>;
    type_get_vector(lane: Type<'c>, lanes: usize) -> Type<'c>;
    type_is_pointer(ty: Type<'c>) -> Type<'c>;
    context_new_array_type(&context; at: Location<'c>, element: Type<'c>, length: c_int) -> Type<'c>;
    context_new_field(&context; at: Location<'c>, ty: Type<'c>, name: &[u8]) -> Field<'c>;
    context_new_struct_type(&context; at: Location<'c>, name: &[u8]) [fields: Field<'c>; c_int] () -> Record<'c>;
    struct_as_type(record: Record<'c>) -> Type<'c>;
    context_new_function_ptr_type(&context; at: Location<'c>, result: Type<'c>)
        [parameters: Type<'c>; c_int] (is_variadic: c_int) -> Type<'c>;

    context_new_param(&context; at: Location<'c>, ty: Type<'c>, name: &[u8]) -> Parameter<'c>;
    param_as_lvalue(parameter: Parameter<'c>) -> Place<'c>;
    param_as_rvalue(parameter: Parameter<'c>) -> Value<'c>;
    context_new_function(&context; at: Location<'c>, kind: c_int, result: Type<'c>, name: &[u8])
        [parameters: Parameter<'c>; c_int] (is_variadic: c_int) -> Function<'c>;
    context_get_builtin_function(&context; name: &[u8]) -> Function<'c>;
    function_get_param(function: Function<'c>, number: c_int) -> Parameter<'c>;
    function_get_param_count(function: Function<'c>) -> usize;
    function_get_address(function: Function<'c>, at: Location<'c>) -> Value<'c>;
    function_new_local(function: Function<'c>, at: Location<'c>, ty: Type<'c>, name: &[u8]) -> Place<'c>;
    function_new_block(function: Function<'c>, name: Absent) -> Block<'c>;
    context_new_global(&context; at: Location<'c>, kind: c_int, ty: Type<'c>, name: &[u8]) -> Place<'c>;
    global_set_initializer_rvalue(global: Place<'c>, value: Value<'c>) -> Place<'c>;
    lvalue_set_alignment(place: Place<'c>, bytes: c_uint);
    lvalue_set_tls_model(place: Place<'c>, model: c_int);

    lvalue_as_rvalue(place: Place<'c>) -> Value<'c>;
    lvalue_get_address(place: Place<'c>, at: Location<'c>) -> Value<'c>;
    lvalue_access_field(record: Place<'c>, at: Location<'c>, field: Field<'c>) -> Place<'c>;
    rvalue_dereference(pointer: Value<'c>, at: Location<'c>) -> Place<'c>;
    rvalue_dereference_field(pointer: Value<'c>, at: Location<'c>, field: Field<'c>) -> Place<'c>;
    rvalue_get_type(value: Value<'c>) -> Type<'c>;
    context_new_array_access(&context; at: Location<'c>, pointer: Value<'c>, index: Value<'c>) -> Place<'c>;
    context_new_rvalue_from_long(&context; ty: Type<'c>, value: c_long) -> Value<'c>;
    context_new_rvalue_from_double(&context; ty: Type<'c>, value: f64) -> Value<'c>;
    context_new_rvalue_from_ptr(&context; ty: Type<'c>, address: usize) -> Value<'c>;
    context_new_string_literal(&context; text: &[u8]) -> Value<'c>;
    context_new_rvalue_from_vector(&context; at: Location<'c>, ty: Type<'c>) [lanes: Value<'c>; usize] () -> Value<'c>;
    context_new_array_constructor(&context; at: Location<'c>, ty: Type<'c>) [elements: Value<'c>; usize] () -> Value<'c>;
    context_new_struct_constructor(&context; at: Location<'c>, ty: Type<'c>, count: One, fields: Absent, value: &Value<'c>) -> Value<'c>;
    context_new_unary_op(&context; at: Location<'c>, op: c_int, ty: Type<'c>, a: Value<'c>) -> Value<'c>;
    context_new_binary_op(&context; at: Location<'c>, op: c_int, ty: Type<'c>, a: Value<'c>, b: Value<'c>) -> Value<'c>;
    context_new_comparison(&context; at: Location<'c>, op: c_int, a: Value<'c>, b: Value<'c>) -> Value<'c>;
    context_new_cast(&context; at: Location<'c>, value: Value<'c>, ty: Type<'c>) -> Value<'c>;
    context_new_bitcast(&context; at: Location<'c>, value: Value<'c>, ty: Type<'c>) -> Value<'c>;
    context_new_call(&context; at: Location<'c>, callee: Function<'c>) [arguments: Value<'c>; c_int] () -> Value<'c>;
    context_new_call_through_ptr(&context; at: Location<'c>, callee: Value<'c>) [arguments: Value<'c>; c_int] () -> Value<'c>;

    block_add_eval(block: Block<'c>, at: Location<'c>, value: Value<'c>);
    block_add_assignment(block: Block<'c>, at: Location<'c>, place: Place<'c>, value: Value<'c>);
    block_end_with_jump(block: Block<'c>, at: Location<'c>, target: Block<'c>);
    block_end_with_conditional(block: Block<'c>, at: Location<'c>, test: Value<'c>, then: Block<'c>, otherwise: Block<'c>);
    context_new_case(&context; least: Value<'c>, greatest: Value<'c>, target: Block<'c>) -> Case<'c>;
    block_end_with_switch(block: Block<'c>, at: Location<'c>, value: Value<'c>, default: Block<'c>) [cases: Case<'c>; c_int] ();
    block_end_with_return(block: Block<'c>, at: Location<'c>, value: Value<'c>);
    block_end_with_void_return(block: Block<'c>, at: Location<'c>);
    block_add_extended_asm(block: Block<'c>, at: Location<'c>, template: &[u8]) -> Asm<'c>;
    extended_asm_set_volatile_flag(asm: Asm<'c>, value: c_int);
    extended_asm_add_output_operand(asm: Asm<'c>, name: Absent, constraint: &[u8], place: Place<'c>);
    extended_asm_add_input_operand(asm: Asm<'c>, name: Absent, constraint: &[u8], value: Value<'c>);
    extended_asm_add_clobber(asm: Asm<'c>, name: &[u8]);
}

/// One compilation's objects, which are freed with it.
pub struct Context {
    raw: *mut c_void,
    table: Table,
    first_error: unsafe extern "C" fn(*mut c_void) -> *const c_char,
    release: unsafe extern "C" fn(*mut c_void),
}

/// The way to the library's functions.
#[derive(Clone, Copy)]
pub struct Jit<'c>(pub &'c Context);

impl Context {
    /// The library is never unloaded, since GCC leaves handlers and state behind.
    pub fn open(name: &OsStr) -> Result<Context, libloading::Error> {
        // SAFETY: libgccjit's initializers only set up its own state, and the three types are the header's.
        unsafe {
            let library = std::mem::ManuallyDrop::new(libloading::Library::new(name)?);
            let acquire: unsafe extern "C" fn() -> *mut c_void = *library.get("gcc_jit_context_acquire")?;
            let (first_error, release) =
                (*library.get("gcc_jit_context_get_first_error")?, *library.get("gcc_jit_context_release")?);
            Ok(Context { table: Table::load(&library)?, first_error, release, raw: acquire() })
        }
    }

    pub fn first_error(&self) -> Option<String> {
        // SAFETY: the result is null, or a string that lives as long as the context.
        unsafe {
            let message = (self.first_error)(self.raw);
            (!message.is_null()).then(|| CStr::from_ptr(message).to_string_lossy().into_owned())
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: no handle outlives the context.
        unsafe { (self.release)(self.raw) }
    }
}
