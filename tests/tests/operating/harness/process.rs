//! A server in a process of its own.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use snapshot_core::World;
use tests::bank::{Vault, vault};

use super::{Site, eventually};

const BANK: &str = env!("CARGO_BIN_EXE_bank");

/// Is killed when dropped.
pub struct Process {
    child: Child,
    lines: Arc<Mutex<Vec<String>>>,
}

impl Site {
    /// Starts the bank's server with a configuration file, and waits until it listens.
    #[track_caller]
    pub fn spawn(&self, listen: &str, config: &str) -> Process {
        self.spawn_with(Command::new(BANK), listen, config)
    }

    #[track_caller]
    pub fn spawn_with(&self, mut command: Command, listen: &str, config: &str) -> Process {
        let data = if config.starts_with("data =") { "" } else { "data = 'data'\n" };
        std::fs::write(self.path("server.toml"), format!("{data}{config}")).unwrap();
        command.args(["server", "--monitor", "127.0.0.1:0", "--listen", listen]);
        command.args((!config.contains("replays = true")).then_some("--no-replays"));
        command.arg("--config").arg(self.path("server.toml"));
        command.args(self.url.iter().flat_map(|url| ["--store", url]));
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let (output, lines) = (child.stdout.take().unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let shared = lines.clone();
        std::thread::spawn(move || {
            for line in BufReader::new(output).lines().map_while(Result::ok) {
                println!("{line}");
                shared.lock().unwrap().push(line);
            }
        });
        let mut process = Process { child, lines };
        eventually(|| {
            assert_eq!(process.child.try_wait().unwrap(), None, "the server did not start");
            process.find("metrics at").is_some()
        });
        process
    }

    /// What the bank's program prints, or else its error.
    pub fn run(&self, arguments: &[&str]) -> Result<String, String> {
        let output = Command::new(BANK).current_dir(&self.folder).args(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    pub fn admin(&self, request: &[&str]) -> Result<String, String> {
        self.run(&[&["admin", "--data", "data"], request].concat())
    }

    #[track_caller]
    pub fn dump(&self, room: &str) -> Vec<u8> {
        let _ = std::fs::remove_file(self.path("dump"));
        self.admin(&["dump", room, "dump"]).unwrap();
        std::fs::read(self.path("dump")).unwrap()
    }

    #[track_caller]
    pub fn dumped_vault(&self, room: &str) -> Vault {
        vault(&World::from_bytes(&self.dump(room)).unwrap())
    }
}

impl Process {
    /// What follows `text` in the first line that has it.
    pub fn find(&self, text: &str) -> Option<String> {
        let lines = self.lines.lock().unwrap();
        lines.iter().find_map(|line| Some(line.split_once(text)?.1.to_owned()))
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        eventually(|| self.find(text).is_some());
        self.find(text).unwrap()
    }

    pub fn address(&self) -> String {
        self.wait_for("listening on ")
    }

    /// The whole HTTP response.
    pub fn get(&self, path: &str) -> String {
        let address = self.wait_for("metrics at http://").replace("/metrics", "");
        let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    #[cfg(windows)]
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    #[cfg(unix)]
    pub fn signal(&self, signal: &str) {
        let kill = format!("kill -{signal} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Waits until it has ended, and returns whether it did so well.
    pub fn succeeded(&mut self) -> bool {
        eventually(|| self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().success()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
