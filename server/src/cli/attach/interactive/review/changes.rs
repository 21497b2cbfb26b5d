//! A session's unreviewed changes, of which one is on show. Only the page that holds it is in memory.

use sidekeep_protocol::methods::{GetReview, HunkComment, ReviewFile, ReviewHunk, ReviewPage};
use sidekeep_protocol::{Refusal, SessionId};

use crate::client::Client;

pub struct Changes {
    pub session: SessionId,
    pub page: ReviewPage,
    /// For each earlier page, its last path and the number of its changes.
    earlier: Vec<(String, usize)>,
    /// A place among the changes of the page.
    place: usize,
}

/// A hunk, or a file that has none.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub file: &'a ReviewFile,
    pub hunk: Option<&'a ReviewHunk>,
}

impl Change<'_> {
    /// Gives the change's path, and the id of its hunk.
    pub fn name(&self) -> (String, Option<String>) {
        (self.file.path.clone(), self.hunk.map(|hunk| hunk.id.clone()))
    }
}

impl Changes {
    pub async fn read(client: &mut Client, session: SessionId) -> Result<Self, Refusal> {
        let page = client.call(&GetReview::all(session.clone())).await?;
        Ok(Self { session, page, earlier: Vec::new(), place: 0 })
    }

    pub fn current(&self) -> Option<Change<'_>> {
        self.on_page().nth(self.place)
    }

    /// The number of the change on show, counted from 1.
    pub fn number(&self) -> usize {
        self.earlier.iter().map(|(_, count)| count).sum::<usize>() + self.place + 1
    }

    /// Where the hunk of a comment stands, if it is on this page.
    pub fn line_of(&self, comment: &HunkComment) -> Option<usize> {
        let file = self.page.files.iter().find(|file| file.path == comment.path)?;
        file.hunks.iter().find(|hunk| Some(&hunk.id) == comment.hunk.as_ref()).map(|hunk| hunk.line)
    }

    /// Reads the page again. It stays with the change on show, or if that is gone moves to the next that is left.
    pub async fn refresh(&mut self, client: &mut Client) -> Result<(), Refusal> {
        let names: Vec<_> = self.on_page().skip(self.place).map(|change| change.name()).collect();
        self.load(client).await?;
        let left: Vec<_> = self.on_page().map(|change| change.name()).collect();
        match names.iter().find_map(|name| left.iter().position(|other| other == name)) {
            Some(place) => self.place = place,
            None if self.place < left.len() => {}
            None => self.turn_page(client).await?,
        }
        Ok(())
    }

    pub async fn next(&mut self, client: &mut Client) -> Result<(), Refusal> {
        if self.place + 1 < self.on_page().count() {
            self.place += 1;
            return Ok(());
        }
        self.turn_page(client).await
    }

    pub async fn previous(&mut self, client: &mut Client) -> Result<(), Refusal> {
        if self.place > 0 {
            self.place -= 1;
        } else if self.earlier.pop().is_some() {
            self.load(client).await?;
            self.place = self.on_page().count().saturating_sub(1);
        }
        Ok(())
    }

    /// After the last page comes the first, so that what was passed over is seen again.
    async fn turn_page(&mut self, client: &mut Client) -> Result<(), Refusal> {
        self.place = 0;
        match self.page.files.last().filter(|_| self.page.has_more) {
            Some(last) => self.earlier.push((last.path.clone(), self.on_page().count())),
            None if self.earlier.is_empty() => return Ok(()),
            None => self.earlier.clear(),
        }
        self.load(client).await
    }

    async fn load(&mut self, client: &mut Client) -> Result<(), Refusal> {
        let after_path = self.earlier.last().map(|(path, _)| path.clone());
        self.page = client.call(&GetReview { after_path, ..GetReview::all(self.session.clone()) }).await?;
        Ok(())
    }

    fn on_page(&self) -> impl Iterator<Item = Change<'_>> {
        self.page.files.iter().flat_map(|file| {
            let hunks = file.hunks.iter().map(Some).chain(file.hunks.is_empty().then_some(None));
            hunks.map(move |hunk| Change { file, hunk })
        })
    }
}
