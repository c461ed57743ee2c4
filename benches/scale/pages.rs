//! Times every page and API list of a running server.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    time::{Duration, Instant},
};

use sqlx::{AssertSqlSafe, ConnectOptions};

use crate::rig::{Rig, peak_mib, percentile};

const REQUESTS: usize = 100;
const CROWD: usize = 30;
const CROWD_TIME: Duration = Duration::from_secs(20);

/// Each name in braces takes other values from one request to the next.
const ROUTES: &str = "/ /inbox /inbox?target={target} /targets/{target} /targets/{target}?cause={cause} /causes/{cause} /causes/{cause}/ticket
    /known-issues/{issue} /known-issues/new?cause={cause} /tests/{test} /tests/{test}/skip /search?q={word} /runs /runs/{run} /runs/{run}?show=passed
    /compare?a={run}&b={latest} /runners /slow /skips /skips?finding=untracked&target={target} /skips/{skip} /tickets /tickets/{ticket} /pulls
    /pulls/acme/torch/{pull} /backports /parity /parity?project=torch&target={target} /reviews /reviews/{week} /reviews/{week}/tests?target={target} /status /audit
    /targets /components /mine /pipelines /jobs /inbox?sort=-since /skips?sort=pattern /runs?sort=-failed
    /api/v1/lanes /api/v1/failures?target={target} /api/v1/causes /api/v1/inbox /api/v1/runs /api/v1/runs/{run}/tests?show=skipped
    /api/v1/compare?a={run}&b={latest} /api/v1/search?q={word} /api/v1/runners /api/v1/known-issues /api/v1/tickets /api/v1/skips /api/v1/skips/{skip}/tests
    /api/v1/pulls /api/v1/backports /api/v1/reviews /api/v1/reviews/{week}/tests /api/v1/parity /api/v1/parity/torch/{target}/tests /api/v1/annotations/torch /api/v1/audit";

const VALUES: [(&str, &str); 11] = [
    ("target", "SELECT DISTINCT target FROM lane WHERE target <> 'cuda'"),
    ("cause", "SELECT lpad(to_hex(cause_id), 16, '0') FROM failure_count"),
    ("issue", "SELECT id FROM known_issue"),
    ("test", "SELECT test_id FROM open_failure"),
    ("word", "SELECT substring(name FROM '[a-z]+_\\d+x\\d+') FROM test WHERE id % 1000 = 0"),
    ("run", "SELECT id FROM run"),
    ("latest", "SELECT latest_run_id FROM live_lane"),
    ("skip", "SELECT id FROM skip"),
    ("ticket", "SELECT ticket FROM known_issue"),
    ("pull", "SELECT number FROM pull"),
    (
        "week",
        "SELECT to_char(now() - n * interval '7 days', 'IYYY-\"W\"IW') FROM generate_series(0, 1) n",
    ),
];

/// These take the place of the others, so that each page has the largest cause on it.
const BROKEN: [(&str, &str); 4] = [
    ("target", "SELECT 'gfx950'"),
    (
        "cause",
        "SELECT lpad(to_hex(cause_id), 16, '0') FROM failure_count ORDER BY failures DESC LIMIT 1",
    ),
    ("run", "SELECT id FROM run ORDER BY failed DESC LIMIT 1"),
    ("week", "SELECT to_char(now(), 'IYYY-\"W\"IW')"),
];

pub struct Server {
    process: Child,
    url: String,
    client: reqwest::Client,
}

type Addresses = Vec<(&'static str, Vec<String>)>;

impl Server {
    pub async fn start(rig: &Rig, database: &str) -> Self {
        let mut process = rig
            .command(database, "serve --no-worker --listen 127.0.0.1:0")
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let url = log
            .find_map(|line| {
                Some(line.split_once("ready: open ")?.1.trim_end_matches('/').to_owned())
            })
            .unwrap();
        std::thread::spawn(move || log.for_each(|line| eprintln!("{line}")));
        Self {
            process,
            url,
            client: reqwest::Client::builder().no_proxy().no_gzip().build().unwrap(),
        }
    }

    pub fn peak_mib(&self) -> u64 {
        peak_mib(self.process.id()).unwrap_or(0)
    }

    pub async fn addresses(&self, rig: &Rig, database: &str, is_broken: bool) -> Addresses {
        let (mut db, mut values) = (rig.database(database).connect().await.unwrap(), Vec::new());
        for (name, query) in BROKEN.into_iter().filter(|_| is_broken).chain(VALUES) {
            let sample = format!(
                "SELECT value::text FROM ({query}) found (value) ORDER BY md5(value::text) LIMIT {REQUESTS}"
            );
            values.push((
                format!("{{{name}}}"),
                sqlx::query_scalar::<_, String>(AssertSqlSafe(sample))
                    .fetch_all(&mut db)
                    .await
                    .unwrap(),
            ));
        }
        let filled = |route: &str, index: usize| {
            values.iter().fold(route.to_owned(), |path, (name, all)| {
                path.replace(name, &all[index % all.len()])
            })
        };
        ROUTES
            .split_whitespace()
            .map(|route| (route, (0..REQUESTS).map(|index| filled(route, index)).collect()))
            .collect()
    }

    pub async fn text(&self, path: &str) -> String {
        self.client
            .get(format!("{}{path}", self.url))
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap()
            .text()
            .await
            .unwrap()
    }

    /// Milliseconds and bytes.
    pub async fn time(&self, path: &str) -> (f64, usize) {
        let started = Instant::now();
        let bytes = self.text(path).await.len();
        (started.elapsed().as_secs_f64() * 1000.0, bytes)
    }

    /// A write comes before each request, so that none is answered with what the last one found.
    pub async fn each_page(&self, rig: &Rig, database: &str, addresses: &Addresses) {
        let mut db = rig.database(database).connect().await.unwrap();
        println!("   p95    first    kB");
        for (route, paths) in addresses {
            let (mut times, mut largest) = (Vec::new(), 0);
            for path in paths {
                sqlx::raw_sql("UPDATE project SET name = name").execute(&mut db).await.unwrap();
                let (time, bytes) = self.time(path).await;
                times.push(time);
                largest = largest.max(bytes);
            }
            println!(
                "{:6.0} {:8.0} {:5}  {route}",
                percentile(times.clone(), 0.95),
                times[0],
                largest / 1000
            );
        }
    }

    /// Each reader asks for one page after another, with a pause in between. Any error ends the benchmark.
    pub async fn crowd(&self, addresses: &Addresses, pause_ms: u64) {
        let started = Instant::now();
        let reader = async |seed: usize| {
            let (mut random, mut times) = (fastrand::Rng::with_seed(seed as u64), Vec::new());
            while started.elapsed() < CROWD_TIME {
                tokio::time::sleep(Duration::from_millis(random.u64(..=2 * pause_ms))).await;
                times.push(
                    self.time(
                        &addresses[random.usize(..addresses.len())].1[random.usize(..REQUESTS)],
                    )
                    .await
                    .0,
                );
            }
            times
        };
        let times = futures_util::future::join_all((0..CROWD).map(reader)).await.concat();
        println!(
            "{CROWD} readers with pauses of {pause_ms} ms, during imports: {} requests, no error, p95 {:.0} ms",
            times.len(),
            percentile(times, 0.95)
        );
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
