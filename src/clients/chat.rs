//! Incoming webhooks of Slack and Teams.

use anyhow::{anyhow, ensure};
use serde_json::{Value, json};

use super::transport::{http_client, root_cause};
use crate::config::{Chat, ChatKind};

pub struct Message {
    pub title: String,
    pub lines: Vec<String>,
    pub link: String,
}

/// The text may come from a log, so none of it becomes markup or mentions anyone.
pub async fn post(chat: &Chat, message: &Message) -> anyhow::Result<()> {
    let body = match chat.kind {
        ChatKind::Slack => message.for_slack(),
        ChatKind::Teams => message.for_teams(),
    };
    let sent = http_client().build()?.post(chat.url.expose()).json(&body).send().await;
    let answer =
        sent.map_err(|error| anyhow!("cannot reach the chat webhook: {}", root_cause(&error)))?;
    ensure!(answer.status().is_success(), "the chat webhook answered {}", answer.status());
    Ok(())
}

impl Message {
    fn title_and_lines(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.title).chain(&self.lines).map(String::as_str)
    }

    fn for_slack(&self) -> Value {
        let lines: Vec<&str> = self.title_and_lines().chain([self.link.as_str()]).collect();
        let text = lines.join("\n").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        json!({"text": text, "mrkdwn": false})
    }

    fn for_teams(&self) -> Value {
        let block =
            |line| json!({"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]});
        let blocks: Vec<Value> = self.title_and_lines().map(block).collect();
        let card = json!({
            "type": "AdaptiveCard",
            "version": "1.4",
            "body": blocks,
            "actions": [{"type": "Action.OpenUrl", "title": "Open in gfxtriage", "url": self.link}],
        });
        let attachment =
            json!({"contentType": "application/vnd.microsoft.card.adaptive", "content": card});
        json!({"type": "message", "attachments": [attachment]})
    }
}
