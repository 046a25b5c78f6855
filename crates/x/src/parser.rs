//! Recursive descent from tokens to syntax. After an error it goes on at the next declaration that starts a line.

use crate::lexer::{self, Kind, Token};
use crate::syntax::*;

/// Everything after the parser recurses as deep as the source nests, so that is bounded here.
const DEEPEST: u32 = 200;

/// From the loosest to the tightest.
const PRECEDENCE: [&[&str]; 9] = [
    &["||"],
    &["&&"],
    &["==", "!=", "<", "<=", ">", ">="],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

const ASSIGNMENTS: [&str; 11] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="];
const ITEM_STARTS: [&str; 7] = ["import", "pub", "record", "fn", "extern", "let", "var"];

/// Where in the text, and what is wrong there.
pub type Error<'a> = (&'a str, String);
type Parsed<'a, T> = Result<T, Error<'a>>;

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    depth: u32,
}

pub fn parse(text: &str) -> Result<Vec<Item<'_>>, Vec<Error<'_>>> {
    let mut parser = Parser { tokens: lexer::tokens(text), next: 0, depth: 0 };
    let (mut items, mut errors) = (Vec::new(), Vec::new());
    while parser.peek().kind != Kind::End {
        let start = parser.next;
        match parser.item() {
            Ok(item) => items.push(item),
            Err(error) => {
                errors.push(error);
                (parser.next, parser.depth) = (parser.next.max(start + 1), 0);
                let resumes = |token: Token| token.starts_line && ITEM_STARTS.contains(&token.text);
                while parser.peek().kind != Kind::End && !resumes(parser.peek()) {
                    parser.next += 1;
                }
            }
        }
    }
    if errors.is_empty() { Ok(items) } else { Err(errors) }
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.next]
    }

    fn second(&self) -> Token<'a> {
        self.tokens[(self.next + 1).min(self.tokens.len() - 1)]
    }

    fn take_any(&mut self, texts: &[&str]) -> Option<&'a str> {
        let text = Some(self.peek().text).filter(|text| texts.contains(text))?;
        self.next += 1;
        Some(text)
    }

    fn take(&mut self, text: &str) -> bool {
        self.take_any(&[text]).is_some()
    }

    fn expected<T>(&self, what: &str) -> Parsed<'a, T> {
        let Token { kind, text, .. } = self.peek();
        Err(match kind {
            Kind::Stray => (text, format!("stray '{text}' in the program")),
            Kind::End => (text, format!("expected {what} at the end of the file")),
            _ => (text, format!("expected {what} before '{text}'")),
        })
    }

    fn expect(&mut self, text: &str) -> Parsed<'a, &'a str> {
        self.take_any(&[text]).map_or_else(|| self.expected(&format!("'{text}'")), Ok)
    }

    /// A missing semicolon is shown where it belongs, which is often the line before.
    fn semicolon(&mut self) -> Parsed<'a, ()> {
        let (last, is_stray) = (self.tokens[self.next - 1].text, self.peek().kind == Kind::Stray);
        self.expect(";").map(drop).map_err(|(at, message)| (if is_stray { at } else { &last[last.len()..] }, message))
    }

    fn name(&mut self) -> Parsed<'a, Name<'a>> {
        let Token { kind: Kind::Name, text, .. } = self.peek() else { return self.expected("a name") };
        self.next += 1;
        Ok(text)
    }

    fn deepen(&mut self) -> Parsed<'a, ()> {
        self.depth += 1;
        if self.depth > DEEPEST { Err((self.peek().text, "this is nested too deeply".into())) } else { Ok(()) }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<'a, T>) -> Parsed<'a, T> {
        let depth = self.depth;
        self.deepen()?;
        let result = parse(self);
        self.depth = depth;
        result
    }

    /// Items with commas between them, and perhaps after the last, up to `close`.
    fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<'a, T>) -> Parsed<'a, Vec<T>> {
        let mut items = Vec::new();
        while !self.take(close) {
            items.push(item(self)?);
            if !self.take(",") && self.peek().text != close {
                return self.expected(&format!("',' or '{close}'"));
            }
        }
        Ok(items)
    }

    /// What `parse` reads, if `introducer` comes first.
    fn after<T>(&mut self, introducer: &str, parse: fn(&mut Self) -> Parsed<'a, T>) -> Parsed<'a, Option<T>> {
        self.take(introducer).then(|| parse(self)).transpose()
    }

    fn item(&mut self) -> Parsed<'a, Item<'a>> {
        let is_public = self.take("pub");
        let Some(keyword) = self.take_any(if is_public { &["record", "fn", "let", "var"] } else { &ITEM_STARTS })
        else {
            return self.expected(if is_public { "'fn', 'record', 'let' or 'var'" } else { "a declaration" });
        };
        if keyword == "extern" {
            self.expect("fn")?;
        }
        let name = self.name()?;
        let kind = match keyword {
            "import" => self.semicolon().map(|()| ItemKind::Import)?,
            "record" => ItemKind::Record(self.expect("{").and_then(|_| self.list("}", Self::typed))?),
            "fn" => ItemKind::Function(self.function()?),
            "extern" => ItemKind::Extern(self.header(true).and_then(|header| self.semicolon().map(|()| header))?),
            _ => ItemKind::Variable(self.variable(keyword)?),
        };
        Ok(Item { name, is_public, kind })
    }

    fn typed(&mut self) -> Parsed<'a, Typed<'a>> {
        let name = self.name()?;
        self.expect(":")?;
        Ok(Typed { name, ty: self.type_name()? })
    }

    fn type_name(&mut self) -> Parsed<'a, TypeName<'a>> {
        self.nested(|this| {
            let at = this.peek().text;
            if this.take("[") {
                let element = Box::new(this.type_name()?);
                return this.expect("]").map(|_| TypeName::Array(at, element));
            }
            if this.take("fn") {
                this.expect("(")?;
                let parameters = this.list(")", Self::type_name)?;
                return Ok(TypeName::Function(at, parameters, this.after("->", Self::type_name)?.map(Box::new)));
            }
            let first = this.name().or_else(|_| this.expected("a type"))?;
            let second = this.after(".", Self::name)?;
            Ok(TypeName::Named(Path { module: second.and(Some(first)), name: second.unwrap_or(first) }))
        })
    }

    fn header(&mut self, may_be_variadic: bool) -> Parsed<'a, Header<'a>> {
        self.expect("(")?;
        let parameters = self.list(")", |this| {
            let is_rest = may_be_variadic && this.second().text == ")" && this.take("...");
            (!is_rest).then(|| this.typed()).transpose()
        })?;
        let variadic = matches!(parameters.last(), Some(None));
        let parameters = parameters.into_iter().flatten().collect();
        Ok(Header { parameters, variadic, result: self.after("->", Self::type_name)? })
    }

    fn function(&mut self) -> Parsed<'a, Function<'a>> {
        Ok(Function { header: self.header(false)?, body: self.block()? })
    }

    fn variable(&mut self, keyword: &str) -> Parsed<'a, Variable<'a>> {
        let ty = self.after(":", Self::type_name)?;
        self.expect("=")?;
        let value = self.expression()?;
        self.semicolon()?;
        Ok(Variable { is_mutable: keyword == "var", ty, value })
    }

    fn block(&mut self) -> Parsed<'a, Block<'a>> {
        self.expect("{")?;
        let mut statements = Vec::new();
        while self.peek().text != "}" && self.peek().kind != Kind::End {
            let at = self.peek().text;
            statements.push(Statement { at, kind: self.nested(Self::statement)? });
        }
        Ok(Block { statements, end: self.expect("}")? })
    }

    fn statement(&mut self) -> Parsed<'a, StatementKind<'a>> {
        if self.second().kind == Kind::Name && self.take("fn") {
            return Ok(StatementKind::Function(self.name()?, self.function()?));
        }
        let kind = match self.take_any(&["let", "var", "if", "while", "for", "pool", "break", "continue", "return"]) {
            Some(keyword @ ("let" | "var")) => {
                return Ok(StatementKind::Variable(self.name()?, self.variable(keyword)?));
            }
            Some("if") => return self.if_statement(),
            Some("while") => return Ok(StatementKind::While(self.expression()?, self.block()?)),
            Some("for") => {
                let name = self.name()?;
                self.expect("in")?;
                let (from, end) = (self.expression()?, self.after("..", Self::expression)?);
                return Ok(StatementKind::For { name, from, end, body: self.block()? });
            }
            Some("pool") => return self.block().map(StatementKind::Pool),
            Some("break") => StatementKind::Break,
            Some("continue") => StatementKind::Continue,
            Some(_) => StatementKind::Return((self.peek().text != ";").then(|| self.expression()).transpose()?),
            None if self.peek().text == "{" => return self.block().map(StatementKind::Block),
            None => match (self.expression()?, self.take_any(&ASSIGNMENTS)) {
                (place, Some(operator)) => StatementKind::Assign(place, operator, self.expression()?),
                (expression, None) => StatementKind::Evaluate(expression),
            },
        };
        self.semicolon().map(|()| kind)
    }

    fn if_statement(&mut self) -> Parsed<'a, StatementKind<'a>> {
        let mut arms = Vec::new();
        loop {
            arms.push((self.expression()?, self.block()?));
            if !self.take("else") {
                return Ok(StatementKind::If(arms, None));
            }
            if !self.take("if") {
                return Ok(StatementKind::If(arms, Some(self.block()?)));
            }
        }
    }

    fn expression(&mut self) -> Parsed<'a, Expression<'a>> {
        self.chain(0)
    }

    /// An operand, and then every operator from this level of precedence up.
    fn chain(&mut self, loosest: usize) -> Parsed<'a, Expression<'a>> {
        let (first, mut rest) = (self.nested(Self::unary)?, Vec::new());
        while let Some(level) = (loosest..PRECEDENCE.len()).find(|&level| PRECEDENCE[level].contains(&self.peek().text))
        {
            let operator = self.peek().text;
            self.next += 1;
            rest.push((operator, self.nested(|this| this.chain(level + 1))?));
        }
        let Some(&(at, _)) = rest.last() else { return Ok(first) };
        Ok(Expression { at, kind: ExpressionKind::Chain(Box::new(first), rest) })
    }

    fn unary(&mut self) -> Parsed<'a, Expression<'a>> {
        match self.take_any(&["-", "!"]) {
            Some(at @ "-") if self.peek().kind == Kind::Number => Ok(Expression { at, kind: self.number(true)? }),
            Some(at) => Ok(Expression { at, kind: ExpressionKind::Unary(Box::new(self.nested(Self::unary)?)) }),
            None => self.postfix(),
        }
    }

    fn postfix(&mut self) -> Parsed<'a, Expression<'a>> {
        let mut operand = self.primary()?;
        while let Some(operator) = self.take_any(&["(", "[", "."]) {
            self.deepen()?;
            operand = match operator {
                "." => Expression { at: self.name()?, kind: ExpressionKind::Field(Box::new(operand)) },
                "(" => {
                    let arguments = self.list(")", Self::argument)?;
                    Expression { at: operand.at, kind: ExpressionKind::Call(Box::new(operand), arguments) }
                }
                _ => {
                    let kind = match (self.expression()?, self.after("..", Self::expression)?) {
                        (start, Some(end)) => ExpressionKind::Slice(Box::new([operand, start, end])),
                        (index, None) => ExpressionKind::Index(Box::new([operand, index])),
                    };
                    self.expect("]").map(|_| Expression { at: operator, kind })?
                }
            };
        }
        Ok(operand)
    }

    fn argument(&mut self) -> Parsed<'a, Argument<'a>> {
        let label = (self.second().text == ":").then(|| self.name()).transpose()?;
        self.next += usize::from(label.is_some());
        Ok(Argument { label, value: self.expression()? })
    }

    fn primary(&mut self) -> Parsed<'a, Expression<'a>> {
        let Token { kind, text: at, .. } = self.peek();
        let kind = match (kind, self.take_any(&["true", "false", "nil", "fn", "(", "["])) {
            (_, Some("true" | "false")) => ExpressionKind::Bool(at == "true"),
            (_, Some("nil")) => ExpressionKind::Nil,
            (_, Some("fn")) => ExpressionKind::Closure(Box::new(self.function()?)),
            (_, Some("(")) => return self.expression().and_then(|inner| self.expect(")").map(|_| inner)),
            (_, Some(_)) => self.array()?,
            (Kind::Name, _) => self.name().map(|_| ExpressionKind::Name)?,
            (Kind::Number, _) => self.number(false)?,
            (Kind::String, _) => self.string()?,
            _ => return self.expected("an expression"),
        };
        Ok(Expression { at, kind })
    }

    fn array(&mut self) -> Parsed<'a, ExpressionKind<'a>> {
        if self.take("]") {
            return Ok(ExpressionKind::List(Vec::new()));
        }
        let first = self.expression()?;
        if let Some(count) = self.after(";", Self::expression)? {
            return self.expect("]").map(|_| ExpressionKind::Repeat(Box::new([first, count])));
        }
        if !self.take(",") && self.peek().text != "]" {
            return self.expected("',', ';' or ']'");
        }
        Ok(ExpressionKind::List([first].into_iter().chain(self.list("]", Self::expression)?).collect()))
    }

    fn number(&mut self, is_negative: bool) -> Parsed<'a, ExpressionKind<'a>> {
        let text = self.peek().text;
        self.next += 1;
        let (digits, sign) = (text.replace('_', ""), if is_negative { -1 } else { 1 });
        let number = match digits.strip_prefix("0x") {
            // Hexadecimal gives the bits, so it may set the sign.
            Some(hex) => {
                u64::from_str_radix(hex, 16).ok().map(|bits| ExpressionKind::Int((bits as i64).wrapping_mul(sign)))
            }
            None if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
                let value = digits.parse().ok().and_then(|value: i128| (value * i128::from(sign)).try_into().ok());
                return value.map(ExpressionKind::Int).ok_or((text, format!("{text} is too large for an int")));
            }
            None => digits
                .parse()
                .ok()
                .filter(|value: &f64| value.is_finite())
                .map(|value| ExpressionKind::Float(value * sign as f64)),
        };
        number.ok_or((text, format!("'{text}' is not a valid number")))
    }

    fn string(&mut self) -> Parsed<'a, ExpressionKind<'a>> {
        let text = self.peek().text;
        self.next += 1;
        let (mut value, mut characters) = (String::new(), text.char_indices().skip(1));
        while let Some((offset, character)) = characters.next() {
            let fail = |message: &str| Err((&text[offset..], message.to_owned()));
            value.push(match character {
                '"' => return Ok(ExpressionKind::String(value)),
                '\0' | '\u{1a}' => return fail("a string must be UTF-8, with no NUL"),
                '\\' => match characters.next() {
                    Some((_, 'n')) => '\n',
                    Some((_, 't')) => '\t',
                    Some((_, 'r')) => '\r',
                    Some((_, same @ ('\\' | '"'))) => same,
                    _ => return fail(r#"unknown escape: there are \n, \t, \r, \\ and \""#),
                },
                other => other,
            });
        }
        Err((text, "the string has no closing quote".into()))
    }
}
