//! Processes that a test starts, and ends whatever happens.

use std::{
    fs,
    io::{self, PipeReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicU16, Ordering},
    thread,
    time::{Duration, Instant},
};

use itertools::Itertools;
use rustix::{
    fs::{OFlags, fcntl_setfl},
    process::{Pid, Signal, WaitOptions, kill_process, waitpid},
};
use tempfile::NamedTempFile;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `probe` finds something.
#[track_caller]
pub fn until<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

/// A free loopback port, below the range that the kernel hands to others.
pub fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let start = 10_000 + (std::process::id() % 20) as u16 * 1000;
    until("a port", || {
        Some(start + NEXT.fetch_add(1, Ordering::Relaxed) % 1000)
            .filter(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok())
    })
}

/// The status and body from a server on loopback, if it answers.
pub fn get(port: u16, path: &str) -> Option<(u16, String)> {
    let (mut stream, mut response) = (TcpStream::connect(("127.0.0.1", port)).ok()?, String::new());
    stream.set_read_timeout(Some(Duration::from_secs(5))).ok()?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).ok()?;
    stream.read_to_string(&mut response).ok()?;
    Some((response.split(' ').nth(1)?.parse().ok()?, response.split_once("\r\n\r\n")?.1.into()))
}

pub fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

/// Stops only the thread that computes, as a debugger would, until the process ends by itself.
#[allow(unsafe_code, reason = "no signal stops a single thread")]
pub fn hold_main_thread(pid: u32) {
    for request in [libc::PTRACE_SEIZE, libc::PTRACE_INTERRUPT] {
        // SAFETY: neither request reads or writes memory.
        assert_eq!(unsafe { libc::ptrace(request, pid, 0_usize, 0_usize) }, 0, "{}", io::Error::last_os_error());
    }
    let id = Pid::from_raw(pid as i32);
    until("it to exit", || waitpid(id, WaitOptions::NOHANG).unwrap().filter(|(_, status)| status.exited()));
}

pub fn is_running(pid: u32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|status| !status.contains(") Z "))
}

pub struct Process {
    child: Child,
    log: NamedTempFile,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        Self::with_output(command, Stdio::null())
    }

    /// It stops where it first prints a result, which is after publishing and before tidying up, until the pipe is closed.
    pub fn start_with_full_output(command: &mut Command) -> (Self, PipeReader) {
        let (reader, mut writer) = io::pipe().unwrap();
        fcntl_setfl(&writer, OFlags::NONBLOCK).unwrap();
        while writer.write(&[0; 4096]).is_ok() {}
        fcntl_setfl(&writer, OFlags::empty()).unwrap();
        (Self::with_output(command, writer.into()), reader)
    }

    pub fn id(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    fn with_output(command: &mut Command, output: Stdio) -> Self {
        let log = NamedTempFile::new().unwrap();
        let child = command.stdin(Stdio::null()).stdout(output).stderr(log.as_file().try_clone().unwrap()).spawn();
        Self { child: child.unwrap_or_else(|error| panic!("{command:?}: {error}")), log }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn signal(&self, which: Signal) {
        signal(self.child.id(), which);
    }

    /// If it has ended: its exit code, or `None` for a signal.
    pub fn ended(&mut self) -> Option<Option<i32>> {
        self.child.try_wait().unwrap().map(|status| status.code())
    }

    #[track_caller]
    pub fn wait(&mut self) -> Option<i32> {
        until("a process to end", || self.ended())
    }

    /// Its children's ids and command lines.
    pub fn children(&self) -> Vec<(u32, String)> {
        let parent = format!("PPid:\t{}\n", self.child.id());
        let pids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let read = |pid: u32, name: &str| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
        pids.filter(|&pid| read(pid, "status").contains(&parent))
            .map(|pid| (pid, read(pid, "cmdline").replace('\0', " ")))
            .collect()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            eprintln!("--- the end of process {}'s log:", self.child.id());
            self.log().lines().tail(15).for_each(|line| eprintln!("{line}"));
        }
    }
}
