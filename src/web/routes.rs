//! Every address but those of the API.

use axum::{
    Router,
    extract::DefaultBodyLimit,
    routing::{get, post},
};

use super::{
    assets,
    auth::sign_in,
    metrics,
    pages::{
        ci::{component, components, job, open_jobs, pipeline, pipelines, runners},
        failures::{cause, filing, inbox, known_issue, tickets},
        help, mine,
        operations::{audit, status},
        pulls::{self, backports, pull},
        results::{compare, overview, run, runs, search, slow, target, targets, test},
        reviews::{annotations, categories, parity, review, review_tests, weeks},
        skips::{ledger, new_skip, skip, trial},
    },
    webhook,
};
use crate::app::App;

pub fn all() -> Router<App> {
    Router::new()
        .route("/", get(overview::show))
        .route("/targets", get(targets::show))
        .route("/targets/{gfx}", get(target::show))
        .route("/tests/{id}", get(test::show))
        .route("/runs", get(runs::list))
        .route("/runs/{id}", get(run::show))
        .route("/tests/{id}/skip", get(new_skip::show).post(new_skip::open))
        .route("/skips", get(ledger::show).post(ledger::edit))
        .route("/skips.csv", get(ledger::export))
        .route("/skips/trial", get(trial::show).post(trial::open))
        .route("/skips/{id}", get(skip::show).post(skip::edit))
        .route("/inbox", get(inbox::show).post(inbox::edit))
        .route("/causes/{id}", get(cause::show).post(cause::edit))
        .route("/causes/{id}/ticket", get(filing::show).post(filing::file))
        .route("/causes/{id}/ticket/form", post(filing::open_form))
        .route("/known-issues/{id}", get(known_issue::show).post(known_issue::save))
        .route("/tickets", get(tickets::list))
        .route("/tickets/{*key}", get(tickets::show))
        .route("/search", get(search::show))
        .route("/compare", get(compare::show))
        .route("/pipelines", get(pipelines::show))
        .route("/pipelines/latest", get(pipelines::latest))
        .route("/pipelines/{id}", get(pipeline::show))
        .route("/pipelines/{id}/jobs", get(pipeline::jobs))
        .route("/jobs", get(open_jobs::show))
        .route("/jobs/{id}", get(job::show))
        .route("/components", get(components::show))
        .route("/components/{*name}", get(component::show))
        .route("/runners", get(runners::show))
        .route("/runners/{*name}", get(runners::show_one))
        .route("/slow", get(slow::show))
        .route("/pulls", get(pulls::list::show))
        .route("/pulls/{owner}/{name}/{number}", get(pull::show).post(pull::edit))
        .route("/backports", get(backports::show))
        .route("/reviews", get(weeks::list))
        .route("/reviews/{week}", get(review::show).post(review::edit))
        .route("/reviews/{week}/tests", get(review_tests::show))
        .route("/parity", get(parity::show).post(parity::annotate))
        .route("/parity.csv", get(parity::export))
        .route("/parity/categories", get(categories::show).post(categories::save))
        .route(
            "/parity/annotations",
            get(annotations::show)
                .post(annotations::import)
                .layer(DefaultBodyLimit::max(annotations::MAX_BYTES)),
        )
        .route("/parity/annotations.tsv", get(annotations::export))
        .route("/mine", get(mine::show))
        .route("/mine/keep", get(mine::keep))
        .route("/help", get(help::show))
        .route("/status", get(status::show))
        .route("/audit", get(audit::show))
        .route("/metrics", get(metrics::show))
        .route("/auth/login", get(sign_in::start))
        .route("/auth/callback", get(sign_in::finish))
        .route("/auth/logout", post(sign_in::end))
        .route(
            "/webhooks/github",
            post(webhook::receive).layer(DefaultBodyLimit::max(webhook::MAX_BYTES)),
        )
        .route("/static/{name}", get(assets::serve))
}
