/** Trials that once failed, by what each shows. To add one, paste the JSON that a failure prints. */
import type { RollTrial } from './trial.ts';

export const CASES: Record<string, RollTrial> = {
  'the fix rolls on a full pool whose old pods are all unready': {
    kind: 'Deployment',
    replicas: 4,
    room: 0,
    events: [
      { do: 'turn-unready', pods: 4 },
      { do: 'deploy', release: 'good' },
    ],
  },
  'a rollback rolls under a full quota': {
    kind: 'Deployment',
    replicas: 4,
    room: 4,
    quota: 4,
    annotations: { 'steadyroll.dev/allow': 'quota' },
    events: [{ do: 'deploy', release: 'good' }, { do: 'roll-back' }],
  },
  'a Deployment passes a node that cannot pull': {
    kind: 'Deployment',
    replicas: 4,
    room: 3,
    events: [
      { do: 'break-pulls', at: 1 },
      { do: 'deploy', release: 'good' },
    ],
  },
  'a bad release stays on one node of a DaemonSet': {
    kind: 'DaemonSet',
    replicas: 5,
    room: 5,
    events: [{ do: 'deploy', release: 'never-ready' }],
  },
  'a node that rejects pods gets no flood, and a pod once it has recovered': {
    kind: 'DaemonSet',
    replicas: 3,
    room: 3,
    events: [{ do: 'reject-pods' }, { do: 'deploy', release: 'good', heldAt: 1 }, { do: 'heal-nodes' }],
  },
  'edits do not put off the end of a stall': {
    kind: 'Deployment',
    replicas: 4,
    room: 0,
    events: [{ do: 'deploy', release: 'good', heldAt: 0 }, { do: 'edit' }],
  },
  'the end of a rejection takes a bad release to no further node': {
    kind: 'DaemonSet',
    replicas: 4,
    room: 4,
    events: [{ do: 'reject-pods' }, { do: 'deploy', release: 'never-ready' }, { do: 'heal-nodes' }],
  },
  'scaling up passes a node that cannot pull': {
    kind: 'Deployment',
    replicas: 1,
    room: 3,
    events: [
      { do: 'break-pulls', at: 1 },
      { do: 'deploy', release: 'good' },
      { do: 'scale', to: 4 },
    ],
  },
  'a node dies while the new pod waits for a lock': {
    kind: 'DaemonSet',
    replicas: 2,
    room: 2,
    events: [{ do: 'deploy', release: 'locking', heldAt: 0 }, { do: 'kill-node' }],
  },
  'a roll goes on each time a full quota has room': {
    kind: 'Deployment',
    replicas: 4,
    room: 4,
    quota: 4,
    annotations: { 'steadyroll.dev/allow': 'quota' },
    events: [
      { do: 'turn-unready', pods: 2 },
      { do: 'deploy', release: 'good' },
    ],
  },
  'a rollback after a bad release went past a rejecting node': {
    kind: 'DaemonSet',
    replicas: 3,
    room: 0,
    events: [
      { do: 'reject-pods' },
      { do: 'deploy', release: 'never-ready', heldAt: 0 },
      { do: 'break-pulls', at: 1 },
      { do: 'roll-back' },
    ],
  },
};
