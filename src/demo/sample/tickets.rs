//! The sample's tickets, and the known issues that its team has made.

use chrono::TimeDelta;

use super::{jax, night_plot, pytorch};
use crate::{
    demo::world::JiraIssue,
    model::{CauseId, KnownIssue, Time},
};

pub fn tickets(now: Time) -> Vec<JiraIssue> {
    let open = |key: &str, summary: &str| JiraIssue {
        key: key.into(),
        summary: summary.into(),
        ..JiraIssue::default()
    };
    let closed = |key, summary, days| JiraIssue {
        resolved_at: Some(now - TimeDelta::days(days)),
        ..open(key, summary)
    };
    vec![
        open("ROCM-25581", "The profiler gives PGLE no trace"),
        open("ROCM-24410", "SVD is out of tolerance on MI355"),
        open("ROCM-24702", "Flex attention asks for more LDS than the chip has"),
        closed("ROCM-24955", "Pallas attention exceeds the shared memory limit", 9),
        closed("ROCM-21877", "max_pool2d is slow in double precision", 20),
        open("ROCM-25904", "hipBLASLt and MIOpen load no kernels on MI300 since the bump"),
        open("ROCM-26001", "rocminfo does not start on MI210"),
        open("SWDEV-525883", "The flight recorder reports another state on ROCm"),
        open("SWDEV-548316", "rfftn gives wrong results on RDNA4"),
        open("SWDEV-559310", "trsm loses precision in half on MI355"),
        JiraIssue {
            former_key: Some("SWDEV-552904".into()),
            ..open("SWDEV-570112", "lstsq does not converge on RDNA4")
        },
        open("SWDEV-561207", "MIOpen has no solver for depthwise 3D convolutions"),
    ]
}

pub fn known_issues(cause_of: impl Fn(&str) -> CauseId) -> Vec<KnownIssue> {
    let rule = |project: &str, ticket: &str, targets: &[&str]| KnownIssue {
        project: project.into(),
        ticket: ticket.into(),
        targets: targets.iter().map(|&name| name.into()).collect(),
        is_active: true,
        ..KnownIssue::default()
    };
    let of = |message: &str| vec![cause_of(&message.replace("{n}", "100"))];
    vec![
        KnownIssue {
            causes: of(pytorch::LDS),
            ..rule("pytorch", "ROCM-24702", &["gfx90a", "gfx942"])
        },
        KnownIssue {
            tests: Some("test_svd*".into()),
            ..rule("pytorch", "ROCM-24410", &["gfx950"])
        },
        KnownIssue { causes: of(jax::SHARED_MEMORY), ..rule("jax", "ROCM-24955", &[]) },
        KnownIssue { causes: of(night_plot::BAD_KERNEL), ..rule("rocm", "ROCM-25904", &[]) },
    ]
}
