//! A module's code in this process, and typed pointers to its functions.
//!
//! The `unsafe` here runs constructors and turns an address into a function pointer. Neither has a safe form.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Deref;

use brisk_base::HashMap;
use brisk_jit::Image;

use super::{Error, Type};

/// A loaded module. Its code and its variables are freed when this is dropped.
pub struct Program {
    image: Image,
    signatures: HashMap<String, Signature>,
}

/// What a caller in Rust must know of a public function.
pub(super) struct Signature {
    /// The parameters and then the result, with every pointer as [`Type::POINTER`].
    pub types: Vec<Type>,
    pub spelling: String,
}

/// A function of a [`Program`]. It dereferences to the function pointer, which must not outlive the program.
///
/// Calling it is `unsafe`, because a well-formed tree can still write through a wild pointer.
pub struct Entry<'a, F> {
    function: F,
    program: PhantomData<&'a Program>,
}

impl<F> Deref for Entry<'_, F> {
    type Target = F;

    fn deref(&self) -> &F {
        &self.function
    }
}

impl Program {
    pub(super) fn new(mut image: Image, signatures: HashMap<String, Signature>) -> Self {
        // SAFETY: no caller can build a constructor. The compiler's own only lists roots for the collector.
        unsafe { image.construct() };
        Self { image, signatures }
    }

    /// The public function of this name. `F`, such as `unsafe extern "C" fn(i32) -> f64`, must match its signature.
    pub fn function<F: FunctionPointer>(&self, name: &str) -> Result<Entry<'_, F>, Error> {
        let found = self.signatures.get(name).zip(self.address(name));
        let (signature, address) = found.ok_or_else(|| Error::Link(format!("there is no public function '{name}'")))?;
        if signature.types != F::TYPES {
            let asked = std::any::type_name::<F>();
            return Err(Error::Link(format!("'{name}' has type {}, not {asked}", signature.spelling)));
        }
        // SAFETY: `F` is a pointer to an unsafe function, and the address is that of a function of its type.
        Ok(Entry { function: unsafe { std::mem::transmute_copy(&address) }, program: PhantomData })
    }

    /// The address of a public function or variable.
    pub fn address(&self, name: &str) -> Option<*mut u8> {
        self.image.address(name)
    }
}

mod sealed {
    pub trait Sealed {}
}

/// A Rust type that is passed as one of the tree's is: a number, `bool`, a raw pointer or, as a result, `()`.
pub trait Scalar: sealed::Sealed {
    const TYPE: Type;
}

/// An `unsafe extern "C" fn` of up to eight [`Scalar`]s.
pub trait FunctionPointer: Copy + sealed::Sealed {
    /// The parameters, and then the result.
    const TYPES: &[Type];
}

macro_rules! scalars {
    ($($(for<$generic:ident>)? [$rust:ty] $tree:ident),*) => {$(
        impl$(<$generic>)? sealed::Sealed for $rust {}
        impl$(<$generic>)? Scalar for $rust {
            const TYPE: Type = Type::$tree;
        }
    )*};
}

scalars! {
    [()] VOID, [bool] BOOL, [f32] F32, [f64] F64, for<T> [*const T] POINTER, for<T> [*mut T] POINTER,
    [i8] I8, [u8] U8, [i16] I16, [u16] U16, [i32] I32, [u32] U32, [i64] I64, [u64] U64, [isize] I64, [usize] U64
}

macro_rules! function_pointers {
    ($(($($parameter:ident)*))*) => {$(
        impl<$($parameter: Scalar,)* R: Scalar> sealed::Sealed for unsafe extern "C" fn($($parameter),*) -> R {}
        impl<$($parameter: Scalar,)* R: Scalar> FunctionPointer for unsafe extern "C" fn($($parameter),*) -> R {
            const TYPES: &[Type] = &[$($parameter::TYPE,)* R::TYPE];
        }
    )*};
}

function_pointers! { () (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G) (A B C D E F G H) }
