//! pytest's `-k` expressions.

use crate::recognize::{cut, regex};

/// Deeper nesting is refused, so that no expression can use up the stack.
const MAX_DEPTH: usize = 40;

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    /// With its offset in the text.
    Word(String, usize),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

type Tokens<'a> = std::iter::Peekable<regex::Matches<'static, 'a>>;

impl Expression {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut tokens = regex!(r"[\w:+.\[\]\\/-]+|\S").find_iter(text).peekable();
        let parsed = Self::list(&mut tokens, "or", 0).filter(|_| tokens.peek().is_none());
        parsed.ok_or_else(|| format!("pytest refuses `{}` as a -k expression", cut(text, 80)))
    }

    fn list(tokens: &mut Tokens<'_>, operator: &str, depth: usize) -> Option<Self> {
        let mut parts = Vec::new();
        while parts.is_empty() || tokens.next_if(|token| token.as_str() == operator).is_some() {
            parts.push(if operator == "or" {
                Self::list(tokens, "and", depth)?
            } else {
                Self::term(tokens, depth)?
            });
        }
        match operator {
            _ if parts.len() == 1 => parts.pop(),
            "or" => Some(Self::Any(parts)),
            _ => Some(Self::All(parts)),
        }
    }

    fn term(tokens: &mut Tokens<'_>, depth: usize) -> Option<Self> {
        let token = tokens.next().filter(|_| depth < MAX_DEPTH)?;
        match token.as_str() {
            "not" => Some(Self::Not(Box::new(Self::term(tokens, depth + 1)?))),
            "(" => Self::list(tokens, "or", depth + 1)
                .filter(|_| tokens.next().is_some_and(|end| end.as_str() == ")")),
            "and" | "or" => None,
            word => regex!(r"^[\w:+.\[\]\\/-]")
                .is_match(word)
                .then(|| Self::Word(word.to_owned(), token.start())),
        }
    }

    /// What a selection leaves out by name, in parts that each stand alone. Whatever it merely
    /// does not ask for is no skip.
    pub fn exclusions(self) -> Vec<Self> {
        match self {
            Self::All(parts) => parts.into_iter().flat_map(Self::exclusions).collect(),
            Self::Not(inner) => inner.alternatives(),
            Self::Any(parts) if parts.iter().any(|part| matches!(part, Self::Not(_))) => {
                let negate = |part| {
                    if let Self::Not(inner) = part { *inner } else { Self::Not(Box::new(part)) }
                };
                vec![Self::All(parts.into_iter().map(negate).collect())]
            }
            _ => Vec::new(),
        }
    }

    fn alternatives(self) -> Vec<Self> {
        match self {
            Self::Any(parts) => parts.into_iter().flat_map(Self::alternatives).collect(),
            other => vec![other],
        }
    }

    /// A word that every test which it is true for has in its id.
    pub fn required_word(&self) -> Option<(&str, usize)> {
        match self {
            Self::Word(word, offset) => Some((word, *offset)),
            Self::All(parts) => parts.iter().find_map(Self::required_word),
            _ => None,
        }
    }

    /// `names` are those of the test, its classes, its file and its folders, in lower case.
    pub fn is_true_for(&self, names: &[&str]) -> bool {
        match self {
            Self::Word(word, _) => {
                let word = word.to_lowercase();
                names.iter().any(|name| name.contains(&word))
            }
            Self::Not(inner) => !inner.is_true_for(names),
            Self::All(parts) => parts.iter().all(|part| part.is_true_for(names)),
            Self::Any(parts) => parts.iter().any(|part| part.is_true_for(names)),
        }
    }
}

impl std::fmt::Display for Expression {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let inner = |part: &Self| {
            if matches!(part, Self::All(_) | Self::Any(_)) {
                format!("({part})")
            } else {
                part.to_string()
            }
        };
        let joined =
            |parts: &[Self], operator| parts.iter().map(inner).collect::<Vec<_>>().join(operator);
        f.write_str(&match self {
            Self::Word(word, _) => word.clone(),
            Self::Not(part) => format!("not {}", inner(part)),
            Self::All(parts) => joined(parts, " and "),
            Self::Any(parts) => joined(parts, " or "),
        })
    }
}
