//! Pull requests, with the tickets and the originals that they name.

mod details;
mod fetching;
mod landing;
mod saving;

pub use self::{
    details::read_details,
    fetching::{fetch, fetch_of_commit},
    saving::save,
};
