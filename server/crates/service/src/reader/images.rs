//! Reads the images that a prompt names by their paths, and scales all of its images to what models take.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;
use sidekeep_domain::Image;
use sidekeep_files::picture::fitted;
use sidekeep_protocol::methods::Prompt;
use sidekeep_protocol::{ErrorCode, Refusal, limits};

/// Together they may be as large as if they had come in the request.
pub(super) fn read_images(mut prompt: Prompt, root: &Path) -> Result<Prompt, Refusal> {
    let mut bytes = 0;
    for (index, attachment) in prompt.attachments.iter_mut().flatten().enumerate() {
        let Some(path) = path_to_read(attachment) else {
            fit_data(attachment, index)?;
            continue;
        };
        let field = format!("attachments[{index}].path");
        Refusal::check_size(&field, path, limits::ATTACHMENT_NAME)?;
        let refuse = |code, problem| {
            Refusal::new(code, format!("{field}: {path} {problem}")).with("field", field.as_str())
        };
        let content = read(&root.join(path)).map_err(|error| format!("cannot be read: {error}"));
        let data = content
            .and_then(|content| Image::new(&content).and_then(fitted))
            .map_err(|problem| refuse(ErrorCode::InvalidParams, problem))?
            .base64();
        bytes += data.len();
        if bytes > limits::FRAME {
            return Err(refuse(
                ErrorCode::LimitExceeded,
                format!("takes the prompt's images past {} bytes", limits::FRAME),
            ));
        }
        attachment["data"] = data.into();
    }
    Ok(prompt)
}

/// Data that is no image stays as it is, and is refused when the attachments are checked.
fn fit_data(attachment: &mut Value, index: usize) -> Result<(), Refusal> {
    let data = attachment["data"].as_str().filter(|_| attachment["kind"] == "image");
    let Some(Ok(image)) = data.map(Image::from_base64) else { return Ok(()) };
    let field = format!("attachments[{index}].data");
    let refuse =
        |problem| Refusal::new(ErrorCode::InvalidParams, format!("{field} {problem}")).with("field", &*field);
    attachment["data"] = fitted(image).map_err(refuse)?.base64().into();
    Ok(())
}

fn path_to_read(attachment: &Value) -> Option<&str> {
    attachment["path"].as_str().filter(|_| attachment["kind"] == "image" && attachment["data"].is_null())
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(limits::IMAGE as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}
