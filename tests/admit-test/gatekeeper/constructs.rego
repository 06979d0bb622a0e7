# Each section is one template's Rego, run on `pod()` in opa.rs by admit-test and by OPA. Every one reports something.

## negated call with an undefined argument
accept("any", _)
violation[{"msg": "wrong"}] { not accept("none", input.parameters.absent) }
violation[{"msg": "right"}] { not accept("none", input.parameters.limit) }

## negated built-in with an undefined argument
violation[{"msg": "startswith"}] { not startswith(input.review.object.absent, "a") }
violation[{"msg": "nested"}] { not startswith(lower(input.review.object.absent), "a") }
violation[{"msg": "wrong type"}] { not startswith(input.parameters.limit, "a") }
violation[{"msg": "in a list"}] { not is_array([input.review.object.absent]) }
violation[{"msg": "false"}] { not is_string(input.review.object.spec.securityContext.runAsNonRoot) }

## negated comparisons
violation[{"msg": "=="}] { not input.review.object.absent == 1 }
violation[{"msg": "="}] { not input.review.object.absent = 1 }
violation[{"msg": "!="}] { not input.review.object.absent != 1 }
violation[{"msg": "<"}] { not input.review.object.absent < 1 }
violation[{"msg": "count =="}] { not count(input.review.object.absent) == 0 }
violation[{"msg": "count >"}] { not count(input.review.object.absent) > 0 }
violation[{"msg": "sum"}] { not (input.review.object.absent + 1) * 2 == 0 }
violation[{"msg": "list"}] { not [input.review.object.absent] == [1] }
violation[{"msg": "both"}] { not input.review.object.absent == input.parameters.absent }

## negated references
labels = input.review.object.metadata.labels
nothing { false }
id(x) = x
violation[{"msg": "index"}] { not labels[input.parameters.absent] }
violation[{"msg": "key"}] { not labels[input.parameters.names[0]] }
violation[{"msg": "rule"}] { not nothing }
violation[{"msg": "rule as an argument"}] { not id(nothing) }
violation[{"msg": "rule as an index"}] { not labels[nothing] }
violation[{"msg": "call as a base"}] { not id(input.parameters.absent).a }
violation[{"msg": "false"}] { not input.review.object.spec.securityContext.runAsNonRoot }
violation[{"msg": "null"}] { not input.parameters.nothing }

## negation in other places
id(x) = x
violation[{"msg": msg}] { msg := sprintf("%v", [[c.name | c := input.review.object.spec.containers[_]; not id(c.securityContext.privileged)]]) }
violation[{"msg": "with"}] { not id(input.a) with input as {"a": false} }
violation[{"msg": "with, undefined"}] { not id(input.b) with input as {"a": false} }
violation[{"msg": "with, after a string"}] { not input.a != "a" with input as {"a": "a"} }
violation[{"msg": "inside a moved operand"}] { not count([1 | not id(input.absent)]) > 0 }
violation[{"msg": "iterating"}] { not id(startswith(input.parameters.names[_], "a")) }

## v1: negation
id(x) := x
quiet if not id(input.absent)
loud if not id(input.review.object.spec.securityContext.runAsNonRoot)
violation contains {"msg": "quiet"} if quiet
violation contains {"msg": "loud"} if loud
violation contains {"msg": "in"} if not "a" in input.parameters.absent
violation contains {"msg": "in, item"} if not input.parameters.absent in ["a"]
violation contains {"msg": "ends in a string"} if not input.review.object.kind != "Pod"
violation contains {"msg": "not in"} if not "z" in input.parameters.names

## chained bodies
size(x) = n { is_string(x); n := count(x) } { is_number(x); n := x }
pick = {"a": 1} { false } { true }
flag { false }
{ true }
violation[{"msg": msg}] { # a comment
  msg := sprintf("%v %v %v %v", [size("abc"), size(7), pick, flag])
} {
  msg := "second"
} {
  false
  msg := "third"
}

## lines that start with a bracket
violation[{"msg": msg}] {
  input.parameters.limit
  (input.parameters.limit - 1) * 2 == 4
  n := input.parameters["limit"]
  (n + 1) > 3
  names := input.parameters.names
  [a, b] := names
  msg := concat("", [a, b])
}

## else and default
default mode = "none"
mode = "strict" { input.parameters.absent }
grade(n) = "low" { n < 2 } else = "mid" { n < 5 } else = "high"
truthy(x) { x } else = false
violation[{"msg": sprintf("%v %v %v %v %v", [mode, grade(1), grade(3), grade(9), truthy(false)])}] { true }

## else after an undefined value
first(x) = x.absent { true } else = x.kind { true } else = "last"
second = input.absent { true } else = "fallback"
violation[{"msg": sprintf("%v %v %v", [first(input.review.object), first({}), second])}] { true }

## v1: else after an undefined value
first(x) := x.absent if x.kind == "Pod" else := "Pod" == x.kind if not startswith(x.kind, "a") else := "last"
violation contains {"msg": sprintf("%v %v", [first(input.review.object), first({})])} if true

## functions that give sets and false
one(x) = {x}
none(_) = set()
no(_) = false
pair([a, b]) = a + b
names = {c.name | c := input.review.object.spec.containers[_]}
violation[{"msg": sprintf("%v %v %v %v %v", [one(1), none(1), no(1), pair([1, 2]), names])}] { true }
violation[{"msg": "false holds"}] { no(1) }
violation[{"msg": "false is assigned"}] { x := no(1); x == false }
violation[{"msg": "an output"}] { one(1, out); out == {1} }

## iteration
spec = input.review.object.spec
containers[c] { c := spec.containers[_] }
containers[c] { c := spec.initContainers[_] }
by_name[c.name] = c.image { c := containers[_] }
violation[{"msg": sprintf("%v %v", [k, v])}] { v := input.review.object.metadata.labels[k] }
violation[{"msg": sprintf("%v", [by_name])}] { true }
violation[{"msg": sprintf("port %v", [p])}] { p := spec[_][_].ports[_].containerPort }
violation[{"msg": sprintf("same %v", [i])}] { some i; spec.containers[i].name == input.parameters.names[i] }
violation[{"msg": sprintf("member %v", [c.name])}] { containers[c] }
violation[{"msg": sprintf("pattern %v", [n])}] { {{"name": "c", "a": 1}, {"name": "d", "a": 2}}[{"name": n, "a": 1}] }
violation[{"msg": "string"}] { input.review.object.kind[_] }
violation[{"msg": "false item"}] { [false][_] }
violation[{"msg": "false member"}] { {false}[_] }

## iteration in an output
containers = input.review.object.spec.containers
ports[c.ports[_].containerPort] { c := containers[_] }
by_port[c.ports[_].containerPort] = c.name { c := containers[_] }
violation[{"msg": sprintf("%v %v", [ports, by_port])}] { true }
violation[{"msg": sprintf("%v", [{c.ports[_].containerPort: c.name | c := containers[_]}])}] { true }
violation[{"msg": sprintf("%v", [[[c.ports[i], [p[_] | p := c.ports[i]]] | c := containers[_]]])}] { true }
violation[{"msg": containers[i].name}] { containers[i].image == "busybox" }

## order of statements
violation[{"msg": msg}] { msg = sprintf("%v", [y]); y = x + 1; x = input.parameters.limit }
violation[{"msg": msg}] { {"limit": n} = {"limit": input.parameters.limit}; [_, msg] = ["a", sprintf("n%v", [n])] }

## wrong types are undefined
violation[{"msg": "sum"}] { input.review.object.kind + 1 }
violation[{"msg": "zero"}] { 1 / (input.parameters.limit - 3) }
violation[{"msg": "count"}] { count(input.parameters.limit) }
violation[{"msg": "number"}] { to_number(input.review.object.kind) }
violation[{"msg": "minus"}] { input.parameters.names - input.parameters.names }
violation[{"msg": "union"}] { x := input.parameters.names | input.parameters.names }
violation[{"msg": "across types"}] { input.review.object.kind > 1 }
violation[{"msg": "null is least"}] { input.parameters.nothing < false }

## numbers
violation[{"msg": sprintf("%v %v %v %v", [7 / 2, 6 / 2, 7 % 3, 1.5 * 2])}] { true }
violation[{"msg": sprintf("%v %v %v", [to_number("0.5") * 1000, to_number("12"), to_number(true)])}] { true }
violation[{"msg": sprintf("big %v", [1152921504606846976000 * 2])}] { true }
violation[{"msg": sprintf("%v %v %v", [units.parse_bytes("1Gi"), units.parse("500m"), round(2.5)])}] { true }
violation[{"msg": sprintf("read %v", [[n | n := 2 * to_number([".5", "010", "+2", " 3", "1e3", "", "1Gi"][_])]])}] { true }
violation[{"msg": "equal"}] { 1 == 1.0 }
violation[{"msg": "tenths"}] { 0.1 + 0.2 == 0.3 }
violation[{"msg": "millicores"}] { to_number("1.1") * 1000 == 1100 }
violation[{"msg": "millicores above"}] { to_number("2.007") * 1000 > 2007 }

## arithmetic in other places
half(n) = n / 2
twice = input.parameters.limit * 2
sizes[n + 1] { n := [1, 2][_] }
violation[{"msg": sprintf("%v", [[half(5), twice, sizes, 10 - 2 - 3, 2 + 3 * 4, (2 + 3) * 4, twice -1, [7, 8][2 - 1]]])}] { true }
violation[{"msg": sprintf("%v", [[(c.ports[_].containerPort + 1) | c := input.review.object.spec.containers[_]]])}] { true }
violation[{"msg": sprintf("sum %v", [n])}] {
  n := 1 + # one + two
    2
}
violation[{"msg": "some item"}] { 1 + [input.review.object.kind, 1][_] == 2 }
violation[{"msg": "negated"}] { not input.review.object.kind + 1 > 0 }
violation[{"msg": "remainder"}] { 5 % (twice - 6) }
violation[{"msg": "a string first"}] { not "Pod" != input.review.object.absent }
violation[{"msg": "a string first, moved"}] { not is_string("Pod" == input.review.object.kind) }
violation[{"msg": "a string last, moved"}] { not is_string(input.review.object.kind == `Pod`) }
violation[{"msg": "a string last"}] { not input.review.object.kind != "Pod" }

## formatting
violation[{"msg": sprintf("%-4d|%04d|%+d|%x|%t|%.1f|%d|%%|%[1]v|%", [1, 2, 3, 255, true, 2, 1.5])}] { true }
violation[{"msg": sprintf("%v", [input.parameters])}] { true }
violation[{"msg": sprintf("%s %d %.2f %q %5s|%v", ["a", 1, 1.5, "b", "c", null])}] { true }
violation[{"msg": sprintf("%s %s %v", [["a"], {"b"}, set()])}] { true }
violation[{"msg": sprintf("few %v %v", ["a"])}] { true }
violation[{"msg": sprintf("many %v", ["a", 2])}] { true }
violation[{"msg": sprintf("verbs %d %s %s", ["a", 1, true])}] { true }
violation[{"msg": json.marshal({"b": [1], "a": "<"})}] { true }

## strings
violation[{"msg": sprintf("%v", [[
  split("a:b:", ":"), substring("héllo", 1, 3), substring("ab", 5, 1), count("héllo"), indexof("héllo", "l"),
  trim("--a-", "-"), trim_suffix("a*", "*"), replace("a.b", ".", "/"), concat(",", {"b", "a"}), upper("a"),
  strings.any_prefix_match("abc", ["x", "a"]), format_int(10, 2), contains("abc", ""), split("ab", ""),
]])}] { true }

## regular expressions and globs
violation[{"msg": sprintf("%v", [[
  regex.match(`^\d+$`, "٣"), regex.match(`^[\w-.]+$`, "a-b.c"), re_match("^a{", "a{"), regex.is_valid("("),
  regex.split(`\s*`, "a b"), regex.split(",", ",a,"), regex.replace("a1", `(\d)`, "<$1>"), regex.find_n("[a-z]", "a1b2c", 2),
  regex.find_all_string_submatch_n("(a)(x)?", "aa", -1),
  glob.match("*.example.com", [], "a.b.example.com"), glob.match("*.example.com", ["."], "a.example.com"),
  glob.match("ghcr.io/*", ["/"], "ghcr.io/a/b"), glob.match("ghcr.io/**", ["/"], "ghcr.io/a/b"), glob.match("a*", null, "a.b/c"),
  glob.match("ghcr.io/*", [], "ghcr.io/a/b"), glob.match("{a,b}:?", [":"], "b:1"), glob.match("a**", ["/"], "ab/c"),
  glob.match("a*/**", ["/", ":"], "a:5/b"), glob.match(`[!b-d]\*`, [], "a*"),
]])}] { true }
violation[{"msg": "bad pattern"}] { regex.match("(", "a") }

## collections
violation[{"msg": sprintf("%v", [[
  object.get(input.parameters, ["a", "b"], 1), object.get(input.parameters, "nothing", 1), object.keys({"a": 1}),
  object.union({"a": {"b": 1}}, {"a": {"c": 2}}), object.remove({"a": 1, "b": 2}, ["a"]), array.concat([1], [2]),
  array.slice([1, 2, 3], 1, 9), sort({"b", "a"}), max([1, 3]), sum([]), {1, 2} - {1}, {1} & {1, 2}, union({{1}, {2}}),
  any([false, true]), all([]), numbers.range(1, 3), net.cidr_contains("10.0.0.0/8", "10.1.2.3"), semver.compare("v1.2.0", "1.10.0"),
]])}] { true }
violation[{"msg": "max of none"}] { max([]) }
violation[{"msg": "get from a list"}] { object.get(input.parameters.names, "a", true) }
violation[{"msg": concat(".", path)}] { walk(input.review.object.metadata, [path, "shop"]) }

## one violation for each message and details
violation[{"msg": "same", "details": {"n": n}}] { n := input.parameters.names[_] }
violation[{"msg": "once", "other": n}] { n := input.parameters.names[_] }
violation[{"details": {}}] { true }

## imported keywords
import future.keywords.in
import future.keywords.every
import input.review.object as pod
violation[{"msg": c.name}] { some c in pod.spec.containers; not c.name in {"a"} }
violation[{"msg": "all named"}] { every c in pod.spec.containers { c.name } }
violation[{"msg": "all of nothing"}] { every c in pod.spec.absent { c.name } }
violation[{"msg": "all of none"}] { every c in [] { c.name } }
violation[{"msg": "all of a string"}] { every c in pod.kind { c.name } }
violation[{"msg": "all negated"}] { every c in pod.spec.containers { not startswith(c.absent, "a") } }

## v1: rules
default allowed(_) := false
allowed(c) if c.image == "busybox"
images[c.name] := c.image if some c in input.review.object.spec.containers
violation contains {"msg": sprintf("%v: %v", [name, image])} if {
  some name, image in images
  not allowed({"image": image})
}
violation contains {"msg": sprintf("%v", [{k: v | some k, v in input.parameters.names}])} if true

## the inventory
violation[{"msg": sprintf("%v/%v", [ns, name])}] { data.inventory.namespace[ns][_].Service[name].spec.selector.app == "web" }
violation[{"msg": "no such Service"}] { not data.inventory.namespace[input.review.namespace].v1.Service.absent }
violation[{"msg": "no such key"}] { not data.inventory.namespace[input.review.absent].v1.Service.web }

## the inventory by import
import data.inventory
violation[{"msg": service.metadata.name}] { service := inventory.namespace.shop.v1.Service[_] }

## fractions are rounded to 64 bits
violation[{"msg": sprintf("%v %v %v %v", [n, n * 1000, n * 1000 > m, n * 1000 < m])}] {
  m := numbers.range(1, 1100)[_]
  n := m / 1000
  n * 1000 != m
}
violation[{"msg": sprintf("%v - %v: %v", [a, b, [(a / 10) - (b / 10) >= (a - b) / 10, a / 10 + b / 10 <= (a + b) / 10]])}] {
  a := numbers.range(1, 12)[_]
  b := numbers.range(1, 12)[_]
}
violation[{"msg": sprintf("%v %v %v %v", [ceil(to_number("0.501") * 1000), 1 / 3 > 0.33, 1 / 100000, 1.5 * 1152921504606846976 > 0])}] { true }

## a spelling that does not matter
at(list, i) = list[i]
violation[{"msg": sprintf("%v %v", [to_number("1.0"), [2.0 * 1, at([7, 8], 0), [7, 8][to_number("1.0") - 1]]])}] { to_number("1.0") == 1.00 }

## objects come before sets
violation[{"msg": sprintf("%v", [[
  sort([{1}, {"a": 1}, [1], "a", 1, true, null]), sort([[{1}], [{"a": 1}]]), max([{1}, {"a": 1}]), min([{1}, {"a": 1}]),
  {1} > {"a": 1}, "a" <= "b", 1 < "a", {{1}, {"a": 1}},
]])}] { true }

## the ends of a glob may overlap
violation[{"msg": sprintf("%v %v %v", [pattern, delimiters, text])}] {
  pattern := ["a/**/b", "a/*/b", "a/**", "**/b", "**", "a**a", "a*a", "a/**/b/**/c", "a/**/*", "{a,c}/**/b", "a/**/b*"][_]
  delimiters := [["/"], null][_]
  text := ["a", "aa", "a/b", "a//b", "a/x/b", "a/x/y/b", "a/b/c", "b"][_]
  glob.match(pattern, delimiters, text)
}
