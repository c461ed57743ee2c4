//! Text from outside, made safe to stand in Markdown.

use super::regex;

/// As code, in which nothing is markup and nobody is mentioned. It is safe in a table too.
pub fn code(text: &str) -> String {
    let line = super::cut(text, 300)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .replace('`', "'")
        .replace('|', "¦");
    if line.is_empty() { line } else { format!("`{line}`") }
}

/// As plain words.
pub fn text(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    regex!(r"[\\`*_\[\]<>|~&!#$]").replace_all(&line, r"\$0").replace('@', "@\u{200b}")
}

/// A sentence of the product's own, in which what came from outside stands between backticks.
pub fn prose(sentence: &str) -> String {
    sentence
        .split('`')
        .enumerate()
        .map(|(index, piece)| match index % 2 {
            1 => code(piece),
            _ => format!(
                "{}{}{}",
                if piece.starts_with(' ') { " " } else { "" },
                text(piece),
                if piece.ends_with(' ') && !piece.trim().is_empty() { " " } else { "" }
            ),
        })
        .collect()
}

pub fn link(label: &str, url: &str) -> String {
    format!("[{label}](<{}>)", url.replace(['<', '>', ' ', '\n', '\r', '|', '\\'], ""))
}
