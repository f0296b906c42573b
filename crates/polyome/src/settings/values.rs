//! A setting's value in its key's type, or what to say if it has no such form.

use config::ConfigError;
use toml::Value;

/// `value` in the type of the key's default, or else what that type is. Flags and variables give only text.
pub fn typed(value: &Value, default: &Value) -> Result<Value, &'static str> {
    let text = as_text(value);
    // Helm writes 300 as 300.0, and people write 1e4.
    let as_float = |text: &str| text.parse::<f64>().ok().filter(|number| number.fract() == 0.0 && *number < 9e15);
    let whole = |text: &str| {
        let number = text.trim().parse::<i64>().ok().or_else(|| Some(as_float(text.trim())? as i64));
        number.filter(|number| *number >= 0).map(Value::from)
    };
    match default {
        Value::Integer(_) => whole(&text).ok_or("a whole number, 0 or more"),
        Value::Float(_) => text.trim().parse::<f64>().map(Value::from).map_err(|_| "a number"),
        Value::Boolean(_) => text.to_lowercase().parse::<bool>().map(Value::from).map_err(|_| "true or false"),
        Value::Array(_) => {
            let items = text.trim_matches(['[', ']']).split(',').filter(|item| !item.trim().is_empty());
            items
                .map(whole)
                .collect::<Option<_>>()
                .map(Value::Array)
                .ok_or("a list of whole numbers, such as [128, 64]")
        }
        _ => Some(Value::from(text)).filter(|_| !value.is_array()).ok_or("one value"),
    }
}

pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

pub fn choices(pattern: &str, error: &ConfigError) -> String {
    match pattern {
        "precision" => "expected f64, f32 or bf16".into(),
        "model.fusion" => "expected sum or concat".into(),
        "cv.baselines" => "expected views or jive".into(),
        "cv.controls" => "expected shuffled, terms or network".into(),
        "data.streaming" => "expected auto, always or never".into(),
        "views.NAME.transform" => "expected none, log, counts or rank".into(),
        "views.NAME.scale" => "expected feature or view".into(),
        "views.NAME.zeros" => "expected measured or missing".into(),
        "views.NAME.samples" => "expected rows or columns".into(),
        _ => error.to_string().replace(&format!(" for key `{pattern}`"), ""),
    }
}
