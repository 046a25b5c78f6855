//! A kernel that is a graph of small blocks joined by `goto`, over a few pointers into a few records.
//!
//! With so few names, the same fields are loaded and stored again and again, through pointers that the blocks exchange
//! and follow. That tries the passes which move memory accesses across joins and around loops of any shape.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::dice::Dice;

/// In these forms `$` and a letter stand for a choice that [`Generator::fill`] makes, and `@` repeats the last `$p`.
const STATEMENTS: &[&str] = &[
    "$v = $v * 3 + $m;",
    "$v = $v * 3 + $m;",
    "$v += $m;",
    "$v = $m;",
    "$v = $e;",
    "$m = $e;",
    "$m += $v;",
    "{ struct node *held = p0; p0 = p1; p1 = held; }",
    "{ struct node *held = $p; @ = $p; @ = held; }",
    "{ struct node *held = p0; p0 = p1; p1 = p2; p2 = held; }",
    "{ u32 held = v0; v0 = v1; v1 = held; }",
];
/// A kernel has only some of these, since each stops some optimizations.
const RARE_STATEMENTS: &[&str] = &[
    "$p = $p;",
    "$p = @->next;",
    "$p = $c ? $p : $p;",
    "$p = &nodes[$v % 3];",
    "$p->next = &nodes[$v % 3];",
    "$p = &local;",
    "*$p = *$p;",
    "local = *$p;",
    "{ struct node held = *$p; *@ = local; local = held; }",
    "word = &$p->$f;",
    "*word += $v;",
    "$v ^= *word;",
    "((u8 *)$p)[$v % 8] = $v;",
    "$v += local.$f;",
    "local.$f = $e;",
    "keep($e);",
    "change_node($p, $v);",
    "$v += read_node($p);",
    "if ($c) $m = $v;",
    "if ($c) $v = $m;",
    "for (u32 at = $v % 4; at < 4; at++) { $p->items[at] += $m; $v += $m; }",
    "memset($p->items, $v, 8);",
];
const VALUES: &[&str] = &["$v", "$m", "$n", "$v + $n", "$m + $m", "$v ^ $m", "$v >> 1", "$m * $v", "$c"];
const CONDITIONS: &[&str] = &["$v & 1", "$v < $v", "$m & 2", "$m < $m", "$m % 4 == $n", "$p == $p", "$v % 4 == $n"];
const FIELDS: &[&str] = &["first", "second", "items[1]"];

/// What all such kernels of a program share.
const SHARED: &str = "struct node { u32 first, second, items[4]; struct node *next; };
APART void change_node(struct node *node, u32 by) { node->second += by; }
APART u32 read_node(const struct node *node) { return node->first; }
APART void try_graph(void kernel(struct node *, struct node *, struct node *, struct node *, u32, u32)) {
    for (int round = 0; round < 100; round++) {
        struct node nodes[3], *chosen[3];
        for (int at = 0; at < 3; at++) {
            nodes[at].first = draw(), nodes[at].second = draw(), nodes[at].next = &nodes[draw() % 3];
            for (int item = 0; item < 4; item++) nodes[at].items[item] = draw();
            chosen[at] = &nodes[round % 2 ? at : draw() % 3];
        }
        kernel(nodes, chosen[0], chosen[1], chosen[2], round, draw());
        for (int at = 0; at < 3; at++) keep_bytes(&nodes[at], 24), keep(nodes[at].next - nodes);
    }
}
";

struct Generator {
    random: Rng,
    statements: Vec<&'static str>,
    pointers: u32,
    fields: &'static [&'static str],
}

impl Dice for Generator {
    fn random(&mut self) -> &mut Rng {
        &mut self.random
    }
}

/// Defines `test{number}`.
pub fn kernel(mut random: Rng, number: u64, shared: &mut BTreeSet<String>) -> String {
    shared.insert(SHARED.to_owned());
    let rare = (0..random.pick(&[0, 1, 2, 4, 8])).map(|_| random.pick(RARE_STATEMENTS));
    let statements = Vec::from_iter(STATEMENTS.iter().copied().chain(rare));
    let (pointers, fields) = (random.roll(2..4), &FIELDS[..random.roll(1..4) as usize]);
    let mut this = Generator { random, statements, pointers, fields };
    let count = this.roll(2..12);
    let blocks = String::from_iter((0..count).map(|block| this.block(block, count)));
    format!(
        "KERNEL kernel{number}(struct node *nodes, struct node *p0, struct node *p1, struct node *p2, u32 v0, u32 v1) {{\n\
         struct node local = nodes[0]; u32 v2 = 0, fuel = v0 % 16, *word = &p1->first;\n\
         {blocks}block{count}: keep(v0), keep(v1), keep(v2), keep(local.first + local.second + p0->first);\n}}\n\
         static void test{number}(void) {{ try_graph(kernel{number}); }}\n"
    )
}

impl Generator {
    fn block(&mut self, own: u32, count: u32) -> String {
        let mut text = format!("block{own}:;\n");
        for _ in 0..self.roll(..5) {
            let form = self.random.pick(&self.statements);
            text += &self.fill(form);
        }
        let (condition, first, second) = (self.fill("$c"), self.jump(own, count), self.jump(own, count));
        text + &match self.roll(..8) {
            0 | 1 => "\n".to_owned(),
            2 => format!("\n{first}\n"),
            3 => format!("\nswitch ({}) {{ case 0: {first} case 2: {second} }}\n", self.fill("$m % 4")),
            _ => format!("\nif ({condition}) {first}\n"),
        }
    }

    /// A jump back uses up fuel, so that the kernel ends.
    fn jump(&mut self, own: u32, count: u32) -> String {
        match self.roll(..=count) {
            target if target > own => format!("goto block{target};"),
            target => format!("if (fuel) {{ fuel--; goto block{target}; }}"),
        }
    }

    fn fill(&mut self, form: &str) -> String {
        let (mut text, mut pointer, mut letters) = (String::new(), String::new(), form.chars());
        while let Some(letter) = letters.next() {
            let part = match if letter == '$' { letters.next() } else { None } {
                None if letter == '@' => pointer.clone(),
                None => letter.to_string(),
                Some('p') => {
                    pointer = format!("p{}", self.random.roll(..self.pointers));
                    pointer.clone()
                }
                Some('v') => format!("v{}", self.roll(..3)),
                Some('n') => self.roll(..4).to_string(),
                Some('f') => self.random.pick(self.fields).to_owned(),
                Some('m') => self.fill("$p->$f"),
                Some(kind) => {
                    let form = self.pick(if kind == 'e' { VALUES } else { CONDITIONS });
                    format!("({})", self.fill(form))
                }
            };
            text += &part;
        }
        text
    }
}
