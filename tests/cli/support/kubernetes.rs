//! A real Kubernetes control plane on loopback, and a stand-in for its kubelets.

use std::{collections::HashMap, fs, process::Command};

use serde_json::{Value, json};

use super::{Lab, POLYOME, Process, process::free_port, succeed, until};

pub struct ControlPlane<'a> {
    lab: &'a Lab,
    /// By name: each pod's process, and whether its end has been reported.
    pub pods: HashMap<String, (Process, bool)>,
    _servers: Vec<Process>,
}

impl<'a> ControlPlane<'a> {
    /// With a namespace `runs` that admits only pods of the restricted security level.
    pub fn start(lab: &'a Lab) -> Self {
        let (etcd, peer, api) = (free_port(), free_port(), free_port());
        succeed(&mut lab.program("openssl", "genrsa -out accounts.key 2048"));
        lab.write("tokens.csv", "test,test,1,system:masters\n");
        let server = json!({"server": format!("https://127.0.0.1:{api}"), "insecure-skip-tls-verify": true});
        let context = json!({"cluster": "test", "user": "test", "namespace": "runs"});
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": "test"}}],
            "contexts": [{"name": "test", "context": context}],
        });
        lab.write("kubeconfig", kubeconfig.to_string());

        let serve = |program: &str, flags: &[&str]| Process::start(&mut lab.program(program, &flags.join(" ")));
        let (etcd, peer) = (format!("http://127.0.0.1:{etcd}"), format!("http://127.0.0.1:{peer}"));
        let etcd_flags = [
            &format!("--data-dir etcd --listen-client-urls {etcd} --advertise-client-urls {etcd}")[..],
            &format!("--listen-peer-urls {peer} --initial-advertise-peer-urls {peer} --initial-cluster default={peer}"),
        ];
        let api_flags = [
            &format!(
                "--etcd-servers={etcd} --secure-port={api} --bind-address=127.0.0.1 --advertise-address=127.0.0.1"
            )[..],
            "--cert-dir=certificates --token-auth-file=tokens.csv --endpoint-reconciler-type=none",
            "--service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key",
            "--service-account-issuer=test --service-cluster-ip-range=192.0.2.0/24",
        ];
        let servers = vec![serve("etcd", &etcd_flags), serve("kube-apiserver", &api_flags)];
        let mut plane = Self { lab, pods: HashMap::new(), _servers: servers };
        until("the API server", || {
            plane.tool("kubectl", "get --raw /readyz").output().ok().filter(|done| done.status.success())
        });
        let controllers = "--controllers=job-controller,serviceaccount-controller,garbage-collector-controller";
        plane._servers.push(serve(
            "kube-controller-manager",
            &["--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false", controllers],
        ));
        succeed(&mut plane.tool("kubectl", "create namespace runs"));
        succeed(&mut plane.tool("kubectl", "label namespace runs pod-security.kubernetes.io/enforce=restricted"));
        until("a service account", || plane.get("serviceaccounts")["items"].get(0).cloned());
        plane
    }

    pub fn tool(&self, program: &str, line: &str) -> Command {
        let mut command = self.lab.program(program, line);
        command.env("KUBECONFIG", self.lab.path("kubeconfig")).env("HOME", self.lab.path(""));
        command
    }

    pub fn get(&self, what: &str) -> Value {
        serde_json::from_str(&succeed(&mut self.tool("kubectl", &format!("get {what} -o json")))).unwrap()
    }

    /// Starts new pods' commands, and reports those that have ended. One that a signal ended was evicted.
    pub fn tend_pods(&mut self) {
        for pod in self.get("pods")["items"].as_array().unwrap() {
            let name = pod["metadata"]["name"].as_str().unwrap();
            let status = match self.pods.get_mut(name) {
                None => {
                    self.pods.insert(name.into(), (self.run(pod), false));
                    json!({"phase": "Running"})
                }
                Some((process, reported @ false)) => {
                    let Some(code) = process.ended() else { continue };
                    *reported = true;
                    let state = json!({"terminated": {"exitCode": code.unwrap_or(137)}});
                    json!({
                        "phase": if code == Some(0) { "Succeeded" } else { "Failed" },
                        "conditions": [{"type": "DisruptionTarget", "status": if code.is_none() { "True" } else { "False" }}],
                        "containerStatuses": [{"name": "polyome", "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": state}],
                    })
                }
                Some(_) => continue,
            };
            // The controller may have deleted the pod meanwhile.
            let patch = format!("patch pod {name} --subresource=status --type=merge --patch");
            self.tool("kubectl", &patch).arg(json!({"status": status}).to_string()).output().unwrap();
        }
    }

    /// A claim is the lab's folder of that name, and a pod's address is one on loopback.
    fn run(&self, pod: &Value) -> Process {
        let (spec, text) = (&pod["spec"], |value: &Value| value.as_str().unwrap().to_owned());
        let address = |index: &str| format!("127.70.0.{}", index.parse::<u8>().unwrap() + 1);
        let index = text(&pod["metadata"]["annotations"]["batch.kubernetes.io/job-completion-index"]);
        let first_pod = format!("{}-0.{}", text(&pod["metadata"]["labels"]["job-name"]), text(&spec["subdomain"]));
        assert_eq!(self.get(&format!("service {}", text(&spec["subdomain"])))["spec"]["clusterIP"], "None");

        let root = self.lab.path(&text(&pod["metadata"]["name"]));
        let container = &spec["containers"][0];
        for mount in container["volumeMounts"].as_array().unwrap() {
            let volume =
                spec["volumes"].as_array().unwrap().iter().find(|volume| volume["name"] == mount["name"]).unwrap();
            self.mount(volume, &root.join(&text(&mount["mountPath"])[1..]), &root);
        }
        let argument = |argument: &Value| {
            let argument = text(argument).replace("$(POD_IP)", &address(&index)).replace(&first_pod, &address("0"));
            argument.replacen('/', &format!("{}/", root.display()), 1)
        };
        assert_eq!(container["command"], json!(["polyome"]));
        let arguments = container["args"].as_array().unwrap().iter().map(argument);
        Process::start(Command::new(POLYOME).args(arguments).env("JOB_COMPLETION_INDEX", &index))
    }

    fn mount(&self, volume: &Value, folder: &std::path::Path, root: &std::path::Path) {
        fs::create_dir_all(folder.parent().unwrap()).unwrap();
        if let Some(claim) = volume["persistentVolumeClaim"]["claimName"].as_str() {
            return std::os::unix::fs::symlink(self.lab.path(claim), folder).unwrap();
        }
        let (object, decode) = match volume["secret"]["secretName"].as_str() {
            Some(name) => (format!("secret {name}"), "|base64decode"),
            None => (format!("configmap {}", volume["configMap"]["name"].as_str().unwrap()), ""),
        };
        fs::create_dir(folder).unwrap();
        for key in self.get(&object)["data"].as_object().unwrap().keys() {
            let template = format!("go-template={{{{index .data {key:?}{decode}}}}}");
            let content = succeed(self.tool("kubectl", &format!("get {object} -o")).arg(template));
            fs::write(folder.join(key), content.replace("\"/data/", &format!("\"{}/data/", root.display()))).unwrap();
        }
    }
}
