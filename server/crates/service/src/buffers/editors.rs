//! Calls on the fronts that hold editors' buffers.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use sidekeep_host::{EditorAddress, Folders};
use sidekeep_protocol::link::ToEditor;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Handle;

const PATIENCE: Duration = Duration::from_secs(5);
/// A front that was silent last time gets only this long, so that a frozen front does not slow every call.
const SHORT_PATIENCE: Duration = Duration::from_millis(200);

/// Its calls block.
pub struct Editors {
    runtime: Handle,
    folders: Folders,
    silent: Mutex<BTreeSet<EditorAddress>>,
}

pub struct Silent;

impl Editors {
    pub fn new(runtime: Handle, folders: Folders) -> Self {
        Self { runtime, folders, silent: Mutex::default() }
    }

    pub fn near(&self, root: &Path) -> Vec<EditorAddress> {
        EditorAddress::all_near(&self.folders, root)
    }

    /// A silent front still gets the message, when it wakes. One that has died holds nothing.
    pub fn call<T: DeserializeOwned>(
        &self,
        editor: &EditorAddress,
        message: &ToEditor,
    ) -> Result<Vec<T>, Silent> {
        let patience = if self.silent.lock().contains(editor) { SHORT_PATIENCE } else { PATIENCE };
        let attempt = async { tokio::time::timeout(patience, exchange(editor, message)).await };
        let Ok(answer) = self.runtime.block_on(attempt) else {
            self.silent.lock().insert(editor.clone());
            return Err(Silent);
        };
        self.silent.lock().remove(editor);
        Ok(answer.inspect_err(|error| tracing::warn!(%error, "cannot reach an editor")).unwrap_or_default())
    }
}

async fn exchange<T: DeserializeOwned>(editor: &EditorAddress, message: &ToEditor) -> io::Result<Vec<T>> {
    let mut socket = editor.connect().await?;
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    socket.write_all(&line).await?;
    // The front is this user's own, and bounds what it holds.
    let mut answer = Vec::new();
    socket.read_to_end(&mut answer).await?;
    Ok(serde_json::from_slice(&answer)?)
}
