//! The YAML header.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rowan::GreenNode;

use super::{Value, YamlError, yaml};
use crate::syntax::yaml::Entry;
use crate::syntax::{AstNode, Node, ast, make};

/// A document's YAML header. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct FrontMatter(Arc<FrontMatterData>);

#[derive(Debug)]
struct FrontMatterData {
    green: GreenNode,
    value: OnceLock<Result<Value, YamlError>>,
    quarto_value: OnceLock<Value>,
    prose: OnceLock<GreenNode>,
}

impl FrontMatter {
    pub(crate) fn new(open: &str, yaml: &str, close: &str) -> Self {
        let green = make::front_matter(open, yaml, close);
        let (value, quarto_value, prose) = Default::default();
        Self(Arc::new(FrontMatterData { green, value, quarto_value, prose }))
    }

    pub(crate) fn green(&self) -> &GreenNode {
        &self.0.green
    }

    /// The YAML as knitr sees it: prose that may hold inline code. Offsets count from its start.
    pub(super) fn as_prose(&self) -> ast::Prose<'_> {
        ast::Prose(Node::root(self.0.prose.get_or_init(|| make::prose(&self.yaml()))))
    }

    /// The top-level entries, with offsets counted from the start of the YAML.
    pub(crate) fn entries(&self) -> Vec<Entry> {
        let Some(block) = self.tree().yaml_block() else { return Vec::new() };
        let start = block.syntax().range().start;
        let in_yaml = |range: Range<usize>| range.start - start..range.end - start;
        let entry = |node: ast::YamlEntry| {
            let range = in_yaml(node.syntax().range());
            let key_length = node.yaml_key().unwrap_or_default().text.len();
            Entry { key: range.start..range.start + key_length, range }
        };
        block.entries().map(entry).collect()
    }

    /// The header's tree, with offsets counted from its start.
    pub fn tree(&self) -> ast::FrontMatter<'_> {
        ast::FrontMatter(Node::root(self.green()))
    }

    /// The text above the YAML, up to and including `---`, and the line that closes it.
    pub(crate) fn delimiters(&self) -> (&str, &str) {
        (
            self.tree().yaml_open().unwrap_or_default().text,
            self.tree().yaml_close().unwrap_or_default().text,
        )
    }

    /// The lines between the delimiters, as written.
    pub fn yaml(&self) -> String {
        self.tree().yaml_block().map(|block| block.syntax().text()).unwrap_or_default()
    }

    /// The header as rmarkdown reads it. An error's offset counts from the start of the YAML.
    pub fn value(&self) -> Result<&Value, &YamlError> {
        let load = || {
            let text = self.yaml();
            let text = text.strip_suffix('\n').unwrap_or(&text);
            yaml::load(text.strip_suffix('\r').unwrap_or(text))
        };
        self.0.value.get_or_init(load).as_ref()
    }

    /// The header as Quarto reads it, where `no` and `y` are text. Null if it is invalid.
    pub fn quarto_value(&self) -> &Value {
        let load = || yaml::load_as(&self.yaml(), yaml::Schema::Quarto).unwrap_or(Value::Null);
        self.0.quarto_value.get_or_init(load)
    }
}
