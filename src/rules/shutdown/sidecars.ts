/** Sidecars that other webhooks add as a Pod is created: which a template asks for, and how long each stays after a delete. */

import { allContainers, type PodTemplate } from '../../workload/pod.ts';
import type { Optional, StringMap } from '../../workload/types.ts';
import { parseSeconds } from './duration.ts';

export interface Sidecar {
  readonly mesh: string;
  /** The template or Pod has its container already. */
  readonly present: boolean;
  /** It outlives the other containers: it is a native sidecar, or waits for its connections to close. */
  readonly outlastsApp: boolean;
  /** How long it serves once it is told to stop. Undefined when that cannot be read. */
  readonly staySeconds: number | undefined;
  /** A pod annotation sets the stay. Otherwise it is the injector's default, which a cluster may have changed. */
  readonly stayIsSet: boolean;
  /** The stay is a `preStop` hook. Otherwise it starts at SIGTERM, and so after any sleep. */
  readonly staysByHook: boolean;
  /** The pod annotation that makes it stay that long. */
  remedy(seconds: number): string;
}

interface InjectionInputs {
  readonly annotations: StringMap;
  readonly labels: StringMap;
  readonly namespaceLabels: StringMap;
}

interface Injector {
  readonly mesh: string;
  readonly container: string;
  /** Undefined when neither the pod nor its namespace's labels say. */
  isRequested(inputs: InjectionInputs): boolean | undefined;
  /** The annotation that sets the stay, and what it is without one. */
  readonly stay: { readonly key: string; readonly fallback: number; readonly pattern?: RegExp; readonly text: string };
  readonly staysByHook?: true;
  outlastsApp?(annotations: StringMap): boolean;
}

/** What is no plain word is a file's placeholder, and may turn out to be on. */
const IS_ON = /^(true|t|yes|y|on|1|enabled|ingress)$|[^a-z\d\s-]/i;
const isSwitchedOn = (value: unknown): boolean | undefined => (value == null ? undefined : IS_ON.test(String(value)));

const ISTIO_CONFIG = 'proxy.istio.io/config';
const ISTIO_INJECT = 'sidecar.istio.io/inject';
const KUMA_INJECT = 'kuma.io/sidecar-injection';

const INJECTORS: readonly Injector[] = [
  {
    mesh: 'Istio',
    container: 'istio-proxy',
    isRequested({ annotations, labels, namespaceLabels }) {
      const byNamespace = isSwitchedOn(namespaceLabels['istio-injection']);
      if (byNamespace === false) return false;
      const byRevision = (labels['istio.io/rev'] ?? namespaceLabels['istio.io/rev']) === undefined ? undefined : true;
      return isSwitchedOn(labels[ISTIO_INJECT] ?? annotations[ISTIO_INJECT]) ?? byNamespace ?? byRevision;
    },
    stay: {
      key: ISTIO_CONFIG,
      fallback: 5,
      pattern: /terminationDrainDuration["']?\s*:\s*["']?([\w.]*)/,
      text: 'terminationDrainDuration: {seconds}s',
    },
    outlastsApp: (annotations) =>
      isSwitchedOn(annotations['sidecar.istio.io/nativeSidecar']) ||
      /EXIT_ON_ZERO_ACTIVE_CONNECTIONS["']?\s*:\s*["']?true/.test(String(annotations[ISTIO_CONFIG])),
  },
  {
    mesh: 'Linkerd',
    container: 'linkerd-proxy',
    isRequested: ({ annotations }) => isSwitchedOn(annotations['linkerd.io/inject']),
    stay: { key: 'config.alpha.linkerd.io/proxy-wait-before-exit-seconds', fallback: 0, text: '{seconds}' },
    staysByHook: true,
    outlastsApp: (annotations) =>
      isSwitchedOn(annotations['config.beta.linkerd.io/proxy-enable-native-sidecar']) ??
      isSwitchedOn(annotations['config.alpha.linkerd.io/proxy-enable-native-sidecar']) ??
      false,
  },
  {
    mesh: 'Dapr',
    container: 'daprd',
    isRequested: ({ annotations }) => isSwitchedOn(annotations['dapr.io/enabled']) ?? false,
    // Without the block it closes its API at once, and only finishes the calls that are under way.
    stay: { key: 'dapr.io/block-shutdown-duration', fallback: 5, text: '{seconds}s' },
    outlastsApp: (annotations) => isSwitchedOn(annotations['dapr.io/enable-native-sidecar']) ?? false,
  },
  {
    mesh: 'Consul',
    container: 'consul-dataplane',
    isRequested: ({ annotations }) => isSwitchedOn(annotations['consul.hashicorp.com/connect-inject']),
    stay: {
      key: 'consul.hashicorp.com/sidecar-proxy-lifecycle-shutdown-grace-period-seconds',
      fallback: 30,
      text: '{seconds}',
    },
  },
  {
    mesh: 'Kuma',
    container: 'kuma-sidecar',
    isRequested: ({ labels, namespaceLabels }) => isSwitchedOn(labels[KUMA_INJECT] ?? namespaceLabels[KUMA_INJECT]),
    stay: { key: 'kuma.io/sidecar-drain-time', fallback: 30, text: '{seconds}s' },
  },
];

/** The pod annotations that size the grace. */
export const STAY_ANNOTATIONS = INJECTORS.map(({ stay }) => stay.key);

/** Helpers that owners write themselves, often in front of the app. */
const HELPERS = ['vault-agent', 'cloud-sql-proxy', 'cloudsql-proxy', 'oauth2-proxy', 'oauth-proxy', 'kube-rbac-proxy'];
const SIDECAR_NAMES = new Set([...INJECTORS.map(({ container }) => container), ...HELPERS]);

/** Also in a template, where `istioctl kube-inject` or `linkerd inject --manual` put it. */
export const isKnownSidecar = (container: string): boolean => SIDECAR_NAMES.has(container);

const NONE: StringMap = {};

/** Much injection is switched on where we cannot see it. A pod that sets a sidecar's stay is taken to get that sidecar. */
export function expectedSidecars({ metadata, spec }: PodTemplate, namespaceLabels?: Optional<StringMap>): Sidecar[] {
  const annotations = metadata?.annotations ?? NONE;
  const inputs = { annotations, labels: metadata?.labels ?? NONE, namespaceLabels: namespaceLabels ?? NONE };
  const sidecars: Sidecar[] = [];
  for (const { mesh, container, isRequested, stay, staysByHook, outlastsApp } of INJECTORS) {
    const setting = annotations[stay.key];
    // The namespace's labels are not always known, so a stay, which sizes the grace, must not depend on them.
    const isExpected =
      setting == null ? isRequested(inputs) : (isRequested({ ...inputs, namespaceLabels: NONE }) ?? true);
    if (!isExpected) continue;
    const duration = setting != null && stay.pattern ? stay.pattern.exec(String(setting))?.[1] : setting;
    const isOrdinary = spec.containers.some(({ name }) => name === container);
    const present = allContainers(spec).some(({ name }) => name === container);
    sidecars.push({
      mesh,
      present,
      outlastsApp: (present && !isOrdinary) || (outlastsApp?.(annotations) ?? false),
      staySeconds: duration == null ? stay.fallback : parseSeconds(String(duration)),
      stayIsSet: duration != null,
      staysByHook: staysByHook ?? false,
      remedy: (seconds) => `${stay.key}: "${stay.text.replace('{seconds}', String(seconds))}"`,
    });
  }
  return sidecars;
}
