//! What a person can ask or do: a typed view or command each, in a folder per subject. Pages, the
//! API and the command line all call these, and add only their own presentation.

pub mod ci;
mod error;
pub mod failures;
pub mod filters;
pub mod input;
pub mod mine;
pub mod operations;
pub mod paging;
mod pools;
pub mod pulls;
pub mod results;
pub mod reviews;
pub mod scope;
pub mod seen;
pub mod skips;
pub mod sorting;

use std::sync::{Arc, atomic::AtomicBool};

use tokio::sync::Mutex;

pub use self::error::{Error, Result};
pub use crate::store::{Window, events::Event, is_outage, results::lanes::LiveLane};
use crate::{
    config::Config,
    model::{Story, Week},
    store::Store,
};

/// Its project, unless it is of all, and its week.
type ReviewName = (Option<String>, Week);

#[derive(Clone)]
pub struct App {
    pub store: Store,
    pub config: Arc<Config>,
    /// Every page then says that its data is made up.
    pub demo: Option<Demo>,
    /// The review that is being worked out in the background.
    review_in_preparation: Arc<Mutex<Option<ReviewName>>>,
}

#[derive(Clone)]
pub struct Demo {
    /// Some of its sample has yet to be pulled.
    pub is_filling: Arc<AtomicBool>,
    pub tour: Arc<[Story]>,
}

impl App {
    pub fn new(store: Store, config: Arc<Config>) -> Self {
        Self { store, config, demo: None, review_in_preparation: Arc::default() }
    }
}
