//! A running server, and its pages as parsed HTML.

use scraper::{Html, Selector};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Child,
};

use super::Sandbox;

pub struct Site {
    pub url: String,
    pub process: Child,
    /// What it said before it was ready.
    pub log: String,
}

pub struct Page {
    pub status: u16,
    pub html: Html,
}

impl Site {
    /// `command` is `serve` or `demo`, with any options.
    pub async fn start(sandbox: &Sandbox, command: &str) -> Self {
        Self::of_command(sandbox, &format!("{command} --listen 127.0.0.1:0")).await
    }

    pub async fn of_command(sandbox: &Sandbox, command: &str) -> Self {
        let mut process = sandbox.command(command).spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines();
        let mut so_far = String::new();
        let mut url = None;
        // A demo opens its pages before it has all of its sample.
        let mut is_filling = command.starts_with("demo");
        while let Some(line) = log.next_line().await.unwrap() {
            is_filling &= !line.contains("all of the sample has been pulled");
            match line.split_once("ready: open ") {
                Some((_, open)) => {
                    url =
                        Some(open.trim_end_matches(['/', '"', '}']).replace("0.0.0.0", "127.0.0.1"))
                }
                None => so_far += &format!("{line}\n"),
            }
            if let Some(url) = url.take_if(|_| !is_filling) {
                tokio::spawn(async move {
                    while let Ok(Some(line)) = log.next_line().await {
                        eprintln!("server: {line}");
                    }
                });
                return Self { url, process, log: so_far };
            }
        }
        panic!("`{command}` ended: {so_far}");
    }

    pub fn client(&self) -> reqwest::Client {
        reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
    }

    pub async fn get(&self, path: &str) -> Page {
        Page::of(self.client().get(format!("{}{path}", self.url))).await
    }

    pub async fn text(&self, path: &str) -> String {
        self.client()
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

    /// Posts a form, and gives the page that it leads to.
    pub async fn submit(&self, path: &str, fields: &[(&str, &str)]) -> Page {
        let body =
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        Page::of(
            self.client()
                .post(format!("{}{path}", self.url))
                .header("content-type", "application/x-www-form-urlencoded")
                .body(body),
        )
        .await
    }

    /// One request, whose redirect is not followed.
    pub async fn call(
        &self,
        line: &str,
        headers: &[(&str, &str)],
        body: impl Into<reqwest::Body>,
    ) -> reqwest::Response {
        let (method, path) = line.split_once(' ').unwrap();
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .unwrap();
        let request =
            client.request(method.parse().unwrap(), format!("{}{path}", self.url)).body(body);
        headers
            .iter()
            .fold(request, |request, (name, value)| request.header(*name, *value))
            .send()
            .await
            .unwrap()
    }

    /// The page of a search for this text.
    pub async fn search(&self, path: &str, text: &str) -> Page {
        let text: String = url::form_urlencoded::byte_serialize(text.as_bytes()).collect();
        self.page(&format!("{path}?q={text}")).await
    }

    pub async fn api(&self, path: &str) -> serde_json::Value {
        serde_json::from_str(&self.text(&format!("/api/v1{path}")).await).unwrap()
    }

    pub async fn page(&self, path: &str) -> Page {
        let page = self.get(path).await;
        assert_eq!(page.status, 200, "{path}");
        page
    }

    /// Ends it as a service manager would, so that it cleans up.
    pub async fn stop(mut self) {
        let pid = nix::unistd::Pid::from_raw(self.process.id().unwrap().cast_signed());
        nix::sys::signal::kill(pid, nix::sys::signal::Signal::SIGTERM).unwrap();
        assert!(self.process.wait().await.unwrap().success());
    }
}

impl Page {
    async fn of(request: reqwest::RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        Self {
            status: response.status().as_u16(),
            html: Html::parse_document(&response.text().await.unwrap()),
        }
    }

    /// The text of each element that the selector finds, with single spaces.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let selector = Selector::parse(selector).unwrap();
        let text = |element: scraper::ElementRef<'_>| element.text().collect::<String>();
        self.html
            .select(&selector)
            .map(|element| text(element).split_whitespace().collect::<Vec<_>>().join(" "))
            .collect()
    }

    pub fn links(&self, selector: &str) -> Vec<String> {
        let selector = Selector::parse(selector).unwrap();
        self.html.select(&selector).filter_map(|link| Some(link.attr("href")?.to_owned())).collect()
    }

    /// The value of each field that the selector finds.
    pub fn values(&self, selector: &str) -> Vec<String> {
        let selector = Selector::parse(selector).unwrap();
        self.html
            .select(&selector)
            .filter_map(|field| Some(field.attr("value")?.to_owned()))
            .collect()
    }

    /// The one table row that has all of these texts.
    pub fn row(&self, parts: &[&str]) -> String {
        let rows = self.texts("tbody tr");
        let found: Vec<_> =
            rows.iter().filter(|row| parts.iter().all(|part| row.contains(part))).collect();
        assert_eq!(found.len(), 1, "rows with {parts:?} among {rows:#?}");
        found[0].clone()
    }

    pub fn says(&self, text: &str) -> bool {
        self.texts("body")[0].contains(text)
    }
}
