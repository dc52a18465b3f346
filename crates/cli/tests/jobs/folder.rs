//! A scratch folder to run the command in.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use wavelaunch_tests_harness::ENVIRONMENT;

pub struct Folder(TempDir);

impl Folder {
    /// Its name has a space and is not ASCII.
    pub fn new() -> Folder {
        Folder(TempDir::with_prefix("wävelaunch 試験 ").unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{from:?} is not in: {text}");
        self.write(name, text.replacen(from, to, 1));
    }

    /// Writes an `.npy` file whose header has these three values.
    pub fn npy(
        &self,
        name: &str,
        [descr, order, shape]: [&str; 3],
        data: impl IntoIterator<Item = u8>,
    ) {
        let header =
            format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}");
        let mut bytes = b"\x93NUMPY\x01\x00\x76\x00".to_vec();
        bytes.extend(format!("{header:117}\n").bytes().chain(data));
        self.write(name, bytes);
    }

    pub fn command(&self, arguments: &str) -> Command {
        self.prepared(Command::new(env!("CARGO_BIN_EXE_wavelaunch")), arguments)
    }

    /// The command, for which a write fails once a file has that many blocks of 512 bytes.
    #[cfg(target_os = "linux")]
    pub fn limited(&self, blocks: usize, arguments: &str) -> Command {
        let mut shell = Command::new("sh");
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" \"$@\"");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_wavelaunch")]);
        self.prepared(shell, arguments)
    }

    /// The command, which can use only these cores. It needs Linux.
    pub fn on_cores(&self, cores: &str, arguments: &str) -> Command {
        let mut taskset = Command::new("taskset");
        taskset.args(["-c", cores, env!("CARGO_BIN_EXE_wavelaunch")]);
        self.prepared(taskset, arguments)
    }

    fn prepared(&self, mut command: Command, arguments: &str) -> Command {
        command
            .args(arguments.split(' '))
            .envs(ENVIRONMENT.iter().cloned())
            .current_dir(self.0.path());
        let launchers = [
            "SLURM_",
            "OMPI_",
            "PMI_",
            "PALS_",
            "MV2_",
            "MPI_",
            "WAVELAUNCH_DEVICE",
        ];
        for (name, _) in std::env::vars_os() {
            if launchers
                .iter()
                .any(|start| name.to_string_lossy().starts_with(start))
            {
                command.env_remove(name);
            }
        }
        command.env("WAVELAUNCH_CACHE", "off");
        command
    }

    /// What it prints, on both streams, when it succeeds.
    pub fn run(&self, arguments: &str) -> (String, String) {
        let output = self.command(arguments).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success(), "{arguments}: {out}\n{err}");
        (out, err)
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json")).0).unwrap()
    }

    /// Checks that it fails, and says all of these.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, words: &[&str]) {
        fails(&mut self.command(arguments), words);
    }
}

/// Checks that a command ends with an error of its own, and says all of these.
#[track_caller]
pub fn fails(command: &mut Command, words: &[&str]) {
    let output = command.output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(
        matches!(output.status.code(), Some(1 | 2)),
        "{command:?}: {said}"
    );
    assert!(
        words.iter().all(|word| said.contains(word)),
        "{words:?} are not in: {said}"
    );
}
