/** Whether a workload keeps a node from emptying, and why. It does no I/O. */
import type { Foreseen } from '../model/drain/rehearse.ts';
import { risksOfIncidents } from '../outlook/drain.ts';
import type { PartialRisk } from '../outlook/risks.ts';
import type { Subject } from '../outlook/workload-state.ts';

export interface Block extends Pick<Foreseen, 'node' | 'pod'> {
  readonly risk: PartialRisk;
}

/** Of the incidents of one workload, in the drain of one node. A pod that comes back can still be evicted. */
export function blockIn(incidents: readonly Foreseen[], subject: Subject): Block | undefined {
  const staying = incidents.filter(({ is }) => is !== 'comes-back');
  const blocking = staying.find(({ blocks, isCertain }) => blocks && isCertain);
  const risk = blocking && risksOfIncidents(staying, subject).find(({ outlook }) => outlook === 'stuck');
  return risk && { node: blocking.node, pod: blocking.pod, risk };
}

export function describeBlock({ node, pod, risk }: Block, seconds: number): string {
  const fact = `The node ${node} has been cordoned or marked for removal for over ${seconds}s`;
  return `${fact}, and the pod ${pod} blocks its drain (${risk.code}): ${risk.message}.`;
}
