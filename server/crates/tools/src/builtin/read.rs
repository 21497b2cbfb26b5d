//! `read` shows a page of a file, an image, or a folder's names.

use std::io::{self, BufRead, BufReader, Read as _, Seek};
use std::path::Path;

use serde::Deserialize;
use serde_json::json;
use sidekeep_domain::{Descriptor, Effect, Headline, Image, MediaType, ToolOutcome, digest};
use sidekeep_files::location::Location;
use sidekeep_files::open::{self, unreadable};
use sidekeep_files::text::{self, add_note, counted};
use sidekeep_protocol::facts::FileSeen;
use sidekeep_protocol::transcript::Topic;

use crate::first::First;
use crate::headline::Recorded;
use crate::kept::{self, KeptOutput};
use crate::limits;
use crate::tool::{Call, Sight, Step, Tool};
use crate::watch::Watch;

pub struct Read;

#[derive(Deserialize)]
struct Arguments {
    path: String,
    /// The first line, counted from 1.
    offset: Option<u64>,
    limit: Option<u64>,
}

impl Tool for Read {
    fn descriptor(&self) -> Descriptor {
        let description = "Read a text file or an image, or list a folder. Each line comes after \
            its number and a tab, which are not part of it.";
        let parameters = json!({
            "type": "object",
            "properties": {
                "path": { "type": "string" },
                "offset": { "type": "integer", "description": "First line, from 1" },
                "limit": { "type": "integer", "description": "Number of lines" },
            },
            "required": ["path"],
        });
        Descriptor { effect: Effect::Reads, ..Descriptor::new::<Arguments>("read", description, parameters) }
    }

    fn headline(&self, call: Recorded) -> Headline {
        let mut headline = call.file_headline(Topic::Read, "Read");
        headline.location.take_if(|location| kept::id_in(&location.path).is_some());
        if let Some(location) = &mut headline.location {
            let offset = call.arguments["offset"].as_u64().and_then(|line| u32::try_from(line).ok());
            location.line = offset.filter(|line| *line > 0);
        }
        if call.result.is_some_and(|result| !result.images.is_empty()) {
            return Headline { detail: "image".to_owned(), ..headline };
        }
        Headline { detail: call.measure("line", "empty"), body: call.folded_output(), ..headline }
    }

    fn examine(&self, call: Call) -> Result<Step, String> {
        let arguments: Arguments = call.arguments()?;
        if let Some(KeptOutput { location, text }) = KeptOutput::at(call.host, &arguments.path)? {
            // One stray NUL must not hide a whole log.
            let text = text.replace('\0', "\u{fffd}");
            let outcome =
                read_whole(&location, text.as_bytes(), arguments.range()).map_err(unreadable(&location))?;
            return Ok(Step::Done(ToolOutcome { seen: None, ..outcome }));
        }
        let location = call.host.locate(&arguments.path)?;
        Ok(call.read(&location, !location.path.is_dir(), |sight| read(&location, &arguments, sight)))
    }
}

/// The lines that were asked for.
#[derive(Clone, Copy)]
struct Range {
    first: u64,
    count: u64,
}

impl Arguments {
    /// Some models fill every optional number with zero.
    fn range(&self) -> Range {
        Range {
            first: self.offset.unwrap_or(1).max(1),
            count: self.limit.filter(|limit| *limit > 0).unwrap_or(limits::READ_LINES),
        }
    }
}

/// After their numbers, lines come as they would be typed into an `edit`: with no BOM and no carriage returns.
fn read(location: &Location, call: &Arguments, sight: &Sight) -> Result<ToolOutcome, String> {
    let Sight { unsaved, watch, .. } = sight;
    let range = call.range();
    let outcome = match unsaved.get(&location.path) {
        Some(file) => read_whole(location, file.text.as_bytes(), range),
        None if location.path.is_dir() => list(&location.path, range, watch).map(ToolOutcome::ok),
        None => read_file(location, range, watch),
    };
    outcome.map_err(unreadable(location))
}

fn read_file(location: &Location, range: Range, watch: &Watch) -> io::Result<ToolOutcome> {
    let (mut file, metadata) = open::regular(&location.path)?;
    let Some(bytes) = open::whole(&file, &metadata)? else {
        file.rewind()?;
        let reader = BufReader::with_capacity(256 << 10, watch.over(file));
        return page(location, reader, range, metadata.len(), None);
    };
    if MediaType::of(&bytes).is_some() {
        return Ok(picture(location, &bytes));
    }
    read_whole(location, &bytes, range)
}

fn read_whole(location: &Location, bytes: &[u8], range: Range) -> io::Result<ToolOutcome> {
    let ends = text::count_line_ends(bytes) as u64;
    let lines = ends + u64::from(bytes.last().is_some_and(|last| *last != b'\n'));
    let outcome = page(location, bytes, range, bytes.len() as u64, Some(lines))?;
    Ok(ToolOutcome { seen: Some(FileSeen { path: location.name.clone(), hash: digest(bytes) }), ..outcome })
}

fn picture(location: &Location, bytes: &[u8]) -> ToolOutcome {
    match Image::new(bytes).and_then(sidekeep_files::picture::fitted) {
        Ok(image) => {
            let words = format!("[{}, {} bytes]", image.media_type.name(), image.bytes.len());
            ToolOutcome { images: vec![image.base64()], ..ToolOutcome::ok(words) }
        }
        Err(problem) => ToolOutcome::error(format!("{} {problem}", location.name)),
    }
}

/// `lines` is unknown for a file too large to count them in.
fn page(
    location: &Location,
    mut reader: impl BufRead,
    range: Range,
    size: u64,
    lines: Option<u64>,
) -> io::Result<ToolOutcome> {
    let name = &location.name;
    let start = reader.fill_buf()?;
    let pdf = start.starts_with(b"%PDF-").then_some("a PDF. Get its text with a command such as pdftotext");
    if let Some(kind) = pdf.or_else(|| text::other_than_text(start)) {
        return Ok(ToolOutcome::error(format!("{name} ({size} bytes) is {kind}")));
    }
    let bom = start.len() - text::without_bom(start).len();
    reader.consume(bom);

    let mut next = 1;
    while next < range.first && reader.skip_until(b'\n')? > 0 {
        next += 1;
    }
    if reader.fill_buf()?.is_empty() {
        return Ok(match next - 1 {
            0 => ToolOutcome::ok("[The file is empty.]\n"),
            last => ToolOutcome::error(format!(
                "the offset is past the end: {name} has {}",
                counted(last, "line")
            )),
        });
    }

    let mut output = String::new();
    let more = loop {
        if reader.fill_buf()?.is_empty() {
            break false;
        }
        if next - range.first == range.count {
            break true;
        }
        let (line, passed) = next_line(&mut reader)?;
        let line = format!("{next}\t{line}");
        if output.len() + line.len() > limits::ANSWER {
            break true;
        }
        output.push_str(&line);
        next += 1;
        if !passed {
            break true;
        }
    };
    if more {
        let whole = lines.map_or_else(|| format!("a file of {size} bytes"), |lines| lines.to_string());
        add_note(
            &mut output,
            &format!("Lines {}-{} of {whole}. Go on with offset {next}.", range.first, next - 1),
        );
    }
    Ok(ToolOutcome::ok(output))
}

/// Gives one line as it is shown, and whether the reader got past its end, which may be gigabytes away.
fn next_line(reader: &mut impl BufRead) -> io::Result<(String, bool)> {
    let mut raw = Vec::new();
    reader.take(limits::READ_LINE as u64 + 4).read_until(b'\n', &mut raw)?;
    let ended = raw.ends_with(b"\n");
    let (mut line, whole) = text::clip(text::without_line_end(&raw), limits::READ_LINE);
    if whole {
        line.extend(ended.then_some('\n'));
        return Ok((line, true));
    }
    line.push_str("[… The line is cut here. Use grep or the shell for the rest.]\n");
    Ok((line, ended || reader.take(limits::FILE as u64).skip_until(b'\n')? < limits::FILE))
}

fn list(folder: &Path, range: Range, watch: &Watch) -> io::Result<String> {
    let mut names = Vec::new();
    for entry in folder.read_dir()?.take_while(|_| !watch.is_over()) {
        let entry = entry?;
        names.push((entry.file_name(), entry.file_type().is_ok_and(|kind| kind.is_dir())));
    }
    names.sort_unstable();
    let total = names.len();
    let skipped = usize::try_from(range.first - 1).unwrap_or(usize::MAX);
    let mut shown = First::new(range.count.min(limits::NAMES as u64) as usize);
    for (index, (name, is_folder)) in names.iter().enumerate().skip(skipped) {
        shown.offer(index, || format!("{}{}", name.display(), if *is_folder { "/" } else { "" }));
    }
    let (mut output, left_out) = shown.into_text();
    if total == 0 {
        add_note(&mut output, "The folder is empty.");
    } else if skipped >= total {
        add_note(&mut output, &format!("The folder has only {}.", counted(total as u64, "name")));
    } else if left_out > 0 {
        let last = total - left_out;
        add_note(
            &mut output,
            &format!("Names {}-{last} of {total}. Go on with offset {}.", range.first, last + 1),
        );
    }
    Ok(output)
}
