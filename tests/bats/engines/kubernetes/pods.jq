# The pods that pods.bats starts together, as one List. Takes $image.

def sh($script): ["sh", "-c", $script];
def idle: sh("trap 'exit 0' TERM; sleep 100000 & wait");
def shared_volume: [{name: "shared", mountPath: "/shared"}];
def limits($memory; $cpu): {memory: $memory, cpu: $cpu} | {requests: ., limits: .};
def file_probe($test): {exec: {command: sh($test)}, periodSeconds: 1, timeoutSeconds: 10};

{
	pair: {
		volumes: [{name: "shared", emptyDir: {}}],
		containers: [{
			name: "web",
			command: ["httpd", "-f", "-h", "/www"],
			ports: [{containerPort: 80, hostPort: 8080}],
			readinessProbe: {httpGet: {port: 80}, periodSeconds: 1, timeoutSeconds: 10},
			volumeMounts: shared_volume
		}, {
			name: "client",
			command: sh("until wget -qO- http://127.0.0.1/ 2>/dev/null; do sleep 0.2; done
				echo to-stderr >&2; exec sleep 100000"),
			volumeMounts: shared_volume
		}]
	},
	probed: {
		restartPolicy: "Always",
		containers: [{
			command: idle,
			readinessProbe: file_probe("test -e /tmp/ready"),
			livenessProbe: (file_probe("test ! -e /tmp/sick") + {failureThreshold: 1})
		}]
	},
	resized: {containers: [{command: idle, resources: limits("64Mi"; "200m")}]},
	hog: {
		containers: [{
			command: sh("until [ -e /tmp/go ]; do sleep 0.2; done
				exec dd if=/dev/zero of=/dev/null bs=256M count=1"),
			resources: limits("32Mi"; "500m")
		}]
	},
	restricted: {
		securityContext: {
			runAsNonRoot: true, runAsUser: 1234, runAsGroup: 5678, supplementalGroups: [42],
			seccompProfile: {type: "RuntimeDefault"}
		},
		containers: [{
			command: idle,
			securityContext: {
				allowPrivilegeEscalation: false, readOnlyRootFilesystem: true,
				capabilities: {drop: ["ALL"]}
			}
		}]
	},
	"shared-pids": {
		shareProcessNamespace: true,
		containers: [
			{name: "first", command: sh("sleep 100001 & exec sleep 100002")},
			{name: "second", command: idle}
		]
	},
	missing: {containers: [{command: ["absent"]}]},
	deleted: {terminationGracePeriodSeconds: 600, containers: [{command: idle}]}
}
| to_entries
| map({
	apiVersion: "v1", kind: "Pod", metadata: {name: .key},
	spec: (
		{runtimeClassName: "agentbox", nodeName: "lab", restartPolicy: "Never"} + .value
		| .containers[] |= {name: "main", image: $image, imagePullPolicy: "Never"} + .
	)
})
| {apiVersion: "v1", kind: "List", items: .}
