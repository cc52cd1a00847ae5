"""Kueue's configuration in the forms that a repository keeps it, each as the ConfigMap that it would become."""

import json
from typing import Any

from ...model.config import CONFIG_KEY, DEFAULT_NAME
from ...model.fields import Json, child, children, text, texts

_CONFIG_GROUP = "config.kueue.x-k8s.io"
_OPENSHIFT_GROUP = "kueue.openshift.io"
_OPENSHIFT_NAME = "openshift-kueue"
"""It is not the usual name, so that the ConfigMap which the operator has written outranks it."""
_FRAMEWORK_GROUPS = {
    "AppWrapper": "workload.codeflare.dev",
    "JobSet": "jobset.x-k8s.io",
    "LeaderWorkerSet": "leaderworkerset.x-k8s.io",
    "SparkApplication": "sparkoperator.k8s.io",
    "TrainJob": "trainer.kubeflow.org",
    **dict.fromkeys(("RayCluster", "RayJob", "RayService"), "ray.io"),
    **dict.fromkeys(("JAXJob", "JaxJob", "MPIJob", "PaddleJob", "PyTorchJob", "TFJob", "XGBoostJob"), "kubeflow.org"),
}


def as_config_map(item: Json) -> Json | None:
    """Return the ConfigMap for a bare Configuration or for OpenShift's Kueue object, and None for any other."""
    group, _, _ = str(item.get("apiVersion")).partition("/")
    if (group, item["kind"]) == (_CONFIG_GROUP, "Configuration"):
        return _config_map(DEFAULT_NAME, item)
    if (group, item["kind"]) == (_OPENSHIFT_GROUP, "Kueue"):
        return _config_map(_OPENSHIFT_NAME, _openshift_configuration(child(child(item, "spec"), "config")))
    return None


def _config_map(name: str, configuration: Json) -> Json:
    data = {CONFIG_KEY: json.dumps(configuration, sort_keys=True)}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def _openshift_configuration(config: Json) -> Json:
    """Return the Configuration that OpenShift's operator makes of its `spec.config`."""
    integrations = child(config, "integrations")
    external = children(integrations, "externalFrameworks")
    configuration: dict[str, Any] = {
        "apiVersion": f"{_CONFIG_GROUP}/v1beta2",
        "kind": "Configuration",
        "integrations": {
            "frameworks": [_framework(name) for name in texts(integrations, "frameworks")],
            "externalFrameworks": [_external_framework(framework) for framework in external],
        },
        "managedJobsNamespaceSelector": {"matchLabels": {f"{_OPENSHIFT_GROUP}/managed": "true"}},
        "manageJobsWithoutQueueName": text(child(config, "workloadManagement"), "labelPolicy") == "None",
        "resources": child(config, "resources") or None,
    }
    if text(child(config, "preemption"), "preemptionPolicy") == "FairSharing":
        configuration["fairSharing"] = {}
    if config.get("admissionFairSharing") is not None:
        configuration["admissionFairSharing"] = {}
    gang_scheduling = child(config, "gangScheduling")
    if text(gang_scheduling, "policy") == "ByWorkload":
        one_at_a_time = text(child(gang_scheduling, "byWorkload"), "admission") == "Sequential"
        configuration["waitForPodsReady"] = {"blockAdmission": one_at_a_time}
    return configuration


def _framework(name: str) -> str:
    """Return Kueue's name for an integration that OpenShift names by its kind."""
    if name == "BatchJob":
        return "batch/job"
    if name in _FRAMEWORK_GROUPS:
        return f"{_FRAMEWORK_GROUPS[name]}/{name.lower()}"
    return name.lower()


def _external_framework(framework: Json) -> str:
    return ".".join(text(framework, part) or "" for part in ("resource", "version", "group"))
