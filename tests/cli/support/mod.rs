//! A folder with a simulated cohort, and ways to run commands in it.

pub mod cluster;
pub mod generate;
pub mod kubernetes;
pub mod link;
pub mod process;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;
use tempfile::TempDir;

pub use process::{Process, until};

pub const POLYOME: &str = env!("CARGO_BIN_EXE_polyome");
/// A small model, on one thread so that results do not depend on the machine's cores.
const SETTINGS: &str =
    "threads = 1\nmodel.hidden = [12]\nmodel.latent = 5\ntrain.batch_size = 32\ntrain.steps = 20\ntrain.tune = false\n";

pub const ALL_TARGETS: &str = "--target class --target number --survival time,event --covariate age";

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path).canonicalize().unwrap()
}

/// Runs the command, which must succeed, and returns what it printed.
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub struct Lab(pub TempDir);

impl Lab {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `study.toml`: two views, with networks, missing views and missing cells.
    pub fn new() -> Self {
        Self::simulated("--samples 101 --features 60,25 --missing-views 0.2 --missing-cells 0.05 --noise 1")
    }

    pub fn simulated(options: &str) -> Self {
        let lab = Self::empty();
        lab.run(&format!("simulate {options} --out ."));
        lab.write("study.toml", SETTINGS.to_owned() + &lab.text("study.toml"));
        lab
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A command line, split at spaces, to run in this folder.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>, line: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).args(line.split_whitespace());
        command
    }

    pub fn run(&self, line: &str) -> String {
        succeed(&mut self.program(POLYOME, line))
    }

    /// Runs one of the repository's scripts in this folder.
    pub fn python(&self, script: &str, arguments: &str) -> String {
        succeed(self.program("python3", "").arg(repository(script)).args(arguments.split_whitespace()))
    }

    pub fn start(&self, line: &str) -> Process {
        Process::start(&mut self.program(POLYOME, line))
    }

    /// Runs a command that must be refused with one message, and returns it.
    pub fn refusal(&self, line: &str) -> String {
        let mut process = self.start(line);
        let (code, log) = (process.wait(), process.log());
        assert_eq!((code, log.matches("error: ").count()), (Some(2), 1), "{line}\n{log}");
        log.split_once("error: ").unwrap().1.into()
    }

    /// Runs a shell script in this folder, with the binary as `polyome`.
    pub fn shell(&self, script: &str) -> Process {
        let path = format!("{}:/usr/bin:/bin", Path::new(POLYOME).parent().unwrap().display());
        Process::start(self.program("bash", "-c").arg(script).env("PATH", path))
    }

    /// A lab with a copy of one of the repository's folders.
    pub fn copy_of(folder: &str) -> Self {
        let lab = Self::empty();
        succeed(lab.program("cp", "-r --no-preserve=mode").arg(repository(folder).join(".")).arg("."));
        lab
    }

    /// Runs a command that must succeed, and returns its warnings.
    pub fn warnings(&self, line: &str) -> String {
        let mut process = self.start(line);
        assert_eq!(process.wait(), Some(0), "{line}");
        process.log().lines().filter(|line| line.starts_with("warning: ")).collect::<Vec<_>>().join("\n")
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn table(&self, name: &str) -> Vec<Vec<String>> {
        self.text(name).lines().map(|line| line.split('\t').map(String::from).collect()).collect()
    }

    pub fn numbers(&self, table: &str, column: &str) -> Vec<f64> {
        self.column(table, column).iter().map(|cell| cell.parse().unwrap()).collect()
    }

    pub fn column(&self, table: &str, column: &str) -> Vec<String> {
        let rows = self.table(table);
        let place = rows[0].iter().position(|name| name == column).unwrap_or_else(|| panic!("{table} lacks {column}"));
        rows[1..].iter().map(|row| row[place].clone()).collect()
    }

    /// Writes the table back, as `change` leaves it.
    pub fn edit(&self, name: &str, change: impl FnOnce(&mut Vec<Vec<String>>)) {
        let mut rows = self.table(name);
        change(&mut rows);
        self.write(name, rows.iter().map(|row| row.join("\t") + "\n").collect::<String>());
    }

    pub fn transpose(&self, name: &str) {
        self.edit(name, |rows| {
            *rows = (0..rows[0].len()).map(|column| rows.iter().map(|row| row[column].clone()).collect()).collect()
        });
    }

    pub fn summary(&self, run: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{run}/summary.json"))).unwrap()
    }

    pub fn test_score(&self, run: &str, target: &str, score: &str) -> f64 {
        self.summary(run)["metrics"][target]["test"][score].as_f64().unwrap_or_else(|| panic!("{run} has no {score}"))
    }

    /// The folders of the run's complete checkpoints, oldest first.
    pub fn checkpoints(&self, run: &str) -> Vec<PathBuf> {
        polyome_mae::Checkpoints::marker(&self.path(run).join("checkpoints/fits")).into_iter().rev().collect()
    }

    pub fn checkpointed_step(&self, run: &str) -> u64 {
        self.checkpoints(run).last().map_or(0, |folder| folder.file_name().unwrap().to_string_lossy().parse().unwrap())
    }

    /// The weights and tables of two runs are the same to the byte.
    pub fn assert_identical(&self, run: &str, other: &str) {
        for name in ["model/weights.safetensors", "predictions.tsv", "embeddings.tsv", "history.tsv"] {
            let [ours, theirs] = [run, other].map(|run| fs::read(self.path(run).join(name)).unwrap());
            assert!(ours == theirs, "{name} differs between {run} and {other}");
        }
    }

    /// The two tables have the same text, and numbers within `tolerance`.
    pub fn assert_close(&self, table: &str, other: &str, tolerance: f64) {
        let [ours, theirs] = [table, other].map(|name| self.table(name).concat());
        assert_eq!(ours.len(), theirs.len());
        for (ours, theirs) in ours.iter().zip(&theirs) {
            let difference = ours.parse::<f64>().ok().zip(theirs.parse::<f64>().ok()).map(|(a, b)| (a - b).abs());
            assert!(difference.map_or(ours == theirs, |by| by <= tolerance), "{table} has {ours} and {other} {theirs}");
        }
    }
}
