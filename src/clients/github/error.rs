//! What can go wrong with a request to GitHub.

use http::StatusCode;

use crate::{clients::transport::root_cause, model::Time};

const MAX_MESSAGE_CHARS: usize = 600;

/// Each kind asks for another reaction from the worker.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    RateLimited(Pause),
    #[error("GitHub refused the token ({0}). Set GITHUB_TOKEN to a valid one that has not expired")]
    BadToken(String),
    #[error("GitHub refused the App's key ({0}). Check GITHUB_APP_ID and GITHUB_APP_KEY_FILE")]
    BadAppKey(String),
    /// Deleted, expired, or hidden from this token.
    #[error("GitHub has nothing at {path} ({message})")]
    Missing { path: String, status: u16, message: String },
    #[error("the App is not installed on {0}, and GITHUB_TOKEN is not set")]
    NoCredentials(String),
    #[error("it is larger than the limit of {} MiB for a download", .0 / (1024 * 1024))]
    TooLarge(u64),
    #[error(
        "GitHub has no repository {0}, or hides it from this token. Check the name and GITHUB_TOKEN"
    )]
    NoRepository(String),
    /// Asking again would not help.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Transient(String),
    /// GitHub ran out of time, so a smaller page may come where this one did not.
    #[error("{0}")]
    TooSlow(String),
}

/// A time in which GitHub is not asked anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[error("{} until {}", .limit.text(), .until.format("%Y-%m-%d %H:%M:%S UTC"))]
pub struct Pause {
    pub until: Time,
    pub limit: Limit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    Reserve,
    GitHubs,
}

impl Limit {
    fn text(self) -> &'static str {
        match self {
            Self::Reserve => {
                "only the reserve (`github.reserve_percent`) is left of GitHub's quota"
            }
            Self::GitHubs => "GitHub's rate limit is reached",
        }
    }
}

impl Error {
    /// Whether any other request would fail in the same way.
    pub fn stops_all_requests(&self) -> bool {
        matches!(self, Self::RateLimited(_) | Self::BadToken(_) | Self::BadAppKey(_))
    }

    /// A 404 is also the answer for what the token may not see, and a 410 is not.
    pub fn may_be_hidden(&self) -> bool {
        matches!(self, Self::Missing { status: 404, .. })
    }

    /// Whether the same request may well succeed later.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Transient(_) | Self::TooSlow(_) | Self::RateLimited(_))
    }

    pub(super) fn of_status(status: StatusCode, path: &str, message: &str) -> Self {
        let lacks_permission = lacks_permission(message);
        let message = format!("{} {message}", status.as_u16()).trim().to_owned();
        match status.as_u16() {
            401 => Self::BadToken(message),
            403 if lacks_permission => Self::Refused(format!(
                "GitHub forbids {path} ({message}). Give GITHUB_TOKEN read access to the repository's \
                 Actions, Checks, Commit statuses, Contents, Issues and Pull requests"
            )),
            403 => Self::Refused(format!("GitHub forbids {path} ({message})")),
            status @ (404 | 410) => Self::Missing { path: path.to_owned(), status, message },
            502 | 504 => Self::TooSlow(format!("GitHub failed on {path} ({message})")),
            408 | 500.. => Self::Transient(format!("GitHub failed on {path} ({message})")),
            _ => Self::Refused(format!("GitHub refused {path} ({message})")),
        }
    }

    pub(super) fn unreachable(host: &str, error: &(dyn std::error::Error + 'static)) -> Self {
        Self::Transient(format!(
            "cannot reach {host}: {}. Check the network and GITHUB_API_URL",
            root_cause(error)
        ))
    }
}

/// Any other 403, as for SAML or a policy on tokens, says itself what to do.
pub(super) fn lacks_permission(message: &str) -> bool {
    message.is_empty() || message.contains("not accessible") || message.starts_with("Must have")
}

pub(super) fn message_in(body: &[u8]) -> String {
    let body: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
    printable(body["message"].as_str().unwrap_or_default())
}

/// As much of GitHub's message as is fit for a terminal and a page.
pub(super) fn printable(message: &str) -> String {
    message.chars().filter(|c| !c.is_control()).take(MAX_MESSAGE_CHARS).collect()
}

/// For things that may well have been deleted.
pub fn or_none<T>(answer: Result<T, Error>) -> Result<Option<T>, Error> {
    match answer {
        Err(Error::Missing { .. }) => Ok(None),
        answer => answer.map(Some),
    }
}
