# A group that you define, as Terraform would, in the sandbox's fake cloud. It fills with 3 machines.
# Change its template, and the set in set.yaml replaces them:
#   kubectl patch fakegroup web --type merge -p '{"spec": {"image": "os-2"}}'
apiVersion: nodepoolset.dev/v1alpha1
kind: FakeGroup
metadata: {name: web}
spec:
  image: os-1
  size: {min: 3, max: 3}
