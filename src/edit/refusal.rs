//! Why an edit was refused. Each message names the cause, the place and what to do instead.

use crate::knitr::{OptionError, StopReason, TooLarge, YamlProblem};
use crate::limits::{NESTING, YAML_KEY_CHARS};
use crate::project::SettingsError;

/// An edit that was not made. The message says why, and the fields are its parts.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Refusal {
    #[error("There is no cell {index}: {}.", indices(*count))]
    NoSuchCell { index: i64, count: usize },
    #[error(
        "Cell {0} is markdown, and this needs a code chunk. list_cells shows which cells are chunks."
    )]
    NotAChunk(usize),
    #[error("After this edit {0}.")]
    TooLarge(#[from] TooLarge),

    // New text.
    #[error(
        "Line {0} of the new text holds a NUL character, at which R would cut the line. Leave it out."
    )]
    Nul(usize),
    #[error(
        "Line {line} of the new text, {text:?}, is a fence line that can end a chunk. Pass the code alone, without fences; each chunk is a cell of its own."
    )]
    FenceInCode { line: usize, text: String },
    #[error(
        "Line {line} of the new text, {text:?}, would open a chunk. Add chunks with add_cell(cell_type=\"code\"); to show chunk syntax as text, put `r ''` before the backticks."
    )]
    HeaderInProse { line: usize, text: String },
    #[error(
        "Line {line} of the new text, {text:?}, is an option line where knitr would read it as code.{} Set the option with set_chunk_option, or move the line to the top with replace_cell_source.",
        closing_rule(close)
    )]
    LateOptionLine { line: usize, text: String, close: &'static str },
    #[error(
        "The chunk starts with option lines already, and line 1 of the new text, {0:?}, is another. Use set_chunk_option, or rewrite them all with replace_cell_source."
    )]
    SecondOptionBlock(String),
    #[error(
        "This would change which lines knitr reads as option lines.{} Rewrite the chunk, option lines included, with replace_cell_source.",
        closing_rule(close)
    )]
    OptionLinesShift { close: &'static str },
    #[error(
        "knitr would strip the start off the line {0:?} along with this chunk's `>` marks. Start the line with a space."
    )]
    LostInQuote(String),
    #[error(
        "{0:?} is not a language name. Use letters, digits and underscores, as in r, python or sql."
    )]
    BadLanguage(String),
    #[error(
        "The chunk's `engine` option would override the new language. Remove it first with remove_chunk_option."
    )]
    EngineOverrides,

    // The read-back.
    #[error(
        "Lines {first} to {last} would become the YAML header, since the file would start with `---`. Start the first cell with other text; set_frontmatter_key adds a header."
    )]
    WouldBecomeHeader { first: usize, last: usize },
    #[error("The result would not read back as meant: {place} would read as {found:?}, not {meant:?}.{}", if *is_first_line { " On a file's first line any closing fence ends a chunk, so keep prose or a YAML header above this one." } else { " Change the fence-like line in it first." })]
    ReadBack { place: String, meant: String, found: String, is_first_line: bool },
    #[error("knitr would refuse the result at line {line}: {reason}. {}", reason.fix())]
    WouldStopKnitr { line: usize, reason: StopReason },

    #[error(
        "Cell {index} holds one fence of the div `{opening}`, which opens in cell {} (line {}) and closes in cell {} (line {}). Without that fence in its place, other text would fall into or out of the div. Keep the fence, or change the text and each fence with edit_text.",
        cells[0], lines[0], cells[1], lines[1]
    )]
    SplitsDiv { index: usize, opening: String, cells: [usize; 2], lines: [usize; 2] },

    // Options and labels.
    #[error("{0:?} cannot be an option's name: it must be one line of text without `=`.")]
    BadKey(String),
    #[error(
        "The option key `{0}` is not a syntactic R name, so it cannot go in the header, and this chunk cannot take it as a YAML option line. Write the option lines with replace_cell_source."
    )]
    KeyNeedsOptionLine(String),
    #[error(
        "The value for `{0}` is empty. Give R code such as TRUE or \"text\", or use remove_chunk_option."
    )]
    EmptyValue(String),
    #[error(
        "The {0} holds a line break or a NUL. It must fit on one line; inside an R string, write \\n."
    )]
    NotOneLine(&'static str),
    #[error(
        "The value {value} is not one R expression. Close its quotes and brackets or, for text, quote it: {quoted}"
    )]
    NotRCode { value: String, quoted: String },
    #[error("The value nests deeper than the limit of {NESTING}.")]
    TooDeep,
    #[error(
        "The label {0:?} leaves a quote or bracket open. Choose one of letters, digits and dashes."
    )]
    UnbalancedLabel(String),
    #[error(
        "knitr takes the option lines {0:?} for the label, so a new label would overwrite them. First make the top one `key: value`, with a space after the colon."
    )]
    LabelIsOptionLines(String),
    #[error("The chunk has no `{key}`. {}", listing("It sets", present))]
    NoSuchOption { key: String, present: Vec<String> },
    #[error("knitr cannot tell this chunk's label, since `{}` all lack a value. First give values to the others with set_chunk_option, or remove them with remove_chunk_option.", .0.join("`, `"))]
    AmbiguousLabel(Vec<String>),
    #[error(
        "The option lines are one comment, which cannot be edited line by line. Rewrite them with replace_cell_source."
    )]
    OneComment,
    #[error(
        "After this edit {0}. Rewrite the option lines with replace_cell_source, or choose another value."
    )]
    BreaksOptions(OptionError),
    #[error(
        "The options would not read back as meant: `{written}` reads as {found}. Mend any open quote or bracket first by setting that option, or rewrite the option lines with replace_cell_source."
    )]
    OptionsReadBack { written: String, found: String },

    // Splitting and merging.
    #[error(
        "Cell {0} is markdown, whose halves would join again. To put a chunk inside it, shorten it with replace_cell_source and add the rest with add_cell."
    )]
    SplitProse(usize),
    #[error(
        "Cannot split after {offset} of the chunk's {count} lines: each half needs at least one."
    )]
    SplitOffset { offset: usize, count: usize },
    #[error(
        "The first {0} lines are option lines, which cannot be split. Choose a later line_offset."
    )]
    SplitInOptionLines(usize),
    #[error(
        "The new chunk would start with {0:?}, which is code now but would become an option line. Choose another line_offset."
    )]
    SplitBeforeOptionLine(String),
    #[error(
        "The `eval` of cell {0} picks expressions by number, and those numbers would then mean other code. Set it to TRUE or FALSE first."
    )]
    NumberedEval(usize),
    #[error("Merging needs a start_index below the end_index, not {0} and {1}.")]
    MergeRange(usize, usize),
    #[error(
        "Cell {0} is markdown. Only chunks merge, with nothing but blank lines between them; move or delete the text first."
    )]
    MergeProse(usize),
    #[error(
        "Cell {first} is {first_language} and cell {other} is {other_language}. Only chunks of one language merge."
    )]
    MergeLanguages { first: usize, first_language: String, other: usize, other_language: String },
    #[error("Cell {index} cannot be merged: {problem}. Mend it first.")]
    MergeUnreadable { index: usize, problem: OptionError },
    #[error(
        "The option lines of cell {0} are not YAML `key: value` lines. Rewrite them with replace_cell_source first."
    )]
    MergeRLines(usize),
    #[error(
        "Cell {first} has `{first_spelling}` and cell {other} has `{other_spelling}`. Give `{name}` one value with set_chunk_option, or remove one, first."
    )]
    MergeConflict {
        name: String,
        first: usize,
        first_spelling: String,
        other: usize,
        other_spelling: String,
    },
    #[error(
        "Cell {with} sets `{name}` and cell {without} does not, so merging would change what runs or shows. Set it on both, or on neither, first."
    )]
    MergeOneSided { name: &'static str, with: usize, without: usize },
    #[error("Can't merge cells {start} to {end}: the option lines of cell {index} cannot do without `{}`. Rewrite those lines with replace_cell_source first.", keys.join("`, `"))]
    MergeKeepsKeys { start: usize, end: usize, index: usize, keys: Vec<String> },
    #[error(
        "Line {line} of cell {index}, {text:?}, would end the merged chunk. Change that line first."
    )]
    MergeFence { index: usize, line: usize, text: String },

    // The YAML header.
    #[error("{0:?} cannot be a header key: it is empty or holds a line break.")]
    BadHeaderKey(String),
    #[error(
        "The key takes {0} characters as written, and YAML reads one only up to {YAML_KEY_CHARS}. Choose a shorter one."
    )]
    LongKey(usize),
    #[error("The value cannot be written: {0}.")]
    BadYamlValue(YamlProblem),
    #[error(
        "The YAML header is not `key: value` lines that start in the first column, so it cannot be edited key by key. Rewrite it in that form in a text editor."
    )]
    HeaderNotKeys,
    #[error(
        "`{0}` does not hold `key: value` lines, so nothing can be edited under it without losing its value. Set `{0}` as a whole instead."
    )]
    NotAMapping(String),
    #[error("The YAML header has no key {key:?} there. {}", listing("The keys there are", present))]
    NoSuchKey { key: String, present: Vec<String> },
    #[error(
        "The YAML header would no longer be valid: {0}. If another key refers to this one's anchor, change that key first."
    )]
    BreaksHeader(YamlProblem),
    #[error(
        "The YAML header would not read back with only `{0}` changed. Set its top-level key as a whole instead."
    )]
    HeaderReadBack(String),
    #[error(
        "The lines under `{0}` are indented with tabs, which YAML forbids. Set `{0}` as a whole."
    )]
    TabIndented(String),

    // Finding what to edit.
    #[error("old_text is empty. To add text, use prepend_to_cell or append_to_cell.")]
    EmptySearch,
    #[error("old_text is not in any cell's text that was searched.{}", places(" The nearest lines are:", .0))]
    TextNotFound(Vec<String>),
    #[error(
        "old_text occurs {count} times. Add text around it, name the cell, or pass replace_all.{}",
        places("", shown)
    )]
    TextAmbiguous { count: usize, shown: Vec<String> },
    #[error(
        "There is no heading {name:?}.{}",
        places(" list_cells shows all; the nearest are:", present)
    )]
    NoSuchHeading { name: String, present: Vec<String> },
    #[error(
        "Several headings match {name:?}. Give the whole line, with its `#` marks or its {{#id}}, or reword one first.{}",
        places("", shown)
    )]
    HeadingAmbiguous { name: String, shown: Vec<String> },
    #[error("{0:?} is inside the section that is to move. Name a heading outside it.")]
    SectionIntoItself(String),
    #[error(
        "Moving the section would change which lines are headings, because a code block or comment is left open. Close it first."
    )]
    SectionReadBack,
    #[error(
        "Moving the section would tear apart a block that starts with `{0}`. Move a heading that holds the whole block, or write it as a fenced div (`:::`), which sections stay inside."
    )]
    SectionTearsBlock(&'static str),
    #[error(
        "{0} belongs with this document and may refer to the chunk, but cannot be read; list_cells on it says why. Mend that, or change the label alone with set_chunk_option."
    )]
    UnreadableRelative(String),
    #[error(
        "Other chapters may refer to the chunk, but they cannot be found: {0}. Mend that, or change the label alone with set_chunk_option."
    )]
    BrokenSettings(SettingsError),
    #[error("The new label is empty. To remove a label, use remove_chunk_option.")]
    EmptyLabel,
    #[error(
        "{file} uses the label `{label}` already, which would make a duplicate. Choose another."
    )]
    LabelTaken { label: String, file: String },
    #[error(
        "The references in {file} could not name a chunk `{label}`. Choose a label of ASCII letters, digits and dashes that keeps any prefix such as `fig-`."
    )]
    BreaksReferences { label: String, file: String },
    #[error(
        "{0} refers to this label, but is also knitted into a document without this chunk, which renaming would break. Edit the label and its references one by one."
    )]
    SharedChild(String),
}

fn indices(count: usize) -> String {
    match count {
        0 => "the document has no cells".to_owned(),
        _ => format!("indices run from 0 to {}, and -1 is the last", count - 1),
    }
}

fn closing_rule(close: &str) -> String {
    match close {
        "" => String::new(),
        _ => format!(
            " In this language they run on while lines end with `{close}`, and only the first counts if every line does."
        ),
    }
}

/// How many items a message lists.
pub(super) const LISTED: usize = 20;

fn listing(lead: &str, items: &[String]) -> String {
    match items {
        [] => "There are none.".to_owned(),
        _ => format!("{lead}: {}.", items[..items.len().min(LISTED)].join(", ")),
    }
}

fn places(lead: &str, lines: &[String]) -> String {
    let listed: String = lines.iter().take(LISTED).flat_map(|line| ["\n", line]).collect();
    if listed.is_empty() { listed } else { format!("{lead}{listed}") }
}
