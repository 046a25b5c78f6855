use brisk::tree::{BinaryOp, Comparison, Expr, File, Flags, Module, Symbol, Type};
use brisk::{Compilation, FrontEnd, Options, Source};

pub fn main() -> std::process::ExitCode {
    brisk::driver::Driver::new("tiny").with(Tiny).main()
}

struct Tiny;

impl FrontEnd for Tiny {
    fn name(&self) -> &str {
        "tiny"
    }

    fn suffixes(&self) -> &[&str] {
        &["tiny"]
    }

    fn compile(&self, source: Source<'_>, options: &Options) -> Compilation {
        Module::translate(source, options, |module, file| {
            let mut parser = Parser { module, file, rest: file.text(), functions: Vec::new(), locals: Vec::new() };
            while !parser.peek().is_empty() {
                if let Err((token, message)) = parser.function() {
                    return module.error(file.find(token), message);
                }
            }
        })
    }
}

type Parsed<'a, T> = Result<T, (&'a str, String)>;

struct Parser<'a> {
    module: &'a Module,
    file: &'a File,
    rest: &'a str,
    functions: Vec<((&'a str, usize), Symbol)>,
    locals: Vec<(&'a str, Expr)>,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &'a str {
        let rest = self.rest.trim_start();
        let word = rest.find(|letter: char| !letter.is_ascii_alphanumeric()).unwrap_or(rest.len());
        &rest[..rest.ceil_char_boundary(word.max(1))]
    }

    fn take(&mut self, wanted: impl Fn(&str) -> bool) -> Option<&'a str> {
        Some(self.peek()).filter(|token| wanted(token)).inspect(|it| self.rest = &self.rest.trim_start()[it.len()..])
    }

    fn expect(&mut self, text: &str) -> Parsed<'a, &'a str> {
        self.take(|token| token == text).ok_or((self.peek(), format!("expected '{text}'")))
    }

    fn name(&mut self) -> Parsed<'a, &'a str> {
        self.take(|token| token.starts_with(char::is_alphabetic)).ok_or((self.peek(), "expected a name".into()))
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<'a, T>) -> Parsed<'a, Vec<T>> {
        let mut items = Vec::new();
        while self.expect(")").is_err() {
            items.push(if items.is_empty() { item(self)? } else { self.expect(",").and_then(|_| item(self))? });
        }
        Ok(items)
    }

    fn function(&mut self) -> Parsed<'a, ()> {
        let (module, name) = (self.module, self.name()?);
        let parameters = self.expect("(").and_then(|_| self.list(Self::name))?;
        let linkage = if self.expect(";").is_ok() { Flags::EXTERN } else { Flags::PUBLIC };
        module.locate(self.file.find(name));
        let function = module.function(name, module.signature(&vec![Type::I64; parameters.len()], Type::I64), linkage);
        self.functions.push(((name, parameters.len()), function));
        if linkage == Flags::PUBLIC {
            self.locals = parameters.iter().copied().zip(module.begin_function(function, &parameters)).collect();
            self.block()?;
            module.return_value(module.int(Type::I64, 0));
            module.end();
        }
        Ok(())
    }

    fn expression(&mut self, level: usize) -> Parsed<'a, Expr> {
        let Some(operators) = ["<=", "+-", "*/%"].get(level) else { return self.operand() };
        let (module, mut left) = (self.module, self.expression(level + 1)?);
        while let Some(operator) = self.take(|token| token.len() == 1 && operators.contains(token)) {
            let right = self.expression(level + 1)?;
            left = match operator {
                "<" => module.convert(module.compare(Comparison::Less, left, right), Type::I64),
                "=" => module.convert(module.compare(Comparison::Equal, left, right), Type::I64),
                "+" => module.binary(BinaryOp::Add, left, right),
                "-" => module.binary(BinaryOp::Subtract, left, right),
                "*" => module.binary(BinaryOp::Multiply, left, right),
                "/" => module.binary(BinaryOp::Divide, left, right),
                _ => module.binary(BinaryOp::Remainder, left, right),
            };
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<'a, Expr> {
        if let Ok(number) = self.peek().parse::<i64>() {
            return self.expect(self.peek()).map(|_| self.module.int(Type::I64, number));
        } else if self.expect("(").is_ok() {
            return self.expression(0).and_then(|inner| self.expect(")").map(|_| inner));
        }
        let name = self.name()?;
        let arguments = self.expect("(").ok().map(|_| self.list(|parser| parser.expression(0))).transpose()?;
        let Some(arguments) = arguments else { return self.variable(name) };
        let found = self.functions.iter().find(|(key, _)| *key == (name, arguments.len()));
        let (_, function) = found.ok_or((name, format!("no function '{name}' takes {} arguments", arguments.len())))?;
        Ok(self.module.call(*function, &arguments))
    }

    fn variable(&self, name: &'a str) -> Parsed<'a, Expr> {
        Ok(self.locals.iter().rfind(|local| local.0 == name).ok_or((name, format!("'{name}' is not declared")))?.1)
    }

    fn block(&mut self) -> Parsed<'a, ()> {
        let (module, outer) = (self.module, self.expect("{").map(|_| self.locals.len())?);
        while self.expect("}").is_err() {
            module.locate(self.file.find(self.peek()));
            match self.take(|token| ["if", "while", "let", "set", "return"].contains(&token)) {
                Some("if") => module.begin_if(module.convert(self.expression(0)?, Type::BOOL)),
                Some("while") => _ = module.begin_while(module.convert(self.expression(0)?, Type::BOOL)),
                keyword => {
                    self.simple_statement(keyword)?;
                    continue;
                }
            }
            self.block().map(|()| module.end())?;
        }
        self.locals.truncate(outer);
        Ok(())
    }

    fn simple_statement(&mut self, keyword: Option<&str>) -> Parsed<'a, &'a str> {
        let name = if let Some("let" | "set") = keyword { (self.name()?, self.expect("=")?).0 } else { "" };
        match (keyword, self.expression(0)?) {
            (Some("let"), value) => self.locals.push((name, self.module.local(name, value))),
            (Some("set"), value) => self.module.assign(self.variable(name)?, value),
            (Some(_), value) => self.module.return_value(value),
            (None, value) => self.module.evaluate(value),
        }
        self.expect(";")
    }
}
