/** The `audit` command's work: gather the report, write it, and settle the exit status. */
import type { Command } from 'commander';
import { samePatience } from '../../guard/stall.ts';
import { STDIN_PATH } from '../../manifests/files.ts';
import { readManifests } from '../../manifests/read.ts';
import type { Report } from '../../report/report.ts';
import { noHoldsWords } from '../../report/verdict.ts';
import { writeReport } from '../../report/write.ts';
import type { ClusterFacts } from '../../rules/rule.ts';
import { type ProgressLine, progressOn } from '../../terminal/progress.ts';
import { coloursFor, counted, listed, printable } from '../../terminal/text.ts';
import { EXIT, UserError } from '../../workload/user-error.ts';
import { type ClusterFlags, factsFromFlags } from '../flags.ts';
import { readPolicyFile } from '../policy-file.ts';
import { auditFiles } from './files.ts';
import { type AuditFlags, auditCommand, checkSource } from './flags.ts';
import { countFailing, whyAtRisk } from './gates.ts';
import { isRehearsal } from './rehearsal-flags.ts';
import { staleAcceptanceNotes } from './stale-acceptances.ts';

type Gathered = Omit<Report, 'toolVersion'>;

const LABEL_ONLY = 'namespaces have opted in, but no install of the chart was found: modes go by the labels alone';

/** Checking them takes time, which the other formats are spared. */
const showsPatches = ({ format }: AuditFlags): boolean => ['json', 'markdown'].includes(format);

export function registerAudit(program: Command): void {
  auditCommand(program).action((paths: string[], flags: AuditFlags, command: Command) => {
    checkSource(command, paths, flags);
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

async function fromFiles(paths: readonly string[], flags: AuditFlags, progress: ProgressLine): Promise<Gathered> {
  const policy = readPolicyFile(flags.policy);
  const facts = factsFromFlags(flags);
  const now = Date.now();
  async function* files() {
    let count = 0;
    for await (const file of readManifests(paths)) {
      count++;
      progress.show(() => `Reading: ${counted(count, 'file')}`);
      yield file;
    }
  }
  const names = (paths.length > 0 ? paths : [STDIN_PATH]).map((path) =>
    path === STDIN_PATH ? 'standard input' : path,
  );
  return {
    source: 'files',
    subject: listed(names, 3),
    notes: [
      `Policy: ${flags.policy ?? 'built-in'}.`,
      `Assuming ${describeFacts(facts)}, and no quota but those in the files.`,
      'The outlook takes the files for all that there is, and assumes spare nodes.',
      ...staleAcceptanceNotes(policy, now),
    ],
    ...(await auditFiles(files(), {
      policy,
      facts,
      now,
      showsPatches: showsPatches(flags),
      namespace: flags.namespace,
    })),
  };
}

async function fromCluster(flags: AuditFlags, progress: ProgressLine): Promise<Gathered> {
  // A bad flag is reported before any cluster is contacted.
  factsFromFlags(flags);
  progress.show(() => 'Connecting');
  // An audit of files need not load the cluster client.
  const [{ withSession }, { auditCluster }, { listingFilter, requestFrom }] = await Promise.all([
    import('../session.ts'),
    import('./cluster.ts'),
    import('./rehearsal.ts'),
  ]);
  const rehearses = isRehearsal(flags);
  const { namespace, selector } = rehearses ? ({} as ClusterFlags) : flags;
  return withSession({ ...flags, namespace, allNamespaces: true }, async (session) => {
    const now = new Date();
    const facts = factsFromFlags(flags, session.facts);
    const rehearsal = rehearses ? await requestFrom(session, flags) : undefined;
    const isListed = rehearses ? await listingFilter(session, flags) : () => true;
    const { workloads, gaps, played, whyNoHolds, usedAcceptances } = await auditCluster(
      { ...session, facts },
      {
        selector,
        rehearsal,
        keepsChanges: flags.format === 'table' ? flags.verbose === true : ['json', 'html'].includes(flags.format),
        showsPatches: showsPatches(flags),
        now: now.getTime(),
        seconds: { ...samePatience(flags.stalledAfter), unschedulable: 0 },
        onProgress: (what, count) => progress.show(() => `Reading: ${counted(count, what)}`),
        onPlay() {
          // It is drawn once only, so it must not wait for its turn.
          progress.clear();
          progress.show(
            () => `Rehearsing the drain of ${rehearsal ? counted(rehearsal.nodes.length, 'node') : 'each node'}`,
          );
        },
      },
    );
    const isLabelOnly = session.installation.state === 'absent' && workloads.some(({ mode }) => mode);
    const isWhole = !rehearses && namespace === undefined && selector === undefined && gaps.length === 0;
    const isWhatIf = flags.kubeVersion !== undefined || flags.zones || flags.karpenter;
    return {
      source: 'cluster',
      subject: describeScope(session.client.context, flags),
      takenAt: now.toISOString(),
      notes: [
        `Policy: ${session.policyLine}.`,
        `${isWhatIf ? 'Assuming' : 'Cluster:'} ${describeFacts(facts)}.`,
        ...[...session.notes, ...(isLabelOnly ? [LABEL_ONLY] : [])].map((note) => `Note: ${note}.`),
        ...(whyNoHolds && !played && session.policySource === 'installed' ? [noHoldsWords(whyNoHolds)] : []),
        ...staleAcceptanceNotes(session.policy, now.getTime(), isWhole ? usedAcceptances : undefined),
      ],
      workloads: workloads.filter(isListed),
      gaps,
      rehearsal: played && { ...played, pool: flags.pool, workloads, whyNoHolds, connection: kubectlConnection(flags) },
    };
  });
}

function describeScope(context: string, { namespace, selector, node, pool }: AuditFlags): string {
  const parts = [
    `cluster ${context}`,
    namespace && `namespace ${namespace}`,
    selector && `labels ${selector}`,
    node && `drain of ${node.length > 1 ? 'nodes' : 'node'} ${listed(node, 3)}`,
    pool && `upgrade of the nodes with ${pool}`,
  ];
  return parts.filter(Boolean).join(', ');
}

function kubectlConnection(flags: AuditFlags): string[] {
  return (['kubeconfig', 'context'] as const).flatMap((flag) => (flags[flag] ? `--${flag}=${flags[flag]}` : []));
}

function describeFacts({ minorVersion, zoneCount, hasKarpenter }: ClusterFacts): string {
  return `Kubernetes 1.${minorVersion}, ${zoneCount > 1 ? 'several zones' : 'one zone'}${hasKarpenter ? ', Karpenter' : ''}`;
}
