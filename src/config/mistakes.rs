//! Says where in the settings a mistake is. No message quotes a line, which may hold a password.

use anyhow::{Error, anyhow};

use crate::recognize::regex;

pub fn of_syntax(text: &str, error: &toml::de::Error) -> Error {
    let message = error.message();
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let meant = quoted.split_first().filter(|_| message.starts_with("unknown")).and_then(
        |(wrong, known)| {
            let nearest = known
                .iter()
                .map(|name| (strsim::jaro_winkler(wrong, name), name))
                .max_by(|a, b| a.0.total_cmp(&b.0))?;
            (nearest.0 > 0.75).then(|| {
                format!(
                    "{}; did you mean `{}`?",
                    message.split(", expected").next().unwrap_or_default(),
                    nearest.1
                )
            })
        },
    );
    let message = regex!(r#"string "(?:[^"\\]|\\.)*""#)
        .replace_all(meant.as_deref().unwrap_or(message), "text");
    anyhow!("{}: {message}", place(text, error.span().map_or(0, |span| span.start)))
}

/// A value that is wrong for what it means is found by what the message quotes of it.
pub fn of_meaning(text: &str, error: Error) -> Error {
    let cause = error.root_cause().to_string();
    let quoted = regex!(r"`([^`]+)`|(\{\w+\})")
        .captures(&cause)
        .and_then(|parts| parts.get(1).or(parts.get(2)));
    match quoted.and_then(|value| text.find(value.as_str())) {
        Some(at) if !cause.starts_with("line ") => anyhow!("{}: {error:#}", place(text, at)),
        _ => error,
    }
}

fn place(text: &str, at: usize) -> String {
    let before = text.get(..at).unwrap_or_default();
    let line = &text[before.rfind('\n').map_or(0, |end| end + 1)..];
    let key = regex!(r"^[ \t]*([\w.-]+)[ \t]*=")
        .captures(line)
        .map(|parts| format!(", key `{}`", &parts[1]));
    format!("line {}{}", before.matches('\n').count() + 1, key.unwrap_or_default())
}
