// Turns the address into a selection: a title, the details under it, and the nodes and cables to mark.
import { cableAt, FULL, farEnd, portAt, worstOf } from "./model.js";
import { followRoute, sharedKey } from "./route.js";
import { findNodes, search } from "./search.js";
import { anchor, badge, cableAnchor, cableName, count, element, nodeAnchor, percent, placeName, when } from "./text.js";

const ROWS_AT_ONCE = 200;

function longList(title, items, show) {
  const list = element("ul"), more = element("button", { onclick: grow });
  function grow() {
    list.append(...items.slice(list.children.length, list.children.length + ROWS_AT_ONCE).map((item) => element("li", {}, show(item))));
    more.textContent = `Show more (${items.length - list.children.length} left)`;
    more.hidden = list.children.length === items.length;
  }
  grow();
  return items.length ? [element("h3", {}, title), list, more] : [];
}

const paragraph = (...parts) => element("p", {}, ...parts);
const facts = (pairs) => element("dl", {}, Object.entries(pairs).filter(([, value]) => value)
  .map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
const faultList = (faults) => longList("Faults", [...new Set(faults)], (fault) => [faultBadge(fault), anchor({ fault: fault.id }, fault.message)]);
const nodeLine = (node) => [stateBadge(node), nodeAnchor(node), node.leaf && ` on ${node.leaf.title}`];
const lastSeen = (fabric, thing) => thing.last_seen && !fabric.data.topology && when(thing.last_seen);

export const faultBadge = (fault) => badge(fault.standing === "open" ? fault.severity : fault.standing);

export function stateOf(thing) {
  if (thing.drained || thing.state === "drained") return "drained";
  return thing.last_seen ? "absent" : thing.state && thing.state !== "active" ? thing.state : worstOf(thing) || "active";
}

const stateBadge = (thing) => stateOf(thing) !== "active" && badge(stateOf(thing));

function cableLine(cable, node = cable.a) {
  const far = farEnd(cable, node), load = cable.measured >= 0 ? `${percent(cable.measured)} measured` : cable.load >= 0 && `${percent(cable.load)} expected`;
  return [stateBadge(cable), cableAnchor(cable, `port ${portAt(cable, node)}`), " to ", nodeAnchor(far, placeName(far, portAt(cable, far))),
    element("small", {}, " ", [cable.speed, load].filter((part) => part).join(", "))];
}

function nodeFacts(fabric, node) {
  const lid = node.shownLid ? `${node.shownLid}${node.lids > 1 ? ` to ${node.shownLid + node.lids - 1}` : ""}` : !node.last_seen && "none";
  return facts({
    "Description": node.name !== node.title && node.name, [fabric.lidWord]: lid, "GUID": node.guid,
    "Port GUID": node.port_guid !== node.guid && node.port_guid, "Last seen": lastSeen(fabric, node),
    "Cable": !node.isSwitch && node.cables.length && cableLine(node.cables[0], node),
    "Virtual ports": node.vports.length && node.vports.map((vport) => element("div", {}, `${vport.name} ${vport.port_guid}, LID ${vport.lid}`)),
    "Partitions": node.keys.length && fabric.partitions.flatMap((partition) => node.keys.filter((key) => (key & ~FULL) === Number(partition.pkey))
      .flatMap((key) => [anchor({ partition: partition.pkey }, partition.name), key & FULL ? " " : " (limited) "])),
  });
}

function showNode(fabric, node) {
  if (!node.isSwitch) return showServer(fabric, node.server, node);
  const cables = [...node.cables].sort((a, b) => portAt(a, node) - portAt(b, node));
  return { title: [stateBadge(node), `Switch ${node.title}`], nodes: [node], cables,
    parts: [nodeFacts(fabric, node), faultList([node, ...cables].flatMap((thing) => thing.faults)),
      longList(count(cables.length, "cable"), cables, (cable) => cableLine(cable, node))] };
}

function showServer(fabric, name, first) {
  const nodes = [...fabric.servers.get(name)].sort((a, b) => (b === first) - (a === first));
  const faults = fabric.faults.filter((fault) => fault.hosts.includes(name) || nodes.some((node) => node.faults.includes(fault)));
  return { title: `Host ${name}`, nodes, cables: nodes.flatMap((node) => node.cables),
    parts: [faultList(faults), longList(count(nodes.length, "adapter port"), nodes,
      (node) => [stateBadge(node), element("b", {}, node.title), nodeFacts(fabric, node)])] };
}

function showCable(fabric, cable) {
  return { title: [stateBadge(cable), `Cable ${cableName(cable)}`], nodes: [cable.a, cable.b], cables: [cable],
    parts: [facts({
      "From": nodeAnchor(cable.a), "To": nodeAnchor(cable.b), "Speed": cable.speed && `${cable.speed}, ${cable.gbps} Gb/s`,
      "Measured load": cable.measured >= 0 && `${percent(cable.measured)}, ${cable.sent_gbps} Gb/s`,
      "Expected load": percent(cable.load), "Last seen": lastSeen(fabric, cable),
    }), faultList(cable.faults)] };
}

// Faults that are about no node share the id of their kind.
function showFaults(fabric, faults) {
  const [nodes, cables, hosts] = ["nodes", "cables", "hosts"].map((list) => [...new Set(faults.flatMap((fault) => fault[list]))]);
  const [fault] = faults;
  return { title: [faultBadge(fault), fault.kind], nodes: [...new Set([...nodes, ...cables.flatMap((cable) => [cable.a, cable.b])])],
    cables: cables.length ? cables : nodes.flatMap((node) => node.cables.filter((cable) => !node.isSwitch || cable.b.isSwitch)),
    parts: [faults.map((each) => paragraph(each.message)), paragraph(element("b", {}, "To do: "), fault.advice),
      facts({ "Since": fault.since && !fabric.data.topology && when(fault.since), "Accepted for": fault.reason, "Id": fault.id }),
      longList("Where", [...cables, ...nodes], (thing) => thing.a ? cableAnchor(thing) : nodeLine(thing)),
      longList(`${count(hosts.length, "host")} hit`, hosts, (name) => anchor({ q: name }, name))] };
}

function showPartition(fabric, partition) {
  const has = (key) => [...fabric.adapters, ...fabric.switches].filter((node) => node.keys.includes(key));
  const full = has(Number(partition.pkey) | FULL), limited = has(Number(partition.pkey));
  return { title: `Partition ${partition.name}${partition.name === partition.pkey ? "" : ` (${partition.pkey})`}`, nodes: [...full, ...limited],
    parts: [!full.length && !limited.length && paragraph("It has no members."),
      longList(count(full.length, "full member"), full, nodeLine), longList(count(limited.length, "limited member"), limited, nodeLine)] };
}

function showSearch(fabric, text) {
  const { nodes, cables, partitions } = search(fabric, text);
  const owners = [...new Map(nodes.map((node) => [node.server || node, node])).values()];
  const found = owners.length + cables.length + partitions.length;
  if (found === 1) return nodes.length ? showNode(fabric, nodes[0]) : cables.length ? showCable(fabric, cables[0]) : showPartition(fabric, partitions[0]);
  return { title: found ? count(found, "match", "matches") : "No match", nodes, cables,
    parts: [!found && paragraph(`Nothing has that name, GUID or ${fabric.lidWord.replace("Planned", "planned")}. A cable is SWITCH:PORT.`),
      longList("Partitions", partitions, (partition) => anchor({ partition: partition.pkey }, partition.name)),
      longList("Cables", cables, (cable) => cableAnchor(cable)),
      longList("Switches and hosts", owners, (node) => nodeAnchor(node, node.server))] };
}

// Of two servers' adapters, the first pair that can talk is taken.
function showPath(fabric, ...names) {
  const ends = names.map((name) => findNodes(fabric, name));
  const unclear = ends.findIndex((nodes) => new Set(nodes.map((node) => node.server || node)).size !== 1);
  if (unclear >= 0) return { title: "Path", parts: [paragraph(`Name one host or switch at its ${unclear ? "end" : "start"}.`)] };
  const [from, to] = ends[0].flatMap((a) => ends[1].map((b) => [a, b])).find((pair) => sharedKey(...pair)) || [];
  if (!from) return { title: "These two cannot talk", nodes: ends.flat(), parts: [paragraph(
    ends.some((nodes) => nodes.every((node) => node.last_seen)) ? "One of them is absent." : "They share no partition in which one is a full member.")] };
  const { nodes, cables } = followRoute(fabric, from, to), key = sharedKey(from, to);
  const partition = fabric.partitions.find((each) => Number(each.pkey) === key) || { name: `0x${key.toString(16)}` };
  return { title: nodes.includes(to) ? `${count(cables.length, "hop")} in partition ${partition.name}` : "There is no route", nodes, cables,
    parts: [longList(`From ${from.title} to ${to.title}`, [...cables.keys()], (i) => [nodeAnchor(nodes[i]), " ", ...cableLine(cables[i], nodes[i])])] };
}

// Null if the address selects nothing.
export function select(fabric, address) {
  const gone = { title: "Not in this fabric", parts: [paragraph("What this link selected is not here, or is over.")] };
  const pick = (name, find, show) => address.has(name) && (find(address.get(name)) ? show(fabric, find(address.get(name))) : gone);
  const faultsWith = (id) => fabric.faults.filter((fault) => fault.id === id);
  const selection = pick("node", (key) => fabric.nodes.get(key), showNode) ||
    pick("cable", (key) => cableAt(fabric, key.split(":")[0], Number(key.split(":")[1])), showCable) ||
    pick("fault", (id) => faultsWith(id).length && faultsWith(id), showFaults) ||
    pick("partition", (pkey) => fabric.partitions.find((each) => each.pkey === pkey), showPartition) ||
    pick("q", (text) => text, showSearch) ||
    (address.has("from") && showPath(fabric, address.get("from"), address.get("to") || ""));
  return selection ? { nodes: [], cables: [], ...selection } : null;
}
