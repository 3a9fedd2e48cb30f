"""CRDs of other projects, without their schemas."""

import json


def schemaless(api_version, kind, **names):
    (group, version), plural = api_version.split("/"), f"{kind.lower()}s"
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {"name": version, "served": True, "storage": True, "subresources": {"status": {}}}
    names |= {"kind": kind, "plural": plural}
    spec = {"group": group, "scope": "Namespaced", "names": names}
    spec["versions"] = [served | {"schema": {"openAPIV3Schema": schema}}]
    if group == "cluster.x-k8s.io":
        spec["versions"].append(spec["versions"][0] | {"name": "v1beta1", "storage": False})
    crd = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return json.dumps(crd | {"metadata": {"name": f"{plural}.{group}"}, "spec": spec})
