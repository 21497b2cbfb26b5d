//! A call's result, as the model reads it.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;
use sidekeep_domain::{Image, ToolOutcome};
use sidekeep_protocol::limits::IMAGE;

use crate::limits;
use crate::masking::Masker;

pub fn outcome(result: CallToolResult, masker: &Masker) -> ToolOutcome {
    let mut images = Vec::new();
    // MCP asks a server to say the same in text. Where it does, both would cost double.
    let repeats = |block: &ContentBlock, content: &Value| {
        let ContentBlock::Text(block) = block else { return false };
        sidekeep_protocol::shape::values(block.text.as_bytes()) <= limits::VALUES
            && serde_json::from_str::<Value>(&block.text).is_ok_and(|said| said == *content)
    };
    let is_new = |content: &Value| !result.content.iter().any(|block| repeats(block, content));
    let structured = result.structured_content.filter(is_new).map(|content| content.to_string());
    let parts: Vec<_> =
        result.content.into_iter().map(|block| text(block, &mut images)).chain(structured).collect();
    let text = masker.cut_and_redact(parts.join("\n"), limits::RESULT);
    let images = images.iter().map(Image::base64).collect();
    match result.is_error {
        Some(true) if text.is_empty() => ToolOutcome::error("the tool failed, and did not say why"),
        Some(true) => ToolOutcome { images, ..ToolOutcome::error(text) },
        _ => ToolOutcome { images, ..ToolOutcome::ok(text) },
    }
}

/// A prompt is text alone, so it only names its images.
pub fn prompt_text(result: CallToolResult, masker: &Masker) -> String {
    let part = |block| {
        let mut images = Vec::new();
        let text = text(block, &mut images);
        if images.is_empty() { text } else { "[An image was left out.]".to_owned() }
    };
    let parts: Vec<_> = result.content.into_iter().map(part).collect();
    masker.cut_and_redact(parts.join("\n\n"), limits::RESULT)
}

fn text(block: ContentBlock, images: &mut Vec<Image>) -> String {
    let room = IMAGE - images.iter().map(|image| image.bytes.len()).sum::<usize>();
    let mut picture = |data: &str| match Image::from_base64(data).and_then(sidekeep_files::picture::fitted) {
        Ok(found) if images.len() == limits::IMAGES || found.bytes.len() > room => {
            "[A further image was left out, since a result has room for no more.]".to_owned()
        }
        Ok(found) => {
            images.push(found);
            "[An image, which is attached.]".to_owned()
        }
        Err(problem) => format!("[An image was left out: it {problem}.]"),
    };
    match block {
        ContentBlock::Text(block) => block.text,
        ContentBlock::Image(block) => picture(&block.data),
        ContentBlock::ResourceLink(link) => format!("[A link to {}: {}]", link.name, link.uri),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}"),
            ResourceContents::BlobResourceContents { blob, mime_type: Some(kind), .. }
                if kind.starts_with("image/") =>
            {
                picture(&blob)
            }
            _ => "[Binary content was left out.]".to_owned(),
        },
        _ => "[Content that is neither text nor an image was left out.]".to_owned(),
    }
}
