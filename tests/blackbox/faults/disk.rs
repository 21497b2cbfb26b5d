//! A small disk that only one project's processes see. It needs no privilege, and goes with them.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use crate::harness::{Project, Running};

const BYTES: u64 = 4 << 20;

pub struct Disk<'a> {
    project: &'a Project,
    folder: PathBuf,
    /// Keeps the namespaces alive.
    holder: Running,
}

impl<'a> Disk<'a> {
    /// Mounts it for the project's commands from now on.
    pub fn mount(project: &'a Project, folder: impl Into<PathBuf>) -> Self {
        Self::mount_with_size(project, folder, BYTES)
    }

    pub fn mount_with_size(project: &'a Project, folder: impl Into<PathBuf>, bytes: u64) -> Self {
        let folder = folder.into();
        fs::create_dir_all(&folder).unwrap();
        let script = format!(r#"mount -t tmpfs -o size={bytes} tmpfs "$0" && echo mounted && read -r _"#);
        let mut unshare = project.program("unshare");
        let holder =
            Running::start(unshare.args(["--map-root-user", "--mount", "sh", "-c", &script]).arg(&folder));
        holder.wait_for_stdout("mounted");
        let disk = Self { project, folder, holder };
        disk.launch_with_variables(&[]);
        disk
    }

    /// Each is `NAME=VALUE`, and is set only once a command sees the disk.
    pub fn launch_with_variables(&self, variables: &[&str]) {
        let entrance = self.entrance();
        let words = entrance.iter().map(String::as_str).chain(variables.iter().copied());
        self.project.launch_with(words.chain([env!("CARGO_BIN_EXE_sidekeep")]));
    }

    /// A path on it, for the test itself.
    pub fn path(&self, name: &str) -> PathBuf {
        let root = PathBuf::from(format!("/proc/{}/root", self.holder.pid()));
        root.join(self.folder.strip_prefix("/").unwrap()).join(name)
    }

    pub fn fill(&self) {
        let filled =
            io::copy(&mut io::repeat(0).take(2 * BYTES), &mut File::create(self.path("filler")).unwrap());
        assert_eq!(filled.unwrap_err().kind(), ErrorKind::StorageFull);
    }

    pub fn fill_all_but(&self, bytes: u64) {
        self.fill();
        let filler = File::options().write(true).open(self.path("filler")).unwrap();
        filler.set_len(filler.metadata().unwrap().len() - bytes).unwrap();
    }

    pub fn make_room(&self) {
        fs::remove_file(self.path("filler")).unwrap();
    }

    pub fn make_read_only(&self) {
        self.run(&["mount", "--bind", "-o", "ro"], &[&self.folder, &self.folder]);
    }

    pub fn make_writable(&self) {
        self.run(&["umount", "--lazy"], &[&self.folder]);
    }

    fn run(&self, words: &[&str], paths: &[&Path]) {
        let entrance = self.entrance();
        let mut command = self.project.program(&entrance[0]);
        Running::start(command.args(&entrance[1..]).args(words).args(paths)).finish().success();
    }

    fn entrance(&self) -> Vec<String> {
        let (holder, workspace) = (self.holder.pid().to_string(), self.project.workspace.to_str().unwrap());
        let words = ["nsenter", "--target", &holder, "--user", "--mount", "--preserve-credentials"];
        words.into_iter().chain(["env", "--chdir", workspace]).map(str::to_owned).collect()
    }
}
