//! One function's locals, labels, statements and expressions. A front end reuses the buffers.

use std::ops::Index;

use brisk_base::{IdVec, Loc, Name, define_id};
use brisk_symbols::SymbolId;
use brisk_target::inline_asm::InlineAsm;

use crate::{ConstantId, Directive, DirectiveId, Expr, ExprId, ExprKind, ExprList, Lambda, LambdaId, PackedInt, Type};

define_id!(pub StmtId, "s");
define_id!(pub LocalId, "local");
define_id!(pub LabelId, "label");
define_id!(pub SwitchId, "switch");
define_id!(pub AsmId, "asm");

#[derive(Clone, Copy, Debug)]
pub struct Local {
    /// A temporary has none.
    pub name: Option<Name>,
    pub ty: Type,
    pub loc: Loc,
    /// The alignment that was asked for, if it is more than the type's.
    pub align_log2: u8,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Label {
    pub name: Option<Name>,
    /// Set when its address is taken, which makes it a target of every `ComputedGoto`.
    pub symbol: Option<SymbolId>,
}

/// A run of statements in [`Body`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StmtList {
    start: u32,
    length: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Stmt {
    pub loc: Loc,
    pub kind: StmtKind,
}

const _: () = assert!(size_of::<Stmt>() == 28);

#[derive(Clone, Copy, Debug)]
pub enum StmtKind {
    Evaluate(ExprId),
    /// A scope.
    Block(StmtList),
    /// Ties a local's lifetime to the enclosing `Block`, and allocates it if it has a run-time size. A
    /// local that is never declared lives as long as the function.
    Declare(LocalId),
    /// Declares a local that has no storage of its own: it is the object at this address.
    DeclareAt(LocalId, ExprId),
    /// Tells a debugger that a static object is named in the enclosing `Block`.
    DeclareStatic(SymbolId),
    /// From here on, any way out of the enclosing `Block` evaluates this, the latest first.
    Defer(ExprId),
    If {
        condition: ExprId,
        then: Option<StmtId>,
        otherwise: Option<StmtId>,
    },
    /// Runs `body`, the label `next`, then `step`, while `condition` holds; `exit` follows the loop.
    /// Those labels, which `continue` and `break` go to, are placed by this statement.
    Loop {
        test_first: bool,
        condition: Option<ExprId>,
        body: Option<StmtId>,
        step: Option<ExprId>,
        next: LabelId,
        exit: LabelId,
    },
    Switch(SwitchId),
    /// Places a label here.
    Label(LabelId),
    Goto(LabelId),
    ComputedGoto(ExprId),
    /// The value has the function's result type. Without one, the result is undefined.
    Return(Option<ExprId>),
    Asm(AsmId),
    Directive(DirectiveId),
}

/// Jumps to the label of the case that holds `value`, an integer. The labels are placed in `body`.
#[derive(Clone, Debug)]
pub struct Switch {
    pub value: ExprId,
    pub body: Option<StmtId>,
    /// They do not overlap, and may come in any order.
    pub cases: Vec<Case>,
    /// Where other values go. It may be `exit`.
    pub default: LabelId,
    /// Placed by this statement, after the body.
    pub exit: LabelId,
}

/// The values from `low` to `high`, inclusive, in the type of the switch.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub low: i128,
    pub high: i128,
    pub label: LabelId,
}

#[derive(Clone, Debug)]
pub struct AsmStatement {
    pub asm: InlineAsm,
    /// One for each constraint. Outputs are places.
    pub operands: Vec<ExprId>,
    pub labels: Vec<LabelId>,
}

#[derive(Clone, Debug)]
pub struct Body {
    pub symbol: SymbolId,
    /// The function type that says how arguments arrive. Each is converted to the type of its local,
    /// which differs in an old-style C definition.
    pub ty: Type,
    /// The local of each parameter, in order.
    pub parameters: Vec<LocalId>,
    pub locals: IdVec<LocalId, Local>,
    /// A `Block`. Running off its end returns an undefined value.
    pub root: Option<StmtId>,
    /// Where the definition ends.
    pub end: Loc,
    pub labels: IdVec<LabelId, Label>,
    pub exprs: IdVec<ExprId, Expr>,
    pub stmts: IdVec<StmtId, Stmt>,
    pub switches: IdVec<SwitchId, Switch>,
    pub asms: IdVec<AsmId, AsmStatement>,
    pub lambdas: IdVec<LambdaId, Lambda>,
    pub directives: IdVec<DirectiveId, Directive>,
    wide_constants: IdVec<ConstantId, i128>,
    /// Each list is its length, stored as an id, and then its items.
    expr_lists: Vec<ExprId>,
    stmt_lists: Vec<StmtId>,
}

impl Default for Body {
    fn default() -> Self {
        Self {
            symbol: SymbolId::new(0),
            ty: Type::VOID,
            parameters: Vec::new(),
            locals: IdVec::new(),
            root: None,
            end: Loc::NONE,
            labels: IdVec::new(),
            exprs: IdVec::new(),
            stmts: IdVec::new(),
            switches: IdVec::new(),
            asms: IdVec::new(),
            lambdas: IdVec::new(),
            directives: IdVec::new(),
            wide_constants: IdVec::new(),
            expr_lists: Vec::new(),
            stmt_lists: Vec::new(),
        }
    }
}

impl Body {
    /// Empties it for the next function, keeping the buffers.
    pub fn clear(&mut self) {
        self.root = None;
        self.parameters.clear();
        self.locals.clear();
        self.labels.clear();
        self.exprs.clear();
        self.stmts.clear();
        self.switches.clear();
        self.asms.clear();
        self.lambdas.clear();
        self.directives.clear();
        self.wide_constants.clear();
        self.expr_lists.clear();
        self.stmt_lists.clear();
    }

    #[inline(always)]
    pub fn expr(&mut self, ty: Type, kind: ExprKind) -> ExprId {
        self.exprs.push(Expr { ty, kind })
    }

    #[inline(always)]
    pub fn stmt(&mut self, loc: Loc, kind: StmtKind) -> StmtId {
        self.stmts.push(Stmt { loc, kind })
    }

    /// A scalar constant: an integer's or a pointer's value, wrapped to `ty`, or a float's bits.
    #[inline]
    pub fn constant(&mut self, ty: Type, value: i128) -> ExprId {
        let kind = match i64::try_from(value) {
            Ok(narrow) => ExprKind::Constant(PackedInt(narrow)),
            Err(_) => ExprKind::WideConstant(self.wide_constants.push(value)),
        };
        self.expr(ty, kind)
    }

    #[inline]
    pub fn constant_value(&self, expr: ExprId) -> Option<i128> {
        match self.exprs[expr].kind {
            ExprKind::Constant(PackedInt(value)) => Some(value.into()),
            ExprKind::WideConstant(id) => Some(self.wide_constants[id]),
            _ => None,
        }
    }

    #[inline]
    pub fn expr_list(&mut self, items: &[ExprId]) -> ExprList {
        let list = ExprList(self.expr_lists.len() as u32);
        self.expr_lists.push(ExprId::new(items.len()));
        self.expr_lists.extend_from_slice(items);
        list
    }

    /// Shows each operand of an expression, in order. It does not look into statements.
    #[inline]
    pub fn for_each_operand(&self, expr: ExprId, mut see: impl FnMut(ExprId)) {
        use ExprKind::*;
        match self.exprs[expr].kind {
            Constant(_) | WideConstant(_) | Local(_) | Global(_) | LabelAddress(_) | SizeOf(_) | Statements(_)
            | Closure(_) => {}
            Deref(only)
            | Member(only, _)
            | View(only, _)
            | AddressOf(only)
            | Convert(only)
            | Unary(_, only)
            | Not(only) => see(only),
            Index(first, second)
            | Binary(_, first, second)
            | Compare(_, first, second)
            | Offset(_, first, second)
            | Distance(first, second)
            | AndThen(first, second)
            | OrElse(first, second)
            | Sequence(first, second)
            | Assign(first, second)
            | Update { place: first, value: second, .. } => [first, second].into_iter().for_each(see),
            Conditional(first, rest) | Call(first, rest) => [first].iter().chain(&self[rest]).copied().for_each(see),
            Intrinsic(_, list) => self[list].iter().copied().for_each(see),
        }
    }

    /// Shows each expression that is directly in a statement.
    pub fn for_each_expression(&self, statement: StmtKind, mut see: impl FnMut(ExprId)) {
        use StmtKind::*;
        match statement {
            Block(_) | Declare(_) | DeclareStatic(_) | Label(_) | Goto(_) | Return(None) => {}
            Evaluate(only)
            | DeclareAt(_, only)
            | Defer(only)
            | If { condition: only, .. }
            | ComputedGoto(only)
            | Return(Some(only)) => see(only),
            Loop { condition, step, .. } => condition.into_iter().chain(step).for_each(see),
            Switch(switch) => see(self.switches[switch].value),
            Asm(asm) => self.asms[asm].operands.iter().copied().for_each(see),
            Directive(directive) => self.directives[directive].for_each_expression(see),
        }
    }

    #[inline]
    pub fn stmt_list(&mut self, items: &[StmtId]) -> StmtList {
        let list = StmtList { start: self.stmt_lists.len() as u32, length: items.len() as u32 };
        self.stmt_lists.extend_from_slice(items);
        list
    }
}

impl Index<ExprId> for Body {
    type Output = Expr;

    #[inline(always)]
    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id]
    }
}

impl Index<ExprList> for Body {
    type Output = [ExprId];

    #[inline]
    fn index(&self, list: ExprList) -> &[ExprId] {
        let start = list.0 as usize;
        &self.expr_lists[start + 1..][..self.expr_lists[start].index()]
    }
}

impl Index<StmtList> for Body {
    type Output = [StmtId];

    #[inline]
    fn index(&self, list: StmtList) -> &[StmtId] {
        &self.stmt_lists[list.start as usize..][..list.length as usize]
    }
}
