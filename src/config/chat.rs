//! The chat that messages go to.

use anyhow::{Context, Result};
use serde::Deserialize;
use url::Url;

use super::Secret;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Section {
    kind: Option<ChatKind>,
    webhook_url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChatKind {
    Slack,
    Teams,
}

pub struct Chat {
    pub kind: ChatKind,
    pub url: Secret,
}

impl Section {
    pub fn with_variables(
        self,
        variable: &impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Chat>> {
        let Some(webhook) = variable("GFXTRIAGE_CHAT_WEBHOOK").or(self.webhook_url) else {
            return Ok(None);
        };
        // The address is a secret, so the message leaves it out.
        let url = super::web_address(&webhook)
            .ok()
            .context("the chat webhook must start with https:// or http://")?;
        let kind = self.kind.unwrap_or_else(|| ChatKind::of(&url));
        Ok(Some(Chat { kind, url: Secret::new(webhook) }))
    }
}

impl ChatKind {
    /// Teams has had connectors, and now has workflows. Most other chats take Slack's format.
    fn of(webhook: &Url) -> Self {
        const TEAMS_HOSTS: [&str; 3] = [".office.com", ".logic.azure.com", ".powerplatform.com"];
        const TEAMS_PATHS: [&str; 2] = ["/webhookb2/", "/triggers/manual/paths/invoke"];
        let host = webhook.host_str().unwrap_or_default();
        let is_teams = TEAMS_HOSTS.iter().any(|end| host.ends_with(end))
            || TEAMS_PATHS.iter().any(|part| webhook.path().contains(part));
        if is_teams { Self::Teams } else { Self::Slack }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_tells_teams_from_slack() {
        let kind = |url: &str| ChatKind::of(&url.parse().unwrap());
        for url in [
            "https://acme.webhook.office.com/webhookb2/1@2/IncomingWebhook/3/4",
            "https://prod-07.westus.logic.azure.com:443/workflows/1/triggers/manual/paths/invoke?sig=2",
            "https://default1.2.environment.api.powerplatform.com/powerautomate/automations/direct/3",
        ] {
            assert_eq!(kind(url), ChatKind::Teams, "{url}");
        }
        assert_eq!(kind("https://hooks.slack.com/services/T1/B2/3"), ChatKind::Slack);
        assert_eq!(kind("https://chat.example.com/hooks/office.com"), ChatKind::Slack);
    }
}
