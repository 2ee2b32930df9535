/** The plan of `adopt` or `revert`, and its progress, as lines for a terminal. */

import type { Session } from '../../cluster/session.ts';
import { paceOf } from '../../model/pace.ts';
import { changeLine } from '../../report/field-changes.ts';
import { type Colours, counted, listed, printable } from '../../terminal/text.ts';
import { workloadTitle } from '../select.ts';
import type { StepCounts, StepEvent } from './carry-out.ts';
import type { Operation } from './operation.ts';
import type { CommandPlan, Omission, PlannedStep } from './plan.ts';

const MAX_NAMED_PODS = 10;

export function planLines(plan: CommandPlan, operation: Operation, colours: Colours): string[] {
  return [
    ...plan.steps.flatMap((step) => ['', ...stepLines(step, colours)]),
    ...omissionLines(colours.bold('Left alone'), plan.left),
    ...omissionLines(colours.red(colours.bold(`Cannot ${operation.command}`)), plan.refused),
    '',
    colours.bold(summary(plan, operation)),
  ];
}

/** Looking in the wrong place must not read as "all is well": an uninstall may come next. */
export function noWorkloadsLine({ namespace }: Session, selector: string | undefined): string {
  const labels = selector === undefined ? '' : ` with the labels ${selector}`;
  const place =
    namespace === undefined ? '.' : ` in the namespace ${namespace}. Choose another with -n, or all with -A.`;
  return printable(`No workloads found${labels}${place}`);
}

function stepLines(step: PlannedStep, colours: Colours): string[] {
  const { workload, write, unfinished, graveRisks = [] } = step;
  const remarks = [
    ...(write?.notes ?? []),
    ...(write ? restartRemarks(step) : []),
    ...(unfinished ? [`waits for its unfinished rollout: ${unfinished}`] : []),
  ];
  return [
    colours.bold(printable(workloadTitle(workload))),
    ...(write?.changes ?? []).map((change) => changeLine(change, colours)),
    ...remarks.map((remark) => `  ${printable(remark)}`),
    ...graveRisks.map(({ outlook, message }) => colours.red(`  ${outlook}: ${printable(message)}`)),
  ];
}

function restartRemarks({ workload, referrers, write, pods }: PlannedStep): string[] {
  if (!write?.changesTemplate) return ['restarts no pod: the pod template stays as it is'];
  const { strategy, partition } = paceOf(workload.object, workload.served.kind);
  if (strategy === 'OnDelete') return ['restarts no pod: under OnDelete, each pod changes when you delete it'];
  const remarks = referrers.map(({ name }) => `the Rollout ${name} uses this template, and rolls with it`);
  if (partition > 0) remarks.push(`its partition keeps ${counted(partition, 'pod')} on the old revision`);
  if (!pods) return ['restarts its pods, which cannot be listed', ...remarks];
  if (pods.length === 0) return [partition > 0 ? 'restarts no pod' : 'restarts no pod: it has none', ...remarks];
  const names = pods.map(({ name }) => name);
  return [`restarts ${counted(pods.length, 'pod')}: ${listed(names, MAX_NAMED_PODS)}`, ...remarks];
}

/** A whole namespace often has one reason, which is then given once. */
function omissionLines(heading: string, omissions: readonly Omission[]): string[] {
  const lines = omissions.flatMap(({ workload, reason }, index) => [
    `  ${printable(workloadTitle(workload))}`,
    ...(omissions[index + 1]?.reason === reason ? [] : [`    ${printable(reason)}`]),
  ]);
  return lines.length > 0 ? ['', heading, ...lines] : [];
}

function summary({ steps, left, refused, settled }: CommandPlan, operation: Operation): string {
  const writes = steps.filter((step) => step.write).length;
  const pods = counted(
    steps.reduce((sum, step) => sum + (step.pods?.length ?? 0), 0),
    'pod',
  );
  const atRisk = steps.filter(({ graveRisks }) => graveRisks?.length).length;
  const atLeast = steps.some((step) => !step.pods) ? 'at least ' : '';
  const parts = [
    writes > 0 ? `${counted(writes, 'workload')} to change, ${atLeast}${pods} to restart` : 'Nothing to change',
    atRisk > 0 && `${atRisk} will have an outage or get stuck`,
    steps.length > writes && `${counted(steps.length - writes, 'rollout')} to wait for`,
    settled > 0 && `${settled} ${operation.settled}`,
    left.length > 0 && `${left.length} left alone`,
    refused.length > 0 && `${refused.length} refused`,
  ];
  return `${parts.filter(Boolean).join('; ')}.`;
}

export function eventLine({ step, state, detail }: StepEvent, steps: readonly PlannedStep[], colours: Colours): string {
  const colour = { progress: colours.dim, done: colours.green, skipped: colours.yellow, failed: colours.red }[state];
  const prefix = state === 'skipped' || state === 'failed' ? `${state}: ` : '';
  const position = `[${steps.indexOf(step) + 1}/${steps.length}]`;
  return colour(printable(`${position} ${workloadTitle(step.workload)}: ${prefix}${detail}`));
}

export function tallyText({ done, skipped, failed, notStarted }: StepCounts): string {
  const others = [
    skipped && `${skipped} skipped`,
    failed && `${failed} failed`,
    notStarted && `${notStarted} not started`,
  ];
  return [`${done} done`, ...others.filter(Boolean)].join(', ');
}
