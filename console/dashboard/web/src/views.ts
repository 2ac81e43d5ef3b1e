// The shapes that console/views makes. A null is something unknown, or hidden from this user.

export interface Slice {
  namespace: string;
  pod: string;
  node: string;
  card?: string;
  state: string;
  memoryMiB: number;
  usedMiB: number | null;
  burstMiB: number;
  peakMiB: number | null;
  busyCus: number | null;
  idleSeconds: number | null;
  cus: number;
  cuMask: string;
  enforcedBy: string[];
}

export interface Card {
  node: string;
  name: string;
  id: string;
  address: string;
  type: string;
  profile: string;
  state: string;
  detail: string;
  fix: string;
  memoryMiB: number | null;
  bookedMiB: number;
  usedMiB: number | null;
  outsideMiB: number | null;
  cus: number | null;
  bookedCus: number;
  busyPercent: number | null;
  celsius: number | null;
  watts: number | null;
  holders: Slice[];
}

export interface Nodes {
  nodes: { name: string; state: string; cards: Card[] }[];
  seesAll: boolean;
  matches: number;
  notes: string[];
}

export interface Workload {
  kind: string;
  namespace: string;
  name: string;
  state: string;
  reason: string;
  pods: number;
  running: number;
  memoryMiB: number;
  cus: number;
  created: string;
}

export interface Workloads {
  workloads: Workload[];
  matches: number;
  notes: string[];
}

export interface Totals {
  gpus: number;
  unusableGpus: number;
  bookedGpus: number;
  busyGpus: number | null;
  memoryMiB: number;
  bookedMiB: number;
  usedMiB: number | null;
  idleSlices: number;
}

export interface Sample extends Totals {
  running: number;
  waiting: number;
  time: number;
}

export interface Overview {
  totals: Omit<Sample, "time">;
  history: Sample[];
  models: (Totals & { type: string })[];
  troubledCards: Card[];
  waitingWorkloads: Workload[];
  notes: string[];
}

export type Amounts = Record<string, string | number | undefined>;

export interface ProjectSummary {
  name: string;
  created: string;
  description: string;
  quota: Amounts;
  limit: Amounts;
  parent: string;
  children: string[];
  weight: number;
  minRunSeconds: number;
  idleTimeoutSeconds: number;
  models: Amounts;
  zones: string[];
  nodes: string[];
  ensured: Amounts;
  used: Amounts;
  borrowed: Amounts;
  running: number;
  waiting: number;
  state: string;
  detail: string;
  starved: boolean;
  starvedMessage: string;
}

export interface Projects {
  projects: ProjectSummary[];
  tree: { name: string; depth: number }[];
  notes: string[];
}

export interface Secret {
  name: string;
  kind: string;
  source: string;
  state: string;
  keys: string[];
  bucket: string;
  endpoint: string;
  region: string;
}

export interface Preemption {
  kind: string;
  name: string;
  time: string;
  message: string;
}

export interface Project extends ProjectSummary {
  spec: object;
  modelUse: Record<string, { ensured: string; used: string }>;
  workloads: Workload[];
  members: { kind: string; name: string; role: string }[] | null;
  secrets: Secret[] | null;
  preemptions: Preemption[];
  causedPreemptions: Preemption[];
}

export interface Explanation {
  name: string;
  state: string;
  answer: string;
  details: string[];
  slices: Slice[];
  holders: Slice[];
  fixes: { what: string; command: string }[];
}

export interface ZoneNode {
  name: string;
  state: string;
  created: string;
  gpus: number;
  project: string;
}

export interface Zones {
  label: string;
  zones: {
    name: string;
    ready: number;
    unready: number;
    total: number;
    gpus: number;
    nodes: ZoneNode[];
  }[];
  projects: string[];
}

export interface UsageFigures {
  gpuHours: number;
  ensuredGpuHours: number;
  borrowedGpuHours: number;
  busyGpuHours: number;
  idleGpuHours: number;
  admissions: number;
  waitSeconds: number;
  preemptions: number;
}

export interface UsageAccount extends UsageFigures {
  name: string;
  models: Record<string, number>;
}

export interface Usage {
  since: string;
  until: string;
  projects: UsageAccount[];
  namespaces: UsageAccount[];
  days: (UsageFigures & { day: string })[];
  csv: string;
  notes: string[];
}

export interface Users {
  users: { name: string; kind: string; projects: { name: string; role: string }[] }[];
  notes: string[];
}

export interface QuotaSums {
  ensuredGpus: number;
  usedGpus: number;
  borrowedGpus: number;
  running: number;
  waiting: number;
}

export type ClusterTotals = Partial<Totals & QuotaSums>;

export interface Clusters {
  contexts: { name: string; answers: boolean; error: string }[];
  clusters: (ClusterTotals & { context: string })[];
  totals: ClusterTotals;
  projects: (QuotaSums & { name: string; clusters: number })[];
  notes: string[];
}
