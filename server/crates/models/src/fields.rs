//! What the bodies of all formats have in common.

use std::borrow::Cow;

use serde_json::{Map, Value};
use sidekeep_domain::{Frame, Image, Message, digest};
use sidekeep_protocol::facts::{Quirk, RequestShape};

/// The parameters that providers refuse in a request with no tools.
const ABOUT_TOOLS: [&str; 2] = ["tool_choice", "parallel_tool_calls"];
const LONGEST_IDENTIFIER: usize = 64;
/// What an abridged request keeps of a text, or allows a call's arguments.
const ABRIDGED_BYTES: usize = 200;

/// The model, `defaults`, and the frame's parameters over those, but for the fields named in `ours`.
pub(crate) fn with_parameters<const N: usize>(
    frame: &Frame,
    defaults: [(&str, Value); N],
    ours: &[&str],
) -> Map<String, Value> {
    let is_allowed = |name: &str| {
        !(["model", "stream", "tools"].contains(&name)
            || ours.contains(&name)
            || frame.tools.is_empty() && ABOUT_TOOLS.contains(&name))
    };
    let first = [("model", frame.model.as_str().into()), ("stream", true.into())].into_iter().chain(defaults);
    let first = first.chain(frame.shape.cache_key.as_deref().map(|key| ("prompt_cache_key", key.into())));
    let parameters = frame.parameters.iter().filter(|(name, _)| is_allowed(name));
    (first.map(|(name, value)| (name.to_owned(), value)))
        .chain(parameters.map(|(name, value)| (name.clone(), value.clone())))
        .collect()
}

/// Sets `outer.inner`, and keeps what a parameter has put beside it.
pub(crate) fn set_within(fields: &mut Map<String, Value>, outer: &str, inner: &str, value: Value) {
    let mut object = fields.get(outer).and_then(Value::as_object).cloned().unwrap_or_default();
    object.insert(inner.to_owned(), value);
    fields.insert(outer.to_owned(), object.into());
}

/// A call's id or a tool's name as strict providers take it. Another provider's ids can hold anything, and so
/// can the name of a tool that a model made up.
pub(crate) fn identifier(text: &str) -> Cow<'_, str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    if (1..=LONGEST_IDENTIFIER).contains(&text.len()) && text.bytes().all(is_plain) {
        return text.into();
    }
    let readable: String = text.bytes().filter(|&byte| is_plain(byte)).take(24).map(char::from).collect();
    format!("{readable}_{}", digest(text.as_bytes())).into()
}

/// The messages as this model is sent them. What is left out stays in the conversation, for a later model.
pub(crate) fn as_sent<'a>(shape: &RequestShape, group: &'a [Message]) -> Cow<'a, [Message]> {
    let mut group = Cow::from(group);
    if shape.has(Quirk::Abridged) {
        group.to_mut().iter_mut().for_each(abridge);
    }
    if shape.has(Quirk::NoImages) {
        leave_out(group.to_mut(), |_| true, "\n[This model cannot see images, so they are left out here.]");
    } else if !shape.refused_images.is_empty() {
        let is_refused = |image: &Image| shape.refused_images.contains(&image.digest());
        leave_out(group.to_mut(), is_refused, "\n[The provider refused the image, so you cannot see it.]");
    }
    group
}

fn leave_out(group: &mut [Message], is_unseen: impl Fn(&Image) -> bool, instead: &str) {
    for message in group {
        if let Message::User { text, images } | Message::Tool { text, images, .. } = message
            && images.extract_if(.., |image| is_unseen(image)).count() > 0
        {
            text.push_str(instead);
        }
    }
}

/// The roles, the calls and the images stay, so that nothing but the size has changed.
fn abridge(message: &mut Message) {
    let (Message::User { text, .. } | Message::Tool { text, .. } | Message::Assistant { text, .. }) = message;
    text.truncate(text.floor_char_boundary(ABRIDGED_BYTES));
    if let Message::Assistant { calls, .. } = message {
        for call in calls.iter_mut().filter(|call| call.params.to_string().len() > ABRIDGED_BYTES) {
            call.params = Value::Object(Map::new()).into();
        }
    }
}

pub(crate) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type.name(), image.base64())
}
