//! The machines that CI runs on.

pub fn routes() -> aide::axum::ApiRouter<crate::app::App> {
    aide::axum::ApiRouter::new()
}
