"""The runs that the cluster holds, and those seen since start-up."""
