//! A value for the YAML header: its meaning, and YAML text that parses to that meaning.

use crate::edit::Refusal;
use crate::edit::new_text::NewText;
use crate::knitr::yaml::{load, write};
use crate::knitr::{Value, YamlError, YamlProblem};
use crate::syntax::inline::inline_code;
use crate::syntax::yaml::{self, without_properties};

/// Keys whose value is a sentence, where a colon or a `#` is never meant as YAML.
const SENTENCES: [&str; 4] = ["title", "subtitle", "description", "abstract"];

pub(in crate::edit) struct NewValue {
    pub meaning: Value,
    /// All that follows the colon, for a key in the first column.
    spelling: String,
}

impl NewValue {
    /// The value that some YAML stands for, written as given where that means the same.
    pub fn parse(key: &str, given: &str) -> Result<Self, Refusal> {
        let given = NewText::new(given)?;
        let text = given.as_str().trim_end_matches([' ', '\t', '\n']).trim_start_matches('\n');
        let is_one_line = !text.contains('\n');
        let text = if is_one_line { text.trim_start_matches([' ', '\t']) } else { text };
        let meaning = match load(&format!("{text}\n")) {
            Err(YamlError { problem: problem @ YamlProblem::Surrogate(_), .. }) => {
                return Err(Refusal::BadYamlValue(problem));
            }
            Err(_) => return Ok(Self::text(text)),
            Ok(meaning) => meaning,
        };
        // YAML would drop the rest after a document marker, and all of `#ff0000`.
        let is_marker = |line: &str| matches!(line.split(' ').next(), Some("---" | "..."));
        let is_dropped = text.lines().any(is_marker)
            || (!text.is_empty() && yaml::first_content(text).is_none());
        let is_cut = text.contains(" #") && !text.starts_with(['"', '\'', '!']);
        if is_dropped
            || (is_one_line
                && SENTENCES.contains(&key)
                && (is_cut || matches!(meaning, Value::Map(_))))
        {
            return Ok(Self::text(text));
        }
        let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
        let on_key_line = match without_properties(first) {
            _ if text.is_empty() => Some(String::new()),
            _ if is_one_line => Some(format!(" {text}")),
            start if start.starts_with(['|', '>']) && rest.starts_with(' ') => {
                Some(format!(" {text}"))
            }
            start if start.starts_with(['|', '>']) => {
                Some(format!(" {first}\n{}", indented(rest, 2)))
            }
            _ => None,
        };
        let spellings = on_key_line
            .into_iter()
            .chain([format!("\n{}", indented(text, 2)), format!(" {}", write::flow(&meaning))]);
        Ok(Self::first_of(meaning, spellings).unwrap_or_else(|| Self::text(text)))
    }

    /// A string, in double quotes unless their escapes would break inline code, which knitr reads
    /// before any YAML parser does.
    pub fn text(text: &str) -> Self {
        let (meaning, quoted) =
            (Value::Text(text.to_owned()), format!(" {}", write::double_quoted(text)));
        let code =
            |text: &str| inline_code(text).map(|it| text[it.body].to_owned()).collect::<Vec<_>>();
        let spellings = [
            quoted.clone(),
            format!(" {}", write::single_quoted(text)),
            format!(" |-\n{}", indented(text, 2)),
        ];
        let safe = Self::first_of(
            meaning.clone(),
            spellings.into_iter().filter(|it| code(it) == code(text)),
        );
        safe.unwrap_or(Self { meaning, spelling: quoted })
    }

    fn first_of(meaning: Value, mut spellings: impl Iterator<Item = String>) -> Option<Self> {
        let reads_back = |it: &String| {
            load(&format!("key:{it}\n"))
                .is_ok_and(|map| matches!(map.pairs(), [only] if only.value == meaning))
        };
        Some(Self { spelling: spellings.find(reads_back)?, meaning })
    }

    /// The whole entry, for a key that comes with its indentation.
    pub fn entry(&self, key: &str, column: usize) -> String {
        match self.spelling.split_once('\n') {
            Some((first, rest)) => format!("{key}:{first}\n{}\n", indented(rest, column)),
            None => format!("{key}:{}\n", self.spelling),
        }
    }
}

fn indented(text: &str, spaces: usize) -> String {
    let line = |line: &str| if line.is_empty() { String::new() } else { " ".repeat(spaces) + line };
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}
