/** The pods of a Job, an operator or no controller at all, seen as a workload whose template is one of them. */
import { ownerKindOf, type Pod, type PodState } from '../model/state/pod.ts';
import type { Settings } from '../policy/settings.ts';
import type { Kind } from '../workload/kinds.ts';
import { controllerOf } from '../workload/workload.ts';
import type { OutlookRequest } from './profile.ts';

/** `pods` are those of the controller of `sample`, and there is at least one. */
export function asWorkload(
  sample: Pod,
  pods: readonly PodState[],
  settings: Settings,
): Pick<OutlookRequest, 'object' | 'decision'> {
  const { metadata, spec } = sample;
  const controller = controllerOf(sample);
  const kind: Kind = {
    group: '',
    kind: ownerKindOf(pods[0] as PodState),
    resource: '',
    behavesLike: 'StatefulSet',
    builtIn: false,
    template: ['spec', 'template'],
    selector: ['spec', 'selector'],
    replicas: ['spec', 'replicas'],
  };
  const object = {
    apiVersion: controller?.apiVersion ?? 'v1',
    kind: kind.kind,
    metadata: { namespace: metadata?.namespace, name: controller?.name ?? metadata?.name },
    spec: { replicas: pods.length, template: { metadata, spec: { ...spec, nodeName: undefined } } },
  };
  return {
    object,
    decision: {
      kind,
      resolution: { settings, problems: [], overrides: [], annotations: [] },
      findings: [],
      result: object,
    },
  };
}
