import { coordGreedy, decrossTwoLayer, graphStratify, layeringLongestPath, sugiyama } from "d3-dag";
import { type Layout, NODE, type Point, type Shape } from "./shape.js";

const GAP = { across: 12, along: 44 };
/** The tidiest layout solves linear programs, whose time grows steeply with the tasks and links. */
const MOST_FOR_TIDIEST = 200;

/** Left to right by dependency. Tasks with no links go in a grid below, where they cannot stretch the first layer. */
export function layOut(shapes: Shape[]): Layout {
  const blockers = new Set(shapes.flatMap(({ parentIds }) => parentIds));
  const isLinked = ({ id, parentIds }: Shape): boolean => parentIds.length > 0 || blockers.has(id);
  const layout = layOutLinked(shapes.filter(isLinked));
  const loose = shapes.filter((shape) => !isLinked(shape));
  const pitch: Point = [NODE.width + GAP.along, NODE.height + GAP.across];
  const columns = Math.max(Math.round(layout.width / pitch[0]), Math.ceil(Math.sqrt(loose.length / 2)));
  const top = layout.height && layout.height + 2 * GAP.across;
  loose.forEach(({ id }, index) => {
    const [left, above] = [(index % columns) * pitch[0], top + Math.floor(index / columns) * pitch[1]];
    layout.nodes.push({ id, x: left + NODE.width / 2, y: above + NODE.height / 2 });
    layout.width = Math.max(layout.width, left + NODE.width);
    layout.height = above + NODE.height;
  });
  return layout;
}

function layOutLinked(shapes: Shape[]): Layout {
  if (shapes.length === 0) return { width: 0, height: 0, nodes: [], links: [] };
  const graph = graphStratify()(withoutImpliedLinks(shapes));
  // d3-dag runs top to bottom, so x and y change places on the way in and out.
  const tidiest = sugiyama().nodeSize([NODE.height, NODE.width]).gap([GAP.across, GAP.along]);
  const quick = tidiest.layering(layeringLongestPath()).decross(decrossTwoLayer().passes(4)).coord(coordGreedy());
  const { width, height } = (graph.nnodes() + graph.nlinks() > MOST_FOR_TIDIEST ? quick : tidiest)(graph);
  return {
    width: height,
    height: width,
    nodes: [...graph.nodes()]
      .map(({ data, x, y }) => ({ id: data.id, x: y, y: x }))
      .sort((a, b) => a.x - b.x || a.y - b.y),
    links: [...graph.links()].map(({ source, target, points }) => ({
      from: source.data.id,
      to: target.data.id,
      path: pathThrough(points.map(([x, y]) => [y, x])),
    })),
  };
}

/** A link to a task that already comes before another blocker adds nothing but clutter and work. */
function withoutImpliedLinks(shapes: Shape[]): Shape[] {
  const bits = new Map(shapes.map(({ id }, index) => [id, 1n << BigInt(index)]));
  const ancestors = new Map<string, bigint>();
  const union = (ids: string[], sets: Map<string, bigint>): bigint =>
    ids.reduce((all, id) => all | (sets.get(id) ?? 0n), 0n);
  return [...graphStratify()(shapes).topological()].map(({ data: { id, parentIds } }) => {
    const implied = union(parentIds, ancestors);
    ancestors.set(id, implied | union(parentIds, bits));
    return { id, parentIds: parentIds.filter((parent) => !(implied & union([parent], bits))) };
  });
}

/** Level across each layer and curved in the gaps between, so that a link never cuts through a task. */
function pathThrough(points: Point[]): string {
  const half = NODE.width / 2;
  const steps = points.map(([x, y], index) => {
    const previous = points[index - 1];
    if (!previous) return `M${x + half} ${y}`;
    const middle = (previous[0] + x) / 2;
    return `H${previous[0] + half}C${middle} ${previous[1]} ${middle} ${y} ${x - half} ${y}`;
  });
  return steps.join("");
}
