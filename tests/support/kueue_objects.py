"""Kueue's own Pod and ConfigMap, as a test needs them."""

import yaml

VERSION_LABEL = "app.kubernetes.io/version"


def manager(image="example.org:5000/kueue/kueue:v0.18.3", args=(), name="a", label=None, ready="True"):
    meta = {"name": f"kueue-controller-manager-{name}", "namespace": "kueue-system", "labels": {VERSION_LABEL: label}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": meta,
        "spec": {"containers": [{"name": "manager", "image": image, "args": list(args)}]},
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": ready}]},
    }


def config_map(label=None, **settings):
    document = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", **settings}
    meta = {"name": "kueue-manager-config", "namespace": "kueue-system", "labels": {VERSION_LABEL: label}}
    data = {"controller_manager_config.yaml": yaml.safe_dump(document)}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": meta, "data": data}
