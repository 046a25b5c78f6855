//! A file as the parser reads it. A `&str` here is a slice of the file, so it also says where something is.

pub type Name<'a> = &'a str;

/// `name`, or `module.name`.
#[derive(Clone, Copy)]
pub struct Path<'a> {
    pub module: Option<Name<'a>>,
    pub name: Name<'a>,
}

pub enum TypeName<'a> {
    Named(Path<'a>),
    /// The bracket, and the elements' type.
    Array(&'a str, Box<TypeName<'a>>),
    Function(&'a str, Vec<TypeName<'a>>, Option<Box<TypeName<'a>>>),
}

/// A parameter or a field.
pub struct Typed<'a> {
    pub name: Name<'a>,
    pub ty: TypeName<'a>,
}

pub struct Header<'a> {
    pub parameters: Vec<Typed<'a>>,
    pub variadic: bool,
    pub result: Option<TypeName<'a>>,
}

pub struct Function<'a> {
    pub header: Header<'a>,
    pub body: Block<'a>,
}

pub struct Variable<'a> {
    pub is_mutable: bool,
    pub ty: Option<TypeName<'a>>,
    pub value: Expression<'a>,
}

pub struct Item<'a> {
    pub name: Name<'a>,
    pub is_public: bool,
    pub kind: ItemKind<'a>,
}

pub enum ItemKind<'a> {
    Import,
    Record(Vec<Typed<'a>>),
    Function(Function<'a>),
    Extern(Header<'a>),
    Variable(Variable<'a>),
}

pub struct Block<'a> {
    pub statements: Vec<Statement<'a>>,
    /// The closing brace.
    pub end: &'a str,
}

pub struct Statement<'a> {
    pub at: &'a str,
    pub kind: StatementKind<'a>,
}

pub enum StatementKind<'a> {
    Variable(Name<'a>, Variable<'a>),
    Function(Name<'a>, Function<'a>),
    /// The place, the operator such as `=` or `+=`, and the value.
    Assign(Expression<'a>, &'a str, Expression<'a>),
    Evaluate(Expression<'a>),
    /// Each `if` and `else if`, and then the `else`.
    If(Vec<(Expression<'a>, Block<'a>)>, Option<Block<'a>>),
    While(Expression<'a>, Block<'a>),
    /// Over an array, or with an end over a range.
    For {
        name: Name<'a>,
        from: Expression<'a>,
        end: Option<Expression<'a>>,
        body: Block<'a>,
    },
    Break,
    Continue,
    Return(Option<Expression<'a>>),
    Block(Block<'a>),
    Pool(Block<'a>),
}

pub struct Expression<'a> {
    /// The token that messages point at.
    pub at: &'a str,
    pub kind: ExpressionKind<'a>,
}

pub enum ExpressionKind<'a> {
    Int(i64),
    Float(f64),
    Bool(bool),
    String(String),
    Nil,
    /// These three have their name or their operator in `at`.
    Name,
    Field(Box<Expression<'a>>),
    Unary(Box<Expression<'a>>),
    /// Operators to apply from left to right. A long sum is flat, so nothing recurses along it.
    Chain(Box<Expression<'a>>, Vec<(&'a str, Expression<'a>)>),
    Call(Box<Expression<'a>>, Vec<Argument<'a>>),
    /// The sequence and the index.
    Index(Box<[Expression<'a>; 2]>),
    /// The sequence, the start and the end.
    Slice(Box<[Expression<'a>; 3]>),
    List(Vec<Expression<'a>>),
    /// The element and the count.
    Repeat(Box<[Expression<'a>; 2]>),
    Closure(Box<Function<'a>>),
}

pub struct Argument<'a> {
    /// Only a record's fields are given by name.
    pub label: Option<Name<'a>>,
    pub value: Expression<'a>,
}
