"""Speed and memory on a real kube-apiserver, each beside its baseline. See docs/performance.md."""
