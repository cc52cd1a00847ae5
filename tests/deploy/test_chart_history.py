"""Where the chart keeps the record: rendered alone, and installed on a real API server."""

import base64

import pytest

from tests.support.manifests import CHART, IMAGE, Manifests, helm, render

URL = "postgresql://board:secret@db/board"
DEFAULT_CLASS = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
    "provisioner": "example.com/disks",
}


def history_volume(manifests):
    return next((volume for volume in manifests.pod["volumes"] if volume["name"] == "history"), None)


def notice(manifests):
    (container,) = manifests.pod["containers"]
    return "".join(argument for argument in container["args"] if argument.startswith("--history-notice="))


@pytest.mark.parametrize(
    ("settings", "value_to_set"),
    [
        ({}, "history.volume.storageClassName"),
        ({"history": None}, "history.volume.storageClassName"),
        ({"replicaCount": 2, "history.volume.storageClassName": "fast"}, "history.postgresql.existingSecret"),
    ],
)
def test_without_a_sure_volume_it_takes_an_empty_dir_and_says_what_to_set(settings, value_to_set):
    manifests = render(settings)
    assert history_volume(manifests) == {"name": "history", "emptyDir": {}}
    assert value_to_set in notice(manifests)
    assert not manifests.of_kind("PersistentVolumeClaim")


def test_a_volume_is_writable_and_never_wanted_by_two_pods():
    manifests = render({"history.volume.existingClaim": "mine"})
    (deployment,) = manifests.of_kind("Deployment")
    assert history_volume(manifests)["persistentVolumeClaim"] == {"claimName": "mine"}
    assert deployment["spec"]["strategy"]["rollingUpdate"] == {"maxSurge": 0, "maxUnavailable": 1}
    assert manifests.pod["securityContext"]["fsGroup"] == 65532
    assert (notice(manifests), manifests.of_kind("PersistentVolumeClaim")) == ("", [])


def test_openshift_chooses_the_volumes_group_itself():
    manifests = render({"history.storage": "volume"}, "--api-versions=security.openshift.io/v1")
    assert "fsGroup" not in manifests.pod["securityContext"]


def test_a_postgresql_url_reaches_the_service_only_through_a_secret():
    manifests = render({"replicaCount": 2, "history.postgresql.url": URL})
    (container,) = manifests.pod["containers"]
    (reference,) = (entry["valueFrom"]["secretKeyRef"] for entry in container["env"] if "valueFrom" in entry)
    (secret,) = (item for item in manifests.of_kind("Secret") if item["metadata"]["name"] == reference["name"])
    assert base64.b64decode(secret["data"][reference["key"]]).decode() == URL
    assert URL not in str(manifests.pod)
    assert (history_volume(manifests), notice(manifests)) == (None, "")


def test_an_upgrade_takes_a_volume_once_there_is_a_default_class_and_keeps_it(new_cluster):
    cluster = new_cluster()

    def deploy(*arguments):
        options = {"kubeconfig": cluster.kubeconfig}
        done = helm(*arguments, "board", CHART, settings={"image.repository": IMAGE}, **options)
        return done.stdout, Manifests(helm("get", "manifest", "board", **options).stdout)

    notes, manifests = deploy("install")
    assert "history.volume.storageClassName" in notes
    assert "emptyDir" in history_volume(manifests)

    cluster.create(DEFAULT_CLASS)
    notes, manifests = deploy("upgrade", "--reuse-values")
    claim = history_volume(manifests)["persistentVolumeClaim"]["claimName"]
    assert "The record ends" not in notes

    cluster.kubectl("delete", "storageclass", "standard")
    assert history_volume(deploy("upgrade")[1])["persistentVolumeClaim"]["claimName"] == claim
    helm("uninstall", "board", kubeconfig=cluster.kubeconfig)
    kept = cluster.get(f"/api/v1/namespaces/default/persistentvolumeclaims/{claim}")
    assert "deletionTimestamp" not in kept["metadata"]
