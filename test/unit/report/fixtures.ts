/** Reports made by hand, so that the formats are tested apart from the rules. */

import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { WorkloadOutlook } from '../../../src/outlook/outlook.ts';
import { type Disruption, gravest, RISKS, type RiskCode } from '../../../src/outlook/risks.ts';
import type { RehearsalReport, Report, WorkloadReport } from '../../../src/report/report.ts';
import { type Format, writeReport } from '../../../src/report/write.ts';
import { finding } from '../../../src/rules/finding.ts';
import type { Timeline } from '../../../src/rules/shutdown/timeline.ts';
import { coloursFor } from '../../../src/terminal/text.ts';

export const TIMELINE: Timeline = {
  grace: 60,
  graceFrom: 'steadyroll',
  sleep: 5,
  sleepFrom: 'steadyroll',
  stop: 10,
  drain: 30,
  drainFrom: 'steadyroll',
  margin: 15,
};

export function entry(overrides: Partial<WorkloadReport> = {}): WorkloadReport {
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    namespace: 'shop',
    name: 'web',
    status: 'would-change',
    findings: [finding('surge-added', 'Surge is set.'), finding('grace-set', 'Grace is set.')],
    changes: [
      { path: ['spec', 'template', 'spec', 'terminationGracePeriodSeconds'], isEntry: false, from: 30, to: 60 },
    ],
    maxSurge: '25%',
    timeline: TIMELINE,
    ...overrides,
  };
}

export const riskOf = (code: RiskCode, message = `Mend ${code}.`) => ({
  code,
  outlook: RISKS[code][0],
  message,
  remedy: { summary: message },
});

/** An outlook with these risks, which is the same today unless `today` says otherwise. */
export function outlookOf(codes: Partial<Record<Disruption, RiskCode[]>>, today = {}): WorkloadOutlook {
  const of = (event: Disruption) => (codes[event] ?? []).map((code) => ({ ...riskOf(code), event }));
  const outlooks = { deploy: gravest(of('deploy')), drain: codes.drain && gravest(of('drain')) };
  return { ...outlooks, risks: [...of('deploy'), ...of('drain')], today: { ...outlooks, ...today } };
}

const IDLE_SPREAD = { ...finding('spread-added', 'Spreads.'), idle: true } as const;

/** One workload for each way of surviving or not, and one with no outlook. */
export const OUTLOOK_SAMPLES = [
  entry({ name: 'saved', outlook: outlookOf({ drain: [] }, { drain: 'outage' }) }),
  entry({ name: 'agent', kind: 'DaemonSet', outlook: outlookOf({}) }),
  entry({ name: 'leaky', outlook: outlookOf({ deploy: ['no-sleep'], drain: ['no-sleep'] }) }),
  entry({
    name: 'single',
    findings: [IDLE_SPREAD],
    outlook: outlookOf({ deploy: ['recreate'], drain: ['one-replica'] }),
  }),
  entry({ name: 'paused', outlook: outlookOf({ deploy: ['manual-rollout'], drain: [] }) }),
  entry({ name: 'hidden', outlook: outlookOf({ deploy: ['unseen'], drain: ['unseen'] }) }),
  entry({ name: 'by-reference', status: 'unchanged', findings: [] }),
];

export function report(workloads: WorkloadReport[], overrides: Partial<Report> = {}): Report {
  const notes = ['Policy: built-in.'];
  return { toolVersion: '1.2.3', source: 'files', subject: 'manifests', notes, workloads, gaps: [], ...overrides };
}

/** The drain of node-3, unless `overrides` says otherwise. */
export function rehearsed(workloads: WorkloadReport[], overrides: Partial<RehearsalReport> = {}): Report {
  const { nodes = ['node-3'] } = overrides;
  const request = { nodes, atOnce: undefined, spare: 0, drainer: 'kubectl' } as const;
  const found = { steps: [{ nodes, evictions: workloads.length, kubectlFlags: [] }], blocked: [], sparesNeeded: 0 };
  return report(workloads, {
    source: 'cluster',
    rehearsal: { ...request, ...found, workloads, connection: [], ...overrides },
  });
}

export async function rendered(source: Report, format: Format, { verbose = false, isTTY = false } = {}) {
  const output = new PassThrough();
  const written = text(output);
  await writeReport(source, format, { colours: coloursFor({ isTTY }, {}), verbose }, output);
  output.end();
  return written;
}

/** A report with `words` in every place that holds users' text. */
export function reportQuoting(words: string): Report {
  const workload = entry({
    kind: words,
    namespace: words,
    name: words,
    place: { file: words, line: 1 },
    maxSurge: words,
    outlook: { ...outlookOf({}), risks: [{ ...riskOf('one-replica', words), event: 'drain' }] },
    findings: [finding('surge-added', words), finding('annotation-invalid', words)],
    changes: [{ path: ['containers', { name: words }, words], isEntry: false, to: { [words]: [words] } }],
  });
  const gaps = [{ reason: 'unreadable', hidesWorkloads: true, message: words, file: words }] as const;
  return report([workload], { subject: words, notes: [words], gaps });
}

/** The same, for a rehearsal. */
export function rehearsalQuoting(words: string): Report {
  const whole = reportQuoting(words);
  const blockers = [{ ...riskOf('bare-pod', words), workload: `${words}/${words}/${words}`, pod: words }];
  const { rehearsal } = rehearsed([...whole.workloads], {
    nodes: [words],
    pool: words,
    blocked: [{ node: words, blockers }],
    whyNoHolds: words,
    connection: [words],
  });
  return { ...whole, rehearsal, gaps: whole.gaps.map((gap) => ({ ...gap, outlook: 'unknown' })) };
}
