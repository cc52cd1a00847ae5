"""The parameters of an admission check that asks an autoscaler for Nodes."""

from typing import NamedTuple

from .fields import Json, Reading, child, required


class ProvisioningConfig(NamedTuple):
    """A ProvisioningRequestConfig. Only that it exists matters."""

    name: str


def read_provisioning_config(item: Json, _: Reading) -> ProvisioningConfig:
    return ProvisioningConfig(name=required(child(item, "metadata"), "name"))
