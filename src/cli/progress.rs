//! Progress bars on standard error. They show only at a terminal, and vanish when done.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

fn tasks(label: &'static str) -> ProgressBar {
    bar(label, "{msg} {wide_bar} {human_pos} of {human_len} tasks, {elapsed}")
}

pub fn bytes(label: &'static str) -> ProgressBar {
    bar(label, "{msg} {wide_bar} {binary_bytes} of {binary_total_bytes}, {elapsed}")
}

fn bar(label: &'static str, template: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(1)
        .with_style(style)
        .with_message(label)
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(250));
    }
    bar
}

/// What a sync reports to.
pub fn follow_sync() -> impl Fn(u64, u64) {
    let bar = tasks("Syncing");
    move |done, left| {
        bar.set_length(done + left);
        bar.set_position(done);
    }
}
