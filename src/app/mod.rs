//! What a person can ask or do: a typed view or command each, in a folder per subject. Pages, the
//! API and the command line all call these, and add only their own presentation.

pub mod reviews;

use std::sync::Arc;

use crate::{config::Config, store::Store};

#[derive(Clone)]
pub struct App {
    pub store: Store,
    pub config: Arc<Config>,
    /// Every page then says that its data is made up.
    pub is_demo: bool,
}
