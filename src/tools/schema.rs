//! Flat JSON Schemas, and arguments brought into line with them.
//!
//! Several clients ignore or reject `$ref`, `anyOf` and lists of types, so none appear. Models and
//! R send numbers for text and lone values for lists, so those are accepted. So is an object as JSON
//! text, since OpenAI's strict mode cannot send one whose keys the schema does not list.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value};

use super::Failure;
use crate::store::lock;

type Object = Map<String, Value>;

pub(super) fn of_request<T: JsonSchema>() -> Object {
    flat::<T>(SchemaSettings::draft2020_12())
}

pub(super) fn of_reply<T: JsonSchema>() -> Object {
    flat::<T>(SchemaSettings::draft2020_12().for_serialize())
}

fn flat<T: JsonSchema>(mut settings: SchemaSettings) -> Object {
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    let mut schema = settings
        .with_transform(RecursiveTransform(flatten))
        .into_generator()
        .into_root_schema_for::<T>();
    let mut schema = std::mem::take(schema.ensure_object());
    schema.entry("properties").or_insert_with(|| Object::new().into());
    schema
}

fn flatten(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    if let Some(Value::Array(types)) = schema.get("type") {
        let only = types.iter().find(|name| *name != "null").cloned();
        schema.insert("type".to_owned(), only.unwrap_or_default());
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    // Keywords that only state what a caller would assume are dropped, to save tokens.
    schema.retain(|key, value| match key.as_str() {
        "title" | "format" | "minimum" => false,
        "additionalProperties" => value != true,
        "default" => {
            !(value.is_null()
                || value == ""
                || value == false
                || value == 0
                || value.as_array().is_some_and(Vec::is_empty)
                || value.as_object().is_some_and(Map::is_empty))
        }
        _ => true,
    });
}

/// The arguments in the types that the schema names. An unknown one is refused, since ignoring a
/// misspelt `chunk` or `language` would edit the wrong thing.
pub(super) fn conform(
    tool: &'static str,
    build: fn() -> Object,
    mut arguments: Object,
) -> Result<Object, Failure> {
    static SCHEMAS: Mutex<BTreeMap<&str, Arc<Value>>> = Mutex::new(BTreeMap::new());
    let schema = Arc::clone(lock(&SCHEMAS).entry(tool).or_insert_with(|| Arc::new(build().into())));
    arguments.retain(|_, value| !value.is_null());
    for (name, value) in &mut arguments {
        let Some(wanted) = schema["properties"].get(name) else {
            let known: Vec<_> = schema["properties"]
                .as_object()
                .into_iter()
                .flat_map(Map::keys)
                .map(String::as_str)
                .collect();
            return Err(Failure::new(format!(
                "{tool} has no parameter `{name}`. It takes: {}.",
                known.join(", ")
            )));
        };
        if let Value::String(text) = value
            && takes_objects(wanted)
        {
            *value = serde_json::from_str(text).map_err(|error| {
                Failure::new(format!(
                    "The parameter `{name}` of {tool} is text that is not valid JSON: {error}. \
                     Give an {}, or its JSON as text.",
                    wanted["type"].as_str().unwrap_or_default()
                ))
            })?;
        }
        if !coerce(value, wanted) {
            return Err(Failure::new(format!(
                "The parameter `{name}` of {tool} must be of type {}.",
                type_name(wanted)
            )));
        }
    }
    Ok(arguments)
}

fn takes_objects(schema: &Value) -> bool {
    schema["type"] == "object" || schema["items"]["type"] == "object"
}

fn type_name(schema: &Value) -> String {
    let name = schema["type"].as_str().unwrap_or_default();
    match [&schema["items"], &schema["additionalProperties"]]
        .into_iter()
        .find(|it| it["type"].is_string())
    {
        Some(inner) => format!("{name}, with each value of type {}", type_name(inner)),
        None => name.to_owned(),
    }
}

/// Returns whether the value now has the schema's type.
fn coerce(value: &mut Value, schema: &Value) -> bool {
    let Some(wanted) = schema["type"].as_str() else { return true };
    match (wanted, &*value) {
        ("string", Value::Number(_) | Value::Bool(_)) => *value = value.to_string().into(),
        ("array", Value::String(_) | Value::Number(_) | Value::Object(_)) => {
            *value = vec![value.take()].into()
        }
        ("integer" | "number" | "boolean" | "object", Value::String(text)) => {
            *value = serde_json::from_str(text).unwrap_or_default()
        }
        // R writes an empty list as `[]`, even where it stands for an object.
        ("object", Value::Array(items)) if items.is_empty() => *value = Object::new().into(),
        _ => {}
    }
    match (wanted, value) {
        ("array", Value::Array(items)) => {
            items.iter_mut().all(|item| coerce(item, &schema["items"]))
        }
        ("object", Value::Object(fields)) => fields.iter_mut().all(|(name, field)| {
            coerce(field, schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]))
        }),
        ("integer", Value::Number(number)) => {
            match number.as_f64().filter(|it| number.is_f64() && it.fract() == 0.0) {
                Some(whole) => std::mem::replace(number, (whole as i64).into()).is_f64(),
                None => !number.is_f64(),
            }
        }
        ("string", Value::String(_))
        | ("number", Value::Number(_))
        | ("boolean", Value::Bool(_)) => true,
        _ => false,
    }
}
