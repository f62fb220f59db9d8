//! How Quarto lays one set of settings over another.

use foldhash::HashMap;

use crate::knitr::{Pair, Value};

/// The keys that mean the same at the top level as under `execute`.
const EXECUTE_KEYS: [&str; 17] = [
    "cache",
    "df-print",
    "echo",
    "enabled",
    "engine",
    "error",
    "eval",
    "fig-asp",
    "fig-dpi",
    "fig-format",
    "fig-height",
    "fig-width",
    "freeze",
    "include",
    "ipynb-shell-interactivity",
    "output",
    "warning",
];

/// Quarto's `mergeConfigs`: mappings merge key by key, lists add up, and any other value replaces.
pub(super) fn merged(base: &Value, over: &Value) -> Value {
    match (base, over) {
        (Value::Map(_), Value::Map(others)) if others.is_empty() => base.clone(),
        (Value::Map(pairs), Value::Map(others)) => {
            mapping(pairs.iter().chain(others.iter()).cloned(), merged)
        }
        (Value::List(_), _) | (_, Value::List(_)) if base.is_truthy() && over.is_truthy() => {
            let mut items = base.items().to_vec();
            items.extend(over.items().iter().filter(|it| !base.items().contains(it)).cloned());
            Value::List(items.into())
        }
        (Value::List(_), _) => base.clone(),
        _ => over.clone(),
    }
}

/// The same for whole files, of which an empty one changes nothing.
pub(super) fn merged_file(base: &Value, over: &Value) -> Value {
    if *over == Value::Null { base.clone() } else { merged(base, over) }
}

/// A mapping in which `combine` settles each repeated key, which keeps its first place.
pub(super) fn mapping(
    pairs: impl Iterator<Item = Pair>,
    combine: impl Fn(&Value, &Value) -> Value,
) -> Value {
    let (mut result, mut places) = (Vec::<Pair>::new(), HashMap::default());
    for pair in pairs {
        match *places.entry(pair.key.clone()).or_insert(result.len()) {
            new if new == result.len() => result.push(pair),
            place => result[place].value = combine(&result[place].value, &pair.value),
        }
    }
    Value::Map(result.into())
}

/// The settings with one key replaced, or removed.
pub(super) fn with_key(settings: &Value, key: &str, value: Option<Value>) -> Value {
    let others = settings.pairs().iter().filter(|pair| value.is_some() || pair.key != key).cloned();
    mapping(others.chain(value.clone().map(|it| Pair::new(key, it))), |_, new| new.clone())
}

/// Turns `format: html` and `html: default` into mappings, so that they merge with options.
pub(super) fn with_format_mappings(settings: &Value) -> Value {
    let empty = || Value::Map([].into());
    let formats: Vec<_> = match settings.get("format") {
        Some(Value::Text(name)) => vec![Pair::new(name, empty())],
        Some(Value::Map(formats)) => {
            let as_mapping = |pair: &Pair| match pair.value {
                Value::Text(_) | Value::Bool(true) => Pair::new(&pair.key, empty()),
                _ => pair.clone(),
            };
            formats.iter().map(as_mapping).collect()
        }
        _ => return settings.clone(),
    };
    with_key(settings, "format", Some(Value::Map(formats.into())))
}

/// The `execute` part of Quarto's `metadataAsFormat`. Of two spellings, the later one counts.
pub(in crate::project) fn execute_options(settings: &Value) -> Value {
    let pairs = settings.pairs().iter().flat_map(|pair| match (&*pair.key, &pair.value) {
        ("execute", Value::Bool(_)) => vec![Pair::new("enabled", pair.value.clone())],
        ("execute", options) => options.pairs().to_vec(),
        (key, _) if EXECUTE_KEYS.contains(&key) => vec![pair.clone()],
        _ => Vec::new(),
    });
    mapping(pairs, |_, later| later.clone())
}
