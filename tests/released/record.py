"""Records what a release offers and stores, by running its binary.

Usage: record.py VERSION CHECKOUT BINARY

CHECKOUT holds the release's files. The components of VERSION must have been built.
Everything listens on loopback, and needs .tools/bin on PATH.
"""

import base64
import json
import re
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from http.client import HTTPConnection, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, TypeVar

Json = Any
T = TypeVar("T")

METAL = "metal.ironcore.dev/v1alpha1"
SERVER = "sim-00-system-0"
UUID = "0a1b2c3d-0000-4000-8000-00000000abcd"
# The release's own answers to these are recorded. The webhooks come from its chart.
REQUESTS: list[tuple[str, str, str, Json]] = [
    ("health", "GET", "/healthz", None),
    ("health", "GET", "/readyz", None),
    ("metrics", "GET", "/metrics", None),
    ("metrics", "GET", "/traces", None),
    ("metrics", "GET", "/traces/1", None),
    ("registry", "POST", "/register", {"systemUUID": UUID, "data": {}}),
    ("registry", "GET", f"/systems/{UUID}", None),
    ("registry", "DELETE", f"/delete/{UUID}", None),
]


def run(*command: str | Path, text: str | None = None) -> str:
    return subprocess.run(
        command, input=text, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def wait(description: str, check: Callable[[], T | None]) -> T:
    print(f"Waiting for {description}.", file=sys.stderr)
    deadline = time.monotonic() + 900
    while not (result := check()):
        if time.monotonic() > deadline:
            sys.exit(f"Gave up waiting for {description}.")
        time.sleep(1)
    return result


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def make(api_version: str, kind: str, name: str, **fields: Json) -> Json:
    metadata = {"name": name, "namespace": "default"}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def command_lines(binary: Path, command: list[str]) -> Iterator[str]:
    """Yields the usage and the flags of a command and of all its subcommands."""
    page = run(binary, *command, "--help")
    name = " ".join(["davit", *command])
    yield from (f"{name} | {it}" for it in re.findall(r"(?m)^Usage: .*", page))
    for entry in re.split(r"(?m)^ {2,6}(?=--?\w)", page)[1:]:
        flag = re.split(r"  |\n", entry)[0]
        notes = re.findall(r"\[(?:default|env|possible values): [^\]=]+", entry)
        yield " | ".join([name, flag, *(note[1:] for note in notes)])
    for block in re.findall(r"(?m)^Commands:\n((?:  .*\n)+)", page):
        for subcommand in re.findall(r"(?m)^  (?!help )(\S+)", block):
            yield from command_lines(binary, [*command, subcommand])


def field_lines(path: str, schema: Json) -> Iterator[str]:
    yield f"{path} {schema.get('type', 'any')}"
    yield from (f"{path}.{name} required" for name in schema.get("required", []))
    for name, child in schema.get("properties", {}).items():
        yield from field_lines(f"{path}.{name}", child)
    for keyword, suffix in [("items", "[]"), ("additionalProperties", ".*")]:
        if isinstance(schema.get(keyword), dict):
            yield from field_lines(path + suffix, schema[keyword])


def schema_lines(spec: Json) -> Iterator[str]:
    names = spec["names"]
    for name in [names["plural"], *names.get("shortNames", [])]:
        yield f"{names['kind']} {spec['scope']} {name}.{spec['group']}"
    for version in spec["versions"]:
        root = f"{names['kind']}/{version['name']}"
        yield from (f"{root} /{name}" for name in version.get("subresources", {}))
        yield from field_lines(root, version["schema"]["openAPIV3Schema"])


def metric_lines(page: str) -> list[str]:
    """Returns the name, the type and the label names of each series."""
    lines, kind, has_series = set(), "", True
    for line in page.splitlines():
        if line.startswith("# TYPE"):
            assert has_series, f"the metric before {line!r} has no series"
            kind, has_series = line.split()[-1], False
        elif not line.startswith("#"):
            labels = sorted(re.findall(r'[{,](\w+)="', line))
            lines.add(" ".join([re.split(r"[{ ]", line)[0], kind, *labels]))
            has_series = True
    assert has_series, "the last metric has no series"
    return sorted(lines)


class Inventory(BaseHTTPRequestHandler):
    """An HTTP service that has no record and accepts every one."""

    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.send_response(404 if self.command == "GET" else 201)
        self.send_header("content-length", "0")
        self.end_headers()

    do_PUT = do_GET


class Recorder:
    def __init__(self, kept: Path, checkout: Path, binary: Path, stack: ExitStack):
        self.kept, self.checkout, self.binary = kept, checkout, binary
        self.stack = stack
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        listeners = ["health", "metrics", "registry", "webhook"]
        self.ports = {listener: free_port() for listener in listeners}
        service = ThreadingHTTPServer(("127.0.0.1", 0), Inventory)
        threading.Thread(target=service.serve_forever, daemon=True).start()
        self.service_port = service.server_port
        # `davit dev` is only the control plane here: its own operator does nothing.
        dev = self.start("dev", "--bmcs=0", "--", "--plugins=none", "--dry-run")
        printed = wait("davit dev", lambda: re.search("CONFIG=(.*)\n", dev.read_text()))
        self.kubeconfig = f"--kubeconfig={printed[1]}"
        self.definitions = [it["spec"] for it in self.get("crds")["items"]]
        values = "flags.probe-os-image=a,flags.probe-image=b,flags.registry-url=c"
        chart = run("helm", "template", checkout / "assets/chart", f"--set={values}")
        self.chart = {it["kind"]: it for it in self.parse(chart)}

    def start(self, *arguments: str) -> Path:
        """Starts a command of the release, and returns the file of its output."""
        output = self.folder / f"{arguments[0]}.out"
        with output.open("w") as file:
            process = subprocess.Popen([self.binary, *arguments], stdout=file)
        self.stack.callback(process.wait)
        self.stack.callback(process.terminate)
        return output

    def kubectl(self, *arguments: str, text: str | None = None) -> str:
        return run("kubectl", self.kubeconfig, *arguments, text=text)

    def parse(self, yaml: str) -> list[Json]:
        flags = ["--local", "--filename=-", "--output=jsonpath={@}{'\\n'}"]
        lines = self.kubectl("label", *flags, "unset-", text=yaml).splitlines()
        return [json.loads(line) for line in lines]

    def get(self, *what: str) -> Json:
        text = self.kubectl("get", *what, "--ignore-not-found", "--output=json")
        return json.loads(text or "{}")

    def apply(self, *objects: Json) -> None:
        for it in objects:
            self.kubectl("apply", "--server-side", "--filename=-", text=json.dumps(it))

    def patch(self, name: str, spec: Json) -> None:
        self.kubectl("patch", name, "--type=merge", "-p", json.dumps({"spec": spec}))

    def reach(self, name: str, text: str) -> None:
        """Waits until the status of the object, or of any of a kind, has this text."""

        def has_text() -> bool:
            found = self.get(name)
            statuses = [it.get("status") for it in found.get("items", [found])]
            return text in json.dumps(statuses)

        wait(f"{text} in {name}", has_text)

    def start_operator(self) -> None:
        for name in ["tls.crt", "tls.key"]:
            data = base64.b64decode(self.chart["Secret"]["data"][name])
            (self.folder / name).write_bytes(data)
        prefixes = self.folder / "prefixes.yaml"
        prefixes.write_text("macPrefixes: []")
        manifests = json.loads(run(self.binary, "plugin", "inspect", "--output=json"))
        plugins = [it["name"] for it in manifests if it["name"] != "cluster-dns"]
        settings = {setting["name"] for it in manifests for setting in it["settings"]}
        self.start(
            "run",
            self.kubeconfig,
            f"--plugins={','.join(plugins)}",
            *(f"--{name}=image:1" for name in settings if name.endswith("-image")),
            f"--health-probe-bind-address=127.0.0.1:{self.ports['health']}",
            f"--metrics-bind-address=127.0.0.1:{self.ports['metrics']}",
            f"--registry-bind-address=127.0.0.1:{self.ports['registry']}",
            f"--registry-url=http://127.0.0.1:{self.ports['registry']}",
            f"--webhook-port={self.ports['webhook']}",
            f"--webhook-cert-path={self.folder}",
            f"--mac-prefixes-file={prefixes}",
            "--webhook-host=127.0.0.1",
            "--bmc-networks=127.0.0.0/8",
            "--manager-namespace=davit-system",
            "--metrics-secure=false",
            "--leader-elect",
            "--enforce-first-boot",
            "--power-polling-interval=250ms",
            "--firmware-polling-interval=250ms",
            "--bmc-reset-delay=1s",
        )

    def start_bmc(self, name: str) -> list[Json]:
        """Starts a simulated Dell, and returns its BMCSecret and its BMC."""
        file = self.folder / f"{name}.yaml"
        registry = f"--registry-url=http://127.0.0.1:{self.ports['registry']}"
        flags = ["--listen=127.0.0.1:0", "--vendor=dell", "--quiet", registry]
        self.start("sim", *flags, f"--manifests={file}")
        return self.parse(wait(name, lambda: file.read_text() if file.exists() else ""))

    def install(self, plugin: str, *settings: str) -> None:
        file = self.kept / f"components/{plugin}.wasm"
        flags = ["--cert-manager", *(f"--set={it}" for it in settings)]
        objects = self.parse(run(self.binary, "plugin", "manifests", file, *flags))
        kinds = ["CustomResourceDefinition", "ConfigMap", "Plugin"]
        self.apply(*(it for it in objects if it["kind"] in kinds))
        self.reach(f"plugin/{plugin}", '"Running"')

    def save_traces(self, plugin: str, subject: str, most: int) -> None:
        """Saves the first calls for an object, each checked by the release's replay."""
        explain = [str(self.binary), "explain", self.kubeconfig, subject]

        def calls() -> list[Json]:
            passes = json.loads(run(*explain, "--output=json"))["passes"]
            return [it for it in passes if it["plugin"] == plugin][:most]

        folder = self.kept / "traces" / plugin
        folder.mkdir(parents=True, exist_ok=True)
        for number, call in enumerate(wait(f"a call for {subject}", calls), 1):
            file = folder / f"{subject.split('/')[1]}-{number}.json"
            file.write_text(run(*explain, f"--trace={call['id']}"))
            component = self.kept / f"components/{plugin}.wasm"
            run(self.binary, "plugin", "replay", file, component)

    def run_frozen(self) -> None:
        bmc = next(it for it in self.start_bmc("scratch") if it["kind"] == "BMC")
        keys = {"username": "images", "password": "secret", "token": "s3cret"}
        self.apply(make("v1", "Secret", "keys", stringData=keys))
        self.install("frozen", f"relay={self.service_port}")
        data = {
            "round": "0",
            "origin": f"http://127.0.0.1:{bmc['spec']['protocol']['port']}",
            "url": f"http://127.0.0.1:{self.service_port}/",
            "username": "foo",
            "password": "bar",
        }
        for name in ["everything", "members", "poll", "login", "authorization"]:
            self.apply(make("v1", "ConfigMap", name, data=data))
            self.save_traces("frozen", f"configmap/{name}", 1)
            self.kubectl("delete", f"configmap/{name}")

    def run_firmware(self) -> None:
        """Has each kind of Set make one child, and waits until that has finished."""
        change = {"fooreboot": "7"}
        steps = [{"name": "only", "priority": 1, "settings": change}]
        bios, bmc = (f"https://images.example/{it}-3.0.0.bin" for it in ["bios", "bmc"])
        flows: list[tuple[str, str, Json]] = [
            ("bios", "Version", {"image": {"URI": bios}}),
            ("bmc", "Version", {"image": {"URI": bmc}}),
            ("bios", "Settings", {"settingsFlow": steps}),
            ("bmc", "Settings", {"settings": change}),
        ]
        for part, flow, goal in flows:
            kind = part.upper() + flow
            common = {"version": "3.0.0", "serverMaintenancePolicy": "Enforced"}
            selector = "serverSelector" if part == "bios" else "bmcSelector"
            spec = {selector: {}, f"{part}{flow}Template": common | goal}
            self.apply(make(METAL, f"{kind}Set", kind.lower(), spec=spec))
            self.reach(kind, '"Completed"' if flow == "Version" else '"Applied"')
            self.reach_rest()

    def reach_rest(self) -> None:
        wait("no maintenance", lambda: not self.get("servermaintenances").get("items"))
        self.reach(f"server/{SERVER}", '"reason": "Available"')

    def run_sdk_plugins(self) -> None:
        self.apply(make("v1", "Secret", "inventory", stringData={"token": "s3cret"}))
        self.install("inventory-sync", f"origin=http://127.0.0.1:{self.service_port}")
        self.save_traces("inventory-sync", f"server/{SERVER}", 1)
        self.patch("plugin/inventory-sync", {"suspend": True, "limits": {"writes": 9}})
        self.reach("plugin/inventory-sync", "Suspended")

        self.install("server-hold")
        spec = {"serverRef": {"name": SERVER}, "seconds": 2}
        self.apply(make("example.com/v1alpha1", "ServerHold", "short", spec=spec))
        self.reach("serverhold/short", '"Done"')
        self.save_traces("server-hold", "serverhold/short", 8)
        self.reach_rest()
        # After an update that cannot be loaded, only `lastGood` names what runs.
        self.patch("plugin/server-hold", {"source": {"digest": "sha256:" + "0" * 64}})
        self.reach("plugin/server-hold", "lastError")

    def run_other_kinds(self) -> None:
        for file in sorted(self.checkout.glob("assets/policies/*.yaml")):
            self.apply(*self.parse(file.read_text()))
            self.reach(f"policy/{file.stem}", "Valid")
        address = {"macAddress": "23:11:8a:33:cf:ea", "ip": "127.0.0.1"}
        managed = {"managementState": "Managed"}
        driver = ["operator.openshift.io/v1", "ClusterCSIDriver", "csi.ovirt.org"]
        subject = {"apiVersion": METAL, "kind": "Server", "name": SERVER}
        self.apply(
            make(METAL, "ServerClaim", "held", spec={"power": "On", "image": "os:1"}),
            make(METAL, "Endpoint", "unknown", spec=address),
            make(*driver, spec=managed),
            make("davit.dev/v1alpha1", "Inquiry", "why", spec=subject),
        )
        self.reach("policy/fleet-freeze", '"held": 1')
        self.reach("serverclaim/held", "held by rule")
        self.reach("endpoint.metal.ironcore.dev/unknown", "Ready")
        self.reach("clustercsidriver/csi.ovirt.org", "Deploying")
        self.reach("inquiry/why", "passes")

    def objects(self) -> Iterator[Json]:
        kinds = [f"{it['names']['plural']}.{it['group']}" for it in self.definitions]
        yield from self.get("namespaces")["items"]
        yield self.get("crd/serverholds.example.com")
        for it in self.get("configmaps", "--namespace=davit-system")["items"]:
            if "binaryData" in it:
                data = base64.b64decode(it["binaryData"]["plugin.wasm"])
                files = self.kept.glob("components/*.wasm")
                name = next(file.name for file in files if file.read_bytes() == data)
                yield it | {"binaryData": {"plugin.wasm": f"components/{name}"}}
        yield from self.get(",".join([*kinds, "serverholds"]), "-A")["items"]

    def request(self, to: str, method: str, path: str, body: Json) -> tuple[int, str]:
        connection = HTTPConnection("127.0.0.1", self.ports[to])
        if to == "webhook":
            authority = base64.b64decode(self.chart["Secret"]["data"]["ca.crt"])
            context = ssl.create_default_context(cadata=authority.decode())
            # The certificate names the chart's Service, and not loopback.
            context.check_hostname = False
            connection = HTTPSConnection("127.0.0.1", self.ports[to], context=context)
        text = json.dumps(body) if body else None
        connection.request(method, path, text, {"content-type": "application/json"})
        response = connection.getresponse()
        return response.status, response.read().decode()

    def routes(self) -> Iterator[Json]:
        requests = list(REQUESTS)
        for webhook in self.chart["ValidatingWebhookConfiguration"]["webhooks"]:
            empty = {"metadata": {"name": "new"}, "spec": {}}
            review = {"request": {"uid": "1", "operation": "CREATE", "object": empty}}
            path = webhook["clientConfig"]["service"]["path"]
            requests.append(("webhook", "POST", path, review))
        for request in requests:
            status, _ = self.request(*request)
            assert status != 404, f"the release does not serve {request}"
            keys = ["listener", "method", "path", "body", "status"]
            yield dict(zip(keys, [*request, status], strict=True))
            # The registry reads from a cache, which gets a registration a little later.
            time.sleep(0.5)

    def save(self, name: str, lines: list[str]) -> None:
        (self.kept / name).write_text("".join(f"{line}\n" for line in lines))

    def record(self) -> None:
        shutil.rmtree(self.kept / "traces", ignore_errors=True)
        shutil.copy(self.checkout / "assets/chart/values.yaml", self.kept)
        self.save("commands.txt", list(command_lines(self.binary, [])))
        fields = [line for it in self.definitions for line in schema_lines(it)]
        self.save("fields.txt", sorted(fields))

        openshift = ["cluster-csi-drivers", "cloud-credential-operator"]
        for name in ["davit-system", *(f"openshift-{it}" for it in openshift)]:
            self.apply(make("v1", "Namespace", name))
        self.start_operator()
        self.run_frozen()
        self.apply(*self.start_bmc("fleet"))
        self.reach_rest()
        self.run_firmware()
        self.run_sdk_plugins()
        self.run_other_kinds()

        objects = list(self.objects())
        for it in objects:
            del it["metadata"]["resourceVersion"]  # kubectl leaves out managedFields.
        self.save("objects.json", [json.dumps(objects, indent=1, sort_keys=True)])
        self.save("routes.jsonl", [json.dumps(route) for route in self.routes()])
        _, page = self.request("metrics", "GET", "/metrics", None)
        self.save("metrics.txt", metric_lines(page))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    version, checkout, binary = map(Path, sys.argv[1:])
    with ExitStack() as cleanup:
        kept = Path(__file__).parent / version
        Recorder(kept, checkout, binary.resolve(), cleanup).record()
