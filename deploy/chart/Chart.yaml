apiVersion: v2
name: polyome
description: One Polyome training run, as an Indexed Job with a pod for each view and replica
version: 0.1.0
appVersion: 0.1.0
# For the Job's success policy.
kubeVersion: ">=1.31.0-0"
