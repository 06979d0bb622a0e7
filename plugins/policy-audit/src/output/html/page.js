"use strict";
// Everything from the cluster goes in through textContent or append, so it stays text.
const data = JSON.parse(document.getElementById("data").textContent);
const STATUSES = ["fail", "error", "unknown", "warn", "skip", "pass"];
const SEVERITIES = ["critical", "high", "medium", "low", "info"];
const PAGE = 100, HEAT_ROWS = 60, HEAT_COLUMNS = 40;

const $ = (selector) => document.querySelector(selector);
const number = (count) => count.toLocaleString("en");
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
const tag = (name, text = name) => element("span", { className: `tag ${name}` }, text);
const row = (...cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, ...[cell].flat())));

const rows = data.rows.map((numbers) => {
  const [status, severity, policy, rule, namespace, kind, name, message, details] = numbers.map((n) => data.texts[n]);
  return { status, severity, policy, rule, namespace, kind, name, message, details, numbers };
});
const rank = (r) => STATUSES.indexOf(r.status) * SEVERITIES.length + SEVERITIES.indexOf(r.severity);
rows.sort((a, b) => rank(a) - rank(b));
const failed = (r) => r.status === "fail" || r.status === "error";

const form = $("#filters"), fields = form.elements;
let matching = [], page = 0;

function drawPage() {
  const pages = Math.max(1, Math.ceil(matching.length / PAGE));
  const details = (r) => element("details", {}, element("summary", {}, "Evidence and fix"), element("pre", {}, r.details));
  const lines = matching.slice(page * PAGE, (page + 1) * PAGE).map((r) => row(
    tag(r.status), tag(r.severity),
    [r.policy, element("small", {}, r.rule)],
    [r.name, element("small", {}, `${r.kind} · ${r.namespace}`)],
    r.details ? [r.message, details(r)] : r.message,
  ));
  $("#findings tbody").replaceChildren(...lines);
  $("#shown").textContent = `${number(matching.length)} of ${number(rows.length)}`;
  $("#page").textContent = `${page + 1} / ${number(pages)}`;
  $("#previous").disabled = page === 0;
  $("#next").disabled = page + 1 === pages;
}

const lowered = data.texts.map((text) => text.toLowerCase());
function filter() {
  // Each word is looked for once in each distinct text, not once in each row.
  const words = fields.search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const hits = words.map((word) => lowered.map((text) => text.includes(word)));
  const chosen = ["status", "severity", "policy", "namespace"].map((key) => [key, fields[key].value]).filter(([, v]) => v);
  matching = rows.filter((r) => chosen.every(([key, v]) => r[key] === v) && hits.every((hit) => r.numbers.some((n) => hit[n])));
  page = 0;
  drawPage();
}

function choose(values) {
  for (const key of ["search", "status", "severity", "policy", "namespace"]) fields[key].value = values[key] ?? "";
  filter();
  $("#findings").scrollIntoView({ behavior: "smooth" });
}

/** The distinct values of a column, those with most failures first. */
function worstFirst(key) {
  const failures = new Map();
  for (const r of rows) failures.set(r[key], (failures.get(r[key]) ?? 0) + failed(r));
  return [...failures.keys()].sort((a, b) => failures.get(b) - failures.get(a) || (a < b ? -1 : 1));
}

function drawHeat(allPolicies, allNamespaces) {
  const policies = allPolicies.slice(0, HEAT_ROWS), namespaces = allNamespaces.slice(0, HEAT_COLUMNS);
  const cells = new Map(policies.map((p) => [p, new Map(namespaces.map((n) => [n, { all: 0, failed: 0, unknown: 0, warn: 0 }]))]));
  let most = 1;
  for (const r of rows) {
    const cell = cells.get(r.policy)?.get(r.namespace);
    if (!cell) continue;
    cell.all++;
    if (r.status === "unknown" || r.status === "warn") cell[r.status]++;
    if (failed(r)) most = Math.max(most, ++cell.failed);
  }
  const square = (policy, namespace) => {
    const cell = cells.get(policy).get(namespace);
    if (!cell.all) return element("td", {});
    const [className, text] = cell.failed ? ["fail", number(cell.failed)] : cell.unknown ? ["unknown", "?"] : cell.warn ? ["warn", "!"] : ["pass", "✓"];
    const title = `${policy} in ${namespace}: ${cell.failed} of ${cell.all} fail`;
    const button = element("button", { className, title, onclick: () => choose({ policy, namespace }) }, text);
    const heat = 18 + 82 * (cell.failed / most);
    if (cell.failed) button.style.setProperty("--heat", `${heat}%`);
    button.classList.toggle("hot", heat > 68);
    return element("td", {}, button);
  };
  const heading = (scope, text) => element("th", { scope, title: text }, text);
  $("#heat table").append(
    element("tr", {}, element("td", {}), ...namespaces.map((n) => heading("col", n))),
    ...policies.map((p) => element("tr", {}, heading("row", p), ...namespaces.map((n) => square(p, n)))),
  );
  const cut = [[policies, allPolicies, "policies"], [namespaces, allNamespaces, "namespaces"]].filter(([some, all]) => some.length < all.length);
  $("#heat small").textContent = cut.map(([some, all, noun]) => `the worst ${some.length} of ${number(all.length)} ${noun}`).join(", ");
  $("#heat").hidden = !rows.length;
}

function drawReadiness() {
  for (const policy of data.readiness) {
    const parts = ["ready", "unknown", "blocked"].filter((state) => policy[state].length).map((state) => {
      const part = element("span", { className: state, title: `${state}: ${policy[state].join(", ")}` }, number(policy[state].length));
      part.style.flex = policy[state].length;
      return part;
    });
    const bar = parts.length ? element("div", { className: "bar" }, ...parts) : element("small", {}, "matched nothing");
    $("#readiness table").append(row(policy.name, tag(policy.state, policy.lockOut ? "lock-out" : policy.state), bar));
  }
  $("#readiness").hidden = !data.readiness.length;
}

$("#command").textContent = data.command;
$("#about").textContent = data.about;
for (const status of STATUSES) {
  const count = rows.reduce((sum, r) => sum + (r.status === status), 0);
  const properties = { className: count ? status : "none", onclick: () => choose({ status }) };
  $("#totals").append(element("button", properties, element("b", {}, number(count)), status));
}
for (const gap of data.gaps) $("#gaps ul").append(element("li", {}, gap));
$("#gaps").hidden = !data.gaps.length;

const policies = worstFirst("policy"), namespaces = worstFirst("namespace");
const choices = [["status", "results", STATUSES], ["severity", "severities", SEVERITIES], ["policy", "policies", policies.toSorted()], ["namespace", "namespaces", namespaces.toSorted()]];
for (const [key, all, values] of choices) {
  fields[key].add(new Option(`All ${all}`, ""));
  for (const value of values) fields[key].add(new Option(value, value));
}
drawHeat(policies, namespaces);
drawReadiness();
form.oninput = filter;
form.onsubmit = (event) => event.preventDefault();
form.onreset = () => setTimeout(filter);
$("#previous").onclick = () => { page--; drawPage(); };
$("#next").onclick = () => { page++; drawPage(); };
filter();
