"""Manifests for the cluster tests."""


def experiment(name, **spec):
    smallest = {"environment": {"id": "CartPole-v1"}, "agent": {"ppo": {}}, "stop": {"steps": 100000}}
    return {
        "apiVersion": "kuberl.dev/v1alpha1",
        "kind": "RLExperiment",
        "metadata": {"name": name},
        "spec": smallest | spec,
    }


def core_object(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def pod_on_claim(name, image, claim, command):
    container = {
        "name": name,
        "image": image,
        "command": command,
        "volumeMounts": [{"name": "data", "mountPath": "/data", "readOnly": True}],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    spec = {
        "restartPolicy": "Never",
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}],
    }
    return core_object("Pod", name, spec=spec)


def claim(name):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return core_object("PersistentVolumeClaim", name, spec=spec)


def preferring(node):
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]}
    wish = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": term}]}
    return {"podTemplate": {"spec": {"affinity": {"nodeAffinity": wish}}}}
