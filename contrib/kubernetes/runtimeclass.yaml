# Pods with `runtimeClassName: agentbox` run under containerd's handler of the same name.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: agentbox
handler: agentbox
---
# Each of these pods is a microVM. docs/performance.md says how the overhead was measured.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: agentbox-vm
handler: agentbox-vm
overhead:
  podFixed:
    memory: 208Mi
