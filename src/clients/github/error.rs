//! What can go wrong with a request to GitHub.

use http::StatusCode;

use crate::{clients::transport::root_cause, model::Time};

const MAX_MESSAGE_CHARS: usize = 300;

/// Each kind asks for another reaction from the worker.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("GitHub's rate limit is reached until {}", .until.format("%Y-%m-%d %H:%M:%S UTC"))]
    RateLimited { until: Time },
    #[error("GitHub refused the token ({0}). Set GITHUB_TOKEN to a valid one that has not expired")]
    BadToken(String),
    #[error("GitHub refused the App's key ({0}). Check GITHUB_APP_ID and GITHUB_APP_KEY_FILE")]
    BadAppKey(String),
    /// Deleted, expired, or hidden from this token.
    #[error("GitHub has nothing at {path} ({message})")]
    Missing { path: String, message: String },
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
}

impl Error {
    pub(super) fn of_status(status: StatusCode, path: &str, message: &str) -> Self {
        let message = format!("{} {message}", status.as_u16()).trim().to_owned();
        match status.as_u16() {
            401 => Self::BadToken(message),
            403 => Self::Refused(format!(
                "GitHub forbids {path} ({message}). Give GITHUB_TOKEN read access to the repository's \
                 Actions, Checks, Commit statuses, Contents, Issues and Pull requests"
            )),
            404 | 410 => Self::Missing { path: path.to_owned(), message },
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
