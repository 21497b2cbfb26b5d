//! Keeps the menu in step with the input.

use sidekeep_protocol::methods::{Commands, Front};

use super::Terminal;
use super::menu::{self, Menu};

impl Terminal<'_, '_> {
    /// Offers the ways to go on from what stands before the cursor.
    pub(super) async fn offer_completions(&mut self) {
        let typed = self.editor.before_cursor();
        self.menu = if let Some((start, path)) = menu::open_mention(typed) {
            Menu::of_files(&self.files, start, path)
        } else if typed.starts_with('/') && !typed.contains('\n') {
            if self.commands.is_none() {
                self.commands = self.chat.client.call(&Commands { front: Some(Front::Terminal) }).await.ok();
            }
            self.commands.as_ref().and_then(|list| Menu::of_commands(list, typed))
        } else {
            None
        };
    }

    /// The agent may have made files since the last mention.
    pub(super) fn list_files(&mut self) {
        if menu::open_mention(self.editor.before_cursor()).is_some() {
            self.files.refresh(&self.chat.workspace.target.workspace);
        }
    }

    pub(super) async fn offer_listed_files(&mut self) {
        let is_mentioning = menu::open_mention(self.editor.before_cursor()).is_some();
        if is_mentioning && !self.menu.as_ref().is_some_and(Menu::has_selection) {
            self.offer_completions().await;
            self.chat.transcript.screen.touch();
        }
    }

    /// Puts the menu's choice in the input. Returns whether that changed anything.
    pub(super) async fn complete(&mut self) -> bool {
        if self.menu.is_none() {
            self.list_files();
        }
        if !self.menu.as_ref().is_some_and(Menu::has_selection) {
            self.files.listed().await;
            self.offer_completions().await;
        }
        let Some(menu) = self.menu.take() else { return false };
        if self.editor.before_cursor()[menu.start..] == *menu.text() {
            return false;
        }
        self.editor.replace_before_cursor(menu.start, menu.text());
        if menu.text().ends_with('/') {
            self.offer_completions().await;
        }
        true
    }
}
