//! A failure's trace. A broken night has more of them than memory holds, so some are kept elsewhere.

use std::{borrow::Cow, fmt, io, sync::Arc};

pub trait KeptText: Send + Sync {
    fn text(&self) -> io::Result<Cow<'_, str>>;
}

impl KeptText for Box<str> {
    fn text(&self) -> io::Result<Cow<'_, str>> {
        Ok(Cow::Borrowed(self))
    }
}

#[derive(Clone)]
pub struct Trace(Arc<dyn KeptText>);

impl Trace {
    pub fn kept_in(place: impl KeptText + 'static) -> Self {
        Self(Arc::new(place))
    }

    /// For storing it.
    pub fn read(&self) -> io::Result<Cow<'_, str>> {
        self.0.text()
    }

    /// For looking into it. One that cannot be read back is empty here, and fails when it is stored.
    pub fn text(&self) -> Cow<'_, str> {
        self.read().unwrap_or_default()
    }
}

impl<T: Into<Box<str>>> From<T> for Trace {
    fn from(text: T) -> Self {
        Self::kept_in(text.into())
    }
}

impl PartialEq for Trace {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl Eq for Trace {}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text().fmt(f)
    }
}
