/** The `audit` command's work: gather the report, write it, and settle the exit status. */

import type { Command } from 'commander';
import { STDIN_PATH } from '../../manifests/files.ts';
import { readManifests } from '../../manifests/read.ts';
import type { Audit } from '../../report/report.ts';
import { writeReport } from '../../report/write.ts';
import { type ProgressLine, progressOn } from '../../terminal/progress.ts';
import { coloursFor, counted, listed, printable } from '../../terminal/text.ts';
import { EXIT, UserError } from '../../workload/user-error.ts';
import { factsFromFlags } from '../flags.ts';
import { readPolicyFile } from '../policy-file.ts';
import { auditFiles } from './files.ts';
import { type AuditFlags, auditCommand, checkFlags, showsPatches } from './flags.ts';
import { countFailing, whyAtRisk } from './gates.ts';
import { describeFacts, staleAcceptanceNotes } from './notes.ts';

export function registerAudit(program: Command): void {
  auditCommand(program).action((paths: string[], flags: AuditFlags, command: Command) => {
    checkFlags(command, paths, flags);
    return runAudit(paths, flags, program.version() ?? '');
  });
}

async function runAudit(paths: readonly string[], flags: AuditFlags, toolVersion: string): Promise<void> {
  const progress = progressOn(process.stderr);
  const gathering = flags.cluster ? fromCluster(flags, progress) : fromFiles(paths, flags, progress);
  const report = { ...(await gathering.finally(progress.clear)), toolVersion };
  const options = { colours: coloursFor(process.stdout), verbose: flags.verbose === true };
  await writeReport(report, flags.format, options, process.stdout);

  // A table on the terminal has just shown them.
  if (flags.format !== 'table' || !process.stdout.isTTY) {
    for (const gap of report.gaps) process.stderr.write(`${printable(gap.message)}\n`);
  }
  if (report.gaps.some(({ reason }) => reason === 'unreadable')) {
    throw new UserError('Some of the input could not be read, and is missing from the report.');
  }
  const { workloads } = report.rehearsal ?? report;
  if (workloads.length === 0 && report.gaps.some(({ hidesWorkloads }) => hidesWorkloads)) {
    throw new UserError('No workload could be audited: listing them was denied.');
  }
  const failing = countFailing(workloads, flags.failOn);
  if (failing > 0)
    throw new UserError(`--fail-on ${flags.failOn}: ${counted(failing, 'workload')} failed.`, EXIT.failed);
  const { failOnOutlook = [] } = flags;
  const atRisk = whyAtRisk(report, failOnOutlook);
  if (atRisk) throw new UserError(`--fail-on-outlook ${failOnOutlook.join()}: ${atRisk}.`, EXIT.failed);
}

async function fromFiles(paths: readonly string[], flags: AuditFlags, progress: ProgressLine): Promise<Audit> {
  const policy = readPolicyFile(flags.policy);
  const facts = factsFromFlags(flags);
  const now = Date.now();
  async function* files() {
    let count = 0;
    for await (const file of readManifests(paths)) {
      progress.count('file', ++count);
      yield file;
    }
  }
  const names = (paths.length > 0 ? paths : [STDIN_PATH]).map((path) =>
    path === STDIN_PATH ? 'standard input' : path,
  );
  const options = { policy, facts, now, showsPatches: showsPatches(flags), namespace: flags.namespace };
  return {
    source: 'files',
    subject: listed(names, 3),
    notes: [
      `Policy: ${flags.policy ?? 'built-in'}.`,
      `Assuming ${describeFacts(facts)}, and no quota but those in the files.`,
      'The outlook assumes that the cluster holds nothing but these objects, and has spare nodes.',
      ...staleAcceptanceNotes(policy, now),
    ],
    ...(await auditFiles(files(), options)),
  };
}

/** An audit of files need not load the cluster client. */
async function fromCluster(flags: AuditFlags, progress: ProgressLine): Promise<Audit> {
  return (await import('./cluster.ts')).auditCluster(flags, progress);
}
