/** The entries of a cluster's report. They are all held until the end, to be sorted and summed up, so they are kept small. */
import { shared } from '../../model/state/shared.ts';
import { type Drains, outlookOf, risksOf } from '../../outlook/outlook.ts';
import { withPatches } from '../../outlook/remedies.ts';
import type { WorkloadReport } from '../../report/report.ts';
import { UserError } from '../../workload/user-error.ts';
import type { Audited } from './cluster-workload.ts';

export const MAX_WORKLOADS = 100_000;

/** Most workloads get the same findings and changes as many others, and can do with one copy. */
const oneCopy = <Part extends object>(part: Part): Part => shared(part) ?? part;
const oneCopyOfEach = <Part extends object>(parts: readonly Part[]): readonly Part[] => oneCopy(parts.map(oneCopy));

export class Entries {
  readonly all: WorkloadReport[] = [];
  /** The indexes of the policy's accepted risks that some workload has. */
  readonly usedAcceptances = new Set<number>();

  /** Gives the entry its outlook. `drains` is absent for a workload with no running pod. */
  add({ entry, profile, trials }: Audited, drains?: Drains): void {
    if (this.all.length >= MAX_WORKLOADS) {
      throw new UserError(
        `One audit takes at most ${MAX_WORKLOADS.toLocaleString('en')} workloads, and the cluster has more. Audit it in parts, with --namespace or --selector.`,
      );
    }
    const outlook = profile && withPatches(outlookOf(profile, drains), trials);
    this.all.push({
      ...entry,
      findings: oneCopyOfEach(entry.findings),
      changes: oneCopyOfEach(entry.changes),
      timeline: entry.timeline && oneCopy(entry.timeline),
      outlook: outlook && oneCopy({ ...outlook, risks: oneCopyOfEach(outlook.risks) }),
    });
    if (!outlook || profile.acceptances.length === 0) return;
    // The guard goes by today's risks, so an entry for one that our values will remove is still of use.
    const codes = new Set([...outlook.risks, ...risksOf(profile, 'today', drains)].map(({ code }) => code));
    for (const { index, risk } of profile.acceptances) if (codes.has(risk)) this.usedAcceptances.add(index);
  }
}
