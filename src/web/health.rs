//! `/healthz`, `/readyz` and `/metrics`.

use std::{
    collections::BTreeMap,
    sync::{LazyLock, atomic::AtomicI64},
    time::Instant,
};

use axum::{
    Router,
    extract::{MatchedPath, Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
    routing::get,
};
use chrono::Utc;
use http::StatusCode;
use prometheus_client::{
    metrics::{family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};

use super::{AppState, error::PageResult};
use crate::{
    model::Time,
    store::{Store, operations::status, results::lanes},
};

type Labels = Vec<(&'static str, String)>;

static LATENCY: LazyLock<Family<Labels, Histogram>> = LazyLock::new(|| {
    Family::new_with_constructor(|| Histogram::new([0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0]))
});

/// A worker serves these alone.
pub fn routes<S: Clone + Send + Sync + 'static>(store: Store) -> Router<S> {
    let ready = async move || match async { status::now(&mut store.db().await?).await }.await {
        Ok(_) => (StatusCode::OK, "ready\n"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n"),
    };
    Router::new().route("/healthz", get(async || "alive\n")).route("/readyz", get(ready))
}

pub async fn measure(request: Request, next: Next) -> Response {
    let (route, started) = (
        request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned(),
        Instant::now(),
    );
    let response = next.run(request).await;
    LATENCY
        .get_or_create(&vec![("route", route), ("status", response.status().as_str().to_owned())])
        .observe(started.elapsed().as_secs_f64());
    response
}

pub async fn metrics(State(app): AppState) -> PageResult<Response> {
    let mut db = app.store.snapshot().await?;
    let (worker, sources, lanes) = (
        status::worker(&mut db).await?,
        status::sources(&mut db).await?,
        lanes::live(&mut db, None).await?,
    );
    let mut registry = Registry::with_prefix("gfxtriage");
    registry.register(
        "request_duration_seconds",
        "How long this process took to answer",
        LATENCY.clone(),
    );
    let mut gauge = |name: &str, help: &str, values: Vec<(Labels, i64)>| {
        let family = Family::<Labels, Gauge<i64, AtomicI64>>::default();
        for (labels, value) in values {
            let escaped = labels
                .into_iter()
                .map(|(name, text)| (name, text.replace('\\', "\\\\").replace('"', "\\\"")))
                .collect();
            family.get_or_create(&escaped).set(value);
        }
        registry.register(name, help, family);
    };
    let age = |at: Time| (Utc::now() - at).num_seconds();
    let mut newest: BTreeMap<(&str, &str), Time> = BTreeMap::new();
    for lane in &lanes {
        let known = newest.entry((&lane.project, lane.target.as_str())).or_default();
        *known = lane.latest_ran_at.max(*known);
    }
    gauge(
        "data_age_seconds",
        "The age of the newest run",
        newest
            .into_iter()
            .map(|((project, target), at)| {
                (vec![("project", project.into()), ("target", target.into())], age(at))
            })
            .collect(),
    );
    gauge(
        "poll_age_seconds",
        "The time since a source was polled",
        sources
            .iter()
            .filter_map(|source| {
                Some((vec![("repository", source.name.clone())], age(source.polled_at?)))
            })
            .collect(),
    );
    let by_state = |values: &[(&str, Option<i64>)]| {
        values
            .iter()
            .filter_map(|&(state, value)| Some((vec![("state", state.to_owned())], value?)))
            .collect()
    };
    gauge(
        "tasks",
        "The queue",
        by_state(&[
            ("waiting", Some(worker.waiting)),
            ("running", Some(worker.running)),
            ("retrying", Some(worker.retrying)),
        ]),
    );
    gauge(
        "github_quota",
        "Requests in this hour",
        by_state(&[
            ("allowed", worker.allowed.map(i64::from)),
            ("remaining", worker.remaining.map(i64::from)),
        ]),
    );
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry)?;
    Ok((
        [(
            http::header::CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        text,
    )
        .into_response())
}
