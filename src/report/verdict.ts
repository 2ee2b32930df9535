/**
 * A rehearsal's verdict: what an engineer must know before the first drain. It covers the whole cluster, whichever
 * workloads the report lists.
 */

import { riskWords } from '../outlook/acceptance.ts';
import type { Step } from '../outlook/rehearsal.ts';
import { gravest, type Outlook, type PartialRisk, type RiskCode } from '../outlook/risks.ts';
import { counted, listed } from '../terminal/text.ts';
import { groupBy } from '../workload/json.ts';
import { type Gap, keyOf, type RehearsalReport, type WorkloadReport } from './report.ts';
import { countWords, type MergedRisk, mergedRisks } from './risks.ts';

interface Cause {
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

/** Accepted risks count too: they happen all the same. */
export function verdictOf({ workloads, blocked }: RehearsalReport, gaps: readonly Gap[]): Outlook {
  if (blocked.length > 0) return 'stuck';
  const risks = workloads.flatMap((workload) => mergedRisks(workload, ['drain']));
  return gravest([...risks, ...gaps.map(({ outlook = 'safe' }) => ({ outlook }))]);
}

export function verdictWords(rehearsal: RehearsalReport, gaps: readonly Gap[]): VerdictWords {
  const { blocked, workloads, whyNoHolds } = rehearsal;
  const outlook = verdictOf(rehearsal, gaps);
  const blocking = new Set(blocked.flatMap(({ blockers }) => blockers.map(({ workload }) => workload)));
  const dark = affectedBy(workloads, 'outage');
  const short = affectedBy(workloads, 'stuck').filter(({ workload }) => !blocking.has(keyOf(workload)));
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
    headline: facts.length > 0 ? `${facts.join('; ')}.` : headlineWithNoTrouble(rehearsal, outlook),
    advice: [
      ...sparesWords(rehearsal),
      ...(whyNoHolds ? [noHoldsWords(whyNoHolds)] : []),
      ...gaps.flatMap((gap) => (gap.outlook ? `Not seen: ${gap.message}` : [])),
      ...countWords(
        affectedBy(workloads, 'lossy').map(({ risks }) => risks),
        'can lose requests or work',
      ),
    ],
    groups: groups.filter(({ troubles }) => troubles.length > 0),
    steps: stepWords(rehearsal),
    command: commandWords(rehearsal),
  };
}

interface Affected {
  readonly workload: WorkloadReport;
  readonly risks: readonly MergedRisk[];
}

function affectedBy(workloads: readonly WorkloadReport[], outlook: Outlook): Affected[] {
  return workloads.flatMap((workload) => {
    const risks = mergedRisks(workload, ['drain']).filter((risk) => risk.outlook === outlook);
    return risks.length > 0 ? { workload, risks } : [];
  });
}

/** `key` is a `workloadKey`. */
function causeOf(key: string, risk: PartialRisk): Cause {
  return { workload: key.replace(/^([^/]*)\/(.*)$/s, '$2 in $1'), code: risk.code, message: riskWords(risk) };
}

const troubleOf = ({ workload, risks }: Affected): Trouble => ({
  causes: risks.map((risk) => causeOf(keyOf(workload), risk)),
});

function blockedNodes({ blocked }: RehearsalReport): Trouble[] {
  const each = blocked.map(({ node, blockers }) => ({
    node,
    causes: blockers.map((risk) => causeOf(risk.workload, risk)),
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

function byCertainty(affected: readonly Affected[], verb: string): string[] {
  const possible = affected.filter(({ risks }) => isOnlyPossible(risks)).length;
  const counts = { will: affected.length - possible, can: possible };
  return Object.entries(counts).flatMap(([modal, count]) =>
    count > 0 ? `${counted(count, 'workload')} ${modal} ${verb}` : [],
  );
}

function headlineWithNoTrouble({ nodes }: RehearsalReport, outlook: Outlook): string {
  if (outlook === 'unknown') return 'Something that decides this drain could not be read.';
  const empties = `${nodes.length === 1 ? nodes[0] : `The ${nodes.length} nodes`} will empty, and no workload goes dark`;
  return outlook === 'lossy' ? `${empties}, but requests or work can be lost.` : `${empties}.`;
}

function sparesWords({ sparesNeeded: more, spare }: RehearsalReport): string[] {
  if (more === 0) return [];
  if (more === undefined) return ['Some pods fit on no node, and adding spare nodes did not help.'];
  const nodes = counted(more, spare > 0 ? 'more spare node' : 'spare node');
  return [`${nodes} would make enough room: rehearse with --spare ${spare + more}.`];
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

/** For a POSIX shell. */
const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** Undefined where an autoscaler drains, or the nodes are not known. */
export function drainCommand({ drainer, connection }: RehearsalReport, step: Step | undefined): string | undefined {
  if (drainer !== 'kubectl' || !step) return undefined;
  return ['kubectl', 'drain', ...step.nodes, ...step.kubectlFlags, ...connection].map(quoted).join(' ');
}

export const noHoldsWords = (why: string): string =>
  `The policy turns holds on, but this report assumes that no eviction is held: ${why}.`;
