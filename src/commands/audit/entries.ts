/** The entries of a cluster's report. They are all held until the end, to be sorted and summed up, so they are kept small. */
import type { WorkloadReport } from '../../report/report.ts';
import { UserError } from '../../workload/user-error.ts';

export const MAX_WORKLOADS = 100_000;
/** A part that comes once, such as a message with a name in it, must not stay twice. */
const MAX_REMEMBERED_PARTS = 10_000;

export class Entries {
  readonly all: WorkloadReport[] = [];
  /** By their JSON. */
  readonly #parts = new Map<string, unknown>();

  add(entry: WorkloadReport): void {
    if (this.all.length >= MAX_WORKLOADS) {
      throw new UserError(
        `One audit takes at most ${MAX_WORKLOADS.toLocaleString('en')} workloads, and the cluster has more. Audit it in parts, with --namespace or --selector.`,
      );
    }
    const { findings, changes, timeline, outlook } = entry;
    this.all.push({
      ...entry,
      findings: this.#sharedList(findings),
      changes: this.#sharedList(changes),
      timeline: timeline && this.#shared(timeline),
      outlook: outlook && this.#shared({ ...outlook, risks: this.#sharedList(outlook.risks) }),
    });
  }

  #sharedList<Part>(parts: readonly Part[]): readonly Part[] {
    return this.#shared(parts.map((part) => this.#shared(part)));
  }

  /** Most workloads get the same findings and changes as many others, and can do with one copy. */
  #shared<Part>(part: Part): Part {
    const key = JSON.stringify(part);
    if (this.#parts.size >= MAX_REMEMBERED_PARTS) this.#parts.clear();
    if (!this.#parts.has(key)) this.#parts.set(key, part);
    return this.#parts.get(key) as Part;
  }
}
