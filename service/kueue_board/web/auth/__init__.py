"""Who is asking, and what they may see."""

from .base import AccessError, Authority, Open
from .kubernetes import KubernetesAuthority
from .token import TokenFile

__all__ = ["AccessError", "Authority", "KubernetesAuthority", "Open", "TokenFile"]
