//! Reaches into a scratch journal, to cause a fault or to learn that a moment has come.

use rusqlite::Connection;

use super::{PATIENCE, Project, wait_until};

impl Project {
    #[track_caller]
    pub fn sql(&self, statements: &str) {
        self.database().execute_batch(statements).unwrap();
    }

    /// The one number that a query gives.
    #[track_caller]
    pub fn count(&self, query: &str) -> i64 {
        self.database().query_row(query, [], |row| row.get(0)).unwrap()
    }

    /// Makes each commit that holds an event of this type fail, as on a full disk.
    pub fn fail_commits_of(&self, event_type: &str) {
        self.sql(&format!(
            "CREATE TRIGGER fault BEFORE INSERT ON events WHEN NEW.event_type = '{event_type}'
             BEGIN SELECT RAISE(ABORT, 'no room on the disk'); END"
        ));
    }

    pub fn mend_commits(&self) {
        self.sql("DROP TRIGGER fault");
    }

    /// A draft is saved now and then, not with each delta.
    #[track_caller]
    pub fn wait_for_saved_draft(&self, text: &str) {
        let database = self.database();
        let query = "SELECT count(*) > 0 FROM drafts WHERE text = ?";
        wait_until("the draft to be saved", || database.query_row(query, [text], |row| row.get(0)).unwrap());
    }

    fn database(&self) -> Connection {
        let database = Connection::open(self.store().journal()).unwrap();
        database.busy_timeout(PATIENCE).unwrap();
        database
    }
}
