/** Turns what a rehearsed drain met into a workload's risks. */
import { type Budget, statusFor } from '../model/budget.ts';
import type { IncidentKind } from '../model/drain/plan.ts';
import type { Foreseen } from '../model/drain/rehearse.ts';
import { ownerKindOf } from '../model/state/pod.ts';
import { listNames } from '../workload/wording.ts';
import { looserBudget, oneAtATime, secondReplica, WAIT_FOR_JOB } from './advice.ts';
import { OUTLOOKS, type Outlook, type PartialRisk, risk } from './risks.ts';
import { atMinimum, type Subject, type WorkloadState } from './workload-state.ts';

const MISSING_REPLACEMENT: readonly IncidentKind[] = ['pending', 'volume-in-use', 'refused', 'webhook-down'];

/** An incident, with what its message needs. */
interface WorkloadIncident extends Foreseen {
  readonly subject: Subject;
  /** `will`, or `can` where it depends on the scheduler. */
  readonly will: string;
  /** The workload's other incidents. */
  readonly has: (is: IncidentKind) => boolean;
}

function goesDark({ subject, will, detail, has }: WorkloadIncident): PartialRisk | undefined {
  // A Job serves nobody, and has a risk of its own.
  if (subject.kind === 'Job') return undefined;
  const unheld = detail ? ` (it is not held: ${detail})` : '';
  if (subject.fewest === 1) {
    return risk(
      'one-replica',
      `its only pod${atMinimum(subject)} ${will} be evicted before another starts${unheld}`,
      secondReplica(subject),
    );
  }
  const apart = has('pending') ? 'add a node that can take them, and then ' : '';
  const todo = subject.whyTogether
    ? `${subject.whyTogether} keeps them on one node, so plan for the gap`
    : `${apart}${oneAtATime(subject)}`;
  return risk('one-node', `all its ready pods ${will} be evicted before any is replaced${unheld}`, todo);
}

/** A replacement that does not come is as grave as what waits for it. */
function missingReplacement(
  { has, will, subject }: WorkloadIncident,
  code: 'nowhere-to-go' | 'not-replaced' | 'webhook-down',
  fact: string,
  todo: string,
): PartialRisk {
  if (has('budget-waits')) return risk(code, `${fact}, and its budget ${will} wait for it`, todo, 'stuck');
  return risk(code, fact, todo, has('dark') && subject.kind !== 'Job' ? 'outage' : 'lossy');
}

function nowhereToGo(incident: WorkloadIncident): PartialRisk {
  const { will, blocks, detail = '' } = incident;
  // An autoscaler has tried a new node already.
  const todo =
    !blocks && /insufficient|too many pods/.test(detail)
      ? 'add a node before the drain'
      : detail.includes('cannot reach the volume')
        ? 'add a node that can reach its volume; if the volume is local to its node, plan for the gap until that is back'
        : 'add a node that it can run on, or loosen what keeps it off the others';
  if (blocks) {
    const fact = `the autoscaler ${will} leave its node in place, since no other can take its pod (${detail})`;
    return risk('nowhere-to-go', fact, todo);
  }
  return missingReplacement(incident, 'nowhere-to-go', `an evicted pod ${will} stay Pending (${detail})`, todo);
}

function tooStrict({ subject, will, budgets: [budget] = [] }: WorkloadIncident): PartialRisk {
  const { name, minAvailable, maxUnavailable, status } = budget as Budget;
  const setting =
    maxUnavailable != null ? `maxUnavailable: ${maxUnavailable}` : `minAvailable: ${minAvailable ?? 'unset'}`;
  const kept = `keeps ${status?.desiredHealthy} of ${status?.expectedPods}${atMinimum(subject)}`;
  return risk(
    'budget-allows-nothing',
    `the budget ${name} (${setting}) ${kept}, so it ${will} refuse every eviction`,
    looserBudget(subject, maxUnavailable == null),
  );
}

function usedUp({ subject, will, budgets: [budget] = [] }: WorkloadIncident): PartialRisk {
  const { name, status, evictsUnready } = budget as Budget;
  // A database's pod that is not ready may be recovering, and an eviction would start that again.
  const mayEvict =
    !evictsUnready && !subject.whyStateful && !!status && status.currentHealthy < Math.max(status.desiredHealthy, 1);
  return risk(
    'unready-pods-block',
    `${status?.currentHealthy} of the ${status?.expectedPods} pods under the budget ${name} are ready, so it ${will} refuse the eviction`,
    `fix the pods that are missing or not ready${mayEvict ? '; its unhealthyPodEvictionPolicy: AlwaysAllow lets only the unready ones go' : ''}`,
  );
}

const preempts = (what: string, outlook: Outlook): PartialRisk =>
  risk('preempted', `a displaced pod of higher priority can preempt ${what}`, 'add a node before the drain', outlook);

const REMOVE_OPT_OUT = 'remove that annotation once its pods may be interrupted';

const namesOf = ({ budgets = [] }: WorkloadIncident): string => listNames(budgets.map(({ name }) => name));

const RISK_OF: Readonly<Record<IncidentKind, (incident: WorkloadIncident) => PartialRisk | undefined>> = {
  dark: goesDark,
  minority: ({ subject, detail, has }) =>
    has('dark')
      ? undefined
      : risk('quorum', `as few as ${detail} pods can stay ready, which ends a quorum`, oneAtATime(subject)),
  pending: nowhereToGo,
  'volume-in-use': (incident) =>
    missingReplacement(
      incident,
      'nowhere-to-go',
      `a new pod ${incident.will} wait for volume ${incident.detail}, which is attached to another node`,
      incident.has('budget-waits')
        ? 'its pods can only move together, so let their budget allow that, and plan for the gap'
        : 'keep the pods that share it on one node, by a required pod affinity',
    ),
  refused: (incident) =>
    missingReplacement(
      incident,
      'not-replaced',
      `an evicted pod ${incident.will} have no replacement (${incident.detail})`,
      "fix that first; the workload's Events may say more",
    ),
  'webhook-down': (incident) =>
    missingReplacement(
      incident,
      'webhook-down',
      `the admission webhook ${incident.detail} ${incident.will} have no ready pod, so no replacement can be created`,
      "give that webhook's pods a budget and a second node, and leave its own namespace out of it",
    ),
  unknown: ({ detail }) =>
    risk(
      'unseen',
      `its pod can be left with no node, since ${detail}, which is not rehearsed`,
      'check by hand that another node can take it',
    ),
  'comes-back': ({ will, blocks }) =>
    risk(
      'comes-back',
      `its new pod ${will} be put back on the drained node`,
      'remove its nodeName, or its toleration of every taint',
      blocks ? 'stuck' : 'outage',
    ),
  preempted: () => preempts('its pods', 'outage'),
  'partly-preempted': () => preempts('some of its pods', 'lossy'),
  switchover: ({ will }) =>
    risk(
      'switchover',
      `its operator ${will} promote a replica, which closes the connections to the primary`,
      'drain when clients can reconnect',
    ),
  bare: ({ will, blocks }) =>
    risk(
      'bare-pod',
      blocks
        ? `it has no controller, so kubectl ${will} refuse the drain, and with --force nothing replaces it`
        : `it has no controller, so it ${will} be evicted for good`,
      'let it finish, or run it from a Deployment or a Job',
      blocks ? 'stuck' : 'outage',
    ),
  'opt-out': ({ will, detail }) =>
    risk('do-not-disrupt', `the autoscaler ${will} leave its node in place, since ${detail}`, REMOVE_OPT_OUT),
  unmovable: ({ will, detail }) =>
    risk(
      'not-safe-to-evict',
      `cluster-autoscaler ${will} leave its node in place, since ${detail}`,
      'if the pod and what it keeps on the node can go, annotate it cluster-autoscaler.kubernetes.io/safe-to-evict: "true"',
    ),
  unreachable: ({ will, node }) =>
    risk(
      'node-unreachable',
      `the node ${node} is unreachable, so its pod ${will} stay Terminating`,
      'repair the node; or power it off, and only then delete it',
    ),
  finalizer: ({ pod, detail }) =>
    risk(
      'finalizer',
      `the pod ${pod} is Terminating, and its finalizer ${detail} can keep it there`,
      "check that finalizer's controller; if it is gone for good, remove the finalizer",
    ),
  'budget-strict': tooStrict,
  'budget-unready': usedUp,
  // Where the missing pod is its own, that risk says so.
  'budget-waits': (incident) =>
    MISSING_REPLACEMENT.some(incident.has)
      ? undefined
      : risk(
          'nowhere-to-go',
          `the budget ${namesOf(incident)} ${incident.will} wait for another workload's pod, which is not replaced`,
          'fix that workload, or give each a budget of its own',
        ),
  'budget-preempted': (incident) =>
    preempts(`a pod under the budget ${namesOf(incident)}, which then refuses the eviction`, 'stuck'),
  'budget-uncountable': (incident) =>
    risk(
      'budget-cannot-count',
      `the budget ${namesOf(incident)} also selects pods with no replica count, such as a Job's, so it ${incident.will} refuse every eviction`,
      'narrow its selector, or give it a number for minAvailable',
    ),
  'budgets-overlap': (incident) =>
    risk(
      'budgets-overlap',
      `the budgets ${namesOf(incident)} select the same pods, so the API server ${incident.will} refuse every eviction`,
      'narrow a selector, or delete one',
    ),
};

/** Of the incidents of one workload, in one drain. */
export function risksOfIncidents(incidents: readonly Foreseen[], subject: Subject): PartialRisk[] {
  const has = (is: IncidentKind): boolean => incidents.some((each) => each.is === is);
  // How grave a missing replacement is depends on these, so it is no surer than they are.
  const isSure = (...kinds: IncidentKind[]): boolean =>
    incidents.every(({ is, isCertain }) => isCertain || !kinds.includes(is));
  return incidents.flatMap((incident) => {
    const isMissing = MISSING_REPLACEMENT.includes(incident.is);
    const isCertain = incident.isCertain && (!isMissing || isSure('dark', 'budget-waits'));
    const found = RISK_OF[incident.is]({ subject, has, will: isCertain ? 'will' : 'can', ...incident });
    return found && !isCertain ? { ...found, isPossible: true } : (found ?? []);
  });
}

/** One of each code: the gravest, and of those a certain one. */
export function gravestOfEach(risks: readonly PartialRisk[]): PartialRisk[] {
  const rank = ({ outlook, isPossible }: PartialRisk): number => OUTLOOKS.indexOf(outlook) * 2 + Number(!isPossible);
  const byCode = new Map<string, PartialRisk>();
  for (const each of risks) {
    const known = byCode.get(each.code);
    if (!known || rank(each) > rank(known)) byCode.set(each.code, each);
  }
  return [...byCode.values()];
}

/** What a drain risks whichever node it is of. */
export function standingRisks(workload: WorkloadState): PartialRisk[] {
  const { pod, pods = [], facts, isRehearsed } = workload;
  const all = pods.length > 0 ? pods : [pod];
  const optOut =
    facts.hasKarpenter &&
    !isRehearsed &&
    all.find(({ eviction }) => eviction.optOuts.karpenter)?.eviction.optOuts.karpenter;
  return [
    all.some(({ eviction }) => eviction.hasEmptyDir) &&
      risk(
        'local-data',
        'what its pods keep in an emptyDir is lost, and kubectl refuses the drain for that',
        'pass --delete-emptydir-data if that data can go',
      ),
    optOut && risk('do-not-disrupt', `Karpenter never takes its node, since it has ${optOut}`, REMOVE_OPT_OUT),
    ownerKindOf(pod) === 'Job' &&
      risk('job-interrupted', 'its pod is evicted, and its work starts again or counts as failed', WAIT_FOR_JOB),
    strayBudget(workload) ?? (!isRehearsed && unprotected(workload)),
  ].filter((found) => !!found);
}

/** A budget that selects no pod, and has this workload's name, or its label values under other keys. */
function strayBudget({ cluster, namespace, pod, subject }: WorkloadState): PartialRisk | undefined {
  if (subject.budget || cluster.isDenied('pods', namespace)) return undefined;
  const values = new Set([pod.name, ...Object.values(pod.labels)]);
  const stray = cluster.all('poddisruptionbudgets', namespace).find((budget) => {
    const { total, unscaled } = cluster.tallyOf(namespace, budget);
    if (total > 0 || unscaled) return false;
    const wanted = Object.values(budget.selector?.matchLabels ?? {});
    const isNamesake = budget.name.replace(/^pdb-|-(?:pdb|budget)$/, '') === pod.name;
    return isNamesake || (wanted.length > 0 && wanted.every((value) => values.has(value)));
  });
  if (!stray) return undefined;
  const wouldBlock = statusFor(stray, subject.fewest, subject.fewest).disruptionsAllowed === 0;
  return risk(
    'budget-selects-nothing',
    `the budget ${stray.name} selects no pod, and is probably meant for these`,
    subject.fewest === 1 || subject.whyTogether
      ? 'delete it, since no budget can keep one of these pods ready'
      : `give it this workload's selector${wouldBlock ? ', and maxUnavailable: 1' : ''}`,
  );
}

/** No one drain shows this. */
function unprotected({ cluster, namespace, pod, pods = [], input, subject }: WorkloadState): PartialRisk | undefined {
  // A single pod at an autoscaler's minimum may be held, where the many of now are not.
  const fewest = subject.fewest > 1 ? subject.fewest : subject.replicas;
  if (subject.whyTogether) return undefined;
  if (fewest < 2 || ownerKindOf(pod) === 'Job' || cluster.isDenied('poddisruptionbudgets', namespace)) return undefined;
  const budgets = new Set([pod, ...pods].flatMap(({ labels }) => cluster.budgetsOf(namespace, labels)));
  const [budget, second] = budgets;
  if (!budget)
    return risk(
      'no-budget',
      'it has no disruption budget, so drains of several nodes can take all its pods',
      oneAtATime(subject),
    );
  const expected = fewest + Math.max(cluster.tallyOf(namespace, budget).total - (pods.length || fewest), 0);
  const allowed = second ? 0 : statusFor(budget, expected, expected).disruptionsAllowed;
  const todo = 'change it to maxUnavailable: 1';
  if (allowed >= fewest)
    return risk(
      'no-budget',
      `the budget ${budget.name} keeps no pod, so drains of several nodes can take all its pods`,
      todo,
    );
  const endsQuorum = input.kind.kind === 'StatefulSet' && fewest >= 3 && allowed >= fewest / 2;
  return endsQuorum
    ? risk(
        'quorum',
        `the budget ${budget.name} lets ${allowed} of its ${fewest} pods go at once, which can end a quorum`,
        todo,
        'lossy',
      )
    : undefined;
}
