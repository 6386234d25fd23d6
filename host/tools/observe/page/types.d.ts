// The JSON that `davit ui` sends to the page. The Rust types are in page.rs, page/ and explain.rs.

type Mark = "stuck" | "waiting";

interface Pulse {
  revision: number;
  isStale: boolean;
  text: string;
}

interface Tile {
  name: string;
  state: string;
  power: string;
  mark: Mark | null;
  summary: string;
  labels: Record<string, string>;
  words: string;
}

interface Item {
  title: string;
  address: string | null;
  status: string;
  mark: Mark | null;
  lines: string[];
  progress: [number, number] | null;
}

interface Section {
  title: string;
  empty: string | null;
  items: Item[];
}

interface Front {
  servers: Tile[];
  panels: Section[];
}

interface ObjectRef {
  kind: { apiVersion: string; kind: string };
  namespace?: string | null;
  name: string;
}

interface View {
  title: string;
  object: ObjectRef | null;
  mark: Mark | null;
  lines: string[];
  facts: { name: string; value: string; address: string | null }[];
  sections: Section[];
}

interface Pass {
  id: number;
  plugin: string;
  version: string;
  object: string;
  wokenBy: string;
  effects: { effect: string; fields: Record<string, string>; error: string | null; isConflict: boolean }[];
  outcome: string;
}

interface Entry {
  time: string;
  text: string;
  isWarning: boolean;
  count: number;
  passes: number[];
}

interface Explanation {
  object: string;
  outlook: Record<string, string>;
  fights: { field: string; sides: string[] }[];
  history: Entry[];
  since: string | null;
  gaps: string[];
  passes: Pass[];
}
