//! Turns a prompt's content blocks into text and attachments, and back.

use lsp_types::Url;
use serde_json::{Value, json};
use sidekeep_domain::Image;
use sidekeep_protocol::facts::{Attachment, AttachmentKind};
use sidekeep_protocol::methods::Prompt;
use sidekeep_protocol::transcript::{Item, ShownAttachment};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId};

use super::folder::Folder;
use super::schema::{
    ContentBlock, EmbeddedResource, EmbeddedResourceResource as Contents, ImageContent, ResourceLink,
    TextResourceContents,
};

/// A resource leaves its name in the text, since editors cut a sentence around what it mentions.
pub fn read(session: &SessionId, blocks: Vec<ContentBlock>, folder: &Folder) -> Result<Prompt, Refusal> {
    let (mut text, mut attachments) = (String::new(), Vec::new());
    for (index, block) in blocks.into_iter().enumerate() {
        let unsupported = || {
            let message = "a prompt can hold text, images, links and text resources, but nothing else";
            Refusal::new(ErrorCode::InvalidParams, message).with("field", format!("prompt[{index}]"))
        };
        let attachment = match block {
            ContentBlock::Text(block) => {
                append(&mut text, "\n", &block.text);
                continue;
            }
            ContentBlock::Image(image) => json!({"kind": AttachmentKind::Image, "data": image.data}),
            ContentBlock::ResourceLink(link) => resource(&link.uri, None, folder),
            ContentBlock::Resource(embedded) => match embedded.resource {
                Contents::TextResourceContents(file) => resource(&file.uri, Some(file.text), folder),
                Contents::BlobResourceContents(file)
                    if file.mime_type.as_ref().is_some_and(|kind| kind.starts_with("image/")) =>
                {
                    json!({"kind": AttachmentKind::Image, "data": file.blob})
                }
                _ => return Err(unsupported()),
            },
            _ => return Err(unsupported()),
        };
        if let Some(name) = attachment["path"].as_str().or(attachment["url"].as_str()) {
            append(&mut text, " ", &format!("@{name}"));
        }
        attachments.push(attachment);
    }
    Ok(Prompt { attachments: Some(attachments), ..Prompt::new(session.clone(), text) })
}

/// Gives the blocks of a prompt that was sent from this editor or any other client.
pub fn blocks(prompt: Item, folder: &Folder) -> Vec<ContentBlock> {
    let text = prompt.body.into_iter().map(|block| ContentBlock::from(block.text));
    text.chain(prompt.attachments.into_iter().flat_map(|each| shown(each, folder))).collect()
}

/// `gap` keeps two words from running together.
fn append(text: &mut String, gap: &str, more: &str) {
    let ends_a_word = text.ends_with(|c: char| !c.is_whitespace() && !"([{\"'`".contains(c));
    if ends_a_word && more.starts_with(|c: char| !c.is_whitespace() && !".,;:!?)]}\"'`".contains(c)) {
        text.push_str(gap);
    }
    text.push_str(more);
}

fn resource(uri: &str, quote: Option<String>, folder: &Folder) -> Value {
    let url = Url::parse(uri).ok();
    if url.as_ref().is_some_and(|url| matches!(url.scheme(), "http" | "https")) {
        return json!({"kind": AttachmentKind::BrowserAnnotation, "url": uri, "quote": quote});
    }
    let file = url.filter(|url| url.scheme() == "file");
    let path = file.as_ref().and_then(|url| url.to_file_path().ok());
    let path = path.map_or_else(|| uri.to_owned(), |path| folder.relative(&path));
    let lines = file.as_ref().and_then(Url::fragment).and_then(lines);
    json!({"kind": AttachmentKind::FileQuote, "path": path, "lines": lines, "quote": quote})
}

/// Reads a range of lines that is written `L3`, `L3:5`, `L3-5` or `L3-L5`.
fn lines(fragment: &str) -> Option<Value> {
    let range = fragment.strip_prefix('L')?;
    let (start, end) = range.split_once([':', '-']).unwrap_or((range, range));
    let (start, end): (u32, u32) = (start.parse().ok()?, end.trim_start_matches('L').parse().ok()?);
    (1..=end).contains(&start).then(|| json!({"start": start, "end": end}))
}

fn shown(
    ShownAttachment { headline: name, attachment }: ShownAttachment,
    folder: &Folder,
) -> Vec<ContentBlock> {
    let Attachment { kind, path, url, lines, quote, comment, data, .. } = attachment;
    let address = |path: String| match path.contains("://") {
        true => Url::parse(&path).ok(),
        false => Url::from_file_path(folder.absolute(&path)).ok(),
    };
    let file = path.and_then(address).map(|mut file| {
        file.set_fragment(lines.map(|lines| format!("L{}:{}", lines.start, lines.end)).as_deref());
        String::from(file)
    });
    let image = data.and_then(|data| Some((Image::from_base64(&data).ok()?.media_type.name(), data)));
    let block = match (image, file.or(url), quote) {
        (Some((media_type, data)), ..) => ContentBlock::Image(ImageContent::new(data, media_type)),
        (None, Some(uri), None) => ContentBlock::ResourceLink(ResourceLink::new(name, uri)),
        (None, uri, Some(quote)) => {
            let uri = uri.unwrap_or_else(|| format!("sidekeep:{}", kind.name()));
            let contents = Contents::TextResourceContents(TextResourceContents::new(quote, uri));
            ContentBlock::Resource(EmbeddedResource::new(contents))
        }
        (None, None, None) => format!("\n{name}").into(),
    };
    [block].into_iter().chain(comment.map(|comment| format!("\n{comment}").into())).collect()
}
