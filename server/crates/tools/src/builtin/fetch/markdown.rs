//! Turns what was downloaded into text.

use std::collections::HashMap;

use encoding_rs::{Encoding, UTF_8};
use htmd::HtmlToMarkdown;
use htmd::element_handler::{Element, Handlers};
use htmd::options::{BulletListMarker, NestingDepthLimit, Options};
use sidekeep_files::text::SAMPLE;
use sidekeep_network::Download;

use super::weight::within_memory_limit;
use crate::limits;

/// A `main` element with less text than this is not where the page has its content.
const SHORTEST_MAIN: usize = 200;

/// Gives the text, and notes on what it leaves out. The error is for the model.
pub fn of(download: &Download) -> Result<(String, Vec<String>), String> {
    let content_type = download.content_type.to_ascii_lowercase();
    let start =
        String::from_utf8_lossy(&download.body[..download.body.len().min(SAMPLE)]).to_ascii_lowercase();
    let is_html = content_type.contains("html") || (content_type.is_empty() && start.contains("<html"));
    let encoding = charset_in(&content_type).or_else(|| charset_in(&start).filter(|_| is_html));
    let (text, ..) = encoding.unwrap_or(UTF_8).decode(&download.body);
    let is_pdf_or_image =
        content_type.contains("pdf") || (content_type.starts_with("image/") && !content_type.contains("svg"));
    if is_pdf_or_image || text[..text.floor_char_boundary(SAMPLE)].contains('\0') {
        return Err(format!("the page is not text, but {content_type:.100?}. A command can download it"));
    }
    let readable = if is_html { within_memory_limit(within_open_element_limit(&text)) } else { &*text };
    let mut notes = Vec::new();
    if download.is_cut || readable.len() < text.len() {
        notes.push("The page is too large, so only its start was read.".to_owned());
    }
    let text = match is_html {
        true => convert(readable, &mut notes).map_err(|error| format!("the page cannot be read: {error}"))?,
        false => readable.to_owned(),
    };
    Ok((text, notes))
}

fn charset_in(text: &str) -> Option<&'static Encoding> {
    let label = text.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
    Encoding::for_label(label.split(['"', '\'', ';', ' ', '/', '>']).next()?.as_bytes())
}

/// Gives the start of the page in which not too many elements are open, as far as that can be told without parsing it.
fn within_open_element_limit(html: &str) -> &str {
    let mut open = HashMap::<&str, usize>::new();
    let mut all = 0;
    for (place, _) in html.match_indices('<') {
        let tag = &html[place + 1..];
        let name = tag.strip_prefix('/').unwrap_or(tag).split(|c: char| !c.is_ascii_alphanumeric()).next();
        // These need no end tag.
        let closes_itself = |name: &&str| {
            "br dd dt hr img input li link meta option p path td th tr wbr"
                .split(' ')
                .any(|known| known == *name)
        };
        let Some(name) = name.filter(|name| !name.is_empty() && !closes_itself(name)) else { continue };
        let count = open.entry(name).or_default();
        if !tag.starts_with('/') {
            *count += 1;
            all += 1;
        } else if *count > 0 {
            *count -= 1;
            all -= 1;
        }
        if all > limits::OPEN_ELEMENTS {
            return &html[..place];
        }
    }
    html
}

fn convert(html: &str, notes: &mut Vec<String>) -> std::io::Result<String> {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        nesting_depth_limit: NestingDepthLimit::Omit(limits::PAGE_DEPTH),
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(vec!["iframe", "script", "style", "svg", "template"])
        .scripting_enabled(false)
        // The address of a picture can hold the whole picture.
        .add_handler(vec!["img"], |_: &dyn Handlers, image: &Element| {
            Some(image.node.attr("alt")?.to_string().into())
        })
        .build();
    let tree = converter.html_to_tree(html)?;
    let root = tree.root();
    let main =
        root.find(|node| node.tag_name() == Some("main")).map(|main| converter.convert(main)).transpose()?;
    match main.filter(|main| main.len() >= SHORTEST_MAIN) {
        Some(main) => {
            notes.push("The menus around the page's main part are left out.".to_owned());
            Ok(main)
        }
        None => converter.convert(&tree),
    }
}
