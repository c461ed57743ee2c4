//! Who may see the pages, and how that is known.

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use serde::{
    Deserialize,
    de::{IntoDeserializer, value},
};

use super::Secret;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AccessMode {
    /// No sign-in, and only on loopback.
    #[default]
    Local,
    Github,
    Proxy,
    Open,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Access {
    pub mode: AccessMode,
    /// With GitHub, organisations and `organisation/team`s. With a proxy, users, groups or `*`.
    pub viewers: Vec<String>,
    pub triagers: Vec<String>,
    pub client_id: Option<String>,
    #[serde(skip)]
    pub client_secret: Option<Secret>,
    pub user_header: String,
    pub groups_header: Option<String>,
    #[serde(deserialize_with = "networks")]
    pub trusted_proxies: Vec<IpNet>,
}

impl Default for Access {
    fn default() -> Self {
        Self {
            mode: AccessMode::Local,
            viewers: Vec::new(),
            triagers: Vec::new(),
            client_id: None,
            client_secret: None,
            user_header: "X-Forwarded-User".into(),
            groups_header: None,
            trusted_proxies: Vec::new(),
        }
    }
}

fn networks<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<IpNet>, D::Error> {
    let parse = |text: String| {
        text.parse().or_else(|_| text.parse::<std::net::IpAddr>().map(IpNet::from)).map_err(|_| {
            serde::de::Error::custom(format!(
                "`{text}` is no address such as 10.0.0.5 or 10.0.0.0/8"
            ))
        })
    };
    Vec::<String>::deserialize(input)?.into_iter().map(parse).collect()
}

impl Access {
    pub(super) fn with_variables(
        mut self,
        variable: &impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        if let Some(mode) = variable("GFXTRIAGE_ACCESS") {
            self.mode =
                AccessMode::deserialize(IntoDeserializer::<value::Error>::into_deserializer(mode))
                    .context("GFXTRIAGE_ACCESS")?;
        }
        self.client_id = variable("GFXTRIAGE_CLIENT_ID").or(self.client_id);
        self.client_secret = variable("GFXTRIAGE_CLIENT_SECRET").map(Secret::new);
        Ok(self)
    }

    /// Only a process that serves the pages needs all of it.
    pub fn check(&self, address: std::net::SocketAddr, has_public_url: bool) -> Result<()> {
        let has_people = !(self.viewers.is_empty() && self.triagers.is_empty());
        match self.mode {
            AccessMode::Local => ensure!(
                address.ip().to_canonical().is_loopback(),
                "{address} can be reached from other machines, and access is not configured. Set `mode` under [access] to \
                 \"github\", \"proxy\" or \"open\" (or GFXTRIAGE_ACCESS), or listen on 127.0.0.1"
            ),
            AccessMode::Github => ensure!(
                self.client_id.is_some()
                    && self.client_secret.is_some()
                    && has_public_url
                    && has_people,
                "GitHub sign-in needs `public_url`, GFXTRIAGE_CLIENT_SECRET, and under [access] `client_id` and `viewers` or `triagers`"
            ),
            AccessMode::Proxy => ensure!(
                !self.trusted_proxies.is_empty() && has_people,
                "access through a proxy needs `trusted_proxies`, and `viewers` or `triagers`, under [access]"
            ),
            AccessMode::Open => {}
        }
        Ok(())
    }
}
