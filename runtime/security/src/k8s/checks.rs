//! The controls of the Pod Security Standards. Those of the baseline are `High` or worse, the restricted ones `Medium`.

use htx_spec::secrets::Severity::{self, Critical, High, Medium};

use super::yaml::Node;

const CONTAINERS: &str = "spec/containers|initContainers|ephemeralContainers/*";
const BASELINE_CAPABILITIES: &str =
    "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT";
const SAFE_SYSCTLS: &str = "kernel.shm_rmid_forced net.ipv4.ip_local_port_range net.ipv4.ip_unprivileged_port_start \
    net.ipv4.tcp_syncookies net.ipv4.ping_group_range net.ipv4.ip_local_reserved_ports net.ipv4.tcp_keepalive_time \
    net.ipv4.tcp_fin_timeout net.ipv4.tcp_keepalive_intvl net.ipv4.tcp_keepalive_probes net.ipv4.tcp_rmem net.ipv4.tcp_wmem";
const SAFE_VOLUMES: &str =
    "name configMap csi downwardAPI emptyDir ephemeral image persistentVolumeClaim projected secret";
const PROFILES: &str = "RuntimeDefault Localhost";

#[derive(Clone, Copy, PartialEq, Eq)]
enum On {
    Pod,
    Containers,
    Both,
}

/// A field that may only be unset or hold one of some values: the control, its weight, where, the field and the values.
const LIMITED: [(&str, Severity, On, &str, &str); 14] = [
    ("host-namespaces", Critical, On::Pod, "hostNetwork|hostPID|hostIPC", "false"),
    ("host-process", Critical, On::Both, "securityContext/windowsOptions/hostProcess", "false"),
    ("privileged", Critical, On::Containers, "securityContext/privileged", "false"),
    ("capabilities", High, On::Containers, "securityContext/capabilities/add/*", BASELINE_CAPABILITIES),
    ("host-ports", High, On::Containers, "ports/*/hostPort", "0"),
    ("host-probes", High, On::Containers, "livenessProbe|readinessProbe|startupProbe/httpGet|tcpSocket/host", ""),
    ("host-probes", High, On::Containers, "lifecycle/*/httpGet|tcpSocket/host", ""),
    ("apparmor", High, On::Both, "securityContext/appArmorProfile/type", PROFILES),
    (
        "selinux",
        High,
        On::Both,
        "securityContext/seLinuxOptions/type",
        "container_t container_init_t container_kvm_t container_engine_t",
    ),
    ("selinux", High, On::Both, "securityContext/seLinuxOptions/user|role", ""),
    ("proc-mount", High, On::Containers, "securityContext/procMount", "Default"),
    ("seccomp", High, On::Both, "securityContext/seccompProfile/type", PROFILES),
    ("sysctls", High, On::Pod, "securityContext/sysctls/*/name", SAFE_SYSCTLS),
    ("run-as-non-root", Medium, On::Both, "securityContext/runAsNonRoot", "true"),
];

pub struct Found {
    pub rule: &'static str,
    pub severity: Severity,
    pub line: usize,
    pub message: String,
}

fn is_in(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

/// `pod` has the pod's `metadata` and `spec`.
pub fn violations(pod: &Node) -> Vec<Found> {
    let mut found = Vec::new();
    let mut flag =
        |rule, severity, node: &Node, message: String| found.push(Found { rule, severity, line: node.line, message });
    let specs = pod.all("spec").into_iter().map(|spec| (On::Pod, spec, "the pod".to_owned()));
    let containers = pod
        .all(CONTAINERS)
        .into_iter()
        .map(|container| (On::Containers, container, format!("container {}", container.text("name"))));
    for (place, holder, who) in specs.chain(containers) {
        for (rule, severity, _, path, allowed) in LIMITED.iter().filter(|(_, _, on, ..)| [place, On::Both].contains(on))
        {
            for node in holder.all(path) {
                if let Some(value) = node.value.as_ref().filter(|value| !value.is_empty() && !is_in(allowed, value)) {
                    let field = path.rsplit_once('/').map_or(String::new(), |(outer, _)| {
                        outer.replace("securityContext", "").replace("/*", "").replace('/', " ")
                    });
                    flag(
                        rule,
                        *severity,
                        node,
                        format!("{who} sets {} to {value}", format!("{field} {}", node.key).trim()),
                    );
                }
            }
        }
        for node in holder.all("securityContext/runAsUser").into_iter().filter(|node| node.text("") == "0") {
            flag("run-as-user", Medium, node, format!("{who} runs as user 0"));
        }
        if place == On::Containers {
            restricted(pod, holder)
                .into_iter()
                .for_each(|(rule, node, lack)| flag(rule, Medium, node, format!("{who} {lack}")));
        }
    }
    for node in pod.all("spec/volumes/*/*").into_iter().filter(|node| !is_in(SAFE_VOLUMES, &node.key)) {
        let (rule, severity) = if node.key == "hostPath" { ("host-path", Critical) } else { ("volume-types", Medium) };
        flag(
            rule,
            severity,
            node,
            format!("the pod mounts a {} volume {}", node.key, node.text("path")).trim_end().to_owned(),
        );
    }
    let is_loose =
        |node: &&Node| !["", "runtime/default"].contains(&node.text("")) && !node.text("").starts_with("localhost/");
    for node in pod
        .all("metadata/annotations/*")
        .into_iter()
        .filter(|node| node.key.starts_with("container.apparmor.security."))
        .filter(is_loose)
    {
        flag("apparmor", High, node, format!("an annotation sets AppArmor to {}", node.text("")));
    }
    found
}

/// What the restricted standard requires a container to say.
fn restricted<'a>(pod: &'a Node, container: &'a Node) -> Vec<(&'static str, &'a Node, &'static str)> {
    let own = |field: &str| container.all(&format!("securityContext/{field}"));
    let is_unset = |field: &str| own(field).is_empty() && pod.all(&format!("spec/securityContext/{field}")).is_empty();
    let mut lacks = Vec::from_iter(is_unset("runAsNonRoot").then_some((
        "run-as-non-root",
        container,
        "does not set runAsNonRoot to true",
    )));
    // The rest means nothing on Windows.
    if pod.text("spec/os/name") == "windows" {
        return lacks;
    }
    let escalation = own("allowPrivilegeEscalation").first().copied();
    if escalation.is_none_or(|node| node.text("") != "false") {
        lacks.push((
            "privilege-escalation",
            escalation.unwrap_or(container),
            "does not set allowPrivilegeEscalation to false",
        ));
    }
    lacks.extend(is_unset("seccompProfile/type").then_some(("seccomp", container, "has no seccompProfile")));
    lacks.extend((!own("capabilities/drop/*").iter().any(|node| node.text("") == "ALL")).then_some((
        "capabilities",
        container,
        "does not drop ALL capabilities",
    )));
    let added = own("capabilities/add/*")
        .into_iter()
        .filter(|node| is_in(BASELINE_CAPABILITIES, node.text("")) && node.text("") != "NET_BIND_SERVICE");
    lacks.extend(added.map(|node| ("capabilities", node, "adds a capability other than NET_BIND_SERVICE")));
    lacks
}
