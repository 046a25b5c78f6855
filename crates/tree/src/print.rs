//! A function's tree as text, for people. It looks like C, with every conversion and grouping spelled out.

use std::fmt::Write;

use brisk_base::{Name, Names, with_stack};
use brisk_symbols::SymbolId;

use crate::*;

/// Blocks that are nested deeper are not indented further, so that the text stays linear in size.
const DEEPEST_INDENT: usize = 40;

pub fn print_body(unit: &Unit, names: &Names, body: &Body) -> String {
    let mut printer = Printer { unit, names, body, text: String::new(), indent: 0, depth: 0 };
    let TypeKind::Function(function) = unit.types.kind(body.ty) else { return printer.text };
    let mut parameters: Vec<_> = body.parameters.iter().map(|&local| printer.declared(local)).collect();
    parameters.extend(function.variadic.then(|| "...".into()));
    printer.text =
        format!("{} {}({})", printer.ty(function.result, 0), printer.symbol(body.symbol), parameters.join(", "));
    printer.statement(body.root);
    printer.text + "\n\n"
}

struct Printer<'a> {
    unit: &'a Unit,
    names: &'a Names,
    body: &'a Body,
    text: String,
    indent: usize,
    depth: u32,
}

fn operator(op: BinaryOp) -> &'static str {
    ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"][op as usize]
}

impl Printer<'_> {
    fn name(&self, name: Option<Name>, otherwise: impl ToString) -> String {
        name.map_or_else(|| otherwise.to_string(), |name| self.names.text(name).into())
    }

    fn symbol(&self, id: SymbolId) -> String {
        let symbol = &self.unit.symbols[id];
        match symbol
            .data
            .as_ref()
            .filter(|data| symbol.name.is_none() && data.references.is_empty() && data.bytes.len() <= 256)
        {
            Some(data) => format!("\"{}\"", data.bytes.strip_suffix(&[0]).unwrap_or(&data.bytes).escape_ascii()),
            None => self.name(symbol.name, id),
        }
    }

    fn local(&self, id: LocalId) -> String {
        format!("{}.{}", self.name(self.body.locals[id].name, "t"), id.index())
    }

    fn declared(&self, id: LocalId) -> String {
        format!("{} {}", self.ty(self.body.locals[id].ty, 0), self.local(id))
    }

    fn label(&self, id: LabelId) -> String {
        format!("{}.{}", self.name(self.body.labels[id].name, "L"), id.index())
    }

    fn ty(&self, ty: Type, depth: u32) -> String {
        let (types, inner) = (&self.unit.types, |ty| self.ty(ty, depth + 1));
        let text = match (types.origin(ty), types.kind(ty)) {
            _ if depth > 8 => "...".into(),
            (Origin::Alias { name: Some(name), .. } | Origin::Distinct(name), _) => self.names.text(name).into(),
            (_, TypeKind::Void) => "void".into(),
            (_, TypeKind::Bool) => "bool".into(),
            (_, TypeKind::Int { bits, signed }) => format!("{}{bits}", if signed { 'i' } else { 'u' }),
            (_, TypeKind::Float(format)) => format!("f{}", format.bits()),
            (_, TypeKind::Complex(part)) => format!("complex {}", inner(part)),
            (_, TypeKind::Vector { lane, count }) => format!("{}<{count}>", inner(lane)),
            (_, TypeKind::Pointer(pointee)) if types.is_managed(ty) => format!("{}^", inner(pointee)),
            (_, TypeKind::Pointer(pointee)) => format!("{}*", inner(pointee)),
            (_, TypeKind::Array(element)) => match types.array_length(ty) {
                ArrayLength::Fixed(length) => format!("{}[{length}]", inner(element)),
                ArrayLength::Variable(local) => format!("{}[t.{}]", inner(element), local.index()),
                ArrayLength::Unknown => format!("{}[]", inner(element)),
            },
            (_, TypeKind::Record(id)) => {
                format!(
                    "{} {}",
                    if types.records[id].is_union { "union" } else { "struct" },
                    self.name(types.records[id].name, id)
                )
            }
            (_, TypeKind::Function(function)) => {
                let parameters: Vec<_> = types.parameters(function).iter().map(|&ty| self.ty(ty, depth + 3)).collect();
                format!(
                    "{}({}{})",
                    inner(function.result),
                    parameters.join(", "),
                    if function.variadic { ", ..." } else { "" }
                )
            }
        };
        ty.qualifiers().iter_names().fold(text, |text, (qualifier, _)| format!("{text} {}", qualifier.to_lowercase()))
    }

    fn line(&mut self, text: &str) {
        _ = write!(self.text, "\n{:width$}{text}", "", width = 2 * self.indent.min(DEEPEST_INDENT));
    }

    /// Writes the pieces with an expression between each two.
    fn fill(&mut self, template: &str, operands: &[ExprId]) {
        let mut operands = operands.iter();
        for piece in template.split('\0') {
            self.text.push_str(piece);
            if let Some(&operand) = operands.next() {
                self.deeper(|printer| printer.expression(operand));
            }
        }
    }

    fn fill_line(&mut self, template: &str, operands: &[ExprId]) {
        self.line("");
        self.fill(template, operands);
    }

    fn deeper(&mut self, print: impl FnOnce(&mut Self)) {
        self.depth += 1;
        with_stack(self.depth, || print(self));
        self.depth -= 1;
    }

    fn indented(&mut self, statement: Option<StmtId>) {
        let step = usize::from(!statement.is_some_and(|id| matches!(self.body.stmts[id].kind, StmtKind::Block(_))));
        self.indent += step;
        self.deeper(|printer| printer.statement(statement));
        self.indent -= step;
    }

    fn statement(&mut self, statement: Option<StmtId>) {
        let (body, Some(id)) = (self.body, statement) else { return self.line(";") };
        match body.stmts[id].kind {
            StmtKind::Evaluate(expr) => self.fill_line("\0;", &[expr]),
            StmtKind::Block(list) => {
                self.line("{");
                self.indent += 1;
                body[list].iter().for_each(|&item| self.deeper(|printer| printer.statement(Some(item))));
                self.indent -= 1;
                self.line("}");
            }
            StmtKind::Declare(local) => self.line(&format!("{};", self.declared(local))),
            StmtKind::DeclareAt(local, address) => {
                self.fill_line(&format!("{} at \0;", self.declared(local)), &[address])
            }
            StmtKind::Directive(id) => {
                let directive = &body.directives[id];
                self.line(&format!("omp {}", directive.construct.name()));
                directive.for_each_expression(|expr| self.fill(" (\0)", &[expr]));
                self.indented(directive.body);
            }
            StmtKind::DeclareStatic(symbol) => {
                self.line(&format!("static {} {};", self.ty(self.unit.symbol_type(symbol), 0), self.symbol(symbol)))
            }
            StmtKind::Defer(expr) => self.fill_line("defer \0;", &[expr]),
            StmtKind::If { condition, then, otherwise } => {
                self.fill_line("if \0", &[condition]);
                self.indented(then);
                if otherwise.is_some() {
                    self.line("else");
                    self.indented(otherwise);
                }
            }
            StmtKind::Loop { test_first, condition, body, step, next, exit } => {
                self.line(&format!("loop, continue at {}, break to {}", self.label(next), self.label(exit)));
                condition.inspect(|&condition| {
                    self.fill(if test_first { ", while \0" } else { ", again while \0" }, &[condition])
                });
                step.inspect(|&step| self.fill(", step \0", &[step]));
                self.indented(body);
            }
            StmtKind::Switch(id) => {
                let switch = &body.switches[id];
                self.fill_line(&format!("switch \0, break to {}", self.label(switch.exit)), &[switch.value]);
                for case in &switch.cases {
                    let high = if case.high == case.low { String::new() } else { format!(" ... {}", case.high) };
                    self.line(&format!("  case {}{high}: goto {}", case.low, self.label(case.label)));
                }
                self.line(&format!("  default: goto {}", self.label(switch.default)));
                self.indented(switch.body);
            }
            StmtKind::Label(label) => self.line(&format!("{}:", self.label(label))),
            StmtKind::Goto(label) => self.line(&format!("goto {};", self.label(label))),
            StmtKind::ComputedGoto(target) => self.fill_line("goto *\0;", &[target]),
            StmtKind::Return(Some(value)) => self.fill_line("return \0;", &[value]),
            StmtKind::Return(None) => self.line("return;"),
            StmtKind::Asm(id) => {
                let AsmStatement { asm, operands, labels } = &body.asms[id];
                let labels: String = labels.iter().map(|&label| format!(", {}", self.label(label))).collect();
                self.fill_line(
                    &format!("asm(\"{}\"{}{labels});", asm.template.escape_ascii(), ", \0".repeat(operands.len())),
                    operands,
                );
            }
        }
    }

    fn expression(&mut self, id: ExprId) {
        use ExprKind::*;
        let (body, Expr { ty, kind }) = (self.body, self.body[id]);
        let list = |list: ExprList| vec!["\0"; body[list].len()].join(", ");
        let template = match kind {
            Constant(_) | WideConstant(_) => match (body.constant_value(id).unwrap_or(0), self.unit.types.kind(ty)) {
                (bits, TypeKind::Float(format)) => format!("({}) {}", self.ty(ty, 0), format.display(bits as u128)),
                (value, _) if ty == Type::I32 => value.to_string(),
                (value, _) => format!("({}) {value}", self.ty(ty, 0)),
            },
            Local(local) => self.local(local),
            Global(symbol) => self.symbol(symbol),
            Deref(_) => "(*\0)".into(),
            Member(_, field) => format!("\0.{}", self.name(self.unit.types.fields[field].name, field)),
            Index(..) => "\0[\0]".into(),
            View(_, offset) => format!("\0@{offset}<{}>", self.ty(ty, 0)),
            AddressOf(_) => "&\0".into(),
            LabelAddress(label) => format!("&&{}", self.label(label)),
            Convert(_) => format!("(({}) \0)", self.ty(ty, 0)),
            Unary(UnaryOp::Negate, _) => "-\0".into(),
            Unary(UnaryOp::Complement, _) => "~\0".into(),
            Binary(op, ..) | Offset(op, ..) => format!("(\0 {} \0)", operator(op)),
            Compare(comparison, ..) => format!("(\0 {} \0)", ["==", "!=", "<", "<=", ">", ">="][comparison as usize]),
            Distance(..) => "(\0 - \0)".into(),
            Not(_) => "!\0".into(),
            AndThen(..) => "(\0 && \0)".into(),
            OrElse(..) => "(\0 || \0)".into(),
            Conditional(..) => "(\0 ? \0 : \0)".into(),
            Sequence(..) => "(\0, \0)".into(),
            Assign(..) => "(\0 = \0)".into(),
            Update { op, gives_old, .. } => format!("({}\0 {}= \0)", if gives_old { "old " } else { "" }, operator(op)),
            Call(_, arguments) => format!("\0({})", list(arguments)),
            Intrinsic(intrinsic, arguments) => format!("{intrinsic:?}({})", list(arguments)),
            SizeOf(ty) => format!("sizeof({})", self.ty(ty, 0)),
            Closure(id) => {
                let lambda = &body.lambdas[id];
                let parameters: Vec<_> = lambda.parameters.iter().map(|&local| self.declared(local)).collect();
                _ = write!(self.text, "(closure({})", parameters.join(", "));
                self.indented(Some(lambda.root));
                ")".into()
            }
            Statements(block) => {
                self.text.push('(');
                self.indented(Some(block));
                ")".into()
            }
        };
        let mut operands = Vec::new();
        body.for_each_operand(id, |operand| operands.push(operand));
        self.fill(&template, &operands);
    }
}
