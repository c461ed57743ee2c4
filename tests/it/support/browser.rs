//! Headless Chromium, driven through chromedriver.

use std::process::Stdio;

use fantoccini::{Client, ClientBuilder, Locator, elements::Element};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

pub struct Browser {
    pub client: Client,
    driver: Child,
    address: String,
}

impl Browser {
    pub async fn start() -> Self {
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
        let mut driver = command.spawn().expect("chromedriver is on PATH");
        let mut log = BufReader::new(driver.stdout.take().unwrap()).lines();
        let port = loop {
            let line = log.next_line().await.unwrap().expect("chromedriver starts");
            if let Some((_, port)) = line.split_once("successfully on port ") {
                break port.trim_end_matches('.').to_owned();
            }
        };
        tokio::spawn(async move { while let Ok(Some(_)) = log.next_line().await {} });
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--disable-dev-shm-usage",
            "--window-size=1280,1000",
        ];
        if nix::unistd::geteuid().is_root() {
            flags.push("--no-sandbox");
        }
        let capabilities =
            json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "SEVERE"}}).as_object().unwrap().clone();
        let address = format!("http://127.0.0.1:{port}");
        let client = ClientBuilder::rustls()
            .unwrap()
            .capabilities(capabilities)
            .connect(&address)
            .await
            .unwrap();
        Self { client, driver, address }
    }

    /// One of chromedriver's own commands, which fantoccini lacks.
    async fn ask_driver(&self, command: &str, body: Value) -> Value {
        let session = self.client.session_id().await.unwrap().unwrap();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let request = client.post(format!("{}/session/{session}/{command}", self.address));
        request.json(&body).send().await.unwrap().error_for_status().unwrap().json().await.unwrap()
    }

    pub async fn emulate(&self, width: u32, scheme: &str) {
        let screen =
            json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        for (command, params) in [("setDeviceMetricsOverride", screen), ("setEmulatedMedia", media)]
        {
            let body = json!({"cmd": format!("Emulation.{command}"), "params": params});
            self.ask_driver("goog/cdp/execute", body).await;
        }
    }

    pub async fn disable_javascript(&self) {
        let body =
            json!({"cmd": "Emulation.setScriptExecutionDisabled", "params": {"value": true}});
        self.ask_driver("goog/cdp/execute", body).await;
    }

    /// Those since the last call.
    pub async fn console_errors(&self) -> Vec<String> {
        super::lines(
            &self.ask_driver("se/log", json!({"type": "browser"})).await["value"],
            "message",
        )
    }

    pub async fn find(&self, xpath: &str) -> Element {
        self.client
            .wait()
            .for_element(Locator::XPath(xpath))
            .await
            .unwrap_or_else(|error| panic!("{xpath}: {error}"))
    }

    pub async fn click(&self, xpath: &str) {
        self.find(xpath).await.click().await.unwrap();
    }

    /// Types to whatever has the focus.
    pub async fn press(&self, keys: &str) {
        self.client.active_element().await.unwrap().send_keys(keys).await.unwrap();
    }

    /// What a person sees of the element.
    pub async fn text(&self, xpath: &str) -> String {
        self.find(xpath)
            .await
            .text()
            .await
            .unwrap()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if let Some(id) = self.driver.id() {
            let group = nix::unistd::Pid::from_raw(id.cast_signed());
            let _ = nix::sys::signal::killpg(group, nix::sys::signal::Signal::SIGKILL);
        }
    }
}
