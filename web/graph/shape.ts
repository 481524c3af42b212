export const NODE = { width: 156, height: 62 };

export type Point = [x: number, y: number];

/** All that the layout needs to know of a task. */
export interface Shape {
  id: string;
  parentIds: string[];
}

export interface Layout {
  width: number;
  height: number;
  /** By their centres, in reading order. */
  nodes: { id: string; x: number; y: number }[];
  links: { from: string; to: string; path: string }[];
}
