/** What the built program says of a trial's drain. */
import { type ControlPlane, type KubeObject, runCli } from '../../test/support/index.ts';
import { DRAINED_LABEL, nodeName } from './objects.ts';
import type { Rating } from './table.ts';
import type { RehearsalTrial } from './trial.ts';

export interface Prediction {
  readonly steps: readonly { readonly nodes: string[]; readonly flags: string[] }[];
  readonly ratingOfApp: (app: string) => Rating;
  readonly ratingOfNode: (node: string) => Rating;
  /** Each risk of `outage` or `stuck`. */
  readonly alarms: readonly string[];
}

const isGrave = ({ outlook }: KubeObject): boolean => outlook === 'outage' || outlook === 'stuck';

/** An audit takes a core for a second, and many at once would starve the control plane. */
const queues: Promise<unknown>[] = Array(5).fill(Promise.resolve());

function inTurn<Result>(run: () => Promise<Result>): Promise<Result> {
  const result = (queues.shift() as Promise<unknown>).then(run, run);
  queues.push(result);
  return result;
}

export async function predict(plane: ControlPlane, namespace: string, trial: RehearsalTrial): Promise<Prediction> {
  const { drained, atOnce, spare } = trial;
  const which = atOnce
    ? ['--pool', `${DRAINED_LABEL}=${namespace}`, '--at-once', `${atOnce}`]
    : Array.from({ length: drained }, (_, index) => ['--node', nodeName(namespace, index)]).flat();
  const args = ['audit', '--cluster', ...which, '--spare', `${spare}`, '--format', 'json'];
  const { code, stdout, stderr } = await inTurn(() => runCli(args, { env: { KUBECONFIG: plane.kubeconfig } }));
  if (code !== 0) throw new Error(`The audit exited with ${code}: ${stderr}`);
  const { rehearsal, workloads } = JSON.parse(stdout);

  const own: KubeObject[] = workloads.filter((each: KubeObject) => each.namespace === namespace);
  const graveRisks = ({ outlook }: KubeObject): KubeObject[] =>
    outlook?.risks.filter((risk: KubeObject) => risk.event === 'drain' && isGrave(risk)) ?? [];
  return {
    steps: rehearsal.steps.map(({ nodes, command }: KubeObject) => ({
      nodes,
      flags: command.split(' ').filter((word: string) => word.startsWith('--')),
    })),
    ratingOfApp(app) {
      const found = own.find(({ name }) => name === app);
      if (!found) return 'not listed';
      const sure = graveRisks(found).filter(({ possible }) => !possible);
      if (sure.length > 0) return sure.some(({ outlook }) => outlook === 'stuck') ? 'stuck' : 'outage';
      if (graveRisks(found).length > 0) return 'can';
      return found.outlook?.drain === 'unknown' ? 'unknown' : 'safe or lossy';
    },
    ratingOfNode(node) {
      if (!rehearsal.blocked.includes(node)) return 'node empties';
      const isSure = rehearsal.blockers.some((each: KubeObject) => each.node === node && !each.possible);
      return isSure ? 'node blocked' : 'node can be blocked';
    },
    alarms: own.flatMap((each) => graveRisks(each).map((risk) => `${each.name}: ${risk.outlook}, ${risk.message}`)),
  };
}
