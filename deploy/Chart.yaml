apiVersion: v2
name: nodepoolset
description: Rolls node pools with parallel speed and sequential safety
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
