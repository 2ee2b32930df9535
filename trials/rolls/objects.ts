/** What the owner in a trial writes. */
import { type KubeObject, workload } from '../../test/support/index.ts';
import type { Quality, RollTrial } from './trial.ts';

/** Its image's tag, such as `2-never-ready`. */
export type Release = `${number}-${Quality}`;

export const releaseOf = (pod: KubeObject): Release => pod.spec.containers[0].image.split(':')[1];
export const qualityOf = (release: Release): Quality => release.replace(/^\d+-/, '') as Quality;

const POD_MILLICORES = 100;

export const roomFor = (pods: number): Record<string, string> => ({ cpu: `${pods * POD_MILLICORES}m` });

export function manifestOf(trial: RollTrial, namespace: string, release: Release, replicas: number): KubeObject {
  return workload(trial.kind, {
    namespace,
    replicas,
    annotations: trial.annotations,
    container: { image: `example.com/app:${release}`, resources: { requests: roomFor(1) } },
    pod: { nodeSelector: { pool: namespace }, terminationGracePeriodSeconds: trial.graceSeconds },
    spec: { [trial.kind === 'Deployment' ? 'strategy' : 'updateStrategy']: trial.strategy },
  });
}

/** The budget and the quota, where the trial has them. */
export function limitsOf({ budget, quota }: RollTrial, namespace: string): KubeObject[] {
  const metadata = { name: 'web', namespace };
  const selector = { matchLabels: { app: 'web' } };
  return [
    budget && { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec: { ...budget, selector } },
    quota && { apiVersion: 'v1', kind: 'ResourceQuota', metadata, spec: { hard: { pods: quota } } },
  ].filter(Boolean);
}
