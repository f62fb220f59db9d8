//! Reads the traceback that comes with a kernel's error.

use std::sync::LazyLock;

use regex::Regex;

/// The calls, and the line of the cell. Only IPython's layout is understood; from any other
/// kernel, the first line of each frame counts as a call.
pub(super) fn read_traceback(frames: &[String]) -> (Vec<String>, Option<usize>) {
    static PATTERNS: LazyLock<Option<[Regex; 2]>> = LazyLock::new(|| {
        let cell = Regex::new(r"^\s*Cell In ?\[\d+\], line (\d+)").ok()?;
        Some([cell, Regex::new(r"(?m)^-*> *\d+ +(.*)").ok()?])
    });
    let Some([cell, arrow]) = &*PATTERNS else { return (Vec::new(), None) };
    // Of chained exceptions, the last is the one that ended the cell.
    let start = frames.iter().rposition(|it| it.contains("Traceback (most recent call last)"));
    let frames = &frames[start.unwrap_or(0)..];
    let line = frames.iter().find_map(|frame| cell.captures(frame)?[1].parse().ok());
    let call = |frame: &String| {
        let place = frame.lines().next()?.trim();
        match arrow.captures(frame) {
            Some(code) if cell.is_match(place) => Some(code[1].trim().to_owned()),
            Some(code) => Some(format!("{} ({place})", code[1].trim())),
            None => (line.is_none() && start.is_none()).then(|| place.to_owned()),
        }
    };
    (frames.iter().filter_map(call).filter(|it| !it.is_empty()).collect(), line)
}
