"""Every other subcommand and format, at the usual size and at ten times that."""

FINDINGS = ["table", "json", "yaml", "csv", "markdown", "sarif", "junit", "html"]
USUAL = {"workloads": 1000, "rbac": 5000, "reports": 5000}


def commands(bench):
    """Each is a kind of load, a plugin, its arguments, the flag that takes the load, and its formats."""
    policies = ["--with", bench.options.cluster_policies]
    return [
        ("rbac", "whocan", ["get", "secrets", "-A"], "-f", ["wide", "json", "yaml"]),
        ("rbac", "whocan", ["get", "secrets", "-A", "--expand"], "-f", [""]),
        ("rbac", "whocan", ["can-i", "delete", "nodes", "--as", "user-1"], "-f", [""]),
        ("rbac", "whocan", ["rights", "user-1"], "-f", [""]),
        ("rbac", "whocan", ["matrix", "secrets", "-n", "team-0"], "-f", [""]),
        ("rbac", "whocan", ["sa", "default", "-n", "team-0"], "-f", [""]),
        ("rbac", "whocan", ["become"], "-f", ["", "json", "dot", "mermaid"]),
        ("rbac", "whocan", ["diff", "--with", bench.load("rbac", 50)], "-f", ["", "markdown"]),
        ("rbac", "policy-audit", ["doctor"], "-f", ["table", "json"]),
        ("rbac", "admit-test", ["--offline"], "-f", ["text"]),
        ("reports", "policy-audit", [], "-f", FINDINGS),
        ("workloads", "policy-audit", ["scan", *policies], "-f", [*FINDINGS, "policyreport"]),
        ("workloads", "policy-audit", ["readiness", *policies], "-f", ["table", "json", "html"]),
        ("workloads", "policy-audit", ["exceptions", *policies], "-f", ["table"]),
        ("workloads", "admit-test", ["--offline", *policies], "-f", ["text", "json", "yaml", "junit", "sarif", "markdown"]),
    ]


def growth(bench):
    for kind, plugin, args, flag, formats in commands(bench):
        for name in formats:
            command = lambda times: bench.plugin(plugin, *args, flag, bench.load(kind, USUAL[kind] * times), *(["-o", name] if name else []))
            large, small = (bench.measure(command(times), codes=(0, 1, 3), enough=0.5) for times in (10, 1))
            words = [plugin, *(arg for arg in args if isinstance(arg, str) and arg != "--with"), *(["-o", name] if name else [])]
            yield f"{' '.join(words)}, {USUAL[kind] * 10:,} {kind}", "itself at a tenth", large, small
