# Pods with `runtimeClassName: agentbox` run under containerd's handler of the same name.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: agentbox
handler: agentbox
