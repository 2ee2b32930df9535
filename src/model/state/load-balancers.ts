/** Cloud load balancers that send to pods directly, or only to their nodes, and so learn late that one is leaving. */
import { getIn, listAt } from '../../workload/json.ts';
import type { KubeObject } from '../../workload/types.ts';

export interface LoadBalancer {
  readonly name: string;
  /** The least sleep that covers it. */
  readonly sleepSeconds: number;
  /** The namespace label that makes a pod's readiness wait for it. */
  readonly gateLabel?: string;
}

/** Its users report 25 to 60 s. */
const AWS: LoadBalancer = {
  name: 'an AWS load balancer with IP targets',
  sleepSeconds: 25,
  gateLabel: 'elbv2.k8s.aws/pod-readiness-gate-inject',
};
/** Google advises the backend's drain timeout plus 60 s. */
const GKE: LoadBalancer = { name: 'a Google network endpoint group', sleepSeconds: 60 };

/** Its ingress controller's manual advises 90 s. */
const AZURE: LoadBalancer = { name: 'an Azure Application Gateway', sleepSeconds: 90 };

/** It sends to a node until its health check has failed there. On AWS that takes two checks, 10 s apart. */
const NODE_LOCAL: LoadBalancer = { name: 'a load balancer with externalTrafficPolicy: Local', sleepSeconds: 20 };

const ALB_ACTION = 'alb.ingress.kubernetes.io/actions.';
const NLB_TARGET_TYPE = 'service.beta.kubernetes.io/aws-load-balancer-nlb-target-type';
const ALB_TARGET_TYPE = 'alb.ingress.kubernetes.io/target-type';

/** The load balancer that an object shows, and the Services behind it. */
export function balancerIn(object: KubeObject): { balancer: LoadBalancer | undefined; services: unknown[] } {
  if (object.kind === 'TargetGroupBinding') {
    const balancer = getIn(object, ['spec', 'targetType']) === 'instance' ? undefined : AWS;
    return { balancer, services: [getIn(object, ['spec', 'serviceRef', 'name'])] };
  }
  const services = object.kind === 'Service' ? [object.metadata?.name] : backendsOf(object);
  const { type, externalTrafficPolicy } = Object(object.spec);
  const isNodeLocal = type === 'LoadBalancer' && externalTrafficPolicy === 'Local';
  return { balancer: annotatedBalancer(object) ?? (isNodeLocal ? NODE_LOCAL : undefined), services };
}

function annotatedBalancer({ metadata, spec }: KubeObject): LoadBalancer | undefined {
  const annotations = metadata?.annotations ?? {};
  const isIpTarget =
    annotations[ALB_TARGET_TYPE] === 'ip' ||
    annotations[NLB_TARGET_TYPE] === 'ip' ||
    annotations['service.beta.kubernetes.io/aws-load-balancer-type'] === 'nlb-ip';
  if (isIpTarget) return AWS;
  // EKS Auto Mode targets pods by default.
  const isAutoMode = getIn(spec, ['loadBalancerClass']) === 'eks.amazonaws.com/nlb' && !annotations[NLB_TARGET_TYPE];
  if (isAutoMode) return { ...AWS, gateLabel: 'eks.amazonaws.com/pod-readiness-gate-inject' };
  const ingressClass = getIn(spec, ['ingressClassName']) ?? annotations['kubernetes.io/ingress.class'];
  if (ingressClass === 'azure/application-gateway' || ingressClass === 'azure-application-gateway') return AZURE;
  const hasGroups = /"exposed_ports"|"ingress"\s*:\s*true/.test(String(annotations['cloud.google.com/neg']));
  return hasGroups || annotations['cloud.google.com/neg-status'] ? GKE : undefined;
}

/** The Services that an Ingress sends to. */
function backendsOf(ingress: KubeObject): unknown[] {
  const paths = listAt(ingress, ['spec', 'rules']).flatMap((rule) => listAt(rule, ['http', 'paths']));
  const backends = [getIn(ingress, ['spec', 'defaultBackend']), ...paths.map((path) => getIn(path, ['backend']))];
  const inActions = Object.entries(ingress.metadata?.annotations ?? {})
    .flatMap(([key, json]) =>
      key.startsWith(ALB_ACTION) ? [...String(json).matchAll(/"serviceName"\s*:\s*"([^"]*)"/gi)] : [],
    )
    .map(([, name]) => name);
  return [...backends.map((backend) => getIn(backend, ['service', 'name'])), ...inActions];
}
