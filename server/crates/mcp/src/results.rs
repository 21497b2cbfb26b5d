//! A call's result, as the model reads it.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use sidekeep_domain::{Environment, Image, ToolOutcome};

use crate::limits;
use crate::masking::tame;

/// `variables` are the server's own.
pub fn outcome(result: CallToolResult, variables: &Environment) -> ToolOutcome {
    let mut image = None;
    // MCP asks a server to say the same in text, so both would cost double.
    let has_text = result.content.iter().any(|block| matches!(block, ContentBlock::Text(_)));
    let structured = result.structured_content.filter(|_| !has_text).map(|content| content.to_string());
    let parts: Vec<_> =
        result.content.into_iter().map(|block| text(block, &mut image)).chain(structured).collect();
    let text = tame(parts.join("\n"), limits::RESULT, variables);
    match result.is_error {
        Some(true) if text.is_empty() => ToolOutcome::error("the tool failed, and did not say why"),
        Some(true) => ToolOutcome { image, ..ToolOutcome::error(text) },
        _ => ToolOutcome { image, ..ToolOutcome::ok(text) },
    }
}

fn text(block: ContentBlock, image: &mut Option<String>) -> String {
    let mut picture = |data: &str| match Image::from_base64(data) {
        Ok(_) if image.is_some() => "[A further image was left out.]".to_owned(),
        Ok(found) => {
            *image = Some(found.base64());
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
