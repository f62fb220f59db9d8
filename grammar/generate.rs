//! Turns the files of this folder into `src/syntax/generated/` and `src/knitr/generated.rs`.
//!
//! The tests fail when those are stale; `UPDATE_EXPECT=1 cargo test --test grammar` rewrites them.

use std::io::Write;
use std::process::{Command, Stdio};

use expect_test::expect_file;
use ungrammar::{Grammar, Rule};

#[test]
fn syntax_is_fresh() {
    let grammar: Grammar = include_str!("rmd.ungram").parse().unwrap();
    let source =
        |code: &str| rustfmt(&format!("//! Generated from `grammar/`; do not edit.\n\n{code}"));
    let imports = "use super::kinds::SyntaxKind; use crate::syntax::node::{AstNode, Node, Token};";
    let nodes = format!("{imports}\n\n{}", typed_nodes(&grammar));
    expect_file!["../src/syntax/generated/kinds.rs"].assert_eq(&source(&kinds(&grammar)));
    expect_file!["../src/syntax/generated/nodes.rs"].assert_eq(&source(&nodes));
    expect_file!["../src/syntax/generated/comments.rs"].assert_eq(&source(&comments()));
}

#[test]
fn options_are_fresh() {
    let rows: Vec<_> = rows(include_str!("options.txt")).collect();
    let other = rows.iter().position(|(name, _)| *name == "[other]").unwrap();
    let table = |name: &str, rows: &[(&str, Vec<&str>)]| {
        assert!(rows.is_sorted(), "{name} is looked up by binary search");
        let rows: String =
            rows.iter().map(|(name, words)| format!("({name:?}, &{words:?}),")).collect();
        format!("pub(super) const {name}: &[(&str, &[&str])] = &[{rows}];\n\n")
    };
    let code = [
        "//! Generated from `grammar/options.txt`; do not edit.\n\n".to_owned(),
        table("KNITR_OPTIONS", &rows[1..other]),
        table("OTHER_OPTIONS", &rows[other + 1..]),
    ];
    expect_file!["../src/knitr/generated.rs"].assert_eq(&rustfmt(&code.concat()));
}

fn kinds(grammar: &Grammar) -> String {
    let tokens = grammar.tokens().map(|token| (camel_case(&grammar[token].name), "token"));
    let nodes = grammar.iter().map(|node| &grammar[node]).filter(|node| !is_enum(&node.rule));
    let (mut variants, mut all) = (String::new(), String::new());
    for (name, sort) in tokens.chain(nodes.map(|node| (node.name.clone(), "node"))) {
        variants += &format!("/// The `{name}` {sort}.\n{name},\n");
        all += &format!("Self::{name},");
    }
    format!(
        "/// What a token or node is. `grammar/rmd.ungram` shows how they nest.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        pub enum SyntaxKind {{ {variants} }}

        impl SyntaxKind {{ pub(crate) const ALL: &[Self] = &[{all}]; }}\n\n"
    )
}

fn typed_nodes(grammar: &Grammar) -> String {
    let mut code = String::new();
    for node in grammar.iter().map(|node| &grammar[node]) {
        let name = &node.name;
        code += &format!("/// A typed view of a `{name}` node.\n#[derive(Clone, Copy, Debug)]\n");
        let (cast, syntax) = if let Rule::Alt(choices) = &node.rule {
            let (mut variants, mut casts, mut arms) = (String::new(), Vec::new(), String::new());
            for choice in choices {
                let Rule::Node(choice) = choice else { panic!("{name} may only list nodes") };
                let choice = &grammar[*choice].name;
                variants += &format!("/// A `{choice}` node.\n{choice}({choice}<'a>),\n");
                casts
                    .push(format!("SyntaxKind::{choice} => Some(Self::{choice}({choice}(node))),"));
                arms += &format!("Self::{choice}(it) => it.0,");
            }
            code += &format!("pub enum {name}<'a> {{ {variants} }}\n\n");
            (
                format!("match node.kind() {{ {} _ => None }}", casts.concat()),
                format!("match self {{ {arms} }}"),
            )
        } else {
            let methods = accessors(grammar, &node.rule, None, false);
            code += &format!(
                "pub struct {name}<'a>(pub(crate) Node<'a>);\n\nimpl<'a> {name}<'a> {{ {methods} }}\n\n"
            );
            (
                format!("(node.kind() == SyntaxKind::{name}).then_some(Self(node))"),
                "self.0".to_owned(),
            )
        };
        code += &format!(
            "impl<'a> AstNode<'a> for {name}<'a> {{
                fn cast(node: Node<'a>) -> Option<Self> {{ {cast} }}
                fn syntax(self) -> Node<'a> {{ {syntax} }}
            }}\n\n"
        );
    }
    code
}

/// One method for each child. A repeated child gets one only if the grammar labels it.
fn accessors(grammar: &Grammar, rule: &Rule, label: Option<&str>, repeated: bool) -> String {
    let (name, item, lookup) = match rule {
        Rule::Labeled { label, rule } => return accessors(grammar, rule, Some(label), repeated),
        Rule::Opt(rule) => return accessors(grammar, rule, label, repeated),
        Rule::Rep(rule) => return accessors(grammar, rule, label, true),
        Rule::Seq(rules) | Rule::Alt(rules) => {
            return rules.iter().map(|rule| accessors(grammar, rule, None, repeated)).collect();
        }
        Rule::Node(node) => {
            let name = &grammar[*node].name;
            (snake_case(name), format!("{name}<'a>"), "self.0.nodes()".to_owned())
        }
        Rule::Token(token) => {
            let name = &grammar[*token].name;
            (
                name.clone(),
                "Token<'a>".to_owned(),
                format!("self.0.tokens(SyntaxKind::{})", camel_case(name)),
            )
        }
    };
    match (repeated, label) {
        (true, None) => String::new(),
        (true, Some(label)) => format!(
            "/// Each `{name}` child, in order.\npub fn {label}(self) -> impl Iterator<Item = {item}> {{ {lookup} }}\n"
        ),
        (false, _) => format!(
            "/// The `{name}` child.\npub fn {name}(self) -> Option<{item}> {{ {lookup}.next() }}\n"
        ),
    }
}

fn comments() -> String {
    let arm = |(marks, engines): (&str, Vec<&str>)| {
        let (open, close) = marks.split_once(' ').unwrap_or((marks, ""));
        let engines: Vec<_> = engines.iter().map(|engine| format!("{engine:?}")).collect();
        format!("{} => Some((\"{open}| \", {close:?})),", engines.join("|"))
    };
    format!(
        "/// The marks that open and close an engine's option lines. None means the usual `#| `.
        pub(crate) fn comment_marks(engine: &str) -> Option<(&'static str, &'static str)> {{
            match engine {{ {} _ => None }}
        }}",
        rows(include_str!("comments.txt")).map(arm).collect::<String>()
    )
}

/// The `name = word word` lines of a table.
fn rows(table: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let (name, words) = line.split_once(" = ").unwrap_or((line, ""));
        (name, words.split_whitespace().collect())
    })
}

fn is_enum(rule: &Rule) -> bool {
    matches!(rule, Rule::Alt(_))
}

fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

fn snake_case(name: &str) -> String {
    let letters = name.chars().map(|c| if c.is_uppercase() { format!("_{c}") } else { c.into() });
    letters.collect::<String>()[1..].to_lowercase()
}

fn rustfmt(code: &str) -> String {
    let mut command = Command::new("rustfmt");
    command.args(["--edition", "2024"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().expect("rustfmt is needed: rustup component add rustfmt");
    child.stdin.take().unwrap().write_all(code.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "the generated code does not parse:\n{code}");
    String::from_utf8(output.stdout).unwrap()
}
