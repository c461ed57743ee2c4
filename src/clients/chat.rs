//! Incoming webhooks of Slack and Teams.

use anyhow::{anyhow, ensure};
use serde_json::{Value, json};

use super::{http_client, root_cause};
use crate::config::{Chat, ChatKind};

pub struct Message {
    pub title: String,
    pub lines: Vec<String>,
    pub link: String,
}

/// The text may come from a log, so none of it becomes markup or mentions anyone.
pub async fn post(chat: &Chat, message: &Message) -> anyhow::Result<()> {
    let lines = || [&message.title].into_iter().chain(&message.lines);
    let body = match chat.kind {
        ChatKind::Slack => {
            let text =
                lines().chain([&message.link]).map(String::as_str).collect::<Vec<_>>().join("\n");
            json!({"text": text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"), "mrkdwn": false})
        }
        ChatKind::Teams => {
            let blocks: Vec<Value> = lines().map(|line| json!({"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]})).collect();
            let card = json!({
                "type": "AdaptiveCard", "version": "1.4", "body": blocks,
                "actions": [{"type": "Action.OpenUrl", "title": "Open in gfxtriage", "url": message.link}],
            });
            json!({"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}]})
        }
    };
    let answer = http_client().build()?.post(chat.url.expose()).json(&body).send().await;
    let status = answer
        .map_err(|error| anyhow!("cannot reach the chat webhook: {}", root_cause(&error)))?
        .status();
    ensure!(status.is_success(), "the chat webhook answered {status}");
    Ok(())
}
