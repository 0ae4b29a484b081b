# The pod that kubernetes.bats starts, and what it mounts, as one List. Takes $image.

def container($name; $memory; $script): {
	$name, image: $image, imagePullPolicy: "Never", command: ["sh", "-ec", $script],
	resources: {limits: {$memory, cpu: "500m"}},
	volumeMounts: [("shared", "config", "secret") | {name: ., mountPath: "/\(.)"}]
};
def probe($how): $how + {periodSeconds: 10, timeoutSeconds: 60};

{apiVersion: "v1", kind: "List", items: [
	{kind: "ConfigMap", metadata: {name: "config"}, data: {key: "old"}},
	{kind: "Secret", metadata: {name: "secret"}, stringData: {key: "old"}},
	{kind: "Pod", metadata: {name: "machine"}, spec: {
		runtimeClassName: "agentbox-vm", nodeName: "lab", terminationGracePeriodSeconds: 1,
		volumes: [
			{name: "shared", emptyDir: {}},
			{name: "config", configMap: {name: "config"}},
			{name: "secret", secret: {secretName: "secret"}}
		],
		initContainers: [container("prepare"; "32Mi"; "echo prepared | tee /shared/from-init")],
		containers: [
			container("web"; "96Mi"; "exec httpd -f -h /www") + {
				ports: [{containerPort: 80, hostPort: 8080}],
				readinessProbe: probe({httpGet: {port: 80}})
			},
			container("client"; "32Mi"; "until rm /shared/hungry 2>/dev/null; do sleep 2; done
				exec dd if=/dev/zero of=/dev/null bs=64M count=1") + {
				securityContext: {runAsUser: 1234},
				readinessProbe: probe({exec: {command: ["true"]}})
			}
		]
	}}
] | map({apiVersion: "v1"} + .)}
