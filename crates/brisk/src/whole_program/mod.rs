//! Link-time optimization. With `-flto` an object also carries its unit, as it is after inlining, and the link
//! compiles the units that it takes once more, as one. `brisk_link::whole_program` is the linker's side.

mod merge;
mod stored;

use std::path::Path;

use brisk_base::{HashMap, Names};
use brisk_link::whole_program::{Merged, Optimizer, Program};
use brisk_lower::ArgumentOrder;
use brisk_source::Diagnostics;
use brisk_tree::Unit;

use stored::Stored;
pub(crate) use stored::sections;

use crate::generator::Generator;
use crate::{Compilation, Failure, Options, Threads};

/// The [`Optimizer`] to link with. Each unit keeps the options that it was compiled with.
#[derive(Debug)]
pub struct WholeProgram {
    pub passes: brisk_opt::Options,
    pub threads: Threads,
}

impl Optimizer for WholeProgram {
    fn optimize(&self, program: &Program<'_>) -> Result<Vec<Merged>, String> {
        let mut groups: Vec<Vec<(usize, Stored)>> = Vec::new();
        for (number, stored) in program.carriers.iter().map(Stored::read).enumerate() {
            let Some(stored) = stored else { continue };
            match groups.iter_mut().find(|group| group[0].1.has_options_of(&stored)) {
                Some(group) => group.push((number, stored)),
                None => groups.push(vec![(number, stored)]),
            }
        }
        let mut users = HashMap::<&[u8], usize>::default();
        for global in program.carriers.iter().flat_map(|carrier| &carrier.globals) {
            *users.entry(global.name).or_default() += 1;
        }
        let mut merged = Vec::new();
        for group in groups {
            let (carriers, units): (Vec<_>, _) = group.into_iter().unzip();
            let mut other_users = users.clone();
            for global in carriers.iter().flat_map(|&carrier| &program.carriers[carrier].globals) {
                other_users.entry(global.name).and_modify(|count| *count -= 1);
            }
            let is_needed =
                |name: &[u8]| program.outside.contains(name) || other_users.get(name).is_some_and(|&count| count > 0);
            merged.extend(self.compile(units, is_needed)?.map(|object| Merged { object, carriers }));
        }
        Ok(merged)
    }
}

impl WholeProgram {
    /// Gives nothing if the units only compile apart, as when two `asm`s define one label.
    fn compile(&self, units: Vec<Stored>, is_needed: impl Fn(&[u8]) -> bool) -> Result<Option<Vec<u8>>, String> {
        let (target, code) = (units[0].target, units[0].code.clone());
        let options =
            Options { target, code, passes: self.passes.clone(), threads: self.threads.clone(), ..Options::default() };
        let mut names = Names::default();
        let mut unit = Unit::new(target, &mut names);
        let mut generator = Generator::new(&options, ArgumentOrder::default());
        for function in merge::merge(units, &mut unit.symbols, &mut names, is_needed) {
            generator.add_function(function, &unit, &names, &options);
        }
        let mut diagnostics = Diagnostics::new(Default::default());
        let mut compilation = Compilation::new();
        compilation.product = generator.finish(&mut unit, &mut names, Path::new("merged"), &mut diagnostics, &options);
        generator.conclude(&mut compilation, &unit, &names);
        match compilation.product {
            Err(Failure::Internal(fault)) => Err(format!("internal compiler error in link-time optimization: {fault}")),
            product => Ok(product.ok().map(crate::Product::into_bytes)),
        }
    }
}
