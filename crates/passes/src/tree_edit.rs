//! Edits of the tree. A node is replaced in place, with its old contents moved aside, so its parent need not
//! be known. Statements are inserted by making each block's list again.

use brisk_base::{HashMap, Loc};
use brisk_tree::{Body, Expr, ExprId, ExprKind, StmtId, StmtKind, Type, TypeKind};

use crate::draft::{Draft, DraftId, Form, Maker};
use crate::expression::Class;
use crate::{Context, Node, Result, Role, Side};

#[derive(Default)]
pub(crate) struct TreeEdits {
    expressions: Vec<(ExprId, Loc, DraftId)>,
    statements: Vec<(StmtId, DraftId)>,
    insertions: Vec<(StmtId, Side, DraftId)>,
    /// What runs on entry, and what runs on the way out.
    edges: Vec<(Side, DraftId)>,
}

const FIXED: &str = "this must stay as it is, because of what it is part of";

impl Context<'_> {
    pub(crate) fn insert_in_tree(&mut self, side: Side, statement: StmtId, role: Role, code: DraftId) -> Result {
        if role == Role::Fixed
            && (side == Side::After || matches!(self.body()?.stmts[statement].kind, StmtKind::Block(_)))
        {
            return Err(FIXED.into());
        }
        self.work.tree.insertions.push((statement, side, code));
        Ok(())
    }

    pub(crate) fn at_tree_edge(&mut self, side: Side, code: DraftId) -> Result {
        self.work.tree.edges.push((side, code));
        Ok(())
    }

    pub(crate) fn replace_statement(&mut self, statement: StmtId, role: Role, code: DraftId) -> Result {
        if role == Role::Fixed || matches!(self.kind(Node::Statement(statement, role))?, "declare" | "defer") {
            return Err(FIXED.into());
        }
        self.work.tree.statements.push((statement, code));
        Ok(())
    }

    pub(crate) fn replace_expression(&mut self, expression: ExprId, role: Role, loc: Loc, code: DraftId) -> Result {
        let ty = self.body()?[expression].ty;
        let is_object = matches!(self.unit.types.kind(ty), TypeKind::Array(_) | TypeKind::Function(_));
        let code = match role {
            Role::Fixed => return Err(FIXED.into()),
            Role::Free if !is_object => self.converted(ty, code)?,
            _ if self[code].form != Form::Place || !self.is_alike(self[code].ty, ty) => {
                return Err("this can be replaced only by a variable, an element or a function of its own type".into());
            }
            // Its parent steps it by the size of what it points to.
            _ if self.class(ty) == Class::Pointer => {
                let (address, pointer) = (self.unary("&", Node::Built(code))?, self.unit.types.pointer_to(ty));
                let place = self.convert(pointer, address).and_then(|address| self.unary("*", address))?;
                self.code(place)?
            }
            _ => code,
        };
        self.work.tree.expressions.push((expression, loc, code));
        Ok(())
    }
}

impl TreeEdits {
    pub fn is_empty(&self) -> bool {
        self.expressions.is_empty() && self.statements.is_empty() && self.insertions.is_empty() && self.edges.is_empty()
    }

    /// `start` is where the function is.
    pub fn apply(self, drafts: &[Draft], body: &mut Body, start: Loc) {
        let mut maker = Maker::new(drafts, body, start);
        for (old, loc, code) in self.expressions {
            let moved = maker.body.exprs.push(maker.body[old]);
            (maker.loc, maker.moved_expression) = (loc, Some((old, moved)));
            let new = maker.expression(code);
            maker.body.exprs[old] = maker.body[new];
        }
        maker.moved_expression = None;
        for (old, code) in self.statements {
            let moved = move_aside(&mut maker, old);
            maker.moved_statement = Some((old, moved));
            let new = maker.statement(code);
            set_block(maker.body, old, &[new]);
        }
        maker.moved_statement = None;
        insert_all(&mut maker, self.insertions);
        if !self.edges.is_empty() {
            surround(&mut maker, self.edges, start);
        }
    }
}

fn move_aside(maker: &mut Maker<'_>, statement: StmtId) -> StmtId {
    maker.loc = maker.body.stmts[statement].loc;
    maker.body.stmts.push(maker.body.stmts[statement])
}

fn set_block(body: &mut Body, block: StmtId, statements: &[StmtId]) {
    body.stmts[block].kind = StmtKind::Block(body.stmt_list(statements));
}

fn insert_all(maker: &mut Maker<'_>, insertions: Vec<(StmtId, Side, DraftId)>) {
    let mut around: HashMap<StmtId, [Vec<StmtId>; 2]> = HashMap::default();
    for &(statement, side, code) in &insertions {
        maker.loc = maker.body.stmts[statement].loc;
        around.entry(statement).or_default()[side as usize].push(maker.statement(code));
    }
    for block in maker.body.stmts.ids().filter(|_| !insertions.is_empty()) {
        let StmtKind::Block(list) = maker.body.stmts[block].kind else { continue };
        if maker.body[list].iter().any(|statement| around.contains_key(statement)) {
            let with_neighbours = |&statement: &StmtId| {
                let [before, after] = around.remove(&statement).unwrap_or_default();
                before.into_iter().chain([statement]).chain(after)
            };
            let statements: Vec<_> = maker.body[list].iter().flat_map(with_neighbours).collect();
            set_block(maker.body, block, &statements);
        }
    }
    // The rest stand alone, as the arm of an `if` may.
    for (statement, ..) in insertions {
        if let Some([before, after]) = around.remove(&statement) {
            let moved = move_aside(maker, statement);
            set_block(maker.body, statement, &[before, vec![moved], after].concat());
        }
    }
}

fn surround(maker: &mut Maker<'_>, edges: Vec<(Side, DraftId)>, start: Loc) {
    let (mut statements, mut deferred) = (Vec::new(), Vec::new());
    for (side, code) in edges {
        maker.loc = if side == Side::Before { start } else { maker.body.end };
        [&mut statements, &mut deferred][side as usize].push(maker.statement(code));
    }
    if !deferred.is_empty() {
        let kind = ExprKind::Statements(maker.block(&deferred));
        let deferred = maker.body.exprs.push(Expr { ty: Type::VOID, kind });
        statements.push(maker.body.stmt(start, StmtKind::Defer(deferred)));
    }
    if let Some(StmtKind::Block(list)) = maker.body.root.map(|root| maker.body.stmts[root].kind) {
        statements.extend(&maker.body[list]);
    }
    maker.loc = maker.body.root.map_or(start, |root| maker.body.stmts[root].loc);
    maker.body.root = Some(maker.block(&statements));
}
