//! `/metrics`, in Prometheus' format.

use std::{sync::LazyLock, time::Instant};

use anyhow::Context;
use axum::{
    extract::{MatchedPath, Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use chrono::Utc;
use http::header;
use prometheus_client::{
    encoding::text::encode,
    metrics::{family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};

use super::error::PageResult;
use crate::{
    app::{
        App,
        operations::status::{self, Freshness},
    },
    model::Time,
};

const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const LATENCY_BUCKETS: [f64; 8] = [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0];

type Labels = Vec<(&'static str, String)>;

static LATENCY: LazyLock<Family<Labels, Histogram>> =
    LazyLock::new(|| Family::new_with_constructor(|| Histogram::new(LATENCY_BUCKETS)));

/// Times each request.
pub async fn measure(request: Request, next: Next) -> Response {
    let matched = request.extensions().get::<MatchedPath>();
    let route = matched.map_or("other", MatchedPath::as_str).to_owned();
    let started = Instant::now();
    let response = next.run(request).await;
    let labels = vec![("route", route), ("status", response.status().as_str().to_owned())];
    LATENCY.get_or_create(&labels).observe(started.elapsed().as_secs_f64());
    response
}

pub async fn show(State(app): State<App>) -> PageResult<Response> {
    let registry = registry_of(&status::freshness(&app).await?);
    let mut text = String::new();
    encode(&mut text, &registry).context("cannot write the metrics")?;
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], text).into_response())
}

fn registry_of(Freshness { worker, sources, newest_runs }: &Freshness) -> Registry {
    let mut registry = Registry::with_prefix("gfxtriage");
    let help = "How long this process took to answer";
    registry.register("request_duration_seconds", help, LATENCY.clone());

    let data_age = Gauges::register(&mut registry, "data_age_seconds", "The age of the newest run");
    for ((project, target), &ran_at) in newest_runs {
        data_age.set(&[("project", project), ("target", target.as_str())], seconds_since(ran_at));
    }

    let help = "The time since a source was polled";
    let poll_age = Gauges::register(&mut registry, "poll_age_seconds", help);
    for source in sources {
        if let Some(polled_at) = source.polled_at {
            poll_age.set(&[("repository", &source.name)], seconds_since(polled_at));
        }
    }

    let tasks = Gauges::register(&mut registry, "tasks", "The queue");
    tasks.set(&[("state", "waiting")], worker.waiting);
    tasks.set(&[("state", "running")], worker.running);
    tasks.set(&[("state", "retrying")], worker.retrying);

    let quota = Gauges::register(&mut registry, "github_quota", "Requests in this hour");
    for (state, requests) in [("allowed", worker.allowed), ("remaining", worker.remaining)] {
        if let Some(requests) = requests {
            quota.set(&[("state", state)], requests.into());
        }
    }
    registry
}

fn seconds_since(time: Time) -> i64 {
    (Utc::now() - time).num_seconds()
}

struct Gauges(Family<Labels, Gauge>);

impl Gauges {
    fn register(registry: &mut Registry, name: &str, help: &str) -> Self {
        let family = Family::default();
        registry.register(name, help, family.clone());
        Self(family)
    }

    fn set(&self, labels: &[(&'static str, &str)], value: i64) {
        // The encoder writes a label's value as it is.
        let escaped = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
        let labels = labels.iter().map(|&(name, text)| (name, escaped(text))).collect();
        self.0.get_or_create(&labels).set(value);
    }
}
