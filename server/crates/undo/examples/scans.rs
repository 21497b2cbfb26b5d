//! Times the two scans of a turn with commands, on a generated tree of 100,000 files of about 1 KB.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};
use std::{fs, io};

use sidekeep_protocol::{SessionId, TurnId};
use sidekeep_undo::Versions;
use tokio_util::sync::CancellationToken;

fn main() -> io::Result<()> {
    let scratch = tempfile::tempdir()?;
    let (root, store) = (scratch.path().canonicalize()?.join("work"), scratch.path().join("versions"));
    for folder in 0..5000 {
        let path = root.join(format!("package-{}/module-{folder}", folder / 50));
        fs::create_dir_all(&path)?;
        for file in 0..20 {
            let line = |line| format!("pub const VALUE_{folder}_{file}_{line}: u32 = {};\n", folder * line);
            fs::write(path.join(format!("file-{file}.rs")), (0..25).map(line).collect::<String>())?;
        }
    }
    // Files that have only just been written are read at every scan.
    std::thread::sleep(Duration::from_secs(3));

    let (versions, session) = (Versions::new(store.clone()), SessionId::from("session"));
    for number in 1..=4 {
        let (turn, started) = (TurnId(number.to_string()), Instant::now());
        versions.take_baseline(&session, &turn, &root, &CancellationToken::new())?;
        let baseline = started.elapsed();
        fs::write(root.join("package-0/module-0/file-0.rs"), &turn.0)?;
        let found = versions.survey(&session, &turn, &root, &BTreeSet::new()).files.len();
        versions.drop_baseline(&session, &turn);
        let (survey, size) =
            (started.elapsed() - baseline, store.join("versions.db").metadata()?.len() >> 20);
        println!(
            "turn {number}: baseline {baseline:.2?}, survey {survey:.2?}, {found} changed, store {size} MiB"
        );
    }
    Ok(())
}
