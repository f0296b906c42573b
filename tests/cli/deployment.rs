//! The archive, the image, the Slurm script, and a run across hosts.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use crate::support::{Lab, POLYOME, Process, process::free_port, repository, succeed};

/// The paths of the libraries that `binary` loads.
fn libraries(binary: &Path) -> Vec<String> {
    let listing = succeed(Command::new("ldd").arg(binary).env_remove("LD_LIBRARY_PATH"));
    listing.split_whitespace().filter(|word| word.starts_with('/')).map(String::from).collect()
}

#[test]
#[ignore = "needs buildah, and root"]
fn the_archive_and_the_image_run_the_demo() {
    let lab = Lab::empty();
    succeed(lab.program(repository("deploy/archive"), "cpu polyome.tar.gz").arg(POLYOME));
    fs::create_dir(lab.path("elsewhere")).unwrap();
    succeed(&mut lab.program("tar", "-xf polyome.tar.gz -C elsewhere"));
    let binary = lab.path("elsewhere/polyome/bin/polyome");
    assert!(succeed(lab.program(&binary, "demo --out demo").env_clear()).contains("accuracy"));

    // The base has nothing but the system's libraries, so the rest must come from the archive.
    let (own, system): (Vec<_>, Vec<_>) = libraries(&binary).into_iter().partition(|path| path.contains("elsewhere"));
    assert!(own.iter().any(|path| path.ends_with("libtorch_cpu.so")));
    fs::create_dir_all(lab.path("base/tmp")).unwrap();
    fs::set_permissions(lab.path("base/tmp"), fs::Permissions::from_mode(0o1777)).unwrap();
    succeed(lab.program("cp", "--dereference --parents -t base").args(system));
    lab.write("containers.conf", "[engine]\nhelper_binaries_dir = [\"/usr/lib/podman\"]\n");
    fs::create_dir_all(lab.path(".config/containers")).unwrap();
    let local_images_only = r#"{"default": [{"type": "reject"}], "transports": {"containers-storage": {"": [{"type": "insecureAcceptAnything"}]}}}"#;
    lab.write(".config/containers/policy.json", local_images_only);
    let variables = [("HOME", lab.path("")), ("CONTAINERS_CONF", lab.path("containers.conf"))];
    let buildah = |line: &str| {
        let storage = format!("--root {0}/images --runroot {0}/running --storage-driver vfs", lab.path("").display());
        succeed(lab.program("buildah", &format!("{storage} {line}")).envs(variables.clone()))
    };
    let unprivileged = "--isolation chroot --pull=never --ulimit nofile=4096:4096 --ulimit nproc=4096:4096";
    buildah("from --name empty scratch");
    buildah("copy empty base /");
    buildah("commit empty localhost/base");
    let inputs = format!(
        "--build-arg BASE=localhost/base --build-context release=elsewhere/polyome -f {}",
        repository("deploy/Containerfile").display()
    );
    buildah(&format!("build {unprivileged} {inputs} -t localhost/polyome base"));
    assert_eq!(buildah("inspect --format {{.OCIv1.Config.User}} localhost/polyome").trim(), "65532:65532");
    buildah(&format!("from --name demo {unprivileged} localhost/polyome"));
    assert!(buildah("run --isolation chroot demo polyome demo").contains("accuracy"));
}

#[test]
fn the_slurm_scripts_run_a_task_for_each_rank_or_shard() {
    let lab = Lab::new();
    let srun = "shift\nfor rank in 0 1 2 3; do SLURM_PROCID=$rank \"$@\" & tasks=\"$tasks $!\"; done\nfor task in $tasks; do wait $task || exit; done";
    fs::create_dir(lab.path("bin")).unwrap();
    for (name, script) in [("bin/srun", srun), ("bin/scontrol", "echo 127.0.0.1")] {
        // Through `install`, because a file that this process has open for writing cannot be run.
        lab.write("script", format!("#!/bin/sh\n{script}\n"));
        succeed(lab.program("install", "script").arg(name));
    }
    let path =
        format!("{}:{}:/usr/bin:/bin", lab.path("bin").display(), Path::new(POLYOME).parent().unwrap().display());
    let variables = [
        ("PATH", path.clone()),
        ("SLURM_JOB_NODELIST", "node".into()),
        ("SLURM_JOB_ID", (free_port() % 10_000).to_string()),
    ];
    for (asked, flags) in [("2", "--replicas 2"), ("--workers 4", "--workers 4")] {
        let line = format!("study.toml slurm {asked} --set seed=3 --force");
        succeed(lab.program(repository("deploy/slurm.sh"), &line).envs(variables.clone()));
        lab.run(&format!("train study.toml --set seed=3 {flags} --out local --force"));
        lab.assert_identical("local", "slurm");
    }

    for task in ["2", "1"] {
        let array = [
            ("SLURM_ARRAY_TASK_ID", task),
            ("SLURM_ARRAY_TASK_MIN", "1"),
            ("SLURM_ARRAY_TASK_COUNT", "2"),
            ("PATH", &path),
        ];
        succeed(lab.program(repository("deploy/slurm-cv.sh"), "study.toml array --folds 3").envs(array));
    }
    assert_eq!(lab.summary("array")["folds"], 3);
}

/// Network namespaces on one bridge, which has a namespace of its own.
struct Hosts(Vec<String>);

impl Hosts {
    fn new(count: usize) -> Self {
        let hosts = Self((0..=count).map(|index| format!("polyome-{}-{index}", std::process::id())).collect());
        let ip = |line: String| drop(succeed(Command::new("ip").args(line.split(' '))));
        hosts.0.iter().for_each(|host| ip(format!("netns add {host}")));
        let switch = &hosts.0[count];
        ip(format!("-n {switch} link add name br0 up type bridge"));
        for (index, host) in hosts.0[..count].iter().enumerate() {
            ip(format!("-n {switch} link add name port{index} master br0 up type veth peer name eth0 netns {host}"));
            ip(format!("-n {host} address add {}/24 dev eth0", Self::address(index)));
            ["eth0", "lo"].iter().for_each(|link| ip(format!("-n {host} link set {link} up")));
        }
        hosts
    }

    fn address(index: usize) -> String {
        format!("192.0.2.{}", index + 1)
    }

    fn start(&self, index: usize, lab: &Lab, line: &str) -> Process {
        Process::start(lab.program("ip", "netns exec").args([&self.0[index], POLYOME]).args(line.split(' ')))
    }
}

impl Drop for Hosts {
    fn drop(&mut self) {
        self.0.iter().for_each(|host| drop(Command::new("ip").args(["netns", "delete", host]).status()));
    }
}

#[test]
#[ignore = "needs iproute2, and root"]
fn a_run_across_hosts_matches_one_on_loopback() {
    let (lab, hosts) = (Lab::new(), Hosts::new(5));
    lab.run("credentials --out keys");
    let coordinator = format!("{}:7070", Hosts::address(4));
    let worker = |rank| {
        hosts.start(
            rank,
            &lab,
            &format!("worker study.toml --credentials keys --rank {rank} --coordinator {coordinator}"),
        )
    };
    let mut processes: Vec<_> = (0..4).map(worker).collect();
    processes.push(hosts.start(
        4,
        &lab,
        &format!("coordinator study.toml --credentials keys --replicas 2 --listen {coordinator} --out hosts"),
    ));
    processes.iter_mut().for_each(|process| assert_eq!(process.wait(), Some(0)));
    lab.run("train study.toml --replicas 2 --out loopback");
    lab.assert_identical("loopback", "hosts");
}

#[test]
#[ignore = "needs Python"]
fn the_gpu_script_passes_on_the_cpu() {
    let printed = Lab::empty().python("tests/benchmark/gpu.py", &format!("--polyome {POLYOME} --device cpu --shapes"));
    assert_eq!(printed.matches(", met)").count(), 6, "{printed}");
}
