import { expect, it } from 'vitest';
import { Entries, MAX_WORKLOADS } from '../../../src/commands/audit/entries.ts';
import type { WorkloadReport } from '../../../src/report/report.ts';
import { finding } from '../../../src/rules/finding.ts';
import { UserError } from '../../../src/workload/user-error.ts';

const entry = (name: string): WorkloadReport => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  name,
  status: 'would-change',
  findings: [finding('surge-added', 'the same for all'), finding('stale-env', `about ${name}`)],
  changes: [{ path: ['spec', 'strategy'], isEntry: false, to: { maxUnavailable: 0 } }],
});

it('keeps each entry as it was given, with one copy of what entries have in common', () => {
  const entries = new Entries();
  for (const name of ['a', 'b']) entries.add({ entry: entry(name), profile: undefined });
  expect(entries.all).toEqual([entry('a'), entry('b')]);
  const [first, second] = entries.all;
  expect(second.findings[0]).toBe(first.findings[0]);
  expect(second.changes).toBe(first.changes);
});

it('refuses the first workload past the limit, and says what to do', () => {
  const entries = new Entries();
  const small = { entry: { ...entry('a'), findings: [], changes: [] }, profile: undefined };
  for (let count = 0; count < MAX_WORKLOADS; count++) entries.add(small);
  expect(() => entries.add(small)).toThrow(UserError);
  expect(() => entries.add(small)).toThrow(/at most 100,000 workloads.*--namespace or --selector/);
});
