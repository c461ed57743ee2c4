//! Picks the few tests that stand for a cause, which may have thousands.

use crate::{
    model::{CauseId, LaneId, TestName},
    store::{Db, Result, results::outcomes::TestKey},
};

/// How much of each cause is looked at.
#[derive(Clone, Copy, Hash)]
pub struct Depth {
    lanes: i64,
    tests_per_lane: i64,
    /// A lane in which all of its failures have a ticket counts as one in which none is open.
    is_of_untriaged: bool,
}

impl Depth {
    /// For a list of causes.
    pub const GLANCE: Self = Self { lanes: 3, tests_per_lane: 2, is_of_untriaged: false };
    pub const INBOX: Self = Self { is_of_untriaged: true, ..Self::GLANCE };
    /// For a cause's own page.
    pub const THOROUGH: Self = Self { lanes: 24, tests_per_lane: 8, is_of_untriaged: false };
}

pub(super) struct Sampled {
    pub cause: CauseId,
    pub lane: LaneId,
    pub key: TestKey,
    pub name: TestName,
    pub is_open: bool,
    pub has_passed: bool,
}

/// In the order of their causes. New failures are picked first, then other open ones. A lane in
/// which none is open gives tests that once failed so.
pub(super) async fn of_causes(
    db: &mut Db,
    causes: &[CauseId],
    lanes: &[LaneId],
    depth: Depth,
) -> Result<Vec<Sampled>> {
    let rows = sqlx::query!(
        r#"SELECT wanted.id AS "cause!", place.lane_id AS "lane_id!", place.is_open AS "is_open!",
            found.file_id AS "file_id!", found.test_id AS "test_id!", found.has_passed AS "has_passed!",
            (SELECT path FROM test_file WHERE id = found.file_id) AS "path!", test.name
        FROM unnest($1::bigint[]) wanted (id)
        CROSS JOIN LATERAL (
            SELECT array_agg(id) AS ids FROM cause WHERE id = wanted.id OR merged_into = wanted.id
        ) members
        CROSS JOIN LATERAL (
            SELECT lane_id, bool_or(is_open) AS is_open FROM (
                SELECT lane_id, true AS is_open, state = 'new' AS is_new, failures
                FROM failure_count WHERE cause_id = wanted.id AND (untriaged > 0 OR NOT $5)
                UNION ALL
                SELECT live.id, false, false, 0
                FROM unnest($2::integer[]) live (id), unnest(members.ids) member
                CROSS JOIN LATERAL (
                    SELECT FROM sighting s WHERE (s.cause_id, s.lane_id) = (member, live.id) LIMIT 1
                ) once
            ) seen
            WHERE lane_id = ANY ($2) GROUP BY lane_id
            ORDER BY bool_or(is_new) DESC, bool_or(is_open) DESC, sum(failures) DESC, lane_id LIMIT $3
        ) place
        CROSS JOIN LATERAL (
            (SELECT file_id, test_id, has_passed
                FROM unnest('{new,failing,not-run,gone}'::text[]) WITH ORDINALITY own (state, rank)
                CROSS JOIN LATERAL (
                    SELECT file_id, test_id, last_passed_run_id IS NOT NULL AS has_passed
                    FROM open_failure o
                    WHERE (o.cause_id, o.lane_id, o.state) = (wanted.id, place.lane_id, own.state)
                    ORDER BY file_id, test_id LIMIT $4
                ) first
                ORDER BY rank LIMIT $4)
            UNION ALL
            (SELECT file_id, test_id, true FROM sighting
                WHERE NOT place.is_open AND cause_id = ANY (members.ids) AND lane_id = place.lane_id
                ORDER BY cause_id, test_id LIMIT $4)
        ) found
        JOIN test ON test.id = found.test_id
        ORDER BY wanted.id, "path!", test.name, place.lane_id"#,
        causes as &[CauseId],
        lanes as &[LaneId],
        depth.lanes,
        depth.tests_per_lane,
        depth.is_of_untriaged,
    );
    let sample = rows.fetch_all(db).await?.into_iter().map(|row| Sampled {
        cause: row.cause.into(),
        lane: row.lane_id.into(),
        key: TestKey::new(row.file_id, row.test_id),
        name: TestName::new(row.path, row.name),
        is_open: row.is_open,
        has_passed: row.has_passed,
    });
    Ok(sample.collect())
}
