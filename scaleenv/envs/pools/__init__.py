"""What `Provision-v0` and `Cluster-v0` share: node pools as an agent sees and commands them."""
