//! The border with C. X has one integer type and one float; a C function, struct or variable says how it stores
//! each value, and the value is converted as it crosses.

use std::rc::Rc;

use brisk::tree::{self, Comparison, Expr, Flags, Symbol};

use crate::compiler::{Compiler, Meaning, Value};
use crate::runtime::Library;
use crate::syntax::{Argument, ExpressionKind, Header, Name, Path, TypeName};
use crate::types::{Signature, Type, Types};

/// How a value of an X type is kept in a variable, a field or an argument.
#[derive(Clone)]
pub struct Stored {
    pub ty: Type,
    pub raw: tree::Type,
    pub form: Form,
}

#[derive(Clone)]
pub enum Form {
    /// As X itself keeps it.
    Native,
    /// As a number or a pointer of another type.
    Converted,
    /// As a pointer to the elements. A string that comes from C is copied.
    Elements,
    /// A `void *`, to which any record, array or string can be passed.
    Untyped,
    /// A struct itself, rather than a pointer to it.
    Inline,
    /// A pointer to a function.
    Callback(Rc<ForeignFunction>),
}

pub struct ForeignFunction {
    pub signature: tree::Type,
    pub parameters: Vec<Stored>,
    pub variadic: bool,
    pub result: Stored,
}

impl Stored {
    pub fn is_native(&self) -> bool {
        matches!(self.form, Form::Native)
    }
}

impl Types<'_> {
    pub fn native(&self, ty: Type) -> Stored {
        Stored { ty, raw: self.stored(ty), form: Form::Native }
    }
}

/// The types that only an `extern` declaration can name.
pub fn number_named(name: &str) -> Option<Stored> {
    use tree::Type as Raw;
    let ints = [("i8", Raw::I8), ("i16", Raw::I16), ("i32", Raw::I32), ("i64", Raw::I64)];
    let unsigned = [("u8", Raw::U8), ("u16", Raw::U16), ("u32", Raw::U32), ("u64", Raw::U64)];
    let (_, raw) =
        ints.into_iter().chain(unsigned).chain([("f32", Raw::F32), ("f64", Raw::F64)]).find(|it| it.0 == name)?;
    Some(Stored { ty: if name.starts_with('f') { Type::FLOAT } else { Type::INT }, raw, form: Form::Converted })
}

impl<'a> Compiler<'a> {
    pub fn declare_extern(&mut self, name: Name<'a>, header: &Header<'a>) -> Meaning {
        if name == "main" {
            self.error(name, "'main' cannot be 'extern'");
        }
        let parameters = Vec::from_iter(header.parameters.iter().map(|parameter| &parameter.ty));
        let function = self.foreign_function(&parameters, header.variadic, header.result.as_ref(), true);
        Meaning::Foreign(self.module.function(name, function.signature, Flags::EXTERN), function)
    }

    fn foreign_function(
        &mut self,
        parameters: &[&TypeName<'a>],
        variadic: bool,
        result: Option<&TypeName<'a>>,
        x_calls: bool,
    ) -> Rc<ForeignFunction> {
        let parameters = Vec::from_iter(parameters.iter().map(|name| self.foreign_type(name, x_calls)));
        let result = result.map_or(self.types.native(Type::NOTHING), |name| self.foreign_type(name, false));
        let raw = Vec::from_iter(parameters.iter().map(|parameter| parameter.raw));
        let signature = match variadic {
            true => self.module.variadic_signature(&raw, result.raw),
            false => self.module.signature(&raw, result.raw),
        };
        Rc::new(ForeignFunction { signature, parameters, variadic, result })
    }

    /// Arrays and functions can only go to C, and not come from it.
    fn foreign_type(&mut self, name: &TypeName<'a>, goes_to_c: bool) -> Stored {
        match name {
            &TypeName::Named(Path { module: None, name }) if let Some(number) = number_named(name) => number,
            TypeName::Function(_, parameters, result) if goes_to_c => {
                let function = self.foreign_function(&Vec::from_iter(parameters), false, result.as_deref(), false);
                self.callback(function, tree::Type::POINTER)
            }
            TypeName::Array(at, _) | TypeName::Function(at, ..) if !goes_to_c => {
                self.types.native(self.error(at, "C cannot give X an array or a function: use 'pointer'").ty)
            }
            _ => {
                let ty = self.resolve(name);
                self.as_c_takes(ty)
            }
        }
    }

    pub fn callback(&mut self, function: Rc<ForeignFunction>, raw: tree::Type) -> Stored {
        let parameters = function.parameters.iter().map(|parameter| parameter.ty).collect();
        let ty = self.types.function(&Signature { parameters, result: function.result.ty });
        Stored { ty, raw, form: Form::Callback(function) }
    }

    fn as_c_takes(&self, ty: Type) -> Stored {
        let form = match ty {
            Type::POINTER => Form::Untyped,
            _ if self.types.is_sequence(ty) => Form::Elements,
            _ if self.types.record(ty).is_some() => Form::Converted,
            _ => return self.types.native(ty),
        };
        Stored { ty, raw: tree::Type::POINTER, form }
    }

    /// Reads a place.
    pub fn load(&mut self, place: Expr, stored: &Stored) -> Value {
        let (module, own) = (self.module, self.types.stored(stored.ty));
        let expr = match stored.form {
            Form::Native => place,
            Form::Elements => self.string_from_c(place),
            Form::Inline => module.convert(module.address_of(place), own),
            Form::Converted | Form::Untyped | Form::Callback(_) => module.convert(place, own),
        };
        Value::new(expr, stored.ty)
    }

    /// Takes a value that C has passed or returned.
    fn receive(&mut self, raw: Expr, stored: &Stored) -> Value {
        let Form::Inline = stored.form else { return self.load(raw, stored) };
        let module = self.module;
        module.begin_scope();
        let (value, copy) = (module.local("", raw), module.local("", module.allocate(self.callable.heap, stored.raw)));
        module.assign(module.deref(copy), value);
        Value::new(module.end_with(copy), stored.ty)
    }

    /// What to write to a place, or to pass to C.
    pub fn store(&self, value: Value, stored: &Stored) -> Expr {
        let module = self.module;
        match stored.form {
            Form::Native => value.expr,
            Form::Inline => module.deref(value.expr),
            _ if self.types.is_sequence(value.ty) => module.convert(module.field(value.expr, "data"), stored.raw),
            _ => module.convert(value.expr, stored.raw),
        }
    }

    pub fn check_storable(&self, at: &str, stored: &Stored) {
        if !stored.is_native() && self.types.is_reference(stored.ty) {
            let why = match stored.form {
                Form::Inline => "set its fields one by one",
                _ => "the collector would not see a pointer that C keeps",
            };
            self.error(at, format_args!("'{at}' cannot be set from X: {why}"));
        }
    }

    /// A copy of a C string. A null pointer gives an empty one.
    pub fn string_from_c(&mut self, text: Expr) -> Expr {
        let (module, zero) = (self.module, self.int(0).expr);
        module.begin_scope();
        let text = module.local("", module.convert(text, tree::Type::POINTER));
        let is_null = module.compare(Comparison::Equal, text, module.zero(tree::Type::POINTER));
        module.assign(text, module.select(is_null, module.convert(module.string(""), tree::Type::POINTER), text));
        let length = module.local("", module.convert(self.call_library(Library::Strlen, &[text]), tree::Type::I64));
        let string = self.allocate(Type::STRING, length);
        self.copy_elements(Type::STRING, (string, zero), text, length);
        module.end_with(string)
    }

    /// The arguments are kept in locals until the result is made, so the collector frees nothing that C is using.
    pub fn call_c(
        &mut self,
        at: &str,
        symbol: Symbol,
        function: &ForeignFunction,
        arguments: &[Argument<'a>],
    ) -> Value {
        let module = self.module;
        self.check_count(at, arguments.len(), function.parameters.len(), function.variadic);
        module.begin_scope();
        let passed = arguments.iter().enumerate().map(|(index, it)| self.pass(it, function.parameters.get(index)));
        let call = module.call(symbol, &Vec::from_iter(passed));
        if function.result.ty == Type::NOTHING {
            module.evaluate(call);
            return self.end_with_nothing();
        }
        let result = self.receive(call, &function.result);
        Value::new(module.end_with(result.expr), result.ty)
    }

    fn pass(&mut self, Argument { value: argument, .. }: &Argument<'a>, parameter: Option<&Stored>) -> Expr {
        let (module, at) = (self.module, argument.at);
        let value = match parameter {
            Some(&Stored { form: Form::Converted | Form::Elements | Form::Callback(_), raw, .. })
                if matches!((&argument.kind, module.kind(raw)), (ExpressionKind::Nil, tree::Kind::Pointer { .. })) =>
            {
                return module.zero(raw);
            }
            Some(&Stored { form: Form::Callback(ref callback), ty, raw }) => {
                let Some(Meaning::Function(symbol, signature)) = self.meaning(argument) else {
                    return self.error(at, "C can only be given a function that is declared outside any other").expr;
                };
                let found = self.types.function(&signature);
                self.coerce(at, Value::new(symbol.into(), found), ty);
                return module.convert(module.address_of(self.define_adapter(symbol, callback)), raw);
            }
            None | Some(Stored { form: Form::Untyped, .. }) => {
                let value = self.expression(argument, None);
                let is_address = self.types.may_be_nil(value.ty) || self.types.is_sequence(value.ty);
                let is_number = [Type::INT, Type::FLOAT, Type::BOOL].contains(&value.ty) && parameter.is_none();
                if is_address || is_number { value } else { self.coerce(at, value, Type::POINTER) }
            }
            Some(stored) => self.expect(argument, stored.ty),
        };
        let (kept, stored) = (self.keep(value), parameter.cloned().unwrap_or_else(|| self.as_c_takes(value.ty)));
        if let Form::Inline = stored.form {
            let is_nil = module.compare(Comparison::Equal, kept, module.zero(self.types.stored(value.ty)));
            self.fail_if(is_nil, at, "nil cannot be passed as a struct", &[]);
        }
        self.store(Value::new(kept, value.ty), &stored)
    }

    /// A function with C's types, which calls one of X's.
    fn define_adapter(&mut self, target: Symbol, callback: &ForeignFunction) -> Symbol {
        let module = self.module;
        let adapter = module.function("x_callback", callback.signature, Flags::ARTIFICIAL);
        let given = module.begin_function(adapter, &vec![""; callback.parameters.len()]);
        module.locate(tree::Location::NONE);
        let outer = std::mem::replace(&mut self.callable.heap, tree::Heap::Traced);
        let arguments = given.iter().zip(&callback.parameters).map(|(&raw, stored)| self.receive(raw, stored).expr);
        let result = Value::new(module.call(target, &Vec::from_iter(arguments)), callback.result.ty);
        self.callable.heap = outer;
        match result.ty {
            Type::NOTHING => module.evaluate(result.expr),
            _ => module.return_value(self.store(result, &callback.result)),
        }
        module.end();
        adapter
    }
}
