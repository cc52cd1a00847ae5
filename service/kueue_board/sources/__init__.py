"""Where objects come from: a cluster or files. Both fill the store."""
