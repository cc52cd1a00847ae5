"""Reading the Kubernetes API: credentials, requests, discovery, lists and watches."""
