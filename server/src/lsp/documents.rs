//! The documents that the editor has open, each with its text as the editor has it.

use std::collections::HashMap;

use lsp_types::{TextDocumentContentChangeEvent, Url};

use super::positions::Counting;

/// A document as the editor has it.
#[derive(Clone)]
pub struct Document {
    pub text: String,
    pub version: i32,
}

const MOST_DOCUMENTS: usize = 2000;
const LARGEST_DOCUMENT: usize = 8 << 20;
const MOST_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Documents {
    open: HashMap<Url, Document>,
    bytes: usize,
}

/// Why a document is not held. Half its changes would be worse than none.
#[derive(Clone, Copy, PartialEq)]
pub enum Dropped {
    TooLarge,
    TooMany,
    OutOfStep,
}

impl Documents {
    pub fn get(&self, uri: &Url) -> Option<&Document> {
        self.open.get(uri)
    }

    pub fn open(&mut self, uri: Url, document: Document) -> Result<&Document, Dropped> {
        self.close(&uri);
        if document.text.len() > LARGEST_DOCUMENT {
            return Err(Dropped::TooLarge);
        }
        if self.open.len() == MOST_DOCUMENTS || self.bytes + document.text.len() > MOST_BYTES {
            return Err(Dropped::TooMany);
        }
        self.bytes += document.text.len();
        Ok(self.open.entry(uri).or_insert(document))
    }

    pub fn change(
        &mut self,
        uri: &Url,
        version: i32,
        change: TextDocumentContentChangeEvent,
        counting: Counting,
    ) -> Result<&Document, Dropped> {
        let Document { mut text, .. } = self.close(uri).ok_or(Dropped::OutOfStep)?;
        match change.range {
            Some(range) => {
                let [start, end] = [range.start, range.end].map(|position| counting.offset(&text, position));
                // Some editors name a line far past the last, to mean the end.
                let end = end.unwrap_or(text.len());
                let start = start.filter(|start| *start <= end).ok_or(Dropped::OutOfStep)?;
                text.replace_range(start..end, &change.text);
            }
            None => text = change.text,
        }
        self.open(uri.clone(), Document { text, version })
    }

    pub fn close(&mut self, uri: &Url) -> Option<Document> {
        self.open.remove(uri).inspect(|document| self.bytes -= document.text.len())
    }
}

impl Dropped {
    pub fn cause(self) -> String {
        match self {
            Self::TooLarge => format!("it is larger than {} MiB", LARGEST_DOCUMENT >> 20),
            Self::TooMany => format!("open files exceed {MOST_DOCUMENTS}, or {} MiB", MOST_BYTES >> 20),
            Self::OutOfStep => "the editor sent a change that does not fit it".to_owned(),
        }
    }
}
