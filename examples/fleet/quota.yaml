# The extra machines that the three sets may have at one time, together.
# A new quota grants nothing for its first 30 seconds.
apiVersion: nodepoolset.dev/v1alpha1
kind: SurgeQuota
metadata:
  name: us-central1
spec:
  limits:
    machines: "3"
    cpu: "12"
  namespaces: [default]
