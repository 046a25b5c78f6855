//! What comes of compiling one source.

use std::io;
use std::time::Duration;

use brisk_base::Names;
use brisk_opt::{DumpFormat, Report};
use brisk_symbols::{SymbolId, SymbolTable};

pub struct Compilation {
    pub product: Result<Product, Failure>,
    /// Errors, warnings and notes, ready to be shown.
    pub messages: Vec<u8>,
    /// The rule for make, if the options asked for one.
    pub rule: Option<Vec<u8>>,
    /// What the product must be linked with, such as the libraries that its source imports.
    pub link_inputs: Vec<brisk_link::Input>,
    pub dumps: Vec<Dump>,
    /// What a back end other than the native one has to tell.
    pub backend: Option<crate::BackendReport>,
    /// The time in each phase and pass, summed over the threads, if the options asked for it.
    pub times: Vec<(&'static str, Duration)>,
    /// The functions that a bisection holds, with their hashes.
    pub bisected: Vec<(String, u64)>,
    /// The compiler's tables. They are freed with this value, so a program that is about to exit can skip that.
    #[cfg(feature = "c")]
    pub(crate) remains: Vec<Box<dyn std::any::Any>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The messages say what is wrong.
    Errors,
    /// The source has assembly that the built-in assembler does not know, which the messages name.
    /// Another assembler may know it.
    UnknownAssembly,
    /// A verifier has found a fault in the compiler.
    Internal(String),
}

impl From<&brisk_object::Error> for Failure {
    fn from(error: &brisk_object::Error) -> Self {
        match error.kind {
            brisk_object::ErrorKind::UnknownAssembly => Failure::UnknownAssembly,
            brisk_object::ErrorKind::Invalid => Failure::Errors,
        }
    }
}

pub enum Product {
    Text(Vec<u8>),
    Code(brisk_object::Output),
}

/// The whole unit after one pass.
#[derive(Clone, Debug)]
pub struct Dump {
    pub pass: &'static str,
    pub format: DumpFormat,
    pub text: String,
}

impl Product {
    pub(crate) const EMPTY: Product = Product::Text(Vec::new());

    pub fn write_to(&self, out: &mut impl io::Write) -> io::Result<()> {
        match self {
            Product::Text(text) => out.write_all(text),
            Product::Code(code) => code.write_to(out),
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        match self {
            Product::Text(text) => text,
            Product::Code(code) => code.into_bytes(),
        }
    }
}

impl Compilation {
    pub(crate) fn new() -> Self {
        let product = Ok(Product::EMPTY);
        Self {
            product,
            messages: vec![],
            rule: None,
            link_inputs: vec![],
            dumps: vec![],
            backend: None,
            times: vec![],
            bisected: vec![],
            #[cfg(feature = "c")]
            remains: vec![],
        }
    }

    /// Puts the functions in the order of their symbols, whichever thread had them.
    pub(crate) fn take_report(&mut self, mut report: Report, symbols: &SymbolTable, names: &Names) {
        report.dumps.sort_by_key(|dump| dump.function);
        for brisk_opt::Dump { pass, format, text, .. } in report.dumps {
            match self.dumps.iter_mut().find(|dump| (dump.pass, dump.format) == (pass, format)) {
                Some(dump) => dump.text.extend(["\n", &text]),
                None => self.dumps.push(Dump { pass, format, text }),
            }
        }
        report.bisected.sort_unstable();
        let named = |(function, hash): (SymbolId, u64)| Some((names.text(symbols[function].name?).into_owned(), hash));
        self.bisected = report.bisected.into_iter().filter_map(named).collect();
        self.times = report.times;
        if let Some(fault) = report.faults.into_iter().min() {
            self.product = Err(Failure::Internal(fault));
        }
    }
}
