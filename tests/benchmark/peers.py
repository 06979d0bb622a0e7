"""The rows that run beside a peer. Each yields its name, our run and the peer's, once their answers agree."""
import collections
import json
import re

from measure import REPORT_CRD

RBAC_LISTS = ["clusterroles", "clusterrolebindings", "roles", "rolebindings"]


def same(ours, theirs):
    if not ours or ours != theirs:
        only = lambda a, b: list(collections.Counter(a) - collections.Counter(b))[:5]
        raise SystemExit(f"the answers differ or are empty\n  only ours: {only(ours, theirs)}\n  only theirs: {only(theirs, ours)}")


def result_key(result, resource):
    return result["policy"], result.get("rule") or "", resource["kind"], resource["name"], result["result"]


def kyverno_apply(bench, policies, resources):
    run = bench.measure(["kyverno", "apply", policies, "-r", resources, "-p", "--output-format", "json"])
    reports = [json.loads(line) for line in run.text().splitlines() if line.startswith("{")]
    return run, sorted(result_key(result, result["resources"][0]) for report in reports for result in report["results"])


def scan_command(bench, policies, workloads):
    return bench.plugin("policy-audit", "scan", "-f", workloads, "--with", policies, "-o", "json")


def scan_beside_kyverno(bench, name, policies, count):
    workloads = bench.usual("workloads", count)
    ours = bench.measure(scan_command(bench, policies, workloads))
    theirs, answer = kyverno_apply(bench, policies, workloads)
    same(sorted(result_key(result, result["resource"]) for result in ours.json()["results"]), answer)
    yield name, "kyverno apply -p", ours, theirs


def scan(bench):
    yield from scan_beside_kyverno(bench, "scan, ClusterPolicies", bench.options.cluster_policies, 1000)


def scan_cel(bench):
    yield from scan_beside_kyverno(bench, "scan, ValidatingPolicies", bench.options.validating_policies, 200)


def admit_one(bench):
    workload, policies = bench.load("workloads", 1), bench.options.cluster_policies
    ours = bench.measure(bench.plugin("admit-test", "--from", policies, "-f", workload, "-o", "json"))
    theirs, answer = kyverno_apply(bench, policies, workload)
    steps = [(step, request["object"]) for request in ours.json()["requests"] for step in request["steps"] if step["source"] == "Kyverno"]
    same(sorted(result_key(step | {"result": step["outcome"]}, resource) for step, resource in steps), answer)
    yield "admit-test, one workload", "kyverno apply -p", ours, theirs


def suites(bench):
    """Both must pass every suite."""
    ours = bench.measure(bench.plugin("admit-test", "run", "--allow-unmatched", bench.options.suites), codes=(0,))
    yield "run, Kyverno suites", "kyverno test", ours, bench.measure(["kyverno", "test", bench.options.suites], codes=(0,))


def who_can(bench):
    query = bench.plugin("whocan", "get", "secrets", "-A", "-o", "json")
    bindings = lambda run: sorted((b.get("namespace", ""), b["name"]) for key in ("roleBindings", "clusterRoleBindings") for b in run.json()[key])
    with bench.cluster(bench.objects(bench.usual("rbac", 5000))) as curl:
        ours = bench.measure(query, codes=(0,))
        lists = bench.measure(curl(*(f"/apis/rbac.authorization.k8s.io/v1/{name}" for name in RBAC_LISTS)))
        kubectl = bench.measure(["kubectl", "get", ",".join(RBAC_LISTS), "-A", "-o", "json"])
    same(bindings(ours), bindings(bench.measure([*query, "-f", bench.write("lists.json", lists.text())], enough=0)))
    yield "who-can -A, live", "curl of the four lists", ours, lists
    yield "who-can -A, live", "kubectl get -o json", ours, kubectl


def summary(bench):
    count = "[.items[].results[].result] | group_by(.) | map({(.[0]): length}) | add"
    reports = bench.objects(bench.usual("reports", 5000))
    names = {report["metadata"]["namespace"] for report in reports if "namespace" in report["metadata"]}
    namespaces = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in names]
    with bench.cluster([REPORT_CRD, *namespaces, *reports]) as curl:
        ours = bench.measure(bench.plugin("policy-audit", "-o", "json"))
        listed = bench.measure(curl("/apis/wgpolicyk8s.io/v1alpha2/policyreports"))
        kubectl = bench.measure(["sh", "-c", f"kubectl get policyreports -A -o json | jq '{count}'"])
    same({key: number for key, number in ours.json()["summary"].items() if number}, kubectl.json())
    yield "summary, live", "curl of the list", ours, listed
    yield "summary, live", "kubectl into jq", ours, kubectl


def admit_live(bench):
    workloads = bench.usual("workloads", 200)
    with bench.cluster([item for item in bench.objects(workloads) if item["kind"] == "Namespace"], controllers=True):
        theirs = bench.measure(["kubectl", "apply", "--dry-run=server", "-f", workloads])
        for flags in (["--no-pods"], []):
            ours = bench.measure(bench.plugin("admit-test", "-f", workloads, *flags))
            same(sorted(re.findall(r"^\w+ (?:\S+/)?(\S+): admitted", ours.text(), re.M)), sorted(re.findall(r"/(\S+) \w+ \(server", theirs.text())))
            yield f"admit-test, live {' '.join(flags) or 'with Pods'}", "kubectl apply --dry-run=server", ours, theirs


def gatekeeper(bench):
    workloads, policies = bench.usual("workloads", 1000), bench.options.gatekeeper
    template, constraint = bench.objects(policies)
    rego = template["spec"]["targets"][0]["rego"]
    package = re.search(r"package (\S+)", rego)[1]
    kinds = [kind for entry in constraint["spec"]["match"]["kinds"] for kind in entry["kinds"]]
    data = {"objects": [item for item in bench.objects(workloads) if item["kind"] in kinds], "parameters": constraint["spec"].get("parameters", {})}
    query = f"""{{o.metadata.name | o := data.objects[_];
        i := {{"review": {{"object": o}}, "parameters": data.parameters}}; data.{package}.violation[_] with input as i}}"""
    # OPA reads no multi-document YAML, so both get the objects as JSON.
    listed = bench.write("list.json", {"apiVersion": "v1", "kind": "List", "items": data["objects"]})
    ours = bench.measure(scan_command(bench, policies, listed))
    theirs = bench.measure(["opa", "eval", "--v0-compatible", "-f", "raw", "-d", bench.write("p.rego", rego), "-d", bench.write("data.json", data), query])
    same(sorted({result["resource"]["name"] for result in ours.json()["results"] if result["result"] == "fail"}), sorted(theirs.json()))
    yield "scan, Gatekeeper", "opa eval", ours, theirs
    yield "scan, Gatekeeper, from YAML", "opa eval, from JSON", bench.measure(scan_command(bench, policies, workloads)), theirs


def scan_large(bench):
    large, small = (bench.measure(scan_command(bench, bench.options.cluster_policies, bench.load("workloads", n))) for n in (150_000, 15_000))
    yield "scan, 150,000 workloads", "itself at 15,000", large, small


def become(bench):
    large, small = (bench.measure(bench.plugin("whocan", "become", "-f", bench.load("rbac", n))) for n in (50_000, 5000))
    loading = bench.measure(bench.plugin("whocan", "get", "/healthz", "-f", bench.load("rbac", 50_000)))
    yield "become, 50,000 bindings", "loading them for a query", large, loading
    yield "become, 50,000 bindings", "itself at 5,000", large, small


ROWS = [scan, scan_cel, admit_one, suites, who_can, summary, admit_live, gatekeeper, scan_large, become]
