//! `cargo bench --bench scale [-- PART...]`: the figures of docs/performance.md. All data is seeded.
//!
//! The parts are `files`, `history`, `pages`, `broken`, `workers`, `costs` and `busy`; by default all.
//! `allure` adds that peer to `files`. `pages` and `broken` work on what `history` has left.
//! `GFXTRIAGE_BENCH_RESULTS` makes the history smaller.

mod busy;
mod busy_world;
mod costs;
mod files;
mod history;
mod large;
mod pages;
mod rig;
mod suite;
mod workers;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() {
    let parts: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let with_allure = parts.iter().any(|part| part == "allure");
    let wants = |name: &str| {
        parts.len() == usize::from(with_allure) || parts.iter().any(|part| part == name)
    };
    let rig = rig::Rig::start().await;
    if wants("files") {
        files::measure(&rig, with_allure).await;
    }
    if wants("history") {
        large::build(
            &rig,
            std::env::var("GFXTRIAGE_BENCH_RESULTS")
                .map_or(1_000_000_000, |count| count.parse().unwrap()),
        )
        .await;
    }
    if wants("pages") {
        large::browse(&rig).await;
    }
    if wants("broken") {
        large::break_a_driver(&rig).await;
    }
    if wants("workers") {
        workers::measure(&rig).await;
    }
    if wants("costs") {
        costs::measure(&rig).await;
    }
    if wants("busy") {
        busy::measure(&rig).await;
    }
    println!("Its databases stay in {}", rig.folder.display());
}
