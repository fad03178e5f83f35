use htx_testkit::assert_has;
use serde_json::json;

use crate::{project, with_every_tool};

const MANIFESTS: &str = "\
kind: Service
metadata: {name: web}
---
kind: CronJob
metadata: {name: backup}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          hostNetwork: true
          securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}, sysctls: [{name: kernel.msgmax}]}
          volumes:
            - name: node
              hostPath: {path: /}
            - {name: share, nfs: {path: /srv}}
          initContainers:
            - name: setup
              securityContext: &loose
                privileged: true
                runAsUser: 0
                capabilities: {add: [SYS_ADMIN, CHOWN]}
          containers:
            - name: app
              ports: [{hostPort: 80}]
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}}
---
---
kind: List
items:
  - kind: Pod
    spec:
      containers:
        - name: safe
          securityContext:
            {runAsNonRoot: true, allowPrivilegeEscalation: false, seccompProfile: {type: Localhost}, capabilities: {drop: [ALL]}}
";

#[test]
fn each_control_is_reported_at_its_line() {
    let project = with_every_tool(project());
    project
        .write("k8s/all.YML", format!("\u{feff}{}", MANIFESTS.replace('\n', "\r\n")))
        .write("chart/t.yaml", "containers:\n{{- if .x }}\n  - a: [\n");
    let mut client = project.mcp();
    let data = client.data("security-k8s-auditor", json!({"save_report": "true"}));
    let found: Vec<_> = data["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| format!("{} {}", found["line"], found["rule"].as_str().unwrap()))
        .collect();
    let baseline =
        ["11 host-namespaces", "15 host-path", "20 privileged", "12 sysctls", "22 capabilities", "25 host-ports"];
    let restricted =
        ["16 volume-types", "18 privilege-escalation", "18 capabilities", "21 run-as-user", "22 capabilities"];
    assert_eq!(
        (found, &data["workloads"]),
        ([&baseline[..], &restricted].concat().iter().map(|row| row.to_string()).collect(), &json!(2))
    );
    assert_has(&project.read("k8s_audit_report.md"), "CronJob backup: container setup sets privileged to true");
    let said = project.fails(&["task", "security.k8s-auditor", "--level", "baseline"]);
    assert!(said.starts_with("6 violations") && said.contains("helm template"), "{said}");
    client.error("security-k8s-auditor", json!({"target": "chart/t.yaml"}), "invalid_input");
    project.ok(&["task", "security.k8s-auditor", "--target", "chart"]);
    project.write("chart/broken.yaml", "apiVersion: v1\ncontainers: [\n").fails(&[
        "task",
        "security.k8s-auditor",
        "--target",
        "chart",
    ]);
}
