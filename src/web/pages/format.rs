//! How templates write times, numbers and long text.

use chrono::Utc;

pub use crate::model::ShowCount;
use crate::model::{Time, text};

pub trait ShowTime {
    fn day_text(&self) -> String;
    fn minute_text(&self) -> String;
    fn ago(&self) -> String;
}

impl ShowTime for Time {
    fn day_text(&self) -> String {
        self.format("%Y-%m-%d").to_string()
    }

    fn minute_text(&self) -> String {
        self.format("%Y-%m-%d %H:%M UTC").to_string()
    }

    fn ago(&self) -> String {
        match (Utc::now() - *self).num_minutes() {
            ..1 => "just now".to_owned(),
            minutes @ ..60 => format!("{minutes} min ago"),
            minutes @ ..2880 => format!("{} h ago", minutes / 60),
            minutes => format!("{} days ago", minutes / 1440),
        }
    }
}

pub trait ShowText {
    fn short_sha(&self) -> &str;
    /// The start of a message, on one line.
    fn one_line(&self) -> String;
    fn error_line(&self) -> String;
    fn file_name(&self) -> &str;
}

impl ShowText for str {
    fn short_sha(&self) -> &str {
        text::short_sha(self)
    }

    fn one_line(&self) -> String {
        text::one_line(self)
    }

    fn error_line(&self) -> String {
        text::error_line(self)
    }

    fn file_name(&self) -> &str {
        text::file_name(self)
    }
}
