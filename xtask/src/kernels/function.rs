//! A kernel of mixed code: its types and globals, a few helpers that it calls, and a test that runs it on many
//! arguments. The other files of this folder write the parts.

use std::fmt::Write;
use std::ops::Range;

use fastrand::Rng;

use super::place::{Place, Pointers};
use super::types::{Integer, Type};
use crate::dice::Dice;

const ROUNDS: u32 = 60;

#[derive(Clone)]
struct Helper {
    name: String,
    parameters: Vec<Type>,
    result: Type,
    /// The greatest depth that its pointer arguments may point to: zero if it may keep them.
    limit: u32,
    /// It writes nothing but its own variables.
    is_quiet: bool,
    /// Its first parameter counts the calls of itself that are left.
    is_recursive: bool,
    cost: u32,
}

pub struct Generator {
    random: Rng,
    number: u64,
    names: u32,
    pub is_for_clang: bool,
    /// The text so far.
    pub definitions: String,
    pub palette: Vec<Type>,
    /// The commonest type of integer.
    pub usual: Integer,
    pub last_number: i128,
    helpers: Vec<Helper>,
    /// Those in scope, the globals first.
    pub variables: Vec<Place>,
    pub global_count: usize,
    /// The variables that may not be written. While there are any, nothing is written through a pointer.
    pub frozen: Range<usize>,
    /// The counter of a loop over arrays, and the number that it stays below.
    pub sweep: Option<(String, u32)>,
    /// Expressions that can be used again.
    pub recent: Vec<(Type, String)>,
    /// Statements that leave the current one.
    pub exits: Vec<String>,
    /// Of the current block.
    pub depth: u32,
    pub is_quiet: bool,
    pub has_computed_goto: bool,
    /// How many more statements may have others inside.
    pub budget: u32,
    /// How often the current statement may run in one call of its function, and the sum of that so far.
    pub runs: u32,
    pub cost: u32,
}

impl Dice for Generator {
    fn random(&mut self) -> &mut Rng {
        &mut self.random
    }
}

/// Defines `test{number}`.
pub fn kernel(random: Rng, number: u64, is_for_clang: bool) -> String {
    let mut this = Generator {
        random,
        number,
        names: 0,
        is_for_clang,
        definitions: String::new(),
        palette: Vec::new(),
        usual: Integer::new(32, true),
        last_number: 0,
        helpers: Vec::new(),
        variables: Vec::new(),
        global_count: 0,
        frozen: 0..0,
        sweep: None,
        recent: Vec::new(),
        exits: Vec::new(),
        depth: 0,
        is_quiet: false,
        has_computed_goto: false,
        budget: 0,
        runs: 1,
        cost: 0,
    };
    this.choose_types();
    this.global_count = this.variables.len();
    for _ in 0..this.pick(&[0, 0, 1, 1, 2, 3]) {
        this.helper();
    }
    this.kernel();
    this.definitions
}

impl Generator {
    pub fn new_name(&mut self, kind: &str) -> String {
        self.names += 1;
        format!("{kind}{}_{}", self.number, self.names)
    }

    pub fn define_global(&mut self, ty: &Type, may_be_constant: bool) -> String {
        let (name, value) = (self.new_name("g"), self.constant(ty));
        let is_constant = may_be_constant && self.one_in(5);
        let storage = match self.roll(..12) {
            0 if may_be_constant => "static _Thread_local ",
            0..8 => "static ",
            _ => "",
        };
        let qualifier = if is_constant { " const" } else { "" };
        _ = writeln!(self.definitions, "{storage}{ty}{qualifier} {name} = {value};");
        let variable = Place::variable(name.clone(), ty.clone(), 0);
        self.variables.push(if is_constant { variable.read_only() } else { variable });
        name
    }

    /// Starts a function, and returns its list of parameters.
    fn enter(&mut self, parameters: &[Type], depth: u32, reach: u32) -> String {
        self.variables.truncate(self.global_count);
        self.recent.clear();
        self.exits.clear();
        (self.depth, self.cost, self.has_computed_goto) = (depth, 0, self.one_in(2));
        self.frozen = 0..if self.is_quiet { self.global_count } else { 0 };
        let declarations = parameters.iter().enumerate().map(|(at, ty)| {
            self.variables.push(Place { reach, ..Place::variable(format!("p{at}"), ty.clone(), depth) });
            format!("{ty} p{at}")
        });
        Vec::from_iter(declarations).join(", ")
    }

    fn helper(&mut self) {
        let (name, result, is_recursive) = (self.new_name("f"), self.some_value_type(), self.one_in(4));
        let mut parameters = Vec::from_iter(is_recursive.then_some(Type::Integer(Integer::new(32, false))));
        parameters.extend((0..self.pick(&[1, 1, 2, 2, 3, 4, 8])).map(|_| self.some_value_type()));
        let may_keep = self.one_in(2);
        (self.is_quiet, self.budget) = (self.one_in(3), self.roll(..6));
        let mut list = self.enter(&parameters, 1, u32::from(!may_keep));
        let mut body = String::new();
        let fixed = parameters.iter().rposition(|ty| !ty.is_promoted()).map_or(1, |at| at + 2);
        if fixed < parameters.len() && self.one_in(3) {
            body = format!("__builtin_va_list list; __builtin_va_start(list, p{});\n", fixed - 1);
            for (at, ty) in parameters.iter().enumerate().skip(fixed) {
                _ = writeln!(body, "{ty} p{at} = __builtin_va_arg(list, {ty});");
            }
            list = Vec::from_iter(list.split(", ").take(fixed).chain(["..."])).join(", ");
        }
        if is_recursive {
            self.variables[self.global_count] = self.variables[self.global_count].clone().read_only();
        }
        let early = format!("return {}", self.value(&result, 1, 0));
        self.exits.push(early);
        let (variables, statements) = (self.roll(..3), self.roll(..4));
        body += &self.sequence(variables, statements, 2);
        let limit = if may_keep { 0 } else { u32::MAX };
        let mut helper = Helper { name, parameters, result, limit, is_quiet: self.is_quiet, is_recursive, cost: 0 };
        if is_recursive {
            body += &self.recursion(&helper);
        }
        helper.cost = (self.cost + 1) * if is_recursive { 4 } else { 1 };
        let Helper { name, result, .. } = &helper;
        let linkage = self.pick(&["static", "static", "static inline", "APART", "APART", ""]);
        let promise = if self.is_quiet && self.one_in(3) { "__attribute__((pure)) " } else { "" };
        let value = self.value(result, 2, 0);
        _ = writeln!(self.definitions, "{promise}{linkage} {result} {name}({list}) {{\n{body}return {value};\n}}");
        self.helpers.push(helper);
    }

    /// A last call of the function itself, perhaps with an operation left to do.
    fn recursion(&mut self, helper: &Helper) -> String {
        let call = format!("{}(p0 - 1{})", helper.name, self.arguments(&helper.parameters[1..], helper.limit));
        match &helper.result {
            Type::Integer(ty @ Integer { bits: 2.., .. }) if self.one_in(2) => {
                let (operand, operator) = (self.integer(*ty, 1), self.pick(&["+", "*", "-", "^"]));
                format!("if (p0) {{ {} left = {operand}; return left {operator} {call}; }}\n", ty.wrapping())
            }
            _ => format!("if (p0) return {call};\n"),
        }
    }

    /// Each with a comma before it.
    fn arguments(&mut self, parameters: &[Type], limit: u32) -> String {
        let argument = |ty: &Type| match ty.is_number() && self.one_in(4) {
            true => format!(", {}", self.constant(ty)),
            false => format!(", {}", self.value(ty, 1, limit)),
        };
        parameters.iter().map(argument).collect()
    }

    /// A call of a helper, if one fits here and runs no more than `most` statements.
    pub fn call(&mut self, most: u32) -> Option<String> {
        let fits = |helper: &&Helper| (helper.is_quiet || self.frozen.is_empty()) && helper.cost * self.runs <= most;
        let helpers = Vec::from_iter(self.helpers.iter().filter(fits).cloned());
        let helper = self.random.choice(helpers)?;
        self.cost += helper.cost * self.runs;
        let arguments = match helper.is_recursive {
            true => format!("{} % 4{}", self.index(), self.arguments(&helper.parameters[1..], helper.limit)),
            false => self.arguments(&helper.parameters, helper.limit).split_off(2),
        };
        let call = match (self.roll(..8), &helper.name) {
            (0, name) => format!("((typeof(&{name}))hide({name}))({arguments})"),
            (1, name) => format!("(typeof(&{name})[]){{{name}}}[0]({arguments})"),
            (_, name) => format!("{name}({arguments})"),
        };
        // The call might change which object any other place is.
        let place = self.find(|it| it.ty == helper.result && it.is_writable && it.is_fixed && !it.is_in_union);
        Some(match place {
            Some(place) => Self::store(&place, &call),
            None if helper.result.is_number() && !self.is_quiet => {
                format!("{{ {} result = {call}; {}}}\n", helper.result, self.keep("result", &helper.result))
            }
            None => call + ";\n",
        })
    }

    fn kernel(&mut self) {
        let mut parameters = vec![Type::Integer(self.usual)];
        for _ in 0..self.roll(1..6) {
            let ty = self.some_type();
            parameters.push(if ty.is_number() { ty } else { Type::Integer(self.some_integer()) });
        }
        (self.is_quiet, self.budget) = (false, self.roll(8..30));
        let (list, number) = (self.enter(&parameters, 0, 0), self.number);
        // The globals may still point to the variables of the last call.
        let (mut resets, mut keeps) = (String::new(), String::new());
        for global in self.variables[..self.global_count].to_vec().iter().filter(|it| it.pointers == Pointers::Any) {
            for (path, ty) in global.ty.leaves(global.text.clone()) {
                match ty {
                    Type::Pointer { anchor, .. } => _ = writeln!(resets, "{path} = &{anchor};"),
                    _ => keeps += &self.keep(&path, ty),
                }
            }
        }
        let (variables, statements) = (self.pick(&[1, 2, 3, 3, 4, 5, 6, 9, 16]), self.roll(3..8));
        let body = self.sequence(variables, statements, 3);
        let draws = String::from_iter(parameters.iter().enumerate().map(|(at, ty)| match ty {
            Type::Integer(Integer { bits: 1, .. }) => format!("{ty} p{at} = draw() & 1; "),
            Type::Integer(Integer { bits: 65.., .. }) => format!("{ty} p{at} = draw_wide(); "),
            Type::Integer(_) => format!("{ty} p{at} = draw(); "),
            _ => format!("{ty} p{at} = draw_real(); "),
        }));
        let arguments = Vec::from_iter((0..parameters.len()).map(|at| format!("p{at}"))).join(", ");
        _ = writeln!(
            self.definitions,
            "KERNEL kernel{number}({list}) {{\n{resets}{body}}}\nstatic void test{number}(void) {{\n\
             for (int round = 0; round < {ROUNDS}; round++) {{\n{draws}\nkernel{number}({arguments});\n{keeps}}}\n}}"
        );
    }
}
