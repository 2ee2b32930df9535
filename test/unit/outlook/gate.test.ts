import { expect, it } from 'vitest';
import { foresee } from './cluster.ts';
import { GATE_CASES } from './gate-cases.ts';

const rehearse = (workload, { beside = [], ...around }) =>
  foresee({ workloads: [workload, ...beside], nodes: ['a', 'b', 'c'], drain: { nodes: ['a'] }, ...around });

it.each(GATE_CASES)('a drain of %s', (_what, workload, around, expected, words) => {
  const { outlooks, rehearsal } = rehearse(workload, around);
  const risks = outlooks.web.risks.filter(({ event }) => event === 'drain');
  expect([outlooks.web.drain, ...risks.map(({ code }) => code)].join(' ')).toBe(expected);
  expect(risks.map(({ message }) => message).join()).toContain(words);
  for (const { message, remedy, isPossible } of risks) {
    expect(remedy.summary).not.toBe('');
    if (isPossible) expect(message.replace(remedy.summary, '')).toMatch(/\bcan\b/);
  }
  if (rehearsal) expect(rehearsal.blocked.map(({ node }) => node)).toEqual(expected.startsWith('stuck') ? ['a'] : []);
});

it.each([
  ['an emptyDir', { steps: [{ kubectlFlags: ['--delete-emptydir-data'] }] }],
  ['that with an emptyDir', { steps: [{ kubectlFlags: ['--delete-emptydir-data'] }] }],
  ['a bare pod', { steps: [{ kubectlFlags: ['--force'] }] }],
  ['room for each pod, and not for all', { sparesNeeded: 1 }],
])('says what the drain of %s needs', (name, needs) => {
  const [, workload, around] = GATE_CASES.find(([what]) => what === name);
  expect(rehearse(workload, around).rehearsal).toMatchObject(needs);
});
