// The head of the page: what it was made from, the verdict, and the worst faults.
import { faultBadge } from "./details.js";
import { anchor, byId, count, element, fill, groupBy, percent, when } from "./text.js";

const MOST_FAULTS = 6;

function describeSource(data) {
  const made = data.made ? `Made ${when(data.made)} on ${data.made_on}` : "Made";
  if (!data.topology) return `${made} from the running manager${data.port_guid ? ` on port ${data.port_guid}` : ""}. ${data.summary || ""}`;
  const files = [data.conf_file, data.partitions_file].filter((file) => file).join(" and ");
  return `${made} from the file ${data.topology}, saved ${when(data.topology_saved || data.made)}` +
    `${files && `, with ${files}`}${data.without ? `, as it would be without ${data.without}` : ""}. ` +
    (data.engine ? `Routes are planned by the engine ${data.engine}; under random traffic a flow gets ${percent(data.random_bandwidth)} of its link.` : "");
}

function describeSize(fabric) {
  const apart = fabric.data.nodes_apart, there = (things) => things.filter((thing) => !thing.last_seen);
  const hosts = new Set(there(fabric.adapters).map((node) => node.server)).size, ports = there(fabric.adapters).length;
  return `${count(there(fabric.switches).length, "switch", "switches")}, ${count(hosts, "host")}` +
    `${ports === hosts ? "" : ` with ${count(ports, "port")}`}, ${count(there(fabric.cables).length, "cable")}` +
    (apart ? `. This is only the largest part of the file; ${count(apart, "node has", "nodes have")} no way to it` : "");
}

// If not all fit, the worst of each kind stands for the others.
function listWorst(faults) {
  const groups = [...groupBy(faults, (fault) => faults.length > MOST_FAULTS ? fault.kind : fault).values()];
  const rows = groups.slice(0, MOST_FAULTS).map(([fault, ...others]) => element("li", {}, faultBadge(fault), anchor({ fault: fault.id }, fault.message),
    others.length && [" ", element("button", { value: fault.kind }, `${others.length} more like it`)]));
  return [...rows, groups.length > MOST_FAULTS && element("li", {}, element("button", {}, "All faults"))];
}

export function showVerdict(fabric) {
  const { data } = fabric, open = fabric.faults.filter((fault) => fault.standing === "open");
  const tally = [...groupBy(open, (fault) => fault.severity)].map(([severity, faults]) => count(faults.length, severity)).join(" and ");
  const accepted = (data.accepted || []).length;
  const verdict = !data.faults ? "No verdict" : tally || "No faults";
  document.title = `${verdict} · Fabric`;
  byId("verdict").textContent = verdict + (accepted ? `, ${accepted} accepted` : "");
  byId("health").className = open.length ? open[0].severity : data.faults ? "good" : "warning";
  byId("size").textContent = data.error || describeSize(fabric);
  fill("worst", listWorst(open));
  byId("source").textContent = describeSource(data);
  byId("version").textContent = data.version || "Weft";
}
