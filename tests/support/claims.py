"""Objects of Dynamic Resource Allocation."""
API = "resource.k8s.io/v1"
DRIVER = "gpu.amd.com"
CLAIMS = f"/apis/{API}/namespaces/default/resourceclaims"
REQUESTS = "amvgpu.io/claim-requests"
GATE = {"name": "amvgpu.io/claims"}


def cel(*expressions):
    return [{"cel": {"expression": expression}} for expression in expressions]


def request(name="gpu", mib=None, cus=None, where=(), device_class=DRIVER, **exactly):
    sizes = {"memory": mib and f"{mib}Mi", "computeUnits": cus and str(cus)}
    if mib or cus:
        exactly["capacity"] = {"requests": {key: size for key, size in sizes.items() if size}}
    if where:
        exactly["selectors"] = cel(*where)
    return {"name": name, "exactly": {"deviceClassName": device_class, **exactly}}


def parameters(mib, percent):
    """A `config` for a claim or a class."""
    return [{"opaque": {"driver": DRIVER, "parameters": {
        "kind": "Slice", "apiVersion": "amvgpu.io/v1alpha1", "gpumem": mib, "gpucores": percent}}}]


def claim(name, *requests, **devices):
    return {"apiVersion": API, "kind": "ResourceClaim", "metadata": {"name": name},
            "spec": {"devices": {"requests": requests or [request()], **devices}}}


def template(name, *requests, **devices):
    item = claim(name, *requests, **devices)
    return {**item, "kind": "ResourceClaimTemplate", "spec": {"spec": item["spec"]}}


def device_class(name, driver, *where, **spec):
    return {"apiVersion": API, "kind": "DeviceClass", "metadata": {"name": name},
            "spec": {"selectors": cel(f'device.driver == "{driver}"', *where), **spec}}


def resource_slice(node, driver, devices):
    return {"apiVersion": API, "kind": "ResourceSlice", "metadata": {"name": f"{node}-{driver}"},
            "spec": {"driver": driver, "nodeName": node, "devices": devices,
                     "pool": {"name": node, "generation": 1, "resourceSliceCount": 1}}}


def naming(container, *uses):
    """The container with these of its pod's claims, each as "claim" or "claim/request"."""
    named = [dict(zip(("name", "request"), use.split("/"))) for use in uses]
    return {**container, "resources": {**container.get("resources", {}), "claims": named}}


def using(pod, *sources):
    """The pod with these claims and templates, under their own names. Unless its containers name
    some, the first one gets them all."""
    entries = [{"name": (name := it["metadata"]["name"]), f"r{it['kind'][1:]}Name": name}
               for it in sources]
    first, *others = containers = pod["spec"]["containers"]
    if not any("claims" in it["resources"] for it in containers):
        first = naming(first, *(it["name"] for it in entries))
    spec = {**pod["spec"], "containers": [first, *others], "resourceClaims": entries}
    return {**pod, "spec": spec}


def claim_names(stored_pod):
    """The ResourceClaims of a pod, by the pod's own names for them."""
    entries = stored_pod["spec"].get("resourceClaims", []) + stored_pod["status"].get(
        "resourceClaimStatuses", [])
    return {it["name"]: it["resourceClaimName"] for it in entries if "resourceClaimName" in it}
