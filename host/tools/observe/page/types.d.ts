// The JSON that `davit ui` sends to the page. The Rust types are in row.rs, overview.rs and explain.rs.

interface Row {
  apiVersion: string;
  kind: string;
  namespace: string | null;
  name: string;
  labels: Record<string, string>;
  state: string;
  power: string;
  claim: string | null;
  ready: boolean | null;
  reason: string;
  message: string;
  stuck: boolean;
}

interface PluginRow extends Row {
  version: string | null;
  source: string | null;
  lastError: string | null;
  stranded: { count: number; waiting: number } | null;
  shadow: {
    version: string;
    calls: number;
    differing: number;
    differences: { object: string; active: string; candidate: string; fields: string[] }[];
  } | null;
}

interface PolicyRow {
  name: string;
  mode: string;
  held: number;
  holding: { rule: string; object: string; effect: string }[];
}

interface Overview {
  stale: string | null;
  servers: Record<string, number>;
  rollouts: (Row & { done: number; total: number })[];
  plugins: PluginRow[];
  policies: PolicyRow[];
  bmcs: Row[];
  stuck: Row[];
}

interface Pass {
  id: number;
  time: string;
  plugin: string;
  version: string;
  object: string;
  wokenBy: string;
  effects: { effect: string; fields: Record<string, string>; error: string | null }[];
  outcome: string;
}

interface Explanation {
  object: string;
  now: Row | null;
  replica: string | null;
  outlook: Record<string, string>;
  fights: { field: string; sides: string[] }[];
  passes: Pass[];
}
