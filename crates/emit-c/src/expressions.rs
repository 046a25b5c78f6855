//! Expressions, with no more parentheses, suffixes and casts than C needs to give each its type.

use brisk_base::int::IntType;
use brisk_emit::generic::{Binary, Callee, Comparison, Expr, Memory, Node, Shape, Unary};
use brisk_emit::{Kind, Scalar};
use brisk_ir::Type;

use crate::statements::Writer;
use crate::types::{Types, declare};

/// How tightly an expression binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Comparison,
    /// Shifts and bit operations, whose order no reader should have to remember.
    Bits,
    Sum,
    Product,
    Unary,
    Primary,
}

pub struct Text(pub String, pub Level);

impl Text {
    pub fn at(self, level: Level) -> String {
        if self.1 < level { format!("({})", self.0) } else { self.0 }
    }
}

fn primary(text: String) -> Text {
    Text(text, Level::Primary)
}

fn cast(ty: &str, operand: Text) -> Text {
    Text(format!("({ty}){}", operand.at(Level::Unary)), Level::Unary)
}

fn signed_text(text: String) -> Text {
    let level = if text.starts_with('-') { Level::Unary } else { Level::Primary };
    Text(text, level)
}

fn float(types: &Types, ty: Type, bits: i128) -> Option<Text> {
    let format = ty.float_format()?;
    let bits = IntType::unsigned(format.bits()).wrap(bits) as u128;
    let text = match ty {
        Type::F32 => {
            Some(f32::from_bits(bits as u32)).filter(|value| value.is_finite()).map(|value| format!("{value:?}f"))
        }
        Type::F64 => {
            Some(f64::from_bits(bits as u64)).filter(|value| value.is_finite()).map(|value| format!("{value:?}"))
        }
        _ => Some(format.display(bits))
            .filter(|text| types.is_long_double(ty) && !text.contains(['N', 'I']) && format.parse(text) == Some(bits))
            .map(|text| format!("{text}{}L", if text.contains(['.', 'E']) { "" } else { ".0" })),
    };
    Some(text.map(signed_text).unwrap_or_else(|| {
        let holder = Scalar::plain(Type::int(ty.size().into()));
        let [to, from] = [Scalar::plain(ty), holder].map(|scalar| types.scalar(scalar));
        primary(format!("{}({to}, {from}, {})", types.bitcast(), number(types, holder, bits as i128, true).0))
    }))
}

/// With `is_converted`, the context gives it its type.
pub fn number(types: &Types, scalar: Scalar, bits: i128, is_converted: bool) -> Text {
    if let Some(text) = float(types, scalar.ty, bits) {
        return text;
    }
    let (ty, is_signed) = (scalar.ty, scalar.kind == Kind::Signed);
    let value = IntType { bits: ty.bits(), signed: is_signed }.wrap(bits);
    let is_small = value.unsigned_abs() <= i32::MAX as u128 && (is_signed || value >= 0);
    match ty {
        _ if scalar.kind == Kind::Pointer && value == 0 && is_converted => primary("0".to_owned()),
        _ if scalar.kind == Kind::Pointer => cast("char *", number(types, Scalar::plain(ty), bits, false)),
        _ if is_small && (is_converted || ty < Type::I32 || scalar == Scalar::INT) => signed_text(value.to_string()),
        Type::I128 => {
            let wide = types.scalar(Scalar::plain(ty));
            cast(
                &types.scalar(scalar),
                Text(format!("({wide}){:#x}ul << 64 | {:#x}ul", (bits >> 64) as u64, bits as u64), Level::Bits),
            )
        }
        Type::I32 if is_signed => Text(format!("{} - 1", value + 1), Level::Sum),
        _ if is_signed && value == i64::MIN.into() => Text(format!("{}l - 1", value + 1), Level::Sum),
        _ if is_signed => signed_text(format!("{value}l")),
        _ => {
            let suffix = if ty == Type::I32 { "u" } else { "ul" };
            primary(if value < 0x10000 { format!("{value}{suffix}") } else { format!("{value:#x}{suffix}") })
        }
    }
}

impl Writer<'_> {
    /// An expression in a place that converts it to its own type anyway, as an assignment does.
    pub fn converted(&self, node: &Node) -> Text {
        let is_arithmetic = |scalar: Scalar| scalar.kind != Kind::Pointer && !scalar.ty.is_vector();
        match &*node.expr {
            &Expr::Number(bits) => number(self.types(), node.ty, bits, true),
            Expr::Cast(inner) if is_arithmetic(node.ty) && is_arithmetic(inner.ty) => self.expression(inner),
            _ => self.expression(node),
        }
    }

    /// The operands of an operator that brings them to one type. One of them is enough to say which.
    fn operands(&self, a: &Node, b: &Node, is_shift: bool) -> [Text; 2] {
        let promotes = |node: &Node| match &*node.expr {
            Expr::Cast(inner) => node.ty == Scalar::INT && matches!(inner.ty.ty, Type::I8 | Type::I16),
            _ => false,
        };
        let widens =
            |node: &Node| matches!(&*node.expr, Expr::Cast(inner) if node.ty.ty.is_int() && inner.ty.ty <= node.ty.ty);
        let left = if promotes(a) { self.converted(a) } else { self.expression(a) };
        let is_plain = matches!(*b.expr, Expr::Number(_)) || promotes(b) || is_shift && widens(b);
        [left, if is_plain { self.converted(b) } else { self.expression(b) }]
    }

    fn binary(&self, op: Binary, a: &Node, b: &Node) -> Text {
        let (sign, level) = match op {
            Binary::Add => ("+", Level::Sum),
            Binary::Subtract => ("-", Level::Sum),
            Binary::Multiply => ("*", Level::Product),
            Binary::Divide => ("/", Level::Product),
            Binary::Remainder => ("%", Level::Product),
            Binary::And => ("&", Level::Bits),
            Binary::Xor => ("^", Level::Bits),
            Binary::Or => ("|", Level::Bits),
            Binary::ShiftLeft => ("<<", Level::Bits),
            Binary::ShiftRight => (">>", Level::Bits),
        };
        let [left, right] = self.operands(a, b, matches!(op, Binary::ShiftLeft | Binary::ShiftRight));
        let [first, second] = match level {
            Level::Sum => [Level::Sum, Level::Product],
            Level::Product => [Level::Product, Level::Unary],
            _ => [Level::Unary; 2],
        };
        Text(format!("{} {sign} {}", left.at(first), right.at(second)), level)
    }

    fn comparison(&self, comparison: Comparison, a: &Node, b: &Node) -> Text {
        let sign = ["==", "!=", "<", "<=", ">", ">="][comparison as usize];
        let [left, right] = self.operands(a, b, false).map(|text| text.at(Level::Sum));
        Text(format!("{left} {sign} {right}"), Level::Comparison)
    }

    /// An `int` that is tested, or its opposite.
    pub fn test(&self, node: &Node, holds: bool) -> Text {
        use Comparison::*;
        match &*node.expr {
            _ if holds => self.expression(node),
            Expr::Compare(comparison, a, b) if !a.ty.ty.is_float() || matches!(comparison, Equal | NotEqual) => {
                self.comparison([NotEqual, Equal, GreaterEqual, Greater, LessEqual, Less][*comparison as usize], a, b)
            }
            _ => Text(format!("!{}", self.expression(node).at(Level::Unary)), Level::Unary),
        }
    }

    /// The object that an access is to, if it is a whole scalar variable, with the type that it is declared with.
    pub fn whole_object(&self, memory: &Memory) -> Option<(&str, Scalar)> {
        let Expr::Address(id) = *memory.address.expr else { return None };
        let declared = self.file.scalar_type(&self.file.module[id]).filter(|declared| declared.ty == memory.ty.ty)?;
        let is_alike = (declared.kind == Kind::Pointer) == (memory.ty.kind == Kind::Pointer);
        (is_alike && !memory.is_volatile).then(|| (self.file.identifier(id), declared))
    }

    pub fn place(&self, memory: &Memory) -> Text {
        let address = self.expression(&memory.address);
        if let Some(offset) = memory.tag.and_then(|tag| tag.field) {
            return primary(format!("FIELD({}, {})", self.types().field(memory.ty, offset), address.0));
        }
        let ty = format!("{}{} *", if memory.is_volatile { "volatile " } else { "" }, self.types().accessed(memory));
        Text(format!("*{}", cast(&ty, address).0), Level::Unary)
    }

    fn call(&self, callee: &Callee, arguments: &[Node]) -> Text {
        let (callee, fixed) = match callee {
            &Callee::Named(id) if !self.file.is_main(&self.file.module[id]) => {
                (self.file.identifier(id).to_owned(), self.file.function_type(&self.file.module[id]).parameters.len())
            }
            &Callee::Named(id) => {
                let ty = self.file.function_type(&self.file.module[id]);
                (
                    format!("(({})main)", self.types().function(&ty, "(*)", self.types().parameters(&ty))),
                    ty.parameters.len(),
                )
            }
            Callee::Pointer(address, ty) => {
                let pointer = self.types().function(ty, "(*)", self.types().parameters(ty));
                (cast(&pointer, self.expression(address)).at(Level::Primary), ty.parameters.len())
            }
        };
        let argument = |(at, node)| if at < fixed { self.converted(node).0 } else { self.expression(node).0 };
        primary(format!("{callee}({})", arguments.iter().enumerate().map(argument).collect::<Vec<_>>().join(", ")))
    }

    fn list(&self, nodes: &[Node]) -> String {
        nodes.iter().map(|node| self.converted(node).0).collect::<Vec<_>>().join(", ")
    }

    fn builtin(&self, ty: Scalar, name: &str, arguments: &[Node]) -> Text {
        let argument = |node: &Node| match *node.expr {
            Expr::AddressOf(variable) if !matches!(self.body.variables[variable].shape, Shape::Bytes { .. }) => {
                format!("&{}", self.names[variable])
            }
            _ => self.converted(node).0,
        };
        let text = primary(format!("{name}({})", arguments.iter().map(argument).collect::<Vec<_>>().join(", ")));
        if ty.kind == Kind::Pointer { cast("char *", text) } else { text }
    }

    pub fn expression(&self, node: &Node) -> Text {
        let (ty, types) = (node.ty, self.types());
        match &*node.expr {
            &Expr::Variable(variable) => primary(self.names[variable].clone()),
            &Expr::Member(variable, member) => {
                primary(format!("{}.{}", self.names[variable], ["first", "second"][member]))
            }
            &Expr::Number(bits) => number(types, ty, bits, false),
            &Expr::Address(id) => self.file.address(id),
            &Expr::AddressOf(variable) => match self.body.variables[variable].shape {
                Shape::Bytes { .. } => primary(self.names[variable].clone()),
                _ => Text(format!("(char *)&{}", self.names[variable]), Level::Unary),
            },
            &Expr::Label(block) => Text(format!("(char *)&&{}", self.label(block)), Level::Unary),
            Expr::Load(memory) => match self.whole_object(memory) {
                Some((name, declared)) if declared == ty => primary(name.to_owned()),
                Some((name, _)) => cast(&types.scalar(ty), primary(name.to_owned())),
                None => self.place(memory),
            },
            Expr::Unary(op, operand) => {
                let sign = if *op == Unary::Negate { '-' } else { '~' };
                Text(format!("{sign}{}", self.expression(operand).at(Level::Primary)), Level::Unary)
            }
            // C may compute these with more precision until a cast.
            Expr::Binary(op, a, b) if ty.ty == Type::F16 => cast("_Float16", self.binary(*op, a, b)),
            Expr::Binary(op, a, b) => self.binary(*op, a, b),
            Expr::Compare(comparison, a, b) if ty.ty.is_vector() => {
                cast(&types.scalar(ty), self.comparison(*comparison, a, b))
            }
            Expr::Compare(comparison, a, b) => self.comparison(*comparison, a, b),
            Expr::Offset(base, offset) => {
                let base = self.expression(base).at(Level::Sum);
                let text = match &*offset.expr {
                    Expr::Number(bytes @ -0x7fff_ffff..0) => format!("{base} - {}", -bytes),
                    Expr::Cast(narrow) if narrow.ty.ty >= Type::I64 => {
                        format!("{base} + {}", self.expression(offset).0)
                    }
                    _ => format!("{base} + {}", self.converted(offset).at(Level::Product)),
                };
                Text(text, Level::Sum)
            }
            Expr::Cast(operand) => cast(&types.scalar(ty), self.expression(operand)),
            Expr::Bitcast(operand) => {
                let [to, from] = [ty, operand.ty].map(|scalar| types.scalar(scalar));
                primary(format!("{}({to}, {from}, ({}))", types.bitcast(), self.expression(operand).0))
            }
            &Expr::Lane(variable, lane) => primary(format!("{}[{lane}]", self.names[variable])),
            // The parentheses keep its commas from a macro.
            Expr::Vector(lanes) => primary(format!("(({}){{{}}})", types.scalar(ty), self.list(lanes))),
            Expr::Builtin(name, arguments) => self.builtin(ty, name, arguments),
            Expr::Atomic(name, scalar, arguments) => {
                let suffix = if name.ends_with("add") || name.starts_with("__sync") { "" } else { "_n" };
                let pointer = cast(&declare(&types.scalar(*scalar), "*"), self.expression(&arguments[0]));
                primary(format!("{name}{suffix}({}, {})", pointer.0, self.list(&arguments[1..])))
            }
            Expr::Call(callee, arguments) => self.call(callee, arguments),
        }
    }
}
