// Joins the lists of the answer into one fabric. A node here is an end port: a switch, or one port of an adapter.
import { byName, groupBy } from "./text.js";

export const FULL = 0x8000;

export const farEnd = (cable, node) => cable.a === node ? cable.b : cable.a;
export const portAt = (cable, node) => cable.a === node ? cable.from_port : cable.to_port;
export const cableAt = (fabric, guid, port) => fabric.byGuid.has(guid) ? fabric.byGuid.get(guid).cables[port] : undefined;
export const worstOf = (thing) => (thing.faults.find((fault) => fault.standing === "open") || {}).severity;

function addNode(fabric, row) {
  const key = `${row.guid}:${row.port}`, isSwitch = !row.port;
  const node = fabric.nodes.get(key) || { key, isSwitch, cables: [], faults: [], keys: [], vports: [], hosts: [], trunks: isSwitch && new Map() };
  // A daemon of the first release gives no short names. A node that has no name goes by its own GUID, as in the faults.
  Object.assign(node, { short_name: row.name }, row);
  node.title = !node.short_name ? node.guid : isSwitch ? node.short_name : node.name;
  if (!fabric.byGuid.has(row.guid)) fabric.byGuid.set(row.guid, { ends: [], cables: [] });
  fabric.byGuid.get(row.guid).ends[row.port] = node;
  fabric.nodes.set(key, node);
  return node;
}

// An adapter that is there can have lost the cable of its other port.
function endAt(fabric, { ends }, port, cable) {
  if (ends[0] || ends[port]) return ends[0] || ends[port];
  const { guid, name, short_name, type } = ends.find((end) => end);
  return addNode(fabric, { guid, port, name, short_name, type, last_seen: cable.last_seen });
}

function addCable(fabric, cable) {
  const from = fabric.byGuid.get(cable.from_guid), to = fabric.byGuid.get(cable.to_guid);
  if (!from || !to) return;
  // After a sweep that failed, a cable can be both in the view and absent.
  if (from.cables[cable.from_port]) {
    if (from.cables[cable.from_port] === to.cables[cable.to_port]) from.cables[cable.from_port].last_seen = cable.last_seen;
    return;
  }
  const a = cable.a = endAt(fabric, from, cable.from_port, cable), b = cable.b = endAt(fabric, to, cable.to_port, cable);
  cable.faults = [];
  cable.measured = cable.sent_gbps >= 0 ? cable.sent_gbps / cable.gbps : undefined;
  fabric.cables.push(from.cables[cable.from_port] = to.cables[cable.to_port] = cable);
  a.cables.push(cable);
  if (a !== b) b.cables.push(cable);
  if (!b.isSwitch) {
    cable.load = undefined;
    if (a.isSwitch) a.hosts.push(Object.assign(b, { leaf: a }));
    return;
  }
  // A trunk is all the cables between two switches.
  if (!a.trunks.has(b)) {
    const trunk = { a, b, cables: [] };
    fabric.trunks.push(trunk);
    a.trunks.set(b, trunk);
    b.trunks.set(a, trunk);
  }
  a.trunks.get(b).cables.push(cable);
}

function addFault(fabric, fault, standing) {
  const nodes = new Set(), cables = new Set();
  for (const { guid, port } of fault.places) {
    const cable = cableAt(fabric, guid, port);
    if (cable) cables.add(cable);
    for (const node of fabric.byGuid.has(guid) ? Object.values(fabric.byGuid.get(guid).ends) : [])
      if (node.isSwitch ? !cable : !port || node.port === port) nodes.add(node);
  }
  fabric.faults.push(Object.assign(fault, { standing, nodes: [...nodes], cables: [...cables] }));
  for (const thing of [...nodes, ...cables]) thing.faults.push(fault);
}

// The routes of a plan go by its own LIDs. Those of a dump are what an admin looks for.
function chooseLids(fabric, nodes) {
  const dumped = new Map((fabric.data.dump_lids || []).map((row) => [row.port_guid, row]));
  fabric.lidWord = !fabric.data.topology ? "LID" : dumped.size ? "LID in the dump" : "Planned LID";
  for (const node of nodes) {
    const { lid, lmc } = dumped.size ? dumped.get(node.port_guid) || {} : node;
    Object.assign(node, { shownLid: lid, lids: 2 ** (lmc || 0) });
  }
}

export function makeFabric(data) {
  // For each GUID, `byGuid` has the nodes and the cables by port.
  const fabric = { data, nodes: new Map(), byGuid: new Map(), cables: [], trunks: [], faults: [] };
  // Aggregation nodes are inside the switches.
  for (const row of data.nodes || []) if (row.type !== "aggregation") addNode(fabric, row);
  for (const row of data.absent_nodes || []) addNode(fabric, row);
  for (const row of [...data.links || [], ...data.absent_links || []]) addCable(fabric, row);
  const nodes = [...fabric.nodes.values()].sort((a, b) => byName(a.title, b.title));
  fabric.switches = nodes.filter((node) => node.isSwitch);
  fabric.adapters = nodes.filter((node) => !node.isSwitch);
  for (const node of fabric.adapters) {
    node.server = node.short_name || node.guid;
    if (node.port > 1) node.title += ` port ${node.port}`;
  }
  fabric.servers = groupBy(fabric.adapters, (node) => node.server);
  fabric.partitions = (data.partitions || []).map((row) => ({ ...row, name: row.name || row.pkey }));
  fabric.hasTraffic = fabric.cables.some((cable) => cable.measured > 0);
  for (const [list, standing] of [["faults", "open"], ["accepted", "accepted"], ["recent", "past"]])
    for (const fault of data[list] || []) addFault(fabric, fault, standing);
  chooseLids(fabric, nodes);
  return fabric;
}
