/** A rehearsal's verdict in words, for the table and the page: what an engineer must know before the first drain. */
import { riskWords } from '../outlook/acceptance.ts';
import type { Outlook, RiskCode } from '../outlook/risks.ts';
import { counted, listed } from '../terminal/text.ts';
import { groupBy } from '../workload/json.ts';
import { type Gap, keyOf, type RehearsalReport, type WorkloadReport } from './report.ts';
import { mergedRisks } from './risks.ts';
import { drainCommand, noHoldsWords, verdictOf } from './verdict.ts';

export interface Cause {
  /** Such as `Deployment/web in shop`. */
  readonly workload: string;
  readonly code: RiskCode;
  readonly message: string;
}

export interface Trouble {
  /** For nodes that will not empty: all that have just these causes. */
  readonly nodes?: readonly string[];
  readonly causes: readonly Cause[];
}

export interface TroubleGroup {
  readonly title: string;
  readonly outlook: Outlook;
  readonly troubles: readonly Trouble[];
}

export interface VerdictWords {
  readonly outlook: Outlook;
  readonly headline: string;
  /** A sentence each. */
  readonly advice: readonly string[];
  readonly groups: readonly TroubleGroup[];
  readonly steps: readonly string[];
  readonly command: { readonly label: string; readonly text: string; readonly warnings: readonly string[] } | undefined;
}

const FLAG_WARNINGS: Readonly<Record<string, string>> = {
  '--force': '--force deletes the pods that have no controller, and nothing replaces them.',
  '--delete-emptydir-data': '--delete-emptydir-data loses what the pods keep in an emptyDir.',
};

export function verdictWords(rehearsal: RehearsalReport, gaps: readonly Gap[]): VerdictWords {
  const { blocked, workloads, whyNoHolds } = rehearsal;
  const outlook = verdictOf(rehearsal, gaps);
  const blocking = new Set(blocked.flatMap(({ blockers }) => blockers.map(({ workload }) => workload)));
  const dark = metBy(workloads, 'outage');
  const short = metBy(workloads, 'stuck').filter(({ workload }) => !blocking.has(keyOf(workload)));
  const groups: TroubleGroup[] = [
    { title: 'Nodes that do not empty', outlook: 'stuck', troubles: blockedNodes(rehearsal) },
    { title: 'Workloads that go dark', outlook: 'outage', troubles: dark.map(troubleOf) },
    { title: 'Workloads that do not recover', outlook: 'stuck', troubles: short.map(troubleOf) },
  ];
  const facts = [
    ...blockedWords(rehearsal),
    ...byCertainty(dark, 'go dark'),
    ...byCertainty(short, 'be left short of pods'),
  ];
  return {
    outlook,
    headline: facts.length > 0 ? `${facts.join('; ')}.` : calmWords(rehearsal, outlook),
    advice: [
      ...sparesWords(rehearsal),
      ...(whyNoHolds ? [noHoldsWords(whyNoHolds)] : []),
      ...gaps.flatMap((gap) => (gap.outlook ? `Not seen: ${gap.message}` : [])),
      ...lossWords(metBy(workloads, 'lossy')),
    ],
    groups: groups.filter(({ troubles }) => troubles.length > 0),
    steps: stepWords(rehearsal),
    command: commandWords(rehearsal),
  };
}

interface Met {
  readonly workload: WorkloadReport;
  readonly risks: ReturnType<typeof mergedRisks>;
}

function metBy(workloads: readonly WorkloadReport[], outlook: Outlook): Met[] {
  return workloads.flatMap((workload) => {
    const risks = mergedRisks(workload, ['drain']).filter((risk) => risk.outlook === outlook);
    return risks.length > 0 ? { workload, risks } : [];
  });
}

/** From a `workloadKey`. */
const nameOf = (key: string): string => key.replace(/^([^/]*)\/(.*)$/s, '$2 in $1');

const troubleOf = ({ workload, risks }: Met): Trouble => ({
  causes: risks.map((risk) => ({ workload: nameOf(keyOf(workload)), code: risk.code, message: riskWords(risk) })),
});

function blockedNodes({ blocked }: RehearsalReport): Trouble[] {
  const each = blocked.map(({ node, blockers }) => ({
    node,
    causes: blockers.map((risk) => ({ workload: nameOf(risk.workload), code: risk.code, message: riskWords(risk) })),
  }));
  return [...groupBy(each, ({ causes }) => JSON.stringify(causes)).values()].map((alike) => ({
    nodes: alike.map(({ node }) => node),
    causes: alike[0]?.causes ?? [],
  }));
}

const isOnlyPossible = (risks: readonly { readonly isPossible?: true }[]): boolean =>
  risks.length > 0 && risks.every(({ isPossible }) => isPossible);

function blockedWords({ blocked, nodes }: RehearsalReport): string[] {
  const possible = blocked.filter(({ blockers }) => isOnlyPossible(blockers)).length;
  const share = (count: number, verb: string): string[] =>
    count > 0 ? [`${nodes.length === 1 ? nodes[0] : `${count} of ${nodes.length} nodes`} ${verb}`] : [];
  return [...share(blocked.length - possible, 'will not empty'), ...share(possible, 'can fail to empty')];
}

function byCertainty(met: readonly Met[], verb: string): string[] {
  const possible = met.filter(({ risks }) => isOnlyPossible(risks)).length;
  const counts = { will: met.length - possible, can: possible };
  return Object.entries(counts).flatMap(([modal, count]) =>
    count > 0 ? `${counted(count, 'workload')} ${modal} ${verb}` : [],
  );
}

function calmWords({ nodes }: RehearsalReport, outlook: Outlook): string {
  if (outlook === 'unknown') return 'Something that decides this drain could not be read.';
  const empties = `${nodes.length === 1 ? nodes[0] : `The ${nodes.length} nodes`} will empty, and no workload goes dark`;
  return outlook === 'lossy' ? `${empties}, but requests or work can be lost.` : `${empties}.`;
}

function sparesWords({ sparesNeeded: more, spare }: RehearsalReport): string[] {
  if (more === 0) return [];
  if (more === undefined) return ['Some pods find no room, and no number of spare nodes was found that cures it.'];
  const nodes = counted(more, spare > 0 ? 'more spare node' : 'spare node');
  return [`${nodes} would cure the lack of room: rehearse with --spare ${spare + more}.`];
}

function lossWords(met: readonly Met[]): string[] {
  const codes = new Set(met.flatMap(({ risks }) => risks.map(({ code }) => code)));
  return met.length > 0
    ? [`${counted(met.length, 'workload')} can lose requests or work (${listed([...codes])}).`]
    : [];
}

function stepWords({ steps, spare, atOnce, drainer }: RehearsalReport): string[] {
  const verb = drainer === 'kubectl' ? 'Drain' : `Let ${drainer} drain`;
  const drains = steps.map(({ nodes, evictions, kubectlFlags }) => {
    const flags =
      drainer === 'kubectl' && steps.length > 1 && kubectlFlags.length > 0 ? ` with ${kubectlFlags.join(' ')}` : '';
    const after = atOnce === undefined ? '' : `, and bring ${nodes.length === 1 ? 'it' : 'them'} back empty`;
    return `${verb} ${listed(nodes)} (${counted(evictions, 'eviction')})${flags}${after}`;
  });
  return spare > 0 ? [`Add ${counted(spare, 'spare node')}`, ...drains] : drains;
}

function commandWords(rehearsal: RehearsalReport): VerdictWords['command'] {
  const { steps } = rehearsal;
  const text = drainCommand(rehearsal, steps[0]);
  if (text === undefined) return undefined;
  const label = steps.length > 1 ? 'The first drain' : 'The command';
  const flags = new Set(steps.flatMap(({ kubectlFlags }) => kubectlFlags));
  return { label, text, warnings: [...flags].flatMap((flag) => FLAG_WARNINGS[flag] ?? []) };
}
