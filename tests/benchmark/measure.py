"""Times commands, and holds the inputs and the control plane that rows share."""
import contextlib
import functools
import http.client
import json
import os
import ssl
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
# A command is repeated until it has run this long or this often, and the median counts.
ENOUGH_SECONDS, ENOUGH_RUNS = 5, 21

REPORT_CRD = {
    "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
    "metadata": {"name": "policyreports.wgpolicyk8s.io", "annotations": {"api-approved.kubernetes.io": "unapproved, for tests"}},
    "spec": {
        "group": "wgpolicyk8s.io", "scope": "Namespaced", "names": {"kind": "PolicyReport", "plural": "policyreports"},
        "versions": [{
            "name": "v1alpha2", "served": True, "storage": True,
            "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
        }],
    },
}


@dataclass
class Measured:
    seconds: float
    megabytes: float
    code: int
    output: Path

    def text(self):
        return self.output.read_text()

    def json(self):
        return json.loads(self.text())


def documents(text):
    """Each JSON value of a stream, with Lists opened."""
    decoder, at, text = json.JSONDecoder(), 0, text.strip()
    while at < len(text):
        value, at = decoder.raw_decode(text, at)
        yield from value["items"] if value.get("kind", "").endswith("List") else [value]
        while text[at:at + 1].isspace():
            at += 1


class Bench:
    def __init__(self, options, scratch):
        self.options, self.scratch, self.outputs = options, scratch, 0
        self.env = os.environ | {"KUBECONFIG": os.devnull, "KUBECACHEDIR": str(scratch / "cache")}

    def plugin(self, name, *args):
        return [self.options.bin / f"kubectl-{name}", *args]

    def measure(self, command, codes=(0, 1), enough=ENOUGH_SECONDS):
        """The first run, under GNU time, gives the output and peak memory. A slow command is not run again."""
        self.outputs += 1
        output, peak = self.scratch / f"output-{self.outputs}", self.scratch / "peak"

        def once(prefix, sink):
            with open(sink, "w") as out:
                start = time.perf_counter()
                done = subprocess.run([*prefix, *command], stdout=out, stderr=subprocess.PIPE, env=self.env, text=True)
                seconds = time.perf_counter() - start
            if done.returncode not in codes:
                raise SystemExit(f"exit {done.returncode} from {' '.join(map(str, command))}\n{done.stderr}")
            return seconds, done.returncode

        first, code = once(["time", "-f", "%M", "-o", peak], output)
        times = [first] if first > enough else []
        while sum(times) < enough and len(times) < ENOUGH_RUNS:
            times.append(once([], self.scratch / "again")[0])
        return Measured(statistics.median(times), int(peak.read_text().split()[-1]) / 1024, code, output)

    @functools.cache
    def load(self, kind, count):
        path = self.scratch / f"{kind}-{count}.yaml"
        with open(path, "w") as out:
            subprocess.run([self.options.load, kind, str(count), str(self.options.seed)], stdout=out, check=True)
        return path

    def usual(self, kind, count):
        """The file given for this kind of load, or a made one."""
        return getattr(self.options, kind) or self.load(kind, count)

    def objects(self, path):
        command = ["kubectl", "annotate", "--local", "-f", path, "-o", "json", "unused-"]
        return list(documents(subprocess.run(command, capture_output=True, check=True, text=True, env=self.env).stdout))

    def write(self, name, value):
        path = self.scratch / name
        path.write_text(value if isinstance(value, str) else json.dumps(value))
        return path

    @contextlib.contextmanager
    def cluster(self, objects, controllers=False):
        """A control plane that holds these objects. Gives a function that makes a curl command for some paths."""
        self.outputs += 1
        folder = self.scratch / f"plane-{self.outputs}"
        command = [ROOT / "tests/control-plane", folder, *([] if controllers else ["--no-controllers"])]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as plane:
            url = plane.stdout.readline().strip()
            for phase in (("Namespace", "CustomResourceDefinition"), None):
                batch = [item for item in objects if (item["kind"] in ("Namespace", "CustomResourceDefinition")) == bool(phase)]
                with ThreadPoolExecutor(8) as pool:
                    list(pool.map(functools.partial(create, url, folder), (batch[n::8] for n in range(8))))
                # The server needs a moment to serve a new kind, and its controllers to fill a new Namespace.
                time.sleep(4)
            self.env["KUBECONFIG"] = str(folder / "kubeconfig")
            yield lambda *paths: ["curl", "-sSf", "--cacert", folder / "ca.crt", "-H", "Authorization: Bearer admin", *(url + p for p in paths)]
            self.env["KUBECONFIG"] = os.devnull


def create(url, folder, objects):
    connection = http.client.HTTPSConnection(url.removeprefix("https://"), context=ssl.create_default_context(cafile=folder / "ca.crt"))
    for item in objects:
        kind, namespace = item["kind"].lower(), item["metadata"].get("namespace")
        root = "/api" if item["apiVersion"] == "v1" else "/apis"
        path = f"{root}/{item['apiVersion']}{f'/namespaces/{namespace}' if namespace else ''}/{kind}s"
        connection.request("POST", path, json.dumps(item), {"Authorization": "Bearer admin", "Content-Type": "application/json"})
        response = connection.getresponse()
        body = response.read()
        if response.status not in (201, 409):
            raise SystemExit(f"could not create {path}: {body[:300]}")
