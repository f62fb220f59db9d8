//! Compares the text of a run's reply with the rows of a fresh run of the same chunks.

use serde_json::Value;

/// Which steps a call names.
#[derive(Clone, Copy)]
pub enum Named {
    Cell(usize),
    From(usize),
    Changed,
}

/// One step of the fresh run.
struct Row<'a> {
    cell: usize,
    /// How its part of a batch's reply begins.
    heading: String,
    is_inline: bool,
    is_skipped: bool,
    output: String,
    error: &'a str,
}

/// The first way in which a reply differs from the fresh run, if there is one.
pub fn difference(reply: &str, named: Named, fresh: &[Value]) -> Option<String> {
    let rows: Vec<_> = fresh.iter().map(row_of).collect();
    let is_note = |line: &&str| {
        line.strip_prefix('[').is_some_and(|it| it.starts_with(char::is_uppercase))
            && line.ends_with(".]")
    };
    let notes: Vec<_> = reply.lines().take_while(is_note).collect();
    let mut lines: Vec<_> = reply.lines().skip(notes.len()).collect();
    if !matches!(named, Named::Cell(_)) {
        lines.pop();
    }
    // The errors come last, also those of steps that ran first.
    let text = lines.join("\n");
    let (mut body, mut errors) = (text.as_str(), Vec::new());
    while let Some(row) = rows.iter().find(|it| !it.error.is_empty() && body.ends_with(it.error)) {
        body = body[..body.len() - row.error.len()].trim_end();
        errors.push(row.error);
    }
    let body = without_plot_numbers(body);

    let is_passed_over = |row: &Row| {
        let names = [" ", ",", "."].map(|end| format!("cell {}{end}", row.cell));
        let mut notes = notes.iter().filter(|note| note.contains("not run again"));
        row.is_inline || notes.any(|note| names.iter().any(|name| note.contains(name)))
    };
    let mut rest = body.as_str();
    for row in &rows {
        let expected = match named {
            Named::Cell(cell) if cell == row.cell => alone(row, rest),
            Named::From(cell) if cell <= row.cell => in_batch(row, rest),
            Named::Changed
                if !is_passed_over(row) || rest.starts_with(&row.heading) && row.is_inline =>
            {
                in_batch(row, rest)
            }
            _ => continue,
        };
        let after = rest
            .strip_prefix(&expected)
            .filter(|it| it.is_empty() || expected.is_empty() || it.starts_with('\n'));
        match after.filter(|_| row.error.is_empty() || errors.contains(&row.error)) {
            Some(after) => rest = after.trim_start_matches('\n'),
            None => {
                return Some(format!("Afresh, cell {} gives\n{expected}\n{}", row.cell, row.error));
            }
        }
    }
    (!rest.is_empty()).then(|| format!("A fresh run does not give\n{rest}"))
}

fn row_of(row: &Value) -> Row<'_> {
    let text = |field: &str| row[field].as_str().unwrap();
    let (cell, is_inline) = (row["index"].as_u64().unwrap() as usize, row["is_inline"] == true);
    Row {
        cell,
        heading: match is_inline {
            true => format!("--- cell {cell}, line {}, inline", row["line"]),
            false => format!("--- cell {cell}"),
        },
        is_inline,
        is_skipped: text("status") == "skipped",
        output: without_plot_numbers(text("output")),
        error: text("error"),
    }
}

/// What the reply of `execute_cell` must be, but for its errors.
fn alone(row: &Row, reply: &str) -> String {
    match row.output.is_empty() {
        _ if row.is_skipped && reply.starts_with("Skipped") => reply.to_owned(),
        true if row.error.is_empty() && !row.is_skipped => "Ran, with no output.".to_owned(),
        _ => row.output.clone(),
    }
}

/// What the rest of a batch's reply must begin with. The end of the heading is taken on trust.
fn in_batch(row: &Row, rest: &str) -> String {
    let line =
        rest.lines().next().filter(|it| it.starts_with(&row.heading)).unwrap_or(&row.heading);
    let has_value = row.is_inline && row.error.is_empty();
    match row.output.is_empty() {
        _ if row.is_skipped => format!("{}: skipped", line.trim_end_matches(": skipped")),
        _ if has_value => {
            let heading = line.split_once("`:").map_or(line, |(heading, _)| heading);
            format!("{heading}`: {}", row.output).trim_end().to_owned()
        }
        true => String::new(),
        false => format!("{line}\n{}", row.output),
    }
}

/// The numbers and files of plots depend on the rest of their reply.
fn without_plot_numbers(text: &str) -> String {
    let lines =
        text.lines().map(|it| if it.starts_with("[plot ") { "[plot]" } else { it.trim_end() });
    lines.collect::<Vec<_>>().join("\n")
}
