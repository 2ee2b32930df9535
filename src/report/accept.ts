/** The report as a policy that accepts each `outage` and `stuck` risk that is not accepted yet. */

import { Document, isMap, visit } from 'yaml';
import type { Outlook, RiskCode } from '../outlook/risks.ts';
import { isGraver } from '../policy/risk-codes.ts';
import { kindName } from '../policy/schema/kinds.ts';
import { MAX_GLOB_LENGTH, NAME_GLOB, NAMESPACE_GLOB } from '../policy/schema/match.ts';
import type { Report, WorkloadReport } from './report.ts';
import { openGraveRisks } from './risks.ts';

const REASON = 'Known when the gate was set up, and not yet reviewed';

/** A glob has no escapes, so `?` stands for each character that one cannot hold as itself. */
function globFor(name: string, allowed: RegExp): string {
  const glob = name.replace(/./gs, (character) => (character !== '*' && allowed.test(character) ? character : '?'));
  return glob.length > MAX_GLOB_LENGTH ? `${glob.slice(0, MAX_GLOB_LENGTH - 1)}*` : glob || '*';
}

function matchOf({ namespace, kind, name }: WorkloadReport): object {
  // A CronJob ends the name of each Job with the minute that it is for.
  const lasting = kind === 'Job' ? name.replace(/(?<=-)\d{8}$/, '????????') : name;
  return {
    namespaces: namespace ? [globFor(namespace, NAMESPACE_GLOB)] : undefined,
    kinds: kindName.safeParse(kind).success ? [kind] : undefined,
    names: [globFor(lasting, NAME_GLOB)],
  };
}

export function* renderAccept(report: Report): Generator<string> {
  const entries = new Map<string, { match: object; risk: RiskCode; outlook: Outlook; reason: string }>();
  for (const workload of (report.rehearsal ?? report).workloads) {
    for (const { code, outlook } of openGraveRisks(report, workload)) {
      const match = matchOf(workload);
      const key = JSON.stringify([match, code]);
      if (isGraver(outlook, entries.get(key)?.outlook ?? 'safe'))
        entries.set(key, { match, risk: code, outlook, reason: REASON });
    }
  }
  // Helm reads YAML 1.1, where a name such as `no` needs quotes.
  const document = new Document({ accepted: [...entries.values()] }, { compat: 'yaml-1.1' });
  visit(document, {
    Pair(_key, { key, value }) {
      if (String(key) === 'match' && isMap(value)) value.flow = true;
    },
  });
  yield '# Give each entry its real reason, or fix the risk and remove the entry.\n';
  yield document.toString({ lineWidth: 0 });
}
